"""Paths in a directed graph whose matrix has [a, b] for a → b."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.graph.knowledge import Constraints
from causalweave.graph.marks import ARROW, CIRCLE, NONE, TAIL
from causalweave.graph.orientation.extension import DagWithLatents, extend_marks, new_colliders
from causalweave.graph.paths import reachable
from causalweave.parallel import kernel


def d_separated(arrows: Bools, queries: Ints) -> Bools:
    """For each row (x, y, given...), whether what is given blocks every path between x and y."""
    return _d_separated(np.ascontiguousarray(arrows), np.ascontiguousarray(queries, np.int64))


@kernel
def _d_separated(arrows: Bools, queries: Ints) -> Bools:
    """Shachter's (1998) Bayes ball. A state is a variable, and whether the ball came to it from a parent."""
    separated, stack = np.empty(len(queries), np.bool_), np.empty((2 * len(arrows), 2), np.int64)
    for item, query in enumerate(queries):
        given, seen = np.zeros(len(arrows), np.bool_), np.zeros((len(arrows), 2), np.bool_)
        for variable in query[2:]:
            given[variable] = True
        stack[0, 0], stack[0, 1], seen[query[0], 0], waiting = query[0], 0, True, 1
        while waiting:
            waiting -= 1
            here, from_parent = stack[waiting, 0], stack[waiting, 1] == 1
            for other in range(len(arrows)):
                down = arrows[here, other] and not given[here]
                up = arrows[other, here] and given[here] == from_parent
                if (down or up) and not seen[other, int(down)]:
                    stack[waiting, 0], stack[waiting, 1], seen[other, int(down)] = other, down, True
                    waiting += 1
        separated[item] = not (seen[query[1], 0] or seen[query[1], 1])
    return separated


# JOINED: The independences that a DAG, a partly directed graph or a PAG implies, as separations in a moral graph.
# JOINED: Graphs that share their marks share their separations, so one of them stands for all. Where the marks do not settle
# JOINED: whether a triple is a collider, the edges around it are taken to run every way that they can.

Variables: TypeAlias = frozenset[int]


@dataclass(frozen=True)
class ImpliedSeparations:
    """Each sequence has a set for each variable."""

    parents: Sequence[Variables]
    children: Sequence[Variables]
    spouses: Sequence[Variables]
    """Those with which it may share a hidden cause."""
    selected: Sequence[Variables]
    """Those with which it bears on the choice of rows."""
    ancestors: Sequence[Variables]
    """Itself among them, and all that bears on the choice of rows."""

    @classmethod
    def of(cls, marks: Ints, pag: bool, unsettled: Iterable[tuple[int, int]] = ()) -> "ImpliedSeparations":
        """`unsettled` has edges that may form colliders which the marks do not show."""
        undirected = (marks == TAIL) & (marks.T == TAIL)
        member = extend_marks(marks, Constraints.none(len(marks)))
        loose, selected = _loose(marks, pag, member, unsettled), undirected & pag
        arrows = member.arrows & ~selected | loose & (marks.T != ARROW)
        leads = reachable(arrows) | np.eye(len(marks), dtype=np.bool_)
        ancestors = leads.T | leads[:, selected.any(axis=0)].any(axis=1)
        return cls(*map(_sets, (arrows.T, arrows, member.hidden | loose & pag, selected, ancestors)))

    def nearest(self, a: int, b: int) -> Variables | None:
        """A set that separates the two, or None where the graph promises none. In a DAG, the parents of both.

        A fault elsewhere in the graph seldom gets past so close a set, so a dependence points at this pair.
        """
        among = self.ancestors[a] | self.ancestors[b]
        around = [self._moral_neighbours(end, among) for end in (a, b)]
        if b in around[0]:
            return None
        return min((x | self.parents[a] | self.parents[b] for x in around), key=len)

    def minimal(self, a: int, b: int, given: Variables) -> Variables:
        """A part of `nearest` that separates the two, from which none can be dropped (Tian, Paz and Pearl, 1998)."""
        among = self.ancestors[a] | self.ancestors[b]
        for start in (a, b):
            seen, waiting = {start}, [start]
            while waiting:
                found = self._moral_neighbours(waiting.pop(), among) - seen
                seen |= found
                waiting += found - given
            given &= seen
        return given

    def _moral_neighbours(self, variable: int, among: Variables) -> Variables:
        """Those joined to it by an edge, or by a path of colliders within `among`."""
        colliders = {variable, *self.children[variable] & among}
        waiting = list(colliders)
        while waiting:
            found = (self.spouses[waiting.pop()] & among) - colliders
            colliders |= found
            waiting += found
        return self.selected[variable].union(colliders, *(self.parents[x] for x in colliders)) - {variable}


def _loose(marks: Ints, pag: bool, member: DagWithLatents, unsettled: Iterable[tuple[int, int]]) -> Bools:
    """The edges on which the member cannot speak for the rest, with the open edges that they reach. Symmetric."""
    free = marks == CIRCLE if pag else (marks == TAIL) & (marks.T == TAIL)
    doubted = free & _beside_an_arrowhead(marks) | _against_a_hidden_cause(member)
    forced = [(end, b) for a, b, c in new_colliders(marks, member) for end in (a, c)]
    for a, b in (*unsettled, *forced):
        doubted[a, b] = True
    doubted = (doubted | doubted.T) & (free | free.T)
    open_, touched = free & free.T, doubted.any(axis=0)
    return doubted | open_ & reachable(open_)[touched].any(axis=0)


def _beside_an_arrowhead(marks: Ints) -> Bools:
    """[c, b] says that some a, apart from c, has an arrowhead at b. Had b passed for a non-collider, b → c."""
    apart = (marks == NONE) & ~np.eye(len(marks), dtype=np.bool_)
    return apart.astype(np.float32) @ (marks == ARROW).astype(np.float32) > 0


def _against_a_hidden_cause(member: DagWithLatents) -> Bools:
    """The arrows on a directed path between two ends of a ↔, which says that there is no such path."""
    leads, against = reachable(member.arrows) | np.eye(len(member.arrows), dtype=np.bool_), np.zeros_like(member.arrows)
    for start, end in np.argwhere(leads & member.hidden):
        on_path = leads[start] & leads[:, end]
        against |= member.arrows & on_path & on_path[:, None]
    return against


def _sets(matrix: Bools) -> list[Variables]:
    return [frozenset(np.flatnonzero(row).tolist()) for row in matrix]
