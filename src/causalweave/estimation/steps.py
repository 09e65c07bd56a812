"""Steps for a regression: thresholds, such as an age of eligibility, which no smooth curve fits."""

from collections.abc import Callable, Iterator

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.estimation.glm import GlmFit

_MOST_STEPS = 6
_FEWEST_ROWS = 10
"""On each side of a step."""
_ROWS_PER_TERM = 3
"""Fewer than other terms need: a step is tested twice, and curves that mimic it may have used up the usual number."""
_MARGIN = 10.0
"""A step's χ² must exceed, by this much, that of the best of as many candidates in pure noise."""


def lacking_steps(fit: GlmFit, features: Floats, fitted: Bools) -> Iterator[tuple[Floats, GlmFit]]:
    """Each step that the fit lacks, as a [row, 1] indicator, and the fit with all of them so far.

    `features` holds the continuous covariates of every row, and `fitted` marks the rows of the fit. A step may hold
    only on one side of an earlier one.
    """
    own, orders = features[fitted], np.argsort(features[fitted], axis=0)
    regions = [everywhere := np.ones(len(features), np.bool_)]
    for _ in range(_MOST_STEPS):
        if not own.size or len(own) < _ROWS_PER_TERM * (fit.design.shape[1] + 1):
            return
        search = _CutSearch(fit)
        found = [
            (*search.best(own[:, at], orders[:, at], region[fitted]), at, number)
            for at in range(own.shape[1])
            for number, region in enumerate(regions)
        ]
        statistic, cut, at, number = max(found, key=lambda candidate: candidate[0])
        if statistic < (needed := 2 * np.log(own.size) + _MARGIN):
            return
        above = features[:, at] > cut
        step = (above & regions[number]).astype(float)[:, None]
        if not _confirmed(fit, fit := fit.with_terms(step[fitted]), needed):
            return
        yield step, fit
        regions = [everywhere, above, ~above]


def as_function(step: Floats, seen: Floats) -> Callable[[Floats], Floats]:
    """A step that was found in one feature alone, at any values of it. `seen` holds the feature in the step's rows."""
    order = np.argsort(seen)
    return lambda values: (np.interp(values, seen[order], step[order, 0]) > 0.5).astype(float)[:, None]


class _CutSearch:
    """Rao's score statistic for a step at every cut of a feature, from running sums."""

    def __init__(self, fit: GlmFit) -> None:
        self._weights, self._residuals = fit.derivative(fit.design), fit.residuals
        variances, axes = np.linalg.eigh(fit.bread)
        self._whitened = fit.design @ (axes * np.sqrt(variances.clip(0))) * self._weights[:, None]
        noise = float(np.square(self._residuals).sum() / self._weights.sum())
        self._noise = 1.0 if fit.logistic else max(noise, 1e-16 * fit.response.var(), 1e-300)

    def best(self, values: Floats, order: Ints, region: Bools) -> tuple[float, float]:
        """The largest statistic, and its cut."""
        rows = order[region[order]][::-1]
        values, weights = values[rows], self._weights[rows].cumsum()
        ends = np.flatnonzero(values[:-1] > values[1:])
        if not len(ends := ends[(ends >= _FEWEST_ROWS - 1) & (ends < len(rows) - _FEWEST_ROWS)]):
            return 0.0, 0.0
        explained = self._whitened[rows].cumsum(axis=0)[ends]
        new = weights[ends] - np.einsum("ij,ij->i", explained, explained)
        statistics = self._residuals[rows].cumsum()[ends] ** 2 / np.where(new > 1e-6 * weights[ends], new, np.inf)
        end = ends[statistics.argmax()]
        return float(statistics.max() / self._noise), float(values[end] + values[end + 1]) / 2


def _confirmed(before: GlmFit, fit: GlmFit, needed: float) -> bool:
    """A second test of the last term. A noisy corner of the table is no step, nor is one surprising row."""
    if fit.logistic:
        return before.deviance - fit.deviance > needed / 2
    influence = fit.design @ fit.bread[-1] * fit.enlarged_residuals(1)
    influence = fit.units.sums(influence[None])[0] if fit.units else influence
    return bool(fit.coefficients[-1] ** 2 > needed / 2 * (influence @ influence))
