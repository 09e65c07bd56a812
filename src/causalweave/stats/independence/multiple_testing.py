"""What many tests of independence say together, and how strong each dependence is."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from causalweave.arrays import Floats, Ints
from causalweave.stats.independence.choice import MixedTest, choose_test
from causalweave.stats.independence.contingency import ContingencyTest
from causalweave.stats.independence.partial_correlation import PartialCorrelationTest
from causalweave.stats.memory.count_test import Categories
from causalweave.stats.protocols import IndependenceTest
from causalweave.stats.transforms import standardised
from causalweave.table.table import Column


@dataclass(frozen=True)
class _Unanimous:
    """The largest of several tests' p-values."""

    tests: Sequence[IndependenceTest]

    def log_p(self, queries: Ints, enough: float = 0.0) -> Floats:
        return np.max([test.log_p(queries) for test in self.tests], axis=0)


def cautious_test(columns: Sequence[Column], name: str) -> tuple[IndependenceTest, str]:
    """As `choose_test`, but a dependence must show in each of the ways to test it.

    A correction for many tests leans on far tails. There χ² rejects too often where a category is rare, and G² where
    the rows are spread thinly. Ranking a skewed column can straighten a relation, but it bends one that was straight.
    """
    test, name, skewed = choose_test(columns, name)
    if name in ("fisher-z", "rank") and not skewed:
        return test, name
    counted = [column for column in columns if column.categorical]
    if not counted:
        return _Unanimous([test, _unranked(columns)]), name
    categories = Categories.of(counted)
    counts = _Unanimous([ContingencyTest(categories, "g2"), ContingencyTest(categories, "chi2")])
    if len(counted) == len(columns):
        return _Unanimous([test, counts]), name
    categorical = np.array([column.categorical for column in columns])
    mixed = MixedTest(_unranked(columns), counts, np.where(categorical, categorical.cumsum() - 1, -1))
    return _Unanimous([test, mixed]), name


def _unranked(columns: Sequence[Column]) -> PartialCorrelationTest:
    return PartialCorrelationTest.of(
        [x if x.categorical else replace(x, values=standardised(x.values)) for x in columns]
    )


def run_queries(run: Callable[[Ints], Floats | Ints], queries: Sequence[Sequence[int]]) -> Floats:
    """Run queries of any lengths through a function that takes those of one length."""
    by_length, found = defaultdict(list), np.empty(len(queries))
    for position, query in enumerate(queries):
        by_length[len(query)].append(position)
    for positions in by_length.values():
        found[positions] = run(np.array([queries[position] for position in positions], np.int16))
    return found


def holm(log_p: Floats) -> Floats:
    """Holm's (1979) adjusted log p-values. They hold however the tests depend on each other."""
    order, adjusted = np.argsort(log_p), np.empty(len(log_p))
    adjusted[order] = np.maximum.accumulate(log_p[order] + np.log(np.arange(len(log_p), 0, -1)))
    return np.minimum(adjusted, 0)


def effect_size(log_p: float, rows: int, given: int) -> float:
    """The size of the partial correlation to which Fisher's z would give this p-value on as many rows."""
    from scipy.special import ndtri_exp

    return math.tanh(-ndtri_exp(log_p - math.log(2)) / math.sqrt(max(rows - given - 3, 1)))
