"""A graph and its key as plain shapes. The page, the SVG and the PNG all draw these."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from causalweave.graph.graph import Edge, Mark
from causalweave.queries.glossary import DECIDERS, marks_in_use
from causalweave.report import labels
from causalweave.report.graph_views import StyledEdge, every_edge, final_edges, graph_views
from causalweave.report.layout import Box, Point, Route, lay_out
from causalweave.result.result import Result
from causalweave.result.summary_graph import between_columns, summary_graph

INK, PAPER, BORDER, TARGET = "#1f2937", "#f3f5f8", "#8b94a3", "#fff2c2"
LAG_KEY = "the number is the lag in steps; 0 is the same step"
KEY_SIZE = 12
"""The size of the key's font."""
RING = 4.2
"""The radius of a circle mark."""
_HEAD_LENGTH, _HOLLOW_GAP, _LANE = 11, 2.6, 16
_MARGIN, _KEY_ROW, _SAMPLE_WIDTH = 16, 22, 56


@dataclass(frozen=True)
class LineStyle:
    """The dashes say all that the colour does, for readers who cannot see it."""

    colour: str
    dashes: tuple[float, ...] = ()
    width: float = 2.0
    """For an edge without a probability."""


# The hues are Okabe and Ito's, which colour-blind readers can tell apart; the purple is darkened for thin lines.
STYLES = {
    "data": LineStyle("#0072b2"),
    "curve": LineStyle("#0072b2", (16, 3)),
    "time": LineStyle("#1f2937"),
    "expert": LineStyle("#d55e00", (8, 4)),
    "knowledge": LineStyle("#009e73", (14, 3, 3, 3)),
    "prior": LineStyle("#a8508a", (2.5, 3)),
    "assumed": LineStyle("#a8508a", (7, 3, 2, 3, 2, 3)),
    "open": LineStyle("#6b7280"),
    "kept": LineStyle("#a3aab5", width=1.4),
    "added": LineStyle("#0072b2", width=3.2),
    "changed": LineStyle("#d55e00", (8, 4), width=3.2),
    "confirmed": LineStyle("#d55e00", (3, 3), width=3.2),
    "removed": LineStyle("#1f2937", (2, 4)),
}


@dataclass(frozen=True)
class Stroke:
    """One edge as shapes: a line, and an arrowhead or a ring at each end that has one."""

    line: tuple[Point, ...]
    """The control points of a cubic spline."""
    heads: tuple[tuple[Point, Point, Point], ...]
    rings: tuple[Point, ...]
    style: LineStyle
    width: float
    faint: bool
    hollow: bool
    """A double line with empty arrowheads, for a link that rests on the language model alone."""
    label: str = ""
    """On a series, the edge's lag."""

    @property
    def middle(self) -> Point:
        """The point halfway along the line."""
        t, corners = np.linspace(0, 1, 9)[:, None], np.array(self.line)
        weights = np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])
        points = np.vstack([weights @ corners[start : start + 4] for start in range(0, len(corners) - 1, 3)])
        along = np.append(0, np.hypot(*np.diff(points, axis=0).T).cumsum())
        x, y = (float(np.interp(along[-1] / 2, along, axis)) for axis in points.T)
        return x, y

    @property
    def gap(self) -> float:
        """The space between the two lines of a hollow stroke. `width` includes it."""
        return _HOLLOW_GAP if self.hollow else 0.0


def stroke(route: Route, shown: StyledEdge) -> Stroke:
    """The shapes of an edge along a route that runs from its `a` to its `b`."""
    style, mark, probability = STYLES[shown.style], shown.edge.mark, shown.edge.probability
    width = style.width if probability is None or shown.style not in DECIDERS else 0.8 + 2 * probability**2
    width, flare = (0.6 * width + 1 + _HOLLOW_GAP, 0.55) if shown.model_only else (width, 0.45)
    line, heads, rings = route[1:-1], [], []
    for end, tip in ((mark[0], route[0]), (mark[-1], route[-1])):
        if end in "<>":
            back = _towards(tip, line[0], _HEAD_LENGTH)
            across = flare * (back[1] - tip[1]), flare * (tip[0] - back[0])
            heads.append((tip, (back[0] + across[0], back[1] + across[1]), (back[0] - across[0], back[1] - across[1])))
        elif end == "o":
            rings.append(_towards(tip, line[0], RING + 1.5))
        else:
            line = (tip, tip, line[0], *line)
        line = line[::-1]
    return Stroke(line, tuple(heads), tuple(rings), style, width, shown.doubtful, shown.model_only)


