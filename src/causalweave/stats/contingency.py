"""The G² and χ² tests for categorical columns.

A small table is counted with one bitset per category, by AND and popcount, and a large one by a pass over the rows.
The degrees of freedom count only the categories that occur in each stratum.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.parallel import inlined, kernel
from causalweave.stats.bitsets import bit_count, pack
from causalweave.stats.counts import renumber
from causalweave.stats.tails import SKIPPED, UNDECIDABLE, log_chi_square_tail
from causalweave.table.table import Column

_SMALL_TABLE = 200
"""Up to this many cells, bitsets are the faster way."""
_ROWS_PER_FREEDOM = 2
"""With fewer rows than this for each degree of freedom, or for each stratum, a test is undecidable."""
_CELLS_PER_ROW = 8
"""So is one whose occupied strata hold more cells than this for each row, which also bounds the memory."""
_LOGS = np.log(np.maximum(np.arange(2**14), 1))


class Categories(NamedTuple):
    """Columns laid out both ways. A slot is one category of one column."""

    codes: Ints  # [column, row] 0 where the cell is empty
    present: Bools  # [column, row]
    gapped: Bools  # [column] whether any cell is empty
    levels: Ints  # [column] number of categories
    offsets: Ints  # [column] the slot of its category 0
    bitsets: Ints  # [slot, word]

    @classmethod
    def of(cls, columns: Sequence[Column]) -> "Categories":
        values = np.array([column.values for column in columns], np.int16)
        levels = np.array([len(column.variable.categories) for column in columns])
        offsets, present = levels.cumsum() - levels, values >= 0
        # Whole vectors of words leave the compiled loop no slow remainder.
        bitsets = np.zeros((levels.sum(), -(-values.shape[1] // 1024) * 16), np.int64)
        for codes, offset, size in zip(values, offsets, levels, strict=True):
            words = pack(codes == np.arange(size, dtype=np.int16)[:, None])
            bitsets[offset : offset + size, : words.shape[1]] = words
        gapped = np.array([column.variable.missing > 0 for column in columns])
        return cls(values.astype(np.uint8) * present, present, gapped, levels, offsets, bitsets)


@dataclass(frozen=True)
class ContingencyTest:
    """See `IndependenceTest`."""

    categories: Categories
    pearson: bool = False
    """χ² in place of G²."""

    def log_p(self, queries: Ints, enough: float = 0.0) -> Floats:
        return _run(self.categories, _LOGS, self.pearson, queries, enough)


@inlined
def _count_by_bits(bitsets: Ints, levels: Ints, offsets: Ints, query: Ints, masks: Ints, path: Ints, out: Ints) -> int:
    """Fill out[stratum, x, y], flattened, and return the strata. masks[i] holds the rows that match path[:i]."""
    x, y, depth, words = query[0], query[1], len(query) - 2, np.uint64(bitsets.shape[1])
    level, filled = 0, 0
    path[0] = 0
    while level >= 0:
        here = np.uint64(level)
        if level == depth:
            for first in range(np.uint64(offsets[x]), np.uint64(offsets[x] + levels[x])):
                for second in range(np.uint64(offsets[y]), np.uint64(offsets[y] + levels[y])):
                    shared = 0
                    for word in range(words):
                        shared += bit_count(masks[here, word] & bitsets[first, word] & bitsets[second, word])
                    out[filled] = shared
                    filled += 1
            level -= 1
        elif path[level] == levels[query[2 + level]]:
            level -= 1
        else:
            slot, below, occupied = np.uint64(offsets[query[2 + level]] + path[level]), np.uint64(level + 1), 0
            path[level] += 1
            for word in range(words):
                masks[below, word] = masks[here, word] & bitsets[slot, word]
                occupied |= masks[below, word]
            if occupied:
                level += 1
                path[level] = 0
    return filled // (levels[x] * levels[y])


@inlined
def _refine(keys: Ints, codes: Ints, column: int, levels: int) -> None:
    factor, at = np.uint32(levels), np.uint64(column)
    for row in range(np.uint64(len(keys))):
        keys[row] = keys[row] * factor + codes[at, row]


@kernel
def _count_by_rows(categories: Categories, query: Ints, keys: Ints, out: Ints) -> int:
    """As `_count_by_bits`. It counts no stratum if they would not fit in `out`."""
    codes, present, gapped, levels, _, _ = categories
    strata, cells = 1, levels[query[0]] * levels[query[1]]
    keys[:] = 0
    for column in query[2:]:
        _refine(keys, codes, column, levels[column])
        strata *= levels[column]
        if strata * cells > len(keys):
            strata = renumber(keys, strata)
        if strata * cells >= len(out):
            return 0
    if cells >= len(out):
        return 0
    for column in query[:2]:
        _refine(keys, codes, column, levels[column])
    for column in query:
        if gapped[column]:
            for row in range(len(keys)):
                keys[row] = keys[row] if present[column, row] else strata * cells
    out[: strata * cells] = 0
    for key in keys:
        out[key] += 1
    return strata


@inlined
def _log(logs: Floats, count: int) -> float:
    return logs[np.uint64(count)] if count < len(logs) else math.log(count)


@inlined
def _judge(table: Ints, strata: int, height: int, width: int, logs: Floats, pearson: bool, sums: Ints) -> float:
    """The log p-value of table[stratum, x, y]."""
    statistic, freedom, rows, occupied = 0.0, 0, 0, 0
    for start in range(0, strata * height * width, height * width):
        size, seen_x, seen_y = 0, 0, 0
        for j in range(width):
            sums[1, j] = 0
        for i in range(height):
            total = 0
            for j in range(width):
                count = table[np.uint64(start + i * width + j)]
                total += count
                sums[1, j] += count
            sums[0, i] = total
            size += total
            seen_x += total > 0
        for j in range(width):
            seen_y += sums[1, j] > 0
        rows += size
        occupied += size > 0
        if seen_x < 2 or seen_y < 2:
            continue
        freedom += (seen_x - 1) * (seen_y - 1)
        for i in range(height):
            log_share = _log(logs, sums[0, i]) - _log(logs, size)
            for j in range(width if sums[0, i] else 0):
                count = table[np.uint64(start + i * width + j)]
                if not pearson:
                    statistic += 2 * count * (_log(logs, count) - _log(logs, sums[1, j]) - log_share)
                elif sums[1, j]:
                    expected = sums[0, i] / size * sums[1, j]
                    statistic += (count - expected) ** 2 / expected
    if freedom == 0 or rows < _ROWS_PER_FREEDOM * max(freedom, occupied):
        return UNDECIDABLE
    return log_chi_square_tail(statistic if statistic > 1e-14 * rows else 0.0, freedom)  # less is rounding


@kernel
def _run(categories: Categories, logs: Floats, pearson: bool, queries: Ints, enough: float) -> Floats:
    codes, _, _, levels, offsets, bitsets = categories
    out, separated = np.full(len(queries), SKIPPED), (np.int64(-1), np.int64(-1))
    masks, path = np.empty((queries.shape[1], bitsets.shape[1]), np.int64), np.empty(queries.shape[1], np.int64)
    masks[0] = -1
    keys, sums = np.empty(codes.shape[1], np.uint32), np.empty((2, 256), np.int64)
    table = np.empty(max(_CELLS_PER_ROW * len(keys), _SMALL_TABLE) + 1, np.int32)
    for item, query in enumerate(queries):
        x, y = np.int64(query[0]), np.int64(query[1])
        if (x, y) == separated:
            continue
        cells = 1.0
        for column in query:
            cells *= levels[column]
        if cells <= _SMALL_TABLE:
            strata = _count_by_bits(bitsets, levels, offsets, query, masks, path, table)
        else:
            strata = _count_by_rows(categories, query, keys, table)
        out[item] = _judge(table, strata, levels[x], levels[y], logs, pearson, sums)
        if enough < out[item] <= 0:
            separated = x, y
    return out
