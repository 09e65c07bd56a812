"""The G² and χ² tests for categorical columns.

The degrees of freedom count only the categories that occur in each stratum.
"""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from causalweave.arrays import Floats, Ints
from causalweave.parallel import inlined, kernel
from causalweave.stats.independence.chi_square import log_chi_square_tail
from causalweave.stats.memory.count_test import SMALL_TABLE, Categories, count_by_bits, count_by_rows, gather, sum_down
from causalweave.stats.protocols import SKIPPED, UNDECIDABLE

Statistic: TypeAlias = Literal["g2", "chi2", "g2+chi2"]
_ROWS_PER_FREEDOM = 2
"""With fewer rows than this for each degree of freedom, or for each stratum, a test is undecidable."""
_CELLS_PER_ROW = 16
"""So is one whose occupied strata hold more cells than this for each row, which also bounds the memory."""
_SPARSE = 0.5
"""A table is sparse where freedom^1.5 passes this share of the rows: G²'s bias is then a quarter of its spread."""
_N_LOG_N = np.arange(2**14) * np.log(np.maximum(np.arange(2**14), 1))


@dataclass(frozen=True)
class ContingencyTest:
    """See `IndependenceTest`."""

    categories: Categories
    statistic: Statistic
    """The last is G², except on sparse tables, where that rejects far too often.

    There it is χ² with each stratum of n rows scaled by (n - 1) / n, whose mean is exactly its degrees of freedom.
    """

    def log_p(self, queries: Ints, enough: float = 0.0) -> Floats:
        return _run(self.categories, _N_LOG_N, self.statistic == "chi2", self.statistic == "g2+chi2", queries, enough)


def table_log_p(table: Ints, statistic: Statistic = "g2+chi2") -> float:
    """The test on counts of [stratum, x, y]."""
    cells = np.ascontiguousarray(table, np.int32).ravel()
    g2, pearson, guarded = _g2(cells, 0, *table.shape, _N_LOG_N), statistic == "chi2", statistic == "g2+chi2"
    return _log_p(g2, cells, 0, *table.shape, pearson, guarded, np.empty(256))


def too_thin(cells: int, rows: int) -> bool:
    """Whether a test is undecidable for the cells that its occupied strata hold."""
    return cells > max(_CELLS_PER_ROW * rows, SMALL_TABLE)


@inlined
def _n_log_n(known: Floats, count: int) -> float:
    return known[np.uint64(count)] if count < len(known) else count * math.log(count)


@inlined
def _g2_of_two_by_two(table: Ints, start: int, strata: int, known: Floats) -> tuple[float, int, int, int]:
    """As `_g2`, for the commonest shape."""
    half, freedom, rows, occupied = 0.0, 0, 0, 0
    for at in range(np.uint64(start), np.uint64(start + 4 * strata), np.uint64(4)):
        a, b, c, d = table[at], table[at + np.uint64(1)], table[at + np.uint64(2)], table[at + np.uint64(3)]
        size = a + b + c + d
        cells = _n_log_n(known, a) + _n_log_n(known, b) + (_n_log_n(known, c) + _n_log_n(known, d))
        margins = _n_log_n(known, a + b) + _n_log_n(known, c + d) + (_n_log_n(known, a + c) + _n_log_n(known, b + d))
        half += cells + _n_log_n(known, size) - margins
        freedom += (a * d | b * c) != 0
        rows, occupied = rows + size, occupied + (size > 0)
    return 2 * half, freedom, rows, occupied


@inlined
def _g2(table: Ints, start: int, strata: int, height: int, width: int, known: Floats) -> tuple[float, int, int, int]:
    """G², the degrees of freedom, the rows and the occupied strata of the table that starts there."""
    half, freedom, rows, occupied, across = 0.0, 0, 0, 0, np.uint64(width)
    for stratum in range(start, start + strata * height * width, height * width):
        size, seen_x, seen_y, first = 0, 0, 0, np.uint64(stratum)
        for cell in range(first, np.uint64(stratum + height * width)):
            size += table[cell]
        rows, occupied = rows + size, occupied + (size > 0)
        if size < 2:
            continue
        own = _n_log_n(known, size)
        for j in range(across):
            total = 0
            for i in range(np.uint64(height)):
                total += table[first + i * across + j]
                own += _n_log_n(known, table[first + i * across + j])
            seen_y, own = seen_y + (total > 0), own - _n_log_n(known, total)
        for i in range(np.uint64(height)):
            total = 0
            for j in range(across):
                total += table[first + i * across + j]
            seen_x, own = seen_x + (total > 0), own - _n_log_n(known, total)
        half, freedom = half + own, freedom + (seen_x - 1) * (seen_y - 1)
    return 2 * half, freedom, rows, occupied


