"""The final graph as an SVG or PNG file, and as a notebook shows it."""

from pathlib import Path

from causalweave.errors import InputError
from causalweave.output import replacing, writable_folder
from causalweave.queries.explain import PairExplainer
from causalweave.report.picture import picture
from causalweave.report.rendering import render
from causalweave.report.wording import SYMBOLS
from causalweave.result.result import Result


def check_figure_name(file: Path) -> None:
    if file.suffix.lower() not in (".svg", ".png"):
        raise InputError(f"{file} is not a name for a figure. End it in .svg or .png.")


def save_figure(result: Result, file: Path) -> None:
    check_figure_name(file)
    writable_folder(file.parent)
    if file.suffix.lower() == ".png":
        from causalweave.report.png import as_png

        content = as_png(picture(result))
    else:
        content = render("figure.svg", picture=picture(result), result=result, inline=False).encode()
    with replacing(file) as draft:
        draft.write_bytes(content)


def notebook_html(result: Result) -> str:
    """It has no script, style sheet or id, so nothing in it reaches the notebook's other cells."""
    return render(
        "notebook.html", picture=picture(result), result=result, accounts=PairExplainer(result, SYMBOLS), inline=True
    )
