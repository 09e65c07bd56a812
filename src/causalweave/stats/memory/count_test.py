"""Counts the table [stratum, x, y] for a query (x, y, given...), in one of three ways.

A small table is counted with one bitset per category, by AND and popcount, and a large one by a pass over the rows.
Where a pair's queries draw on the same few variables, one table over all of those is counted, and then summed down.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.parallel import inlined, kernel
from causalweave.stats.bitsets import bit_count
from causalweave.stats.memory.count_score import renumber
from causalweave.table.table import Column

SMALL_TABLE = 300
"""Up to this many cells, bitsets are faster than a pass over the rows."""


class Categories(NamedTuple):
    """Columns laid out both ways. A slot is one category of one column."""

    codes: Ints  # [column, row] 0 where the cell is empty
    present: Bools  # [column, row] filled in only for the gapped ones
    gapped: Bools  # [column] whether any cell is empty
    levels: Ints  # [column] number of categories
    offsets: Ints  # [column] the slot of its category 0
    bitsets: Ints  # [slot, word]

    @classmethod
    def of(cls, columns: Sequence[Column]) -> "Categories":
        levels = np.array([len(column.variable.categories) for column in columns])
        gapped = np.array([column.variable.missing > 0 for column in columns])
        offsets, rows = levels.cumsum() - levels, len(columns[0].values)
        codes, present = np.empty((len(columns), rows), np.uint8), np.zeros((len(columns), rows), np.bool_)
        # Whole vectors of words leave the compiled loop no slow remainder.
        bitsets = np.zeros((levels.sum(), -(-rows // 1024) * 128), np.uint8)
        for at, column in enumerate(columns):
            codes[at] = column.values
            octets = np.packbits(codes[at] == np.arange(levels[at], dtype=np.uint8)[:, None], axis=1)
            bitsets[offsets[at] : offsets[at] + levels[at], : octets.shape[1]] = octets
            if gapped[at]:
                present[at] = column.present
                codes[at] *= present[at]
        return cls(codes, present, gapped, levels, offsets, bitsets.view(np.int64))


@inlined
def count_by_bits(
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
def count_by_rows(categories: Categories, query: Ints, dense: int, keys: Ints, out: Ints) -> int:
    """As `count_by_bits`. Past `dense` cells it leaves out empty strata, and it counts none if `out` is too small."""
    codes, present, gapped, levels, _, _ = categories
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
        if gapped[column]:
            for row in range(len(keys)):
                keys[row] = keys[row] if present[column, row] else strata * cells
    out[: strata * cells] = 0
    for key in keys:
        out[key] += 1
    return strata


@inlined
def gather(levels: Ints, gapped: Bools, queries: Ints, first: int, room: int, rows: int, pool: Ints) -> tuple[int, int]:
    """Where the run of queries from `first` ends, and how many variables of `pool` cover it: 0 if that saves nothing.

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
                # Empty cells would cost the other queries rows.
                wider *= np.inf if gapped[variable] or levels[variable] < 2 else levels[variable]
        if wider > room or (last > first and grown > size + 1):
            break
        size, cells, apart, last = grown, wider, apart + min(own / SMALL_TABLE, 1.0), last + 1
    return max(last, first + 1), size if min(cells / SMALL_TABLE, 1.0) + cells / rows < 0.7 * apart else 0


@inlined
def sum_down(
    levels: Ints, pool: Ints, size: int, queries: Ints, item: int, trail: Ints, table: Ints
) -> tuple[int, int]:
    """Sum out of the pool's table what a query does not give. Returns where the result starts, and its strata.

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
