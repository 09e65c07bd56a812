"""A study's batches, and what NLPSCM has heard, as a person reads them."""

from collections import Counter
from itertools import pairwise

from rich.console import Console

from causalweave.cli.views.terminal import new_table, printable, show_labelled, show_table
from causalweave.formatting import counted, first_few
from causalweave.result.records import Batch, Status
from causalweave.result.result import Result

_MOST_EDGES, _MOST_NAMES = 12, 4


def show_history(out: Console, result: Result) -> None:
    batches = result.batches
    out.print(f"{result.method}: {counted(len(batches), 'batch', 'es')}, {result.rows:,} rows", style="bold")
    entropy = [">entropy"] if any(batch.entropy is not None for batch in batches) else []
    counts = ">rows", ">edges", ">added", ">removed", ">changed", ">questions"
    table = new_table(">batch", "date", "file", *counts, *entropy)
    for x in batches:
        numbers = x.rows, x.edges, len(x.added), len(x.removed), len(x.changed), x.questions
        nats = ["" if x.entropy is None else f"{x.entropy:.2f}" for _ in entropy]
        table.add_row(str(x.number), x.date, printable(x.name), *(f"{number:,}" for number in numbers), *nats)
    show_table(out, table)
    for before, batch in pairwise(batches):
        if lines := _changes(batch, before):
            out.print(f"\nBatch {batch.number}", style="bold")
            for label, text in lines:
                show_labelled(out, label, text)


def show_last_batch(out: Console, result: Result) -> None:
    *earlier, batch = result.batches
    lines = _changes(batch, earlier[-1]) if earlier else []
    outcome = "" if lines or not earlier else " It changed no edge."
    out.print()
    out.print(printable(f"The last batch is number {batch.number} ({batch.name}, {batch.rows:,} rows).{outcome}"))
    for label, text in lines:
        show_labelled(out, label, text)


def show_beliefs(out: Console, result: Result) -> None:
    """What became of the answers on edges, and the names suggested for the graph's hidden causes."""
    if not (result.beliefs and result.beliefs.histograms):
        return
    status, entropy = Counter(x.status for x in result.beliefs.histograms), result.batches[-1].entropy
    words: dict[Status, str] = {
        "promoted": "promoted",
        "open": "open",
        "waiting": "waiting for the data",
        "refused": "refused",
    }
    out.print(
        f"Pairs: {', '.join(f'{status[key]} {word}' for key, word in words.items() if status[key])}."
        + ("" if entropy is None else f" The answers' mean entropy is {entropy:.2f}.")
    )
    edges = {(edge.a, edge.b) for edge in result.edges if edge.mark == "<->"}
    if named := [x for x in result.beliefs.confounders if x.names and (x.a, x.b) in edges]:
        table = new_table("hidden cause of", "suggested (times)")
        for x in named:
            names = [f"{name} ({count})" for name, count in x.names.items()]
            table.add_row(printable(f"{x.a}, {x.b}"), printable(first_few(names, _MOST_NAMES)))
        out.print()
        show_table(out, table)


def _changes(batch: Batch, before: Batch) -> list[tuple[str, str]]:
    parts = {
        "added:": list(map(str, batch.added)),
        "removed:": list(map(str, batch.removed)),
        "changed to:": list(map(str, batch.changed)),
        "found to shift:": [name for name in batch.shifting if name not in before.shifting],
        "set anew:": list(batch.settings),
    }
    return [(label, first_few(items, _MOST_EDGES)) for label, items in parts.items() if items]
