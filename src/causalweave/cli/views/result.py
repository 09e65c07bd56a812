"""Results as a person reads them."""

import json
from pathlib import Path
from typing import Any

import typer
from rich.console import Console
from rich.table import Table

from causalweave.cli.views.equations import show_equations
from causalweave.cli.views.study import show_beliefs, show_last_batch
from causalweave.cli.views.terminal import console, new_table, printable, show_labelled, show_table
from causalweave.formatting import counted, two_decimals
from causalweave.graph.graph import by_pair
from causalweave.queries import summary
from causalweave.queries.explain import PairExplainer, doubtful_edges
from causalweave.queries.glossary import SOURCES, SUPPORT_LABELS, SUPPORTS, describe_answer
from causalweave.report.wording import PAG_MARKS
from causalweave.result.records import LlmCdRecord
from causalweave.result.result import Result

_FIGURES = {
    "probability": "the chance that a and b are directly linked",
    "direction": "the chance that the link runs from a to b",
}
_COLOURS = {"expert": "magenta", "knowledge": "cyan", "prior": "yellow"}
_SHORT = {"probability": "prob.", "direction": "dir."}
_MOST_DISAGREEMENTS = 10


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
    """The columns' types, the edges, the checks on the table, the expert, and any warnings."""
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
            show_labelled(out, f"{kind}:".ljust(len("categorical:")), ", ".join(names))
    accounts = PairExplainer(result)
    _show_edges(out, result, accounts)
    out.print()
    _show_checks(out, result)
    if tests := result.tests:
        out.print(f"{counted(tests.count, 'test')} of independence ({tests.test}, alpha {tests.alpha:g}).")
    out.print(printable(result.about_expert()))
    if result.method == "weave" and not result.expert and any(edge.source in (None, "prior") for edge in result.edges):
        out.print("Add --model to have the open directions judged.")
    if result.record:
        show_record(out, result.record)
    else:
        show_beliefs(out, result)
        _show_disagreements(out, result, accounts)
    if result.equations:
        show_equations(out, result.equations)
    if result.batches:
        show_last_batch(out, result)
    if result.prediction:
        out.print(f"\n{printable(result.prediction)}")
    if result.warnings:
        out.print()
    for warning in result.warnings:
        show_labelled(out, "Warning:", warning, style="yellow")


def _show_edges(out: Console, result: Result, accounts: PairExplainer) -> None:
    out.print()
    if result.edges:
        figures = [name for name in _FIGURES if any(getattr(edge, name) is not None for edge in result.edges)]
        supports = {edge.support for edge in result.edges} - {None} - (set() if result.expert else {"data"})
        table = _edge_table(result, figures, figures, bool(supports))
        if out.measure(table, options=out.options.update_width(2 * out.width)).maximum > out.width + len(table.columns):
            table = _edge_table(result, figures, [_SHORT[name] for name in figures], bool(supports))
        show_table(out, table)
        out.print()
        _show_key(out, result, figures, bool(supports))
    else:
        out.print("No edge is more likely than not." if result.method == "weave" else "No edges were found.")
    if doubtful := doubtful_edges(result):
        likeliest = ", ".join(f"{edge.a} and {edge.b} ({two_decimals(edge.probability)})" for edge in doubtful[:3])
        out.print(printable(f"Left out as doubtful: {len(doubtful)}, led by {likeliest}."), style="dim")
    remarks = [summary.about_model_links(result), *accounts.remarks()]
    for paragraph in (remarks, [summary.about_associations(result)]):
        if any(paragraph):
            out.print("\n" + "\n".join(map(printable, filter(None, paragraph))))


def _edge_table(result: Result, figures: list[str], titles: list[str], with_support: bool) -> Table:
    rounds = [">round"] if any((edge.round or 1) > 1 for edge in result.edges) else []
    table = new_table("a", "", "b", *(f">{title}" for title in titles), "source", *["support"] * with_support, *rounds)
    for edge in result.edges:
        cells = [edge.a, edge.mark, edge.b, *(two_decimals(getattr(edge, name)) for name in figures), edge.source or ""]
        cells += [SUPPORT_LABELS[edge.support]] * with_support + [str(edge.round) for _ in rounds]
        style = f"{_COLOURS.get(edge.source or '', '')} {'italic' * (edge.support == 'expert')}".strip()
        table.add_row(*map(printable, cells), style=style or None)
    return table


