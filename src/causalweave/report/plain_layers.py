"""Places boxes in layers and routes edges between them, where pygraphviz cannot be installed (Windows on Arm).

This is Sugiyama's method at its simplest. An edge gets a slot of its own in each layer that it crosses, so it never
passes behind a box, and each layer is sorted by the mean position of its neighbours to lessen crossings.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean
from typing import Any, TypeAlias

Slot: TypeAlias = int | tuple[int, int, int]
"""A box's number, or an edge's two ends and the layer that it crosses."""

_GAP, _LAYER_GAP, _MARK = 14, 64, 10
_SWEEPS = 4
_ROW_WIDTH = 900
"""Boxes without an edge stand beneath the rest, in rows about this wide."""


def place(sizes: Sequence[Sequence[float]], edges: Sequence[tuple[int, ...]]) -> dict[str, Any]:
    """`centres` and `routes`, as graphviz_process.py gives them. Every edge runs from a lower number to a higher."""
    depth: dict[int, int] = {}
    for a, b in sorted(edges):
        depth[b] = max(depth.get(b, 0), depth.setdefault(a, 0) + 1)
    paths: list[list[Slot]] = [[a, *((a, b, at) for at in range(depth[a] + 1, depth[b])), b] for a, b in edges]
    layers: list[list[Slot]] = [[] for _ in range(max(depth.values(), default=-1) + 1)]
    for slot in dict.fromkeys(slot for path in paths for slot in path):
        layers[depth[slot] if isinstance(slot, int) else slot[2]].append(slot)
    layers += _rows(sizes, [box for box in range(len(sizes)) if box not in depth])

    x = _across(layers, paths, sizes)
    y, reach, top = dict[Slot, float](), dict[Slot, float](), 0.0
    for layer in layers:
        half = max(_size(slot, sizes)[1] for slot in layer) / 2
        y |= dict.fromkeys(layer, top - half)
        reach |= dict.fromkeys(layer, half + _MARK)
        top -= 2 * half + _LAYER_GAP

    ends = _ends(paths, x, sizes)
    routes = []
    for path in paths:
        first, last = path[0], path[-1]
        xs = [ends[first, path[1]], *(x[slot] for slot in path[1:-1]), ends[last, path[-2]]]
        start, end = y[first] - _size(first, sizes)[1] / 2, y[last] + _size(last, sizes)[1] / 2
        # Straight down through each layer, and a curve in the gap below it.
        knots = [(xs[0], start - _MARK)]
        for (here, upper), (there, lower) in pairwise(zip(xs, path, strict=True)):
            knots += [(here, y[upper] - reach[upper]), (there, y[lower] + reach[lower])]
        knots.append((xs[-1], end + _MARK))
        route = [(xs[0], start), knots[0]]
        for (x0, y0), (x1, y1) in pairwise(knots):
            route += [(x0, (y0 + y1) / 2), (x1, (y0 + y1) / 2), (x1, y1)] * (y0 - y1 > 1e-6)
        routes.append([*route, (xs[-1], end)])
    return {"centres": [(x[box], y[box]) for box in range(len(sizes))], "routes": routes}


def _size(slot: Slot, sizes: Sequence[Sequence[float]]) -> Sequence[float]:
    return sizes[slot] if isinstance(slot, int) else (0, 0)


def _rows(sizes: Sequence[Sequence[float]], boxes: list[int]) -> list[list[Slot]]:
    count = max(1, int(_ROW_WIDTH / fmean(sizes[box][0] + _GAP for box in boxes))) if boxes else 1
    return [[*boxes[start : start + count]] for start in range(0, len(boxes), count)]


def _across(layers: list[list[Slot]], paths: list[list[Slot]], sizes: Sequence[Sequence[float]]) -> dict[Slot, float]:
    """Each slot's x, after sweeps down and up that sort a layer by its neighbours in the layer before."""
    above, below = defaultdict(list), defaultdict(list)
    for upper, lower in (step for path in paths for step in pairwise(path)):
        above[lower].append(upper)
        below[upper].append(lower)
    x: dict[Slot, float] = defaultdict(float)
    for order, neighbours in [(layers, above), (layers[::-1], below)] * _SWEEPS:
        for layer in order:
            layer.sort(key=lambda slot: fmean(x[other] for other in neighbours[slot] or [slot]))
            left = -sum(_size(slot, sizes)[0] + _GAP for slot in layer) / 2
            for slot in layer:
                width = _size(slot, sizes)[0] + _GAP
                x[slot], left = left + width / 2, left + width
    return x


def _ends(
    paths: list[list[Slot]], x: dict[Slot, float], sizes: Sequence[Sequence[float]]
) -> dict[tuple[Slot, Slot], float]:
    """For a box and the next slot on one of its edges, the x at which they meet. Each mark gets its own place."""
    sides = defaultdict(list)
    for path in paths:
        sides[path[0], "bottom"].append(path[1])
        sides[path[-1], "top"].append(path[-2])
    return {
        (box, slot): x[box] + _size(box, sizes)[0] * ((at + 0.5) / len(slots) - 0.5) * 0.8
        for (box, _), slots in sides.items()
        for at, slot in enumerate(sorted(slots, key=x.__getitem__))
    }
