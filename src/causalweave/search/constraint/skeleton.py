"""Parts the pairs that some set separates: the adjacency search of PC-stable (Colombo and Maathuis, 2014)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Protocol

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.graph.knowledge import Constraints
from causalweave.parallel import kernel
from causalweave.search.constraint.conditioning import CandidatePools, IndependenceTester, have_sets
from causalweave.stats.protocols import SKIPPED, UNDECIDABLE

_SET_ROOM = 5
"""The room for conditioning sets grows by this many members at a time, because growing it is slow."""


@dataclass(frozen=True)
class BorderlineTest:
    """A test of x ⫫ y | given whose p-value is near the significance level."""

    x: int
    y: int
    given: tuple[int, ...]
    p_value: float


class Referee(Protocol):
    """Decides the tests with |p - alpha| < margin, on the pairs that no clearer test of that depth separates."""

    @property
    def margin(self) -> float: ...

    def decide(self, tests: Sequence[BorderlineTest]) -> Sequence[bool | None]:
        """Called once per depth that has any: whether each is an independence. None leaves it to the p-value."""


@dataclass
class Skeleton:
    """A search's state. The matrices are symmetric, except that a test is filed under [a, b] with a < b.

    A pair that is neither adjacent nor separated is unknown: the rows or the knowledge ruled its edge out untested.
    """

    adjacent: Bools
    separated: Bools
    required: Bools
    """These stay adjacent even when separated."""
    log_p: Floats
    """Of the test that separated the pair or, failing that, came nearest. `UNDECIDABLE` if there was none."""
    given: Ints
    """[a, b, member] that test's conditioning set, padded with -1."""
    marginal: Floats
    """The log p-value with nothing given."""
    tests: int = 0
    limits: list[tuple[str, str]] = field(default_factory=list)
    """Each ("depth" or "tests", phase) that left a set untried."""

    def separating_set(self, a: int, b: int) -> tuple[int, ...] | None:
        members = self.given[min(a, b), max(a, b)].tolist()
        return tuple(member for member in members if member >= 0) if self.separated[a, b] else None

    def pools(self, constraints: Constraints) -> CandidatePools:
        return CandidatePools.of_neighbours(self.adjacent, self.marginal, constraints.precedes)

    def open_pairs(self) -> Ints:
        """The edges that no test has separated."""
        return np.argwhere(np.triu(self.adjacent & ~self.separated)).copy()

    def hit(self, limit: str, phase: str) -> None:
        if (limit, phase) not in self.limits:
            self.limits.append((limit, phase))


def complete_skeleton(tester: IndependenceTester, constraints: Constraints) -> Skeleton:
    """A complete skeleton, with each pair's test given nothing."""
    variables, required = len(constraints.allowed), constraints.required | constraints.required.T
    adjacent = ~np.eye(variables, dtype=np.bool_)
    marginal, pairs = np.full(adjacent.shape, UNDECIDABLE), np.argwhere(np.triu(adjacent)).copy()

    def visit(queries: Ints, _: Ints, log_p: Floats) -> None:
        marginal[queries[:, 0], queries[:, 1]] = marginal[queries[:, 1], queries[:, 0]] = log_p

    alone = np.zeros_like(adjacent)
    tester.try_sets("Testing pairs", CandidatePools.of_neighbours(alone, marginal, alone), pairs, 0, 0.0, visit)
    given = np.empty((variables, variables, 0), np.int16)
    return Skeleton(adjacent, alone, required, marginal.copy(), given, marginal, len(pairs))


def find_skeleton(
    tester: IndependenceTester,
    constraints: Constraints,
    barred: Bools | None = None,
    referee: Referee | None = None,
    joined: Bools | None = None,
) -> Skeleton:
    """Try ever larger sets of neighbours. A depth's removals wait for its end, so order cannot matter.

    `barred` pairs, and those that the rows cannot test at all, are left unknown. Forbidden pairs are searched like any
    other, since their separating sets decide colliders; `drop_forbidden` removes what is left of them.
    """
    skeleton = complete_skeleton(tester, constraints)
    skeleton.required |= False if joined is None else joined
    unknown = (skeleton.marginal == UNDECIDABLE) | (False if barred is None else barred)
    skeleton.adjacent &= ~unknown | skeleton.required
    separate(skeleton, tester, constraints, skeleton.open_pairs(), referee)
    return skeleton


def separate(
    skeleton: Skeleton,
    tester: IndependenceTester,
    constraints: Constraints,
    pairs: Ints,
    referee: Referee | None = None,
) -> None:
    """Try to separate these pairs by nothing, and then by their neighbours."""
    log_p = skeleton.marginal[pairs[:, 0], pairs[:, 1]]
    clear = (log_p <= 0) & (log_p > _enough(tester, referee))
    pairs = pairs[_settle(skeleton, tester, pairs, clear, _borderline(pairs, log_p, tester, referee), referee)]
    thin(skeleton, tester, constraints, pairs, referee=referee)


def thin(
    skeleton: Skeleton,
    tester: IndependenceTester,
    constraints: Constraints,
    pairs: Ints,
    walks: CandidatePools | None = None,
    referee: Referee | None = None,
) -> None:
    """Try to separate these pairs by sets of 1, 2, ... neighbours or, with `walks`, by the sets that those reach."""
    phase, live = "skeleton" if walks is None else "possible-d-sep", np.ones(len(pairs), np.bool_)
    for size in count(1):
        pools = skeleton.pools(constraints) if walks is None else walks._replace(usable=walks.usable[live])
        pairs = pairs[live]
        walks = walks and pools
        live = have_sets(pools, pairs, size)
        if not live.any():
            return
        if tester.depth is not None and size > tester.depth:
            skeleton.hit("depth", phase)
            return
        live &= _try_size(skeleton, tester, phase, pools, pairs, size, referee)


