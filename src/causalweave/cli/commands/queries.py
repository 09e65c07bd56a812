"""The commands that ask a question of a result and a table: `effect`, `what-if` and `check`."""

from collections.abc import Collection
from typing import Annotated, Any, Literal

import typer

from causalweave.cli.flags import AsJson, with_read_options
from causalweave.errors import InputError
from causalweave.options import ReadOptions

GraphPath = Annotated[
    str,
    typer.Argument(metavar="RESULT", help="A result's folder or JSON file, a study, or your own DAGitty or edge file."),
]
Data = Annotated[str, typer.Argument(metavar="DATA", help="The table that the graph was found on, or one like it.")]
Outcome = Annotated[str, typer.Option(metavar="COLUMN", help="The variable that responds.")]
Category = Annotated[
    str | None,
    typer.Option(metavar="LABEL", help="For a categorical outcome, the category to report. By default the last."),
]


@with_read_options
def effect(
    result: GraphPath,
    data: Data,
    *,
    cause: Annotated[str, typer.Option(metavar="COLUMN", help="The variable that is changed.")],
    outcome: Outcome,
    baseline: Annotated[
        str | None,
        typer.Option(metavar="VALUE", help="The cause's value before the change. By default its first category."),
    ] = None,
    treatment: Annotated[
        str | None,
        typer.Option(metavar="VALUE", help="The cause's value after. By default its last category, or one unit more."),
    ] = None,
    category: Category = None,
    group: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="The rows come in units that this column names. By default the result's."),
    ] = None,
    over: Annotated[
        Literal["all", "treated", "overlap"],
        typer.Option(
            help="Whose effect: that of all rows, of those at --treatment, or of those that could have either."
        ),
    ] = "all",
    adjust: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help='Adjust for these columns and no others. "" means none.')
    ] = None,
    instrument: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="A column that moves the cause, and has no other way to the outcome."),
    ] = None,
    front_door: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Mediators that carry the whole effect, out of a hidden cause's reach."),
    ] = None,
    through: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A,B", help="Split off the part that passes through these. By default the graph's mediators."
        ),
    ] = None,
    placebo: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="A column that the cause cannot affect, as a check.")
    ] = None,
    out: Annotated[str | None, typer.Option(metavar="FILE", help="Also write an HTML page to share.")] = None,
    as_json: AsJson = False,
    **reading: Any,
) -> None:
    """Estimate the total effect of one column on another."""
    from causalweave.cli.running import open_result, running
    from causalweave.cli.views.queries import show_effect
    from causalweave.cli.views.terminal import show_answer, show_line
    from causalweave.effect_facade import effect as estimate
    from causalweave.output import page_file
    from causalweave.queries.own_graph import is_graph_file

    with running("Stopping."):
        page = None if out is None else page_file(out)
        named: dict[str, Any] = {
            "adjust": adjust,
            "instrument": instrument,
            "front_door": front_door,
            "through": through,
        }
        named |= {"baseline": baseline, "treatment": treatment, "category": category, "placebo": placebo}
        graph = result if is_graph_file(result) else open_result(result)
        found = estimate(graph, data, cause=cause, outcome=outcome, group=group, over=over, **named, **reading)
    show_answer(found, show_effect, as_json)
    if page is not None:
        with running("Stopping."):
            found.save_report(page)
        show_line(f"Wrote {page}.", stderr=True)


@with_read_options
def what_if(
    result: GraphPath,
    data: Data,
    *,
    fixed: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="COLUMN=VALUE", help="Set a column to this value; may be repeated."),
    ] = None,
    shift: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN=AMOUNT", help="Add this amount to a column; may be repeated.")
    ] = None,
    outcome: Outcome,
    category: Category = None,
    plot: Annotated[
        str | None, typer.Option(metavar="FILE", help="Plot the outcome before and after, as PNG, SVG or PDF.")
    ] = None,
    rows: Annotated[str | None, typer.Option(metavar="FILE", help="Write each row's answer to this new CSV.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Seeds the resampling behind the interval.")] = 0,
    as_json: AsJson = False,
    **reading: Any,
) -> None:
    """Work out what an outcome would have been, had other columns been different."""
    from causalweave.cli.running import open_graph, relaying_warnings, running
    from causalweave.cli.views.queries import show_what_if
    from causalweave.cli.views.terminal import show_answer, show_line
    from causalweave.output import check_new, frame_as_csv, write_new
    from causalweave.report.distributions import picture_file
    from causalweave.what_if_facade import what_if as work_out

    with relaying_warnings(), running("Stopping."):
        if rows is not None:
            check_new(rows)
        opened, picture = open_graph(result, _source(data, reading)), None if plot is None else picture_file(plot)
        values, amounts = _assignments(fixed or [], opened.graph.nodes), _assignments(shift or [], opened.graph.nodes)
        found = work_out(
            opened, data, outcome=outcome, set=values, shift=amounts, category=category, seed=seed, **reading
        )
    show_answer(found, show_what_if, as_json)
    with relaying_warnings(), running("Stopping."):
        if rows is not None:
            write_new(rows, frame_as_csv(found.by_row))
        if picture is not None:
            found.save_plot(picture)
    if written := " and ".join(filter(None, (plot, rows))):
        show_line(f"Wrote {written}.", stderr=True)


def _source(data: str, reading: dict[str, Any]) -> Any:
    from causalweave.table.reading import as_source

    return as_source(data, ReadOptions(**reading))


def _assignments(texts: list[str], names: Collection[str]) -> dict[str, Any]:
    """Parse each COLUMN=VALUE. A column's name and a category may themselves contain an equals sign."""
    found: dict[str, str] = {}
    for text in texts:
        splits = [(text[:at].strip(), text[at + 1 :].strip()) for at, sign in enumerate(text) if sign == "="]
        if not splits:
            raise InputError(f"{text!r} has no value. Write it as COLUMN=VALUE.")
        name, value = next((split for split in splits[::-1] if split[0] in names), splits[0])
        if name in found:
            raise InputError(f"{name!r} is given twice. Keep one.")
        found[name] = value
    return found


@with_read_options
def check(
    result: GraphPath,
    data: Annotated[
        str, typer.Argument(metavar="DATA", help="A table with the result's columns, ideally of new rows.")
    ],
    *,
    alpha: Annotated[float, typer.Option(metavar="P", help="The chance of rejecting a correct graph.")] = 0.05,
    as_json: AsJson = False,
    **reading: Any,
) -> None:
    """Test the independences that a result's graph implies."""
    from causalweave.cli.running import open_graph, running
    from causalweave.cli.views.queries import show_check
    from causalweave.cli.views.terminal import show_answer
    from causalweave.queries import check as checking

    with running():
        found = checking.check(open_graph(result, _source(data, reading)), data, alpha=alpha, **reading)
    show_answer(found, show_check, as_json)
