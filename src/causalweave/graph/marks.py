"""Graphs over numbered variables as matrices: [a, b] is the mark at b's end of the edge between a and b."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.graph.graph import Graph, Mark

NONE, TAIL, ARROW, CIRCLE = range(4)
_WRITTEN: dict[tuple[int, int], Mark] = {
    (TAIL, ARROW): "-->",
    (TAIL, TAIL): "---",
    (ARROW, ARROW): "<->",
    (CIRCLE, ARROW): "o->",
    (CIRCLE, CIRCLE): "o-o",
    (TAIL, CIRCLE): "o-o",  # It arises only with selection bias and has no sign of its own; a circle claims less.
}
_READ = {mark: ends for ends, mark in reversed(_WRITTEN.items())}


@dataclass(frozen=True)
class Orientation:
    marks: Ints
    conflicts: Bools
    """Edges left open, at one end or both, because the tests contradict each other. Symmetric."""


def directed(marks: Ints) -> Bools:
    """[a, b] says whether the edge is a → b."""
    return (marks == ARROW) & (marks.T == TAIL)


def undirected(marks: Ints) -> Bools:
    """The edges with a tail at both ends. Symmetric."""
    return (marks == TAIL) & (marks.T == TAIL)


def marked_edges(marks: Ints) -> Iterator[tuple[int, int, Mark]]:
    """Each edge once, the way round in which its mark is written."""
    for a, b in np.argwhere(np.triu(marks)).tolist():
        ends = int(marks[b, a]), int(marks[a, b])
        yield (a, b, _WRITTEN[ends]) if ends in _WRITTEN else (b, a, _WRITTEN[ends[1], ends[0]])


def marks_of(graph: Graph, names: list[str]) -> Ints:
    """The graph's matrix, with the variables numbered in this order."""
    marks, index = np.zeros((len(names), len(names)), np.int8), {name: at for at, name in enumerate(names)}
    for edge in graph.edges:
        marks[index[edge.b], index[edge.a]], marks[index[edge.a], index[edge.b]] = _READ[edge.mark]
    return marks


def possible_arrows(marks: Ints) -> Bools:
    """[a, b] says whether the edge may be a → b."""
    return (marks != NONE) & (marks.T != ARROW)


def bidirected(marks: Ints) -> Bools:
    return (marks == ARROW) & (marks.T == ARROW)
