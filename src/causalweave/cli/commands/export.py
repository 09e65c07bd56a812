"""The command `export`."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from causalweave.cli.flags import ResultPath
from causalweave.errors import InputError
from causalweave.output import write_new, write_text

_BY_SUFFIX = {
    ".dot": "dot",
    ".gv": "dot",
    ".graphml": "graphml",
    ".dagitty": "dagitty",
    ".txt": "tetrad",
    ".csv": "adjacency",
    ".gml": "dowhy",
}
_FORMATS = ", ".join(dict.fromkeys(_BY_SUFFIX.values()))
_AN_EXPORT = re.compile(rb'digraph \{|<\?xml.*\s*<graphml|(dag|pdag|pag) \{|Graph Nodes:|"?from row to|graph \[|\Z')
"""How each format starts. Only such a file is replaced, so a mistyped --out cannot destroy a table or knowledge."""


def export(
    result: ResultPath,
    *,
    format_name: Annotated[
        str | None, typer.Option("--format", metavar="NAME", help=f"One of {_FORMATS}. pgmpy reads dowhy too.")
    ] = None,
    out: Annotated[
        str | None, typer.Option(metavar="FILE", help=f"Write here. {', '.join(_BY_SUFFIX)} need no --format.")
    ] = None,
) -> None:
    """Write a result's graph for another tool."""
    from causalweave.cli.running import open_result, running
    from causalweave.cli.views.terminal import show_file, show_line, show_warnings_on_stderr
    from causalweave.queries.export import write

    with running():
        name = format_name or _format_of(out)
        text, notes = write(open_result(result), name)
        if out is not None:
            _save(out, text)
    if out is None:
        show_file(text)
    else:
        show_line(f"Wrote {out}.")
    show_warnings_on_stderr(notes)


def _format_of(out: str | None) -> str:
    if name := _BY_SUFFIX.get(Path(out or "").suffix.lower()):
        return name
    cause = "No format was named" if out is None else f"The suffix of {out} names no format"
    raise InputError(f"{cause}. Give --format with one of {_FORMATS}.")


def _save(out: str, text: str) -> None:
    file = Path(out).expanduser()
    if file.is_dir():
        raise InputError(f"{out or '.'} is a folder. Give --out the name of a file.")
    return write_text(file, text) if _holds_an_export(file) else write_new(out, text)


def _holds_an_export(file: Path) -> bool:
    if file.is_file():
        with suppress(OSError), file.open("rb") as opened:
            return bool(_AN_EXPORT.match(opened.read(100)))
    return False
