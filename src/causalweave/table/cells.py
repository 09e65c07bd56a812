"""One column's cells as they were written: which are empty, and which are numbers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causalweave.arrays import Floats, Ints
from causalweave.spelling import same_words

EMPTY = ("", "?", "na", "n/a", "nan", "null", "#n/a", "<na>")
"""What an empty cell may hold, in any letter case. "None" is left out: it is often a real category."""
_DECIMAL_COMMA = re.compile(r"[+-]?\d+(,\d+)?([eE][+-]?\d+)?")
_THOUSANDS_COMMA = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})*|0")
_ZERO_PADDED = re.compile(r"0\d+")
_FEW_CODES = 12
_MOST_LABELS = 1000
"""More different texts than this are no categories, however they are spelt."""
_UNREPEATED = 256
"""Fractions that do not repeat in this many rows are measurements, and are not searched for repeats further on."""


@dataclass(frozen=True)
class Cells:
    """A column as its distinct values and, for each row, a position among them (-1 for empty)."""

    codes: Ints
    distinct: NDArray[Any]
    numbers: Floats  # each distinct value as a number; NaN where it is not one
    respelt: tuple[str, ...] = ()
    """Spellings that were counted as a commoner one."""

    @cached_property
    def counts(self) -> Ints:
        if len(self.distinct) <= _FEW_CODES:
            return np.array([np.count_nonzero(self.codes == code) for code in range(len(self.distinct))], np.int64)
        if len(self.distinct) == len(self.codes):
            return np.broadcast_to(1, len(self.codes))
        return np.bincount(self.codes + 1, minlength=len(self.distinct) + 1)[1:]

    @property
    def missing(self) -> int:
        return len(self.codes) - int(self.counts.sum())

    @cached_property
    def numeric(self) -> bool:
        return not np.isnan(self.numbers).any()

    @cached_property
    def whole(self) -> bool:
        return bool((self.numbers == np.round(self.numbers)).all())

    def by_row(self) -> Floats:
        """Each row's number, NaN for empty. It may be a view of the user's frame."""
        return self.numbers if self.codes is _in_order(len(self.codes)) else np.append(self.numbers, np.nan)[self.codes]

    def first_row(self, position: int) -> int:
        """The first row, counted from 1 below the header, that holds this distinct value."""
        return int(np.argmax(self.codes == position)) + 1


def factorize(series: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Codes and distinct values. Lists and records, which pandas and Arrow cannot hash, count as text."""
    try:
        return pd.factorize(series)
    except (TypeError, NotImplementedError):
        return pd.factorize(series.map(str, na_action="ignore"))


def read_cells(series: pd.Series) -> Cells:
    """Values that differ only by spacing, a word's letter case or how a number or an accent is written become one."""
    if series.dtype.kind == "m":
        series = series.dt.total_seconds()
    if series.dtype.kind in "iuf":
        codes, values = _factorize_numbers(series)
        return Cells(codes, values, values.astype(np.float64, copy=False))
    codes, values = factorize(series)
    texts = np.array([normalize("NFC", " ".join(str(value).split())) for value in values], object)
    filled = np.array([text.casefold() not in EMPTY for text in texts], np.bool_)
    texts = texts[filled]
    numbers = _numbers(texts)
    padded = any(map(_ZERO_PADDED.fullmatch, texts))  # codes such as 007 keep their labels
    merged, distinct = pd.factorize(numbers if (np.abs(numbers) <= 2**53).all() and not padded else texts)
    kept, positions = np.empty(len(distinct)), np.full(len(values) + 1, -1)
    kept[merged], positions[:-1][filled] = numbers, merged
    cells = Cells(positions.take(codes), distinct, kept)
    return cells if cells.numeric or len(distinct) > _MOST_LABELS else _one_spelling(cells)


def _one_spelling(cells: Cells) -> Cells:
    """Each word is spelt in its commonest way."""
    if not (groups := same_words(cells.distinct.tolist())):
        return cells
    counts = dict(zip(cells.distinct, cells.counts, strict=True))
    usual = {text: max(sorted(group), key=counts.__getitem__) for group in groups for text in group}
    merged, distinct = pd.factorize(np.array([usual.get(text, text) for text in cells.distinct], object))
    numbers = np.empty(len(distinct))
    numbers[merged] = cells.numbers
    respelt = tuple(sorted(text for text in usual if usual[text] != text))
    return Cells(np.append(merged, -1)[cells.codes], distinct, numbers, respelt)


def _factorize_numbers(series: pd.Series) -> tuple[Ints, NDArray[Any]]:
    """Hashing every cell is most of a fast run's time. Codes from 0 or 1 up, and measurements, can do without."""
    if series.dtype.kind == "f" and not isinstance(series.dtype, np.dtype):  # these can hold NaN beside their own NA
        series = pd.Series(series.to_numpy(np.float64, na_value=np.nan))
    values: Any = series
    if isinstance(series.dtype, np.dtype):
        values = np.ascontiguousarray(series.to_numpy(), series.dtype.newbyteorder("="))
        if values.dtype.kind == "f":
            head = np.sort(values[:_UNREPEATED])
            if (head[1:] > head[:-1]).all() and (head != head.round()).any() and not np.isnan(values).any():
                return _in_order(len(values)), values
        elif (low := int(values.min())) >= 0 and (high := int(values.max())) <= _FEW_CODES:
            codes = values.astype(np.int8) - low
            if all((codes == code).any() for code in range(1, high - low)):
                return codes, np.arange(low, high + 1)
    codes, distinct = pd.factorize(values)
    return codes, np.asarray(distinct)


@lru_cache(1)
def _in_order(rows: int) -> Ints:
    return np.arange(rows)


def has_decimal_commas(texts: Sequence[str] | NDArray[Any]) -> bool:
    """1,5 can only be a decimal comma. 1,500 could be either, so on its own it stays text."""
    if not all(map(_DECIMAL_COMMA.fullmatch, texts)):
        return False
    return any("," in text for text in texts) and not all(map(_THOUSANDS_COMMA.fullmatch, texts))


def _numbers(texts: NDArray[Any]) -> Floats:
    texts = np.array([text.replace("\N{MINUS SIGN}", "-") for text in texts], object)
    if has_decimal_commas(texts):
        texts = np.array([text.replace(",", ".") for text in texts], object)
    return np.asarray(pd.to_numeric(texts, errors="coerce"), np.float64)
