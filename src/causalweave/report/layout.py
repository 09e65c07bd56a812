"""Lays out a graph: a box for each variable and a route for each edge. The page and the figures share the layout."""

import json
import subprocess
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeAlias

import networkx as nx

from causalweave.errors import CausalweaveError
from causalweave.graph.graph import Edge, Graph
from causalweave.report import labels, plain_layers

Point: TypeAlias = tuple[float, float]
Route: TypeAlias = tuple[Point, ...]
"""A tip on the first box, the control points of a cubic spline, and a tip on the second. y grows downwards."""

_SCRIPT = Path(__file__).with_name("graphviz_process.py")
_MOST_SECONDS = 120
_CLEARANCE = 2.5
"""Edges stop this short of a box, which would otherwise hide part of a mark that comes in at a slant."""


@dataclass(frozen=True)
class Box:
    """A variable's rectangle, centred on (x, y), and the lines of its name."""

    name: str
    lines: tuple[str, ...]
    x: float
    y: float
    width: float
    height: float

    @property
    def baselines(self) -> list[tuple[str, float]]:
        first = self.y - labels.LINE_HEIGHT * (len(self.lines) - 1) / 2 + 0.35 * labels.FONT_SIZE
        return [(line, first + labels.LINE_HEIGHT * number) for number, line in enumerate(self.lines)]


@dataclass(frozen=True)
class GraphLayout:
    boxes: tuple[Box, ...]
    routes: Mapping[tuple[str, str], Route]

    def route(self, a: str, b: str) -> Route:
        return self.routes.get((a, b)) or self.routes[b, a][::-1]


def lay_out(graph: Graph, others: Iterable[Edge] = ()) -> GraphLayout:
    """Place the variables by the graph's own edges. The `others`, which other views draw, get routes too."""
    names = _causes_first(graph)
    number, lines = {name: at for at, name in enumerate(names)}, [labels.wrapped(name) for name in names]
    sizes = [(round(max(22, *map(labels.width, x))) + 20, labels.LINE_HEIGHT * len(x) + 13) for x in lines]

    def numbered(edges: Iterable[Edge]) -> list[tuple[int, ...]]:
        return sorted({tuple(sorted((number[edge.a], number[edge.b]))) for edge in edges})

    main, extra = numbered(graph.edges), numbered(x for x in others if not graph.edge(x.a, x.b))
    padded = [[side + 2 * _CLEARANCE for side in size] for size in sizes]
    if find_spec("pygraphviz"):
        found = _run_graphviz({"sizes": padded, "main": main, "extra": extra})
    else:
        found = plain_layers.place(padded, main + extra)
    boxes = zip(names, lines, found["centres"], sizes, strict=True)
    routes = zip(main + extra, found["routes"], strict=True)
    return GraphLayout(
        tuple(Box(name, text, x, -y, *size) for name, text, (x, y), size in boxes),
        {(names[a], names[b]): tuple((x, -y) for x, y in route) for (a, b), route in routes},
    )


def _causes_first(graph: Graph) -> list[str]:
    """The variables by depth and then by name, whatever the order of the columns. A cycle's members share a depth."""
    arrows = nx.DiGraph((edge.a, edge.b) for edge in graph.edges if edge.mark in ("-->", "o->"))
    arrows.add_nodes_from(graph.nodes)
    parts = nx.condensation(arrows)
    layers = nx.topological_generations(parts)
    return [name for layer in layers for name in sorted(x for part in layer for x in parts.nodes[part]["members"])]


def _run_graphviz(request: Mapping[str, Any]) -> dict[str, Any]:
    # -P keeps this folder off the path, where its modules would hide others.
    command = [sys.executable, "-P", str(_SCRIPT)]
    try:
        done = subprocess.run(command, input=json.dumps(request).encode(), capture_output=True, timeout=_MOST_SECONDS)
    except subprocess.TimeoutExpired:
        raise CausalweaveError(f"The graph could not be laid out in {_MOST_SECONDS} seconds.") from None
    except OSError as error:
        raise CausalweaveError(f"The graph could not be laid out, since Python did not start ({error}).") from None
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2] or f"status {done.returncode}"
        raise CausalweaveError(f"The graph could not be laid out ({cause}). Check that pygraphviz 2 is installed.")
    return json.loads(done.stdout)
