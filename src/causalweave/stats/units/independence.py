"""The test of partial correlation for rows in units."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.stats.independence.chi_square import log_chi_square_tail
from causalweave.stats.independence.curved import along_curves
from causalweave.stats.independence.partial_correlation import PartialCorrelationTest
from causalweave.stats.protocols import UNDECIDABLE, IndependenceTest
from causalweave.stats.transforms import Transform
from causalweave.stats.units.moments import TwoLevelScatter
from causalweave.table.rows import complete_rows, on_rows
from causalweave.table.table import Column
from causalweave.table.units import UnitIndex

_FEWEST_UNITS = 4


@dataclass(frozen=True)
class TwoLevelTest:
    """Two variables that change are tested within units. A pair with a unit-level variable gets one row for each unit.

    With missing values, the units' means are taken anew over the rows that a query can use.
    """

    columns: Sequence[Column]
    units: UnitIndex
    transform: Transform
    unit_level: Bools  # [variable]
    level_causes: Bools  # [a, b] a is a unit-level variable that may cause b, which changes

    def log_p(self, queries: Ints, enough: float = 0.0) -> Floats:
        if any(column.variable.missing for column in self.columns):
            return np.array([self._on_complete_rows(query) for query in queries], np.float64)
        log_p, x, y = np.empty(len(queries)), queries[:, 0], queries[:, 1]
        within, across = ~(self.unit_level[x] | self.unit_level[y]), self.level_causes[x, y] | self.level_causes[y, x]
        if within.any():
            log_p[within] = self._within.log_p(queries[within], enough)
        if (between := ~within & ~across).any():
            log_p[between] = self._between.log_p(queries[between], enough)
        log_p[across] = [self._across(query) for query in queries[across]]
        return log_p

    @cached_property
    def _scatter(self) -> TwoLevelScatter:
        return TwoLevelScatter.of(self.columns, self.units, self.transform.basis)

    @cached_property
    def _within(self) -> IndependenceTest:
        return along_curves(PartialCorrelationTest.on(self._scatter.within_moments()), self.columns, self.transform)

    @cached_property
    def _between(self) -> IndependenceTest:
        return along_curves(PartialCorrelationTest.on(self._scatter.between_moments()), self.columns, self.transform)

    def _across(self, query: Ints) -> float:
        """A unit-level variable against one that changes."""
        cause, child = query[:2].tolist() if self.unit_level[query[0]] else query[1::-1].tolist()
        scatter, variables, given = self._scatter, np.arange(len(self.columns)), np.zeros_like(self.unit_level)
        given[query[2:]] = True
        tested, levels = variables == cause, given & self.unit_level
        widths = [int((scatter.features(x) & scatter.own).sum()) for x in (tested, variables == child, levels)]
        if scatter.units < widths[0] + widths[2] + _FEWEST_UNITS:
            return UNDECIDABLE
        statistic = scatter.level_evidence(child, (given & ~levels)[None], levels, tested)[0]
        return log_chi_square_tail(statistic, widths[0] * widths[1])

    def _on_complete_rows(self, query: Ints) -> float:
        if not self.unit_level[query[:2]].any():
            query = query[~self.unit_level[query]]  # the units' means stand for these, missing or not
        columns = [self.columns[at] for at in query.tolist()]
        if not (rows := complete_rows(columns)).any():
            return UNDECIDABLE
        levels = self.unit_level[query], self.level_causes[np.ix_(query, query)]
        own = TwoLevelTest(on_rows(columns, rows), self.units.on_rows(rows), self.transform, *levels)
        query = np.arange(len(query), dtype=query.dtype)
        if own.level_causes[:2, :2].any():
            return own._across(query)
        return float((own._between if own.unit_level[:2].any() else own._within).log_p(query[None])[0])
