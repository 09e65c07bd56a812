"""Two-stage least squares, with Anderson and Rubin's (1949) interval where the instruments are weak."""

from dataclasses import replace

import numpy as np
from scipy.special import fdtrc, fdtri

from causalweave.arrays import Floats
from causalweave.errors import listing
from causalweave.estimation.design import design_matrix, squares_and_cubes
from causalweave.estimation.effects.estimand import EffectData, Instrumental
from causalweave.estimation.effects.estimate import EffectEstimate, Estimator, InestimableError, InstrumentStrength
from causalweave.estimation.effects.working_model import cause_model
from causalweave.estimation.glm import TAIL, fit_glm, gram_inverse
from causalweave.stats.transforms import standardised
from causalweave.table.conform import as_numbers

WEAK = 10.0
"""Below this first-stage F, the usual interval is too narrow (Staiger and Stock, 1997)."""
_PERFECT = 1e9
"""The F of instruments that determine the cause."""
_CANDIDATES = np.tan(np.linspace(-1, 1, 4003)[1:-1] * np.pi / 2)
"""The effects that Anderson and Rubin's test is put to, in standard errors from the estimate."""
_CLEAR = 2.5
"""Two estimates differ if they are this many of their difference's standard errors apart."""


def two_stage(data: EffectData) -> EffectEstimate:
    """The covariates enter as straight lines, unless their curves move the estimate by more than its standard error.

    For a categorical outcome this is a linear model of the probability.
    """
    assert isinstance(data.estimand, Instrumental)
    instruments = design_matrix([data.columns[name] for name in data.estimand.instruments], data.rows)[:, 1:]
    given = design_matrix(data.covariates, data.rows)
    plain = _fitted(data, instruments, given)
    if not (data.covariates and (shaped := cause_model(data, instruments[:, 0], logistic=False)).shapes):
        return plain
    terms = [model.design(model.values) for model in (shaped, cause_model(data, data.response, logistic=False))]
    curved = _fitted(data, instruments, np.hstack([terms[0], terms[1][:, given.shape[1] :]]))
    error = np.sqrt(data.dependence.variance(curved.influence - plain.influence))
    if abs(curved.value - plain.value) < max(plain.standard_error, _CLEAR * error):
        return plain
    return replace(curved, model=curved.model.replace("squares", "squares with curves in the covariates", 1))


ESTIMATOR = Estimator(Instrumental, two_stage, complete_cases=True)


def _fitted(data: EffectData, instruments: Floats, given: Floats) -> EffectEstimate:
    assert isinstance(data.estimand, Instrumental)
    names, (dose, span) = data.estimand.instruments, _dose(data)
    columns = np.column_stack([data.response, dose, instruments])
    if within := data.within_units and not all(data.units.is_constant(data.columns[x]) for x in names if data.units):
        assert data.units is not None
        columns, given = (data.units.deviations(x.T).T for x in (columns, given))
    left = columns - given @ (gram_inverse(given.T @ given) @ (given.T @ columns))
    y, x, (basis, sizes, _) = left[:, 0], left[:, 1], np.linalg.svd(left[:, 2:], full_matrices=False)
    z, spare = basis[:, sizes > 1e-6 * np.sqrt(data.rows)], data.rows - np.linalg.matrix_rank(given.T @ given)
    if not z.size or (spare := spare - z.shape[1]) < 2 or z.shape[1] >= data.dependence.freedom:
        raise InestimableError(f"These rows cannot tell {listing(names)} apart from what must be adjusted for.")
    moved, freedom, enlarged = z @ (z.T @ x), min(spare, data.dependence.freedom), np.sqrt(data.rows / spare)
    exact = moved @ moved > (1 - 1e-12) * (x @ x)
    first_stage = _PERFECT if exact else min(_PERFECT, _f_statistics(data, z, x, y, np.zeros(1), spare)[0])
    if first_stage <= (critical := fdtri(z.shape[1], freedom, 1 - 2 * TAIL)):
        raise InestimableError(
            f"In these rows {listing(names)} cannot be shown to move {data.cause.variable.name!r} (first-stage F of "
            f"{first_stage:.1f}), so any effect at all would fit them. Find a stronger instrument, or more rows."
        )
    slope = float(moved @ y / (moved @ x))
    if data.contrast.levels and not data.cause.categorical:
        _require_a_line(data, np.column_stack([given, x]), x - moved, columns[:, 0], slope * span)
    influence = moved * (y - slope * x) / (moved @ x) * enlarged
    effects = slope + (error := float(np.sqrt(data.dependence.variance(influence)))) * _CANDIDATES
    statistics = _f_statistics(data, z, y, x, effects, spare)
    fitting, others = span * effects[statistics <= critical], z.shape[1] - 1
    robust = (float(fitting.min()), float(fitting.max())) if fitting.size else None
    agreement = float(fdtrc(others, freedom, statistics.min() * z.shape[1] / others)) if others else None
    return EffectEstimate(
        value=slope * span,
        standard_error=error * abs(span),
        degrees_of_freedom=freedom,
        means=None,
        model=f"two-stage least squares{' within units' * within}{data.dependence}",
        influence=influence * span,
        strength=InstrumentStrength(float(first_stage), float(moved @ moved / (x @ x)), robust, agreement),
        own_interval=robust if first_stage < WEAK else None,
    )


