"""An effect as one HTML page: the question, the part of the graph that bears on it, the estimate and its checks."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import networkx as nx

from causalweave.graph.graph import Edge, Graph
from causalweave.output import page_file, write_text
from causalweave.queries import effect_checks, formatting
from causalweave.queries.effect_answer import EffectAnswer, Interval
from causalweave.report.drawing import Stroke, ViewBox, stroke, view_box
from causalweave.report.graph_views import StyledEdge
from causalweave.report.layout import Box, lay_out
from causalweave.report.rendering import asset, render
from causalweave.result.result import Result

_MOST_DRAWN = 20
_HIDDEN = "(a hidden cause)"
_FILLS = {
    "cause": "#cfe5f5",
    "outcome": "#fff2c2",
    "instrument": "#d3f0e3",
    "on the way": "#eadff0",
    "adjusted for": "#e4e7ec",
    "linked to the cause": "#f3f5f8",
    "not measured": "#ffffff",
}


@dataclass(frozen=True)
class _Diagram:
    frame: ViewBox
    boxes: tuple[Box, ...]
    strokes: tuple[Stroke, ...]
    roles: dict[str, str]
    edges: tuple[Edge, ...]
    """The result's own, among the variables that are drawn."""
    allowed: bool
    """Whether an edge from the cause to the outcome was added, which the estimate allows and the graph lacks."""
    left_out: int


def save_effect_page(effect: EffectAnswer, result: Result, path: str | os.PathLike[str]) -> None:
    file, bars = page_file(path), list(_intervals(effect))
    ends = [0.0, *(end for _, _, interval in bars for end in interval)]
    low, width = min(ends), (max(ends) - min(ends)) or 1.0
    page = render(
        "effect.html",
        result,
        effect=effect,
        diagram=_diagram(effect, result),
        fills=_FILLS,
        bars=bars,
        place=lambda value: f"{3 + 94 * (value - low) / width:.1f}%",
        widest=max(
            [2 * effect_checks.BALANCED, *(abs(x or 0) for one in effect.balance for x in (one.before, one.after))]
        ),
        checks=effect_checks,
        words=formatting,
        style=asset("effect.css"),
    )
    write_text(file, page)


def _intervals(effect: EffectAnswer) -> Iterator[tuple[str, float | None, Interval]]:
    """A label, an estimate and an interval for each bar of the plot."""
    if effect.interval is None or effect.status == "no path":
        return
    yield "Total effect", effect.estimate, effect.interval
    if effect.direct and effect.indirect:
        yield "Direct", effect.direct.estimate, effect.direct.interval
        yield f"Through {', '.join(effect.mediators)}", effect.indirect.estimate, effect.indirect.interval
    if (placebo := effect.placebo) and not placebo.outcome and effect.identified_by == "adjustment":
        yield "Placebo", placebo.estimate, placebo.interval


def _diagram(effect: EffectAnswer, result: Result) -> _Diagram:
    arrows = nx.DiGraph((x.a, x.b) for x in result.edges if x.mark != "<->")
    arrows.add_edges_from((x.b, x.a) for x in result.edges if x.mark in ("---", "o-o"))
    arrows.add_nodes_from(ends := (effect.cause, effect.outcome))
    joined = nx.has_path(arrows, *ends)
    path = (
        nx.shortest_path(arrows, *ends)
        if joined
        else nx.shortest_path(arrows, *ends[::-1])
        if nx.has_path(arrows, *ends[::-1])
        else []
    )
    listed = [
        *zip(ends, ("cause", "outcome"), strict=True),
        *((name, "instrument") for name in effect.instruments),
        *((name, "on the way") for name in effect.mediators),
        *((name, "adjusted for") for name in effect.adjusted_for),
        *((name, "on the way") for name in path),
        *((name, "linked to the cause") for name in result.graph.neighbours(effect.cause) if effect.interval is None),
    ]
    every = {name: dict(listed[::-1])[name] for name, _ in listed}
    roles = dict(list(every.items())[:_MOST_DRAWN])
    own = tuple(edge for edge in result.edges if edge.a in roles and edge.b in roles)
    shown = [StyledEdge(edge, "open") for edge in own]
    if allowed := not joined and effect.model is not None and not result.graph.edge(*ends):
        shown.append(StyledEdge(Edge(*ends), "removed"))
    if _shares_a_cause(effect, result.knowledge.confounded) and _HIDDEN not in roles:
        roles[_HIDDEN] = "not measured"
        shown += [StyledEdge(Edge(_HIDDEN, end), "kept") for end in ends]
    layout = lay_out(Graph(tuple(roles), tuple(one.edge for one in shown)))
    strokes = tuple(stroke(layout.route(one.edge.a, one.edge.b), one) for one in shown)
    left_out = len(every.keys() - roles.keys())
    return _Diagram(view_box(layout.boxes, strokes), layout.boxes, strokes, roles, own, allowed, left_out)


def _shares_a_cause(effect: EffectAnswer, declared: Sequence[Sequence[str]]) -> bool:
    named = any({*pair} == {effect.cause, effect.outcome} for pair in declared)
    return named or effect.identified_by in ("instrument", "front door")
