"""A table of typed columns whose rows are elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from causalweave.table.chunked.chunks import Chunks
from causalweave.table.table import Column, Table, Variable

Chunk: TypeAlias = list[Column]
"""Some rows of each column. Every chunk has the whole table's variables, and so the same codes."""


@dataclass(frozen=True)
class ChunkedColumn(Column):
    """A column without its cells."""

    low: float
    high: float

    @classmethod
    def of(cls, variable: Variable, low: float = 0.0, high: float = 0.0) -> "ChunkedColumn":
        """The range is for a continuous one."""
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
        """These columns, in this order."""
        places = [self.names.index(name) for name in names]
        columns, chunks = tuple(self.columns[at] for at in places), self.chunks.mapped(partial(_picked, places))
        return ChunkedTable(columns, self.set_aside, self.notices, self.rows, chunks)


def _picked(places: list[int], chunk: Chunk) -> Chunk:
    return [chunk[at] for at in places]
