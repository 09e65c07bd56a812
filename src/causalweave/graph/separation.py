"""Paths in a directed graph whose matrix has [a, b] for a → b."""

import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.parallel import kernel


def reachable(arrows: Bools) -> Bools:
    """[a, b] says whether a directed path of one edge or more leads from a to b."""
    return _close(np.array(arrows, order="C"))


def d_separated(arrows: Bools, queries: Ints) -> Bools:
    """For each row (x, y, given...), whether what is given blocks every path between x and y."""
    return _d_separated(np.ascontiguousarray(arrows), np.ascontiguousarray(queries, np.int64))


@kernel
def _close(reach: Bools) -> Bools:
    for via in range(len(reach)):
        onward = reach[via].copy()
        for start in range(len(reach)):
            if reach[start, via]:
                for end in range(len(reach)):
                    reach[start, end] |= onward[end]
    return reach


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
