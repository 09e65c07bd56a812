"""Prints a result, as `discover` and `update` show it."""

from dataclasses import replace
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
from causalweave.formatting import counted, two_decimals
from causalweave.graph.graph import Graph
from causalweave.queries import conditions, summary
from causalweave.queries.glossary import CURVE, PAG_MARKS, SOURCES, SUPPORT_LABELS, SUPPORTS, source_label
from causalweave.result.result import Result

_PROBABILITIES = {
    "probability": "the chance that a and b are directly linked",
    "direction": "the chance that the link runs from a to b",
}
"""The fields of an edge that hold a probability, and what each means."""
_SHORT_TITLES = {"probability": "prob.", "direction": "dir."}
_COLOURS = {"expert": "magenta", "knowledge": "cyan", "prior": "yellow"}


def show_result(out: Console, result: Result) -> None:
    """The columns' types, the edges, the checks on the table, the language model's part, and any warnings."""
    _show_variables(out, result)
    _show_edges(out, result)
    if result.units:
        out.print(printable(summary.about_units(result)))
    for line in conditions.about_conditions(result):
        out.print(printable(line))
    if curves := summary.about_curves(result, with_arrows=False):
        out.print(curves)
    _show_checks(out, result)
    if tests := result.tests:
        out.print(f"{counted(tests.count, 'test')} of independence ({tests.test}, alpha {tests.alpha:g}).")
    out.print(printable(summary.about_expert(result)))
    if result.traits.weighs_expert and not result.expert and any(x.source in (None, "prior") for x in result.edges):
        out.print("Add --model to ask a language model about the open directions.")
    if result.record:
        show_llm_cd_record(out, result.record)
    else:
        show_beliefs(out, result)
        show_disagreements(out, result)
    if result.equations:
        show_equations(out, result.equations)
    if result.batches:
        show_last_batch(out, result)
    if result.prediction:
        out.print(f"\n{printable(result.prediction)}")
    if result.warnings:
        out.print()
        show_warnings(out, result.warnings)


def show_saved_files(result: Result, folder: str) -> None:
    """Name the files that `--out` wrote. The report is missing if it could not be drawn."""
    page = Path(folder).expanduser() / "report.html"
    written = {"result.json": True, "edges.csv": True, "decisions.csv": result.record, page.name: page.is_file()}
    *files, last = (name for name, there in written.items() if there)
    show_line(f"Wrote {', '.join(files)} and {last} to {folder}.")
    if page.is_file():
        show_line(f"Open {page} in a browser to see the graph and its evidence.")


def _show_variables(out: Console, result: Result) -> None:
    held_out = result.prediction.test_rows if result.prediction else 0
    rows = f"{result.rows:,} rows" + (f" and {held_out:,} held out" if held_out else "")
    out.print(f"{rows}, {counted(len(variables := summary.own_variables(result)), 'variable')}", style="bold")
    for kind in ("continuous", "ordered", "categorical"):
        names = [
            f"{variable.name} ({len(variable.categories)})" if variable.categories else variable.name
            for variable in variables
            if ("ordered" if variable.scores else variable.type) == kind
        ]
        if names:
            show_labelled(out, f"{kind}:".ljust(len("categorical:")), ", ".join(names))
    out.print()


def _show_edges(out: Console, result: Result) -> None:
    """The table of edges, with only the columns that say something, then its key and the remarks on it."""
    whole, result = result, replace(result, graph=Graph(result.graph.nodes, tuple(summary.shown_edges(result))))
    if result.edges:
        fields = [name for name in _PROBABILITIES if any(getattr(edge, name) is not None for edge in result.edges)]
        supports = {edge.support for edge in result.edges} - {None} - (set() if result.expert else {"data"})
        table = _edge_table(result, {name: name for name in fields}, bool(supports))
        if natural_width(out, table) > out.width + len(table.columns):  # too wide even with no gaps
            table = _edge_table(result, {name: _SHORT_TITLES[name] for name in fields}, bool(supports))
        show_table(out, table)
        out.print()
        _show_key(out, result, fields, bool(supports))
    else:
        out.print("No edge is more likely than not." if result.traits.gives_probabilities else "No edges were found.")
    if doubtful := summary.doubtful_edges(result):
        likeliest = ", ".join(f"{edge.a} and {edge.b} ({two_decimals(edge.probability)})" for edge in doubtful[:3])
        left_out = f"Left out as doubtful: {counted(len(doubtful), 'edge')}. The likeliest: {likeliest}."
        out.print(printable(left_out), style="dim")
    for paragraph in (
        summary.about_series(whole),
        summary.about_model_edges(result),
        [summary.about_associations(result)],
    ):
        if any(paragraph):
            out.print("\n" + "\n".join(map(printable, paragraph)))
    out.print()


def _edge_table(result: Result, titles: dict[str, str], with_support: bool) -> Table:
    """`titles` holds the header for each field of `_PROBABILITIES` that gets a column."""
    with_rounds = any((edge.round or 1) > 1 for edge in result.edges)
    optional = ["support"] * with_support + [">round"] * with_rounds
    table = new_table("a", "", "b", *(f">{title}" for title in titles.values()), "source", *optional)
    for edge in result.edges:
        cells = [edge.a, edge.mark, edge.b, *(two_decimals(getattr(edge, name)) for name in titles), source_label(edge)]
        cells += [SUPPORT_LABELS[edge.support]] * with_support + [str(edge.round)] * with_rounds
        style = f"{_COLOURS.get(edge.source or '', '')} {'italic' * (edge.support == 'expert')}".strip()
        table.add_row(*cells, style=style or None)
    return table


def _show_key(out: Console, result: Result, fields: list[str], with_support: bool) -> None:
    """Explain the words and marks that occur in the table of edges, and no others."""
    for name in fields:
        out.print(f"{name}: {_PROBABILITIES[name]}.", style="dim")
    sources, supports = set(map(source_label, result.edges)), {edge.support for edge in result.edges}
    columns: dict[str, dict[str, str]] = {
        "source: what settled the direction.": {x: y for x, y in (*SOURCES.items(), ("curve", CURVE)) if x in sources},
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
