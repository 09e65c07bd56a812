"""Fills the templates. Every value is escaped, in SVG as in HTML."""

from collections.abc import Iterable
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from causalweave.formatting import counted, percent
from causalweave.queries import glossary as shared
from causalweave.queries import summary
from causalweave.report import labels, picture, strokes, wording
from causalweave.report.layout import Point


def render(template: str, **values: object) -> str:
    return labels.writable(_environment().get_template(template).render(values))


def asset(name: str) -> str:
    """A style sheet or script, as it is."""
    return files("causalweave.report").joinpath("templates", name).read_text("utf-8")


@cache
def _environment() -> Environment:
    made = Environment(
        loader=PackageLoader("causalweave.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.filters |= {"px": _px, "points": _points, "percent": percent, "spelt": wording.spelt}
    made.filters |= {"commas": "{:,}".format, "counted": counted, "dollars": wording.dollars}
    made.globals |= {
        "words": wording,
        "shared": shared,
        "overview": summary,
        "look": picture,
        "sample": strokes.sample,
    }
    made.globals |= {"RING": strokes.RING, "FONT_SIZE": labels.FONT_SIZE}
    return made


def _px(length: float) -> str:
    return f"{round(length, 1) + 0:g}"


def _points(points: Iterable[Point]) -> str:
    return " ".join(f"{_px(x)},{_px(y)}" for x, y in points)
