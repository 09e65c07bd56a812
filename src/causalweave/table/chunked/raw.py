"""A chunk's untyped cells, and the summaries of them that add up over chunks: value counts and ranges."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causalweave.arrays import Floats, Ints
from causalweave.table.cells import Cells, factorize, label, read_cells
from causalweave.table.chunked.chunks import CHUNK_CELLS
from causalweave.table.limits import MOST_COUNTED_VALUES

_VARIED = 1024
"""Numbers that are mostly distinct in this many first rows are stored without codes."""
_MINIATURE = 10_000
"""The rows of a scaled-down column that stands for the whole one when its cells are parsed."""


@dataclass(frozen=True)
class RawColumn:
    """Distinct values and each row's position among them (-1 for null) or, if `codes` is None, each row's value."""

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
        """Expand an array with an entry for each of the values to one with an entry for each row."""
        return per_value if self.codes is None else np.append(per_value, per_value.dtype.type(null)).take(self.codes)

    def counted(self) -> tuple[NDArray[Any], Ints]:
        """The values that occur, and how often."""
        if self.codes is None:
            return np.unique(self.values[~np.isnan(self.values)], return_counts=True)
        return self.values, np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]


RawChunk: TypeAlias = dict[str, RawColumn]


def _as_text(values: NDArray[Any]) -> NDArray[Any]:
    """Numbers as labels, for a column that holds numbers in some chunks and text in others."""
    return values if values.dtype == object else np.array([label(value) for value in values], object)


@dataclass(frozen=True, kw_only=True)
class _CountedCells(Cells):
    """Cells without their rows: `codes` has an entry for each raw value, and `times` says how often that occurs."""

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
    """A column's distinct values and their counts.

    If there are too many, those with the lowest hashes are kept: a sample that does not depend on the rows' order.
    """

    rows: int
    values: NDArray[Any]
    counts: Ints
    complete: bool
    """Whether these are all of the values, and not a sample."""
    mixed: bool
    """Whether some chunks held numbers, and others text."""

    @classmethod
    def of(cls, raw: RawColumn) -> "ValueCounts":
        return cls(len(raw), *raw.counted(), True, False)._sampled()

    def __add__(self, other: "ValueCounts") -> "ValueCounts":
        parts = [part.values for part in (self, other) if len(part.values)] or [self.values]
        mixed = len({part.dtype.kind in "iuf" for part in parts}) > 1
        codes, values = pd.factorize(np.concatenate([_as_text(part) if mixed else part for part in parts]))
        counts = np.bincount(codes, np.concatenate([self.counts, other.counts]), len(values)).astype(np.int64)
        complete, mixed = self.complete and other.complete, mixed or self.mixed or other.mixed
        return ValueCounts(self.rows + other.rows, values, counts, complete, mixed)._sampled()

    def _sampled(self) -> "ValueCounts":
        if len(self.values) <= MOST_COUNTED_VALUES:
            return self
        keys = self.values.astype(np.float64) if self.values.dtype.kind in "iuf" else self.values
        hashes = pd.util.hash_array(keys, categorize=False)
        kept = np.argpartition(hashes, MOST_COUNTED_VALUES)[:MOST_COUNTED_VALUES]
        return ValueCounts(self.rows, self.values[kept], self.counts[kept], False, self.mixed)

    def cells(self, order: tuple[str, ...] | None = None) -> Cells:
        """The values parsed as a column in memory is, so that the same rules can infer its type.

        `order` is None unless the frame stores the column with a categorical type, and is empty if that is unordered.
        """
        cells = Cells(np.empty(0, np.int64), np.empty(0), np.empty(0))
        codes = cells.codes
        if len(self.values):
            # Each is repeated in proportion to its count, so that a word takes its commonest spelling.
            repeats = np.ceil(self.counts * min(1.0, _MINIATURE / self.rows)).astype(np.int64)
            cells = read_cells(pd.Series(self.values, dtype=self.values.dtype).repeat(repeats))
            codes = cells.codes[repeats.cumsum() - 1]
        parsed = {field.name: getattr(cells, field.name) for field in fields(Cells)}
        parsed |= {"codes": codes, "labelled": order is not None, "order": order or (), "sampled": not self.complete}
        return _CountedCells(**parsed, times=self.counts, rows=self.rows)

    def places(self, raw: RawColumn) -> Ints:
        """Where each of a chunk's values is among these."""
        values = _as_text(raw.values) if self.values.dtype == object else raw.values
        return pd.Index(self.values, dtype=self.values.dtype).get_indexer(values)

    def numbers(self, raw: RawColumn) -> Floats:
        """A chunk's rows as numbers: NaN for a missing value, and infinity for a cell that is not a number."""
        if raw.values.dtype != object:
            return raw.by_row(raw.values.astype(np.float64, copy=False), np.nan)
        if not len(raw.values):
            return np.full(len(raw), np.nan)
        cells = read_cells(pd.Series(raw.values, dtype=object))
        numbers = np.append(np.where(np.isnan(cells.numbers), np.inf, cells.numbers), np.nan)
        return raw.by_row(numbers[cells.codes], np.nan)


@dataclass(frozen=True)
class NumberRange:
    """How many numbers a column holds, and their least and greatest."""

    filled: int
    low: float
    high: float
    hashes: int
    """The sum of the numbers' hashes, which does not depend on their order."""

    @classmethod
    def of(cls, numbers: Floats) -> "NumberRange":
        numbers = numbers[~np.isnan(numbers)]
        return cls(
            len(numbers), float(numbers.min(initial=np.inf)), float(numbers.max(initial=-np.inf)), _hash_sum(numbers)
        )

    def __add__(self, other: "NumberRange") -> "NumberRange":
        low, high = min(self.low, other.low), max(self.high, other.high)
        return NumberRange(self.filled + other.filled, low, high, self.hashes + other.hashes)

    @property
    def finite(self) -> bool:
        return not self.filled or bool(np.isfinite([self.low, self.high]).all())

    @property
    def consecutive(self) -> bool:
        """Whether the column holds each whole number of its range exactly once, as a row number does."""
        if self.high - self.low != self.filled - 1 or not self.low.is_integer():
            return False
        starts = range(0, self.filled, CHUNK_CELLS)
        runs = (self.low + np.arange(start, min(start + CHUNK_CELLS, self.filled)) for start in starts)
        return (self.hashes - sum(_hash_sum(run.astype(float)) for run in runs)) % 2**64 == 0


def _hash_sum(numbers: Floats) -> int:
    return int(pd.util.hash_array(numbers).sum())
