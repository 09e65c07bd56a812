"""Augmented inverse-propensity weighting (Robins, Rotnitzky and Zhao, 1994), for a categorical cause.

The estimate is right if either the outcome's regression or the propensities are.
"""

from dataclasses import replace

import numpy as np

from causalweave.arrays import Floats
from causalweave.estimation.effects import overlap
from causalweave.estimation.effects.estimand import Adjustment, EffectData
from causalweave.estimation.effects.estimate import EffectEstimate, Estimator
from causalweave.estimation.effects.outcome_regression import standardised
from causalweave.estimation.effects.working_model import cause_model, outcome_model
from causalweave.estimation.glm import ROWS_PER_TERM

_FEWEST_ROWS, _FEWEST_UNITS = 30, 50
"""With fewer rows at a level, or fewer units, the weights' noise would cost more than they gain."""


def doubly_robust(data: EffectData) -> EffectEstimate:
    """The plain regression is kept if no test finds fault with it, and it need not reach far beyond the rows."""
    model, chances = outcome_model(data), overlap.propensities(data, data.compared_categories)
    everyone = replace(data, contrast=replace(data.contrast, over="all"))
    adequate = not model.shapes and overlap.share_without_overlap(everyone, chances) < overlap.POOR_OVERLAP
    few = min((data.observed & (data.cause.values == code)).sum() for code in data.compared_categories) < _FEWEST_ROWS
    few |= data.units is not None and data.units.count < _FEWEST_UNITS
    weighted = bool(data.covariates) and not (few or (adequate and data.observed.all()))
    balancing = overlap.balancing_weights(data, chances, _chance_of_an_outcome(data)) if weighted else None
    found, _ = standardised(data, model, overlap.population(data, chances)[1], balancing)
    return replace(
        found,
        model=f"doubly robust weighting of a {found.model}" if weighted else found.model,
        propensities=chances,
        poor_overlap=overlap.share_without_overlap(data, chances),
    )


ESTIMATOR = Estimator(Adjustment, doubly_robust, suits=lambda data: data.cause.categorical)


def _chance_of_an_outcome(data: EffectData) -> Floats:
    """Given a row's covariates and its level of the cause."""
    chances = np.ones(data.rows)
    for rows in (data.cause.values == code for code in data.compared_categories):
        if (rows & ~data.observed).sum() >= ROWS_PER_TERM:
            chances[rows] = cause_model(data, data.observed.astype(float), True, rows).predictions[rows]
    return chances.clip(1e-3)
