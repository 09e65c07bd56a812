"""Prints a benchmark's scores, for tables and for series of batches."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby
from typing import TypeAlias

from rich.console import Console

from causalweave.bench.baselines.one_table import TABLE_BASELINES
from causalweave.bench.calibration import CalibrationBand
from causalweave.bench.metrics import PrecisionRecall
from causalweave.bench.runs import ABLATIONS
from causalweave.bench.scores import AverageScore, BatchScore, SeriesScore, TableScore
from causalweave.cli.views.terminal import new_table, printable, show_table
from causalweave.formatting import counted, two_decimals

_Row: TypeAlias = dict[str, object]
"""A table's cells, by their headers as `new_table` takes them."""
_MOST_COLUMNS = 8


def show_scores(out: Console, scores: Sequence[TableScore], means: Sequence[AverageScore] = ()) -> None:
    """A benchmark's accuracy, then its calibration, then the means over its tables."""
    samples = sorted({score.samples for score in scores})
    how_many = " or ".join([*map(str, samples[:-1]), counted(samples[-1], "sample")])
    out.print(f"{scores[0].method}, means of {how_many}", style="bold")
    with_edges = [score for score in scores if score.f1 is not None]
    _show(out, "", map(_accuracy, with_edges))
    if any(score.variant in ABLATIONS for score in with_edges):
        out.print("Each ablation adds a step: IVS screening, SC skeleton, EO orientation, RC cycles, ITE rounds.")
    if links := [_links(score) for score in with_edges if score.directions]:
        _show(out, "Links whichever way they point, and the reference's arrows", links)
        out.print("Where a reference lists only some of the true edges, read only found and reversed.")
    _show(out, "The graph as shown: precision / recall / F1, distances, and endpoint marks", map(_graph, with_edges))
    tiers = (_case(x) | {f">{way}": _count(x.tiers[way]) for way in ("along", "against")} for x in scores if x.tiers)
    _show(out, "Arrows between the reference's tiers", tiers)
    if scores[0].prediction:
        _show(out, "Predicting the target from its parents, on held-out rows", map(_prediction, scores))
    both: list[TableScore | AverageScore] = [*scores, *means]
    bands = (_calibration(score) for score in both if score.calibration)
    _show(out, "Calibration: mean probability claimed / share found true (edges)", bands)
    if means:
        sized = any(mean.rows for mean in means)
        _show(out, f"Over the {len(means[0].tables)} tables with reference edges", (_mean(x, sized) for x in means))


def show_batch_scores(out: Console, scores: Sequence[SeriesScore]) -> None:
    """For each network and size of batch: the last graph's measures, then F1 and entropy batch by batch."""
    for at, ((network, design), group) in enumerate(groupby(scores, lambda score: (score.network, score.design))):
        runs = list(group)
        size = f"{counted(len(runs[0].batches), 'batch', 'es')} of {design.rows:,} rows"
        bias = [f"bias {design.bias:g}"] if design.bias else []
        title = [network, size, *bias, runs[0].expert or "no model", f"means of {counted(runs[0].samples, 'sample')}"]
        out.print("\n" * bool(at) + printable(", ".join(title)), style="bold")
        rows = [{"run": _name(run, runs[0]), **_last_batch(run)} for run in runs]
        _show(out, "", ({key: row[key] for key in row if any(other[key] for other in rows)} for row in rows))
        _show_by_batch(out, runs, "F1 of the arrows shown", lambda batch: batch.f1)
        _show_by_batch(out, runs, "Entropy of the answers", lambda batch: batch.entropy)


def _show(out: Console, title: str, rows: Iterable[Mapping[str, object]]) -> None:
    """Print a table under its title, or nothing if there are no rows."""
    rows = list(rows)
    if headers := list(dict.fromkeys(header for row in rows for header in row)):
        if title:
            out.print(f"\n{title}", style="bold")
        table = new_table(*headers)
        for row in rows:
            table.add_row(*(row.get(header, "") for header in headers))
        show_table(out, table)


def _case(score: TableScore | AverageScore) -> _Row:
    """The cells that name a run. An ablation, a swept value or a baseline is indented under the expert it shares."""
    variant = score.method if score.method in TABLE_BASELINES else score.variant
    return {
        "table": "all" if isinstance(score, AverageScore) else score.network,
        ">rows": f"{score.rows:,}" if score.rows else "",
        "expert": f"  {variant}" if variant else (score.expert or "none").removeprefix("table:"),
    }


