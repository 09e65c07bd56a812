"""An effect where outcomes go missing by something that must not be adjusted for, such as a mediator.

Each missing outcome is first predicted with that column's help, and the effect is estimated on the completed outcomes.
"""

from dataclasses import replace

import numpy as np

from causalweave.estimation.effects import overlap
from causalweave.estimation.effects.estimand import Adjustment, EffectData
from causalweave.estimation.effects.estimate import EffectEstimate, Estimator
from causalweave.estimation.effects.outcome_regression import standardised
from causalweave.estimation.effects.working_model import outcome_model
from causalweave.table.table import Column, Variable


def despite_dropout(data: EffectData) -> EffectEstimate:
    levels, missing = data.contrast.levels, ~data.observed
    model = outcome_model(data.comparing(data.cause, list(data.columns.values()), levels))
    completed = Column(Variable("", "continuous"), np.where(missing, model.predictions, data.response))
    second = replace(data.comparing(data.cause, data.covariates, levels), outcome=completed)
    chances = overlap.propensities(second, codes) if (codes := data.compared_categories) else None
    counted = None if chances is None else overlap.population(second, chances)[1]
    found, weights = standardised(second, outcome_model(second), counted)
    fit, design, influence = model.fit, model.design(model.values), found.influence.copy()
    influence[model.fitted] += (
        fit.row_weights(weights * missing * fit.derivative(design) @ design) * fit.enlarged_residuals()
    )
    return replace(
        found,
        standard_error=float(np.sqrt(data.dependence.variance(influence))),
        influence=influence,
        propensities=chances,
        poor_overlap=0.0 if chances is None else overlap.share_without_overlap(second, chances),
    )


ESTIMATOR = Estimator(Adjustment, despite_dropout, suits=lambda data: bool(data.estimand.auxiliary))
