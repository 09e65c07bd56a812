"""The moments of a continuous or mixed study, about each batch's own means so that shifts cannot look like links."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from causalweave.arrays import Floats, Ints
from causalweave.stats.independence.chi_square import log_chi_square_tail
from causalweave.stats.moments import (
    Feature,
    Moments,
    Scatter,
    StoredArrays,
    dump_moments,
    embed,
    features_of,
    load_moments,
    placed,
)
from causalweave.stats.transforms import HEAVY_TAILED, near_normal, normal_scores, standardised
from causalweave.table.drift import robust_spread
from causalweave.table.table import Column

MOST_REGIMES = 24
_MOST_PRODUCTS = 2**21
"""A wide table gets fewer regimes, down to three."""
_NULL = 1e-9
_EXACT = 1e-6
"""A child with less of its variance unexplained is an exact function of its parents, up to rounding."""
_SIGNIFICANT, _UNCONVINCING = np.log(1e-3), np.log(0.01)
_NOTICEABLE = 0.05
"""Spreads and slopes shift if twice the log likelihood ratio passes this much per row. Heavy tails alone do not."""
_STORED = ("units", "ranked", "within", "freedom")


@dataclass(frozen=True)
class Regimes:
    """A regime is a batch or, past `MOST_REGIMES`, several whose covariances are alike."""

    features: tuple[Feature, ...]
    units: Floats  # [feature] what its values are divided by; 0 until it has varied
    ranked: Floats  # [feature] 1 if it is skewed, and so is replaced by its normal scores within each batch
    total: Scatter  # of the values, as if there were no batches
    within: Floats  # their products about their own batch's means
    freedom: Ints  # [regime] degrees of freedom: its rows less its batches
    products: Floats  # [regime, feature, feature] as `within`, but with normal scores

    @classmethod
    def load(cls, stored: StoredArrays) -> "Regimes":
        """From the result of `dump`, or from nothing before the first batch."""
        if not stored:
            none, square = np.empty(0), np.empty((0, 0))
            return cls((), none, none, Scatter(0, none, square), square, np.empty(0, np.int64), np.empty((0, 0, 0)))
        features, total = load_moments(stored)
        return cls(features, total=total, products=stored["regimes"], **{name: stored[name] for name in _STORED})

    def dump(self) -> StoredArrays:
        arrays = {name: getattr(self, name) for name in _STORED}
        return {**dump_moments(self.features, self.total), **arrays, "regimes": self.products}

    def adding(self, columns: Sequence[Column]) -> "Regimes":
        """With a batch that has no missing values, and whose categories are numbered as the study's."""
        features, values = features_of([column.variable for column in columns]), embed(columns)
        units, ranked = (placed(x, self.features, features) for x in (self.units, self.ranked))
        by_name, scored = {column.variable.name: column for column in columns}, np.zeros_like(values)
        was_constant = units == 0
        for at, feature in enumerate(features):
            varies = np.ptp(values[at]) > 0
            if varies and not units[at]:
                units[at] = np.abs(values[at] - values[at].mean()).max()
                ranked[at] = bool(near_normal([by_name[feature.variable]])[1])
            values[at] = values[at] / units[at] if units[at] else 0.0
            if varies and feature.category is None:
                scored[at] = normal_scores(values[at]) if ranked[at] else _without_outliers(values[at])
            elif varies:
                scored[at] = values[at]
        batch, total = Scatter.of(values), self.total.over(self.features, features)
        # A continuous column's value from before it first varied was not kept, so it must not count as a shift.
        unknown = was_constant & np.array([feature.category is None for feature in features], np.bool_)
        total = replace(total, mean=np.where(unknown, batch.mean, total.mean))
        within = placed(self.within, self.features, features) + batch.products
        products = [*(placed(x, self.features, features) for x in self.products), Scatter.of(scored).products]
        regimes = _merged([*self.freedom.tolist(), batch.count - 1], products)
        return Regimes(tuple(features), units, ranked, total + batch, within, *regimes)

    def places(self, names: Sequence[str]) -> list[int]:
        return [at for name in names for at, feature in enumerate(self.features) if feature.variable == name]

    def moments(self, names: Sequence[str]) -> Moments:
        """The pooled moments of these variables, each of which has varied within some batch."""
        freedom = int(self.freedom.sum())
        covariance, blocks = self.products.sum(axis=0) / freedom, []
        for places in (self.places([name]) for name in names):
            variances, axes = np.linalg.eigh(covariance[np.ix_(places, places)])
            kept = variances > _NULL * variances.max()
            blocks.append(np.zeros((kept.sum(), len(covariance))))
            blocks[-1][:, places] = (axes[:, kept] / np.sqrt(variances[kept])).T
        whitener = np.concatenate(blocks)
        return Moments(freedom + 1, np.cumsum([0, *map(len, blocks)]), whitener @ covariance @ whitener.T)

    def shifts(self, child: str, parents: Sequence[str], log_alpha: float) -> bool:
        """Whether batches differ, given the parents, in the child's mean, or a continuous child's spread or slopes."""
        own, given = self.places([child]), self.places(parents)
        batches, spare = self.total.count - int(self.freedom.sum()), int(self.freedom.sum()) - len(given)
        if batches < 2 or spare <= len(own):
            return False
        apart, pooled = (_residual(x, own, given) for x in (self.within, self.total.products))
        if np.trace(pooled) < _EXACT * np.trace(self.total.products[np.ix_(own, own)]):
            return False
        statistic = (spare + (batches - len(own)) / 2 - 1) * _log_ratio(pooled, apart)
        if log_chi_square_tail(statistic, len(own) * (batches - 1)) < log_alpha:
            return True
        spares, sums = self.freedom - len(given), np.array([_residual(x, own, given)[0, 0] for x in self.products])
        used = (spares > 10) & (sums > _NULL * sums.sum())
        if self.features[own[0]].category is not None or used.sum() < 2:
            return False
        together = _residual(self.products[used].sum(axis=0), own, given)[0, 0] / (
            self.freedom[used].sum() - len(given)
        )
        statistic = float(spares[used] @ np.log(together * spares[used] / sums[used]))
        log_p = log_chi_square_tail(statistic, (int(used.sum()) - 1) * (len(given) + 1))
        return log_p < log_alpha and statistic > _NOTICEABLE * spares[used].sum()

    def explained_by_shifts(self, a: str, b: str, others: Sequence[str]) -> bool:
        """Whether a link between a and b goes away once each regime has its own slopes on the others.

        A regime in which one of the others is constant cannot adjust for it, and so is left out.
        """
        first, second, given = self.places([a]), self.places([b]), self.places(others)
        if len(self.freedom) < 2 or not given:
            return False
        variances = np.diagonal(self.products, axis1=1, axis2=2)
        live = np.all([variances[:, self.places([name])].sum(axis=1) > 0 for name in others], axis=0)
        spare = int(np.maximum(self.freedom[live] - len(given), 0).sum())
        if spare <= len(first + second):
            return False
        pooled = _residual(self.products.sum(axis=0), first + second, given)
        apart = np.sum([_residual(x, first + second, given) for x in self.products[live]], axis=0)
        slopes = (len(self.freedom) - 1) * len(given) * len(first + second)
        if live.all() and log_chi_square_tail(spare * _log_ratio(pooled, apart), slopes) > _SIGNIFICANT:
            return False
        own, other = list(range(len(first))), list(range(len(first), len(apart)))
        before, after = (_log_ratio(x[np.ix_(own, own)], _residual(x, own, other)) for x in (pooled, apart))
        # A merged regime still holds some of the shift, so a link that nearly vanishes goes too.
        unconvincing = log_chi_square_tail(spare * after, len(first) * len(second)) > _UNCONVINCING
        return after < before / (4 if unconvincing else 10)


