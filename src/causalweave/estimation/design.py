"""Design matrices: columns as the features that a regression reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from causalweave.arrays import Floats, Ints
from causalweave.table.table import Column

_MOST_PRODUCTS = 100


@dataclass(frozen=True)
class Coding:
    """A continuous column is standardised. A categorical one gets an indicator for each of the `codes`."""

    codes: Sequence[int] | None = None
    mean: float = 0.0
    scale: float = 1.0

    @classmethod
    def fitted(cls, column: Column) -> "Coding":
        """For a column with no missing values. The first category that occurs is the reference."""
        if column.categorical:
            return cls(np.flatnonzero(np.bincount(column.values)).tolist()[1:])
        return cls(None, float(column.values.mean()), float(column.values.std()) if np.ptp(column.values) else 1.0)

    def __call__(self, values: Floats | Ints) -> Floats:
        """[row, feature]"""
        if self.codes is None:
            return ((values - self.mean) / self.scale)[:, None].astype(float)
        return (values[:, None] == np.array(self.codes)).astype(float)


def feature_blocks(columns: Sequence[Column]) -> list[Floats]:
    """[row, feature] for each column, in its fitted coding."""
    return [Coding.fitted(column)(column.values) for column in columns]


def design_matrix(columns: Sequence[Column], rows: int) -> Floats:
    """[row, feature]: a column of ones for the intercept, then the columns in their fitted coding."""
    return np.hstack([np.ones((rows, 1)), *feature_blocks(columns)])


def continuous_features(columns: Sequence[Column], rows: int) -> Floats:
    """[row, feature]: the continuous ones among the columns, standardised."""
    return design_matrix([column for column in columns if not column.categorical], rows)[:, 1:]


def squares_and_cubes(features: Floats) -> Floats:
    return np.hstack([features**2, features**3])


def pairwise_products(blocks: Sequence[Floats], rows: int) -> Floats:
    """Each feature times each feature of every other block. There are none if they would be too many to fit."""
    pairs, none = list(combinations(blocks, 2)), np.empty((rows, 0))
    if sum(a.shape[1] * b.shape[1] for a, b in pairs) > _MOST_PRODUCTS:
        return none
    return np.hstack([none, *(a[:, [at]] * b for a, b in pairs for at in range(a.shape[1]))])


def strata(values: Sequence[Ints], rows: int) -> Ints:
    """Each row's stratum: the combinations of category codes that occur are numbered from 0."""
    numbers: Ints = np.zeros(rows, np.int64)
    for codes in values:
        combined = numbers * (int(codes.max()) + 1) + codes
        numbers = (np.cumsum(np.bincount(combined) > 0) - 1)[combined]
    return numbers
