"""Additive models fitted to rows: for one family, how flexible each parent's curve is, and how well it fits.

The fit is judged by the entropy of the residuals, not by their variance. With noise that is not normal, a straight link
looks curved from its effect's side, and the variance alone would prefer that wrong direction.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.stats.additive_kernels import COLUMN_COST, CURVE_COST, columns_that_pay, least_squares_residuals
from causalweave.stats.moments import RIDGE, embed, offsets_of
from causalweave.stats.protocols import LocalScore
from causalweave.stats.splines import Basis
from causalweave.table.table import Column
from causalweave.table.units import UnitIndex

_COARSE = 0.1
"""A column is coarse, as ratings and small counts are, if one value fills this share of its rows."""
_LEAST_PROBABILITY = 0.02
_ROWS_PER_TERM = 3
_IMPOSSIBLE = -1e12
_FITS_PER_VARIABLE, _LEAST_FITS = 120, 3000
"""After this many families, a search is offered no new parents. Only a dense table gets that far."""


class AdditiveFit(NamedTuple):
    score: float
    """The log likelihood, less a penalty for its parameters."""
    normal_score: float
    """The same, if the noise is taken to be normal."""
    curves: dict[int, int]
    """The number of basis columns of each parent that has any."""
    rescaled: bool = False
    """Whether it is the fit on the child's other scale."""


@dataclass(frozen=True)
class AdditiveModels(LocalScore):
    """The fits of a table's families. As a score it is slow, so it adds only the parents that are `candidates`."""

    columns: Sequence[Column]
    """The variables, and after them each continuous one on its other scale."""
    rows: int
    """In units, the degrees of freedom within them."""
    features: Floats  # [feature, row] centred
    gram: Floats
    offsets: Ints
    lines: Ints  # [column] its features, not counting the basis columns
    resolution: Floats  # [column] as `_resolution` gives it
    twins: dict[int, int]
    """For each continuous variable, the place in `columns` of its other scale."""
    candidates: Bools
    _known: dict[tuple[int, tuple[int, ...], int], AdditiveFit] = field(default_factory=dict)

    @classmethod
    def of(
        cls, columns: Sequence[Column], basis: Basis, other_scales: dict[int, Column], units: UnitIndex | None
    ) -> "AdditiveModels":
        """The columns are transformed already, and have no missing values. With `units`, fits are within those."""
        every, count = [*columns, *other_scales.values()], len(columns)
        features = np.vstack([embed(columns, basis=basis), *(column.values for column in other_scales.values())])
        features = units.deviations(features) if units else features - features.mean(axis=1, keepdims=True)
        gram = features @ features.T / features.shape[1] + RIDGE * np.eye(len(features))
        offsets = np.append(offsets_of(columns, basis)[:-1], len(features) + np.arange(-len(other_scales), 1))
        lines, resolution = np.diff(offsets_of(every)), np.array([_resolution(column) for column in every])
        twins = {at: twin for twin, at in enumerate(other_scales, count) if resolution[at]}
        rows = units.freedom if units else features.shape[1]
        return cls(every, rows, features, gram, offsets, lines, resolution, twins, ~np.eye(count, dtype=np.bool_))

    @property
    def noise(self) -> float:
        """About the standard error of the difference between two scores."""
        return float(self.rows**0.25)

    def extend(self, children: Ints, parents: Bools) -> Floats:
        scores, most = np.full(parents.shape, _IMPOSSIBLE), max(_FITS_PER_VARIABLE * parents.shape[1], _LEAST_FITS)
        for item, child in enumerate(children.tolist()):
            own = np.flatnonzero(parents[item]).tolist()
            scores[item, child] = self.fit(child, own).score
            for other in np.flatnonzero(self.candidates[:, child] & ~parents[item]).tolist():
                if len(self._known) < most or (child, tuple(sorted([*own, other])), -1) in self._known:
                    scores[item, other] = self.fit(child, [*own, other]).score
        return scores

    def fit(self, child: int, parents: Iterable[int], straight: int = -1) -> AdditiveFit:
        """On whichever of the child's two scales fits better. `straight` is a parent that gets no curve.

        An effect that is measured on a bent scale, such as exp(x + noise), would otherwise look like a cause.
        """
        key = child, tuple(sorted(parents)), straight
        if key not in self._known:
            best = self._fit(*key)
            if key[1] and (twin := self.twins.get(child)):
                jacobian = self.fit(child, ()).score - self.fit(twin, ()).score
                other = self._fit(twin, *key[1:]) if abs(jacobian) > self.noise else None
                if other and other.score + jacobian - self.noise > best.score:
                    best = other._replace(score=other.score + jacobian - self.noise, rescaled=True)
            self._known[key] = best
        return self._known[key]

    def residuals(self, child: int, parents: Sequence[int], curves: dict[int, int]) -> Floats:
        """[the child's feature, row]"""
        members, kept = np.array(parents, np.int64), np.array([curves.get(x, 0) for x in parents], np.int64)
        return least_squares_residuals(self.gram, self.features, self.offsets, self.lines, child, members, kept)

    def _fit(self, child: int, parents: tuple[int, ...], straight: int) -> AdditiveFit:
        members, coarse = np.array(parents, np.int64), not self.resolution[child]
        kept = columns_that_pay(self.gram, self.offsets, self.lines, child, members, straight, self.rows, coarse)
        curves = {x: more for x, more in zip(parents, kept.tolist(), strict=True) if more}
        terms, added = sum(self.lines[members].tolist()), sum(curves.values())
        if _ROWS_PER_TERM * (terms + added) > self.rows:
            return AdditiveFit(_IMPOSSIBLE * len(parents), _IMPOSSIBLE * len(parents), curves)
        residuals = least_squares_residuals(self.gram, self.features, self.offsets, self.lines, child, members, kept)
        cost = len(residuals) * (0.5 * math.log(self.rows) * terms + COLUMN_COST * added) + CURVE_COST * len(curves)
        entropy = normal = _normal_entropy(residuals)
        if self.columns[child].categorical:
            entropy = -np.log(category_shares(self.columns[child], residuals)).mean()
        elif self.resolution[child]:
            entropy = min(_entropy(residuals[0], self.resolution[child]), normal)  # no shape has more than the normal
        return AdditiveFit(-self.rows * entropy - cost, -self.rows * normal - cost, curves)


