"""Tests a result's implied independences on a table, and suggests a cause for each one that fails."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from causalweave.arrays import Floats
from causalweave.errors import listing
from causalweave.graph.knowledge import Constraints
from causalweave.graph.marks import NONE, marks_of
from causalweave.graph.separation import ImpliedSeparations
from causalweave.notices import behind_factors
from causalweave.queries.equivalence_class import EquivalenceClass
from causalweave.result.result import Result
from causalweave.search.score.curves import curved_score
from causalweave.stats.dependent_rows import RowDependence
from causalweave.stats.independence.choice import conservative_test
from causalweave.stats.independence.discounted import DiscountedTest
from causalweave.stats.independence.multiple_testing import run_queries
from causalweave.stats.memory.missing_values import SharedRows
from causalweave.stats.protocols import UNDECIDABLE, IndependenceTest, Statistics
from causalweave.table.table import Column

_ROWS_PER_CELL = 5
"""A table of counts with fewer rows than this for each cell has little power, so its test is given fewer variables."""
ViolationKind: TypeAlias = Literal["edge", "forbidden", "collider", "non-collider", "echo", "association"]
_VANISHED = math.log(0.01)
"""A dependence is explained by a change to what is given that takes its log p-value above this."""
_FEWEST_EFFECTIVE_ROWS = 15
"""Dependent rows that count as fewer than this cannot decide a test."""
_SMALLEST_P = 1e-300


class ImpliedIndependence(NamedTuple):
    """That a and b are independent, given these."""

    a: str
    b: str
    given: tuple[str, ...]


@dataclass(frozen=True)
class CheckedRows:
    """The table that statements are tested on."""

    columns: Sequence[Column]
    """The columns that vary."""
    constant: frozenset[str]
    """The names of the columns with one value, which every test in effect conditions on."""
    test: IndependenceTest
    test_name: str

    @classmethod
    def of(
        cls, columns: Sequence[Column], statistics: Statistics, test: str, form: str, dependence: RowDependence | None
    ) -> "CheckedRows":
        """The statistics are of the columns that vary, and `form` is as --score.

        The curves are those of these rows, so that one that the graph missed shows too.
        """
        varying = statistics.columns
        fixed = (column for column in columns if not column.varies and not column.variable.missing)
        curved = curved_score(statistics, form, Constraints.none(len(varying)), 0) if test == "auto" else None
        chosen = conservative_test(statistics, test, curved)
        if dependence:
            discounted = DiscountedTest(chosen.test, statistics, dependence.among(varying), _FEWEST_EFFECTIVE_ROWS)
            chosen = chosen._replace(test=discounted)
        return cls(varying, frozenset(column.variable.name for column in fixed), chosen.test, chosen.name)

    @cached_property
    def _at(self) -> Mapping[str, int]:
        return {column.variable.name: position for position, column in enumerate(self.columns)}

    def log_p(self, statements: Sequence[ImpliedIndependence]) -> Floats:
        queries, log_p = list(map(self._query, statements)), np.full(len(statements), UNDECIDABLE)
        log_p[[bool(query) for query in queries]] = run_queries(self.test.log_p, list(filter(None, queries)))
        return log_p

    def rows_used(self, statements: Sequence[ImpliedIndependence]) -> list[int]:
        """The rows behind each of these decidable tests."""
        return run_queries(SharedRows.of(self.columns).shared, list(map(self._query, statements))).astype(int).tolist()

    def too_sparse(self, statement: ImpliedIndependence) -> bool:
        cells = math.prod(len(self.columns[at].variable.categories) for at in self._query(statement))
        return cells * _ROWS_PER_CELL > len(self.columns[0].values)

    def _query(self, statement: ImpliedIndependence) -> list[int]:
        """The statement's columns by position. Empty if one of them does not vary."""
        names = [statement.a, statement.b, *(name for name in statement.given if name not in self.constant)]
        return [self._at[name] for name in names] if all(name in self._at for name in names) else []


class TestedIndependences(NamedTuple):
    statements: list[ImpliedIndependence]
    log_p: Floats
    unsettled: list[tuple[str, str]]
    """The pairs with no edge and no statement."""


def check_implications(result: Result, names: list[str], sample: CheckedRows) -> TestedIndependences:
    """One statement for each pair of these variables with no edge. The others have no edges."""
    every = sorted(result.graph.nodes)
    at, marks = {name: position for position, name in enumerate(every)}, marks_of(result.graph, every)
    graph, unsettled = EquivalenceClass.of(result), ((at[a], at[b]) for a, b in _unsettled_edges(result))
    separator = ImpliedSeparations.of(graph.marks, result.dag is None, unsettled, graph.confounded)
    pairs = [(a, b) for a, b in combinations(sorted(at[name] for name in names), 2) if marks[a, b] == NONE]
    pairs = [pair for pair in pairs if not graph.confounded[pair]]
    if items := behind_factors(result.warnings):  # the graph leaves out their common causes
        pairs = [(a, b) for a, b in pairs if not {every[a], every[b]} & items]
    sets = {pair: given for pair in pairs if (given := separator.nearest(*pair)) is not None}

    def stated(a: int, b: int, given: frozenset[int]) -> ImpliedIndependence:
        return ImpliedIndependence(every[a], every[b], tuple(every[x] for x in sorted(given)))

    statements = [stated(*pair, given) for pair, given in sets.items()]
    ample = np.array([not sample.too_sparse(statement) for statement in statements], np.bool_)
    log_p = np.full(len(statements), UNDECIDABLE)
    log_p[ample] = sample.log_p([statements[x] for x in np.flatnonzero(ample)])
    again, listed = np.flatnonzero(log_p == UNDECIDABLE), list(sets)
    for position in again:
        pair = listed[position]
        statements[position] = stated(*pair, separator.minimal(*pair, sets[pair]))
    log_p[again] = sample.log_p([statements[x] for x in again])
    return TestedIndependences(statements, log_p, [(every[a], every[b]) for a, b in pairs if (a, b) not in sets])


