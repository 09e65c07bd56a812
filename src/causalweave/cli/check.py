"""The command `check`."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from causalweave.cli.flags import AsJson, ResultPath

if TYPE_CHECKING:
    from causalweave.methods.checking import Check


def check(
    result: ResultPath,
    data: Annotated[str, typer.Argument(metavar="DATA", help="Rows with the result's columns; new ones if you can.")],
    *,
    alpha: Annotated[float, typer.Option(metavar="P", help="The chance of faulting a right graph.")] = 0.05,
    as_json: AsJson = False,
) -> None:
    """Test the independences that a result's graph implies."""
    from causalweave.cli.results import open_result
    from causalweave.cli.terminal import running
    from causalweave.methods import checking

    with running():
        checked = checking.check(open_result(result), data, alpha=alpha)
    return typer.echo(json.dumps(checked.to_dict(), indent=1)) if as_json else _show(checked)


def _show(checked: "Check") -> None:
    from causalweave.cli.layout import hanging
    from causalweave.cli.terminal import console, printable
    from causalweave.methods.checking import SHOWN

    screen = console()
    screen.print(printable(checked.summary), style="bold")
    if checked.expected:
        screen.print(printable(checked.expected))
    for number, violation in enumerate(checked.surprises[:SHOWN], start=1):
        screen.print()
        hanging(screen, f"{number:>2}.", str(violation))
        hanging(screen, "   ", violation.suggestion)
    if (rest := len(checked.surprises) - SHOWN) > 0:
        screen.print(f"\n--json lists {rest:,} more.")
    if checked.violations and checked.warnings:
        screen.print()
    for warning in checked.warnings:
        hanging(screen, "Warning:", warning, style="yellow")
