"""The BGe score (Kuipers, Moffa and Heckerman, 2014) over blocks of columns.

A continuous variable is a block of one. A categorical variable is a block of indicators, which makes this a
Bayesian form of the degenerate Gaussian score for mixed tables (Andrews, Ramsey and Cooper, 2019).
"""

import math

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.parallel import in_slices, kernel
from causalweave.stats.moments import Moments

PRIOR_SCALE = 0.5
"""The Wishart prior's scale matrix is this times the identity."""
PRIOR_FREEDOM = 2.0
"""The Wishart prior's degrees of freedom beyond the number of columns."""


class BGe:
    """Log marginal likelihood of a child's block given its parents', up to a constant per child."""

    def __init__(self, moments: Moments) -> None:
        self._rows, self._offsets = moments.rows, moments.offsets
        self._scatter = moments.rows * moments.correlation + PRIOR_SCALE * np.eye(moments.offsets[-1])

    def extend(self, children: Ints, parents: Bools) -> Floats:
        """See `LocalScore.extend`."""
        scores = np.zeros(parents.shape)

        def fill(part: slice) -> None:
            _extend(self._scatter, self._offsets, self._rows, children[part], parents[part], scores[part])

        in_slices(fill, len(children))
        return scores


@kernel
def _evidence(rows: int, width: int, log_determinant: float, gammas: Floats) -> float:
    """Log marginal likelihood of `width` columns, less the terms that every graph shares."""
    freedom = PRIOR_FREEDOM + width
    prior = 0.5 * freedom * width * math.log(PRIOR_SCALE)
    return gammas[width] + prior - 0.5 * (rows + freedom) * log_determinant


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
def _extend(scatter: Floats, offsets: Ints, rows: int, children: Ints, parents: Bools, out: Floats) -> None:
    gammas, widest = np.zeros(len(scatter) + 1), 0
    for width in range(1, len(gammas)):
        freedom = PRIOR_FREEDOM + width
        gammas[width] = gammas[width - 1] + math.lgamma((rows + freedom) / 2) - math.lgamma(freedom / 2)
    for variable in range(len(offsets) - 1):
        widest = max(widest, offsets[variable + 1] - offsets[variable])
    block = np.empty((widest, widest))
    for item, child in enumerate(children):
        depth, log_determinant = 0, 0.0
        width = offsets[child + 1] - offsets[child]
        for variable in range(parents.shape[1]):
            width += parents[item, variable] * (offsets[variable + 1] - offsets[variable])
        factor = np.empty((width, len(scatter)))
        for variable in range(parents.shape[1]):
            if parents[item, variable]:
                log_determinant += _condition(scatter, offsets[variable], offsets[variable + 1], factor, depth)
                depth += offsets[variable + 1] - offsets[variable]
        # A family's score is the evidence of parents and child, less that of the parents alone.
        for sign in (-1.0, 1.0):
            if sign > 0:
                log_determinant += _condition(scatter, offsets[child], offsets[child + 1], factor, depth)
                depth = width
            out[item, child] += sign * _evidence(rows, depth, log_determinant, gammas)
            for other in range(parents.shape[1]):
                if other != child and not parents[item, other]:
                    first, last = offsets[other], offsets[other + 1]
                    gain = _residual_log_determinant(scatter, first, last, factor[:depth], block)
                    out[item, other] += sign * _evidence(rows, depth + last - first, log_determinant + gain, gammas)
