"""A benchmark's scores as a person reads them."""

from collections.abc import Iterable, Sequence

from rich.console import Console

from causalweave.bench.baselines import BASELINES
from causalweave.bench.calibration import Band
from causalweave.bench.metrics import Overlap
from causalweave.bench.runner import Score
from causalweave.bench.variants import ABLATIONS
from causalweave.cli.layout import new_table, show_table
from causalweave.cli.terminal import printable
from causalweave.phrases import counted, figure


def show_scores(out: Console, scores: Sequence[Score]) -> None:
    """A benchmark's accuracy, then its calibration."""
    table = new_table("network", ">rows", "expert", ">F1", ">sd", ">SHD", ">reliability", ">pairs", ">time")
    for score in scores:
        table.add_row(
            *_case(score),
            f"{score.f1:.3f}",
            f"{score.f1_sd:.3f}",
            f"{score.shd:.1f}",
            figure(score.reliability),
            f"{score.pairs_asked:.0f}",
            f"{score.seconds:.1f}s",
        )
    out.print(f"{scores[0].method}, means of {counted(scores[0].samples, 'sample')}", style="bold")
    show_table(out, table)
    if any(score.variant in ABLATIONS for score in scores):
        out.print("Each ablation adds a step: IVS screening, SC skeleton, EO orientation, RC cycles, ITE rounds.")
    _show_graph_measures(out, scores)
    _show_predictions(out, scores)
    if not any(score.calibration for score in scores):
        return
    out.print("\nCalibration: mean probability claimed / share found true (edges)", style="bold")
    table = new_table("network", ">rows", "expert", "probability", "direction")
    for score in scores:
        table.add_row(*_case(score), _bands(score.calibration), _bands(score.direction_calibration))
    show_table(out, table)


def _show_graph_measures(out: Console, scores: Sequence[Score]) -> None:
    out.print("\nThe graph as shown: precision / recall / F1, distances, and endpoint marks", style="bold")
    distances = ">SHD", ">PAG SHD", ">NHD", ">Ratio", ">SID"
    table = new_table("network", ">rows", "expert", "adjacencies", "arrows", *distances, ">right", ">wrong")
    for score in scores:
        of = score.graph
        table.add_row(
            *_case(score),
            *(" / ".join(f"{of[f'{kind}_{name}']:.2f}" for name in Overlap._fields) for kind in ("adjacency", "arrow")),
            *(f"{of[name]:.1f}" for name in ("shd", "pag_shd")),
            *(f"{of[name]:.3f}" for name in ("nhd", "ratio")),
            "" if score.sid is None else f"{score.sid[0]:.0f} to {score.sid[1]:.0f}",
            *(f"{of[name]:.1f}" for name in ("marks_right", "marks_wrong")),
        )
    show_table(out, table)


def _show_predictions(out: Console, scores: Sequence[Score]) -> None:
    if not scores[0].prediction:
        return
    names = list(dict.fromkeys(name for score in scores for name in score.prediction or ()))
    out.print("\nPredicting the target from its parents, on held-out rows", style="bold")
    table = new_table("network", ">rows", "expert", *(f">{name}" for name in names))
    for score in scores:
        values = [(score.prediction or {}).get(name) for name in names]
        table.add_row(*_case(score), *("" if value is None else f"{value:.3f}" for value in values))
    show_table(out, table)


def _case(score: Score) -> tuple[str, str, str]:
    """An ablation, a swept value or a baseline stands under the expert that it shares."""
    variant = score.method if score.method in BASELINES else score.variant
    return score.network, f"{score.rows:,}", printable(f"  {variant}" if variant else score.expert or "none")


def _bands(bands: Iterable[Band]) -> str:
    return "\n".join(f"{band.claimed:.2f} / {band.observed:.2f} ({band.count})" for band in bands)
