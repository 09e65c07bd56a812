"""The score for rows in units, put together from any score on moments."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.stats.protocols import LocalScore
from causalweave.stats.units.moments import TwoLevelScatter


@dataclass(frozen=True)
class TwoLevelScore(LocalScore):
    """For a table in which some variables are constant within each unit. The others are said to change.

    A unit-level child is scored on the units' means. A child that changes is scored within units, and loses the
    evidence (by BIC) of each unit-level cause that it lacks.
    """

    within: LocalScore
    between: LocalScore
    scatter: TwoLevelScatter
    unit_level: Bools  # [variable]
    level_causes: Bools  # [a, b] a is a unit-level variable that may cause b, which changes

    def extend(self, children: Ints, parents: Bools) -> Floats:
        scores, fixed = np.empty(parents.shape), self.unit_level[children]
        if fixed.any():
            scores[fixed] = self.between.extend(children[fixed], parents[fixed])
        if not fixed.all():
            changing = children[~fixed]
            within = self.within.extend(changing, parents[~fixed] & ~self.unit_level)
            scores[~fixed] = np.where(self.unit_level, within[np.arange(len(changing)), changing][:, None], within)
        for child in np.unique(children[~fixed]).tolist():
            scores[children == child] += self._level_scores(child, parents[children == child])
        return scores

    def variants(self) -> Sequence[Self]:
        return [replace(self, within=variant) for variant in self.within.variants()]

    def identified_arrows(self, dag: Bools) -> Bools:
        return self.within.identified_arrows(dag)

    def _level_scores(self, child: int, parents: Bools) -> Floats:
        """The part of each family's score that comes from the units' levels, laid out as `extend` does."""
        scatter, count = self.scatter, parents.shape[1]
        families = (parents[:, None] | np.diag(np.arange(count) != child)).reshape(-1, count)
        widths = np.add.reduceat(scatter.own.astype(np.int64), scatter.offsets[:-1])
        scores = -0.5 * np.log(scatter.units) * widths[child] * (families @ (widths * self.unit_level))
        held = np.packbits(families[:, self.unit_level], axis=1)
        _, firsts, kinds = np.unique(held, axis=0, return_index=True, return_inverse=True)
        for kind, given in enumerate(families[firsts] & self.unit_level):
            if (lacking := self.level_causes[:, child] & ~given).any():
                alike = kinds == kind
                scores[alike] -= 0.5 * scatter.level_evidence(child, families[alike] & ~self.unit_level, given, lacking)
        return scores.reshape(parents.shape)
