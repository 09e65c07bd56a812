"""A benchmark's scores as a person reads them."""

from collections.abc import Iterable, Mapping, Sequence

from rich.console import Console

from causalweave.bench.calibration import Band
from causalweave.bench.entrants import ALL_BASELINES
from causalweave.bench.means import Mean
from causalweave.bench.metrics import Overlap
from causalweave.bench.runner import Score
from causalweave.bench.variants import ABLATIONS
from causalweave.cli.layout import new_table, show_table
from causalweave.cli.terminal import printable
from causalweave.phrases import counted, figure


def show_scores(out: Console, scores: Sequence[Score], means: Sequence[Mean] = ()) -> None:
    """A benchmark's accuracy, then its calibration, then the means over its tables."""
    samples = sorted({score.samples for score in scores})
    how_many = " or ".join([*map(str, samples[:-1]), counted(samples[-1], "sample")])
    out.print(f"{scores[0].method}, means of {how_many}", style="bold")
    if with_edges := [score for score in scores if score.f1 is not None]:
        _show_accuracy(out, with_edges)
        _show_links(out, [score for score in with_edges if score.directions])
        _show_graph_measures(out, with_edges)
    _show_tiers(out, [score for score in scores if score.tiers])
    _show_predictions(out, scores)
    rows: list[Score | Mean] = [*scores, *means]
    _show_calibration(out, [row for row in rows if row.calibration])
    _show_means(out, means)


def _show_accuracy(out: Console, scores: Sequence[Score]) -> None:
    table = new_table("table", ">rows", "expert", ">F1", ">sd", ">SHD", ">reliab.", ">pairs", ">time")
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
    show_table(out, table)
    if any(score.variant in ABLATIONS for score in scores):
        out.print("Each ablation adds a step: IVS screening, SC skeleton, EO orientation, RC cycles, ITE rounds.")


def _show_links(out: Console, scores: Sequence[Score]) -> None:
    if not scores:
        return
    out.print("\nLinks whichever way they point, and the reference's arrows", style="bold")
    table = new_table("table", ">rows", "expert", ">link F1", ">Brier", ">found", ">reversed")
    for score in scores:
        table.add_row(*_case(score), f"{score.link_f1:.3f}", f"{score.brier:.3f}", *_directions(score.directions))
    show_table(out, table)
    out.print("Where a reference lists only some of the true edges, read only found and reversed.")


def _show_tiers(out: Console, scores: Sequence[Score]) -> None:
    if not scores:
        return
    out.print("\nArrows between the reference's tiers", style="bold")
    table = new_table("table", ">rows", "expert", ">along", ">against")
    for score in scores:
        table.add_row(*_case(score), _count(score.tiers["along"]), _count(score.tiers["against"]))
    show_table(out, table)


def _show_calibration(out: Console, scores: Sequence[Score | Mean]) -> None:
    if not scores:
        return
    out.print("\nCalibration: mean probability claimed / share found true (edges)", style="bold")
    table = new_table("table", ">rows", "expert", "probability", "direction")
    for score in scores:
        table.add_row(*_case(score), _bands(score.calibration), _bands(score.direction_calibration))
    show_table(out, table)


def _show_means(out: Console, means: Sequence[Mean]) -> None:
    if not means:
        return
    out.print(f"\nOver the {len(means[0].tables)} tables with reference edges", style="bold")
    sized = any(mean.rows for mean in means)
    measures = ">F1", ">link F1", ">Brier", ">true from 0.9", ">found", ">reversed"
    table = new_table(*[">rows"] * sized, "expert", *measures)
    for mean in means:
        table.add_row(
            *_case(mean)[1 if sized else 2 :],
            *(f"{value:.3f}" for value in (mean.f1, mean.link_f1, mean.brier)),
            f"{mean.sure_links.observed:.0%} of {mean.sure_links.count}" if mean.sure_links else "",
            *_directions(mean.directions),
        )
    show_table(out, table)


def _show_graph_measures(out: Console, scores: Sequence[Score]) -> None:
    out.print("\nThe graph as shown: precision / recall / F1, distances, and endpoint marks", style="bold")
    distances = ">SHD", ">PAG SHD", ">NHD", ">Ratio", ">SID"
    table = new_table("table", ">rows", "expert", "adjacencies", "arrows", *distances, ">right", ">wrong")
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
    table = new_table("table", ">rows", "expert", *(f">{name}" for name in names))
    for score in scores:
        values = [(score.prediction or {}).get(name) for name in names]
        table.add_row(*_case(score), *("" if value is None else f"{value:.3f}" for value in values))
    show_table(out, table)


def _case(score: Score | Mean) -> tuple[str, str, str]:
    """An ablation, a swept value or a baseline stands under the expert that it shares."""
    variant = score.method if score.method in ALL_BASELINES else score.variant
    return (
        "all" if isinstance(score, Mean) else printable(score.network),
        f"{score.rows:,}" if score.rows else "",
        printable(f"  {variant}" if variant else (score.expert or "none").removeprefix("table:")),
    )


def _directions(counts: Mapping[str, float]) -> tuple[str, str]:
    return f"{_count(counts['found'])} of {_count(counts['reference'])}", _count(counts["reversed"])


def _count(mean: float) -> str:
    return f"{mean:.1f}".removesuffix(".0")


def _bands(bands: Iterable[Band]) -> str:
    return "\n".join(f"{band.claimed:.2f} / {band.observed:.2f} ({band.count})" for band in bands)
