"""A continuous or mixed table summarised as one correlation matrix."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.table.table import Column

SKEWED = 1.0
"""A column whose skewness is beyond this is replaced by its normal scores."""
HEAVY_TAILED = 7.0
"""And so is one whose excess kurtosis is beyond this."""
_CHUNK_CELLS = 2**23


@dataclass(frozen=True)
class Moments:
    """Each variable is a block of columns that are uncorrelated among themselves and have variance 1."""

    rows: int
    offsets: Ints  # [variable + 1] where each block starts
    correlation: Floats


def standardised(values: Floats) -> Floats:
    """Mean 0 and variance 1, whatever the units. NaN stays NaN."""
    centred = values / np.nanmax(np.abs(values))
    centred -= np.nanmean(centred)
    return centred / np.nanstd(centred)


def near_normal(column: Column) -> tuple[Column, bool]:
    """A continuous column standardised, on normal scores if it is far from normal, and whether it was."""
    if column.categorical:
        return column, False
    values, present = standardised(column.values), column.present
    seen = values[present]
    squares = seen * seen
    ranked = abs(np.mean(squares * seen)) > SKEWED or np.mean(squares * squares) - 3 > HEAVY_TAILED
    if ranked:
        from scipy.special import ndtri

        _, position, ties = np.unique(column.values[present], return_inverse=True, return_counts=True)
        values[present] = standardised(ndtri((ties.cumsum() - ties / 2) / len(seen))[position])
    return replace(column, values=values), bool(ranked)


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


def summarise(columns: Sequence[Column]) -> Moments:
    """The moments of complete columns whose continuous members are standardised."""
    widths = [len(column.variable.categories) - 1 if column.categorical else 1 for column in columns]
    offsets, rows = np.cumsum([0, *widths]), len(columns[0].values)
    sums, products = np.zeros(offsets[-1]), np.zeros((offsets[-1], offsets[-1]))
    step = max(1, _CHUNK_CELLS // int(offsets[-1]))
    for start in range(0, rows, step):
        chunk = embed(columns, slice(start, start + step))
        sums += chunk.sum(axis=1)
        products += chunk @ chunk.T
    covariance = products / rows - np.outer(sums / rows, sums / rows)
    for first, width in zip(offsets, widths, strict=False):
        block = slice(first, first + width)
        whitener = np.linalg.inv(np.linalg.cholesky(covariance[block, block]))
        covariance[block] = whitener @ covariance[block]
        covariance[:, block] = covariance[:, block] @ whitener.T
    return Moments(rows, offsets, covariance)
