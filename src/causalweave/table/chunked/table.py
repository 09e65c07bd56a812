"""A table of typed columns whose rows are kept in chunks, and its restriction to some columns or to complete rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.errors import InputError, listing
from causalweave.notices import Notice
from causalweave.table.chunked.chunks import Chunks
from causalweave.table.chunked.raw import NumberRange
from causalweave.table.limits import FEWEST_ROWS
from causalweave.table.notices import TableNotice
from causalweave.table.order import as_scored
from causalweave.table.rows import filled_rows
from causalweave.table.table import Column, Table, Variable, commonest_first

_LEAST_COMPLETE_SHARE, _AMPLE_COMPLETE_ROWS = 0.1, 10_000
"""A table is refused if its complete rows fall short of both."""

Chunk: TypeAlias = list[Column]
"""Some rows of each column. Every chunk has the whole table's categories, and so the same codes."""


@dataclass(frozen=True)
class ChunkedColumn(Column):
    """A column that holds only the range of its values. The values themselves are in the table's chunks."""

    low: float
    high: float

    @classmethod
    def of(cls, variable: Variable, low: float = 0.0, high: float = 0.0) -> "ChunkedColumn":
        """`low` and `high` are needed only for a continuous variable."""
        return cls(variable, np.empty(0), low, len(variable.categories) - 1 if variable.categories else high)

    @property
    def varies(self) -> bool:
        return self.low < self.high


@dataclass(frozen=True)
class ChunkedTable(Table):
    columns: tuple[ChunkedColumn, ...]
    row_count: int
    chunks: Chunks[Chunk]

    @property
    def rows(self) -> int:
        return self.row_count

    def only(self, names: Sequence[str]) -> "ChunkedTable":
        """The table with only these columns, in this order."""
        places = [self.names.index(name) for name in names]
        columns, chunks = tuple(self.columns[at] for at in places), self.chunks.mapped(partial(_picked, places))
        return ChunkedTable(columns, self.set_aside, self.notices, self.rows, chunks, reading=self.reading)

    def as_scored(self) -> "ChunkedTable":
        """The table as scores and tests read it: see `order.as_scored`. It has no missing values."""
        if not any(scores := [column.variable.scores for column in self.columns]):
            return self
        columns = tuple(
            ChunkedColumn.of(as_scored(Column(x.variable, np.empty(0, np.int16))).variable, own[0], own[-1])
            if own
            else x
            for x, own in zip(self.columns, scores, strict=True)
        )
        return replace(self, columns=columns, chunks=self.chunks.mapped(partial(_scored, self.columns)))

    def on_complete_rows(self, origin: str) -> "ChunkedTable":
        """The table without the rows that have a missing value, and with a warning unless those were wholly blank.

        A column that never varies takes no part in a search, so its missing values cost no row.
        """
        if not any(column.variable.missing for column in self.columns):
            return self
        needed = [at for at, column in enumerate(self.columns) if column.varies]
        rows, blank, *summaries = self.chunks.total(partial(_summarise_complete, needed))
        notices = self.notices
        if rows < max(self.rows - blank, FEWEST_ROWS):
            notices += (_warn_or_refuse(self, rows, blank, origin),)
        columns, new_codes = zip(*map(partial(_recounted, rows), self.columns, summaries), strict=True)
        chunks = self.chunks.mapped(partial(_take_complete, needed, [x.variable for x in columns], new_codes))
        return ChunkedTable(columns, self.set_aside, notices, rows, chunks, reading=self.reading)


def _picked(places: list[int], chunk: Chunk) -> Chunk:
    return [chunk[at] for at in places]


def _scored(columns: Sequence[Column], chunk: Chunk) -> Chunk:
    return [as_scored(Column(whole.variable, part.values)) for whole, part in zip(columns, chunk, strict=True)]


def _warn_or_refuse(table: ChunkedTable, rows: int, blank: int, origin: str) -> Notice:
    """`rows` is the number of complete rows, and `blank` that of the rows with no value at all."""
    incomplete = [column.variable for column in table.columns if column.varies and column.variable.missing > blank]
    names = listing(variable.name for variable in sorted(incomplete, key=lambda variable: -variable.missing))
    found = f"{rows:,} of its {table.rows - blank:,} rows have no empty cell (the emptiest columns first: {names})"
    remedy = "Fill the cells, ignore the emptiest columns in the variables file, or give a sample as a pandas frame."
    if rows < max(FEWEST_ROWS, min(_AMPLE_COMPLETE_ROWS, _LEAST_COMPLETE_SHARE * (table.rows - blank))):
        raise InputError(f"{origin} is read in chunks, which needs complete rows, and only {found}. {remedy}")
    return TableNotice.COMPLETE_ROWS_ONLY.of(origin=origin, found=found, remedy=remedy)


def _complete(needed: list[int], chunk: Chunk) -> Bools:
    return np.logical_and.reduce([filled_rows(chunk), *(chunk[at].present for at in needed)])


def _summarise_complete(needed: list[int], chunk: Chunk) -> list[Any]:
    """The numbers of complete and of blank rows, and then each column's counts or range in the complete ones."""
    complete = _complete(needed, chunk)
    taken = (Column(column.variable, column.values[complete]) for column in chunk)
    summaries = (x.category_counts() if x.categorical else NumberRange.of(x.values) for x in taken)
    return [int(complete.sum()), int((~filled_rows(chunk)).sum()), *summaries]


def _recounted(rows: int, column: ChunkedColumn, summary: Ints | NumberRange) -> tuple[ChunkedColumn, Ints | None]:
    """The column on the complete rows and, if it is categorical, the new code of each old one."""
    if isinstance(summary, NumberRange):
        variable = replace(column.variable, missing=rows - summary.filled)
        return ChunkedColumn.of(variable, summary.low, summary.high), None
    variable, new_codes = commonest_first(column.variable, summary.tolist(), rows)
    return ChunkedColumn.of(variable), new_codes


def _take_complete(
    needed: list[int], variables: list[Variable], new_codes: Sequence[Ints | None], chunk: Chunk
) -> Chunk:
    complete = _complete(needed, chunk)
    return [
        Column(variable, column.values[complete] if codes is None else codes[column.values[complete]])
        for variable, codes, column in zip(variables, new_codes, chunk, strict=True)
    ]
