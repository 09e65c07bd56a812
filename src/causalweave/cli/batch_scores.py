"""The scores of a benchmark on batches, as a person reads them."""

from collections.abc import Callable, Sequence
from itertools import groupby

from rich.console import Console

from causalweave.bench.sequential.runner import BatchScore, RunScore
from causalweave.cli.layout import new_table, show_table
from causalweave.cli.terminal import printable
from causalweave.phrases import counted

_MOST_COLUMNS = 8


def show_batch_scores(out: Console, scores: Sequence[RunScore]) -> None:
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


def _show_last(out: Console, runs: Sequence[RunScore]) -> None:
    rows = [_last(run) for run in runs]
    headers = [header for header in rows[0] if any(row[header] for row in rows)]
    table = new_table("run", *(f">{header}" for header in headers))
    for run, row in zip(runs, rows, strict=True):
        table.add_row(_name(run, runs[0]), *(row[header] for header in headers))
    show_table(out, table)


def _last(run: RunScore) -> dict[str, str]:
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
    out: Console, runs: Sequence[RunScore], title: str, measure: Callable[[BatchScore], float | None]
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


def _name(run: RunScore, plain: RunScore) -> str:
    """A variant stands under the method that it varies."""
    variant = "data alone" if run.method == plain.method and run.expert != plain.expert else run.variant
    return printable(f"  {variant}" if variant else run.method)