def _accuracy(score: TableScore) -> _Row:
    row = _case(score) | {">F1": f"{score.f1:.3f}", ">sd": f"{score.f1_sd:.3f}", ">SHD": f"{score.shd:.1f}"}
    row |= {">reliab.": two_decimals(score.reliability), ">pairs": f"{score.pairs_asked:.0f}"}
    return row | {">time": f"{score.seconds:.1f}s"}


def _links(score: TableScore) -> _Row:
    row = _case(score) | {">link F1": f"{score.link_f1:.3f}", ">Brier": f"{score.brier:.3f}"}
    return row | _directions(score.directions)


def _graph(score: TableScore) -> _Row:
    row, measures = _case(score), score.graph
    for header, kind in (("adjacencies", "adjacency"), ("arrows", "arrow")):
        row[header] = " / ".join(f"{measures[f'{kind}_{name}']:.2f}" for name in PrecisionRecall._fields)
    row |= {">SHD": f"{measures['shd']:.1f}", ">PAG SHD": f"{measures['pag_shd']:.1f}"}
    row |= {">NHD": f"{measures['nhd']:.3f}", ">Ratio": f"{measures['ratio']:.3f}"}
    row[">SID"] = "" if score.sid is None else f"{score.sid[0]:.0f} to {score.sid[1]:.0f}"
    return row | {">right": f"{measures['marks_right']:.1f}", ">wrong": f"{measures['marks_wrong']:.1f}"}


def _prediction(score: TableScore) -> _Row:
    return _case(score) | {f">{name}": _figure(value) for name, value in (score.prediction or {}).items()}


def _calibration(score: TableScore | AverageScore) -> _Row:
    return _case(score) | {"probability": _bands(score.calibration), "direction": _bands(score.direction_calibration)}


def _mean(mean: AverageScore, with_rows: bool) -> _Row:
    row = {header: cell for header, cell in _case(mean).items() if header in ["expert", *[">rows"] * with_rows]}
    row |= {">F1": f"{mean.f1:.3f}", ">link F1": f"{mean.link_f1:.3f}", ">Brier": f"{mean.brier:.3f}"}
    row[">true from 0.9"] = f"{mean.sure_links.observed:.0%} of {mean.sure_links.count}" if mean.sure_links else ""
    return row | _directions(mean.directions)


def _directions(counts: Mapping[str, float]) -> _Row:
    found = f"{_count(counts['found'])} of {_count(counts['reference'])}"
    return {">found": found, ">reversed": _count(counts["reversed"])}


def _last_batch(run: SeriesScore) -> _Row:
    last = run.batches[-1]
    return {
        ">F1": f"{last.f1:.3f}",
        ">sd": f"{last.f1_sd:.2f}",
        ">dag\nF1": _figure(last.dag_f1),
        ">prec.": f"{last.graph['arrow_precision']:.2f}",
        ">recall": f"{last.graph['arrow_recall']:.2f}",
        ">SHD": f"{last.graph['shd']:.1f}",
        ">PAG\nSHD": f"{last.graph['pag_shd']:.1f}",
        ">SID": "" if last.sid is None else f"{last.sid[0]:.0f}-{last.sid[1]:.0f}",
        ">asked": f"{run.questions:.0f}",
    }


def _show_by_batch(
    out: Console, runs: Sequence[SeriesScore], title: str, measure: Callable[[BatchScore], float | None]
) -> None:
    """A column for each batch. A long series continues in further tables."""
    series = [(_name(run, runs[0]), {x.number: _figure(measure(x)) for x in run.batches}) for run in runs]
    numbers = [batch.number for batch in runs[0].batches]
    for start in range(0, len(numbers), _MOST_COLUMNS):
        part = numbers[start : start + _MOST_COLUMNS]
        rows = ({"run": name, **{f">{n}": x.get(n, "") for n in part}} for name, x in series if any(x.values()))
        _show(out, "" if start else f"{title}, after each batch", rows)


def _name(run: SeriesScore, plain: SeriesScore) -> str:
    """A variant is indented under the method that it varies."""
    variant = "data alone" if run.method == plain.method and run.expert != plain.expert else run.variant
    return f"  {variant}" if variant else run.method


def _figure(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"


def _count(mean: float) -> str:
    return f"{mean:.1f}".removesuffix(".0")


def _bands(bands: Iterable[CalibrationBand]) -> list[str]:
    return [f"{band.claimed:.2f} / {band.observed:.2f} ({band.count})" for band in bands]
