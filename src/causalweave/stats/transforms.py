"""What is done to continuous columns before their moments are taken: scaling, normal scores and basis expansion."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from statistics import NormalDist
from typing import Literal, TypeAlias

import numpy as np

from causalweave.arrays import Floats, Ints
from causalweave.stats.splines import Basis, Spline
from causalweave.table.table import Column

SKEWED = 1.0
"""A column is far from normal if its skewness is beyond this."""
HEAVY_TAILED = 7.0
"""A column is also far from normal if its excess kurtosis is beyond this."""

Ranks: TypeAlias = Literal["skewed", "all", "none"] | frozenset[str]


@dataclass(frozen=True)
class Transform:
    """Standardises each continuous column, or replaces it by its normal scores. Categorical columns are unchanged."""

    name: str
    """A study stores the moments of the transformed columns under this name."""
    ranks: Ranks = "skewed"
    """The columns that are replaced by their normal scores: by a rule, or by name."""
    basis: Basis = ()
    """Each spline adds its columns to its variable's block in `Moments`, after the variable itself."""
    order: tuple[str, ...] = ()
    """With a basis: an order in which each variable is best explained by those before it. Tests regress in it."""
    scales: tuple[tuple[str, float, float], ...] = ()
    """The columns with a fixed mean and standard deviation, as (name, mean, deviation). Batches share them."""

    def apply(self, columns: Sequence[Column]) -> list[Column]:
        """The transformed columns, before any basis expansion."""
        if self.ranks == "skewed":
            return near_normal(columns)[0]
        return [column if column.categorical else replace(column, values=self._scaled(column)) for column in columns]

    def _scaled(self, column: Column) -> Floats:
        if self.names_as_ranked(column.variable.name):
            return normal_scores(column.values)
        for name, mean, deviation in self.scales:
            if name == column.variable.name:
                return (column.values - mean) / deviation
        return standardised(column.values)

    def places(self, columns: Sequence[Column]) -> Ints:
        """Each column's place in `order`, or -1."""
        place = {name: at for at, name in enumerate(self.order)}
        return np.array([place.get(column.variable.name, -1) for column in columns])

    def names_as_ranked(self, name: str) -> bool:
        """Whether this column is ranked whatever its skewness."""
        return self.ranks == "all" if isinstance(self.ranks, str) else name in self.ranks


NEAR_NORMAL = Transform("near_normal")
RANKED = Transform("ranked", "all")
STANDARDISED = Transform("standardised", "none")


def with_splines(columns: Sequence[Column], ranks: Ranks = "none") -> Transform:
    """The transform that gives each continuous column a spline, with knots that suit these rows."""
    transform = Transform("curved", ranks)
    scaled = [column for column in transform.apply(columns) if not column.categorical]
    return replace(transform, basis=tuple(Spline.fitted(x.variable.name, x.values) for x in scaled))


def with_fixed_scales(transform: Transform, columns: Sequence[Column]) -> Transform:
    """The transform that scales any other rows just as it does these."""
    seen = [(x.variable.name, x.values[x.present]) for x in columns if not x.categorical]
    scales = tuple((name, float(x.mean()), float(np.ptp(x) * (x / np.ptp(x)).std())) for name, x in seen)
    return replace(transform, scales=scales)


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
    scores, present = values.copy(), ~np.isnan(values)
    _, position, ties = np.unique(values[present], return_inverse=True, return_counts=True)
    scores[present] = _half_rank_quantiles(len(position))[2 * ties.cumsum() - ties - 1][position]
    return standardised(scores)


@lru_cache(maxsize=2)
def _half_rank_quantiles(rows: int) -> Floats:
    """The normal quantiles of 1, 2, ... halves of a row. Importing scipy for them would take longer."""
    lower = np.fromiter(map(NormalDist().inv_cdf, (np.arange(1, rows + 1) / (2 * rows)).tolist()), np.float64)
    return np.append(lower, -lower[-2::-1])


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
