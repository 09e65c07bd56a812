"""Decides which unshielded triples are colliders. All are decided before any is oriented."""

import math
from itertools import count

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.graph.knowledge import Constraints
from causalweave.graph.orientation.triples import Triples, unshielded_triples
from causalweave.parallel import kernel
from causalweave.search.constraint.conditioning import IndependenceTester, have_sets
from causalweave.search.constraint.skeleton import Skeleton

_TIE = 1e-9


def by_separating_set(skeleton: Skeleton) -> Triples:
    """The middle is a collider unless it is in the set that separated the ends."""
    triples = unshielded_triples(skeleton.adjacent)
    return _classify(skeleton, triples, _in_separating_set(skeleton, triples))


def decide_triples(skeleton: Skeleton, tester: IndependenceTester, constraints: Constraints, rule: str) -> Triples:
    """Sort the triples by the rule "sepset", "majority" or "max-p".

    The last two test every set of either end's neighbours, and look at the sets that separate the ends. Under
    "majority" (Colombo and Maathuis, 2014) the middle is a collider if it is in fewer than half of them, and under
    "max-p" (Ramsey, 2016) if it is not in the one with the highest p-value. If there is none, "sepset" decides.
    """
    if rule == "sepset":
        return by_separating_set(skeleton)
    triples = unshielded_triples(skeleton.adjacent)
    support = _in_separating_set(skeleton, triples)
    known = np.flatnonzero(skeleton.separated[triples[:, 0], triples[:, 2]])
    keys, pair_of = np.unique(triples[known, 0] * len(skeleton.adjacent) + triples[known, 2], return_inverse=True)
    pairs = np.stack(np.divmod(keys, len(skeleton.adjacent)), axis=1)
    inside, outside = _count_votes(skeleton, tester, constraints, pairs, pair_of, triples[known, 1], rule == "majority")
    voted = inside + outside > 0
    support[known[voted]] = (inside - outside)[voted]
    return _classify(skeleton, triples, support)


def _in_separating_set(skeleton: Skeleton, triples: Ints) -> Floats:
    return np.where((skeleton.given[triples[:, 0], triples[:, 2]] == triples[:, 1:2]).any(axis=1), 1.0, -1.0)


def _classify(skeleton: Skeleton, triples: Ints, support: Floats) -> Triples:
    """`support` is positive where the middle is no collider. A triple whose ends were never separated is ambiguous."""
    if skeleton.held_fixed is not None:
        support = np.where((skeleton.held_fixed[triples] == [False, True, False]).all(axis=1), 1.0, support)
    support = support * skeleton.separated[triples[:, 0], triples[:, 2]]
    return Triples(triples[support < -_TIE], triples[support > _TIE], triples[np.abs(support) <= _TIE])


def _count_votes(
    skeleton: Skeleton,
    tester: IndependenceTester,
    constraints: Constraints,
    pairs: Ints,
    pair_of: Ints,
    middles: Ints,
    counting: bool,
) -> Floats:
    """For each triple, the votes of the separating sets that hold its middle (row 0) and that lack it (row 1).

    The vote is the number of such sets if `counting`, and otherwise their highest p-value.
    """
    votes, tests = np.zeros((2, len(middles))), np.zeros(len(pairs), np.int64)
    by_pair = np.argsort(pair_of, kind="stable")
    starts = np.searchsorted(pair_of[by_pair], np.arange(len(pairs) + 1))
    pools, live, log_alpha = skeleton.pools(constraints), np.arange(len(pairs)), math.log(tester.alpha)
    hopeless: Bools  # the pairs whose tests of this size were all undecidable

    def on_batch(queries: Ints, owners: Ints, log_p: Floats) -> None:
        _vote(queries, live[owners], log_p, log_alpha, starts, by_pair, middles, counting, votes, tests, hopeless)

    for size in count():
        live = live[have_sets(pools, pairs[live], size)]
        if not len(live):
            break
        if tester.depth is not None and size > tester.depth:
            skeleton.note_limit("depth", "colliders")
            break
        hopeless = np.ones(len(pairs), np.bool_)
        if tester.try_sets("Deciding colliders", pools, pairs[live], size, 0.0, on_batch).any():
            skeleton.note_limit("tests", "colliders")
        live = live[~hopeless[live]]
    skeleton.tests += int(tests.sum())
    return votes


@kernel
def _vote(
    queries: Ints,
    owners: Ints,
    log_p: Floats,
    log_alpha: float,
    starts: Ints,
    by_pair: Ints,
    middles: Ints,
    counting: bool,
    votes: Floats,
    tests: Ints,
    hopeless: Bools,
) -> None:
    """Add each separating set to the votes of its pair's triples, which are by_pair[starts[pair]:starts[pair + 1]]."""
    for item, pair in enumerate(owners):
        tests[pair] += 1
        hopeless[pair] &= log_p[item] > 0
        if log_alpha < log_p[item] <= 0:
            for triple in by_pair[starts[pair] : starts[pair + 1]]:
                side = 1
                for position in range(2, queries.shape[1]):
                    side &= queries[item, position] != middles[triple]
                held = votes[side, triple]
                votes[side, triple] = held + 1 if counting else max(held, math.exp(log_p[item]))
