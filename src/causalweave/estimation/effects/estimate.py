"""Intervals for one estimate, and for several that each hold with some probability."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtr, stdtrit

from causalweave.estimation.effects.estimand import EffectEstimate

TAIL = 0.025


def interval(difference: EffectEstimate) -> tuple[float, float]:
    margin = difference.error * float(stdtrit(difference.freedom, 1 - TAIL))
    return difference.value - margin, difference.value + margin


def mixed_interval(differences: Sequence[EffectEstimate], weights: Sequence[float]) -> tuple[float, float]:
    """The central 95% of a mixture of t distributions. One with no error is a point."""
    values, errors, freedom = np.array([(x.value, x.error, x.freedom) for x in differences]).T
    shares, exact, ends = np.array(weights) / sum(weights), errors == 0, np.array([*map(interval, differences)])

    def quantile(level: float) -> float:
        low, high = float(ends.min()), float(ends.max())
        for _ in range(60):
            middle = (low + high) / 2
            below = np.where(exact, values <= middle, stdtr(freedom, (middle - values) / np.where(exact, 1, errors)))
            low, high = (middle, high) if shares @ below < level else (low, middle)
        points = values[exact & (low <= values) & (values <= high)]
        return float(points[0]) if len(points) else high

    return quantile(TAIL), quantile(1 - TAIL)
