"""Step 2: which pairs to ask about."""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np

from causalweave.graph.knowledge import Constraints
from causalweave.methods.weave.summary import oriented_by_data
from causalweave.search.posterior import Posterior

PAIRS_PER_VARIABLE = 3
_IN_DOUBT = 0.1
"""A pair is in doubt when its likeliest state (no edge, one way, the other way) lacks this much of certainty."""


def choose_pairs(
    posterior: Posterior, constraints: Constraints, most: int, asked: Sequence[tuple[int, int]] = ()
) -> list[tuple[int, int]]:
    """Up to `most` pairs, the most useful first.

    Pairs in doubt come first, the most doubtful leading. After every two comes an edge that the data orients,
    to test the expert. The rest of the budget goes to the likeliest of the other pairs; most of those are not
    edges, so they show how readily the expert invents one. Once some pairs have been `asked`, nothing goes to them
    or to those others.
    """
    settled = constraints.required | constraints.required.T | ~(constraints.allowed | constraints.allowed.T)
    for pair in asked:
        settled[pair] = True
    a, b = np.nonzero(np.triu(~settled, 1))
    adjacency = posterior.adjacency[a, b]
    doubt = 1 - np.max([1 - adjacency, posterior.arrow[a, b], posterior.arrow[b, a]], axis=0)
    oriented = oriented_by_data(posterior)

    def ranked(value: np.ndarray, among: np.ndarray) -> list[int]:
        order = np.argsort(-value.round(6), kind="stable")
        return order[among[order]][:most].tolist()

    doubtful, tests = ranked(doubt, doubt >= _IN_DOUBT), ranked(-doubt, (oriented | oriented.T)[a, b])
    woven = [pair for group in zip_longest(doubtful[::2], doubtful[1::2], tests) for pair in group if pair is not None]
    chosen = list(dict.fromkeys([*woven, *ranked(adjacency, np.full(len(a), not asked))]))[:most]
    return [(int(a[pair]), int(b[pair])) for pair in chosen]
