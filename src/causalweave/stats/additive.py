"""Additive models fitted to rows: for one family, how flexible each parent's curve is, and how well it fits.

The fit is judged by the entropy of the residuals, not by their variance. With noise that is not normal, a straight link
looks curved from its effect's side, and the variance alone would prefer that wrong direction.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.stats.moments import RIDGE, embed, offsets_of
from causalweave.stats.protocols import LocalScore
from causalweave.stats.splines import Basis
from causalweave.table.table import Column
from causalweave.table.units import UnitIndex

_CURVE_COST, _COLUMN_COST = 4.0, 2.0
"""In log likelihood: what a link pays for being curved at all, and for each of its basis columns."""
_COARSE = 0.1
"""A column is coarse, as ratings and small counts are, if one value fills this share of its rows."""
_LEAST_PROBABILITY = 0.02
_ROWS_PER_TERM = 3
_IMPOSSIBLE = -1e12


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
        scores = np.full(parents.shape, _IMPOSSIBLE)
        for item, child in enumerate(children.tolist()):
            own = np.flatnonzero(parents[item]).tolist()
            scores[item, child] = self.fit(child, own).score
            for other in np.flatnonzero(self.candidates[:, child] & ~parents[item]).tolist():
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
        own, terms = self._places({child: 0}), self._places({parent: curves.get(parent, 0) for parent in parents})
        slopes = np.linalg.solve(self.gram[terms][:, terms], self.gram[terms][:, own])
        return self.features[own] - slopes.T @ self.features[terms]

    def _places(self, curves: dict[int, int]) -> list[int]:
        starts, lines = self.offsets, self.lines
        return [at for x, more in curves.items() for at in range(starts[x], starts[x] + lines[x] + more)]

    def _fit(self, child: int, parents: tuple[int, ...], straight: int) -> AdditiveFit:
        """Every parent starts with its whole basis. Each in turn then keeps as much of it as pays."""
        curves = {x: int(self.offsets[x + 1] - self.offsets[x] - self.lines[x]) * (x != straight) for x in parents}
        for parent in parents:
            curves[parent] = curves[parent] and self._columns_that_pay(child, parent, curves)
        curves, residuals = {x: more for x, more in curves.items() if more}, self.residuals(child, parents, curves)
        terms, added = int(self.lines[list(parents)].sum()), sum(curves.values())
        if _ROWS_PER_TERM * (terms + added) > self.rows:
            return AdditiveFit(_IMPOSSIBLE * len(parents), _IMPOSSIBLE * len(parents), curves)
        cost = len(residuals) * (0.5 * np.log(self.rows) * terms + _COLUMN_COST * added) + _CURVE_COST * len(curves)
        spread = residuals @ residuals.T / residuals.shape[1] + RIDGE * np.eye(len(residuals))
        entropy = normal = 0.5 * np.linalg.slogdet(2 * np.pi * np.e * spread)[1]
        if self.columns[child].categorical:
            entropy = -np.log(category_shares(self.columns[child], residuals)).mean()
        elif self.resolution[child]:
            entropy = min(_entropy(residuals[0], self.resolution[child]), normal)  # no shape has more than the normal
        return AdditiveFit(-self.rows * entropy - cost, -self.rows * normal - cost, curves)

    def _columns_that_pay(self, child: int, parent: int, curves: dict[int, int]) -> int:
        """A coarse or categorical child levels off at its ends, so its curve must explain more than the line does."""
        width, most = self.lines[child], curves[parent]
        places = self._places({x: more for x, more in curves.items() if x != parent} | {parent: most, child: 0})
        factor = np.linalg.cholesky(self.gram[places][:, places])[-width:]
        # With the child last, each of the parent's columns lowers the child's covariance by one outer product.
        loadings = np.linalg.solve(factor[:, -width:], factor[:, -width - most - 1 : -width])
        left = np.append(np.square(loadings).sum(axis=0)[::-1].cumsum()[::-1], 0)
        gains = -0.5 * self.rows * np.log1p(left)
        net = (
            gains[1:] - gains[1] - width * _COLUMN_COST * np.arange(most + 1) - _CURVE_COST * (np.arange(most + 1) > 0)
        )
        best = int(net.argmax())
        return best if self.resolution[child] or net[best] > gains[1] - gains[0] else 0


def category_shares(column: Column, residuals: Floats) -> Floats:
    """The probability that a linear model of its indicators gives each row's own category."""
    fitted = embed([column]) - residuals
    shares = np.vstack([1 - fitted.sum(axis=0), fitted]).clip(_LEAST_PROBABILITY / len(fitted))
    return shares[column.values, np.arange(shares.shape[1])] / shares.sum(axis=0)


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
    return float(np.log(np.maximum(ordered[above] - ordered[below], resolution)).mean()) + correction


@lru_cache(maxsize=4)
def _windows(rows: int) -> tuple[Ints, Ints, float]:
    """Each value's window, which shrinks in the tails, and what makes the mean log spacing an unbiased entropy."""
    from scipy.special import digamma

    places = np.arange(rows)
    reach = (np.minimum(places, places[::-1]) // 2).clip(2, max(_window(rows), 2))
    below, above = np.maximum(places - reach, 0), np.minimum(places + reach, rows - 1)
    return below, above, float(digamma(rows + 1) - digamma(above - below).mean())
