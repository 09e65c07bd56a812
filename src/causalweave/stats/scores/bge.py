"""The BGe score (Kuipers, Moffa and Heckerman, 2014) over blocks of columns.

A continuous variable is a block of one. A categorical variable is a block of indicators, which makes this a
Bayesian form of the degenerate Gaussian score for mixed tables (Andrews, Ramsey and Cooper, 2019).
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.parallel import in_slices, inlined, kernel
from causalweave.stats.moments import Moments
from causalweave.stats.protocols import LocalScore, Statistics
from causalweave.stats.transforms import NEAR_NORMAL

STRENGTHS = (0.001, 0.004, 0.016, 0.06, 0.125, 0.25, 0.5, 1.0, 2.0)
_SLICE_CELLS = 16384
PRIOR_FREEDOM = 2.0
"""The Wishart prior's degrees of freedom beyond the number of columns."""


@dataclass(frozen=True)
class BGe(LocalScore):
    moments: Moments
    strength: float = 0.5
    """The Wishart prior's scale matrix is this times the identity."""
    widths: Ints | None = None
    """[child, variable] how many of the variable's columns the child's families use. None is all of them."""
    transform = NEAR_NORMAL

    @staticmethod
    def suits(statistics: Statistics) -> bool:
        return True

    @classmethod
    def of(cls, statistics: Statistics) -> Self:
        return cls(statistics.moments(cls.transform))

    @cached_property
    def _scatter(self) -> Floats:
        return self.moments.rows * self.moments.correlation + self.strength * np.eye(self.moments.offsets[-1])

    def extend(self, children: Ints, parents: Bools) -> Floats:
        scores, rows, offsets, scatter = np.zeros(parents.shape), self.moments.rows, self.moments.offsets, self._scatter

        def fill(part: slice) -> None:
            own = children[part]
            widths = np.tile(np.diff(offsets), (len(own), 1)) if self.widths is None else self.widths[own]
            _extend(scatter, offsets, widths, rows, self.strength, own, parents[part], scores[part])

        in_slices(fill, len(children), max(8, _SLICE_CELLS // len(scatter)))
        return scores

    def variants(self) -> list[Self]:
        """Relations with little noise suit a weak prior, since a strong one blurs them."""
        return [replace(self, strength=strength) for strength in STRENGTHS]


@inlined
def _log_marginal(rows: int, width: int, log_determinant: float, constant: float) -> float:
    """Log marginal likelihood of `width` columns, less the terms that every graph shares."""
    return constant - 0.5 * (rows + PRIOR_FREEDOM + width) * log_determinant


@kernel
def _condition(scatter: Floats, first: int, last: int, factor: Floats, depth: int) -> float:
    """Append columns first..last to a Cholesky factor of `depth` rows; return the gain in log determinant."""
    gain = 0.0
    for pivot in range(first, last):
        row = factor[depth + pivot - first]
        for column in range(len(row)):
            row[column] = scatter[pivot, column]
        for earlier in range(depth + pivot - first):
            loading = factor[earlier, pivot]
            for column in range(len(row)):
                row[column] -= loading * factor[earlier, column]
        gain += math.log(row[pivot])
        scale = 1.0 / math.sqrt(row[pivot])
        for column in range(len(row)):
            row[column] *= scale
    return gain


@kernel
def _residual_log_determinant(scatter: Floats, first: int, last: int, factor: Floats, block: Floats) -> float:
    """Log determinant of the scatter of columns first..last, given the factor's columns."""
    total = 0.0
    for i in range(last - first):
        for j in range(i + 1):
            value = scatter[first + i, first + j]
            for earlier in range(len(factor)):
                value -= factor[earlier, first + i] * factor[earlier, first + j]
            for k in range(j):
                value -= block[i, k] * block[j, k]
            block[i, j] = math.sqrt(value) if i == j else value / block[j, j]
        total += 2.0 * math.log(block[i, i])
    return total


@kernel
def _extend(
    scatter: Floats,
    offsets: Ints,
    widths: Ints,
    rows: int,
    strength: float,
    children: Ints,
    parents: Bools,
    out: Floats,
) -> None:
    constants, widest = np.zeros(len(scatter) + 1), 0
    for width in range(1, len(constants)):
        freedom = PRIOR_FREEDOM + width
        constants[width] = constants[width - 1] + math.lgamma((rows + freedom) / 2) - math.lgamma(freedom / 2)
        constants[width] += 0.5 * (freedom + width - 1) * math.log(strength)
    for variable in range(len(offsets) - 1):
        widest = max(widest, offsets[variable + 1] - offsets[variable])
    block, variances, left = np.empty((widest, widest)), np.empty(len(scatter)), np.empty(len(scatter))
    for column in range(len(scatter)):
        variances[column] = scatter[column, column]
    for item, child in enumerate(children):
        depth, log_determinant = 0, 0.0
        width = widths[item, child]
        for variable in range(parents.shape[1]):
            width += parents[item, variable] * widths[item, variable]
        factor = np.empty((width, len(scatter)))
        for variable in range(parents.shape[1]):
            if parents[item, variable]:
                first, last = offsets[variable], offsets[variable] + widths[item, variable]
                log_determinant += _condition(scatter, first, last, factor, depth)
                depth += last - first
        # A family's score is the log marginal likelihood of parents and child, less that of the parents alone.
        for sign in (-1.0, 1.0):
            known = depth if sign > 0 else 0
            if sign > 0:
                log_determinant += _condition(scatter, offsets[child], offsets[child] + width - depth, factor, depth)
                depth = width
            out[item, child] += sign * _log_marginal(rows, depth, log_determinant, constants[depth])
            if sign < 0:
                for column in range(len(left)):
                    left[column] = variances[column]
            for earlier in range(known, depth):
                for column in range(len(left)):
                    left[column] -= factor[earlier, column] * factor[earlier, column]
            for other in range(parents.shape[1]):
                if other != child and not parents[item, other]:
                    first, last = offsets[other], offsets[other] + widths[item, other]
                    if last - first == 1:
                        gain = math.log(left[first])
                    else:
                        gain = _residual_log_determinant(scatter, first, last, factor[:depth], block)
                    wider = depth + last - first
                    out[item, other] += sign * _log_marginal(rows, wider, log_determinant + gain, constants[wider])
