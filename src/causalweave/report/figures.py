"""The final graph as an SVG or PNG file, and a result as a notebook shows it."""

from pathlib import Path

from causalweave.errors import InputError
from causalweave.output import replacing, writable_folder
from causalweave.report.drawing import picture
from causalweave.report.rendering import render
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
        content = render("figure.svg", result, picture=picture(result), inline=False).encode()
    with replacing(file) as temporary:
        temporary.write_bytes(content)


def notebook_html(result: Result) -> str:
    """HTML with no script, style sheet or id, so that nothing in it affects the notebook's other cells."""
    return render("notebook.html", result, picture=picture(result), inline=True)
