"""A test of independence whose evidence is discounted to each pair's effective number of rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from causalweave.arrays import Floats, Ints
from causalweave.parallel import kernel
from causalweave.stats.independence.chi_square import log_chi_square_tail
from causalweave.stats.protocols import UNDECIDABLE, IndependenceTest, Statistics
from causalweave.table.table import Column

_SPENT_ROWS = 3
"""The rows that Fisher's z spends, which matters once few effective ones are left."""


@dataclass(frozen=True)
class DiscountedTest:
    """Divides a test's χ² statistic by the pair's inflation (Rao and Scott, 1981)."""

    test: IndependenceTest
    statistics: Statistics
    inflation: Floats  # [x, y]
    fewest_rows: float = 0.0
    """A pair with fewer effective rows than this is undecidable."""

    def log_p(self, queries: Ints, enough: float = 0.0) -> Floats:
        # Discounting only raises a p-value, so whatever the test skips would be skipped here too.
        log_p, rows = self.test.log_p(queries, enough), self.statistics.rows
        effective = rows / self.inflation[queries[:, 0], queries[:, 1]]
        if (changed := (effective < rows) & (log_p < 0)).any():
            shares = np.maximum(effective[changed] - _SPENT_ROWS, 1) / (rows - _SPENT_ROWS)
            log_p[changed] = _discounted(log_p[changed], self._freedom(queries[changed]), shares)
        return np.where(effective < self.fewest_rows, UNDECIDABLE, log_p)

    def _freedom(self, queries: Ints) -> Ints:
        """Each test's degrees of freedom. Empty strata make this too large, which errs towards independence."""
        levels = _levels(self.statistics.columns)[queries]
        strata = np.where(self.statistics.counted[queries].all(axis=1), levels[:, 2:].prod(axis=1), 1)
        return np.minimum((levels[:, :2] - 1).prod(axis=1) * strata, self.statistics.rows).astype(np.int64)


def _levels(columns: Sequence[Column]) -> Floats:
    return np.array([max(len(column.variable.categories), 2) for column in columns], np.float64)


@kernel
def _discounted(log_p: Floats, freedom: Ints, shares: Floats) -> Floats:
    """The tail of χ² at that share of the statistic, which is found from its own tail by bisection."""
    out = np.empty(len(log_p))
    for item in range(len(log_p)):
        low, high = 0.0, 3.0 * freedom[item] - 4.0 * log_p[item]
        for _ in range(40):
            middle = (low + high) / 2
            if log_chi_square_tail(middle, freedom[item]) > log_p[item]:
                low = middle
            else:
                high = middle
        out[item] = log_chi_square_tail(shares[item] * high, freedom[item])
    return out
