"""The commands that present or apply a saved result as it is: `report`, `explain` and `predict`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from causalweave.cli.flags import ResultPath, with_read_options
from causalweave.output import frame_as_csv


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
    from causalweave.cli.views.terminal import show_line
    from causalweave.report.figures import check_figure_name

    figures = [Path(name).expanduser() for name in figure or ()]
    with relaying_warnings(), running("Stopping."):
        for file in figures:
            check_figure_name(file)
        opened, page = open_result(result), _page_file(Path(result).expanduser(), out)
        opened.save_report(page)
        for file in figures:
            opened.save_figure(file)
    show_line(f"Wrote {' and '.join(map(str, [page, *figures]))}.")


def _page_file(result: Path, out: str | None) -> Path:
    """Where the report goes. Without `--out`, run.json gets run.html, so results in one folder keep their own pages."""
    if out is not None:
        place = Path(out).expanduser()
    elif result.is_dir():
        place = result
    else:
        place = result.with_suffix(".html") if result.suffix == ".json" and result.stem != "result" else result.parent
    return place / "report.html" if place.is_dir() or not place.suffix else place


def explain(
    result: ResultPath,
    a: Annotated[str, typer.Argument(metavar="A", help="A column.")],
    b: Annotated[str, typer.Argument(metavar="B", help="Another column.")],
) -> None:
    """Say why two columns have an edge, or have none."""
    from causalweave.cli.running import open_result, running
    from causalweave.cli.views.terminal import show_line

    with running():
        explanation = open_result(result).explain(a, b)
    show_line(explanation)


@with_read_options
def predict(
    result: ResultPath,
    data: Annotated[str, typer.Argument(metavar="DATA", help="New rows, with a column for each parent of the target.")],
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Copy this column, such as an ID; may be repeated.")
    ] = None,
    **reading: Any,
) -> None:
    """Predict a result's target for new rows, as CSV."""
    from causalweave.cli.running import open_result, relaying_warnings, running
    from causalweave.cli.views.terminal import show_file

    with relaying_warnings(), running():
        predicted = open_result(result).predict(data, keep=keep or (), **reading)
    show_file(frame_as_csv(predicted))
