"""What a column holds, over all chunks."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causalweave.arrays import Floats, Ints
from causalweave.table.cells import Cells, read_cells
from causalweave.table.chunked.written import RawChunk, Written, as_text

MOST_VALUES = 512
"""Well above the most categories that a column may have."""
_MINIATURE = 10_000


@dataclass(frozen=True, kw_only=True)
class _CountedCells(Cells):
    """Cells without their rows: `codes` has one entry for each way in which a value was written."""

    times: Ints
    rows: int

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.codes + 1, self.times, len(self.distinct) + 1)[1:].astype(np.int64)

    @property
    def missing(self) -> int:
        return self.rows - int(self.counts.sum())


@dataclass(frozen=True)
class Survey:
    """A column's values with their counts. Of too many, those with the lowest hashes: a sample that no order sways."""

    rows: int
    values: NDArray[Any]
    counts: Ints
    complete: bool
    mixed: bool
    """Whether some chunks held numbers, and others text."""

    @classmethod
    def of(cls, written: Written) -> "Survey":
        return cls(len(written), *written.counted(), True, False)._cut()

    def __add__(self, other: "Survey") -> "Survey":
        parts = [part.values for part in (self, other) if len(part.values)] or [self.values]
        mixed = len({part.dtype.kind in "iuf" for part in parts}) > 1
        codes, values = pd.factorize(np.concatenate([as_text(part) if mixed else part for part in parts]))
        counts = np.bincount(codes, np.concatenate([self.counts, other.counts]), len(values)).astype(np.int64)
        complete, mixed = self.complete and other.complete, mixed or self.mixed or other.mixed
        return Survey(self.rows + other.rows, values, counts, complete, mixed)._cut()

    def _cut(self) -> "Survey":
        if len(self.values) <= MOST_VALUES:
            return self
        keys = self.values.astype(np.float64) if self.values.dtype.kind in "iuf" else self.values
        hashes = pd.util.hash_array(keys, categorize=False)
        kept = np.argpartition(hashes, MOST_VALUES)[:MOST_VALUES]
        return Survey(self.rows, self.values[kept], self.counts[kept], False, self.mixed)

    def series(self) -> pd.Series:
        return pd.Series(self.values, dtype=self.values.dtype)

    def cells(self) -> Cells:
        """For the rules that decide a column's type in memory."""
        if not len(self.values):
            return _CountedCells(np.empty(0, np.int64), np.empty(0), np.empty(0), times=self.counts, rows=self.rows)
        # In proportion to the counts, so that a word takes its commonest spelling.
        repeats = np.ceil(self.counts * min(1.0, _MINIATURE / self.rows)).astype(np.int64)
        cells = read_cells(self.series().repeat(repeats))
        own = vars(cells) | {"codes": cells.codes[repeats.cumsum() - 1]}
        return _CountedCells(**{x.name: own[x.name] for x in fields(Cells)}, times=self.counts, rows=self.rows)

    def places(self, written: Written) -> Ints:
        """Where each of a chunk's values is among these."""
        values = as_text(written.values) if self.values.dtype == object else written.values
        return pd.Index(self.values, dtype=self.values.dtype).get_indexer(values)

    def numbers(self, written: Written) -> Floats:
        """A chunk's rows as numbers: NaN where empty, and infinite where anything else.

        Text is read together with these values, since only a whole column can tell a decimal comma from thousands.
        """
        if written.values.dtype != object:
            return written.by_row(written.values.astype(np.float64, copy=False), np.nan)
        if not len(written.values):
            return np.full(len(written), np.nan)
        cells = read_cells(pd.Series(np.concatenate([written.values, as_text(self.values)]), dtype=object))
        numbers = np.append(np.where(np.isnan(cells.numbers), np.inf, cells.numbers), np.nan)
        return written.by_row(numbers[cells.codes[: len(written.values)]], np.nan)


def survey_chunk(chunk: RawChunk) -> list[Survey]:
    return [Survey.of(written) for written in chunk.values()]
