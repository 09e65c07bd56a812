"""The terminal's plumbing: consoles that print users' text as text, progress, and errors."""

import unicodedata

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text


def console(stderr: bool = False) -> Console:
    """Brackets and colons in a column's name are not markup. A pipe gets lines that are never wrapped."""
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


# JOINED: Tables and labelled lines, as every command prints them.


def new_table(*headers: str) -> Table:
    """A header that starts with > is aligned to the right."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for header in headers:
        table.add_column(header.lstrip(">"), justify="right" if header.startswith(">") else "left", overflow="fold")
    return table


def show_table(out: Console, table: Table) -> None:
    """Close up the gaps between columns before folding any name."""
    if out.measure(table, options=out.options.update_width(2 * out.width)).maximum > out.width:
        table.padding = (0, 0, 0, 0)
    out.print(table)


def show_labelled(out: Console, label: str, text: str, style: str | None = None) -> None:
    """A label, then text whose later lines stay clear of it."""
    lines = Text(printable(text)).wrap(out, max(20, out.width - len(label) - 1))
    indent = "\n" + " " * (len(label) + 1)
    out.print(f"{label} {indent.join(line.plain.rstrip() for line in lines)}", style=style)
