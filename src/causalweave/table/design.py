"""Design matrices: the one place where a column becomes the numbers that a regression or a covariance matrix reads.

A continuous column gives one feature. A categorical column gives an indicator (0 or 1) for each of some categories.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from causalweave.arrays import Bools, Floats, Ints
from causalweave.table.table import Column, Variable

_MOST_PRODUCTS = 100


class Feature(NamedTuple):
    """A continuous variable or, with a `category`, the indicator of that category."""

    variable: str
    category: str | None = None


@dataclass(frozen=True)
class Coding:
    """How one column becomes features. It is kept, so that other rows can be coded in the same way."""

    codes: Sequence[int] | None = None
    """The categories that get an indicator. None for a continuous column."""
    mean: float = 0.0
    scale: float = 1.0

    @classmethod
    def declared(cls, variable: Variable) -> "Coding":
        """The same for any rows: numbers as they are, or an indicator for each category but the first."""
        return cls(range(1, len(variable.categories)) if variable.type == "categorical" else None)

    @classmethod
    def fitted(cls, column: Column) -> "Coding":
        """For a column with no missing values: standardised, or indicators of all categories seen but the first."""
        if column.categorical:
            return cls(np.flatnonzero(np.bincount(column.values)).tolist()[1:])
        return cls(None, float(column.values.mean()), float(column.values.std()) if np.ptp(column.values) else 1.0)

    def unscaled(self, values: NDArray[Any]) -> NDArray[Any]:
        """[feature, row], before the mean and the scale are applied."""
        return values[None] if self.codes is None else values == np.array(self.codes, np.int64)[:, None]

    def __call__(self, values: NDArray[Any]) -> Floats:
        """[row, feature]"""
        return np.ascontiguousarray((self.unscaled(values).T - self.mean) / self.scale, np.float64)


def embed(columns: Sequence[Column], rows: slice | Bools = slice(None)) -> Floats:
    """[feature, row] in the declared coding, so that sums over different chunks or batches can be added."""
    return np.concatenate([Coding.declared(x.variable).unscaled(x.values[rows]) for x in columns], dtype=np.float64)


def features_of(variables: Sequence[Variable]) -> list[Feature]:
    """The names of the features that `embed` gives, in its order."""
    features = []
    for variable in variables:
        codes = Coding.declared(variable).codes
        labels = [None] if codes is None else [variable.categories[code] for code in codes]
        features += [Feature(variable.name, label) for label in labels]
    return features


def offsets_of(columns: Sequence[Column]) -> Ints:
    """Where each column's features start in `embed`, followed by the total number of features."""
    codings = (Coding.declared(column.variable) for column in columns)
    return np.cumsum([0, *(1 if coding.codes is None else len(coding.codes) for coding in codings)])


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


def complete_rows(columns: Sequence[Column]) -> Bools:
    """The rows with no missing value in any of the columns."""
    return np.logical_and.reduce([column.present for column in columns])


def on_rows(columns: Sequence[Column], rows: Bools | Ints) -> list[Column]:
    """The columns on some of their rows. Unlike in `take_rows`, categories keep their codes."""
    return [Column(column.variable, column.values[rows]) for column in columns]
