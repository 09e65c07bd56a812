"""The basis columns that let a continuous variable act along a curve: a cubic spline with knots at its quantiles."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from causalweave.arrays import Floats

_KNOTS = (0.5, 0.16, 0.84, 0.33, 0.67, 0.04, 0.96, 0.09, 0.91, 0.008, 0.992)
"""Quantiles, in the order in which a curve takes them up as it gets more flexible."""
_ROWS_PER_COLUMN, _FEWEST_BEYOND = 20, 4
_COLLINEAR = 1e-9


@dataclass(frozen=True, eq=False)
class Spline:
    """One variable's basis columns: its square, its cube, and then one for each knot.

    They are orthonormal, in that order, on the rows that they were fitted to. So the first few make a simpler curve.
    """

    variable: str
    knots: Floats
    """The median comes first."""
    reach: Floats
    """Values are clipped to this range, which is far wider than the one seen, so that a wild one cannot overflow."""
    mixing: Floats  # [basis column, truncated power]

    @classmethod
    def fitted(cls, variable: str, values: Floats) -> "Spline":
        """For standardised values. A short table, or a column with few distinct values, gets fewer basis columns."""
        values = np.sort(values[~np.isnan(values)])
        shares = [x for x in _KNOTS if x == 0.5 or min(x, 1 - x) * len(values) >= _FEWEST_BEYOND]
        knots, reach = np.quantile(values, shares), values[[0, -1]] + np.ptp(values) * np.array([-1, 1])
        powers = _truncated_powers(values, knots)
        most = min(2 + max(4, len(values) // _ROWS_PER_COLUMN), len(np.unique(values)))
        mixing, columns = np.empty((0, len(powers))), np.empty((0, len(values)))
        for weights, power in zip(np.eye(len(powers)), powers, strict=True):
            column = power
            for _ in range(2):  # Gram-Schmidt needs a second pass to be exact
                shares = columns @ column / len(values)
                column, weights = column - shares @ columns, weights - shares @ mixing
            if len(columns) < most and (size := _size(column)) > _COLLINEAR * _size(power):
                mixing, columns = np.vstack([mixing, weights / size]), np.vstack([columns, column / size])
        return cls(variable, knots, reach, mixing[2:])

    def __len__(self) -> int:
        return len(self.mixing)

    def __call__(self, values: Floats) -> Floats:
        """[basis column, row]"""
        return self.mixing @ _truncated_powers(values.clip(*self.reach), self.knots)


Basis: TypeAlias = tuple[Spline, ...]
"""The splines of those variables that have one."""


def spline_of(basis: Basis, variable: str) -> Spline | None:
    return next((spline for spline in basis if spline.variable == variable), None)


def _truncated_powers(values: Floats, knots: Floats) -> Floats:
    """The powers up to the cube, then the cube of how far a value lies beyond each knot, away from the median."""
    centred = values - knots[0]
    beyond = np.maximum((values - knots[:, None]) * np.where(knots < knots[0], -1, 1)[:, None], 0)
    return np.vstack([np.ones_like(values), centred, centred * centred, centred**2 * centred, beyond * beyond * beyond])


def _size(values: Floats) -> float:
    return float(np.sqrt(values @ values / len(values)))
