"""An LLM-CD run's record as a person reads it."""

from rich.console import Console

from causalweave.cli.layout import new_table, show_table
from causalweave.cli.terminal import printable
from causalweave.methods.record import Record
from causalweave.phrases import figure

_MOST_CHANGES = 15


def show_record(out: Console, record: Record) -> None:
    """What the model changed, what each step took, and the rounds."""
    changes = [said for said in record.decisions if said.change and said.accepted and said.step != "screening"]
    if changes:
        table = new_table(">round", "step", "about", "the model", ">uncertainty")
        for said in changes[:_MOST_CHANGES]:
            cells = said.round, said.step, ", ".join(said.about), said.change, figure(said.uncertainty)
            table.add_row(*map(printable, cells))
        out.print()
        show_table(out, table)
    if record.decisions:
        rest = f"{len(changes) - _MOST_CHANGES} more changes. " if len(changes) > _MOST_CHANGES else ""
        out.print(f"{rest}--out and --json give every question and answer.", style="dim")
    if record.usage:
        table = new_table("step", ">questions", ">calls", ">tokens in", ">tokens out", ">cost")
        for used in record.usage:
            counts = used.questions, used.calls, used.input_tokens, used.output_tokens
            cost = "unknown" if used.cost is None else f"${used.cost:.4f}"
            table.add_row(used.step, *(f"{count:,}" for count in counts), cost)
        out.print()
        show_table(out, table)
    table = new_table(">round", ">rows", ">edges added", "the target's parents")
    for one in record.rounds:
        table.add_row(str(one.number), f"{one.rows:,}", str(one.added), printable(", ".join(one.parents) or "none"))
    out.print()
    show_table(out, table)
    if record.stopped:
        out.print(f"The rounds stopped early: {record.stopped}.", style="dim")
