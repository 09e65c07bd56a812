"""Standardisation by regression: fit the outcome, then average its change over the rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from causalweave.arrays import Floats
from causalweave.estimation.design import Coding, coded, inverse, products
from causalweave.estimation.effects.estimand import CausalContrast, EffectEstimate
from causalweave.estimation.glm import ROWS_PER_TERM, GlmFit, fit_glm
from causalweave.table.table import Column

_STEP = 1e-3
"""Half the step over which a slope is taken, in standard deviations."""
_RARE = 0.1
"""A row's like are hardly seen at a level if they have it under this fraction as often as all rows do."""


@dataclass(frozen=True)
class _Terms:
    cause: Coding
    given: Floats
    modifiers: Floats
    """The columns with which the effect may vary."""
    measured: Floats
    pairs: Floats
    """The products of the variables adjusted for."""
    crossed: bool = False
    curved: bool = False

    def __call__(self, values: Floats) -> Floats:
        own = self.cause(values)
        modified = (own[:, :, None] * self.modifiers[:, None, :]).reshape(len(own), -1)
        further = [self.crosses(values)] if self.crossed else []
        return np.hstack([self.given, own, modified, *further, *([self.powers(values)] if self.curved else [])])

    def crosses(self, values: Floats) -> Floats:
        if self.cause.categories is not None:
            return self.pairs
        return np.hstack([self.pairs, self.cause(values) * self.measured])

    def powers(self, values: Floats) -> Floats:
        bases = self.measured if self.cause.categories is not None else np.hstack([self.measured, self.cause(values)])
        return np.hstack([bases**2, bases**3])


def by_regression(cause: Column, outcome: Column, given: Sequence[Column], contrast: CausalContrast) -> EffectEstimate:
    """Logistic for a categorical outcome. The variance counts both the fit and the sampling of the rows averaged."""
    response = contrast.response(outcome)
    terms, fit = _simplest(_terms(cause, given), cause.values, response, outcome.categorical)
    further = ", ".join(["products"] * terms.crossed + ["squares and cubes"] * terms.curved)
    rows, step = len(response), _STEP * terms.cause.scale
    if contrast.levels is None:
        before, after, span = terms(cause.values - step), terms(cause.values + step), 2 * step
    else:
        before, after, span = terms(np.full(rows, contrast.levels[0])), terms(np.full(rows, contrast.levels[1])), 1.0
    changes = (fit.mean(after) - fit.mean(before)) / span
    gradient = (fit.steepness(after) @ after - fit.steepness(before) @ before) / (rows * span)
    return EffectEstimate(
        float(changes.mean()),
        float(np.sqrt(fit.variance(gradient) + changes.var() / rows)),
        _freedom(cause, contrast, rows - fit.design.shape[1]),
        contrast.levels and (float(fit.mean(before).mean()), float(fit.mean(after).mean())),
        f"{'logistic' if fit.logistic else 'linear'} regression{further and ' with '}{further}",
        _thin(cause, np.hstack([terms.given, terms.pairs]) if terms.crossed else terms.given, contrast),
    )


def _simplest(plain: _Terms, values: Floats, response: Floats, logistic: bool) -> tuple[_Terms, GlmFit]:
    """The first model that lacks neither products nor powers. Either can pass for the other, so each is tried alone."""
    crosses, powers = plain.crosses(values), plain.powers(values)
    for crossed, curved in ((False, False), (False, True), (True, False), (True, True)):
        terms = replace(plain, crossed=crossed, curved=curved)
        fit = fit_glm(terms(values), response, logistic)
        if (crossed or not fit.lacks(crosses)) and (curved or not fit.lacks(powers)):
            break
    return terms, fit


def _terms(cause: Column, given: Sequence[Column]) -> _Terms:
    """The effect may vary with a variable if either is categorical, and the rarest categories have the rows for it."""
    rows = len(cause.values)
    modifiers = coded([x for x in given if cause.categorical or (x.categorical and _rarest(x) >= ROWS_PER_TERM)], rows)
    enough = _rarest(cause) >= ROWS_PER_TERM * modifiers.shape[1] and _all_seen(cause, given)
    measured = coded([column for column in given if not column.categorical], rows)
    modifiers = modifiers[:, 1 : None if enough else 1]
    return _Terms(Coding.of(cause), coded(given, rows), modifiers, measured[:, 1:], _pairs(cause, given))


def _pairs(cause: Column, given: Sequence[Column]) -> Floats:
    """None where they determine the cause, since its effect could not then be told from theirs."""
    rows = len(cause.values)
    pairs = products([Coding.of(column)(column.values) for column in given]) if given else np.empty((rows, 0))
    if pairs.size:
        design = np.hstack([coded(given, rows), pairs])
        own = Coding.of(cause)(cause.values)
        if (own - design @ (inverse(design.T @ design) @ (design.T @ own))).var(axis=0).min() < 1e-10:
            return pairs[:, :0]
    return pairs


def _rarest(column: Column) -> int:
    if not column.categorical:
        return len(column.values)
    counts = np.bincount(column.values)
    return int(counts[counts > 0].min())


def _all_seen(cause: Column, given: Sequence[Column]) -> bool:
    """Whether the cause takes all its categories, or two values, within each category of the others."""
    groups = (cause.values[x.values == code] for x in given if x.categorical for code in np.unique(x.values))
    if cause.categorical:
        levels = len(np.unique(cause.values))
        return all((np.bincount(group) > 1).sum() == levels for group in groups)
    return all(np.ptp(group) > 0 or len(group) < ROWS_PER_TERM for group in groups)


def _freedom(cause: Column, contrast: CausalContrast, spare: int) -> int:
    """A level with few rows leaves its noise poorly known, however many rows the others have."""
    counts = [int((cause.values == level).sum()) - 1 for level in contrast.levels or () if cause.categorical]
    return max(1, min([spare, *counts]))


def _thin(cause: Column, given: Floats, contrast: CausalContrast) -> float:
    if not cause.categorical or contrast.levels is None:
        return 0.0
    chosen = [(cause.values == level).astype(float) for level in contrast.levels]
    return float(np.any([fit_glm(given, x, True).mean(given) < _RARE * x.mean() for x in chosen], axis=0).mean())
