"""Decides every unshielded triple before any is oriented."""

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
    return _sort(skeleton, triples, _in_separating_set(skeleton, triples))


def decide_triples(skeleton: Skeleton, tester: IndependenceTester, constraints: Constraints, rule: str) -> Triples:
    """By `rule`: "sepset", or by all the sets of either end's neighbours that separate the ends.

    Under "majority" (Colombo and Maathuis, 2014) the middle is a collider if it is in fewer than half of them, and
    under "max-p" (Ramsey, 2016) if it is not in the one with the highest p-value. Where none does, "sepset" decides.
    """
    if rule == "sepset":
        return by_separating_set(skeleton)
    triples = unshielded_triples(skeleton.adjacent)
    leaning = _in_separating_set(skeleton, triples)
    known = np.flatnonzero(skeleton.separated[triples[:, 0], triples[:, 2]])
    keys, pair_of = np.unique(triples[known, 0] * len(skeleton.adjacent) + triples[known, 2], return_inverse=True)
    pairs = np.stack(np.divmod(keys, len(skeleton.adjacent)), axis=1)
    inside, outside = _poll(skeleton, tester, constraints, pairs, pair_of, triples[known, 1], rule == "majority")
    heard = inside + outside > 0
    leaning[known[heard]] = (inside - outside)[heard]
    return _sort(skeleton, triples, leaning)


def _in_separating_set(skeleton: Skeleton, triples: Ints) -> Floats:
    return np.where((skeleton.given[triples[:, 0], triples[:, 2]] == triples[:, 1:2]).any(axis=1), 1.0, -1.0)


def _sort(skeleton: Skeleton, triples: Ints, leaning: Floats) -> Triples:
    """`leaning` is positive for a non-collider. Ends that were never separated leave a triple ambiguous."""
    leaning = leaning * skeleton.separated[triples[:, 0], triples[:, 2]]
    return Triples(triples[leaning < -_TIE], triples[leaning > _TIE], triples[np.abs(leaning) <= _TIE])


def _poll(
    skeleton: Skeleton,
    tester: IndependenceTester,
    constraints: Constraints,
    pairs: Ints,
    pair_of: Ints,
    middles: Ints,
    counting: bool,
) -> Floats:
    """Per triple, the number (or the highest p-value) of the separating sets [with, without] its middle."""
    votes, tests = np.zeros((2, len(middles))), np.zeros(len(pairs), np.int64)
    by_pair = np.argsort(pair_of, kind="stable")
    starts = np.searchsorted(pair_of[by_pair], np.arange(len(pairs) + 1))
    pools, live, log_alpha = skeleton.pools(constraints), np.arange(len(pairs)), math.log(tester.alpha)
    hopeless: Bools

    def visit(queries: Ints, owners: Ints, log_p: Floats) -> None:
        _vote(queries, live[owners], log_p, log_alpha, starts, by_pair, middles, counting, votes, tests, hopeless)

    for size in count():
        live = live[have_sets(pools, pairs[live], size)]
        if not len(live):
            break
        if tester.depth is not None and size > tester.depth:
            skeleton.hit("depth", "colliders")
            break
        hopeless = np.ones(len(pairs), np.bool_)
        if tester.try_sets("Deciding colliders", pools, pairs[live], size, 0.0, visit).any():
            skeleton.hit("tests", "colliders")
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
