"""Step 2: choose which pairs to ask the expert about, and in what order."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import TypeAlias

import numpy as np

from causalweave.arrays import Bools
from causalweave.graph.knowledge import Constraints
from causalweave.methods.weave.edges import oriented_by_data
from causalweave.search.score.posterior import Posterior

IndexPair: TypeAlias = tuple[int, int]
PAIRS_PER_VARIABLE = 3
"""The default budget for an expert that must be asked about each pair separately."""
WIDEST_SHOWN_WHOLE = 50
"""A table of more columns than this is shown through a shortlist for each variable."""
FAVOURED, SHORTLIST = 20, 30
"""How many places of a shortlist go to the data's likeliest neighbours, and how many it has in all."""
_IN_DOUBT = 0.1
"""A pair is in doubt when its likeliest state (no edge, one way, the other way) is this far from certain."""


def settled(constraints: Constraints) -> Bools:
    """The pairs whose edge the user's knowledge requires or rules out."""
    return constraints.required | constraints.required.T | ~(constraints.allowed | constraints.allowed.T)


def choose_pairs(
    posterior: Posterior, constraints: Constraints, most: int, asked: Sequence[IndexPair] = ()
) -> list[IndexPair]:
    """Up to `most` of the pairs that the knowledge leaves open, the most useful first.

    Once some pairs have been `asked`, only pairs in doubt and tests of the expert are added.
    """
    return _ranked(posterior, ~settled(constraints) & ~pair_matrix(asked, len(posterior.arrow)), most, fill=not asked)


def rank_pairs(posterior: Posterior, constraints: Constraints, among: Bools) -> list[IndexPair]:
    """All of these pairs, the most useful first. Those that the knowledge settles come last."""
    known = settled(constraints)
    return [pair for part in (~known, known) for pair in _ranked(posterior, among & part, among.size, fill=True)]


def pair_matrix(pairs: Sequence[IndexPair], count: int) -> Bools:
    """The pairs as a symmetric matrix."""
    matrix = np.zeros((count, count), np.bool_)
    matrix[tuple(np.array(pairs, np.int64).reshape(-1, 2).T)] = True
    return matrix | matrix.T


def shortlists(posterior: Posterior, seed: int) -> Bools:
    """Whether b is shown in a question about a, at [a, b]. It is symmetric, so that both directions are asked.

    On a wide table a variable keeps every neighbour that the data makes likely, and is then given the next likeliest
    and their neighbours. The last places are drawn at random, since a true edge may be invisible in the rows.
    """
    adjacency = posterior.adjacency
    count = len(adjacency)
    if count <= WIDEST_SHOWN_WHOLE:
        return ~np.eye(count, dtype=np.bool_)
    a, b = np.triu_indices(count, 1)
    tie_break, nearness = np.random.default_rng(seed).random(len(a)), (adjacency @ adjacency)[a, b]
    likeliest = np.lexsort((tie_break, -nearness.round(2), -adjacency[a, b].round(2)))
    shown = adjacency >= 0.5
    sizes = shown.sum(axis=1).tolist()
    for order, places in ((likeliest, FAVOURED), (np.argsort(tie_break), SHORTLIST)):
        for x, y in zip(a[order].tolist(), b[order].tolist(), strict=True):
            if sizes[x] < places and sizes[y] < places and not shown[x, y]:
                shown[x, y] = shown[y, x] = True
                sizes[x], sizes[y] = sizes[x] + 1, sizes[y] + 1
    return shown


def not_yet_asked(shown: Bools, asked: Sequence[IndexPair], posterior: Posterior) -> Bools:
    """The shown pairs that a study's earlier batches have not covered.

    Shortlists shift a little with each batch. A variable that has had one gains only pairs that the data now favours.
    """
    covered = pair_matrix(asked, len(shown))
    short = covered.sum(axis=1) < (FAVOURED if len(shown) > WIDEST_SHOWN_WHOLE else len(shown))
    return shown & ~covered & (short | short[:, None] | (posterior.adjacency >= _IN_DOUBT))


def _ranked(posterior: Posterior, among: Bools, most: int, fill: bool) -> list[IndexPair]:
    """Pairs in doubt come first, the most doubtful leading. After every two comes an edge that the data orients.

    Those edges test the expert. With `fill` the other pairs follow, the likeliest first. Most of them are not edges,
    so they show how readily the expert invents one.
    """
    a, b = np.nonzero(np.triu(among, 1))
    adjacency = posterior.adjacency[a, b]
    doubt = 1 - np.max([1 - adjacency, posterior.arrow[a, b], posterior.arrow[b, a]], axis=0)
    oriented = oriented_by_data(posterior)

    def ranked(value: np.ndarray, kept: np.ndarray) -> list[int]:
        order = np.argsort(-value.round(6), kind="stable")
        return order[kept[order]][:most].tolist()

    doubtful, tests = ranked(doubt, doubt >= _IN_DOUBT), ranked(-doubt, (oriented | oriented.T)[a, b])
    interleaved = [
        pair for group in zip_longest(doubtful[::2], doubtful[1::2], tests) for pair in group if pair is not None
    ]
    chosen = list(dict.fromkeys([*interleaved, *ranked(adjacency, np.full(len(a), fill))]))[:most]
    return [(int(a[pair]), int(b[pair])) for pair in chosen]
