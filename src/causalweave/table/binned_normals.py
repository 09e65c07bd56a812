"""Whether contingency tables look like those of binned normal variables, as the tables of ratings and counts do."""

from collections.abc import Iterable
from statistics import NormalDist

import numpy as np

from causalweave.arrays import Floats

_TOLERATED_DEVIANCE, _DEVIANCE_PER_PARAMETER = 0.07, 3.0
"""The model may miss this share of the tables' information, or this much for each parameter that it saves."""
_LEAST_INFORMATION = 0.77
"""Bins share about as much information as their correlation implies. Categories that repeat each other share less."""
_ITERATIONS = 8


def like_binned_normals(tables: Iterable[Floats]) -> bool:
    """Each table has its rows and columns in their order, and none of them is empty."""
    deviance, freedom, information, implied = np.sum([(0, 0, 0, 0), *map(_measures, tables)], axis=0)
    tolerated = max(freedom + _TOLERATED_DEVIANCE * information, _DEVIANCE_PER_PARAMETER * freedom)
    return bool(deviance <= tolerated and information - freedom >= _LEAST_INFORMATION * implied)


def _measures(counts: Floats) -> tuple[float, int, float, float]:
    """The deviance of Goodman's (1981) linear-by-linear model and its degrees of freedom, then the information.

    That is the deviance of independence: as counted, and as the correlation of the normal scores implies it.
    """
    (height, width), rows, seen = counts.shape, counts.sum(), counts.ravel()
    if min(height, width) < 2:
        return 0, 0, 0, 0
    margins = counts.sum(axis=1) / rows, counts.sum(axis=0) / rows
    products = np.kron(*map(_normal_scores, margins))
    design = np.column_stack([np.eye(height).repeat(width, 0), np.tile(np.eye(width), (height, 1)), products])
    fitted = seen + 0.5
    for _ in range(_ITERATIONS):  # a Poisson regression
        weights, target = np.sqrt(fitted), np.log(fitted) + seen / fitted - 1
        slopes = np.linalg.lstsq(design * weights[:, None], target * weights, rcond=1e-10)[0]
        fitted = np.exp((design @ slopes).clip(-30, 30))
    implied = -rows * np.log(max(1 - (products @ seen / rows) ** 2, 0.01))
    return _deviance(seen, fitted), (height - 1) * (width - 1) - 1, _deviance(seen, rows * np.kron(*margins)), implied


def _normal_scores(shares: Floats) -> Floats:
    scores = np.array([NormalDist().inv_cdf(middle) for middle in shares.cumsum() - shares / 2])
    scores -= shares @ scores
    return scores / np.sqrt(shares @ scores**2)


def _deviance(seen: Floats, expected: Floats) -> float:
    return float(2 * (seen @ np.log(np.maximum(seen, 1) / expected) + expected.sum() - seen.sum()))
