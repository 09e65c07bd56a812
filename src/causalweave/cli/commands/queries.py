"""The commands `effect` and `what-if`."""

import json
from collections.abc import Collection
from typing import TYPE_CHECKING, Annotated, Any

import typer

from causalweave.cli.flags import AsJson, ResultPath
from causalweave.errors import InputError

if TYPE_CHECKING:
    from causalweave import Effect, WhatIf

Data = Annotated[str, typer.Argument(metavar="DATA", help="The table that the graph was found on, or one like it.")]
Outcome = Annotated[str, typer.Option(metavar="COLUMN", help="The variable that responds.")]
Category = Annotated[
    str | None,
    typer.Option(metavar="LABEL", help="Of a categorical outcome: whose probability to give. By default the last."),
]


def effect(
    result: ResultPath,
    data: Data,
    *,
    cause: Annotated[str, typer.Option(metavar="COLUMN", help="The variable that is changed.")],
    outcome: Outcome,
    baseline: Annotated[
        str | None, typer.Option(metavar="VALUE", help="The cause's value before. By default its first category.")
    ] = None,
    treatment: Annotated[
        str | None, typer.Option(metavar="VALUE", help="Its value after. By default its last category, or a unit more.")
    ] = None,
    category: Category = None,
    as_json: AsJson = False,
) -> None:
    """Estimate the total effect of one column on another."""
    from causalweave.cli.running import open_result, running
    from causalweave.queries.effect import effect as estimate

    with running("Stopping."):
        levels = {"baseline": baseline, "treatment": treatment, "category": category}
        found = estimate(open_result(result), data, cause=cause, outcome=outcome, **levels)
    _present(found, as_json)


def what_if(
    result: ResultPath,
    data: Data,
    *,
    fixed: Annotated[
        list[str] | None, typer.Option("--set", metavar="COLUMN=VALUE", help="Give every row this; may be repeated.")
    ] = None,
    shift: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN=AMOUNT", help="Add this to every row; may be repeated.")
    ] = None,
    outcome: Outcome,
    category: Category = None,
    plot: Annotated[
        str | None, typer.Option(metavar="FILE", help="Draw the two distributions, as PNG, SVG or PDF.")
    ] = None,
    rows: Annotated[str | None, typer.Option(metavar="FILE", help="Write each row's answer to this new CSV.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="For the interval's random groups of rows.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Work out what an outcome would have been, had other columns been different."""
    from causalweave.cli.running import open_result, relaying_warnings, running
    from causalweave.cli.views.terminal import console, printable
    from causalweave.output import frame_as_csv, write_new
    from causalweave.queries.what_if import what_if as work_out
    from causalweave.report.distributions import picture_file

    with relaying_warnings(), running("Stopping."):
        opened, picture = open_result(result), None if plot is None else picture_file(plot)
        values, amounts = _assignments(fixed or [], opened.graph.nodes), _assignments(shift or [], opened.graph.nodes)
        found = work_out(opened, data, outcome=outcome, set=values, shift=amounts, category=category, seed=seed)
        if rows is not None:
            write_new(rows, frame_as_csv(found.by_row))
        if picture is not None:
            found.save_plot(picture)
    _present(found, as_json)
    if written := " and ".join(filter(None, (plot, rows))):
        console(stderr=True).print(printable(f"Wrote {written}."))


def _assignments(texts: list[str], names: Collection[str]) -> dict[str, Any]:
    """A column's name and a category may each hold an equals sign."""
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


def _present(found: "Effect | WhatIf", as_json: bool) -> None:
    from causalweave.cli.views.terminal import console, printable, show_labelled

    if as_json:
        return typer.echo(json.dumps(found.to_dict(), indent=1))
    screen = console()
    for number, line in enumerate(str(found).split("\n")):
        label, _, text = line.partition(" ")
        if label in ("Warning:", "Assumed:"):
            show_labelled(screen, label, text, style="yellow" if label == "Warning:" else None)
        else:
            screen.print(printable(line), style=None if number else "bold")
    return None


# JOINED: The command `check`.

if TYPE_CHECKING:
    from causalweave.queries.check import Check


def check(
    result: ResultPath,
    data: Annotated[str, typer.Argument(metavar="DATA", help="Rows with the result's columns; new ones if you can.")],
    *,
    alpha: Annotated[float, typer.Option(metavar="P", help="The chance of faulting a right graph.")] = 0.05,
    as_json: AsJson = False,
) -> None:
    """Test the independences that a result's graph implies."""
    from causalweave.cli.running import open_result, running
    from causalweave.queries import check as checking

    with running():
        checked = checking.check(open_result(result), data, alpha=alpha)
    return typer.echo(json.dumps(checked.to_dict(), indent=1)) if as_json else _show(checked)


def _show(checked: "Check") -> None:
    from causalweave.cli.views.terminal import console, printable, show_labelled
    from causalweave.queries.check import SHOWN

    screen = console()
    screen.print(printable(checked.summary), style="bold")
    if checked.expected:
        screen.print(printable(checked.expected))
    for number, violation in enumerate(checked.surprises[:SHOWN], start=1):
        screen.print()
        show_labelled(screen, f"{number:>2}.", str(violation))
        show_labelled(screen, "   ", violation.suggestion)
    if (rest := len(checked.surprises) - SHOWN) > 0:
        screen.print(f"\n--json lists {rest:,} more.")
    if checked.violations and checked.warnings:
        screen.print()
    for warning in checked.warnings:
        show_labelled(screen, "Warning:", warning, style="yellow")