@kernel
def _chi2(table: Ints, start: int, strata: int, height: int, width: int, fewer: int, shares: Floats) -> float:
    """Σ (n - fewer) (Σ count² / (row total · column total) - 1) over the strata, where n is a stratum's rows."""
    statistic, across = 0.0, np.uint64(width)
    for stratum in range(start, start + strata * height * width, height * width):
        size, ratio, first = 0, 0.0, np.uint64(stratum)
        for j in range(across):
            total = 0
            for i in range(np.uint64(height)):
                total += table[first + i * across + j]
            shares[j], size = 1 / max(total, 1), size + total
        for i in range(np.uint64(height if size else 0)):
            total, squares = 0, 0.0
            for j in range(across):
                count = table[first + i * across + j]
                total, squares = total + count, squares + shares[j] * count * count
            ratio += squares / max(total, 1)
        statistic += max(size - fewer, 0) * (ratio - 1)
    return statistic


@inlined
def _log_p(
    g2: tuple[float, int, int, int],
    table: Ints,
    start: int,
    strata: int,
    height: int,
    width: int,
    pearson: bool,
    guarded: bool,
    shares: Floats,
) -> float:
    statistic, freedom, used, occupied = g2
    if freedom == 0 or used < _ROWS_PER_FREEDOM * max(freedom, occupied):
        return UNDECIDABLE
    if pearson or (guarded and freedom * math.sqrt(freedom) > _SPARSE * used):
        statistic = _chi2(table, start, strata, height, width, int(guarded), shares)
    return log_chi_square_tail(statistic if statistic > 1e-14 * used else 0.0, freedom)  # less is rounding


@kernel
def _run(categories: Categories, known: Floats, pearson: bool, guarded: bool, queries: Ints, enough: float) -> Floats:
    codes, _, gapped, levels, offsets, bitsets = categories
    out, separated, rows = np.full(len(queries), SKIPPED), (np.int64(-1), np.int64(-1)), codes.shape[1]
    keys, table = np.empty(rows, np.uint32), np.empty(max(_CELLS_PER_ROW * rows, SMALL_TABLE) + 1, np.int32)
    longest = queries.shape[1] + 32  # a pool's table has under 2³² cells
    pool, path, trail = np.empty(longest, np.int64), np.empty(longest, np.int64), np.empty((3, longest), np.int64)
    masks, shares, room = np.empty((longest, bitsets.shape[1]), np.int64), np.empty(256), len(table) // 2
    masks[0], run_end, pooled = -1, 0, 0
    for item in range(len(queries)):
        x, y = np.int64(queries[item, 0]), np.int64(queries[item, 1])
        if (x, y) == separated:
            continue
        opening, start, strata = item >= run_end, 0, 0
        if opening:
            run_end, pooled = gather(levels, gapped, queries, item, room, rows, pool)
        if opening or not pooled:
            size, cells = pooled or queries.shape[1], 1.0
            for member in range(size):
                pool[member] = pool[member] if pooled else queries[item, member]
                cells *= levels[pool[member]]
            if cells <= SMALL_TABLE:
                strata = count_by_bits(bitsets, levels, offsets, pool, size, masks, path, table)
            else:
                strata = count_by_rows(categories, pool[:size], room if pooled else rows, keys, table)
            trail[0, 2], trail[1, 2], trail[2, 2] = 0, strata * levels[x] * levels[y], -1
        if pooled:
            start, strata = sum_down(levels, pool, pooled, queries, item, trail, table)
        if levels[x] == levels[y] == 2:
            found = _g2_of_two_by_two(table, start, strata, known)
        else:
            found = _g2(table, start, strata, levels[x], levels[y], known)
        out[item] = _log_p(found, table, start, strata, levels[x], levels[y], pearson, guarded, shares)
        if enough < out[item] <= 0:
            separated = x, y
    return out