def _without_outliers(values: Floats) -> Floats:
    """Rescaled normal scores, if a column that was near normal has outliers that would outweigh every other batch."""
    spread, heavy = robust_spread(values), np.mean(standardised(values) ** 4) - 3 > HEAVY_TAILED
    return spread * normal_scores(values) if heavy and spread else values


def _residual(products: Floats, own: list[int], given: list[int]) -> Floats:
    across = products[np.ix_(given, own)]
    slopes = np.linalg.lstsq(products[np.ix_(given, given)], across, rcond=_NULL)[0] if given else across
    return products[np.ix_(own, own)] - across.T @ slopes


def _log_ratio(larger: Floats, smaller: Floats) -> float:
    """The log ratio of the determinants, leaving out the directions in which neither varies."""
    floor = (_NULL * np.abs(larger).max() + _NULL**2) * np.eye(len(larger))
    return max(0.0, float(np.linalg.slogdet(larger + floor)[1] - np.linalg.slogdet(smaller + floor)[1]))


def _merged(freedom: list[int], products: list[Floats]) -> tuple[Ints, Floats]:
    while len(freedom) > min(MOST_REGIMES, max(3, _MOST_PRODUCTS // products[0].size)):
        i, j = _most_alike(freedom, products)
        freedom[i], products[i] = freedom[i] + freedom.pop(j), products[i] + products.pop(j)
    return np.array(freedom), np.array(products)


def _most_alike(freedom: list[int], products: list[Floats]) -> tuple[int, int]:
    spread = np.sqrt(np.sum(products, axis=0).diagonal() + _NULL)
    shapes = [x / rows / np.outer(spread, spread) for x, rows in zip(products, freedom, strict=True)]
    losses = {
        (i, j): float(np.square(shapes[i] - shapes[j]).sum() / (1 / freedom[i] + 1 / freedom[j]))
        for i, j in combinations(range(len(freedom)), 2)
    }
    return min(losses, key=losses.__getitem__)
