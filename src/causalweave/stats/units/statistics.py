"""`Statistics` for rows in units. Relations are found within units, as in a model with fixed effects."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.stats.memory.curved_imputation import refill_along_curves
from causalweave.stats.memory.statistics import MemoryStatistics, replace_copies, sample_rows
from causalweave.stats.moments import Moments
from causalweave.stats.protocols import IndependenceTest, LocalScore, Score, Statistics
from causalweave.stats.scores.curved import Curved
from causalweave.stats.transforms import Transform, near_normal, standardised
from causalweave.stats.units.independence import TwoLevelTest
from causalweave.stats.units.missing_values import refill_in_units
from causalweave.stats.units.moments import TwoLevelScatter
from causalweave.stats.units.score import TwoLevelScore
from causalweave.table.rows import reordered, spread_runs, take_rows
from causalweave.table.sample import RowSample
from causalweave.table.table import Column
from causalweave.table.units import UnitIndex


class UnitStatistics(MemoryStatistics):
    """The moments are those of the deviations from each unit's mean. Counts would mix the units, so there are none."""

    def __init__(
        self,
        columns: Sequence[Column],
        units: UnitIndex,
        unit_level: Bools,
        level_causes: Bools,
        transformed: bool = False,
    ) -> None:
        """`unit_level` marks the columns that are constant within each unit. Where one of those is linked to a column
        that changes, it is the cause if `level_causes` marks [it, that column], and otherwise the effect.
        """
        super().__init__(columns, transformed)
        self.units, self.unit_level, self.level_causes = units, unit_level, level_causes
        self.counted = np.zeros(len(columns), np.bool_)

    @classmethod
    def of(cls, columns: Sequence[Column], units: UnitIndex, precedes: Bools, target: str | None) -> "UnitStatistics":
        """A unit-level column comes before one that changes, unless that one `precedes` it or it is the target."""
        unit_level = np.array([units.is_constant(column) for column in columns], np.bool_)
        columns = list(map(units.completed, columns))
        outcomes = precedes | (np.array([column.variable.name == target for column in columns]) & ~precedes.T)
        return cls(columns, units, unit_level, np.outer(unit_level, ~unit_level) & ~outcomes.T)

    def moments(self, transform: Transform) -> Moments:
        return self.scatter(transform).within_moments()

    def scatter(self, transform: Transform) -> TwoLevelScatter:
        return TwoLevelScatter.of(self.scaled(transform), self.units, transform.basis)

    def score(self, kind: Score) -> LocalScore:
        if not self.unit_level.any():
            return kind.of(self)
        levels = self.unit_level, self.level_causes
        between = _BetweenUnits(self.columns, self.units, *levels, self._transformed)
        return TwoLevelScore(kind.of(self), kind.of(between), self.scatter(kind.transform), *levels)

    def linear_test(self, transform: Transform) -> IndependenceTest:
        return TwoLevelTest(self.scaled(transform), self.units, transform, self.unit_level, self.level_causes)

    def sample(self) -> RowSample:
        """Unit by unit. The checks remove the means of `sample_units` themselves, since a category has no deviation."""
        return RowSample([take_rows(column, self._sampled) for column in reordered(self.columns, self.units.order)])

    def sample_units(self) -> UnitIndex:
        return self.units.on_rows(self.units.order[self._sampled])

    def with_originals(self, originals: dict[int, int]) -> Statistics:
        return UnitStatistics(replace_copies(self.columns, originals), self.units, self.unit_level, self.level_causes)

    def imputed(self, columns: Sequence[Column], order: Ints) -> "UnitStatistics":
        return UnitStatistics(columns, self.units.on_rows(order), self.unit_level, self.level_causes, transformed=True)

    def refill(
        self, filled: Sequence[Column], present: Sequence[Bools], arrows: Bools, rng: np.random.Generator
    ) -> list[Column]:
        return refill_in_units(filled, present, arrows, rng, self.units, self.unit_level)

    def refill_curved(
        self,
        curved: Curved,
        filled: Sequence[Column],
        present: Sequence[Bools],
        arrows: Bools,
        rng: np.random.Generator,
    ) -> list[Column]:
        pairs = list(zip(present, self.unit_level, strict=True))
        filled = self.refill(filled, [seen | ~fixed for seen, fixed in pairs], arrows, rng)
        return refill_along_curves(curved, filled, [seen | fixed for seen, fixed in pairs], arrows, rng, self.units)

    @cached_property
    def _sampled(self) -> Bools:
        return spread_runs(self.rows, sample_rows(len(self.columns)))

    @cached_property
    def _near_normal(self) -> tuple[list[Column], list[str]]:
        return near_normal_in_units(self.columns, self.units)


class _BetweenUnits(UnitStatistics):
    """The same table, with the moments of the units' means."""

    def moments(self, transform: Transform) -> Moments:
        return self.scatter(transform).between_moments()


def near_normal_in_units(columns: Sequence[Column], units: UnitIndex) -> tuple[list[Column], list[str]]:
    """As `near_normal`, but a column is not ranked if only its units' levels are skewed. Ranks would bend it."""
    scaled, skewed = near_normal(columns)
    for at, column in enumerate(columns):
        if column.variable.name in skewed and not units.is_constant(column):
            values = standardised(column.values)
            within = units.on_rows(column.present).contrasts(values[None, column.present])[0]
            if len(within) > 1 and not near_normal([Column(replace(column.variable, missing=0), within)])[1]:
                scaled[at] = replace(column, values=values)
                skewed.remove(column.variable.name)
    return scaled, skewed
