"""Prints a study's batches, and what each changed in the graph."""

from itertools import pairwise

from rich.console import Console

from causalweave.cli.views.terminal import new_table, printable, show_labelled, show_table
from causalweave.formatting import counted, first_few
from causalweave.result.records import Batch
from causalweave.result.result import Result

_MOST_LISTED, _MOST_IN_BRIEF = 12, 2


def show_history(out: Console, result: Result) -> None:
    """A table of the batches, then the changes that each one after the first made."""
    batches = result.batches
    out.print(f"{result.method}: {counted(len(batches), 'batch', 'es')}, {result.rows:,} rows", style="bold")
    entropy = [">entropy"] if any(batch.entropy is not None for batch in batches) else []
    counts = ">rows", ">edges", ">added", ">removed", ">changed", ">questions"
    table = new_table(">batch", "date", "file", *counts, *entropy)
    for x in batches:
        numbers = x.rows, x.edges, len(x.added), len(x.removed), len(x.changed), x.questions
        spread = ["" if x.entropy is None else f"{x.entropy:.2f}" for _ in entropy]
        table.add_row(x.number, x.date, x.name, *(f"{number:,}" for number in numbers), *spread)
    show_table(out, table)
    if entropy:
        out.print("entropy: how much the language model's answers on a pair vary; 0 is not at all.", style="dim")
    for before, batch in pairwise(batches):
        if lines := _changes(batch, before):
            out.print(f"\nBatch {batch.number}", style="bold")
            for label, text in lines:
                show_labelled(out, label, text)


def show_last_batch(out: Console, result: Result, brief: bool = False) -> None:
    *earlier, batch = result.batches
    lines = _changes(batch, earlier[-1], _MOST_IN_BRIEF if brief else _MOST_LISTED) if earlier else []
    outcome = "" if lines or not earlier else " It changed no edge."
    out.print()
    out.print(printable(f"The last batch is number {batch.number} ({batch.name}, {batch.rows:,} rows).{outcome}"))
    for label, text in lines:
        show_labelled(out, label, text)


def _changes(batch: Batch, before: Batch, most: int = _MOST_LISTED) -> list[tuple[str, str]]:
    """A label and a text for each kind of change that a batch made."""
    parts = {
        "added:": list(map(str, batch.added)),
        "removed:": list(map(str, batch.removed)),
        "changed to:": list(map(str, batch.changed)),
        "found to shift between batches:": [name for name in batch.shifting if name not in before.shifting],
        "settings changed:": list(batch.settings),
    }
    return [(label, first_few(items, most)) for label, items in parts.items() if items]
