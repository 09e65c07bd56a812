"""The effect that passes through mediators: a natural indirect effect, or by the front door the whole effect.

The outcome is regressed on the mediators, the cause and the covariates. With the cause held, each row's fitted outcome
depends on the cause only through that row's mediators. The cause's effect on that fitted outcome is the answer.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from causalweave.arrays import Floats
from causalweave.estimation.design import design_matrix
from causalweave.estimation.effects import overlap
from causalweave.estimation.effects.estimand import EffectData, FrontDoor, Indirect
from causalweave.estimation.effects.estimate import EffectEstimate, Estimator, InestimableError
from causalweave.estimation.effects.outcome_regression import standardised
from causalweave.estimation.effects.working_model import cause_model, outcome_model
from causalweave.estimation.glm import gram_inverse
from causalweave.table.table import Column, Variable

_QUANTILES = np.linspace(0.1, 0.9, 5)


def through_mediators(data: EffectData) -> EffectEstimate:
    assert isinstance(data.estimand, Indirect)
    mediators, levels = [data.columns[name] for name in data.estimand.mediators], data.contrast.levels
    given = [*data.covariates, *_unit_means(data, [data.cause, *mediators, *data.covariates])]
    _require_own_variation(data.complete_cases(), data.estimand.mediators)
    whole = isinstance(data.estimand, FrontDoor)
    data = replace(data, with_learners=False, unit_effects=False)
    model, first = (
        outcome_model(data.comparing(data.cause, [*mediators, *given], levels)),
        data.comparing(data.cause, given, levels),
    )
    held, fit = [(share[:, None], model.design(values)) for share, values in _held(first, whole)], model.fit
    fitted = sum(share[:, 0] * fit.mean(design) for share, design in held)
    derivatives = sum(share * fit.derivative(design)[:, None] * design for share, design in held)
    first = replace(first, outcome=Column(Variable("", "continuous"), np.asarray(fitted)))
    counted = (
        None if data.contrast.over == "all" else overlap.population(first, overlap.propensities(first, levels or ()))[1]
    )
    found, weights = standardised(first, outcome_model(first), counted)
    influence = found.influence.copy()
    influence[model.fitted] += fit.row_weights(weights @ derivatives) * fit.enlarged_residuals()
    return replace(
        found,
        standard_error=float(np.sqrt(data.dependence.variance(influence))),
        means=found.means if whole else None,
        model=f"the {'front-door' if whole else 'mediation'} formula on a {model}{data.dependence}",
        influence=influence,
        slopes=None,
    )


ESTIMATOR = Estimator(Indirect, through_mediators)


def _held(data: EffectData, whole: bool) -> Iterator[tuple[Floats, Floats]]:
    """The values at which the cause is held in each row, each with its weight.

    For an indirect effect, or that on the treated, it is the treatment. Otherwise it is what the covariates predict.
    """
    if data.contrast.levels and (not whole or data.contrast.over == "treated"):
        yield np.ones(data.rows), np.full(data.rows, data.contrast.levels[1])
    elif data.cause.categorical:
        chances = overlap.propensities(data, codes := np.unique(data.cause.values).tolist())
        yield from zip(chances / chances.sum(axis=0), (np.full(data.rows, code) for code in codes), strict=True)
    else:
        model = cause_model(data, data.cause.values, logistic=False)
        offsets = np.quantile(model.fit.residuals, _QUANTILES)
        yield from ((np.full(data.rows, 1 / len(offsets)), model.predictions + x) for x in offsets - offsets.mean())


def _unit_means(data: EffectData, columns: list[Column]) -> Iterator[Column]:
    """Adjusting for each unit's means compares each unit with itself (Mundlak, 1978)."""
    if data.within_units and (units := data.units):
        changing = design_matrix([column for column in columns if not units.is_constant(column)], data.rows)[:, 1:]
        for at, means in enumerate(units.means(changing.T)):
            if np.ptp(means) > 1e-9:
                yield Column(Variable(f"\0{at}", "continuous"), means[units.codes])


def _require_own_variation(data: EffectData, mediators: tuple[str, ...]) -> None:
    given = design_matrix([data.cause, *data.covariates], data.rows)
    for name in mediators:
        own = design_matrix([data.columns[name]], data.rows)[:, 1:]
        left = own - given @ (gram_inverse(given.T @ given) @ (given.T @ own))
        if not left.size or left.var(axis=0).max() < 1e-10:
            raise InestimableError(
                f"{name!r} never varies but with {data.cause.variable.name!r} and what is adjusted for, so its own "
                "effect cannot be measured."
            )
