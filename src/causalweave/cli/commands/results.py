"""The `report` command."""

from pathlib import Path
from typing import Annotated

import typer

from causalweave.cli.flags import ResultPath


def report(
    result: ResultPath,
    out: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="The page, or a folder for report.html.  [default: beside the result]"),
    ] = None,
    figure: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="Also draw the graph in this .svg or .png file; may be repeated."),
    ] = None,
) -> None:
    """Write a result as one HTML page that works offline."""
    from causalweave.cli.running import open_result, relaying_warnings, running
    from causalweave.cli.views.terminal import console, printable
    from causalweave.report.figures import check_figure_name

    figures, given = [Path(name).expanduser() for name in figure or ()], Path(result).expanduser()
    with relaying_warnings(), running("Stopping."):
        for file in figures:
            check_figure_name(file)
        opened, page = open_result(result), _beside(given) if out is None else Path(out).expanduser()
        page = page / "report.html" if page.is_dir() or not page.suffix else page
        opened.save_report(page)
        for file in figures:
            opened.save_figure(file)
    console().print(printable(f"Wrote {' and '.join(map(str, [page, *figures]))}."))


def _beside(result: Path) -> Path:
    """Several results in one folder each get their own page."""
    if result.is_dir():
        return result
    return result.with_suffix(".html") if result.suffix == ".json" and result.stem != "result" else result.parent
