"""Places boxes and routes edges with the Graphviz library inside pygraphviz's wheel.

That library is not thread-safe, writes to standard error and aborts on a failed assertion, so this file runs as a
script in a process of its own, JSON in and JSON out. It imports nothing from causalweave, and it knows the
variables only by number.
"""

import json
import math
import sys
from collections import Counter
from dataclasses import dataclass
from typing import Any, TypeAlias

import pygraphviz

Point: TypeAlias = tuple[float, float]
NodePair: TypeAlias = tuple[int, int]

_INCH = 72
_GAP = 20
_MARK = 10
"""The room that Graphviz leaves for a mark at each end of an edge."""
_SCREEN = (900, 680)
"""The size of a typical screen's drawing area, by which arrangements are compared."""
_LEGIBLE = 0.6
"""If layers must shrink below this scale to fit the screen, a force-directed layout is tried too."""
_MOST_OBSTACLES, _MOST_ROUTED = 110, 400
"""Routing around fixed boxes takes cubic time in their number."""
_QUICK_SPAN, _MOST_SPAN = 1_200, 6_000
"""Limits on `_layers_crossed`, which the time of a layered layout follows: for full effort, and for any layering."""


@dataclass
class Placement:
    sizes: list[Point]
    centres: dict[int, Point]
    routes: dict[NodePair, list[Point]]
    """A tip on the first box, the control points of a cubic spline, and a tip on the second."""

    def bounds(self) -> tuple[float, float, float, float]:
        """Left, bottom, right and top."""
        points = [point for route in self.routes.values() for point in route]
        for node, (x, y) in self.centres.items():
            points += [(x + side * self.sizes[node][0], y + side * self.sizes[node][1]) for side in (-0.5, 0.5)]
        xs, ys = zip(*points or [(0.0, 0.0)], strict=True)
        return min(xs), min(ys), max(xs), max(ys)

    def scale(self) -> float:
        """The scale at which the whole drawing fits the screen."""
        left, bottom, right, top = self.bounds()
        return min(1, _SCREEN[0] / (right - left), _SCREEN[1] / (top - bottom))


def place(sizes: list[Point], main: list[NodePair], extra: list[NodePair]) -> Placement:
    """Place the boxes by the main edges, and route the extra edges around them.

    Where such routing would be too slow, the extra edges are laid out with the main ones. Every edge must run from
    its lower number to its higher: left to break cycles itself, Graphviz makes very many layers.
    """
    around = len(sizes) <= _MOST_OBSTACLES and len(extra) <= _MOST_ROUTED
    joined = extra if not around and _layers_crossed(main + extra) <= _MOST_SPAN else []
    placed = _arrange(sizes, main + joined)
    _place_in_rows(placed, [node for node in range(len(sizes)) if node not in placed.centres])
    if around and extra:
        placed.routes |= _run("nop2", sizes, extra, fixed=placed.centres, splines="true", esep="+7").routes
    placed.routes |= {pair: _straight(placed, pair) for pair in main + extra if pair not in placed.routes}
    return placed


def _arrange(sizes: list[Point], edges: list[NodePair]) -> Placement:
    """Layers from causes to effects, downwards or across, unless another arrangement is much easier to read.

    A graph too dense for either gets no places here, and `_place_in_rows` then takes all of its boxes.
    """
    span = _layers_crossed(edges)
    if not edges or span > _MOST_SPAN:
        return Placement(sizes, {}, {})
    spacing: dict[str, Any] = {"nodesep": 0.3, "ranksep": 0.6 + len(edges) / 300 * (len(edges) > 100), "pack": _GAP}
    if span > _QUICK_SPAN:
        return _run("dot", sizes, edges, rankdir="LR", nslimit=1, nslimit1=1, mclimit=0.2, **spacing)
    down, across = (_run("dot", sizes, edges, rankdir=way, nslimit=10, **spacing) for way in ("TB", "LR"))
    best = across if across.scale() > 1.15 * down.scale() else down
    if best.scale() >= _LEGIBLE or len(sizes) > _MOST_OBSTACLES or len(edges) > _MOST_ROUTED:
        return best
    spread = _run("neato", sizes, edges, overlap="vpsc", sep="+12", esep="+3", splines="true", start=1, pack=_GAP)
    return spread if spread.scale() > 1.3 * best.scale() else best


