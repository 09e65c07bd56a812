"""The G² and χ² tests on columns in memory, which count the table [stratum, x, y] in one of three ways.

A small table is counted with one bitset per category, by AND and popcount, and a large one by a pass over the rows.
Where a pair's queries draw on the same few variables (a pool), one table over all of those is counted and marginalised.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.parallel import inlined, kernel
from causalweave.stats.bitsets import bit_count
from causalweave.stats.independence.chi_square import N_LOG_N, contingency_log_p, g_squared, g_squared_2x2
from causalweave.stats.memory.count_score import renumber
from causalweave.stats.protocols import SKIPPED, CountStatistic
from causalweave.table.table import Column

_SMALL_TABLE = 300
"""Up to this many cells, bitsets are faster than a pass over the rows."""
_CELLS_PER_ROW = 16
"""A test is undecidable if its occupied strata hold more cells than this for each row. That also bounds the memory."""


class CodedColumns(NamedTuple):
    """Categorical columns, both as codes and as bitsets. A slot is one category of one column."""

    codes: Ints  # [column, row] 0 where the value is missing
    present: Bools  # [column, row] set only for columns with missing values
    has_missing: Bools  # [column]
    levels: Ints  # [column] number of categories
    offsets: Ints  # [column] the slot of its category 0
    bitsets: Ints  # [slot, word]

    @classmethod
    def of(cls, columns: Sequence[Column]) -> "CodedColumns":
        levels = np.array([len(column.variable.categories) for column in columns])
        has_missing = np.array([column.variable.missing > 0 for column in columns])
        offsets, rows = levels.cumsum() - levels, len(columns[0].values)
        codes, present = np.empty((len(columns), rows), np.uint8), np.zeros((len(columns), rows), np.bool_)
        # Padded to whole SIMD vectors, so that the compiled loop has no slow remainder.
        bitsets = np.zeros((levels.sum(), -(-rows // 1024) * 128), np.uint8)
        for at, column in enumerate(columns):
            codes[at] = column.values
            octets = np.packbits(codes[at] == np.arange(levels[at], dtype=np.uint8)[:, None], axis=1)
            bitsets[offsets[at] : offsets[at] + levels[at], : octets.shape[1]] = octets
            if has_missing[at]:
                present[at] = column.present
                codes[at] *= present[at]
        return cls(codes, present, has_missing, levels, offsets, bitsets.view(np.int64))


@dataclass(frozen=True)
class ContingencyTest:
    coded: CodedColumns
    statistic: CountStatistic

    def log_p(self, queries: Ints, enough: float = 0.0) -> Floats:
        return _run(self.coded, N_LOG_N, self.statistic == "chi2", self.statistic == "g2+chi2", queries, enough)


def too_sparse(cells: int, rows: int) -> bool:
    """Whether a test is undecidable because its occupied strata hold this many cells."""
    return cells > max(_CELLS_PER_ROW * rows, _SMALL_TABLE)


@inlined
def _count_by_bits(
    bitsets: Ints, levels: Ints, offsets: Ints, query: Ints, size: int, masks: Ints, path: Ints, out: Ints
) -> int:
    """Fill `out` for query[:size], and return the strata. masks[i] holds the rows that match path[:i]."""
    x, y, depth, words = query[0], query[1], size - 2, np.uint64(bitsets.shape[1])
    height, width, level, filled = levels[x], levels[y], 0, 0
    path[0] = 0
    while level >= 0:
        here = np.uint64(level)
        if level == depth:
            # Four cells to a pass, which loads each word once for all. An odd last category is counted twice.
            for i in range(0, height, 2):
                for j in range(0, width, 2):
                    down, right = min(i + 1, height - 1), min(j + 1, width - 1)
                    x0, x1 = np.uint64(offsets[x] + i), np.uint64(offsets[x] + down)
                    y0, y1 = np.uint64(offsets[y] + j), np.uint64(offsets[y] + right)
                    a, b, c, d = 0, 0, 0, 0
                    for word in range(words):
                        upper, lower = masks[here, word] & bitsets[x0, word], masks[here, word] & bitsets[x1, word]
                        a, b = a + bit_count(upper & bitsets[y0, word]), b + bit_count(upper & bitsets[y1, word])
                        c, d = c + bit_count(lower & bitsets[y0, word]), d + bit_count(lower & bitsets[y1, word])
                    out[filled + i * width + j], out[filled + i * width + right] = a, b
                    out[filled + down * width + j], out[filled + down * width + right] = c, d
            filled += height * width
            level -= 1
        elif path[level] == levels[query[2 + level]]:
            level -= 1
        else:
            slot, below = np.uint64(offsets[query[2 + level]] + path[level]), np.uint64(level + 1)
            path[level] += 1
            for word in range(words):
                masks[below, word] = masks[here, word] & bitsets[slot, word]
            level += 1
            path[level] = 0
    return filled // (height * width)


@inlined
def _refine(keys: Ints, codes: Ints, column: int, levels: int) -> None:
    factor, at = np.uint32(levels), np.uint64(column)
    for row in range(np.uint64(len(keys))):
        keys[row] = keys[row] * factor + codes[at, row]


@kernel
def _count_by_rows(coded: CodedColumns, query: Ints, dense: int, keys: Ints, out: Ints) -> int:
    """As `_count_by_bits`. Past `dense` cells it leaves out empty strata, and it counts none if `out` is too small."""
    codes, present, has_missing, levels, _, _ = coded
    strata, cells = 1, levels[query[0]] * levels[query[1]]
    keys[:] = 0
    for column in query[2:]:
        _refine(keys, codes, column, levels[column])
        strata *= levels[column]
        if strata * cells > dense:
            strata = renumber(keys, strata)
        if strata * cells >= len(out):
            return 0
    if cells >= len(out):
        return 0
    for column in query[:2]:
        _refine(keys, codes, column, levels[column])
    for column in query:
        if has_missing[column]:
            for row in range(len(keys)):
                keys[row] = keys[row] if present[column, row] else strata * cells
    out[: strata * cells] = 0
    for key in keys:
        out[key] += 1
    return strata


@inlined
def _gather_pool(
    levels: Ints, has_missing: Bools, queries: Ints, first: int, room: int, rows: int, pool: Ints
) -> tuple[int, int]:
    """Fill `pool` for the run of queries from `first`. Returns its end, and the pool's size or 0 if it saves nothing.

    Each query of a run has the same pair, and at most one variable that is new. Costs are in passes over the rows.
    """
    width, size, apart, last = queries.shape[1], 2, 0.0, first
    pool[0], pool[1] = queries[first, 0], queries[first, 1]
    cells = pair = float(levels[pool[0]] * levels[pool[1]])
    while last < len(queries) and queries[last, 0] == pool[0] and queries[last, 1] == pool[1]:
        grown, wider, own = size, cells, pair
        for position in range(2, width):
            variable, known = queries[last, position], False
            own *= levels[variable]
            for member in range(2, size):
                known |= pool[member] == variable
            if not known:
                pool[grown], grown = variable, grown + 1
                # In a pool, one variable's missing values would cost the other queries their rows.
                wider *= np.inf if has_missing[variable] or levels[variable] < 2 else levels[variable]
        if wider > room or (last > first and grown > size + 1):
            break
        size, cells, apart, last = grown, wider, apart + min(own / _SMALL_TABLE, 1.0), last + 1
    return max(last, first + 1), size if min(cells / _SMALL_TABLE, 1.0) + cells / rows < 0.7 * apart else 0


@inlined
def _marginalise(
    levels: Ints, pool: Ints, size: int, queries: Ints, item: int, trail: Ints, table: Ints
) -> tuple[int, int]:
    """Sum out of the pool's table the variables that a query lacks. Returns where the result starts, and its strata.

    Column i of `trail` is the table once the variables before pool[i] are dealt with: its start, its cells, and whether
    pool[i] was then kept (-1 if unknown). The steps that this query shares with the last one are not done again.
    """
    strata, fresh = 1, False
    for member in range(2, size):
        kept, start, cells, height = 0, trail[0, member], trail[1, member], levels[pool[member]]
        for position in range(2, queries.shape[1]):
            kept |= queries[item, position] == pool[member]
        fresh |= kept != trail[2, member]
        trail[2, member] = kept
        trail[0, member + 1], trail[1, member + 1] = (start, cells) if kept else (start + cells, cells // height)
        if kept:
            strata *= height
        elif fresh:
            _sum_axis(table, start, strata, height, cells // (strata * height))
    return trail[0, size], strata


@inlined
def _sum_axis(table: Ints, start: int, outer: int, height: int, inner: int) -> None:
    """Sum the block [outer, height, inner] over its middle axis, into the cells that follow it."""
    source, target, step = np.uint64(start), np.uint64(start + outer * height * inner), np.uint64(inner)
    for _ in range(outer):
        for cell in range(step):
            table[target + cell] = table[source + cell] + table[source + step + cell]
        source += step + step
        for _ in range(height - 2):
            for cell in range(step):
                table[target + cell] += table[source + cell]
            source += step
        target += step


@kernel
def _run(coded: CodedColumns, known: Floats, pearson: bool, guarded: bool, queries: Ints, enough: float) -> Floats:
    codes, _, has_missing, levels, offsets, bitsets = coded
    out, separated, rows = np.full(len(queries), SKIPPED), (np.int64(-1), np.int64(-1)), codes.shape[1]
    keys, table = np.empty(rows, np.uint32), np.empty(max(_CELLS_PER_ROW * rows, _SMALL_TABLE) + 1, np.int32)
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
            run_end, pooled = _gather_pool(levels, has_missing, queries, item, room, rows, pool)
        if opening or not pooled:
            size, cells = pooled or queries.shape[1], 1.0
            for member in range(size):
                pool[member] = pool[member] if pooled else queries[item, member]
                cells *= levels[pool[member]]
            if cells <= _SMALL_TABLE:
                strata = _count_by_bits(bitsets, levels, offsets, pool, size, masks, path, table)
            else:
                strata = _count_by_rows(coded, pool[:size], room if pooled else rows, keys, table)
            trail[0, 2], trail[1, 2], trail[2, 2] = 0, strata * levels[x] * levels[y], -1
        if pooled:
            start, strata = _marginalise(levels, pool, pooled, queries, item, trail, table)
        if levels[x] == levels[y] == 2:
            found = g_squared_2x2(table, start, strata, known)
        else:
            found = g_squared(table, start, strata, levels[x], levels[y], known)
        out[item] = contingency_log_p(found, table, start, strata, levels[x], levels[y], pearson, guarded, shares)
        if enough < out[item] <= 0:
            separated = x, y
    return out
