"""Prints a result, as `discover` and `update` show it. One with many edges is told in brief."""

from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Table

from causalweave.cli.views.equations import show_equations
from causalweave.cli.views.expert import show_beliefs, show_disagreements, show_llm_cd_record
from causalweave.cli.views.study import show_last_batch
from causalweave.cli.views.terminal import (
    natural_width,
    new_table,
    printable,
    show_labelled,
    show_line,
    show_table,
    show_warnings,
)
from causalweave.formatting import counted, first_few, two_decimals
from causalweave.queries import summary
from causalweave.queries.accounts import EdgeAccount, EdgeExplainer
from causalweave.queries.as_text import is_large, listed_edges, remarks
from causalweave.queries.glossary import DECIDERS, SUPPORT_LABELS, SUPPORTS, marks_in_use
from causalweave.queries.overview import merged_warnings, overview
from causalweave.result.result import Result

_PROBABILITIES = {
    "probability": "the chance that a and b are directly linked",
    "direction": "the chance that the link runs from a to b",
}
"""The fields of an edge that hold a probability, and what each means."""
_SHORT_TITLES = {"probability": "prob.", "direction": "dir."}
_COLOURS = {"expert": "magenta", "knowledge": "cyan", "prior": "yellow", "assumed": "yellow"}
_MOST_TYPED, _TYPED_OF_MANY = 20, 3


def show_result(out: Console, result: Result) -> None:
    """The overview, the columns' types, the edges, the failed checks, the language model's part, and any warnings."""
    brief, parts = is_large(result), overview(result)
    for heading, text in parts.items():
        show_labelled(out, f"{heading}:", text, bold=True)
    out.print()
    _show_types(out, result)
    _show_edges(out, result, brief)
    _show_paragraph(out, [*remarks(result), summary.about_curves(result, with_arrows=False)])
    _show_checks(out, result, brief)
    deciders = {account.decider for account in map(EdgeExplainer(result).account, summary.shown_edges(result))}
    if result.traits.weighs_expert and not result.expert and deciders & {"open", "prior"}:
        _show_paragraph(out, ["To settle the open directions, add --knowledge, or --model to ask a language model."])
    if result.expert and not brief:
        _show_paragraph(out, [summary.about_expert(result)])
    if result.record:
        show_llm_cd_record(out, result.record, brief)
    else:
        show_beliefs(out, result, brief)
        show_disagreements(out, result, brief)
    if result.equations:
        show_equations(out, result.equations, brief)
    if result.batches:
        show_last_batch(out, result, brief)
    _show_paragraph(out, [str(result.prediction or "")])
    if result.warnings:
        out.print()
        show_warnings(out, (warning for warning, _ in merged_warnings(result.warnings)))


def show_saved_files(result: Result, folder: str) -> None:
    """Name the files that `--out` wrote. The report is missing if it could not be drawn."""
    page = Path(folder).expanduser() / "report.html"
    written = {"result.json": True, "edges.csv": True, "decisions.csv": result.record, page.name: page.is_file()}
    *files, last = (name for name, there in written.items() if there)
    show_line(f"Wrote {', '.join(files)} and {last} to {folder}.")
    if page.is_file():
        show_line(f"Open {page} in a browser to see the evidence, or correct the graph.")


def _show_paragraph(out: Console, lines: Sequence[str]) -> None:
    if any(lines):
        out.print("\n" + "\n".join(map(printable, filter(None, lines))))


def _show_types(out: Console, result: Result) -> None:
    variables = summary.own_variables(result)
    for kind in ("continuous", "ordered", "categorical"):
        names = [
            f"{variable.name} ({len(variable.categories)})" if variable.categories else variable.name
            for variable in variables
            if ("ordered" if variable.scores else variable.type) == kind
        ]
        if names:
            most = _MOST_TYPED if len(variables) <= _MOST_TYPED else _TYPED_OF_MANY
            show_labelled(out, f"{kind}:".ljust(len("categorical:")), first_few(names, most))


