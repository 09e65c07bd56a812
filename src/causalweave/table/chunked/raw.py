"""A chunk's cells as they were written, before anything is known of their columns' types."""

from collections.abc import Collection
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causalweave.arrays import Floats, Ints
from causalweave.table.cells import Cells, factorize, read_cells
from causalweave.table.chunked.chunks import CHUNK_CELLS
from causalweave.table.types import label

_VARIED = 1024
"""Numbers that hardly repeat in this many rows are stored as they come."""


@dataclass(frozen=True)
class RawColumn:
    """Numbers, dates or text, and each row's position among them (-1 for null). With no codes, a value to each row."""

    values: NDArray[Any]
    codes: Ints | None = None

    @classmethod
    def of(cls, series: pd.Series) -> "RawColumn":
        if series.dtype.kind == "m":
            series = series.dt.total_seconds()
        if series.dtype.kind == "M":
            series = series.dt.tz_localize(None).astype("datetime64[us]")
        if series.dtype.kind in "iuf" and series.iloc[:_VARIED].nunique() > _VARIED / 2:
            return cls(series.to_numpy(np.float64, na_value=np.nan, copy=True))
        codes, distinct = factorize(series)
        plain = series.dtype.kind in "iufM"
        values = np.array(distinct) if plain else np.array([str(value) for value in distinct.tolist()], object)
        return cls(values, codes.astype(np.min_scalar_type(-1 - len(values))))

    def __len__(self) -> int:
        return len(self.values if self.codes is None else self.codes)

    def by_row(self, per_value: NDArray[Any], null: float) -> NDArray[Any]:
        """Spread over the rows something that is known for each of the values."""
        return per_value if self.codes is None else np.append(per_value, per_value.dtype.type(null)).take(self.codes)

    def counted(self) -> tuple[NDArray[Any], Ints]:
        """The values that occur, and how often."""
        if self.codes is None:
            return np.unique(self.values[~np.isnan(self.values)], return_counts=True)
        return self.values, np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]


RawChunk: TypeAlias = dict[str, RawColumn]


def raw_chunk(frame: pd.DataFrame, wanted: Collection[str]) -> RawChunk:
    return {name: RawColumn.of(series) for name, series in frame.items() if name in wanted}


def as_text(values: NDArray[Any]) -> NDArray[Any]:
    """For a column that holds numbers in some chunks and text in others."""
    return values if values.dtype == object else np.array([label(value) for value in values], object)


# JOINED: What a column holds, over all chunks.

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
class ValueCounts:
    """A column's values with their counts. Of too many, those with the lowest hashes: a sample that no order sways."""

    rows: int
    values: NDArray[Any]
    counts: Ints
    complete: bool
    mixed: bool
    """Whether some chunks held numbers, and others text."""

    @classmethod
    def of(cls, written: RawColumn) -> "ValueCounts":
        return cls(len(written), *written.counted(), True, False)._cut()

    def __add__(self, other: "ValueCounts") -> "ValueCounts":
        parts = [part.values for part in (self, other) if len(part.values)] or [self.values]
        mixed = len({part.dtype.kind in "iuf" for part in parts}) > 1
        codes, values = pd.factorize(np.concatenate([as_text(part) if mixed else part for part in parts]))
        counts = np.bincount(codes, np.concatenate([self.counts, other.counts]), len(values)).astype(np.int64)
        complete, mixed = self.complete and other.complete, mixed or self.mixed or other.mixed
        return ValueCounts(self.rows + other.rows, values, counts, complete, mixed)._cut()

    def _cut(self) -> "ValueCounts":
        if len(self.values) <= MOST_VALUES:
            return self
        keys = self.values.astype(np.float64) if self.values.dtype.kind in "iuf" else self.values
        hashes = pd.util.hash_array(keys, categorize=False)
        kept = np.argpartition(hashes, MOST_VALUES)[:MOST_VALUES]
        return ValueCounts(self.rows, self.values[kept], self.counts[kept], False, self.mixed)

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

    def places(self, written: RawColumn) -> Ints:
        """Where each of a chunk's values is among these."""
        values = as_text(written.values) if self.values.dtype == object else written.values
        return pd.Index(self.values, dtype=self.values.dtype).get_indexer(values)

    def numbers(self, written: RawColumn) -> Floats:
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


def survey_chunk(chunk: RawChunk) -> list[ValueCounts]:
    return [ValueCounts.of(written) for written in chunk.values()]


# JOINED: The range of a column of numbers, over all chunks.


@dataclass(frozen=True)
class NumberRange:
    filled: int
    low: float
    high: float
    hashes: int
    """Their sum, which no order of the rows changes."""

    @classmethod
    def of(cls, numbers: Floats) -> "NumberRange":
        numbers = numbers[~np.isnan(numbers)]
        return cls(len(numbers), float(numbers.min(initial=np.inf)), float(numbers.max(initial=-np.inf)), _sum(numbers))

    def __add__(self, other: "NumberRange") -> "NumberRange":
        low, high = min(self.low, other.low), max(self.high, other.high)
        return NumberRange(self.filled + other.filled, low, high, self.hashes + other.hashes)

    @property
    def finite(self) -> bool:
        return not self.filled or bool(np.isfinite([self.low, self.high]).all())

    @property
    def consecutive(self) -> bool:
        """Whether it holds each whole number of its range once."""
        if self.high - self.low != self.filled - 1 or not self.low.is_integer():
            return False
        starts = range(0, self.filled, CHUNK_CELLS)
        runs = (self.low + np.arange(start, min(start + CHUNK_CELLS, self.filled)) for start in starts)
        return (self.hashes - sum(_sum(run.astype(float)) for run in runs)) % 2**64 == 0


def _sum(numbers: Floats) -> int:
    return int(pd.util.hash_array(numbers).sum())
