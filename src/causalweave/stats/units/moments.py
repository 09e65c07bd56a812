"""The moments of a table at its two levels: within units, and between the units' means."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.stats.moments import RIDGE, Moments, embed, offsets_of
from causalweave.stats.splines import Basis
from causalweave.table.table import Column
from causalweave.table.units import UnitIndex

_FLAT = 1e-20
"""A feature with less variance than this at one level has only rounding noise there."""


@dataclass(frozen=True)
class TwoLevelScatter:
    """Sums of products of the embedded columns. Every feature is centred on its own, basis columns included."""

    units: int
    freedom: int
    """The degrees of freedom within units."""
    offsets: Ints  # [variable + 1] where each block starts
    own: Bools  # [feature] a variable itself or one of its indicators, and not a basis column
    within: Floats
    """Of the deviations from each unit's mean."""
    between: Floats
    """Of the units' means, with one row for each unit."""
    _left: dict[bytes, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, columns: Sequence[Column], units: UnitIndex, basis: Basis = ()) -> "TwoLevelScatter":
        """From columns with no missing values, of which the continuous ones are standardised."""
        values, offsets = embed(columns, basis=basis), offsets_of(columns, basis)
        means = units.means(values)
        values -= means[:, units.codes]
        means -= means.mean(axis=1, keepdims=True)
        own = np.repeat([column.categorical for column in columns], np.diff(offsets))
        own[offsets[:-1]] = True
        return cls(units.count, units.freedom, offsets, own, values @ values.T, means @ means.T)

    def within_moments(self) -> Moments:
        """`Moments` spend one row on the mean, so the degrees of freedom stand for one row more."""
        return self._moments(self.within, self.freedom + 1)

    def between_moments(self) -> Moments:
        return self._moments(self.between, self.units)

    def features(self, variables: Bools) -> Bools:
        """From marks on variables to marks on their features, along the last axis."""
        return np.repeat(variables, np.diff(self.offsets), axis=-1)

    def between_given(self, variables: Bools) -> Floats:
        """What is left of `between` once the units' means are regressed on these variables."""
        if (key := variables.tobytes()) not in self._left:
            given = self.features(variables) & self.own
            inverse = np.linalg.pinv(self.between[np.ix_(given, given)], rtol=1e-10, hermitian=True)
            self._left[key] = self.between - self.between[:, given] @ inverse @ self.between[given]
        return self._left[key]

    def level_evidence(self, child: int, parents: Bools, given: Bools, tested: Bools) -> Floats:
        """For each row of `parents`, a χ² statistic for the effect of the `tested` unit-level variables on the child.

        A unit's level is the child's mean, less what its parents' means explain at the slopes found within units.
        Those slopes are free of the unit effects, however they are correlated. The levels are then regressed on the
        unit-level variables (Hausman and Taylor, 1981), allowing for the slopes' own error.
        """
        left = self.between_given(given | tested)
        explained = self.between_given(given) - left
        spare = self.units - 1 - int((self.features(given | tested) & self.own).sum())
        outcomes = np.flatnonzero(self.features(np.arange(len(given)) == child) & self.own)
        marked, statistics, size = self.features(parents), np.zeros(len(parents)), len(outcomes)
        widths = marked.sum(axis=1)
        for width in np.unique(widths).tolist() if spare > 1 else ():
            chosen = widths == width
            terms = np.nonzero(marked[chosen])[1].reshape(chosen.sum(), width)
            family = np.hstack([np.tile(outcomes, (len(terms), 1)), terms])
            within, wanted, noise = (x[family[:, :, None], family[:, None]] for x in (self.within, explained, left))
            inverse = np.linalg.inv(within[:, size:, size:] + RIDGE * np.eye(width))
            weights = np.hstack([np.tile(np.eye(size), (len(terms), 1, 1)), -inverse @ within[:, size:, :size]])
            slopes_error = (inverse * wanted[:, size:, size:]).sum(axis=(1, 2)) / max(self.freedom - width, 1)
            within, wanted, noise = (weights.transpose(0, 2, 1) @ x @ weights for x in (within, wanted, noise))
            variance = noise / spare + within * slopes_error[:, None, None] + RIDGE * np.eye(size)
            ratio = np.trace(np.linalg.solve(variance, wanted), axis1=1, axis2=2)
            statistics[chosen] = spare * np.log1p(ratio.clip(0) / spare)
        return statistics

    def _moments(self, products: Floats, rows: int) -> Moments:
        """A feature that is constant at this level is uncorrelated with every other."""
        varies = products.diagonal() > _FLAT * rows
        scale = np.divide(1, np.sqrt(products.diagonal()), out=np.zeros(len(products)), where=varies)
        return Moments.whitened(rows, self.offsets, products * np.outer(scale, scale), ridge=True)