def _unsettled_edges(result: Result) -> Iterator[tuple[str, str]]:
    """The edges on which the method's tests disagreed, and those in a collider of its best-guess DAG."""
    graph = result.graph
    triples = [*(result.tests.ambiguous if result.tests else ())]
    for b in graph.nodes:
        parents = [cause for cause, effect in result.dag or () if effect == b]
        triples += [(a, b, c) for a, c in combinations(parents, 2) if not graph.edge(a, c)]
    yield from ((end, b) for a, b, c in triples for end in (a, c))
    yield from ((a, b) for a, b in (result.tests.conflicts if result.tests else ()))


@dataclass(frozen=True, kw_only=True)
class Violation:
    """Two variables that the graph makes independent, given others, and the rows do not."""

    a: str
    b: str
    given: tuple[str, ...]
    strength: float
    """From 0 to 1, on the scale of a partial correlation."""
    p_value: float
    adjusted_p_value: float
    """Adjusted for all of the check's tests, by Holm's method."""
    rows: int
    kind: ViolationKind = "edge"
    suggestion: str = ""

    def __str__(self) -> str:
        given = f", given {listing(self.given, most=6)}" if self.given else ""
        p = f"< {_SMALLEST_P}" if self.p_value < _SMALLEST_P else f"= {self.p_value:.2g}"
        return f"{self.a!r} and {self.b!r} are dependent{given}: strength {self.strength:.2f}, p {p}."


class _Explanation(NamedTuple):
    """A possible cause of a violation. It holds if the pair is independent given these variables instead."""

    given: frozenset[str]
    kind: ViolationKind
    suggestion: str


_REPORTED = _Explanation(
    frozenset(),
    "association",
    "The result already reports this association. The language model denies a direct link between them.",
)


def diagnose(violations: Sequence[Violation], result: Result, sample: CheckedRows) -> tuple[Violation, ...]:
    """Add a kind and a suggestion to the violations, which come strongest first. Further tests try each kind."""
    around = {node: frozenset(result.graph.neighbours(node)) for node in result.graph.nodes}
    stronger, candidates = {node: set[str]() for node in around}, []
    for position, violation in enumerate(violations):
        a, b = violation.a, violation.b
        candidates += [
            (position, explanation) for explanation in _reorientations(violation, sorted(around[a] & around[b]), result)
        ]
        for end, other in ((a, b), (b, a)):
            candidates += [(position, _echo(violation, end, x)) for x in sorted(stronger[end] & around[other])]
            stronger[end].add(other)
    log_p = sample.log_p(
        [ImpliedIndependence(violations[at].a, violations[at].b, tuple(sorted(x.given))) for at, x in candidates]
    )
    borne_out = {at: x for (at, x), found in zip(candidates[::-1], log_p[::-1], strict=True) if _VANISHED < found <= 0}
    reported = {frozenset((pair.a, pair.b)) for pair in result.associations}
    chosen = (
        _REPORTED if frozenset((x.a, x.b)) in reported else borne_out.get(position) or _missing(x, result)
        for position, x in enumerate(violations)
    )
    return tuple(replace(x, kind=y.kind, suggestion=y.suggestion) for x, y in zip(violations, chosen, strict=True))


def _reorientations(violation: Violation, between: Sequence[str], result: Result) -> Iterator[_Explanation]:
    given = frozenset(violation.given)
    for middle in between:
        if middle in given:
            words = f"That goes when {middle!r} is not given, so both edges may point into {middle!r}."
            yield _Explanation(given - {middle}, "collider", words)
        elif all(result.graph.endpoint(end, at=middle) == "arrow" for end in (violation.a, violation.b)):
            words = f"That goes when {middle!r} is given, so one of their arrows into {middle!r} may be reversed."
            yield _Explanation(given | {middle}, "non-collider", words)


def _echo(violation: Violation, end: str, partner: str) -> _Explanation:
    change = "not given" if partner in violation.given else "given"
    words = f"That goes when {partner!r} is {change}, so it may only echo the fault between {end!r} and {partner!r}."
    return _Explanation(frozenset(violation.given) ^ {partner}, "echo", words)


def _missing(violation: Violation, result: Result) -> _Explanation:
    if not result.knowledge.constraints([violation.a, violation.b]).allowed.any():
        words = "Your knowledge rules out an edge between them: it may be wrong, or they may share a hidden cause."
        return _Explanation(frozenset(), "forbidden", words)
    return _Explanation(frozenset(), "edge", "An edge between them may be missing, or they may share a hidden cause.")
