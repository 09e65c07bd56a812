"""One DAG that a partly directed graph stands for."""

from itertools import combinations

import numpy as np

from causalweave.arrays import Bools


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
