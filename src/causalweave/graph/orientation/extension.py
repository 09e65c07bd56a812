"""One DAG that a partly directed graph stands for."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.errors import InputError
from causalweave.graph.knowledge import Constraints
from causalweave.graph.marks import ARROW, NONE, directed
from causalweave.graph.paths import reachable


def extend_to_dag(adjacent: Bools, arrows: Bools, precedes: Bools) -> Bools:
    """Direct the open edges with no new collider (Dor and Tarsi, 1992) or, where that cannot be done, with few.

    [a, b] means a → b. The arrows and `precedes` must hold no cycle together, and the DAG obeys both.
    """
    around = [set(row.nonzero()[0].tolist()) for row in adjacent]
    earlier = np.ascontiguousarray((arrows | precedes).T)

    def new_colliders(sink: int) -> int:
        pairs = combinations(around[sink], 2)
        return sum(b not in around[a] and not (arrows[a, sink] and arrows[b, sink]) for a, b in pairs)

    dag, waiting, stuck = np.zeros_like(adjacent), earlier.sum(axis=0), adjacent.size
    cost = np.array([new_colliders(variable) for variable in range(len(adjacent))])
    for _ in range(len(adjacent)):
        sink = int(np.argmin(cost + stuck * waiting))
        waiting -= earlier[sink]
        waiting[sink] = stuck
        for neighbour in around[sink]:
            dag[neighbour, sink] = True
            around[neighbour].remove(sink)
            cost[neighbour] = new_colliders(neighbour)
    return dag


# JOINED: One DAG, with hidden common causes where need be, that a partly directed graph or a PAG allows.


@dataclass(frozen=True)
class DagWithLatents:
    arrows: Bools
    """[a, b] means a → b."""
    hidden: Bools
    """The pairs that are joined by a hidden cause alone. Symmetric."""


def extend_marks(marks: Ints, constraints: Constraints) -> DagWithLatents:
    """Keep every arrowhead and obey the knowledge. Add no cycle and, where that can be done, no collider.

    Each o→ becomes → (Zhang, 2008). An edge that can point neither way becomes a hidden cause.
    """
    adjacent, arrows = marks != NONE, directed(marks)
    before = reachable(arrows | constraints.precedes)
    if before.diagonal().any():
        raise InputError("This graph's arrows form a cycle, alone or with its knowledge. Was the result edited?")
    possible = adjacent & ~(arrows | arrows.T) & (marks.T != ARROW) & constraints.allowed
    open_, itself = possible & possible.T, np.eye(len(marks), dtype=np.bool_)
    for a, b in np.argwhere(possible & ~open_).tolist():
        if not before[b, a]:
            arrows[a, b] = True
            before[before[:, a] | itself[a]] |= before[b] | itself[b]
    hidden = adjacent & ~(arrows | arrows.T | open_)
    return DagWithLatents(arrows | _direct(open_, adjacent, arrows | hidden, before), hidden)


def new_colliders(marks: Ints, completion: DagWithLatents) -> list[tuple[int, int, int]]:
    """The triples a → b ← c, with a and c apart, that the completion has and the marks lack."""
    heads = completion.arrows | completion.hidden
    return [
        (a, b, c)
        for b in range(len(marks))
        for a, c in combinations(np.flatnonzero(heads[:, b]).tolist(), 2)
        if marks[a, c] == NONE and not marks[a, b] == marks[c, b] == ARROW
    ]


def _direct(open_: Bools, adjacent: Bools, heads: Bools, before: Bools) -> Bools:
    """Take off one sink at a time (Dor and Tarsi, 1992). `heads` are fixed, and a hidden cause's count among them."""
    open_, arrows, waiting = open_.copy(), np.zeros_like(open_), before.sum(axis=1)

    def cost(sink: int) -> int:
        gained = open_[sink]
        apart = ~adjacent[gained]
        twice = 2 * apart[:, heads[:, sink]].sum() + apart[:, gained].sum() - gained.sum()
        return int(twice) // 2

    costs = {variable: cost(variable) for variable in range(len(open_))}
    while costs:
        sink = min((variable for variable in costs if not waiting[variable]), key=costs.__getitem__)
        del costs[sink]
        waiting -= before[:, sink]
        arrows[:, sink] = open_[sink]
        open_[sink] = open_[:, sink] = False
        costs |= {neighbour: cost(neighbour) for neighbour in np.flatnonzero(arrows[:, sink]).tolist()}
    return arrows


def representative_arrows(marks: Ints, precedes: Bools) -> Bools:
    """The arrows of one graph that the marks allow: o→ becomes → unless that closes a cycle, and ↔ stays out."""
    sure, headed = directed(marks), (marks == ARROW) & (marks.T != ARROW)
    leaning = headed & (sure | ~reachable(headed | precedes).T)
    unheaded = (marks != NONE) & (marks != ARROW) & (marks.T != ARROW)
    return extend_to_dag(unheaded | leaning | leaning.T, leaning, precedes)
