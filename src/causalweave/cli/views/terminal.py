"""What every view prints with: consoles, tables, labelled lines and JSON. A user's text is always shown as text."""

import sys
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from causalweave.formatting import json_text


def console(stderr: bool = False) -> Console:
    """A console that reads no markup in a column's name, and that never wraps the lines sent to a pipe."""
    made = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not made.is_terminal:
        made.width = 10_000
    return made


def printable(text: object) -> str:
    """The text with control characters spelt out, so that it cannot drive the terminal."""
    return "".join(c if _harmless(c) else c.encode("unicode_escape").decode() for c in str(text))


def _harmless(character: str) -> bool:
    """Wide and no-break spaces, and the joiners of Persian and of emoji, are part of ordinary names."""
    return character.isprintable() or unicodedata.category(character) == "Zs" or character in "\u200c\u200d"


def show_line(text: object, stderr: bool = False) -> None:
    console(stderr).print(printable(text))


def show_file(text: str) -> None:
    """Print a file's contents: made `printable` for a terminal, and unchanged in UTF-8 for a pipe."""
    typer.echo("\n".join(map(printable, text.split("\n"))) if sys.stdout.isatty() else text.encode(), nl=False)


def show_json(value: Any) -> None:
    typer.echo(json_text(value))


def show_answer(answer: Any, view: Callable[[Console, Any], None], as_json: bool) -> None:
    """Print a command's answer: its `to_dict()` under `--json`, and otherwise its view."""
    if as_json:
        show_json(answer.to_dict())
    else:
        view(console(), answer)


def show_labelled(out: Console, label: str, text: str, style: str | None = None, bold: bool = False) -> None:
    """Print a label, then text with a hanging indent. A long label gets a short indent, to leave the text room."""
    indent = len(label) + 1 if len(label) < out.width / 6 and not bold else 2
    whole = Text.assemble((label, "bold" * bold), " ", printable(text))
    first = whole.wrap(out, out.width)[0]
    rest = Text(whole.plain[len(first.plain) :].lstrip()).wrap(out, max(1, out.width - indent))
    first.rstrip()
    lines = [first, *(Text(" " * indent + line.plain.rstrip()) for line in rest if line.plain.strip())]
    out.print(Text("\n").join(lines), style=style)


def show_warnings(out: Console, warnings: Iterable[str]) -> None:
    for warning in warnings:
        show_labelled(out, "Warning:", warning, style="yellow")


def show_warnings_on_stderr(warnings: Iterable[object]) -> None:
    """Print each distinct warning once, apart from a standard output that may hold data."""
    for text in dict.fromkeys(map(printable, warnings)):
        typer.echo(f"Warning: {text}", err=True)


class TextTable(Table):
    """A table whose cells may be any values. Each is made `printable`, and a list gets a line for each item."""

    def add_row(self, *cells: object, **settings: Any) -> None:
        lines = (cell if isinstance(cell, list) else [cell] for cell in cells)
        super().add_row(*("\n".join(map(printable, cell)) for cell in lines), **settings)


def new_table(*headers: str) -> TextTable:
    """An empty table. A header that starts with > is aligned to the right."""
    table = TextTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for header in headers:
        table.add_column(header.lstrip(">"), justify="right" if header.startswith(">") else "left", overflow="fold")
    return table


def natural_width(out: Console, table: Table) -> int:
    """The width that a table needs if no cell is folded, up to twice the console's."""
    return out.measure(table, options=out.options.update_width(2 * out.width)).maximum


def show_table(out: Console, table: Table) -> None:
    """Print a table. One that is too wide loses the gaps between its columns before any name is folded."""
    if natural_width(out, table) > out.width:
        table.padding = (0, 0, 0, 0)
    out.print(table)
