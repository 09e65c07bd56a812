"""Prints the answers of `effect`, `what-if`, `check` and `compare`."""

from dataclasses import replace
from typing import TYPE_CHECKING

from rich.console import Console

from causalweave.cli.views.terminal import new_table, printable, show_labelled, show_table, show_warnings
from causalweave.formatting import counted

if TYPE_CHECKING:
    from causalweave import Check, Comparison, Effect, WhatIf

_MOST_DIFFERENCES = 15


def show_effect(out: Console, effect: "Effect") -> None:
    _show_with_headline(out, "\n".join([effect._title(), *effect._account()]))
    if labelled := [*effect._checks(), *(("Assumed", text) for text in effect.assumptions)]:
        out.print()
    for label, text in labelled:
        show_labelled(out, f"{label}:".ljust(max(len(x) for x, _ in labelled) + 1), text)
    show_warnings(out, effect.warnings)


def show_what_if(out: Console, what_if: "WhatIf") -> None:
    _show_with_headline(out, str(replace(what_if, assumptions=(), warnings=())))
    for assumption in what_if.assumptions:
        show_labelled(out, "Assumed:", assumption)
    show_warnings(out, what_if.warnings)


def _show_with_headline(out: Console, text: str) -> None:
    for number, line in enumerate(text.split("\n")):
        out.print(printable(line), style=None if number else "bold")


def show_check(out: Console, check: "Check") -> None:
    """The verdict, then the worst violations, each with a suggested remedy."""
    from causalweave.queries.check import SHOWN

    out.print(printable(check.summary), style="bold")
    if check.expected:
        out.print(printable(check.expected))
    for number, violation in enumerate(check.surprises[:SHOWN], start=1):
        out.print()
        show_labelled(out, f"{number:>2}.", str(violation))
        show_labelled(out, "   ", violation.suggestion)
    if (rest := len(check.surprises) - SHOWN) > 0:
        out.print(f"\n--json lists {counted(rest, 'more violation')}.")
    if check.violations and check.warnings:
        out.print()
    show_warnings(out, check.warnings)


def show_comparison(out: Console, comparison: "Comparison") -> None:
    _show_with_headline(out, "\n".join([comparison._headline(), *comparison._notes()]))
    for title, own in comparison._groups():
        table = new_table(printable(comparison.first), printable(comparison.second))
        for difference in own[:_MOST_DIFFERENCES]:
            table.add_row(*map(printable, difference.cells))
        out.print(f"\n{printable(title)}: {len(own):,}", style="bold")
        show_table(out, table)
        if (rest := len(own) - _MOST_DIFFERENCES) > 0:
            out.print(f"--json and --out list {rest:,} more.")
