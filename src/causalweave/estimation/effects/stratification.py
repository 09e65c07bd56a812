"""Stratification: compare the outcome's means within each combination of covariates, and average over the rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from causalweave.arrays import Floats, Ints
from causalweave.estimation.design import design_matrix, strata
from causalweave.estimation.effects.estimand import Adjustment, EffectData
from causalweave.estimation.effects.estimate import EffectEstimate, Estimator, InestimableError
from causalweave.estimation.glm import gram_inverse
from causalweave.table.table import Column

_FEW_COVARIATES, _ONE_SIDED = 2, 0.2


@dataclass(frozen=True)
class _StratumSummaries:
    """The response in each cell. Every array is [level of the cause, stratum]."""

    count: Floats
    mean: Floats
    squares: Floats
    """The sum of squared deviations from the cell's mean."""


def stratification(data: EffectData) -> EffectEstimate:
    """No functional form is assumed, except that a cell with no rows is filled in from an additive model."""
    stratum, binary = strata([column.values for column in data.covariates], data.rows), data.outcome.categorical
    cells, counted = _summarise(data, stratum), _population(data, stratum)
    share = counted / counted.sum()
    weights = _cell_weights(cells.count, share, data.covariates, stratum)
    means = (weights * cells.mean).sum(axis=(1, 2))
    noise = _cell_variances(cells, share, binary) / np.maximum(cells.count, 1)
    parts = (weights[1] - weights[0]) ** 2 * noise
    variance = parts.sum() + _variance_between_strata(cells, share, noise) / counted.sum()
    # Satterthwaite's approximation: a few small cells can carry most of the variance.
    freedom = variance**2 / (parts**2 / np.maximum(cells.count, 1)).sum() if parts.any() else np.inf
    before, after = (means.clip(0, 1) if binary else means).tolist()
    model = "means within each combination" if data.covariates else "a comparison of means"
    one_sided = float(share[(cells.count == 0).any(axis=0)].sum())
    influence, by_row = np.zeros(data.rows), (weights[1] - weights[0]) / np.maximum(cells.count, 1)
    for level, code in enumerate(data.compared_categories):
        at = stratum[rows := data.observed & (data.cause.values == code)]
        influence[rows] = by_row[level, at] * (data.response[rows] - cells.mean[level, at])
    error = float(np.sqrt(variance))
    return EffectEstimate(
        after - before, error, float(freedom), (before, after), model, influence, poor_overlap=one_sided
    )


def _suits(data: EffectData) -> bool:
    """Many covariates leave most rows with none to be compared with, and a regression then does better."""
    if not data.all_categorical or data.dependence:
        return False
    stratum = strata([column.values for column in data.covariates], data.rows)
    levels = _counts(data, stratum)
    return len(data.covariates) <= _FEW_COVARIATES or bool((levels == 0).any(axis=0)[stratum].mean() < _ONE_SIDED)


ESTIMATOR = Estimator(Adjustment, stratification, _suits)


def _counts(data: EffectData, stratum: Ints) -> Floats:
    """[level, stratum] the number of rows."""
    return np.array([np.bincount(stratum, data.cause.values == code) for code in data.compared_categories])


def _population(data: EffectData, stratum: Ints) -> Floats:
    """How many rows each stratum counts for in the average."""
    before, after = _counts(data, stratum)
    if data.contrast.over == "overlap":
        if not (before * after).any():
            raise InestimableError("There is no overlap: no combination of the covariates was seen at both levels.")
        return before * after / np.maximum(before + after, 1)
    return after if data.contrast.over == "treated" else np.bincount(stratum).astype(float)


def _summarise(data: EffectData, stratum: Ints) -> _StratumSummaries:
    size, arms = int(stratum.max()) + 1, []
    for code in data.compared_categories:
        rows = data.observed & (data.cause.values == code)
        at, values = stratum[rows], data.response[rows]
        count = np.bincount(at, minlength=size).astype(float)
        mean = np.bincount(at, values, size) / np.maximum(count, 1)
        arms.append((count, mean, np.bincount(at, (values - mean[at]) ** 2, size)))
    return _StratumSummaries(*np.array(arms).transpose(1, 0, 2))


def _cell_weights(count: Floats, share: Floats, covariates: Sequence[Column], stratum: Ints) -> Floats:
    """[level asked about, level, stratum]: each adjusted mean as a weighted sum of the cells' means."""
    weights = np.eye(2)[:, :, None] * share * (count > 0)
    if count.all():
        return weights
    first_rows = np.unique(stratum, return_index=True)[1]
    features = design_matrix([Column(x.variable, x.values[first_rows]) for x in covariates], len(first_rows))
    design = np.array([np.column_stack([features, np.full(len(share), level)]) for level in (0, 1)])
    flat = design.reshape(count.size, -1)
    wanted = np.einsum("ls,lsf->lf", share * (count == 0), design)
    borrowed = wanted @ gram_inverse(flat.T * count.ravel() @ flat) @ flat.T * count.ravel()
    return weights + borrowed.reshape(weights.shape)


def _cell_variances(cells: _StratumSummaries, share: Floats, binary: bool) -> Floats:
    """The response's variance in each cell, shrunk by one row's worth towards the pooled variance at its level.

    A binary response also gets half a case at each level, so that an event that never occurred has some variance.
    """
    total = cells.count.sum(axis=1, keepdims=True)
    overall = (cells.count * cells.mean).sum(axis=1, keepdims=True) / total
    within, spare = cells.squares.sum(axis=1, keepdims=True), np.maximum(cells.count - 1, 0).sum(axis=1, keepdims=True)
    spread = (within + (cells.count * (cells.mean - overall) ** 2).sum(axis=1, keepdims=True)) / total
    pooled = (within + spread) / (spare + 1)
    return (cells.squares + pooled + binary * share / 2) / np.maximum(cells.count, 1)


def _variance_between_strata(cells: _StratumSummaries, share: Floats, noise: Floats) -> float:
    """The variance of the effect from stratum to stratum, which counts because their shares are estimated too."""
    both = cells.count.all(axis=0) & (share > 0)
    if not both.any():
        return 0.0
    gaps, weights = (cells.mean[1] - cells.mean[0])[both], share[both] / share[both].sum()
    return max(0.0, float(weights @ ((gaps - weights @ gaps) ** 2 - (1 - weights) * noise.sum(axis=0)[both])))
