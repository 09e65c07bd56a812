"""Outcome regression (g-computation): regress the outcome on cause and covariates, and average the fitted change."""

from dataclasses import replace

import numpy as np

from causalweave.arrays import Floats
from causalweave.estimation.design import Coding, design_matrix
from causalweave.estimation.effects.estimand import Adjustment, EffectData
from causalweave.estimation.effects.estimate import EffectEstimate, Estimator, InestimableError
from causalweave.estimation.effects.overlap import poor_overlap
from causalweave.estimation.effects.working_model import WorkingModel, outcome_model
from causalweave.estimation.unit_regression import clustered_variance

FEWEST_UNITS = 3
"""An effect needs this many units that bear on it, since its error is judged from how they differ."""
HALF_STEP = 1e-3
"""Half the step over which a slope is taken, in standard deviations of the cause."""


def outcome_regression(data: EffectData) -> EffectEstimate:
    found, _ = standardised(data, outcome_model(data))
    return replace(found, poor_overlap=poor_overlap(data.cause, data.contrast.levels or (), data.covariates))


ESTIMATOR = Estimator(Adjustment, outcome_regression)


def standardised(
    data: EffectData, model: WorkingModel, counted: Floats | None = None, balancing: Floats | None = None
) -> tuple[EffectEstimate, Floats]:
    """The fitted change averaged over the rows, and the weight that this gives each observed outcome.

    `counted` says how much each row counts. `balancing` weights, [level, row], add each level's mean residual, which
    makes the estimate doubly robust. The variance covers the fit and the sampling of the covariates.
    """
    fit, fitted, levels = model.fit, model.fitted, data.contrast.levels
    shares = np.full(data.rows, 1 / data.rows) if counted is None else counted / counted.sum()
    step = HALF_STEP * Coding.fitted(data.cause).scale
    ends = [np.full(data.rows, x) for x in levels] if levels else [model.values - step, model.values + step]
    (before, after), span = map(model.design, ends), 1.0 if levels else 2 * step
    changes = (fit.mean(after) - fit.mean(before)) / span
    gradient = (shares * fit.derivative(after) @ after - shares * fit.derivative(before) @ before) / span
    means, value = np.array([shares @ fit.mean(before), shares @ fit.mean(after)]), float(shares @ changes)
    influence, direct = shares * (changes - value), np.zeros(len(fit.design))
    if balancing is not None:
        corrections, direct = balancing[:, fitted] @ fit.residuals, (balancing[1] - balancing[0])[fitted]
        means, value = means + corrections, value + float(corrections[1] - corrections[0])
        gradient = gradient - direct * fit.derivative(fit.design) @ fit.design
    weights, sampling = direct + fit.row_weights(gradient), data.dependence.variance(influence)
    influence[fitted] += weights * fit.enlarged_residuals(1 if model.shapes else 0.5)
    variance = data.dependence.variance(influence)
    if fit.units and balancing is None:
        variance = clustered_variance(fit, gradient, fit.units) + sampling
    elif fit.logistic and not data.dependence:  # where a column separates the outcome, its residuals vanish
        variance = max(
            variance, float(gradient @ fit.bread @ gradient + direct**2 @ fit.derivative(fit.design)) + sampling
        )
    low, high = (means.clip(0, 1) if fit.logistic else means).tolist()
    between = " between units" * data.unit_effects
    found = EffectEstimate(
        value=value,
        standard_error=float(np.sqrt(variance)),
        degrees_of_freedom=max(1, min(len(fit.design) - fit.design.shape[1], *_freedoms(data.complete_cases()))),
        means=levels and (low, high),
        model=f"{model}{between}{data.dependence}",
        influence=influence,
        slopes=None if levels or not model.shapes else varying_slopes(changes),
        learned=model.learned,
    )
    return found, weights


def _freedoms(data: EffectData) -> list[float]:
    """A category with few rows or units leaves its noise poorly known, however many the others have."""
    if not (units := data.units) or not units.is_constant(data.cause):
        return [data.dependence.freedom, *((data.cause.values == x).sum() - 1 for x in data.compared_categories)]
    causes, levels = data.cause.values[units.first_rows], [x for x in data.covariates if units.is_constant(x)]
    freedoms = [float((causes == code).sum()) - 1 for code in data.compared_categories]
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
