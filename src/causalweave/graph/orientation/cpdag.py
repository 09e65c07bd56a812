"""The compelled arrows of a DAG: those that every Markov-equivalent DAG shares."""

import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.parallel import kernel


def compelled_arrows(arrows: Bools) -> Bools:
    """The directed edges of the DAG's CPDAG (Chickering, 1995). In both matrices, [a, b] means a → b."""
    parents = np.ascontiguousarray(arrows.T)
    return _compelled(parents, _topological_order(parents)).T


def compelled_after(arrows: Bools, first: Bools) -> Bools:
    """The compelled arrows, given that the variables marked `first` have no causes in the graph.

    Two phantom parents make each of those a collider, which compels every arrow out of it and all that follows.
    """
    with_phantoms = np.pad(arrows, (0, 2))
    with_phantoms[-2:, :-2] = first
    return compelled_arrows(with_phantoms)[:-2, :-2]


@kernel
def _topological_order(parents: Bools) -> Ints:
    count = len(parents)
    waiting, order, placed = np.zeros(count, np.int64), np.empty(count, np.int64), 0
    for child in range(count):
        for parent in range(count):
            waiting[child] += parents[child, parent]
        if waiting[child] == 0:
            order[placed] = child
            placed += 1
    for position in range(count):
        for child in range(count):
            if parents[child, order[position]]:
                waiting[child] -= 1
                if waiting[child] == 0:
                    order[placed] = child
                    placed += 1
    return order


@kernel
def _compelled(parents: Bools, order: Ints) -> Bools:
    compelled = np.zeros(parents.shape, np.bool_)
    for position, child in enumerate(order):
        latest = position - 1
        while latest >= 0 and not parents[child, order[latest]]:
            latest -= 1
        if latest < 0:
            continue
        parent, all_compelled = order[latest], False
        for other in range(len(order)):
            collider = parents[child, other] and other != parent and not parents[parent, other]
            all_compelled |= collider or (compelled[parent, other] and not parents[child, other])
        for other in range(len(order)):
            compelled[child, other] = parents[child, other] and (all_compelled or compelled[parent, other])
    return compelled
