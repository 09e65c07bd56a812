"""Results as a person reads them."""

import json
from pathlib import Path
from typing import Any

import typer
from rich.console import Console

from causalweave.cli.batches import show_beliefs, show_last_batch
from causalweave.cli.equations import show_equations
from causalweave.cli.layout import hanging, new_table, show_table
from causalweave.cli.record import show_record
from causalweave.cli.terminal import console, printable
from causalweave.methods.explanation import against_its_answer
from causalweave.methods.result import Result
from causalweave.phrases import counted, figure
from causalweave.report.wording import PAG_MARKS, SOURCES

_FIGURES = {
    "probability": "the chance that a and b are directly linked",
    "direction": "the chance that the link runs from a to b",
}
_COLOURS = {"expert": "magenta", "knowledge": "cyan", "prior": "yellow"}
_MOST_DISAGREEMENTS = 15


def present(result: Result, folder: str | None, as_json: bool) -> None:
    """What `discover` and `update` print. The result has been saved to the folder, if there is one."""
    if as_json:
        typer.echo(json.dumps(result.to_dict(), indent=1))
        return
    show_result(console(), result)
    if folder is not None:
        page = Path(folder).expanduser() / "report.html"
        written = {"result.json": True, "edges.csv": True, "decisions.csv": result.record, page.name: page.is_file()}
        *files, last = (name for name, there in written.items() if there)
        console().print(printable(f"Wrote {', '.join(files)} and {last} to {folder}."))
        if page.is_file():
            console().print(printable(f"Open {page} in a browser to see the graph and its evidence."))


def show_result(out: Console, result: Result) -> None:
    """The columns' types, the edges, the expert, and any warnings."""
    held_out = result.prediction.test_rows if result.prediction else 0
    rows = f"{result.rows:,} rows" + (f" and {held_out:,} held out" if held_out else "")
    out.print(f"{rows}, {counted(len(result.variables), 'variable')}", style="bold")
    for kind in ("continuous", "categorical"):
        names = [
            f"{variable.name} ({len(variable.categories)})" if variable.categories else variable.name
            for variable in result.variables
            if variable.type == kind
        ]
        if names:
            hanging(out, f"{kind}:".ljust(len("categorical:")), ", ".join(names))
    _show_edges(out, result)
    out.print()
    if tests := result.tests:
        out.print(f"{counted(tests.count, 'test')} of independence ({tests.test}, alpha {tests.alpha:g}).")
    out.print(printable(result.about_expert()))
    if result.method == "weave" and not result.expert and any(edge.source in (None, "prior") for edge in result.edges):
        out.print("Add --model to have the open directions judged.")
    if result.record:
        show_record(out, result.record)
    else:
        show_beliefs(out, result)
        _show_disagreements(out, result)
    if result.equations:
        show_equations(out, result.equations)
    if result.batches:
        show_last_batch(out, result)
    if result.prediction:
        out.print(f"\n{printable(result.prediction)}")
    if result.warnings:
        out.print()
    for warning in result.warnings:
        hanging(out, "Warning:", warning, style="yellow")


def _show_edges(out: Console, result: Result) -> None:
    out.print()
    if result.edges:
        figures = [name for name in _FIGURES if any(getattr(edge, name) is not None for edge in result.edges)]
        rounds = [">round"] if any((edge.round or 1) > 1 for edge in result.edges) else []
        table = new_table("a", "", "b", *(f">{name}" for name in figures), "source", *rounds)
        for edge in result.edges:
            cells = edge.a, edge.mark, edge.b, *(figure(getattr(edge, name)) for name in figures), edge.source or ""
            table.add_row(
                *map(printable, cells), *(str(edge.round) for _ in rounds), style=_COLOURS.get(edge.source or "")
            )
        show_table(out, table)
        out.print()
        for name in figures:
            out.print(f"{name}: {_FIGURES[name]}.", style="dim")
    else:
        out.print("No edge is more likely than not." if result.method == "weave" else "No edges were found.")
    sources = {edge.source for edge in result.edges}
    for source, meaning in SOURCES.items():
        if source in sources:
            out.print(f"{source}: {meaning}.", style="dim")
    if against := [str(edge) for edge in result.edges if against_its_answer(result, edge)]:
        out.print(
            printable(f"Settled by its answers on other pairs, against its own: {', '.join(against)}."), style="dim"
        )
    marks = {edge.mark for edge in result.edges}
    for mark, meaning in (PAG_MARKS if result.dag is None else {"---": "the direction is open"}).items():
        if mark in marks:
            out.print(f"{mark}: {meaning.format(a='a', b='b')}.", style="dim")
    if result.doubtful:
        likeliest = ", ".join(f"{edge.a} and {edge.b} ({figure(edge.probability)})" for edge in result.doubtful[:3])
        out.print(printable(f"Left out as doubtful: {len(result.doubtful)}, led by {likeliest}."), style="dim")


def _show_disagreements(out: Console, result: Result) -> None:
    """Arrows on pairs that are not linked, which models give freely, and on edges left open are only counted."""
    listed = [
        item
        for item in result.disagreements
        if not (item.kind == "unsupported" and item.overruled) and (item.data, item.final) != ("open", "open")
    ][:_MOST_DISAGREEMENTS]
    if listed:
        out.print()
        before = "data and knowledge" if result.knowledge else "data alone"
        table = new_table("disagreement", "the model", before, "followed")
        for item in listed:
            words = {
                "a->b": f"{item.a} --> {item.b}",
                "b->a": f"{item.b} --> {item.a}",
                "not a->b": f"{item.b} o-> {item.a}",
                "not b->a": f"{item.a} o-> {item.b}",
                "none": "no edge",
                "hidden": "a hidden cause",
            }
            said, found = (words.get(state, state) for state in (item.expert, item.data))
            cells = f"{item.a}, {item.b}", said, found, "not the model" if item.overruled else "the model"
            table.add_row(*map(printable, cells))
        show_table(out, table)
    if rest := len(result.disagreements) - len(listed):
        out.print(f"Other answers that the data does not bear out: {rest}. --out and --json list them.", style="dim")


def show_plan(out: Console, plan: dict[str, Any]) -> None:
    """The questions of a dry run."""
    for number, question in enumerate(plan["questions"], start=1):
        out.print(printable(f"{number}. {question['a']} and {question['b']}"), style="bold")
        for line in question["text"].split("\n"):
            out.print(f"   {printable(line)}")
    total = f"{counted(len(plan['questions']), 'question')} about {counted(plan['pairs'], 'pair')}"
    out.print(printable(f"{total} for {plan['model']}. Nothing was sent. {plan.get('note', '')}".rstrip()))
