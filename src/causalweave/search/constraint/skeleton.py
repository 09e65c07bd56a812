"""The adjacency search of PC-stable (Colombo and Maathuis, 2014): removes each edge whose ends some set separates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Protocol

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.graph.knowledge import Constraints
from causalweave.graph.marks import pairs_in
from causalweave.parallel import kernel
from causalweave.search.constraint.conditioning import CandidatePools, IndependenceTester, have_sets
from causalweave.stats.protocols import SKIPPED, UNDECIDABLE

_WIDEN_BY = 5
"""`Skeleton.given` is widened by at least this many members at a time, because widening it is slow."""


@dataclass(frozen=True)
class BorderlineTest:
    """A test of x ⫫ y | given whose p-value is near the significance level."""

    x: int
    y: int
    given: tuple[int, ...]
    p_value: float


class Referee(Protocol):
    """Decides the tests with |p - alpha| < margin, for the pairs that no other test of that depth clearly separates."""

    @property
    def margin(self) -> float: ...

    def decide(self, tests: Sequence[BorderlineTest]) -> Sequence[bool | None]:
        """Whether each test shows independence, or None to go by its p-value. Called at most once for each depth."""


@dataclass
class Skeleton:
    """The state of a search. The matrices are symmetric, but `log_p` and `given` are kept only at [a, b] with a < b.

    A pair that is neither adjacent nor separated is unknown: it could not be tested, or its edge is forbidden.
    """

    adjacent: Bools
    separated: Bools
    required: Bools
    """The pairs that stay adjacent even if a test separates them."""
    log_p: Floats
    """The log p-value of the test that separated the pair, or else the highest. `UNDECIDABLE` if there was none."""
    given: Ints
    """[a, b, member] that test's conditioning set, padded with -1."""
    marginal: Floats
    """The log p-value of the marginal test, which has an empty conditioning set."""
    tests: int = 0
    limits: list[tuple[str, str]] = field(default_factory=list)
    """The limits that left a conditioning set untried, each as ("depth" or "tests", phase)."""
    held_fixed: Bools | None = None
    """As in `IndependenceTester`. Such a variable is in the separating set of any two others."""

    def separating_set(self, a: int, b: int) -> tuple[int, ...] | None:
        members = self.given[min(a, b), max(a, b)].tolist()
        return tuple(member for member in members if member >= 0) if self.separated[a, b] else None

    def pools(self, constraints: Constraints) -> CandidatePools:
        return CandidatePools.of_neighbours(self.adjacent, self.marginal, constraints.precedes)

    def unseparated_pairs(self) -> Ints:
        return pairs_in(self.adjacent & ~self.separated)

    def note_limit(self, limit: str, phase: str) -> None:
        if (limit, phase) not in self.limits:
            self.limits.append((limit, phase))

    def record_tests(self, pairs: Ints, log_p: Floats, given: Ints) -> None:
        if not len(pairs):
            return
        if (lacking := given.shape[1] - self.given.shape[2]) > 0:
            padding = np.full((*self.adjacent.shape, max(lacking, _WIDEN_BY)), -1, np.int16)
            self.given = np.concatenate([self.given, padding], axis=2)
        a, b = pairs.T
        self.log_p[a, b], self.given[a, b] = log_p, -1
        self.given[a, b, : given.shape[1]] = given


def complete_skeleton(tester: IndependenceTester, constraints: Constraints) -> Skeleton:
    """The complete graph, with the result of each pair's marginal test."""
    variables, required = len(constraints.allowed), constraints.required | constraints.required.T
    adjacent = ~np.eye(variables, dtype=np.bool_)
    marginal, pairs = np.full(adjacent.shape, UNDECIDABLE), pairs_in(adjacent)

    def on_batch(queries: Ints, _: Ints, log_p: Floats) -> None:
        marginal[queries[:, 0], queries[:, 1]] = marginal[queries[:, 1], queries[:, 0]] = log_p

    no_edges = np.zeros_like(adjacent)
    pools = CandidatePools.of_neighbours(no_edges, marginal, no_edges)
    tester.try_sets("Testing pairs", pools, pairs, 0, 0.0, on_batch)
    given = np.empty((variables, variables, 0), np.int16)
    return Skeleton(adjacent, no_edges, required, marginal.copy(), given, marginal, len(pairs), [], tester.held_fixed)


def find_skeleton(
    tester: IndependenceTester,
    constraints: Constraints,
    barred: Bools | None = None,
    referee: Referee | None = None,
    joined: Bools | None = None,
) -> Skeleton:
    """Condition on ever larger sets of neighbours. Edges go only at the end of a depth, so order cannot matter.

    `barred` pairs, and those that cannot be tested at all, are left unknown. `joined` pairs keep their edge. Forbidden
    pairs are searched too, since their separating sets decide colliders; `drop_forbidden` removes any that remain.
    """
    skeleton = complete_skeleton(tester, constraints)
    skeleton.required |= False if joined is None else joined
    unknown = (skeleton.marginal == UNDECIDABLE) | (False if barred is None else barred)
    skeleton.adjacent &= ~unknown | skeleton.required
    AdjacencySearch(skeleton, tester, constraints, referee).separate(skeleton.unseparated_pairs())
    return skeleton


def drop_forbidden(skeleton: Skeleton, constraints: Constraints) -> Ints:
    """Remove the remaining edges that the knowledge forbids in both directions, and return their pairs."""
    dropped = skeleton.adjacent & ~(constraints.allowed | constraints.allowed.T | skeleton.required)
    skeleton.adjacent &= ~dropped
    return pairs_in(dropped)


