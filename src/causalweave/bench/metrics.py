"""How close a graph is to the true one."""

from collections.abc import Iterable, Sequence, Set
from typing import NamedTuple

import numpy as np

from causalweave.graph.graph import Graph
from causalweave.graph.marks import CIRCLE, NONE, marks_of

Arrows = Iterable[Sequence[str]]


class Overlap(NamedTuple):
    """Where nothing is claimed, precision is 1; where nothing is true, recall is."""

    precision: float
    recall: float
    f1: float


def _overlap(found: Set[object], true: Set[object]) -> Overlap:
    both, claimed, real = len(found & true), len(found), len(true)
    return Overlap(
        both / claimed if claimed else 1.0,
        both / real if real else 1.0,
        2 * both / (claimed + real) if claimed + real else 1.0,
    )


def arrow_overlap(found: Arrows, true: Arrows) -> Overlap:
    """Over directed edges: a reversed edge is both a false one and a missed one."""
    return _overlap(set(map(tuple, found)), set(map(tuple, true)))


def adjacency_overlap(found: Graph, true: Graph) -> Overlap:
    return _overlap(*({frozenset((edge.a, edge.b)) for edge in graph.edges} for graph in (found, true)))


def arrows(graph: Graph) -> set[tuple[str, str]]:
    """Its `-->` edges."""
    return {(edge.a, edge.b) for edge in graph.edges if edge.mark == "-->"}


def compare(found: Graph, true: Graph) -> dict[str, float]:
    """Every measure that needs only the two graphs. docs/bench.md defines them."""
    ours, theirs = (marks_of(graph, list(true.nodes)) for graph in (found, true))
    differs, shared = ours != theirs, (ours != NONE) & (theirs != NONE)
    directed = arrow_overlap(arrows(found), arrows(true))
    return {
        **{f"adjacency_{name}": value for name, value in adjacency_overlap(found, true)._asdict().items()},
        **{f"arrow_{name}": value for name, value in directed._asdict().items()},
        "shd": int(np.triu(differs | differs.T).sum()),
        "pag_shd": int(differs.sum()) / 2,
        "nhd": len(arrows(found) ^ arrows(true)) / ours.size,
        "ratio": 1 - directed.f1,
        "marks_right": int((shared & ~differs).sum()),
        "marks_wrong": int((differs & (ours != NONE) & (ours != CIRCLE)).sum()),
    }
