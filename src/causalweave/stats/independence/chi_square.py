"""The tail of the χ² distribution, and the G² and Pearson χ² tests on a contingency table [stratum, x, y].

A stratum is one combination of the conditioning variables' categories. The degrees of freedom count only the categories
that occur in each stratum. P-values are kept as logarithms, so that strong dependences can still be ranked.

The statistic "g2+chi2" is G², except on sparse tables, where G² rejects far too often. There it is χ² with each stratum
of n rows scaled by (n - 1) / n, whose mean is exactly its degrees of freedom.
"""

import math

import numpy as np

from causalweave.arrays import Floats, Ints
from causalweave.parallel import inlined, kernel
from causalweave.stats.protocols import UNDECIDABLE, CountStatistic

N_LOG_N = np.arange(2**14) * np.log(np.maximum(np.arange(2**14), 1))
"""n log n for small counts. Kernels take it as their argument `known`."""
_ROWS_PER_FREEDOM = 2
"""With fewer rows than this for each degree of freedom, or for each stratum, a test is undecidable."""
_SPARSE = 0.5
"""A table is sparse where freedom^1.5 passes this share of the rows: G²'s bias is then a quarter of its spread."""
_PRECISION = 1e-15


@kernel
def log_chi_square_tail(statistic: float, freedom: int) -> float:
    """log P(χ² ≥ statistic), by the series and the continued fraction of the incomplete gamma function."""
    shape, x = freedom / 2, statistic / 2
    if x <= 0:
        return 0.0
    if freedom == 1 and x < 500:
        return math.log(math.erfc(math.sqrt(x)))
    log_front = shape * math.log(x) - x - math.lgamma(shape)
    if x < shape + 1:
        term = total = 1 / shape
        while term > _PRECISION * total:
            shape += 1
            term *= x / shape
            total += term
        return math.log1p(-math.exp(log_front) * total)
    denominator = x + 1 - shape
    upper, lower, change, step = math.inf, 1 / denominator, 0.0, 0
    fraction = lower
    while abs(change - 1) > _PRECISION:
        step += 1
        numerator = step * (shape - step)
        denominator += 2
        upper, lower = denominator + numerator / upper, 1 / (denominator + numerator * lower)
        change = upper * lower
        fraction *= change
    return log_front + math.log(fraction)


def table_log_p(table: Ints, statistic: CountStatistic = "g2+chi2") -> float:
    """The log p-value of x ⫫ y | stratum, or `UNDECIDABLE`."""
    cells = np.ascontiguousarray(table, np.int32).ravel()
    g2, pearson, guarded = g_squared(cells, 0, *table.shape, N_LOG_N), statistic == "chi2", statistic == "g2+chi2"
    return contingency_log_p(g2, cells, 0, *table.shape, pearson, guarded, np.empty(256))


@inlined
def _n_log_n(known: Floats, count: int) -> float:
    return known[np.uint64(count)] if count < len(known) else count * math.log(count)


@inlined
def g_squared_2x2(table: Ints, start: int, strata: int, known: Floats) -> tuple[float, int, int, int]:
    """As `g_squared`, for the commonest shape."""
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
def g_squared(
    table: Ints, start: int, strata: int, height: int, width: int, known: Floats
) -> tuple[float, int, int, int]:
    """G², the degrees of freedom, the rows and the occupied strata of the table at `table[start:]`."""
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
def _pearson(table: Ints, start: int, strata: int, height: int, width: int, fewer: int, shares: Floats) -> float:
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
def contingency_log_p(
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
    """From the result of `g_squared`. `pearson` is for "chi2" and `guarded` for "g2+chi2". `shares` is workspace."""
    statistic, freedom, used, occupied = g2
    if freedom == 0 or used < _ROWS_PER_FREEDOM * max(freedom, occupied):
        return UNDECIDABLE
    if pearson or (guarded and freedom * math.sqrt(freedom) > _SPARSE * used):
        statistic = _pearson(table, start, strata, height, width, int(guarded), shares)
    return log_chi_square_tail(statistic if statistic > 1e-14 * used else 0.0, freedom)  # below that is rounding
