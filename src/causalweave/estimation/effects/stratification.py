"""Standardisation: where all is categorical, compare within each combination and average over the rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from causalweave.arrays import Floats, Ints
from causalweave.estimation.design import coded, inverse, strata
from causalweave.estimation.effects.estimand import CausalContrast, EffectEstimate
from causalweave.table.table import Column


@dataclass(frozen=True)
class _Cells:
    """The rows at each [level of the cause, stratum]."""

    count: Floats
    mean: Floats
    squares: Floats


def by_strata(cause: Column, outcome: Column, given: Sequence[Column], contrast: CausalContrast) -> EffectEstimate:
    """No form is assumed, except that a cell with no rows is filled in from an additive model of the others."""
    assert contrast.levels is not None
    response = contrast.response(outcome)
    stratum = strata([column.values for column in given], len(response))
    share = np.bincount(stratum) / len(response)
    cells = _cells(cause.values, contrast.levels, stratum, response)
    weights = _weights(cells.count, share, given, stratum)
    means = (weights * cells.mean).sum(axis=(1, 2))
    noise = _cell_variances(cells, share, outcome.categorical) / np.maximum(cells.count, 1)
    parts = (weights[1] - weights[0]) ** 2 * noise
    variance = parts.sum() + _between(cells, share, noise) / len(response)
    # Satterthwaite's approximation: a few small cells can carry most of the variance.
    freedom = variance**2 / (parts**2 / np.maximum(cells.count, 1)).sum() if parts.any() else np.inf
    before, after = (means.clip(0, 1) if outcome.categorical else means).tolist()
    model = "means within each combination" if given else "a comparison of means"
    thin = float(share[(cells.count == 0).any(axis=0)].sum())
    return EffectEstimate(after - before, float(np.sqrt(variance)), float(freedom), (before, after), model, thin)


def _cells(cause: Ints, levels: tuple[float, float], stratum: Ints, response: Floats) -> _Cells:
    size, arms = int(stratum.max()) + 1, []
    for level in levels:
        at, values = stratum[cause == level], response[cause == level]
        count = np.bincount(at, minlength=size).astype(float)
        mean = np.bincount(at, values, size) / np.maximum(count, 1)
        arms.append((count, mean, np.bincount(at, (values - mean[at]) ** 2, size)))
    return _Cells(*np.array(arms).transpose(1, 0, 2))


def _weights(count: Floats, share: Floats, given: Sequence[Column], stratum: Ints) -> Floats:
    """[level asked about, level, stratum]: each adjusted mean as a weighted sum of the cells' means."""
    weights = np.eye(2)[:, :, None] * share * (count > 0)
    if count.all():
        return weights
    examples = np.unique(stratum, return_index=True)[1]
    features = coded([Column(column.variable, column.values[examples]) for column in given], len(examples))
    design = np.array([np.column_stack([features, np.full(len(share), level)]) for level in (0, 1)])
    flat = design.reshape(count.size, -1)
    wanted = np.einsum("ls,lsf->lf", share * (count == 0), design)
    borrowed = wanted @ inverse(flat.T * count.ravel() @ flat) @ flat.T * count.ravel()
    return weights + borrowed.reshape(weights.shape)


def _cell_variances(cells: _Cells, share: Floats, binary: bool) -> Floats:
    """Each cell's own, steadied by one row's worth of its level's. A rare event also gets half a case a level."""
    total = cells.count.sum(axis=1, keepdims=True)
    overall = (cells.count * cells.mean).sum(axis=1, keepdims=True) / total
    within, spare = cells.squares.sum(axis=1, keepdims=True), np.maximum(cells.count - 1, 0).sum(axis=1, keepdims=True)
    spread = (within + (cells.count * (cells.mean - overall) ** 2).sum(axis=1, keepdims=True)) / total
    pooled = (within + spread) / (spare + 1)
    return (cells.squares + pooled + binary * share / 2) / np.maximum(cells.count, 1)


def _between(cells: _Cells, share: Floats, noise: Floats) -> float:
    """The variance of the effect from stratum to stratum, which counts because their shares are estimated too."""
    both = cells.count.all(axis=0)
    if not both.any():
        return 0.0
    gaps, weights = (cells.mean[1] - cells.mean[0])[both], share[both] / share[both].sum()
    return max(0.0, float(weights @ ((gaps - weights @ gaps) ** 2 - (1 - weights) * noise.sum(axis=0)[both])))
