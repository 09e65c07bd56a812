"""Count, mean and scatter: all that a linear-Gaussian model needs from rows, in a form that batches add up to."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.table.table import Column, Variable


class Feature(NamedTuple):
    """A continuous variable or, with a `category`, the number that is 1 in that category and 0 in others."""

    variable: str
    category: str | None = None


def features_of(variables: Sequence[Variable]) -> list[Feature]:
    """A variable's first category is the reference, and has none."""
    return [
        Feature(variable.name, category)
        for variable in variables
        for category in (variable.categories[1:] if variable.type == "categorical" else [None])
    ]


def placed(values: Floats, old: Sequence[Feature], new: Sequence[Feature]) -> Floats:
    """A vector or square matrix over the old features, laid out over the new ones. Those that it lacked are 0."""
    index = {feature: at for at, feature in enumerate(old)}
    places = np.array([index.get(feature, -1) for feature in new], np.int64)
    return np.pad(values, (0, 1))[np.ix_(*[places] * values.ndim)]


@dataclass(frozen=True)
class Scatter:
    count: int
    mean: Floats
    products: Floats
    """Summed over the rows, about the mean."""

    @classmethod
    def of(cls, values: Floats) -> "Scatter":
        """From [feature, row]."""
        mean = values.sum(axis=1) / max(values.shape[1], 1)
        centred = values - mean[:, None]
        return cls(values.shape[1], mean, centred @ centred.T)

    def over(self, old: Sequence[Feature], new: Sequence[Feature]) -> "Scatter":
        """See `placed`."""
        return Scatter(self.count, placed(self.mean, old, new), placed(self.products, old, new))

    def __add__(self, other: "Scatter") -> "Scatter":
        """That of both sets of rows (Chan, Golub and LeVeque, 1979)."""
        count, gap = self.count + other.count, other.mean - self.mean
        share = other.count / max(count, 1)
        between = self.count * share * np.outer(gap, gap)
        return Scatter(count, self.mean + share * gap, self.products + other.products + between)


# JOINED: A continuous or mixed table summarised as one correlation matrix.
_CHUNK_CELLS = 2**20


@dataclass(frozen=True)
class Moments:
    """Each variable is a block of columns that are uncorrelated among themselves and have variance 1."""

    rows: int
    offsets: Ints  # [variable + 1] where each block starts
    correlation: Floats


def embed(columns: Sequence[Column], rows: slice | Bools = slice(None)) -> Floats:
    """[column, row] numbers: a continuous column as it is, and an indicator for each category but the first."""
    return np.concatenate(
        [
            column.values[rows] == np.arange(1, len(column.variable.categories))[:, None]
            if column.categorical
            else column.values[None, rows]
            for column in columns
        ],
        dtype=np.float64,
    )


def offsets_of(columns: Sequence[Column]) -> Ints:
    """Where each column's block starts in `embed`, and last where they end."""
    return np.cumsum([0, *(len(column.variable.categories) - 1 if column.categorical else 1 for column in columns)])


def summarise(columns: Sequence[Column]) -> Moments:
    """The moments of complete columns whose continuous members are standardised."""
    offsets, rows = offsets_of(columns), len(columns[0].values)
    sums, products = np.zeros(offsets[-1]), np.zeros((offsets[-1], offsets[-1]))
    step = max(1, _CHUNK_CELLS // int(offsets[-1]))
    for start in range(0, rows, step):
        chunk = embed(columns, slice(start, start + step))
        sums += chunk.sum(axis=1)
        products += chunk @ chunk.T
    return whitened(rows, offsets, products / rows - np.outer(sums / rows, sums / rows))


def whitened(rows: int, offsets: Ints, covariance: Floats) -> Moments:
    """From the covariance of the embedded columns, which is overwritten."""
    spread = np.sqrt(covariance.diagonal())
    covariance /= np.outer(spread, spread)
    for block in (slice(first, last) for first, last in pairwise(offsets) if last - first > 1):
        whitener = np.linalg.inv(np.linalg.cholesky(covariance[block, block]))
        covariance[block] = whitener @ covariance[block]
        covariance[:, block] = covariance[:, block] @ whitener.T
    return Moments(rows, offsets, covariance)
