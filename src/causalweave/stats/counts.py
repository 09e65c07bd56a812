"""A categorical table laid out for counting one cell of a contingency table against every column at once.

A large cell is counted with one bitset per category, by AND and popcount. A small one is counted by a pass over its
rows, with equal rows merged and each column's commonest category left to subtraction. Memory follows the rows,
never the product of the categories.
"""

from typing import NamedTuple

import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.parallel import inlined, kernel
from causalweave.stats.bitsets import bit_count, pack

_WORDS_PER_INCREMENT = 4
"""About how many words AND and popcount get through in the time of one increment of a tally."""


class RowCounts(NamedTuple):
    """Distinct rows and how often each occurs. A slot is one category of one column."""

    codes: Ints  # [column, row]
    weights: Ints  # [row] occurrences
    levels: Ints  # [column] number of categories
    offsets: Ints  # [column + 1] the slot of each column's category 0
    slots: Ints  # the slots of the cells whose code is not 0, row after row
    row_starts: Ints  # [row + 1] where each row begins in `slots`
    bitsets: Ints  # [slot, word] over the rows before merging; empty where no cell can be large
    large_cell: int  # the distinct rows from which bitsets are the faster way


def count_rows(columns: list[Ints]) -> RowCounts:
    """Summarise complete columns of codes. It is fastest where code 0 is the commonest category."""
    levels = np.array([int(column.max()) + 1 for column in columns])
    _, first, weights = np.unique(row_keys(columns), return_index=True, return_counts=True)
    codes = np.array([column[first] for column in columns], dtype=np.int16)
    offsets = np.concatenate([[0], np.cumsum(levels)])
    row_starts = np.concatenate([[0], np.cumsum(np.count_nonzero(codes, axis=0))])
    words = (offsets[-1] - len(columns)) * (len(columns[0]) / 64 + 16)
    large_cell = 1 + int(words / _WORDS_PER_INCREMENT / (4 + row_starts[-1] / len(first)))
    bitsets = np.empty((0, 0), np.int64)
    if large_cell <= len(first) / 4:
        bitsets = np.array(
            [pack(column == code) for column, size in zip(columns, levels, strict=True) for code in range(size)]
        )
    else:
        large_cell = len(first) + 1
    # Whole vectors of words leave the compiled loop no slow remainder.
    bitsets = np.pad(bitsets, ((0, 0), (0, -bitsets.shape[1] % 32)))
    slots = _slots(codes, offsets, row_starts[-1])
    return RowCounts(codes, weights, levels, offsets, slots, row_starts, bitsets, large_cell)


def row_keys(columns: list[Ints]) -> Ints:
    """One number per row, equal for equal rows and ordered as the rows sort."""
    keys, span = np.zeros(len(columns[0]), np.int64), 1
    for column in columns:
        levels = int(column.max()) + 1
        if span * levels >= 2**62:
            distinct, keys = np.unique(keys, return_inverse=True)
            span = len(distinct)
        keys = keys * levels + column
        span *= levels
    return keys


@kernel
def _slots(codes: Ints, offsets: Ints, count: int) -> Ints:
    slots, filled = np.empty(count, np.int32), 0
    for row in range(codes.shape[1]):
        for column in range(codes.shape[0]):
            if codes[column, row]:
                slots[filled] = offsets[column] + codes[column, row]
                filled += 1
    return slots


@kernel
def renumber(keys: Ints, span: int) -> int:
    """Number the keys that occur from 0, in place, and return how many there are."""
    numbers, used = np.zeros(span, np.int32), 0
    for row in range(len(keys)):
        if numbers[keys[row]] == 0:
            used += 1
            numbers[keys[row]] = used
        keys[row] = numbers[keys[row]] - 1
    return used


@kernel
def _refine(keys: Ints, codes: Ints, levels: int) -> None:
    for row in range(len(keys)):
        keys[row] = keys[row] * levels + codes[row]


@kernel
def group_rows(counts: RowCounts, given: Bools, last: int) -> tuple[Ints, Ints]:
    """Rows sorted by stratum of the given columns, then by the last column, and where each cell starts."""
    keys, span = np.zeros(len(counts.weights), np.uint32), 1
    for column in range(len(given)):
        if given[column]:
            _refine(keys, counts.codes[column], counts.levels[column])
            span *= counts.levels[column]
            if span > len(keys):
                span = renumber(keys, span)
    _refine(keys, counts.codes[last], counts.levels[last])
    ends = np.zeros(span * counts.levels[last] + 1, np.uint32)
    for key in keys:
        ends[key] += 1
    for cell in range(1, len(ends)):
        ends[cell] += ends[cell - 1]
    rows = np.empty(len(keys), np.uint32)
    for row in range(len(keys) - 1, -1, -1):
        ends[keys[row]] -= 1
        rows[ends[keys[row]]] = row
    return rows, ends


@inlined
def _tally_by_rows(counts: RowCounts, rows: Ints, tally: Ints) -> int:
    slots, row_starts, weights = counts.slots, counts.row_starts, counts.weights
    size = 0
    for slot in range(len(tally)):
        tally[slot] = 0
    for row in rows:
        weight = weights[row]
        size += weight
        # Unsigned indices spare numba's check for negative ones.
        for entry in range(np.uint64(row_starts[row]), np.uint64(row_starts[row + 1])):
            tally[np.uint32(slots[entry])] += weight
    return size


@kernel
def _tally_by_bits(counts: RowCounts, given: Bools, last: int, example: int, tally: Ints) -> int:
    """Among the rows that equal the example in the given columns and the last."""
    bitsets, offsets = counts.bitsets, counts.offsets
    mask = bitsets[offsets[last] + counts.codes[last, example]].copy()
    for column in range(len(given)):
        if given[column]:
            slot = offsets[column] + counts.codes[column, example]
            for word in range(len(mask)):
                mask[word] &= bitsets[slot, word]
    for column in range(len(given)):
        for slot in range(offsets[column] + 1, offsets[column + 1]):
            shared = 0
            for word in range(len(mask)):
                shared += bit_count(mask[word] & bitsets[slot, word])
            tally[slot] = shared
    size = 0
    for word in range(len(mask)):
        size += bit_count(mask[word])
    return size


@inlined
def tally_cell(counts: RowCounts, given: Bools, last: int, rows: Ints, tally: Ints) -> int:
    """Fill the tally with each slot's count in one cell from `group_rows`, and return the cell's own count."""
    if len(rows) >= counts.large_cell:
        size = _tally_by_bits(counts, given, last, rows[0], tally)
    else:
        size = _tally_by_rows(counts, rows, tally)
    offsets = counts.offsets
    for column in range(len(offsets) - 1):
        rest = size
        for slot in range(np.uint64(offsets[column] + 1), np.uint64(offsets[column + 1])):
            rest -= tally[slot]
        tally[np.uint64(offsets[column])] = rest
    return size
