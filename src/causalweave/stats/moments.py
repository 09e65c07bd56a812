"""Columns as numbers, and their first and second moments: all that a linear-Gaussian model needs from the rows.

`Scatter` is the form that adds up over chunks and batches. `Moments` is the form that scores and tests read.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from causalweave.arrays import Bools, Floats, Ints
from causalweave.stats.splines import Basis, spline_of
from causalweave.table.table import Column, Variable

StoredArrays: TypeAlias = Mapping[str, NDArray[Any]]
"""What a study keeps between batches: named arrays of numbers or text, which hold no rows."""

RIDGE = 1e-6
"""Added to the variances of standardised columns that may be collinear, such as basis columns."""
STEP_CELLS = 2**20
"""The most numbers that are embedded at a time."""


class Feature(NamedTuple):
    """One column of `embed`: a continuous variable or, with a `category`, the indicator of that category."""

    variable: str
    category: str | None = None


def features_of(variables: Sequence[Variable], basis: Basis = ()) -> list[Feature]:
    """The first category is the reference, and has no feature. A basis column has its number as its `category`."""
    added = {spline.variable: [*map(str, range(len(spline)))] for spline in basis}
    return [
        Feature(x.name, category)
        for x in variables
        for category in (x.categories[1:] if x.type == "categorical" else [None, *added.get(x.name, ())])
    ]


def embed(columns: Sequence[Column], rows: slice | Bools = slice(None), basis: Basis = ()) -> Floats:
    """[feature, row] a continuous column and its basis columns, or an indicator for each category but the first."""
    blocks = []
    for column in columns:
        values = column.values[None, rows]
        if column.categorical:
            blocks.append(values == np.arange(1, len(column.variable.categories))[:, None])
        else:
            spline = spline_of(basis, column.variable.name)
            blocks += [values, spline(values[0])] if spline else [values]
    return np.concatenate(blocks, dtype=np.float64)


def offsets_of(columns: Sequence[Column], basis: Basis = ()) -> Ints:
    """Where each variable's block of features starts in `embed`, and last where they end."""
    widths = {spline.variable: 1 + len(spline) for spline in basis}
    return np.cumsum(
        [0, *(len(x.variable.categories) - 1 if x.categorical else widths.get(x.variable.name, 1) for x in columns)]
    )


def basis_depths(columns: Sequence[Column], basis: Basis) -> Ints:
    """For each feature of `embed`, its place among its variable's basis columns. It is negative for the others."""
    offsets = offsets_of(columns, basis)
    return np.arange(offsets[-1]) - np.repeat(offsets[:-1] + np.diff(offsets_of(columns)), np.diff(offsets))


def placed(values: Floats, old: Sequence[Feature], new: Sequence[Feature]) -> Floats:
    """Lay out a vector or square matrix over the old features by the new ones. Features that it lacked get 0."""
    index = {feature: at for at, feature in enumerate(old)}
    places = np.array([index.get(feature, -1) for feature in new], np.int64)
    return np.pad(values, (0, 1))[np.ix_(*[places] * values.ndim)]


@dataclass(frozen=True)
class Scatter:
    """The count, mean and scatter matrix of some rows."""

    count: int
    mean: Floats
    products: Floats
    """The products of the deviations from the mean, summed over the rows."""

    @classmethod
    def of(cls, values: Floats) -> "Scatter":
        """From [feature, row]."""
        mean = values.sum(axis=1) / max(values.shape[1], 1)
        centred = values - mean[:, None]
        return cls(values.shape[1], mean, centred @ centred.T)

    def over(self, old: Sequence[Feature], new: Sequence[Feature]) -> "Scatter":
        """Laid out by the new features, as in `placed`."""
        return Scatter(self.count, placed(self.mean, old, new), placed(self.products, old, new))

    def __add__(self, other: "Scatter") -> "Scatter":
        """The scatter of both sets of rows (Chan, Golub and LeVeque, 1979)."""
        count, gap = self.count + other.count, other.mean - self.mean
        share = other.count / max(count, 1)
        between = self.count * share * np.outer(gap, gap)
        return Scatter(count, self.mean + share * gap, self.products + other.products + between)


def dump_moments(features: Sequence[Feature], scatter: Scatter, prefix: str = "") -> StoredArrays:
    arrays = {**vars(scatter), "features": json.dumps(features)}
    return {prefix + name: np.array(value) for name, value in arrays.items()}


def load_moments(stored: StoredArrays, prefix: str = "") -> tuple[tuple[Feature, ...], Scatter]:
    features, count, mean, products = (stored[prefix + name] for name in ("features", "count", "mean", "products"))
    return tuple(Feature(*pair) for pair in json.loads(features.item())), Scatter(int(count), mean, products)


@dataclass(frozen=True)
class Moments:
    """A correlation matrix in which each variable is a block of columns that are uncorrelated among themselves.

    A continuous variable's block starts with the variable itself. Its basis columns follow, orthogonalised in order.
    """

    rows: int
    offsets: Ints  # [variable + 1] where each block starts
    correlation: Floats

    @classmethod
    def of(cls, columns: Sequence[Column], basis: Basis = ()) -> "Moments":
        """From columns with no missing values, of which the continuous ones are standardised."""
        offsets, rows = offsets_of(columns, basis), len(columns[0].values)
        sums, products = np.zeros(offsets[-1]), np.zeros((offsets[-1], offsets[-1]))
        step = max(1, STEP_CELLS // int(offsets[-1]))
        for start in range(0, rows, step):
            chunk = embed(columns, slice(start, start + step), basis)
            sums += chunk.sum(axis=1)
            products += chunk @ chunk.T
        covariance = products / rows - np.outer(sums / rows, sums / rows)
        return cls.whitened(rows, offsets, covariance, ridge=basis_depths(columns, basis) >= 0)

    @classmethod
    def whitened(cls, rows: int, offsets: Ints, covariance: Floats, ridge: bool | Bools) -> "Moments":
        """From the covariance of the embedded columns, which is overwritten. Where `ridge` it may be singular."""
        covariance[np.diag_indices_from(covariance)] += RIDGE * ridge
        spread = np.sqrt(covariance.diagonal())
        covariance /= np.outer(spread, spread)
        for block in (slice(first, last) for first, last in pairwise(offsets) if last - first > 1):
            whitener = np.linalg.inv(np.linalg.cholesky(covariance[block, block]))
            covariance[block] = whitener @ covariance[block]
            covariance[:, block] = covariance[:, block] @ whitener.T
        return cls(rows, offsets, covariance)
