"""Gets count tables from a table's chunks in few passes.

Counting a set of columns costs about the same however many members it has. So the sets that are wanted together are
packed into a few larger ones, and the latest tables are kept for the sets that they cover.
"""

import math
import threading
from collections.abc import Iterator
from functools import partial

import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.errors import InputError
from causalweave.stats.chunked import crosstab
from causalweave.stats.chunked.crosstab import Crosstab, DistinctRows, dense_cells
from causalweave.table.chunked.table import Chunk, ChunkedTable

_MERGED_CELLS = 2**25
"""Equal rows are merged within runs of chunks of about this size."""
_FEWEST_RUNS = 8
_KEPT_COUNTS = 2**25
_ROWS_PER_CELL = 64
"""In a packed table, for each chunk. With fewer, adding the tables would cost more than counting them."""
_MOST_BITS = 62


class Counter:
    """For a table of categorical columns. It may be called from several threads."""

    def __init__(self, table: ChunkedTable) -> None:
        self.rows, self.names = table.rows, table.names
        self.levels = np.array([len(column.variable.categories) for column in table.columns])
        self.uncounted: set[tuple[str, ...]] = set()
        """The sets whose tables proved too large."""
        if self.levels.max() * self.levels.sum() > crosstab.MOST_COUNTS:
            raise InputError(
                f"The table has {self.levels.sum():,} categories in all, which is too many to count in chunks. "
                "Merge rare ones, ignore some columns, or give a sample as a pandas frame."
            )
        count = len(table.chunks)
        run = max(1, min(_MERGED_CELLS * count // (table.rows * len(self.levels)), count // _FEWEST_RUNS))
        self._chunks = table.chunks.mapped(_codes).grouped(run).mapped(partial(DistinctRows.of, self.levels)).kept()
        room = min(dense_cells(self.levels), max(table.rows // len(self._chunks) // _ROWS_PER_CELL, 1))
        self._bits, self._room = np.log2(self.levels), math.log2(room)
        self._kept: list[Crosstab] = []
        self._lock = threading.Lock()

    def tables(self, sets: Bools, spare: Ints | None = None) -> Iterator[tuple[int, Crosstab]]:
        """Each set's index with a table that has its members, in any order. Sets too large to count are left out.

        With `spare`, a table may lack any one member, and one that is counted for the purpose lacks that one.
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
        """A pass takes as many as can fit in memory together."""
        bits, start = groups @ self._bits, 0
        counts = np.minimum(np.exp2(np.minimum(bits, math.log2(self.rows))) * self.levels.sum(), crosstab.MOST_COUNTS)
        while start < len(groups):
            stop = start + max(1, int(np.searchsorted(counts[start:].cumsum(), crosstab.MOST_COUNTS)))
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