def _show_key(out: Console, result: Result, figures: list[str], with_support: bool) -> None:
    """Only the words and marks that the table has."""
    for name in figures:
        out.print(f"{name}: {_FIGURES[name]}.", style="dim")
    sources, supports = {edge.source for edge in result.edges}, {edge.support for edge in result.edges}
    columns: dict[str, dict[str, str]] = {
        "source: what settled the direction.": {x: SOURCES[x] for x in SOURCES if x in sources},
        "support: what says that the link exists.": {
            SUPPORT_LABELS[x]: SUPPORTS[x] for x in SUPPORTS if x in supports and with_support
        },
    }
    for heading, entries in columns.items():
        if entries:
            out.print(heading, style="dim")
        for label, meaning in entries.items():
            show_labelled(out, f"  {label}:", f"{meaning}.", style="dim")
    marks = {edge.mark for edge in result.edges}
    for mark, meaning in (PAG_MARKS if result.dag is None else {"---": "the direction is open"}).items():
        if mark in marks:
            out.print(f"{mark}: {meaning.format(a='a', b='b')}.", style="dim")


def _show_checks(out: Console, result: Result) -> None:
    if lines := summary.about_table(result):
        headline, *failures = lines
        out.print(printable(headline), style="yellow" if failures else None)
        for failure in failures:
            show_labelled(out, " -", failure)
        if failures:
            out.print()


def _show_disagreements(out: Console, result: Result, accounts: PairExplainer) -> None:
    """Arrows on pairs that are not linked, which models give freely, are only counted.

    Associations and links from the model alone have been shown already.
    """
    answers = by_pair(result.expert.answers if result.expert else ())
    idle = {pair for pair, said in answers.items() if not accounts.counted(said)}
    shown = by_pair(result.associations).keys() | by_pair(x for x in result.edges if x.support == "expert").keys()
    others = {pair: item for pair, item in by_pair(result.disagreements).items() if pair not in shown}
    linked = (pair for pair, item in others.items() if not (item.kind == "unsupported" and item.overruled))
    listed = sorted(linked, key=lambda pair: (pair in idle, others[pair].kind != "direction"))[:_MOST_DISAGREEMENTS]
    if listed:
        out.print()
        before = "data and knowledge" if result.knowledge else "data alone"
        table = new_table("disagreement", "the model", before, "its answer")
        for pair in listed:
            item = others[pair]
            said = describe_answer(item.expert, item.a, item.b)
            found = {"open": "linked", "none": "no edge"}.get(item.data) or describe_answer(item.data, item.a, item.b)
            fate = "did not count" if pair in idle else "overruled" if item.overruled else "followed"
            table.add_row(*map(printable, (f"{item.a}, {item.b}", said, found, fate)))
        show_table(out, table)
    if rest := len(others) - len(listed):
        out.print(f"Other answers that the data does not bear out: {rest}. --out and --json list them.", style="dim")


def show_plan(out: Console, plan: dict[str, Any]) -> None:
    """The questions of a dry run."""
    for number, question in enumerate(plan["questions"], start=1):
        out.print(printable(f"{number}. {question['a']} and {question['b']}"), style="bold")
        for line in question["text"].split("\n"):
            out.print(f"   {printable(line)}")
    total = f"{counted(len(plan['questions']), 'question')} about {counted(plan['pairs'], 'pair')}"
    out.print(printable(f"{total} for {plan['model']}. Nothing was sent. {plan.get('note', '')}".rstrip()))


# JOINED: An LLM-CD run's record as a person reads it.

_MOST_CHANGES = 15


def show_record(out: Console, record: LlmCdRecord) -> None:
    """What the model changed, what each step took, and the rounds."""
    changes = [said for said in record.decisions if said.change and said.accepted and said.step != "screening"]
    if changes:
        table = new_table(">round", "step", "about", "the model", ">uncertainty")
        for said in changes[:_MOST_CHANGES]:
            cells = said.round, said.step, ", ".join(said.about), said.change, two_decimals(said.uncertainty)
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