def _show_edges(out: Console, result: Result, brief: bool) -> None:
    """The table of edges, with only the columns that say something, and its key."""
    accounts, choice = listed_edges(result)
    if accounts:
        edges = [account.edge for account in accounts]
        fields = [name for name in _PROBABILITIES if any(getattr(edge, name) is not None for edge in edges)]
        supports = bool({edge.support for edge in edges} - {None} - (set() if result.expert else {"data"}))
        tables = [
            _edge_table(accounts, {x: titles.get(x, x) for x in fields}, supports) for titles in ({}, _SHORT_TITLES)
        ]
        fitting = (table for table in tables if natural_width(out, table) <= out.width + len(table.columns))
        out.print()
        if table := next(fitting, None):
            show_table(out, table)
        else:
            _list_edges(out, accounts, fields, supports)
        if choice:
            out.print(printable(f"{choice} --out and --json give them all."))
        out.print()
        _show_key(out, accounts, fields, supports, result.dag is None)
    if (doubtful := summary.doubtful_edges(result)) and not brief:
        likeliest = ", ".join(f"{edge.a} and {edge.b} ({two_decimals(edge.probability)})" for edge in doubtful[:3])
        left_out = f"Left out as doubtful: {counted(len(doubtful), 'edge')}. The likeliest: {likeliest}."
        out.print(printable(left_out), style="dim")


def _style(account: EdgeAccount) -> str | None:
    return f"{_COLOURS.get(account.decider, '')} {'italic' * (account.edge.support == 'expert')}".strip() or None


def _edge_table(accounts: Sequence[EdgeAccount], titles: dict[str, str], with_support: bool) -> Table:
    """`titles` holds the header for each field of `_PROBABILITIES` that gets a column."""
    with_rounds = any((account.edge.round or 1) > 1 for account in accounts)
    optional = ["support"] * with_support + [">round"] * with_rounds
    table = new_table("a", "", "b", *(f">{title}" for title in titles.values()), "source", *optional)
    for account in accounts:
        edge = account.edge
        cells = [edge.a, edge.mark, edge.b, *(two_decimals(getattr(edge, name)) for name in titles), account.label]
        cells += [SUPPORT_LABELS[edge.support]] * with_support + [str(edge.round)] * with_rounds
        table.add_row(*cells, style=_style(account))
    return table


def _list_edges(out: Console, accounts: Sequence[EdgeAccount], fields: Sequence[str], with_support: bool) -> None:
    """For a terminal too narrow for the table: each edge whole, with its figures on the next line."""
    out.print(f"a --> b\n  {', '.join([*fields, 'source', *['support'] * with_support])}", style="bold")
    for account in accounts:
        cells = [*(two_decimals(getattr(account.edge, name)) for name in fields), account.decider]
        out.print(printable(account.written), style=_style(account))
        out.print(
            f"  {', '.join(cells + [SUPPORT_LABELS[account.edge.support]] * with_support)}", style=_style(account)
        )


def _show_key(out: Console, accounts: Sequence[EdgeAccount], fields: list[str], with_support: bool, pag: bool) -> None:
    """Explain the words and marks that occur in the table of edges, and no others."""
    labels, supports = {x.label for x in accounts}, {x.edge.support for x in accounts if with_support}
    marks = marks_in_use(pag)
    entries = {name: _PROBABILITIES[name] for name in fields}
    entries |= {mark: x.format(a="a", b="b") for mark, x in marks.items() if any(y.edge.mark == mark for y in accounts)}
    if sources := [f"{x} = {meaning.name}" for x, meaning in DECIDERS.items() if x in labels - {"data"}]:
        entries["source"] = f"who decided the direction ({'; '.join(sources)})"
    elif "data" in labels:
        entries["source"] = "who decided the direction"
    if supports:
        entries["support"] = "what says that the link exists" + " (both = the data and the model)" * (
            "both" in supports
        )
    if "expert" in supports:
        entries[SUPPORT_LABELS["expert"]] = SUPPORTS["expert"]
    for label, meaning in entries.items():
        show_labelled(out, f"{label}:", f"{meaning}.", style="dim")


def _show_checks(out: Console, result: Result, brief: bool) -> None:
    """What each failed check found. The overview has named them, which is enough in brief."""
    if summary.failed_checks(result) and not brief:
        headline, *failures = summary.about_table(result)
        out.print("\n" + printable(headline), style="yellow")
        for failure in failures:
            show_labelled(out, " -", failure)