def _layers_crossed(edges: list[NodePair]) -> int:
    """The number of layers that the edges cross in all, if each box is one layer below its lowest parent."""
    layer: Counter[int] = Counter()
    for a, b in sorted(edges):
        layer[b] = max(layer[b], layer[a] + 1)
    return sum(layer[b] - layer[a] for a, b in edges)


def _run(
    program: str, sizes: list[Point], edges: list[NodePair], fixed: dict[int, Point] | None = None, **settings: Any
) -> Placement:
    graph = pygraphviz.AGraph(directed=True, notranslate=fixed is not None, **settings)
    graph.node_attr.update(label="", shape="box", fixedsize=True)
    graph.edge_attr.update(dir="both", len=1.3)
    for node in sorted(fixed or {end for pair in edges for end in pair}):
        at = {"pos": "{},{}".format(*fixed[node])} if fixed else {}
        graph.add_node(node, width=sizes[node][0] / _INCH, height=sizes[node][1] / _INCH, **at)
    graph.add_edges_from(edges)
    graph.layout(program)
    routes = {(int(edge[0]), int(edge[1])): _route(edge.attr["pos"] or "") for edge in graph.edges()}
    centres = {int(node): _point(node.attr["pos"]) for node in graph.nodes()}
    return Placement(sizes, centres, {pair: route for pair, route in routes.items() if route})


def _point(text: str) -> Point:
    *_, x, y = text.split(",")
    return float(x), float(y)


def _route(spline: str) -> list[Point]:
    """Graphviz writes "s,x,y e,x,y" for the tips and then the control points. Empty where it found no route."""
    if not spline.startswith("s,") or " e," not in spline or ";" in spline:
        return []
    start, end, *controls = map(_point, spline.split())
    return [start, *controls, end]


def _place_in_rows(placed: Placement, nodes: list[int]) -> None:
    """Put the boxes that have no place yet in rows beneath the rest."""
    left, y, right, _ = placed.bounds()
    area = sum((placed.sizes[node][0] + _GAP) * (placed.sizes[node][1] + _GAP) for node in nodes)
    room, rows, used = max(right - left, 1.3 * math.sqrt(area), 300), list[list[int]](), math.inf
    for node in nodes:
        if used + placed.sizes[node][0] > room:
            rows.append([])
            used = 0
        rows[-1].append(node)
        used += placed.sizes[node][0] + _GAP
    y -= _GAP
    for row in rows:
        x = (left + right + _GAP - sum(placed.sizes[node][0] + _GAP for node in row)) / 2
        height = max(placed.sizes[node][1] for node in row)
        for node in row:
            placed.centres[node] = x + placed.sizes[node][0] / 2, y - _GAP - height / 2
            x += placed.sizes[node][0] + _GAP
        y -= height + _GAP


def _straight(placed: Placement, pair: NodePair) -> list[Point]:
    """A straight route between two boxes, for an edge that Graphviz did not route."""
    (x, y), (far_x, far_y) = (placed.centres[node] for node in pair)
    length = math.hypot(far_x - x, far_y - y)
    dx, dy = (far_x - x) / length, (far_y - y) / length
    first, last = (0.5 / max(abs(dx) / placed.sizes[node][0], abs(dy) / placed.sizes[node][1]) for node in pair)
    start, end = first + _MARK, length - last - _MARK
    return [(x + dx * along, y + dy * along) for along in (first, start, start, end, end, length - last)]


if __name__ == "__main__":
    asked = json.load(sys.stdin)
    found = place(asked["sizes"], *([(a, b) for a, b in asked[key]] for key in ("main", "extra")))
    answer = {
        "centres": [found.centres[node] for node in range(len(found.sizes))],
        "routes": [found.routes[a, b] for a, b in asked["main"] + asked["extra"]],
    }
    json.dump(answer, sys.stdout)