def drop_forbidden(skeleton: Skeleton, constraints: Constraints) -> Ints:
    """Remove the edges that may run neither way, and return those pairs, which the data had left linked."""
    dropped = skeleton.adjacent & ~(constraints.allowed | constraints.allowed.T | skeleton.required)
    skeleton.adjacent &= ~dropped
    return np.argwhere(np.triu(dropped))


def _try_size(
    skeleton: Skeleton,
    tester: IndependenceTester,
    phase: str,
    pools: CandidatePools,
    pairs: Ints,
    size: int,
    referee: Referee | None,
) -> Bools:
    """One depth. Returns the pairs worth a larger set: not separated, and not beyond what the rows can decide."""
    best, best_given = np.full(len(pairs), UNDECIDABLE), np.empty((len(pairs), size), np.int16)
    tests, clear = np.zeros(len(pairs), np.int64), np.zeros(len(pairs), np.bool_)
    enough = _enough(tester, referee)
    borderline: list[BorderlineTest] = []

    def visit(queries: Ints, owners: Ints, log_p: Floats) -> None:
        _keep_best(queries, owners, log_p, math.log(tester.alpha), enough, best, best_given, clear, tests)
        borderline.extend(_borderline(queries, log_p, tester, referee))

    stage = "Testing pairs" if phase == "skeleton" else "Testing distant sets"
    if tester.try_sets(stage, pools, pairs, size, enough, visit).any():
        skeleton.hit("tests", phase)
    skeleton.tests += int(tests.sum())
    nearer = (best <= 0) & (best > skeleton.log_p[pairs[:, 0], pairs[:, 1]])
    _file(skeleton, pairs[nearer], best[nearer], best_given[nearer])
    return _settle(skeleton, tester, pairs, clear, borderline, referee) & ((best <= 0) | (tests == 0))


def _enough(tester: IndependenceTester, referee: Referee | None) -> float:
    """The log p-value above which a test separates a pair beyond dispute."""
    return math.log(min(tester.alpha + (referee.margin if referee else 0), 1 - 1e-12))


def _borderline(
    queries: Ints, log_p: Floats, tester: IndependenceTester, referee: Referee | None
) -> list[BorderlineTest]:
    if referee is None:
        return []
    near = np.flatnonzero((log_p <= 0) & (np.abs(np.exp(log_p) - tester.alpha) < referee.margin))
    return [
        BorderlineTest(x, y, tuple(given), math.exp(log_p[item]))
        for item, (x, y, *given) in zip(near, queries[near].tolist(), strict=True)
    ]


def _settle(
    skeleton: Skeleton,
    tester: IndependenceTester,
    pairs: Ints,
    clear: Bools,
    borderline: list[BorderlineTest],
    referee: Referee | None,
) -> Bools:
    """Remove the edges that this depth separates, and return which of the pairs are left."""
    a, b = pairs[clear].T
    skeleton.separated[a, b] = skeleton.separated[b, a] = True
    disputed = [test for test in borderline if not skeleton.separated[test.x, test.y]]
    if referee and disputed:
        disputed.sort(key=lambda test: (test.x, test.y))
        for test, verdict in zip(disputed, referee.decide(disputed), strict=True):
            independent = test.p_value > tester.alpha if verdict is None else verdict
            if independent and not skeleton.separated[test.x, test.y]:
                skeleton.separated[test.x, test.y] = skeleton.separated[test.y, test.x] = True
                _file(skeleton, np.array([[test.x, test.y]]), np.log([test.p_value]), np.array([test.given]))
    skeleton.adjacent &= ~skeleton.separated | skeleton.required
    return ~skeleton.separated[pairs[:, 0], pairs[:, 1]]


def _file(skeleton: Skeleton, pairs: Ints, log_p: Floats, given: Ints) -> None:
    if not len(pairs):
        return
    if (lacking := given.shape[1] - skeleton.given.shape[2]) > 0:
        padding = np.full((*skeleton.adjacent.shape, max(lacking, _SET_ROOM)), -1, np.int16)
        skeleton.given = np.concatenate([skeleton.given, padding], axis=2)
    a, b = pairs.T
    skeleton.log_p[a, b], skeleton.given[a, b] = log_p, -1
    skeleton.given[a, b, : given.shape[1]] = given


@kernel
def _keep_best(
    queries: Ints,
    owners: Ints,
    log_p: Floats,
    log_alpha: float,
    enough: float,
    best: Floats,
    best_given: Ints,
    clear: Bools,
    tests: Ints,
) -> None:
    """For each pair, the first test above alpha or else the highest, and whether any is above `enough`."""
    for item, pair in enumerate(owners):
        if log_p[item] == SKIPPED or clear[pair]:
            continue
        tests[pair] += 1
        clear[pair] = enough < log_p[item] <= 0
        if log_p[item] <= 0 and (best[pair] > 0 or best[pair] < min(log_p[item], log_alpha)):
            best[pair] = log_p[item]
            for position in range(best_given.shape[1]):
                best_given[pair, position] = queries[item, 2 + position]