@dataclass(frozen=True)
class AdjacencySearch:
    """Tests pairs, and removes from the skeleton the edges of those that it separates."""

    skeleton: Skeleton
    tester: IndependenceTester
    constraints: Constraints
    referee: Referee | None = None

    def separate(self, pairs: Ints) -> None:
        """Try to separate these pairs by the empty set, and then by sets of their neighbours."""
        log_p = self.skeleton.marginal[pairs[:, 0], pairs[:, 1]]
        clear = (log_p <= 0) & (log_p > self._clear_threshold)
        self.separate_by_growing_sets(pairs[self._remove_separated(pairs, clear, self._borderline(pairs, log_p))])

    def separate_by_growing_sets(self, pairs: Ints, walks: CandidatePools | None = None) -> None:
        """Try to separate these pairs by sets of 1, 2, ... neighbours or, with `walks`, of Possible-D-SEP."""
        phase = "skeleton" if walks is None else "possible-d-sep"
        for size in count(1):
            pools = walks or self.skeleton.pools(self.constraints)
            active = have_sets(pools, pairs, size)
            if not active.any():
                return
            if self.tester.depth is not None and size > self.tester.depth:
                self.skeleton.note_limit("depth", phase)
                return
            active &= self._run_depth(phase, pools, pairs, size)
            pairs, walks = pairs[active], walks and walks._replace(usable=walks.usable[active])

    def _run_depth(self, phase: str, pools: CandidatePools, pairs: Ints, size: int) -> Bools:
        """Returns a mask of the pairs to go on with: those not separated, unless all their tests were undecidable."""
        best, best_given = np.full(len(pairs), UNDECIDABLE), np.empty((len(pairs), size), np.int16)
        tests, clear = np.zeros(len(pairs), np.int64), np.zeros(len(pairs), np.bool_)
        skeleton, log_alpha, enough = self.skeleton, math.log(self.tester.alpha), self._clear_threshold
        borderline: list[BorderlineTest] = []

        def on_batch(queries: Ints, pair_of: Ints, log_p: Floats) -> None:
            _keep_best(queries, pair_of, log_p, log_alpha, enough, best, best_given, clear, tests)
            borderline.extend(self._borderline(queries, log_p))

        stage = "Testing pairs" if phase == "skeleton" else "Testing distant sets"
        if self.tester.try_sets(stage, pools, pairs, size, enough, on_batch).any():
            skeleton.note_limit("tests", phase)
        skeleton.tests += int(tests.sum())
        higher = (best <= 0) & (best > skeleton.log_p[pairs[:, 0], pairs[:, 1]])
        skeleton.record_tests(pairs[higher], best[higher], best_given[higher])
        return self._remove_separated(pairs, clear, borderline) & ((best <= 0) | (tests == 0))

    @property
    def _clear_threshold(self) -> float:
        """The log p-value above which a test separates a pair without asking the referee."""
        return math.log(min(self.tester.alpha + (self.referee.margin if self.referee else 0), 1 - 1e-12))

    def _borderline(self, queries: Ints, log_p: Floats) -> list[BorderlineTest]:
        if self.referee is None:
            return []
        near = np.flatnonzero((log_p <= 0) & (np.abs(np.exp(log_p) - self.tester.alpha) < self.referee.margin))
        return [
            BorderlineTest(x, y, tuple(given), math.exp(log_p[item]))
            for item, (x, y, *given) in zip(near, queries[near].tolist(), strict=True)
        ]

    def _remove_separated(self, pairs: Ints, clear: Bools, borderline: list[BorderlineTest]) -> Bools:
        """Remove the edges that this depth separates, and return a mask of the pairs that remain."""
        skeleton, (a, b) = self.skeleton, pairs[clear].T
        skeleton.separated[a, b] = skeleton.separated[b, a] = True
        disputed = [test for test in borderline if not skeleton.separated[test.x, test.y]]
        if self.referee and disputed:
            disputed.sort(key=lambda test: (test.x, test.y))
            for test, verdict in zip(disputed, self.referee.decide(disputed), strict=True):
                independent = test.p_value > self.tester.alpha if verdict is None else verdict
                if independent and not skeleton.separated[test.x, test.y]:
                    skeleton.separated[test.x, test.y] = skeleton.separated[test.y, test.x] = True
                    skeleton.record_tests(np.array([[test.x, test.y]]), np.log([test.p_value]), np.array([test.given]))
        skeleton.adjacent &= ~skeleton.separated | skeleton.required
        return ~skeleton.separated[pairs[:, 0], pairs[:, 1]]


@kernel
def _keep_best(
    queries: Ints,
    pair_of: Ints,
    log_p: Floats,
    log_alpha: float,
    enough: float,
    best: Floats,
    best_given: Ints,
    clear: Bools,
    tests: Ints,
) -> None:
    """Keep each pair's first test above alpha, or else its highest. `clear` is set if any exceeds `enough`."""
    for item, pair in enumerate(pair_of):
        if log_p[item] == SKIPPED or clear[pair]:
            continue
        tests[pair] += 1
        clear[pair] = enough < log_p[item] <= 0
        if log_p[item] <= 0 and (best[pair] > 0 or best[pair] < min(log_p[item], log_alpha)):
            best[pair] = log_p[item]
            for position in range(best_given.shape[1]):
                best_given[pair, position] = queries[item, 2 + position]
