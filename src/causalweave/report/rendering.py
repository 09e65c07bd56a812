"""Fills the Jinja templates, and lists the filters and names that they use. Every value is escaped, in SVG too."""

from collections.abc import Iterable
from functools import cache, partial
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from causalweave.formatting import counted, dollars, percent
from causalweave.queries import conditions, glossary, overview, summary
from causalweave.queries.explain import PairExplainer
from causalweave.queries.glossary import UNICODE_MARKS, describe_answer, describe_edge_type
from causalweave.report import drawing, graph_views, labels
from causalweave.report.layout import Point
from causalweave.result.result import Result


def render(template: str, result: Result | None, **values: object) -> str:
    """Besides the `values`, a template gets the `result` and an `explainer` for its pairs."""
    values |= {"result": result, "explainer": result and PairExplainer(result, UNICODE_MARKS, percent)}
    return labels.writable(_environment().get_template(template).render(values))


def asset(name: str) -> str:
    """The text of a style sheet or script, which is not a template."""
    return files("causalweave.report").joinpath("templates", name).read_text("utf-8")


@cache
def _environment() -> Environment:
    loader = PackageLoader("causalweave.report")
    made = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    made.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    made.filters |= {"commas": "{:,}".format, "counted": counted, "dollars": dollars, "percent": percent}
    made.filters |= {"px": _px, "points": _points, "written": lambda edge: _write_edge(edge.a, edge.mark, edge.b)}
    names: dict[str, Any] = {"glossary": glossary, "summary": summary, "drawing": drawing, "labels": labels}
    names |= {"conditions": conditions, "overview": overview, "CHANGES": graph_views.CHANGES}
    names |= {"write_edge": _write_edge, "write_answer": partial(describe_answer, symbols=UNICODE_MARKS)}
    made.globals |= names
    return made


def _write_edge(a: str, mark: str, b: str) -> str:
    """Such as "a → b". In NLPSCM's histograms the mark can be "none"."""
    return describe_edge_type(a, mark, b, UNICODE_MARKS)


def _px(length: float) -> str:
    return f"{round(length, 1) + 0:g}"  # adding 0 turns -0.0 into 0.0


def _points(points: Iterable[Point]) -> str:
    return " ".join(f"{_px(x)},{_px(y)}" for x, y in points)