def draw(result: Result, views: Mapping[str, list[StyledEdge]]) -> tuple[tuple[Box, ...], dict[StyledEdge, Stroke]]:
    """A box for each variable and a stroke for each edge of the views.

    A series is drawn as its summary: a box for each column, and between two of them a stroke for each lag.
    """
    every, series = [shown for view in views.values() for shown in view], result.series
    if series is None:
        layout = lay_out(result.graph, every_edge(views))
        return layout.boxes, {x: stroke(layout.route(x.edge.a, x.edge.b), x) for x in every}
    ends = {x: pair for x in every if (pair := between_columns(series, x.edge.a, x.edge.b))}
    layout = lay_out(summary_graph(series, result.graph), (Edge(*pair) for pair in ends.values()))
    lanes: dict[frozenset[str], dict[frozenset[str], int]] = defaultdict(dict)
    strokes = {}
    for shown in sorted(ends, key=lambda shown: shown.doubtful):
        (a, b), beside = ends[shown], lanes[frozenset(ends[shown])]
        lane = beside.setdefault(frozenset((shown.edge.a, shown.edge.b)), len(beside))
        route = _bowed(layout.route(a, b), (lane + 1) // 2 * (-1) ** (lane + (a > b)))
        strokes[shown] = replace(stroke(route, shown), label=str(series.split(shown.edge.a)[1]))
    return layout.boxes, strokes


def _bowed(route: Route, lanes: int) -> Route:
    """The route moved sideways by this many lanes in the middle, and by less towards its ends."""
    length = math.dist(route[0], route[-1]) or 1
    across = (route[-1][1] - route[0][1]) / length, (route[0][0] - route[-1][0]) / length
    shifts = [0.3, 0.5, *[1.2] * (len(route) - 4), 0.5, 0.3]
    return tuple(
        (x + lanes * _LANE * shift * across[0], y + lanes * _LANE * shift * across[1])
        for (x, y), shift in zip(route, shifts, strict=True)
    )


def _towards(start: Point, goal: Point, distance: float) -> Point:
    share = distance / (math.dist(start, goal) or 1)
    return start[0] + share * (goal[0] - start[0]), start[1] + share * (goal[1] - start[1])


def key_edge(
    mark: Mark, style: str = "open", probability: float | None = None, doubtful: bool = False, model_only: bool = False
) -> StyledEdge:
    """An example edge for a key."""
    return StyledEdge(Edge("A", "B", mark, probability, support="expert" if model_only else None), style, doubtful)


def key_stroke(example: StyledEdge, at: Point = (2, 8)) -> Stroke:
    """An example edge as a horizontal stroke, 48 wide."""
    return stroke(tuple((at[0] + x, at[1]) for x in (0, 10, 10, 38, 38, 48)), example)


class ViewBox(NamedTuple):
    left: float
    top: float
    width: float
    height: float


def view_box(boxes: Sequence[Box], strokes: Iterable[Stroke]) -> ViewBox:
    """The rectangle that holds all the shapes, with a margin."""
    points = [point for one in strokes for point in one.line]
    points += [(box.x + side * box.width, box.y + side * box.height) for box in boxes for side in (-0.5, 0.5)]
    xs, ys = zip(*points, strict=True)
    width, height = max(xs) - min(xs), max(ys) - min(ys)
    return ViewBox(min(xs) - _MARGIN, min(ys) - _MARGIN, width + 2 * _MARGIN, height + 2 * _MARGIN)


@dataclass(frozen=True)
class Picture:
    """A figure: the final graph, with its key below."""

    frame: ViewBox
    boxes: tuple[Box, ...]
    strokes: tuple[Stroke, ...]
    """The edges of `final_edges` in their order, then the key's examples."""
    captions: tuple[tuple[Point, str], ...]
    """The key's words, each with the left end of its baseline."""
    target: str | None


def picture(result: Result) -> Picture:
    """The variables stand where they do on the page, but only the final graph's edges are drawn."""
    boxes, drawn = draw(result, graph_views(result))
    strokes = [drawn[shown] for shown in final_edges(result)]
    (left, top, width, height), entries = view_box(boxes, strokes), list(_key(result))
    lengths = [_SAMPLE_WIDTH + labels.width(text) * KEY_SIZE / labels.FONT_SIZE + _MARGIN for _, text in entries]
    wider = max([width, *(length + _MARGIN for length in lengths)])
    left, captions = left - (wider - width) / 2, []
    x, y = wider, top + height - _KEY_ROW / 2
    for (example, text), length in zip(entries, lengths, strict=True):
        if x + length > wider:
            x, y = _MARGIN, y + _KEY_ROW
        strokes.append(replace(key_stroke(example, (left + x, y)), label="1" * (text == LAG_KEY)))
        captions.append(((left + x + _SAMPLE_WIDTH, y + 0.35 * KEY_SIZE), text))
        x += length
    frame = ViewBox(left, top, wider, max(height, y + _KEY_ROW - top))
    return Picture(frame, boxes, tuple(strokes), tuple(captions), result.options.get("target"))


def _key(result: Result) -> Iterator[tuple[StyledEdge, str]]:
    """An example and a caption for each kind of line that the graph has."""
    shown = final_edges(result)
    deciders, marks = {x.style for x in shown} - {"open"}, {x.edge.mark for x in shown}
    for decider, (name, _) in DECIDERS.items():
        if decider in deciders:
            yield key_edge("-->", decider), f"direction decided by {name}"
    for mark, meaning in marks_in_use(result.dag is None).items():
        if mark in marks:
            yield key_edge(mark), meaning.format(a="A", b="B")
    if result.series:
        yield key_edge("-->"), LAG_KEY
    if any(edge.support == "expert" for edge in result.edges):
        yield key_edge("---", model_only=True), "the language model's link, not a finding in the data"
    if any(edge.probability is not None and edge.probability < 0.9 for edge in result.edges):
        yield key_edge("---", probability=0.5), "thinner is less probable"
