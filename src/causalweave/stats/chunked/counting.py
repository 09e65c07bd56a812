"""Counts contingency tables over a table's chunks, in few passes.

A pass counts each cell of a set of categorical columns against every column at once, at about the same cost however
many members the set has. So the sets that are wanted together are packed into a few larger ones, and the latest tables
are kept for the sets that they cover.
"""

import math
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.errors import InputError
from causalweave.parallel import kernel
from causalweave.stats.memory.count_score import distinct_rows
from causalweave.table.chunked.table import Chunk, ChunkedTable

MOST_COUNTS = 2**24
"""The most counts in one table, and in all the tables of one pass."""
CACHED_COUNTS = 2**19
_MERGED_CELLS = 2**25
"""Equal rows are merged within runs of chunks of about this size."""
_FEWEST_RUNS = 8
_KEPT_COUNTS = 2**25
_ROWS_PER_CELL = 64
"""A chunk has at least this many rows for each cell of a packed table. Otherwise adding tables outweighs counting."""
_MOST_BITS = 62


class DistinctRows(NamedTuple):
    """A chunk with its equal rows merged. A slot is one category of one column."""

    codes: Ints  # [column, row]
    weights: Ints  # [row] occurrences
    slots: Ints  # the slots of the cells whose code is not 0, row after row
    row_starts: Ints  # [row + 1] where each row begins in `slots`

    @classmethod
    def of(cls, levels: Ints, parts: list[Ints]) -> "DistinctRows":
        """From the codes [column, row] of several chunks."""
        codes, weights = distinct_rows(list(np.concatenate(parts, axis=1)), np.uint8)
        offsets = (levels.cumsum() - levels).astype(np.uint16 if levels.sum() < 2**16 else np.uint32)
        slots = np.add(codes.T, offsets, order="C")[codes.T > 0]
        row_starts = np.append(0, np.count_nonzero(codes, axis=0).cumsum())
        return cls(codes, weights.astype(np.int32), slots, row_starts.astype(np.uint32))


@dataclass(frozen=True)
class Crosstab:
    """Each combination of the members' categories (a cell) against every slot. If too large, it has no counts."""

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
        if size <= _dense_cells(levels):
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


def _dense_cells(levels: Ints) -> int:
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


class ChunkCounter:
    """Counts in a table whose columns are all categorical. It may be called from several threads."""

    def __init__(self, table: ChunkedTable, uncounted: set[tuple[str, ...]]) -> None:
        """The sets of columns whose tables prove too large are added to `uncounted`."""
        self.rows, self.names, self.uncounted = table.rows, table.names, uncounted
        self.levels = np.array([len(column.variable.categories) for column in table.columns])
        if self.levels.max() * self.levels.sum() > MOST_COUNTS:
            raise InputError(
                f"The table has {self.levels.sum():,} categories in all, which is too many to count in chunks. "
                "Merge rare ones, ignore some columns, or give a sample as a pandas frame."
            )
        count = len(table.chunks)
        run = max(1, min(_MERGED_CELLS * count // (table.rows * len(self.levels)), count // _FEWEST_RUNS))
        self._chunks = table.chunks.mapped(_codes).grouped(run).mapped(partial(DistinctRows.of, self.levels)).kept()
        room = min(_dense_cells(self.levels), max(table.rows // len(self._chunks) // _ROWS_PER_CELL, 1))
        self._bits, self._room = np.log2(self.levels), math.log2(room)
        self._kept: list[Crosstab] = []
        self._lock = threading.Lock()

    def tables(self, sets: Bools, spare: Ints | None = None) -> Iterator[tuple[int, Crosstab]]:
        """Each set's index with a table that has its members, in any order. Sets too large to count are left out.

        With `spare`, a table may lack one member, which its slots supply. A new table lacks member `spare[i]` of set i.
        """
        found, kept = np.full(len(sets), -1), self._kept
        for at, table in sorted(enumerate(kept), key=lambda item: -len(item[1].cells)):
            found[sets.sum(axis=1) - sets[:, table.members].sum(axis=1) <= (spare is not None)] = at
        yield from ((item, kept[found[item]]) for item in np.flatnonzero(found >= 0).tolist())
        items = np.flatnonzero(found < 0)
        wanted = sets[items] if spare is None else sets[items] & (np.arange(sets.shape[1]) != spare[items, None])
        groups, group_of = self._packed(wanted)
        for group, table in enumerate(self._counted(groups)):
            if table.counts is not None:
                yield from ((item, table) for item in items[group_of == group].tolist())

    def _packed(self, sets: Bools) -> tuple[Bools, Ints]:
        """Largest first, each set joins the group that it enlarges least, if one has room."""
        sets, set_of = np.unique(sets, axis=0, return_inverse=True)
        groups, sizes, used = np.zeros_like(sets), np.zeros(len(sets)), 0
        group_of = np.empty(len(sets), np.int64)
        for item in np.argsort(-(sets @ self._bits), kind="stable"):
            members = np.flatnonzero(sets[item])
            growth = ~groups[: used + 1, members] @ self._bits[members]
            fits = sizes[: used + 1] + growth <= self._room
            fits[used] = True
            group_of[item] = best = np.where(fits, growth, np.inf).argmin()
            groups[best, members], sizes[best], used = True, sizes[best] + growth[best], used + (best == used)
        return groups[:used], group_of[set_of.ravel()]

    def _counted(self, groups: Bools) -> Iterator[Crosstab]:
        """The groups' tables. Each pass counts as many as fit in memory together."""
        bits, start = groups @ self._bits, 0
        counts = np.minimum(np.exp2(np.minimum(bits, math.log2(self.rows))) * self.levels.sum(), MOST_COUNTS)
        while start < len(groups):
            stop = start + max(1, int(np.searchsorted(counts[start:].cumsum(), MOST_COUNTS)))
            yield from self._pass([np.flatnonzero(group) for group in groups[start:stop]])
            start = stop

    def _pass(self, sets: list[Ints]) -> list[Crosstab]:
        with self._lock:
            tables = [table.occupied() for table in self._chunks.total(partial(_count, self.levels, sets))]
            self.uncounted |= {tuple(self.names[at] for at in x.members) for x in tables if x.counts is None}
            latest = [table for table in tables if table.counts is not None] + self._kept
            room = np.cumsum([len(table.cells) for table in latest]) * self.levels.sum() <= _KEPT_COUNTS
            self._kept = latest[: int(room.sum())]
        return tables


def _codes(chunk: Chunk) -> Ints:
    return np.array([column.values for column in chunk], np.uint8)


def _count(levels: Ints, sets: list[Ints], rows: DistinctRows) -> list[Crosstab]:
    return [
        Crosstab.of(rows, levels, members)
        if np.log2(levels[members]).sum() < _MOST_BITS
        else Crosstab(members, levels, members[:0], None)
        for members in sets
    ]
