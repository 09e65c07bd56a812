"""What an estimator declares and what it returns, and 95% intervals for one estimate or a mixture of several."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import stdtr

from causalweave.arrays import Floats
from causalweave.estimation.effects.estimand import EffectData, Estimand
from causalweave.estimation.glm import TAIL, margin_of_error


@dataclass(frozen=True)
class InstrumentStrength:
    """How far instruments can be relied on."""

    first_stage_f: float
    """The robust F statistic of the instruments in the regression of the cause."""
    partial_r2: float
    """The share of the cause's variance, after the covariates, that they explain."""
    anderson_rubin: tuple[float, float] | None
    """A 95% interval that holds however weak they are. None if the instruments fit no value."""
    agreement_p: float | None
    """With several instruments, the p-value of the hypothesis that they all give one effect."""


@dataclass(frozen=True, eq=False)
class EffectEstimate:
    value: float
    standard_error: float
    degrees_of_freedom: float
    means: tuple[float, float] | None
    """The outcome's mean with every row at the baseline, and at the treatment. None for a slope."""
    model: str
    """How it was estimated, in words that can follow "estimated by"."""
    influence: Floats = field(default_factory=lambda: np.zeros(1))
    """Each row's part in the estimate's error."""
    propensities: Floats | None = None
    """[level, row] the chance of the baseline and of the treatment, if the estimator fitted them."""
    strength: InstrumentStrength | None = None
    own_interval: tuple[float, float] | None = None
    """The 95% interval, where it does not follow from the standard error."""
    poor_overlap: float = 0.0
    """The share of rows whose covariate values were rarely or never seen at one of the two levels of the cause."""
    slopes: tuple[float, float] | None = None
    """For the mean slope of a curve: the range of most rows' own slopes, if the mean is a poor summary of them."""
    learned: bool = False
    """Whether the outcome's regression needed a cross-fitted learner."""

    @property
    def interval(self) -> tuple[float, float]:
        margin = margin_of_error(self.standard_error, self.degrees_of_freedom)
        return self.own_interval or (self.value - margin, self.value + margin)


@dataclass(frozen=True)
class Estimator:
    """One way to estimate effects. Both functions are given rows in which only the outcome may be missing."""

    estimand: type[Estimand]
    """The kind of estimand that it serves."""
    estimate: Callable[[EffectData], EffectEstimate]
    suits: Callable[[EffectData], bool] = lambda _: True
    """Whether it serves these kinds of column and this many rows. It must not look at the outcome's values."""
    complete_cases: bool = False
    """Whether it is given only the rows that have the outcome too."""


class InestimableError(Exception):
    """The rows hold no information on the effect. The message says why, and is shown to the user."""


def mixture_interval(estimates: Sequence[EffectEstimate], weights: Sequence[float]) -> tuple[float, float]:
    """The central 95% of a mixture of t distributions. An estimate whose standard error is 0 is a point mass."""
    values, errors, freedom = np.array([(x.value, x.standard_error, x.degrees_of_freedom) for x in estimates]).T
    shares, exact, ends = np.array(weights) / sum(weights), errors == 0, np.array([x.interval for x in estimates])

    def quantile(level: float) -> float:
        low, high = float(ends.min()), float(ends.max())
        for _ in range(60):
            middle = (low + high) / 2
            below = np.where(exact, values <= middle, stdtr(freedom, (middle - values) / np.where(exact, 1, errors)))
            low, high = (middle, high) if shares @ below < level else (low, middle)
        points = values[exact & (low <= values) & (values <= high)]
        return float(points[0]) if len(points) else high

    return quantile(TAIL), quantile(1 - TAIL)
