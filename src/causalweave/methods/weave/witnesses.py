"""Step 3 with several experts: each is tested alone, and those that pass are weighed together.

Their log-weights on a pair are added, each divided by how many of the experts it in effect repeats there. So two that
always agree count as one, and two that answer different pairs both count in full.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from causalweave.arrays import Bools, Floats
from causalweave.methods.weave.error_model import ErrorModel

_FEWEST_SHARED = 8
"""With fewer pairs in common, two experts' agreement is taken to be `_USUAL_AGREEMENT`."""
_USUAL_AGREEMENT = 0.5
CHANCE_AGREEMENT = 0.2
"""Of two experts whose agreement is below this, at least one is little better than a coin."""


def agreement(first: ErrorModel, second: ErrorModel, count: int) -> float:
    """Cohen's kappa on the pairs that both answered: 0 if they agree as often as chance would, and 1 if always."""
    denials = first.denies and second.denies
    arrows = [x.marked(x.is_arrow & x.is_first, count) for x in (first, second)]
    told = [x.marked((x.is_arrow | (x.is_denial & denials)) & x.is_first, count) for x in (first, second)]
    shared = np.triu((told[0] | told[0].T) & (told[1] | told[1].T))
    if shared.sum() < _FEWEST_SHARED:
        return _USUAL_AGREEMENT
    one, other = ((1 * x - x.T)[shared] for x in arrows)
    p, q = (one != 0).mean(), (other != 0).mean()
    by_chance = (1 - p) * (1 - q) + p * q / 2
    return float(((one == other).mean() - by_chance) / (1 - by_chance)) if by_chance < 1 else 1.0


@dataclass(frozen=True)
class Witnesses:
    """Several error models that give a sampler their log-weights as one does. Each learns rates of its own."""

    models: Sequence[ErrorModel]
    shares: Floats  # [expert, a, b] the factor on its log-weight

    @classmethod
    def of(cls, models: Sequence[ErrorModel], count: int) -> "Witnesses":
        answered = np.array([x.marked(x.counts, count) for x in models])
        alike = np.array([[1.0 if x is y else agreement(x, y, count) for y in models] for x in models])
        repeats = np.tensordot(alike.clip(CHANCE_AGREEMENT), answered | answered.transpose(0, 2, 1), 1)
        return cls(models, 1 / np.maximum(repeats, 1))

    def total(self, log_weights: Sequence[Floats]) -> Floats:
        return (self.shares * np.array(log_weights)).sum(axis=0)

    def draw_log_weights(self, arrows: Bools, rng: np.random.Generator) -> Floats:
        return self.total([model.draw_log_weights(arrows, rng) for model in self.models])

    def mean_log_weights(self, arrow: Floats) -> Floats:
        return self.total([model.mean_log_weights(arrow) for model in self.models])
