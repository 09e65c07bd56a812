"""Rows that come in units, such as patients or firms: means over each unit, and deviations from them."""

from dataclasses import dataclass, replace

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.table.table import Column


@dataclass(frozen=True)
class UnitIndex:
    """Which unit each row belongs to. Every unit has a row. Arrays of values are [feature, row]."""

    codes: Ints  # [row]
    sizes: Ints  # [unit] its number of rows

    @classmethod
    def of(cls, codes: Ints) -> "UnitIndex":
        _, dense, sizes = np.unique(codes, return_inverse=True, return_counts=True)
        return cls(dense, sizes)

    @property
    def count(self) -> int:
        return len(self.sizes)

    @property
    def freedom(self) -> int:
        """The degrees of freedom that are left once each unit's mean is removed."""
        return len(self.codes) - self.count

    @property
    def order(self) -> Ints:
        """The rows unit by unit, and in the table's order within each."""
        return np.argsort(self.codes, kind="stable")

    @property
    def first_rows(self) -> Ints:
        return self.order[self.sizes.cumsum() - self.sizes]

    def on_rows(self, rows: Bools | Ints) -> "UnitIndex":
        return UnitIndex.of(self.codes[rows])

    def sums(self, values: Floats) -> Floats:
        """[feature, unit]"""
        return np.array([np.bincount(self.codes, x, self.count) for x in values], float).reshape(-1, self.count)

    def means(self, values: Floats) -> Floats:
        """[feature, unit]"""
        return self.sums(values) / self.sizes

    def deviations(self, values: Floats) -> Floats:
        """Each value less its unit's mean."""
        return values - self.means(values)[:, self.codes]

    def contrasts(self, values: Floats) -> Floats:
        """[feature, degree of freedom] Helmert contrasts: each row against the earlier rows of its unit.

        They have the same products as `deviations`. Unlike those, they are uncorrelated if a unit's rows are.
        """
        centred = self.deviations(values)[:, self.order]
        earlier = np.arange(len(self.codes)) - np.repeat(self.sizes.cumsum() - self.sizes, self.sizes)
        before = centred.cumsum(axis=1) - centred  # each unit's deviations add up to 0, so the sum starts afresh
        later = earlier > 0
        return (earlier * centred - before)[:, later] / np.sqrt(earlier * (earlier + 1))[later]

    def changes(self, values: Floats) -> Floats:
        """[feature, degree of freedom] the change from each row to its unit's next."""
        order = self.order
        return np.diff(values[:, order])[:, np.diff(self.codes[order]) == 0]

    def is_constant(self, column: Column) -> bool:
        """Whether no unit has two different values of the column."""
        present = column.present
        return bool((self.filled(column).values[present] == column.values[present]).all())

    def filled(self, column: Column) -> Column:
        """The column with one of each unit's values in all of that unit's rows. Missing if the unit has none."""
        present, own = column.present, np.full(self.count, -1 if column.categorical else np.nan, column.values.dtype)
        own[self.codes[present]] = column.values[present]
        spread = Column(column.variable, own[self.codes])
        return replace(spread, variable=replace(column.variable, missing=int((~spread.present).sum())))

    def completed(self, column: Column) -> Column:
        """A unit-level column is often written in a unit's first row alone, so its value fills the unit's others."""
        return self.filled(column) if column.variable.missing and self.is_constant(column) else column

    def hold_out(self, target: Column, share: float, seed: int) -> Bools:
        """The rows of a random share of the units that have a target. Each of its categories stays in the others."""
        units = np.random.default_rng(seed).permutation(np.unique(self.codes[target.present]))
        held = np.isin(self.codes, units[: min(round(share * len(units)), len(units) - 1)])
        for code in range(len(target.variable.categories)):
            if (rows := target.values == code).any() and held[rows].all():
                held &= self.codes != self.codes[rows].min()
        return held