def category_shares(column: Column, residuals: Floats) -> Floats:
    """The probability that a linear model of its indicators gives each row's own category."""
    fitted = embed([column]) - residuals
    shares = np.vstack([1 - fitted.sum(axis=0), fitted]).clip(_LEAST_PROBABILITY / len(fitted))
    return shares[column.values, np.arange(shares.shape[1])] / shares.sum(axis=0)


def _normal_entropy(residuals: Floats) -> float:
    """Of the normal distribution with the covariance of [feature, row]."""
    spread = residuals @ residuals.T / residuals.shape[1]
    if len(spread) == 1:
        return 0.5 * math.log(2 * math.pi * math.e * (spread.item() + RIDGE))
    return float(0.5 * np.linalg.slogdet(2 * np.pi * np.e * (spread + RIDGE * np.eye(len(spread))))[1])


def _window(rows: int) -> int:
    return max(1, round(np.sqrt(rows)))


def _resolution(column: Column) -> float:
    """The least spacing that `_entropy` should believe, given how the column was rounded. 0 if it is coarse."""
    distinct, counts = np.unique(column.values, return_counts=True)
    if column.categorical or column.variable.ordered or counts.max() >= _COARSE * len(column.values):
        return 0.0
    return float(np.median(np.diff(distinct)) * min(1, 2 * _window(len(column.values)) / counts.max()))


def _entropy(values: Floats, resolution: float) -> float:
    """From the spacings of the sorted values (Vasicek, 1976)."""
    ordered, (below, above, correction) = np.sort(values), _windows(len(values))
    return float(np.log(np.maximum(ordered[above] - ordered[below], resolution)).sum()) / len(values) + correction


@lru_cache(maxsize=4)
def _windows(rows: int) -> tuple[Ints, Ints, float]:
    """Each value's window, which shrinks in the tails, and what makes the mean log spacing an unbiased entropy."""
    places = np.arange(rows)
    reach = (np.minimum(places, places[::-1]) // 2).clip(2, max(_window(rows), 2))
    below, above = np.maximum(places - reach, 0), np.minimum(places + reach, rows - 1)
    harmonic = np.append(0, np.cumsum(1 / np.arange(1, rows + 1)))  # [n] digamma(n + 1), less a constant
    return below, above, float(harmonic[rows] - harmonic[above - below - 1].mean())
