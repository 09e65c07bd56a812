"""Tables and labelled lines, as every command prints them."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from causalweave.cli.terminal import printable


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


def hanging(out: Console, label: str, text: str, style: str | None = None) -> None:
    """A label, then text whose later lines stay clear of it."""
    lines = Text(printable(text)).wrap(out, max(20, out.width - len(label) - 1))
    indent = "\n" + " " * (len(label) + 1)
    out.print(f"{label} {indent.join(line.plain.rstrip() for line in lines)}", style=style)
