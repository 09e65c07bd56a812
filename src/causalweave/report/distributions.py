"""Plots a what-if: the outcome's observed and counterfactual distributions."""

import os
import textwrap
from pathlib import Path
from typing import Any

import numpy as np

from causalweave.errors import InputError, listing
from causalweave.output import replacing, writable_folder
from causalweave.queries.what_if_answer import Distribution
from causalweave.report.labels import drawing_names

_FORMATS = (".png", ".svg", ".pdf")
_GREY, _BLUE = "#8c8c8c", "#0072b2"
_LABELLED = 15
"""With more categories, the bars carry no figures."""


def picture_file(path: str | os.PathLike[str]) -> Path:
    file = Path(path).expanduser()
    if file.suffix.lower() not in _FORMATS:
        raise InputError(f"{os.fspath(path)} names no kind of picture. End it with one of {listing(_FORMATS)}.")
    writable_folder(file.parent)
    return file


@drawing_names()
def save_picture(
    path: str | os.PathLike[str],
    shares: Distribution,
    outcome: str,
    titles: tuple[str, str],
    means: tuple[float, float],
) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    file, height = picture_file(path), 2.2 + 0.5 * len(shares.categories) if shares.categories else 4.4
    figure = Figure(figsize=(7.2, min(height, 30)), layout="constrained")
    axes = figure.subplots()
    (_bars if shares.categories else _histograms)(axes, shares, textwrap.fill(outcome, 40), means)
    (axes.xaxis if shares.categories else axes.yaxis).set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(textwrap.fill(titles[0], 65), fontweight="bold")
    subtitle = "\n".join(textwrap.fill(line, 80) for line in titles[1].split("\n"))
    axes.set_title(subtitle, fontsize="medium")
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    with replacing(file) as temporary:
        figure.savefig(temporary, format=file.suffix[1:].lower(), dpi=150)


def _histograms(axes: Any, shares: Distribution, outcome: str, means: tuple[float, float]) -> None:
    axes.stairs(shares.observed, shares.edges, fill=True, color=_GREY, alpha=0.45, label="observed")
    axes.stairs(shares.counterfactual, shares.edges, color=_BLUE, linewidth=2, label="counterfactual")
    axes.axvline(means[0], color="#444444", linestyle="--", linewidth=1, label="means")
    axes.axvline(means[1], color=_BLUE, linestyle="--", linewidth=1)
    axes.set_xlabel(outcome)
    axes.set_ylabel("share of rows")


def _bars(axes: Any, shares: Distribution, outcome: str, _means: tuple[float, float]) -> None:
    places = np.arange(len(shares.categories))
    for offset, label, colour in ((-0.2, "observed", "#c4c4c4"), (0.2, "counterfactual", _BLUE)):
        bars = axes.barh(places + offset, getattr(shares, label), 0.38, color=colour, label=label)
        if len(places) <= _LABELLED:
            axes.bar_label(bars, fmt="{:.1%}", padding=3)
    axes.set_yticks(places, [textwrap.fill(label, 24) for label in shares.categories])
    axes.invert_yaxis()
    axes.margins(x=0.12)
    axes.set_ylabel(outcome)
    axes.set_xlabel("share of rows")
