"""A categorical table laid out for counting.

Equal rows are merged, and each row also lists only its cells that differ from the column's commonest
category. Counting a group of rows against every column at once then touches few cells, and memory follows
the rows, never the product of the categories.
"""

from typing import NamedTuple

import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.parallel import kernel


class RowCounts(NamedTuple):
    """Distinct rows and how often each occurs. A slot is one category of one column."""

    codes: Ints  # [column, row]
    weights: Ints  # [row] occurrences
    levels: Ints  # [column] number of categories
    offsets: Ints  # [column + 1] the slot of each column's category 0
    slots: Ints  # the slots of the cells whose code is not 0, row after row
    row_starts: Ints  # [row + 1] where each row begins in `slots`


def count_rows(columns: list[Ints]) -> RowCounts:
    """Summarise complete columns of codes. It is fastest where code 0 is the commonest category."""
    levels = np.array([int(column.max()) + 1 for column in columns])
    _, first, weights = np.unique(row_keys(columns), return_index=True, return_counts=True)
    codes = np.array([column[first] for column in columns], dtype=np.int16)
    offsets = np.concatenate([[0], np.cumsum(levels)])
    row_starts = np.concatenate([[0], np.cumsum(np.count_nonzero(codes, axis=0))])
    return RowCounts(codes, weights, levels, offsets, _slots(codes, offsets, row_starts[-1]), row_starts)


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
def _renumber(keys: Ints, span: int) -> int:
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
                span = _renumber(keys, span)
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


@kernel
def count_levels(counts: RowCounts, rows: Ints, tally: Ints) -> int:
    """Fill the tally with each slot's count among the rows, and return their total weight."""
    tally[:] = 0
    slots, row_starts, weights, offsets = counts.slots, counts.row_starts, counts.weights, counts.offsets
    size = 0
    for row in rows:
        weight = weights[row]
        size += weight
        # Unsigned indices spare numba's check for negative ones.
        for entry in range(np.uint64(row_starts[row]), np.uint64(row_starts[row + 1])):
            tally[np.uint32(slots[entry])] += weight
    for column in range(len(offsets) - 1):
        rest = size
        for slot in range(offsets[column] + 1, offsets[column + 1]):
            rest -= tally[slot]
        tally[offsets[column]] = rest
    return size
