"""The score for categorical tables: a quotient of Dirichlet marginal likelihoods.

A family's score is the log marginal likelihood of the contingency table of child and parents, less that of the parents'
table. Each cell of a table with q cells has the prior count `strength / q ** DECAY`. DECAY = 1 is BDeu (Heckerman,
Geiger and Chickering, 1995), whose prior grows so thin in large tables that it rewards needless parents; DECAY = 0 is
Suzuki's (2017) quotient score. Equivalent graphs tie at any value.

Counting is nearly all of the cost, so each implementation of `Statistics` computes the formula as it counts.
"""

from dataclasses import dataclass, replace
from typing import Self

from causalweave.stats.protocols import LocalScore, Statistics
from causalweave.stats.transforms import NEAR_NORMAL

DECAY = 2 / 3
STRENGTHS = (0.25, 0.5, 1.0, 2.0, 4.0)
"""A stronger prior would fit evenly spread categories best, but it rewards needless parents among them."""
UNCOUNTED = -1e12
"""The score, for each parent, of a family whose contingency table is not available."""


@dataclass(frozen=True, kw_only=True)
class Dirichlet(LocalScore):
    strength: float = 2.0
    transform = NEAR_NORMAL

    @staticmethod
    def suits(statistics: Statistics) -> bool:
        return bool(statistics.counted.all())

    @staticmethod
    def of(statistics: Statistics) -> LocalScore:
        return statistics.count_score()

    def variants(self) -> list[Self]:
        """Near-deterministic tables suit a weak prior, and noisy ones a strong one."""
        return [replace(self, strength=strength) for strength in STRENGTHS]
