"""A continuous or mixed table summarised as one correlation matrix."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.table.table import Column

SKEWED = 1.0
"""A column whose skewness is beyond this is replaced by its normal scores."""
HEAVY_TAILED = 7.0
"""And so is one whose excess kurtosis is beyond this."""
_CHUNK_CELLS = 2**20


@dataclass(frozen=True)
class Moments:
    """Each variable is a block of columns that are uncorrelated among themselves and have variance 1."""

    rows: int
    offsets: Ints  # [variable + 1] where each block starts
    correlation: Floats


def standardised(values: Floats) -> Floats:
    """Mean 0 and variance 1, whatever the units. NaN stays NaN."""
    present = ~np.isnan(values)
    seen = slice(None) if present.all() else present
    centred = values / np.abs(values[seen]).max()
    centred -= centred[seen].mean()
    centred /= np.sqrt(np.square(centred[seen]).mean())
    return centred


def normal_scores(values: Floats) -> Floats:
    """The normal quantile of each value's mid-rank, standardised. NaN stays NaN."""
    from scipy.special import ndtri

    scores, present = values.copy(), ~np.isnan(values)
    _, position, ties = np.unique(values[present], return_inverse=True, return_counts=True)
    scores[present] = ndtri((ties.cumsum() - ties / 2) / len(position))[position]
    return standardised(scores)


def far_from_normal(skewness: float, kurtosis: float) -> bool:
    return abs(skewness) > SKEWED or kurtosis - 3 > HEAVY_TAILED


def near_normal(columns: Sequence[Column]) -> tuple[list[Column], list[str]]:
    """The columns with the continuous ones standardised, and the names of those that took normal scores instead."""
    scaled, skewed = list(columns), []
    for index, column in enumerate(columns):
        if not column.categorical:
            values = standardised(column.values)
            seen = values[column.present] if column.variable.missing else values
            squares = seen * seen
            if far_from_normal(float(np.mean(squares * seen)), float(np.mean(squares * squares))):
                values = normal_scores(column.values)
                skewed.append(column.variable.name)
            scaled[index] = replace(column, values=values)
    return scaled, skewed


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
