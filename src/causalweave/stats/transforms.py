"""JOINED: write a docstring."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from causalweave.arrays import Floats
from causalweave.table.table import Column

SKEWED = 1.0
"""A column whose skewness is beyond this is replaced by its normal scores."""
HEAVY_TAILED = 7.0
"""And so is one whose excess kurtosis is beyond this."""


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
