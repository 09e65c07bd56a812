"""Overlap: each row's chance of the two levels of a cause, and the weights that make the two groups alike."""

from collections.abc import Sequence

import numpy as np

from causalweave.arrays import Bools, Floats
from causalweave.estimation.effects.estimand import Adjustment, CausalContrast, EffectData
from causalweave.estimation.effects.working_model import cause_model
from causalweave.table.table import Column, Variable

POOR_OVERLAP = 0.02
"""Poor overlap is reported, and allowed for, if it affects at least this share of the rows."""
_LOW_PROPENSITY = 0.1
"""Overlap is poor for a row whose propensity for a level is under this fraction of that level's overall share."""
_FAR = 4.0
"""It is poor too if a continuous cause's value lies this many standard deviations from the row's expected one."""
_LEAST = 1e-6


def propensities(data: EffectData, levels: Sequence[float]) -> Floats:
    """[level, row] the chance of each of these categories of the cause, given the covariates."""

    def chance(code: float) -> Floats:
        return cause_model(data, (data.cause.values == code).astype(float), logistic=True).predictions

    only_two = len(levels) == 2 and np.isin(data.cause.values, levels).all()
    found = [1 - (last := chance(levels[1])), last] if only_two else [chance(code) for code in levels]
    return np.array(found).clip(_LEAST, 1 - _LEAST)


def population(data: EffectData, chances: Floats) -> tuple[Floats, Floats]:
    """How much each row counts in the average effect: as its covariates would have it, and as its own level does.

    For the overlap, these are the weights of Li, Morgan and Zaslavsky (2018).
    """
    if data.contrast.over == "all":
        return np.ones(data.rows), np.ones(data.rows)
    before, after = (data.cause.values == code for code in data.compared_categories)
    if data.contrast.over == "treated":
        return chances[1], after.astype(float)
    share = chances[1] / chances.sum(axis=0)
    return chances[0] * share, (before | after) * (after - share) ** 2


def balancing_weights(data: EffectData, chances: Floats, observed: Floats | float = 1.0) -> Floats:
    """[level, row] inverse-propensity weights that add up to 1. `observed` is the chance of having the outcome.

    No row gets more than one over the root of the smaller group's size (Ionides, 2008).
    """
    members = np.array([data.observed & (data.cause.values == code) for code in data.compared_categories])
    counted = population(data, chances)[0]
    weights = members * counted / (chances * observed)
    totals = weights.sum(axis=1, keepdims=True).clip(max=counted.sum())  # or one wild weight would raise its own limit
    weights = np.minimum(weights, totals / np.sqrt(members.sum(axis=1).min()))
    return weights / weights.sum(axis=1, keepdims=True)


def share_without_overlap(data: EffectData, chances: Floats) -> float:
    """Of the rows whose effect is averaged, the share that would hardly ever take one of the categories."""
    low = (chances < _LOW_PROPENSITY * chances.mean(axis=1, keepdims=True)).any(axis=0)
    if data.contrast.over == "treated":
        low = chances[0] < _LOW_PROPENSITY * chances[0].mean()
    return 0.0 if data.contrast.over == "overlap" else float(np.average(low, weights=population(data, chances)[1]))


def poor_overlap(cause: Column, levels: Sequence[float], covariates: Sequence[Column]) -> float:
    """The share of the rows that would hardly ever have the cause at one of these levels. No value may be missing."""
    if not (covariates and len(levels)):
        return 0.0
    columns = {column.variable.name: column for column in covariates}
    data = EffectData(
        Adjustment(tuple(columns)), CausalContrast(None, None), cause, cause, columns, with_learners=False
    )
    if cause.categorical:
        return share_without_overlap(data, propensities(data, levels))
    model = cause_model(data, cause.values, logistic=False)
    inside = np.array([x for x in levels if cause.values.min() <= x <= cause.values.max()])  # the rest are warned of
    return float((np.abs(inside[:, None] - model.predictions) > _FAR * model.fit.residuals.std()).any(axis=0).mean())


def share_without_outcomes(observed: Bools, predictors: Sequence[Column]) -> float:
    """The share of the rows whose like hardly ever have the outcome. No predictor may have a missing value."""
    if observed.all():
        return 0.0
    return poor_overlap(Column(Variable("", "categorical", categories=("no", "yes")), 1 * observed), [1], predictors)
