"""Consistent extensions: one DAG among those that a partially directed graph or a PAG represents.

In each boolean matrix, [a, b] stands for the arrow a → b.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.errors import InputError
from causalweave.graph.knowledge import Constraints
from causalweave.graph.marks import ARROW, NONE, directed, possible_arrows
from causalweave.graph.paths import add_unless_cyclic, has_cycle, reachable


@dataclass(frozen=True)
class DagWithLatents:
    arrows: Bools
    hidden: Bools
    """The pairs that are joined only by a hidden common cause. Symmetric."""


def extend_to_dag(adjacent: Bools, arrows: Bools, precedes: Bools, hidden: Bools | None = None) -> Bools:
    """Orient the undirected edges by removing one sink at a time (Dor and Tarsi, 1992).

    The DAG has no new unshielded collider if that is possible, and otherwise few. It obeys the arrows and `precedes`,
    which together must hold no cycle. A `hidden` edge gets no arrow, and counts as an arrowhead at both of its ends.
    """
    hidden = np.zeros_like(adjacent) if hidden is None else hidden
    neighbours, remaining, parents, spouses = map(_row_sets, (adjacent, adjacent & ~hidden, arrows.T, hidden))

    def colliders_added(sink: int) -> int:
        new, old = remaining[sink] - parents[sink], remaining[sink] & parents[sink] | spouses[sink]
        return sum(2 * len(old - neighbours[a]) + len(new - neighbours[a]) - 1 for a in new) // 2

    earlier = np.ascontiguousarray((arrows | precedes).T)
    dag, successors_left, prohibitive = np.zeros_like(adjacent), earlier.sum(axis=0), adjacent.size
    cost = np.array([colliders_added(variable) for variable in range(len(adjacent))])
    for _ in range(len(adjacent)):
        sink = int(np.argmin(cost + prohibitive * successors_left))
        successors_left -= earlier[sink]
        successors_left[sink] = prohibitive
        for neighbour in remaining[sink]:
            dag[neighbour, sink] = True
            remaining[neighbour].remove(sink)
            cost[neighbour] = colliders_added(neighbour)
    return dag


def extend_marks(marks: Ints, constraints: Constraints) -> DagWithLatents:
    """Keep every arrowhead and obey the knowledge. Add no cycle and, if possible, no unshielded collider.

    Each o→ becomes → (Zhang, 2008). An edge that can point neither way becomes a hidden common cause.
    """
    adjacent, arrows = marks != NONE, directed(marks)
    if has_cycle(arrows | constraints.precedes):
        raise InputError("This graph's arrows form a cycle, alone or with its knowledge. Was the result edited?")
    possible = possible_arrows(marks) & ~arrows & constraints.allowed
    either_way = possible & possible.T
    arrows = add_unless_cyclic(arrows, np.argwhere(possible & ~either_way).tolist(), constraints.precedes)
    hidden = adjacent & ~(arrows | arrows.T | either_way)
    return DagWithLatents(extend_to_dag(adjacent, arrows, constraints.precedes, hidden), hidden)


def representative_arrows(marks: Ints, precedes: Bools) -> Bools:
    """The arrows of one graph that the marks allow. ↔ gets no arrow.

    Unlike `extend_marks`, it drops every o→ that lies on a cycle, rather than only the one that would close it.
    """
    one_head = (marks == ARROW) & (marks.T != ARROW)
    arrows = one_head & (directed(marks) | ~reachable(one_head | precedes).T)
    either_way = possible_arrows(marks) & (marks != ARROW)
    return extend_to_dag(either_way | arrows | arrows.T, arrows, precedes)


def new_colliders(marks: Ints, extension: DagWithLatents) -> list[tuple[int, int, int]]:
    """The unshielded colliders a → b ← c that the extension has and the marks lack."""
    heads = extension.arrows | extension.hidden
    return [
        (a, b, c)
        for b in range(len(marks))
        for a, c in combinations(np.flatnonzero(heads[:, b]).tolist(), 2)
        if marks[a, c] == NONE and not marks[a, b] == marks[c, b] == ARROW
    ]


def _row_sets(matrix: Bools) -> list[set[int]]:
    sets = [set[int]() for _ in matrix]
    for a, b in np.argwhere(matrix).tolist():
        sets[a].add(b)
    return sets
