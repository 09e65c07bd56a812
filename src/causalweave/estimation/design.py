"""Columns as the numbers that a regression reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.table.table import Column

_MOST_PRODUCTS = 100


@dataclass(frozen=True)
class Coding:
    """A measurement in standard units, or an indicator for each category seen but the first."""

    mean: float = 0.0
    scale: float = 1.0
    categories: tuple[int, ...] | None = None

    @classmethod
    def of(cls, column: Column) -> "Coding":
        if column.categorical:
            return cls(categories=tuple(np.flatnonzero(np.bincount(column.values)).tolist()[1:]))
        return cls(float(column.values.mean()), float(column.values.std()) if np.ptp(column.values) else 1.0)

    def __call__(self, values: Floats | Ints) -> Floats:
        if self.categories is None:
            return ((values - self.mean) / self.scale)[:, None].astype(float)
        return (values[:, None] == np.array(self.categories)).astype(float)


def coded(columns: Sequence[Column], rows: int) -> Floats:
    """The columns side by side, after one of ones."""
    return np.hstack([np.ones((rows, 1)), *(Coding.of(column)(column.values) for column in columns)])


def products(blocks: Sequence[Floats]) -> Floats:
    """Each column times those of every other block. None at all where they would be too many to fit."""
    pairs, none = list(combinations(blocks, 2)), np.empty((len(blocks[0]), 0))
    if sum(a.shape[1] * b.shape[1] for a, b in pairs) > _MOST_PRODUCTS:
        return none
    return np.hstack([none, *(a[:, [at]] * b for a, b in pairs for at in range(a.shape[1]))])


def strata(values: Sequence[Ints], rows: int) -> Ints:
    """A number from 0 up for each combination of codes that occurs."""
    numbers: Ints = np.zeros(rows, np.int64)
    for codes in values:
        combined = numbers * (int(codes.max()) + 1) + codes
        numbers = (np.cumsum(np.bincount(combined) > 0) - 1)[combined]
    return numbers


def complete(columns: Sequence[Column]) -> Bools:
    return np.logical_and.reduce([column.present for column in columns])


def on_rows(columns: Sequence[Column], rows: Bools) -> list[Column]:
    """Categories keep their codes."""
    return list(columns) if rows.all() else [Column(column.variable, column.values[rows]) for column in columns]


def inverse(sums: Floats) -> Floats:
    """Of a matrix of sums of products, leaving out the directions in which columns repeat each other."""
    return np.linalg.pinv(sums, rtol=1e-11, hermitian=True).astype(float)
