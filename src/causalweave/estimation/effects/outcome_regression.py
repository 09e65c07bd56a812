"""Outcome regression (g-computation): regress the outcome on cause and covariates, and average the fitted change."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from causalweave.arrays import Floats
from causalweave.estimation.curves import CurveTerms
from causalweave.estimation.design import (
    Coding,
    continuous_features,
    design_matrix,
    feature_blocks,
    pairwise_products,
    squares_and_cubes,
)
from causalweave.estimation.effects.estimand import Adjustment, EffectData
from causalweave.estimation.effects.estimate import EffectEstimate, Estimator, InestimableError
from causalweave.estimation.glm import ROWS_PER_TERM, GlmFit, fit_glm, gram_inverse
from causalweave.estimation.unit_regression import clustered_variance
from causalweave.table.table import Column
from causalweave.table.units import UnitIndex

FEWEST_UNITS = 3
"""An effect needs this many units that bear on it, since its error is judged from how they differ."""
HALF_STEP = 1e-3
"""Half the step over which a slope is taken, in standard deviations of the cause."""
_LOW_PROPENSITY = 0.1
"""Overlap is poor for a row whose propensity for a level is under this fraction of that level's overall share."""


@dataclass(frozen=True)
class _OutcomeDesign:
    """The regression's design matrix, as a function of the values that the cause is given."""

    cause: Coding
    covariates: Floats
    """The intercept and the covariates' features."""
    modifiers: Floats
    """The features whose products with the cause are always terms, so that the effect may vary with them."""
    continuous: Floats
    covariate_products: Floats
    with_products: bool = False
    with_powers: bool = False
    splines: Callable[[Floats], list[Floats]] | None = None
    """From the cause's values to the terms of the curves that squares and cubes do not fit."""

    def __call__(self, values: Floats) -> Floats:
        own = self.cause(values)
        terms = [self.covariates, own, (own[:, :, None] * self.modifiers[:, None, :]).reshape(len(own), -1)]
        terms += [self.products(values)] if self.with_products else []
        terms += [self.powers(values)] if self.with_powers else []
        terms += self.splines(values) if self.splines else []
        return np.hstack(terms)

    def products(self, values: Floats) -> Floats:
        if self.cause.codes is not None:
            return self.covariate_products
        return np.hstack([self.covariate_products, self.cause(values) * self.continuous])

    def powers(self, values: Floats) -> Floats:
        if self.cause.codes is not None:
            return squares_and_cubes(self.continuous)
        return squares_and_cubes(np.hstack([self.continuous, self.cause(values)]))


def outcome_regression(data: EffectData) -> EffectEstimate:
    """Linear, or logistic for a categorical outcome. The variance covers the fit and the sampling of the covariates."""
    design, fit = _simplest_adequate_model(data)
    rows, levels, step = data.rows, data.contrast.levels, HALF_STEP * design.cause.scale
    if levels is None:
        before, after, span = design(data.cause.values - step), design(data.cause.values + step), 2 * step
    else:
        before, after, span = design(np.full(rows, levels[0])), design(np.full(rows, levels[1])), 1.0
    changes = (fit.mean(after) - fit.mean(before)) / span
    gradient = (fit.derivative(after) @ after - fit.derivative(before) @ before) / (rows * span)
    # A category with few rows leaves its noise poorly known, however many rows the others have.
    freedoms = [int((data.cause.values == code).sum()) - 1 for code in data.compared_categories]
    variance, between = fit.variance(gradient) + changes.var() / rows, ""
    if units := data.units:
        sampling = np.square(units.sums((changes - changes.mean())[None])).sum() / rows**2
        variance, freedoms = clustered_variance(fit, gradient, units) + sampling, _unit_freedoms(data, units)
        between = f" between {units.count:,} units (errors clustered by unit)"
    terms = {"products": design.with_products, "squares and cubes": design.with_powers, "splines": design.splines}
    further = ", ".join(name for name, used in terms.items() if used)
    return EffectEstimate(
        value=float(changes.mean()),
        standard_error=float(np.sqrt(variance)),
        degrees_of_freedom=max(1, min([rows - fit.design.shape[1], *freedoms])),
        means=levels and (float(fit.mean(before).mean()), float(fit.mean(after).mean())),
        model=f"{'logistic' if fit.logistic else 'linear'} regression{further and ' with '}{further}{between}",
        poor_overlap=_poor_overlap(data, design),
        slopes=varying_slopes(changes) if data.contrast.curved and levels is None else None,
    )


ESTIMATOR = Estimator(Adjustment, outcome_regression)