def _f_statistics(data: EffectData, z: Floats, y: Floats, x: Floats, slopes: Floats, spare: int) -> Floats:
    """Of the orthonormal instruments z in the regression of y - slope * x, for each slope.

    It is the lower of the robust statistic and the plain one, since a category with a row or two inflates the first.
    """
    left = np.array([own - z @ (z.T @ own) for own in (y, x)])
    of_y, of_x = (data.dependence.independent_parts(z.T * own) * np.sqrt(data.rows / spare) for own in left)
    scores, cross, b = z.T @ y - slopes[:, None] * (z.T @ x), of_y @ of_x.T, slopes[:, None, None]
    variances = of_y @ of_y.T - b * (cross + cross.T) + b**2 * (of_x @ of_x.T)
    squares = left @ left.T / spare
    noise = squares[0, 0] - 2 * slopes * squares[0, 1] + slopes**2 * squares[1, 1]
    robust = np.einsum("ci,cij,cj->c", scores, gram_inverse(variances), scores)
    return np.minimum(robust, np.square(scores).sum(axis=1) / noise.clip(1e-300)) / z.shape[1]


def _require_a_line(data: EffectData, design: Floats, unmoved: Floats, response: Floats, change: float) -> None:
    """A slope gives the change between two values only if the effect is straight.

    The test holds the part of the cause that the instruments leave, which stands for the hidden cause.
    """
    hidden, cause = (standardised(own)[:, None] for own in (unmoved, data.cause.values))
    fit = fit_glm(np.hstack([design, *[hidden, squares_and_cubes(hidden)] * bool(unmoved.var() > 0)]), response, False)
    if (data.outcome.categorical and abs(change) > 1) or (
        not data.within_units and fit.lacks(squares_and_cubes(cause))
    ):
        raise InestimableError(
            f"The effect of {data.cause.variable.name!r} is not a straight line, and an instrument gives only its "
            "average slope. Leave out --baseline and --treatment for that."
        )


def _dose(data: EffectData) -> tuple[Floats, float]:
    """The cause as a number, and the change in that number that is asked about."""
    cause, levels = data.cause, data.contrast.levels
    if not cause.categorical:
        return cause.values, levels[1] - levels[0] if levels else 1.0
    before, after = map(int, data.compared_categories)
    if np.isin(cause.values, (before, after)).all():
        return (cause.values == after).astype(float), 1.0
    if np.isnan(numbers := as_numbers(cause.variable.categories)).any():
        raise InestimableError(
            f"{cause.variable.name!r} has more than two categories, whose effects an instrument cannot tell apart. "
            "Join them into two, or write them as numbers."
        )
    return numbers[cause.values], float(numbers[after] - numbers[before])
