"""Parses one column's cells, before its type is known: which are missing, which are numbers, and which are equal."""

import re
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from string import ascii_lowercase
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causalweave.arrays import Floats, Ints
from causalweave.spelling import same_words

_SPREADSHEET_ERRORS = (
    "#n/a #div/0! #value! #ref! #name? #num! #null! #error! #spill! #calc! #nv #wert! #bezug! #zahl! #valeur! #nombre! "
    "#nom? #n/d #¡div/0! #¡valor! #valor! #valore! #n/b #waarde! #deel/0!"
)
EMPTY = frozenset(
    ["", "?", "na", "n/a", "nan", "null", "(null)", "<na>", "\\n", "."]
    + [f".{letter}" for letter in ascii_lowercase]
    + _SPREADSHEET_ERRORS.split()
)
"""The texts that mean a missing value, in any letter case, as databases, Stata, SAS and spreadsheets write them.

"None" is left out: it is often a real category.
"""
_ZERO_PADDED = re.compile(r"0\d+")
_FEW_CODES = 12
"""Up to this many values, comparing the column with each is faster than hashing it."""
_MOST_LABELS = 1000
"""A column with more distinct texts cannot be categorical, so its spellings are not merged."""
_UNREPEATED = 256
"""If this many first rows hold distinct fractions, the column is taken as measurements and is not factorized."""


@dataclass(frozen=True)
class Cells:
    """A column as its distinct values and, for each row, a position among them (-1 for missing)."""

    codes: Ints
    distinct: NDArray[Any]
    numbers: Floats  # each distinct value as a number; NaN where it is not one
    respelt: tuple[str, ...] = ()
    """Spellings that were merged into a commoner one."""
    dates: bool = False
    """Whether the frame stored the column with a date type."""
    labelled: bool = False
    """Whether the frame stored the column with a categorical type."""
    order: tuple[str, ...] = ()
    """The categories of that type, lowest first, if it is an ordered one."""
    markers: tuple[str, ...] = ()
    """The texts that were read as missing values."""
    sampled: bool = False
    """Whether `distinct` is only a sample of the column's values, as it may be for a table read in chunks."""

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
        """Each row's number, NaN for missing. It may be a view of the user's frame."""
        return (
            self.numbers if self.codes is _row_numbers(len(self.codes)) else np.append(self.numbers, np.nan)[self.codes]
        )

    def first_row(self, position: int) -> int:
        """The first row, counted from 1 below the header, that holds this distinct value."""
        return int(np.argmax(self.codes == position)) + 1


def factorize(series: pd.Series) -> tuple[np.ndarray, Any]:
    """Codes and distinct values. Lists and records, which pandas and Arrow cannot hash, count as text."""
    try:
        return pd.factorize(series.to_numpy() if series.dtype == object else series.array)
    except (TypeError, NotImplementedError):
        return pd.factorize(series.map(str, na_action="ignore"))


def read_cells(series: pd.Series) -> Cells:
    """Parse a column. Values are merged if they differ only in spacing, letter case, or a number's or accent's form."""
    if series.dtype.kind == "m":
        series = series.dt.total_seconds()
    if series.dtype.kind in "iuf":
        codes, values = _factorize_numbers(series)
        return Cells(codes, values, values.astype(np.float64, copy=False))
    codes, values = factorize(series)
    codes = codes.astype(np.int8) if len(values) <= _FEW_CODES else codes  # they are compared eight times as fast
    texts = np.array(list(map(_tidied, values.tolist() if values.dtype.kind == "O" else values)), object)
    filled = np.array([text.casefold() not in EMPTY for text in texts], np.bool_)
    texts, markers = texts[filled], tuple(filter(None, texts[~filled]))
    numbers = np.asarray(pd.to_numeric(texts, errors="coerce"), np.float64)
    padded = any(map(_ZERO_PADDED.fullmatch, texts))  # codes such as 007 keep their labels
    merged, distinct = _merged(numbers if (np.abs(numbers) <= 2**53).all() and not padded else texts)
    kept, positions = np.empty(len(distinct)), np.full(len(values) + 1, -1)
    kept[merged], positions[:-1][filled] = numbers, merged
    labelled = isinstance(series.dtype, pd.CategoricalDtype)
    stored: dict[str, Any] = {
        "dates": series.dtype.kind == "M",
        "labelled": labelled,
        "markers": markers,
        "order": stored_order(series.dtype),
    }
    unmoved = len(distinct) == len(values)
    cells = Cells(codes if unmoved else positions.take(codes), distinct, kept, **stored)
    return cells if cells.numeric or len(distinct) > _MOST_LABELS else _merge_spellings(cells)


def _merged(values: NDArray[Any]) -> tuple[Ints, NDArray[Any]]:
    """`pd.factorize`, which has nothing to do for the few labels of most columns."""
    if len(values) <= _MOST_LABELS and len(set(values.tolist())) == len(values):
        return np.arange(len(values)), values
    return pd.factorize(values)


def label(value: object) -> str:
    """A value as the name of a category: 3.0 becomes "3"."""
    return str(int(value)) if isinstance(value, float | np.floating) and value.is_integer() else str(value)


def _tidied(value: object) -> str:
    return normalize("NFC", " ".join(str(value).split()))


def stored_order(dtype: object) -> tuple[str, ...]:
    """The categories of an ordered categorical type, lowest first."""
    return tuple(map(_tidied, dtype.categories)) if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered else ()


def _merge_spellings(cells: Cells) -> Cells:
    """Give each word its commonest spelling."""
    if not (groups := same_words(cells.distinct.tolist())):
        return cells
    counts = dict(zip(cells.distinct, cells.counts, strict=True))
    usual = {text: max(sorted(group), key=counts.__getitem__) for group in groups for text in group}
    merged, distinct = pd.factorize(np.array([usual.get(text, text) for text in cells.distinct], object))
    numbers = np.empty(len(distinct))
    numbers[merged] = cells.numbers
    respelt = tuple(sorted(text for text in usual if usual[text] != text))
    return replace(cells, codes=np.append(merged, -1)[cells.codes], distinct=distinct, numbers=numbers, respelt=respelt)


def _factorize_numbers(series: pd.Series) -> tuple[Ints, NDArray[Any]]:
    """Like `pd.factorize`, but small codes and measurements skip its hashing, which is most of a fast run's time."""
    if series.dtype.kind == "f" and not isinstance(series.dtype, np.dtype):  # these can hold NaN beside their own NA
        series = pd.Series(series.to_numpy(np.float64, na_value=np.nan))
    values: Any = series
    if isinstance(series.dtype, np.dtype):
        values = np.ascontiguousarray(series.to_numpy(), series.dtype.newbyteorder("="))
        if values.dtype.kind == "f":
            head = np.sort(values[:_UNREPEATED])
            if (head[1:] > head[:-1]).all() and (head != head.round()).any() and not np.isnan(values).any():
                return _row_numbers(len(values)), values
        elif (low := int(values.min())) >= 0 and (high := int(values.max())) <= _FEW_CODES:
            codes = values.astype(np.int8) - low
            if all((codes == code).any() for code in range(1, high - low)):
                return codes, np.arange(low, high + 1)
    codes, distinct = pd.factorize(values)
    return codes, np.asarray(distinct)


@lru_cache(1)
def _row_numbers(rows: int) -> Ints:
    return np.arange(rows)
