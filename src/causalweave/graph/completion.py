"""One DAG, with hidden common causes where need be, that a partly directed graph or a PAG allows."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.errors import InputError
from causalweave.graph.knowledge import Constraints
from causalweave.graph.marks import ARROW, NONE, directed
from causalweave.graph.separation import reachable


@dataclass(frozen=True)
class Completion:
    arrows: Bools
    """[a, b] means a → b."""
    hidden: Bools
    """The pairs that are joined by a hidden cause alone. Symmetric."""


def complete(marks: Ints, constraints: Constraints) -> Completion:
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
    return Completion(arrows | _direct(open_, adjacent, arrows | hidden, before), hidden)


def new_colliders(marks: Ints, completion: Completion) -> list[tuple[int, int, int]]:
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
