"""A test of independence for a time series, which always allows for each end's own past and for the calendar.

Otherwise a persistent or trending column swamps a true link in one test, and PC removes it for good. This follows the
momentary conditional independence test of Runge et al. (2019).
"""

from collections.abc import Sequence
from dataclasses import dataclass

from causalweave.arrays import Floats, Ints
from causalweave.stats.independence.multiple_testing import run_queries
from causalweave.stats.protocols import IndependenceTest
from causalweave.table.series import Series, lagged_name


@dataclass(frozen=True)
class GivenThePast:
    test: IndependenceTest
    implied: Sequence[frozenset[int]]
    """For each variable, those that every test of it is given."""

    @classmethod
    def of(cls, test: IndependenceTest, series: Series, names: Sequence[str]) -> "GivenThePast":
        index, implied = {name: at for at, name in enumerate(names)}, []
        for column, lag in map(series.split, names):
            given = [*series.calendar, lagged_name(column, lag + 1)]
            implied.append(frozenset(index[name] for name in given if name in index))
        return cls(test, implied)

    def log_p(self, queries: Ints, enough: float = 0.0) -> Floats:
        whole = [[*x, *sorted((self.implied[x[0]] | self.implied[x[1]]).difference(x))] for x in queries.tolist()]
        return run_queries(self.test.log_p, whole)
