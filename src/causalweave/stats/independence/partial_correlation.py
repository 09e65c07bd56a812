"""Tests of partial correlation, for continuous and mixed columns.

Two single columns get Fisher's z. A categorical variable is a block of indicators, and blocks get the likelihood
ratio test on Wilks' Λ with Bartlett's correction. Both treat every relation as linear and additive.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.parallel import inlined, kernel
from causalweave.stats.independence.chi_square import log_chi_square_tail
from causalweave.stats.moments import Moments, embed
from causalweave.stats.protocols import SKIPPED, UNDECIDABLE
from causalweave.stats.splines import Basis
from causalweave.table.table import Column

_EXACT = 1e-10
"""A column with less than this left of its unit variance is determined by those before it."""


class PartialCorrelationTest(NamedTuple):
    """An `IndependenceTest`. It keeps the rows themselves only if some value is missing."""

    rows: int
    offsets: Ints  # [variable + 1] where each block starts
    correlation: Floats  # holds for the variables with no missing value
    has_missing: Bools  # [variable]
    values: Floats  # [feature, row]
    present: Bools  # [variable, row]

    @classmethod
    def of(cls, columns: Sequence[Column], basis: Basis) -> "PartialCorrelationTest":
        """Continuous columns must be standardised."""
        has_missing = np.array([column.variable.missing > 0 for column in columns])
        filled = [
            replace(column, values=np.where(column.present, column.values, 0)) if column.variable.missing else column
            for column in columns
        ]
        moments, values, present = Moments.of(filled, basis), np.empty((0, 0)), np.empty((0, 0), np.bool_)
        if has_missing.any():
            values, present = embed(filled, basis=basis), np.array([column.present for column in columns])
        return cls(moments.rows, moments.offsets, moments.correlation, has_missing, values, present)

    @classmethod
    def on(cls, moments: Moments) -> "PartialCorrelationTest":
        """From moments alone."""
        whole, nothing = np.zeros(len(moments.offsets) - 1, np.bool_), np.empty((0, 0))
        return cls(moments.rows, moments.offsets, moments.correlation, whole, nothing, nothing.astype(np.bool_))

    def log_p(self, queries: Ints, enough: float = 0.0) -> Floats:
        widest = int(np.diff(self.offsets).max()) * queries.shape[1]
        return _run(self, min(widest, len(self.correlation)), queries, enough)


@kernel
def _shared_covariance(values: Floats, present: Bools, query: Ints, members: Ints, matrix: Floats) -> int:
    """Fill the lower triangle from the rows that have every variable of the query, and return their number."""
    weights, rows = np.ones(values.shape[1]), 0
    for variable in query:
        for row in range(len(weights)):
            weights[row] *= present[variable, row]
    for weight in weights:
        rows += int(weight)
    centred = np.empty((len(members), len(weights)))
    for i, member in enumerate(members):
        mean = 0.0
        for row in range(len(weights)):
            mean += values[member, row] * weights[row]
        for row in range(len(weights)):
            centred[i, row] = (values[member, row] - mean / max(rows, 1)) * weights[row]
        for j in range(i + 1):
            product = 0.0
            for row in range(len(weights)):
                product += centred[i, row] * centred[j, row]
            matrix[i, j] = product / max(rows, 1)
    return rows


@inlined
def _eliminate(matrix: Floats, first: int, last: int, size: int) -> tuple[int, float]:
    """Regress the later columns on first..last, in the lower triangle. Returns their rank and log determinant."""
    rank, log_determinant = 0, 0.0
    for pivot in range(np.uint64(first), np.uint64(last)):
        variance = matrix[pivot, pivot]
        if variance > _EXACT:
            rank += 1
            log_determinant += math.log(variance) if last == size else 0.0
            for i in range(pivot + np.uint64(1), np.uint64(size)):
                slope = matrix[i, pivot] / variance
                for j in range(pivot + np.uint64(1), i + np.uint64(1)):
                    matrix[i, j] -= slope * matrix[j, pivot]
    return rank, log_determinant


@inlined
def _fisher_z(variance_x: float, variance_y: float, covariance: float, spare: int) -> float:
    """`spare` is the number of rows less the rank of the conditioning columns."""
    if min(variance_x, variance_y) <= _EXACT or spare <= 3:
        return UNDECIDABLE
    correlation = min(abs(covariance) / math.sqrt(variance_x * variance_y), 1 - _EXACT)
    return log_chi_square_tail((spare - 3) * math.log((1 + correlation) / (1 - correlation)) ** 2 / 4, 1)


@kernel
def _wilks(matrix: Floats, x: int, y: int, size: int, spare: int) -> float:
    """Λ is the share of y's generalised variance that is left once x is known."""
    rank_y, before = _eliminate(matrix[y:size, y:size].copy(), 0, size - y, size - y)
    rank_x, _ = _eliminate(matrix, x, y, size)
    left, after = _eliminate(matrix, y, size, size)
    if rank_x * rank_y == 0 or spare <= rank_x + rank_y + 1:
        return UNDECIDABLE
    log_share = after - before if left == rank_y else math.log(_EXACT)
    return log_chi_square_tail(-(spare - (rank_x + rank_y + 3) / 2) * log_share, rank_x * rank_y)


@kernel
def _run(test: PartialCorrelationTest, widest: int, queries: Ints, enough: float) -> Floats:
    all_rows, offsets, correlation, has_missing, values, present = test
    out, separated, width = np.full(len(queries), SKIPPED), (np.int64(-1), np.int64(-1)), queries.shape[1]
    matrix, members = np.empty((widest, widest)), np.empty(widest, np.int64)
    for item in range(len(queries)):
        x, y = np.int64(queries[item, 0]), np.int64(queries[item, 1])
        if (x, y) == separated:
            continue
        size, incomplete, rows = 0, False, all_rows
        for position in range(2, width + 2):  # the conditioning set, then x, then y
            variable = queries[item, position - width if position >= width else position]
            incomplete |= has_missing[variable]
            for member in range(offsets[variable], offsets[variable + 1]):
                members[size] = member
                size += 1
        if incomplete:
            rows = _shared_covariance(values, present, queries[item], members[:size], matrix)
        else:
            for i in range(size):
                matrix[i, i] = 1.0
                for j in range(i):
                    matrix[i, j] = correlation[np.uint64(members[i]), np.uint64(members[j])]
        y_at = size - (offsets[y + 1] - offsets[y])
        x_at = y_at - (offsets[x + 1] - offsets[x])
        spare = rows - _eliminate(matrix, 0, x_at, size)[0]
        if size - x_at == 2:
            out[item] = _fisher_z(matrix[x_at, x_at], matrix[y_at, y_at], matrix[y_at, x_at], spare)
        else:
            out[item] = _wilks(matrix, x_at, y_at, size, spare)
        if enough < out[item] <= 0:
            separated = x, y
    return out
