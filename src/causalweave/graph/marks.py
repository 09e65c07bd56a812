"""Graphs over numbered variables as matrices: [a, b] is the mark at b's end of the edge between a and b."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.graph.graph import Graph, Mark

NONE, TAIL, ARROW, CIRCLE = range(4)
_MARK_OF_ENDS: dict[tuple[int, int], Mark] = {
    (TAIL, ARROW): "-->",
    (TAIL, TAIL): "---",
    (ARROW, ARROW): "<->",
    (CIRCLE, ARROW): "o->",
    (CIRCLE, CIRCLE): "o-o",
    (TAIL, CIRCLE): "o-o",  # Only selection bias gives -o, which has no Mark. A circle claims less than a tail.
}
_ENDS_OF_MARK = {mark: ends for ends, mark in reversed(_MARK_OF_ENDS.items())}


@dataclass(frozen=True)
class Orientation:
    """The outcome of applying orientation rules to a skeleton."""

    marks: Ints
    conflicts: Bools
    """Edges left open, at one end or both, because the tests contradict each other. Symmetric."""


def directed(marks: Ints) -> Bools:
    """[a, b] says whether the edge is a → b."""
    return (marks == ARROW) & (marks.T == TAIL)


def undirected(marks: Ints) -> Bools:
    """The edges with a tail at both ends. Symmetric."""
    return (marks == TAIL) & (marks.T == TAIL)


def bidirected(marks: Ints) -> Bools:
    """The edges with an arrowhead at both ends. Symmetric."""
    return (marks == ARROW) & (marks.T == ARROW)


def possible_arrows(marks: Ints) -> Bools:
    """[a, b] says whether the edge may be a → b."""
    return (marks != NONE) & (marks.T != ARROW)


def pairs_in(matrix: Bools | Ints) -> Ints:
    """Rows of (a, b) with a < b, for the non-zero cells of a symmetric matrix. Contiguous, as the kernels need."""
    return np.argwhere(np.triu(matrix)).copy()


def marked_edges(marks: Ints) -> Iterator[tuple[int, int, Mark]]:
    """Each edge once, as (a, b, mark), with its ends in the order that the mark is written: a --> b, never b <-- a."""
    for a, b in pairs_in(marks).tolist():
        ends = int(marks[b, a]), int(marks[a, b])
        yield (a, b, _MARK_OF_ENDS[ends]) if ends in _MARK_OF_ENDS else (b, a, _MARK_OF_ENDS[ends[1], ends[0]])


def matrix_of(pairs: Iterable[Sequence[str]], names: Sequence[str]) -> Bools:
    """[a, b] is set for each pair (a, b), with the variables numbered in this order. Other names are passed over."""
    marked, index = np.zeros((len(names), len(names)), np.bool_), {name: at for at, name in enumerate(names)}
    for a, b in pairs:
        if a in index and b in index:
            marked[index[a], index[b]] = True
    return marked


def marks_of(graph: Graph, names: list[str]) -> Ints:
    """The graph's matrix, with the variables numbered in this order."""
    marks, index = np.zeros((len(names), len(names)), np.int8), {name: at for at, name in enumerate(names)}
    for edge in graph.edges:
        marks[index[edge.b], index[edge.a]], marks[index[edge.a], index[edge.b]] = _ENDS_OF_MARK[edge.mark]
    return marks
