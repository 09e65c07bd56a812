"""Two-stage least squares, with Anderson and Rubin's (1949) interval where the instruments are weak."""

import numpy as np
from scipy.special import fdtrc, fdtri

from causalweave.arrays import Floats
from causalweave.errors import listing
from causalweave.estimation.design import design_matrix
from causalweave.estimation.effects.estimand import EffectData, Instrumental
from causalweave.estimation.effects.estimate import EffectEstimate, Estimator, InestimableError, InstrumentStrength
from causalweave.estimation.glm import TAIL, gram_inverse
from causalweave.table.conform import as_numbers

WEAK = 10.0
"""Below this first-stage F, the usual interval is too narrow (Staiger and Stock, 1997)."""
_PERFECT = 1e9
"""The F of instruments that determine the cause."""
_CANDIDATES = np.tan(np.linspace(-1, 1, 4003)[1:-1] * np.pi / 2)
"""The effects that Anderson and Rubin's test is put to, in standard errors from the estimate."""


def two_stage(data: EffectData) -> EffectEstimate:
    """Both stages are linear in the covariates. For a categorical outcome that is a linear model of the probability."""
    assert isinstance(data.estimand, Instrumental)
    names, (dose, span) = data.estimand.instruments, _dose(data)
    instruments = design_matrix([data.columns[name] for name in names], data.rows)[:, 1:]
    columns, given = np.column_stack([data.response, dose, instruments]), design_matrix(data.covariates, data.rows)
    if within := data.within_units and not all(data.units.is_constant(data.columns[x]) for x in names if data.units):
        assert data.units is not None
        columns, given = (data.units.deviations(x.T).T for x in (columns, given))
    left = columns - given @ (gram_inverse(given.T @ given) @ (given.T @ columns))
    y, x, (basis, sizes, _) = left[:, 0], left[:, 1], np.linalg.svd(left[:, 2:], full_matrices=False)
    z, spare = basis[:, sizes > 1e-6 * np.sqrt(data.rows)], data.rows - np.linalg.matrix_rank(given.T @ given)
    if not z.size or (spare := spare - z.shape[1]) < 2 or z.shape[1] >= data.dependence.freedom:
        raise InestimableError(f"These rows cannot tell {listing(names)} apart from what must be adjusted for.")
    moved, freedom, enlarged = z @ (z.T @ x), min(spare, data.dependence.freedom), np.sqrt(data.rows / spare)
    # [instrument, part]: the parts of the two reduced forms' errors
    of_y, of_x = (data.dependence.independent_parts(z.T * (own - z @ (z.T @ own))) * enlarged for own in (y, x))
    exact = moved @ moved > (1 - 1e-12) * (x @ x)
    first_stage = _PERFECT if exact else min(_PERFECT, float(_f_statistics((z.T @ x)[None], (of_x @ of_x.T)[None])[0]))
    if first_stage <= (critical := fdtri(z.shape[1], freedom, 1 - 2 * TAIL)):
        raise InestimableError(
            f"In these rows {listing(names)} cannot be shown to move {data.cause.variable.name!r} (first-stage F of "
            f"{first_stage:.1f}), so any effect at all would fit them. Find a stronger instrument, or more rows."
        )
    slope = float(moved @ y / (moved @ x))
    influence = moved * (y - slope * x) / (moved @ x) * enlarged
    error = float(np.sqrt(data.dependence.variance(influence)))
    effects, cross = slope + error * _CANDIDATES[:, None, None], of_y @ of_x.T
    variances = of_y @ of_y.T - effects * (cross + cross.T) + effects**2 * (of_x @ of_x.T)
    statistics = _f_statistics(z.T @ y - effects[:, 0] * (z.T @ x), variances)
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
        strength=InstrumentStrength(first_stage, float(moved @ moved / (x @ x)), robust, agreement),
        own_interval=robust if first_stage < WEAK else None,
    )


ESTIMATOR = Estimator(Instrumental, two_stage, complete_cases=True)


def _f_statistics(scores: Floats, variances: Floats) -> Floats:
    """From [case, instrument] and [case, instrument, instrument]."""
    return np.einsum("ci,cij,cj->c", scores, gram_inverse(variances), scores) / scores.shape[1]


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
