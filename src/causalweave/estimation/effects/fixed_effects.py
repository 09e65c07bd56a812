"""Fixed effects: compare each unit with itself, so that no lasting difference between units can confound the effect."""

import numpy as np

from causalweave.errors import listing
from causalweave.estimation.design import Coding, design_matrix
from causalweave.estimation.effects.estimand import Adjustment, EffectData
from causalweave.estimation.effects.estimate import EffectEstimate, Estimator, InestimableError
from causalweave.estimation.effects.outcome_regression import FEWEST_UNITS, HALF_STEP, varying_slopes
from causalweave.estimation.glm import gram_inverse
from causalweave.estimation.unit_regression import UnitRegression, clustered_variance
from causalweave.table.units import UnitIndex

_FEW_UNITS, _VAGUE = 15, 3.0


def fixed_effects(data: EffectData) -> EffectEstimate:
    """Least squares within units. For a categorical outcome that is a linear model of the probability.

    Where a few units have slopes of their own, that passes for a curve. So among few units, or if the curve says next
    to nothing, the line is kept unless the curve contradicts it.
    """
    curved, line = _within_units(data, curved=True), _within_units(data, curved=False)
    low, high = curved.interval
    doubted = line.degrees_of_freedom < _FEW_UNITS or curved.standard_error > _VAGUE * line.standard_error
    return line if doubted and low <= line.value <= high else curved


def _within_units(data: EffectData, curved: bool) -> EffectEstimate:
    units, name, levels = data.units, data.cause.variable.name, data.contrast.levels
    assert units is not None
    informative = _require_support(data, units)
    model = UnitRegression.of(data.response, [data.cause, *data.covariates], units, curved)
    values = {column.variable.name: column.values for column in (data.cause, *data.covariates)}
    step = HALF_STEP * Coding.fitted(data.cause).scale
    ends = [np.full(data.rows, x) for x in levels] if levels else [values[name] - step, values[name] + step]
    before, after = (model.terms({**values, name: end}) for end in ends)
    moves, slopes = (after - before) / (1 if levels else 2 * step), model.fit.coefficients
    changes, rest = moves @ slopes, data.response.mean() - model.terms(values).mean(axis=0) @ slopes
    spread, gradient = (changes - changes.mean()) / data.rows, moves.mean(axis=0)
    sampling = np.square(units.sums(spread[None])).sum()
    low, high = (float(rest + x.mean(axis=0) @ slopes) for x in (before, after))
    impossible = data.outcome.categorical and not (0 <= low <= 1 and 0 <= high <= 1)
    form = f"linear regression{' with splines' * bool(model.curves.curves)}"
    return EffectEstimate(
        value=float(changes.mean()),
        standard_error=float(np.sqrt(clustered_variance(model.fit, gradient, units) + sampling)),
        degrees_of_freedom=informative - 1,
        means=(low, high) if levels and not impossible else None,
        model=f"{form} within {units.count:,} units (fixed effects, errors clustered by unit)",
        influence=model.fit.row_weights(gradient) * model.fit.residuals + spread,
        slopes=None if levels else varying_slopes(changes),
    )


ESTIMATOR = Estimator(Adjustment, fixed_effects, suits=lambda data: data.within_units, complete_cases=True)


def _require_support(data: EffectData, units: UnitIndex) -> int:
    """The number of units in which the cause changes, or that have the rarer of its compared categories too."""
    cause, outcome = data.cause.variable.name, data.outcome.variable.name
    if units.is_constant(data.outcome):
        raise InestimableError(
            f"{outcome!r} is constant within each unit while {cause!r} changes, so no unit can be compared with "
            f"itself. Give a table with one row for each unit, holding its mean of {cause!r}, and find the graph on it."
        )
    compared = [data.cause.values == code for code in data.compared_categories] or [data.cause.values]
    varying = units.sums(np.square(units.deviations(np.array(compared, float) / np.abs(compared).max()))) > 1e-20
    if (count := int(varying.sum(axis=1).min())) < FEWEST_UNITS:
        raise InestimableError(f"{cause!r} changes within too few units ({count}) to tell its effect from chance.")
    given = units.deviations(design_matrix(data.covariates, data.rows).T).T
    own = units.deviations(Coding.fitted(data.cause)(data.cause.values).T).T
    design, wanted = np.hstack([given, own]), np.ones(1)
    if data.compared_categories:
        wanted = np.diff(Coding.fitted(data.cause)(np.array(data.compared_categories)), axis=0)[0]
    gram, wanted = design.T @ design, np.append(np.zeros(given.shape[1]), wanted)
    if units.freedom <= np.linalg.matrix_rank(gram) or not np.allclose(
        gram @ gram_inverse(gram) @ wanted, wanted, 0, 1e-4
    ):
        others = listing(data.estimand.covariates) or "the unit"
        raise InestimableError(
            f"Within units, this change in {cause!r} cannot be told apart from a change in {others}."
        )
    return count