def _unit_freedoms(data: EffectData, units: UnitIndex) -> list[int]:
    """The degrees of freedom of a cause that is constant within each unit: in all, and at each compared category."""
    causes, levels = data.cause.values[units.first_rows], [x for x in data.covariates if units.is_constant(x)]
    freedoms = [int((causes == code).sum()) - 1 for code in data.compared_categories]
    freedoms.append(units.count - design_matrix([data.cause, *levels], data.rows).shape[1])
    if min(freedoms) < FEWEST_UNITS - 1:
        raise InestimableError(
            f"{data.cause.variable.name!r} is constant within each unit, and there are too few units at its values "
            "to tell its effect from the other differences between units."
        )
    return freedoms


def varying_slopes(slopes: Floats) -> tuple[float, float] | None:
    """The 10th and 90th percentiles of the rows' own slopes, if they are further apart than the mean is from 0."""
    low, high = np.quantile(slopes, [0.1, 0.9]).tolist()
    return (low, high) if high - low > abs(slopes.mean()) else None


def _simplest_adequate_model(data: EffectData) -> tuple[_OutcomeDesign, GlmFit]:
    """The first model that lacks neither products nor powers. Either can mimic the other, so each is tried alone."""
    plain, values = _plain_design(data), data.cause.values
    products, powers = plain.products(values), plain.powers(values)
    if data.units and data.units.count < ROWS_PER_TERM * plain(values).shape[1]:
        plain = replace(plain, modifiers=plain.modifiers[:, :0])  # further terms would fit the few units' own levels
    for with_products, with_powers in ((False, False), (False, True), (True, False), (True, True)):
        design = replace(plain, with_products=with_products, with_powers=with_powers)
        fit = fit_glm(design(values), data.response, data.outcome.categorical, data.units)
        if (with_products or not fit.lacks(products)) and (with_powers or not fit.lacks(powers)):
            break
    curves, fit = CurveTerms.lacking(fit, [data.cause, *data.covariates] if data.contrast.curved else ())
    if curves.curves:
        given = {column.variable.name: column.values for column in data.covariates}
        design = replace(design, splines=lambda values: curves({**given, data.cause.variable.name: values}))
    return design, fit


def _plain_design(data: EffectData) -> _OutcomeDesign:
    """The effect may vary with a covariate if it or the cause is categorical, and no category is too rare."""
    cause, given, rows = data.cause, data.covariates, data.rows
    modifying = [x for x in given if cause.categorical or (x.categorical and _rarest_count(x) >= ROWS_PER_TERM)]
    modifiers = design_matrix(modifying, rows)
    enough = _rarest_count(cause) >= ROWS_PER_TERM * modifiers.shape[1] and _cause_varies_in_every_category(data)
    coding, covariates = Coding.fitted(cause), design_matrix(given, rows)
    products = pairwise_products(feature_blocks(given), rows)
    if products.size and _determines(np.hstack([covariates, products]), coding(cause.values)):
        products = products[:, :0]  # their effect could not be told from that of the cause
    modifiers = modifiers[:, 1:] if enough else modifiers[:, :0]
    return _OutcomeDesign(coding, covariates, modifiers, continuous_features(given, rows), products)


def _determines(design: Floats, features: Floats) -> bool:
    """Whether any of the features is a linear function of the design's columns."""
    residuals = features - design @ (gram_inverse(design.T @ design) @ (design.T @ features))
    return bool(residuals.var(axis=0).min() < 1e-10)


def _rarest_count(column: Column) -> int:
    """The rows in the rarest category that occurs, or all the rows of a continuous column."""
    if not column.categorical:
        return len(column.values)
    counts = np.bincount(column.values)
    return int(counts[counts > 0].min())


def _cause_varies_in_every_category(data: EffectData) -> bool:
    """Whether the cause takes all its categories, or at least two values, within each category of each covariate."""
    values, categorical = data.cause.values, [x.values for x in data.covariates if x.categorical]
    groups = (values[codes == code] for codes in categorical for code in np.unique(codes))
    if data.cause.categorical:
        levels = len(np.unique(values))
        return all((np.bincount(group) > 1).sum() == levels for group in groups)
    return all(np.ptp(group) > 0 or len(group) < ROWS_PER_TERM for group in groups)


def _poor_overlap(data: EffectData, design: _OutcomeDesign) -> float:
    """The share of rows with a low propensity for either of the categories that are compared."""
    given = np.hstack([design.covariates, design.covariate_products]) if design.with_products else design.covariates
    treated = [(data.cause.values == code).astype(float) for code in data.compared_categories]
    low = [fit_glm(given, x, logistic=True).mean(given) < _LOW_PROPENSITY * x.mean() for x in treated]
    return float(np.any(low, axis=0).mean())
