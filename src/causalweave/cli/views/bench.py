"""A benchmark's scores as a person reads them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby

from rich.console import Console

from causalweave.bench.calibration import CalibrationBand
from causalweave.bench.entrants import ALL_BASELINES
from causalweave.bench.metrics import PrecisionRecall
from causalweave.bench.runner import TableScore
from causalweave.bench.scores import AverageScore
from causalweave.bench.sequential.runner import BatchScore, SeriesScore
from causalweave.bench.variants import ABLATIONS
from causalweave.cli.views.terminal import new_table, printable, show_table
from causalweave.formatting import counted, two_decimals


def show_scores(out: Console, scores: Sequence[TableScore], means: Sequence[AverageScore] = ()) -> None:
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
    rows: list[TableScore | AverageScore] = [*scores, *means]
    _show_calibration(out, [row for row in rows if row.calibration])
    _show_means(out, means)


def _show_accuracy(out: Console, scores: Sequence[TableScore]) -> None:
    table = new_table("table", ">rows", "expert", ">F1", ">sd", ">SHD", ">reliab.", ">pairs", ">time")
    for score in scores:
        table.add_row(
            *_case(score),
            f"{score.f1:.3f}",
            f"{score.f1_sd:.3f}",
            f"{score.shd:.1f}",
            two_decimals(score.reliability),
            f"{score.pairs_asked:.0f}",
            f"{score.seconds:.1f}s",
        )
    show_table(out, table)
    if any(score.variant in ABLATIONS for score in scores):
        out.print("Each ablation adds a step: IVS screening, SC skeleton, EO orientation, RC cycles, ITE rounds.")


def _show_links(out: Console, scores: Sequence[TableScore]) -> None:
    if not scores:
        return
    out.print("\nLinks whichever way they point, and the reference's arrows", style="bold")
    table = new_table("table", ">rows", "expert", ">link F1", ">Brier", ">found", ">reversed")
    for score in scores:
        table.add_row(*_case(score), f"{score.link_f1:.3f}", f"{score.brier:.3f}", *_directions(score.directions))
    show_table(out, table)
    out.print("Where a reference lists only some of the true edges, read only found and reversed.")


def _show_tiers(out: Console, scores: Sequence[TableScore]) -> None:
    if not scores:
        return
    out.print("\nArrows between the reference's tiers", style="bold")
    table = new_table("table", ">rows", "expert", ">along", ">against")
    for score in scores:
        table.add_row(*_case(score), _count(score.tiers["along"]), _count(score.tiers["against"]))
    show_table(out, table)


def _show_calibration(out: Console, scores: Sequence[TableScore | AverageScore]) -> None:
    if not scores:
        return
    out.print("\nCalibration: mean probability claimed / share found true (edges)", style="bold")
    table = new_table("table", ">rows", "expert", "probability", "direction")
    for score in scores:
        table.add_row(*_case(score), _bands(score.calibration), _bands(score.direction_calibration))
    show_table(out, table)


def _show_means(out: Console, means: Sequence[AverageScore]) -> None:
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


def _show_graph_measures(out: Console, scores: Sequence[TableScore]) -> None:
    out.print("\nThe graph as shown: precision / recall / F1, distances, and endpoint marks", style="bold")
    distances = ">SHD", ">PAG SHD", ">NHD", ">Ratio", ">SID"
    table = new_table("table", ">rows", "expert", "adjacencies", "arrows", *distances, ">right", ">wrong")
    for score in scores:
        of = score.graph
        table.add_row(
            *_case(score),
            *(
                " / ".join(f"{of[f'{kind}_{name}']:.2f}" for name in PrecisionRecall._fields)
                for kind in ("adjacency", "arrow")
            ),
            *(f"{of[name]:.1f}" for name in ("shd", "pag_shd")),
            *(f"{of[name]:.3f}" for name in ("nhd", "ratio")),
            "" if score.sid is None else f"{score.sid[0]:.0f} to {score.sid[1]:.0f}",
            *(f"{of[name]:.1f}" for name in ("marks_right", "marks_wrong")),
        )
    show_table(out, table)


def _show_predictions(out: Console, scores: Sequence[TableScore]) -> None:
    if not scores[0].prediction:
        return
    names = list(dict.fromkeys(name for score in scores for name in score.prediction or ()))
    out.print("\nPredicting the target from its parents, on held-out rows", style="bold")
    table = new_table("table", ">rows", "expert", *(f">{name}" for name in names))
    for score in scores:
        values = [(score.prediction or {}).get(name) for name in names]
        table.add_row(*_case(score), *("" if value is None else f"{value:.3f}" for value in values))
    show_table(out, table)


def _case(score: TableScore | AverageScore) -> tuple[str, str, str]:
    """An ablation, a swept value or a baseline stands under the expert that it shares."""
    variant = score.method if score.method in ALL_BASELINES else score.variant
    return (
        "all" if isinstance(score, AverageScore) else printable(score.network),
        f"{score.rows:,}" if score.rows else "",
        printable(f"  {variant}" if variant else (score.expert or "none").removeprefix("table:")),
    )


def _directions(counts: Mapping[str, float]) -> tuple[str, str]:
    return f"{_count(counts['found'])} of {_count(counts['reference'])}", _count(counts["reversed"])


def _count(mean: float) -> str:
    return f"{mean:.1f}".removesuffix(".0")


def _bands(bands: Iterable[CalibrationBand]) -> str:
    return "\n".join(f"{band.claimed:.2f} / {band.observed:.2f} ({band.count})" for band in bands)


# JOINED: The scores of a benchmark on batches, as a person reads them.

_MOST_COLUMNS = 8


def show_batch_scores(out: Console, scores: Sequence[SeriesScore]) -> None:
    """For each network and size of batch: the last graph's measures, then F1 and entropy batch by batch."""
    for at, ((network, design), group) in enumerate(groupby(scores, lambda score: (score.network, score.design))):
        runs = list(group)
        size = f"{design.batches} batch{'es' * (design.batches > 1)} of {design.rows:,} rows"
        bias = [f"bias {design.bias:g}"] if design.bias else []
        title = [network, size, *bias, runs[0].expert or "no model", f"means of {counted(runs[0].samples, 'sample')}"]
        out.print("\n" * bool(at) + printable(", ".join(title)), style="bold")
        _show_last(out, runs)
        _show_by_batch(out, runs, "F1 of the arrows shown", lambda batch: batch.f1)
        _show_by_batch(out, runs, "Entropy of the answers", lambda batch: batch.entropy)


