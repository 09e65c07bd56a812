"""The Dirichlet score on columns in memory, which counts each cell of a family's table against every column at once.

A large cell is counted with one bitset per category, by AND and popcount. A small one is counted by a pass over its
rows, with equal rows merged and each column's commonest category left to subtraction. Memory use grows with the rows,
never with the product of the numbers of categories.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.parallel import in_slices, inlined, kernel
from causalweave.stats.bitsets import bit_count, pack
from causalweave.stats.scores.dirichlet import DECAY, Dirichlet

_WORDS_PER_INCREMENT = 4
"""About how many words AND and popcount get through in the time of one increment of a tally."""
_TABULATED = 24
"""Log-gammas of counts below this are looked up. From here on Stirling's series is good to 1e-10."""


class RowCounts(NamedTuple):
    """Distinct rows and how often each occurs. A slot is one category of one column."""

    codes: Ints  # [column, row]
    weights: Ints  # [row] occurrences
    levels: Ints  # [column] number of categories
    offsets: Ints  # [column + 1] the slot of each column's category 0
    slots: Ints  # the slots of the cells whose code is not 0, row after row
    row_starts: Ints  # [row + 1] where each row begins in `slots`
    bitsets: Ints  # [slot, word] over the rows before merging; empty where no cell can be large
    large_cell: int  # bitsets are faster for a cell with at least this many distinct rows


@dataclass(frozen=True)
class MemoryDirichlet(Dirichlet):
    counts: RowCounts
    decay: float = DECAY

    def extend(self, children: Ints, parents: Bools) -> Floats:
        scores = np.zeros(parents.shape)
        sizes, size_of = np.unique(np.append(self.counts.levels, 1), return_inverse=True)

        def fill(part: slice) -> None:
            _extend(self.counts, sizes, size_of, self.strength, self.decay, children[part], parents[part], scores[part])

        in_slices(fill, len(children))
        return scores


def count_rows(columns: list[Ints]) -> RowCounts:
    """From columns of codes with no missing value. It is fastest where code 0 is the commonest category."""
    levels = np.array([int(column.max()) + 1 for column in columns])
    codes, weights = distinct_rows(columns)
    offsets = np.concatenate([[0], np.cumsum(levels)])
    row_starts = np.concatenate([[0], np.cumsum(np.count_nonzero(codes, axis=0))])
    words = (offsets[-1] - len(columns)) * (len(columns[0]) / 64 + 16)
    large_cell = 1 + int(words / _WORDS_PER_INCREMENT / (4 + row_starts[-1] / len(weights)))
    bitsets = np.empty((0, 0), np.int64)
    if large_cell <= len(weights) / 4:
        bitsets = np.array(
            [pack(column == code) for column, size in zip(columns, levels, strict=True) for code in range(size)]
        )
    else:
        large_cell = len(weights) + 1
    # Padded to whole SIMD vectors, so that the compiled loop has no slow remainder.
    bitsets = np.pad(bitsets, ((0, 0), (0, -bitsets.shape[1] % 32)))
    slots = _slots(codes, offsets, row_starts[-1])
    return RowCounts(codes, weights, levels, offsets, slots, row_starts, bitsets, large_cell)


def distinct_rows(columns: list[Ints], dtype: type = np.int16) -> tuple[Ints, Ints]:
    """The codes [column, row] of the distinct rows, in sorted order, and how often each occurs."""
    keys, span = np.zeros(len(columns[0]), np.int64), 1
    for column in columns:
        levels = int(column.max(initial=0)) + 1
        if span * levels >= 2**62:
            distinct, keys = np.unique(keys, return_inverse=True)
            span = len(distinct)
        keys = keys * levels + column
        span *= levels
    _, first, weights = np.unique(keys, return_index=True, return_counts=True)
    return np.array([column[first] for column in columns], dtype), weights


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
def _group_rows(counts: RowCounts, given: Bools, last: int) -> tuple[Ints, Ints]:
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
    """Count the rows that equal the `example` row in the `given` columns and in the column `last`."""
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
def _tally_cell(counts: RowCounts, given: Bools, last: int, rows: Ints, tally: Ints) -> int:
    """Fill the tally with each slot's count in one cell from `_group_rows`, and return the cell's own count."""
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


