"""What is done to continuous columns before their moments are taken: scaling, normal scores and basis expansion."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from causalweave.arrays import Floats
from causalweave.table.table import Column

SKEWED = 1.0
"""A column is far from normal if its skewness is beyond this."""
HEAVY_TAILED = 7.0
"""A column is also far from normal if its excess kurtosis is beyond this."""

Basis: TypeAlias = tuple[Callable[[Floats], Floats], ...]
"""Elementwise functions of a standardised column, such as splines. Dask must be able to pickle them."""


@dataclass(frozen=True)
class Transform:
    """Standardises each continuous column, or replaces it by its normal scores. Categorical columns are unchanged."""

    name: str
    """A study stores the moments of the transformed columns under this name."""
    ranks: Literal["skewed", "all", "none"] = "skewed"
    """The columns that are replaced by their normal scores."""
    basis: Basis = ()
    """Each function adds a column to a continuous variable's block in `Moments`, after the variable itself."""

    def apply(self, columns: Sequence[Column]) -> list[Column]:
        """The transformed columns, before any basis expansion."""
        if self.ranks == "skewed":
            return near_normal(columns)[0]
        scale = normal_scores if self.ranks == "all" else standardised
        return [column if column.categorical else replace(column, values=scale(column.values)) for column in columns]


NEAR_NORMAL = Transform("near_normal")
RANKED = Transform("ranked", "all")
STANDARDISED = Transform("standardised", "none")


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
    """The columns under `NEAR_NORMAL`, and the names of those that were replaced by their normal scores."""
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