def _show_last(out: Console, runs: Sequence[SeriesScore]) -> None:
    rows = [_last(run) for run in runs]
    headers = [header for header in rows[0] if any(row[header] for row in rows)]
    table = new_table("run", *(f">{header}" for header in headers))
    for run, row in zip(runs, rows, strict=True):
        table.add_row(_name(run, runs[0]), *(row[header] for header in headers))
    show_table(out, table)


def _last(run: SeriesScore) -> dict[str, str]:
    last = run.batches[-1]
    return {
        "F1": f"{last.f1:.3f}",
        "sd": f"{last.f1_sd:.2f}",
        "dag\nF1": "" if last.dag_f1 is None else f"{last.dag_f1:.3f}",
        "prec.": f"{last.graph['arrow_precision']:.2f}",
        "recall": f"{last.graph['arrow_recall']:.2f}",
        "SHD": f"{last.graph['shd']:.1f}",
        "PAG\nSHD": f"{last.graph['pag_shd']:.1f}",
        "SID": "" if last.sid is None else f"{last.sid[0]:.0f}-{last.sid[1]:.0f}",
        "asked": f"{run.questions:.0f}",
    }


def _show_by_batch(
    out: Console, runs: Sequence[SeriesScore], title: str, measure: Callable[[BatchScore], float | None]
) -> None:
    """A long series goes on in further tables."""
    series = [{x.number: f"{value:.3f}" for x in run.batches if (value := measure(x)) is not None} for run in runs]
    if not any(series):
        return
    out.print(f"\n{title}, after each batch", style="bold")
    numbers = range(1, runs[0].design.batches + 1)
    for start in range(0, len(numbers), _MOST_COLUMNS):
        part = numbers[start : start + _MOST_COLUMNS]
        table = new_table("run", *(f">{number}" for number in part))
        for run, values in zip(runs, series, strict=True):
            if values:
                table.add_row(_name(run, runs[0]), *(values.get(number, "") for number in part))
        show_table(out, table)


def _name(run: SeriesScore, plain: SeriesScore) -> str:
    """A variant stands under the method that it varies."""
    variant = "data alone" if run.method == plain.method and run.expert != plain.expert else run.variant
    return printable(f"  {variant}" if variant else run.method)
