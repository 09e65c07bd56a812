"""d-separation in a DAG, and the conditional independences that a partially directed graph or a PAG implies."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.graph.knowledge import Constraints
from causalweave.graph.marks import ARROW, CIRCLE, NONE, undirected
from causalweave.graph.orientation.extension import DagWithLatents, extend_marks, new_colliders
from causalweave.graph.paths import arrows_on_paths, reachable, reachable_or_same
from causalweave.parallel import kernel


def d_separated(arrows: Bools, queries: Ints) -> Bools:
    """For each row (x, y, *given), whether `given` blocks every path between x and y. [a, b] stands for a → b."""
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


Variables: TypeAlias = frozenset[int]


@dataclass(frozen=True)
class ImpliedSeparations:
    """Finds separating sets in the moral graph of one member of an equivalence class, since all members separate alike.

    Where the marks do not say whether a triple is a collider, its edges are taken to run every way that they can.
    Each field holds one set for each variable.
    """

    parents: Sequence[Variables]
    children: Sequence[Variables]
    spouses: Sequence[Variables]
    """The variables with which it may share a hidden cause."""
    selected: Sequence[Variables]
    """Its neighbours by undirected edges of a PAG, which stand for selection bias."""
    ancestors: Sequence[Variables]
    """Includes the variable itself, and every ancestor of a variable that affects selection."""

    @classmethod
    def of(
        cls, marks: Ints, pag: bool, unsettled: Iterable[tuple[int, int]] = (), confounded: Bools | None = None
    ) -> "ImpliedSeparations":
        """`unsettled` lists the edges that may form colliders which the marks do not show.

        The `confounded` pairs share a hidden cause beside any edge, which may make a collider of an open edge too.
        """
        confounded = np.zeros(marks.shape, np.bool_) if confounded is None else confounded
        unsettled = [*unsettled, *((a, b) for a, b in np.argwhere((marks != NONE) & confounded.any(axis=0)).tolist())]
        member = extend_marks(marks, Constraints.none(len(marks)))
        uncertain, selected = _uncertain_edges(marks, pag, member, unsettled), undirected(marks) & pag
        arrows = member.arrows & ~selected | uncertain & (marks.T != ARROW)
        leads = reachable_or_same(arrows)
        ancestors = leads.T | leads[:, selected.any(axis=0)].any(axis=1)
        return cls(*map(_sets, (arrows.T, arrows, member.hidden | uncertain & pag | confounded, selected, ancestors)))

    def nearest(self, a: int, b: int) -> Variables | None:
        """A set that separates the two, or None if the graph implies none. In a DAG, the parents of both.

        So close a set also blocks most errors elsewhere in the graph, so a dependence given it points at this pair.
        """
        among = self.ancestors[a] | self.ancestors[b]
        around = [self._moral_neighbours(end, among) for end in (a, b)]
        if b in around[0]:
            return None
        return min((x | self.parents[a] | self.parents[b] for x in around), key=len)

    def minimal(self, a: int, b: int, given: Variables) -> Variables:
        """A subset of `nearest` that still separates the two and has no spare member (Tian, Paz and Pearl, 1998)."""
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
        """The variables joined to it by an edge, or by a path of colliders within `among`."""
        colliders = {variable, *self.children[variable] & among}
        waiting = list(colliders)
        while waiting:
            found = (self.spouses[waiting.pop()] & among) - colliders
            colliders |= found
            waiting += found
        return self.selected[variable].union(colliders, *(self.parents[x] for x in colliders)) - {variable}


def _uncertain_edges(marks: Ints, pag: bool, member: DagWithLatents, unsettled: Iterable[tuple[int, int]]) -> Bools:
    """The edges on which `member` may not represent its class, and the open edges connected to them. Symmetric."""
    free = marks == CIRCLE if pag else undirected(marks)
    # A ↔ denies any directed path between its ends, so the arrows on such a path are in doubt.
    doubted = free & _beside_an_arrowhead(marks) | arrows_on_paths(member.arrows, member.hidden)
    forced = [(end, b) for a, b, c in new_colliders(marks, member) for end in (a, c)]
    for a, b in (*unsettled, *forced):
        doubted[a, b] = True
    doubted = (doubted | doubted.T) & (free | free.T)
    open_, touched = free & free.T, doubted.any(axis=0)
    return doubted | open_ & reachable(open_)[touched].any(axis=0)


def _beside_an_arrowhead(marks: Ints) -> Bools:
    """[c, b] is set if some a *→ b is not adjacent to c. Were b a known non-collider, R1 would have given b → c."""
    non_adjacent = (marks == NONE) & ~np.eye(len(marks), dtype=np.bool_)
    return non_adjacent.astype(np.float32) @ (marks == ARROW).astype(np.float32) > 0


def _sets(matrix: Bools) -> list[Variables]:
    return [frozenset(np.flatnonzero(row).tolist()) for row in matrix]
