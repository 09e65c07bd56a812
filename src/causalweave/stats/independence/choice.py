"""Chooses the test of conditional independence that suits a table's columns, or the one that --test names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.errors import InputError, listing
from causalweave.graph.separation import d_separated
from causalweave.stats.protocols import UNDECIDABLE, CountStatistic, IndependenceTest, Statistics, UsableRows
from causalweave.stats.scores.curved import Curved
from causalweave.stats.transforms import NEAR_NORMAL, RANKED, STANDARDISED, Transform, with_splines
from causalweave.table.table import Column

COUNT_TESTS: dict[str, CountStatistic] = {"g2": "g2", "chi2": "chi2", "g2+chi2": "g2+chi2"}
_LINEAR_TESTS = {"fisher-z": STANDARDISED, "rank": RANKED}
_LEAST_SHARE = 0.1
"""A test needs this share of the rows that have both x and y. Otherwise a nearly empty column separates any pair."""


class ChosenTest(NamedTuple):
    test: IndependenceTest
    name: str
    """As a result records it: never "auto"."""
    skewed: Sequence[str] = ()
    """The columns that it replaces by their ranks because they are skewed."""


def choose_test(statistics: Statistics, name: str, curved: Curved | None = None) -> ChosenTest:
    """The named test or, for "auto" and "mixed", the one that suits the columns' types and any curves."""
    require_suitable(statistics.columns, name)
    if curved:
        test = statistics.linear_test(curved.transform)
        if statistics.counted.any():
            test = _Mixed(test, statistics.count_test("g2+chi2"), statistics.counted)
        chosen = ChosenTest(test, "curved", curved.ranked)
    elif name in _LINEAR_TESTS:
        chosen = ChosenTest(statistics.linear_test(_LINEAR_TESTS[name]), name)
    elif statistics.counted.all():
        statistic = COUNT_TESTS.get(name, "g2+chi2")
        chosen = ChosenTest(statistics.count_test(statistic), statistic)
    else:
        test = statistics.linear_test(NEAR_NORMAL)
        if statistics.counted.any():
            test = _Mixed(test, statistics.count_test("g2+chi2"), statistics.counted)
        mixed = any(column.categorical for column in statistics.columns)
        chosen = ChosenTest(test, "mixed" if mixed else "fisher-z", statistics.skewed)
    if any(column.variable.missing for column in statistics.columns):
        return chosen._replace(test=_OnEnoughRows(chosen.test, statistics.usable_rows))
    return chosen


def conservative_test(statistics: Statistics, name: str, curved: Curved | None = None) -> ChosenTest:
    """As `choose_test`, but a dependence must show in each of the ways to test it.

    A correction for multiple testing relies on far tails. There χ² rejects too often where a category is rare, and G²
    where the table is sparse. Ranking a skewed column can straighten a relation, but it bends one that was straight.
    """
    chosen, counted = choose_test(statistics, name, curved), statistics.counted
    if chosen.name in _LINEAR_TESTS and not chosen.skewed:
        return chosen
    others: list[IndependenceTest] = [] if counted.all() else [statistics.linear_test(STANDARDISED)]
    if curved:  # a few extreme rows can make a curve, but not among ranks
        ranked = statistics.sample().run(_splines_of_ranks)
        others = [statistics.linear_test(replace(ranked, order=curved.transform.order))]
    if counted.any():
        counts = _LargestPValue([statistics.count_test("g2"), statistics.count_test("chi2")])
        others = [_Mixed(others[0], counts, counted) if others else counts]
    return chosen._replace(test=_LargestPValue([chosen.test, *others]))


def _splines_of_ranks(sample: Sequence[Column]) -> Transform:
    return with_splines([column for column in sample if column.varies], "all")


def require_suitable(columns: Sequence[Column], name: str) -> None:
    """Refuse a named test that cannot take these columns."""
    kind, unsuitable = "continuous", [x for x in columns if name in COUNT_TESTS and not x.categorical]
    if name in _LINEAR_TESTS:
        kind, unsuitable = "categorical", [x for x in columns if len(x.variable.categories) > 2]
    if unsuitable:
        raise InputError(
            f"The {name} test cannot take the {kind} columns {listing(x.variable.name for x in unsuitable)}. "
            "Leave --test at auto, or change their type in the variables file."
        )


@dataclass(frozen=True)
class Oracle:
    """d-separation in a known DAG ([a, b] means a → b) as a test. Queries number the `observed` variables."""

    arrows: Bools
    observed: Sequence[int]
    selected: Sequence[int] = ()
    """Selection variables, on which every query conditions."""

    def log_p(self, queries: Ints, enough: float = 0.0) -> Floats:
        always = np.tile(np.array(self.selected, np.int64), (len(queries), 1))
        return np.where(d_separated(self.arrows, np.hstack([np.array(self.observed)[queries], always])), 0.0, -1e9)


@dataclass(frozen=True)
class Renumbered:
    """A test whose own variables are numbered differently from the queries'."""

    test: IndependenceTest
    numbers: Ints  # [variable of the queries] its number in `test`

    def log_p(self, queries: Ints, enough: float = 0.0) -> Floats:
        return self.test.log_p(self.numbers.astype(queries.dtype)[queries], enough)


@dataclass(frozen=True)
class _Mixed:
    """Uses contingency tables where all of a query's variables are categorical, since they show interactions too."""

    linear: IndependenceTest
    on_counts: IndependenceTest
    counted: Bools

    def log_p(self, queries: Ints, enough: float = 0.0) -> Floats:
        log_p, countable = np.empty(len(queries)), self.counted[queries].all(axis=1)
        log_p[countable] = self.on_counts.log_p(queries[countable], enough)
        log_p[~countable] = self.linear.log_p(queries[~countable], enough)
        return log_p


@dataclass(frozen=True)
class _OnEnoughRows:
    """Undecidable where missing values in the conditioning set leave under `_LEAST_SHARE` of a pair's rows."""

    test: IndependenceTest
    rows: UsableRows

    def log_p(self, queries: Ints, enough: float = 0.0) -> Floats:
        log_p = np.full(len(queries), UNDECIDABLE)
        ample = self.rows.shared(queries) >= _LEAST_SHARE * self.rows.shared(queries[:, :2])
        log_p[ample] = self.test.log_p(queries[ample], enough)
        return log_p


@dataclass(frozen=True)
class _LargestPValue:
    tests: Sequence[IndependenceTest]

    def log_p(self, queries: Ints, enough: float = 0.0) -> Floats:
        return np.max([test.log_p(queries) for test in self.tests], axis=0)
