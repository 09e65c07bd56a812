"""Counts the cells of a set of categorical columns against every column at once, in one chunk."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Ints
from causalweave.parallel import kernel
from causalweave.stats.counts import row_keys

MOST_COUNTS = 2**24
"""In one table, and in the tables of one pass."""
CACHED_COUNTS = 2**19


class DistinctRows(NamedTuple):
    """A chunk with its equal rows merged. A slot is one category of one column."""

    codes: Ints  # [column, row]
    weights: Ints  # [row] occurrences
    slots: Ints  # the slots of the cells whose code is not 0, row after row
    row_starts: Ints  # [row + 1] where each row begins in `slots`

    @classmethod
    def of(cls, levels: Ints, parts: list[Ints]) -> "DistinctRows":
        """From the codes [column, row] of several chunks."""
        codes, weights = np.concatenate(parts, axis=1), np.empty(0, np.int64)
        if codes.shape[1]:
            _, first, weights = np.unique(row_keys(list(codes)), return_index=True, return_counts=True)
            codes = codes.take(first, axis=1)
        offsets = (levels.cumsum() - levels).astype(np.uint16 if levels.sum() < 2**16 else np.uint32)
        slots = np.add(codes.T, offsets, order="C")[codes.T > 0]
        row_starts = np.append(0, np.count_nonzero(codes, axis=0).cumsum())
        return cls(codes, weights.astype(np.int32), slots, row_starts.astype(np.uint32))


@dataclass(frozen=True)
class Crosstab:
    """A cell is one combination of the members' categories. A table that grew too large has None for its counts."""

    members: Ints
    levels: Ints  # [column]
    cells: Ints  # those that are listed, by their number among all the combinations
    counts: Ints | None  # [cell, slot]

    @classmethod
    def of(cls, rows: DistinctRows, levels: Ints, members: Ints) -> "Crosstab":
        """Every cell is listed where that is cheap, since such tables add fastest. Otherwise those that occur are."""
        size, slots = math.prod(levels[members].tolist()), int(levels.sum())
        places: Ints = np.zeros(len(rows.weights), np.int32 if size < 2**31 else np.int64)
        for member in members:
            places *= int(levels[member])
            places += rows.codes[member]
        if size <= dense_cells(levels):
            cells = np.arange(size)
        else:
            cells, places = np.unique(places, return_inverse=True)
        if len(cells) * slots > MOST_COUNTS:
            return cls(members, levels, cells[:0], None)
        counts = np.zeros((len(cells), slots), np.int32)
        _tally(rows, places.astype(np.int32, copy=False), levels, counts)
        return cls(members, levels, cells, counts)

    def __add__(self, other: "Crosstab") -> "Crosstab":
        cells = self.cells if np.array_equal(self.cells, other.cells) else np.union1d(self.cells, other.cells)
        if self.counts is None or other.counts is None or len(cells) * self.levels.sum() > MOST_COUNTS:
            return Crosstab(self.members, self.levels, cells[:0], None)
        if cells is self.cells:
            return Crosstab(self.members, self.levels, cells, self.counts + other.counts)
        counts = np.zeros((len(cells), self.counts.shape[1]), np.int32)
        counts[np.searchsorted(cells, self.cells)] = self.counts
        counts[np.searchsorted(cells, other.cells)] += other.counts
        return Crosstab(self.members, self.levels, cells, counts)

    def occupied(self) -> "Crosstab":
        if self.counts is None:
            return self
        seen = self.counts[:, : self.levels[0]].any(axis=1)
        return Crosstab(self.members, self.levels, self.cells[seen], self.counts[seen])

    @cached_property
    def codes(self) -> dict[int, Ints]:
        """By member, its category in each cell."""
        codes = np.unravel_index(self.cells, tuple(self.levels[self.members])) if len(self.members) else ()
        return dict(zip(self.members.tolist(), codes, strict=True))

    def numbered(self, members: Ints) -> Ints:
        """Each cell's number among the combinations of some of the members."""
        numbers = np.zeros(len(self.cells), np.int64)
        for member in members.tolist():
            numbers = numbers * self.levels[member] + self.codes[member]
        return numbers


def dense_cells(levels: Ints) -> int:
    """The most cells in a table that stays in the processor's cache while it is counted."""
    return max(1, CACHED_COUNTS // int(levels.sum()))


@kernel
def _tally(rows: DistinctRows, places: Ints, levels: Ints, counts: Ints) -> None:
    """Each column's category 0, its commonest, is left to subtraction."""
    _, weights, slots, row_starts = rows
    sizes = np.zeros(len(counts), np.int32)
    for row in range(len(places)):
        place, weight = np.uint64(places[row]), weights[row]
        sizes[place] += weight
        for entry in range(np.uint64(row_starts[row]), np.uint64(row_starts[row + 1])):
            counts[place, slots[entry]] += weight
    for cell in range(len(counts)):
        first = 0
        for level_count in levels if sizes[cell] else levels[:0]:
            rest = sizes[cell]
            for slot in range(first + 1, first + level_count):
                rest -= counts[cell, slot]
            counts[cell, first], first = rest, first + level_count