@kernel
def _rising_table(cells: float, sizes: Ints, strength: float, decay: float) -> Floats:
    """Per size s, with a the prior count in cells * s cells: log Γ(n + a) - log Γ(a) for small n, a and log Γ(a)."""
    table = np.zeros((len(sizes), _TABULATED + 2))
    for row in range(len(sizes)):
        prior = strength / (cells * sizes[row]) ** decay
        for count in range(1, _TABULATED):
            table[row, count] = table[row, count - 1] + math.log(prior + (count - 1))
        table[row, _TABULATED] = prior
        table[row, _TABULATED + 1] = math.lgamma(prior)
    return table


@inlined
def _log_rising(table: Floats, row: np.uint64, count: np.uint64) -> float:
    if count < _TABULATED:
        return table[row, count]
    z = count + table[row, _TABULATED]
    inverse = 1.0 / z
    series = inverse * (1.0 / 12.0 - inverse * inverse / 360.0)
    return (z - 0.5) * math.log(z) - z + 0.9189385332046728 + series - table[row, _TABULATED + 1]


@inlined
def _add_cell(table: Floats, size_of: Ints, offsets: Ints, tally: Ints, size: int, sums: Floats) -> None:
    """Add one cell's terms: split by each column's categories, and in the last place unsplit."""
    sums[-1] += _log_rising(table, np.uint64(size_of[-1]), np.uint64(size))
    for column in range(len(offsets) - 1):
        total = 0.0
        for slot in range(np.uint64(offsets[column]), np.uint64(offsets[column + 1])):
            total += _log_rising(table, np.uint64(size_of[column]), np.uint64(tally[slot]))
        sums[column] += total


@kernel
def _normaliser(table: Floats, cells: float, sizes: Ints, rows: int) -> Floats:
    """Per size, log Γ(rows + A) - log Γ(A), where A is the whole table's prior count."""
    terms = np.empty(len(sizes))
    for row in range(len(sizes)):
        prior = table[row, _TABULATED] * cells * sizes[row]
        # Where the prior count far exceeds the rows, the two log-gammas would cancel to noise.
        huge = prior > 1e6 * rows
        terms[row] = rows * math.log(prior + rows / 2) if huge else math.lgamma(rows + prior) - math.lgamma(prior)
    return terms


@kernel
def _extend(
    counts: RowCounts,
    sizes: Ints,
    size_of: Ints,
    strength: float,
    decay: float,
    children: Ints,
    parents: Bools,
    out: Floats,
) -> None:
    """One pass over the rows scores a family with each further parent."""
    offsets = counts.offsets
    in_cell, in_stratum = np.zeros(offsets[-1], np.int64), np.zeros(offsets[-1], np.int64)
    for item, child in enumerate(children):
        given_columns, levels, strata, total = parents[item], counts.levels[child], 1.0, 0
        for column in range(parents.shape[1]):
            strata *= counts.levels[column] if given_columns[column] else 1
        joint_table = _rising_table(strata * levels, sizes, strength, decay)
        given_table = _rising_table(strata, sizes, strength, decay)
        joint, given = np.zeros(len(size_of)), np.zeros(len(size_of))
        rows, starts = _group_rows(counts, given_columns, child)
        for first in range(0, len(starts) - 1, levels):
            stratum_size = 0
            for cell in range(first, first + levels):
                if starts[cell] < starts[cell + 1]:
                    size = _tally_cell(counts, given_columns, child, rows[starts[cell] : starts[cell + 1]], in_cell)
                    _add_cell(joint_table, size_of, offsets, in_cell, size, joint)
                    for slot in range(len(in_cell)):
                        in_stratum[slot] += in_cell[slot]
                    stratum_size += size
            if stratum_size:
                _add_cell(given_table, size_of, offsets, in_stratum, stratum_size, given)
                in_stratum[:] = 0
                total += stratum_size
        joint_norm = _normaliser(joint_table, strata * levels, sizes, total)
        given_norm = _normaliser(given_table, strata, sizes, total)
        for column in range(parents.shape[1]):
            at = -1 if column == child else column
            out[item, column] = joint[at] - joint_norm[size_of[at]] - given[at] + given_norm[size_of[at]]
