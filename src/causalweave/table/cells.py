"""One column's cells as they were written: which are empty, and which are numbers."""

import re
from dataclasses import dataclass
from functools import cached_property
from unicodedata import normalize

import numpy as np
import pandas as pd

from causalweave.arrays import Floats, Ints

EMPTY = ("", "?", "na", "n/a", "nan", "null", "#n/a", "<na>")
"""What an empty cell may hold, in any letter case. "None" is left out: it is often a real category."""
_DECIMAL_COMMA = re.compile(r"[+-]?\d+(,\d+)?([eE][+-]?\d+)?")
_THOUSANDS_COMMA = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})*|0")
_ZERO_PADDED = re.compile(r"0\d+")


@dataclass(frozen=True)
class Cells:
    """A column as its distinct values and, for each row, a position among them (-1 for empty)."""

    codes: Ints
    distinct: pd.Index
    numbers: Floats  # each distinct value as a number; NaN where it is not one

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.distinct))

    @property
    def numeric(self) -> bool:
        return not np.isnan(self.numbers).any()

    @property
    def whole(self) -> bool:
        return bool((self.numbers == np.round(self.numbers)).all())

    def first_row(self, position: int) -> int:
        """The first row, counted from 1 below the header, that holds this distinct value."""
        return int(np.argmax(self.codes == position)) + 1


def read_cells(series: pd.Series) -> Cells:
    """Values that differ only by surrounding spaces, or by how a number or an accent is written, become one."""
    if series.dtype.kind == "m":
        series = series.dt.total_seconds()
    if series.dtype.kind in "iuf":
        codes, values = pd.factorize(series)
        return Cells(codes, values, values.to_numpy(np.float64))
    try:
        codes, values = pd.factorize(series)
    except TypeError:  # cells that hold lists or records
        codes, values = pd.factorize(series.map(str, na_action="ignore"))
    texts = pd.Index([normalize("NFC", str(value).strip()) for value in values], dtype=object)
    texts = texts.where(~texts.str.casefold().isin(EMPTY))
    numbers = _numbers(texts)
    all_numbers = (np.isnan(numbers) == texts.isna()).all() and not (np.abs(numbers) > 2**53).any()
    padded = any(map(_ZERO_PADDED.fullmatch, texts.dropna()))  # codes such as 007 keep their labels
    merged, distinct = pd.factorize(pd.Index(numbers) if all_numbers and not padded else texts)
    kept = np.empty(len(distinct))
    kept[merged[merged >= 0]] = numbers[merged >= 0]
    return Cells(np.append(merged, -1)[codes], distinct, kept)


def _numbers(texts: pd.Index) -> Floats:
    written = texts.dropna()
    # 1,5 can only be a decimal comma. 1,500 could be either, so on its own it stays text.
    if all(map(_DECIMAL_COMMA.fullmatch, written)) and not all(map(_THOUSANDS_COMMA.fullmatch, written)):
        texts = texts.str.replace(",", ".")
    return np.asarray(pd.to_numeric(texts, errors="coerce"), np.float64)
