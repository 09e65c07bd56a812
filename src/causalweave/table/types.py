"""Deciding what a column is, and converting its cells."""

import re

import numpy as np
import pandas as pd

from causalweave.arrays import Ints
from causalweave.errors import InputError
from causalweave.parallel import kernel
from causalweave.table.cells import Cells
from causalweave.table.limits import LONGEST_NAME
from causalweave.table.table import Column, Variable

MOST_CATEGORIES = 200
FEW_NUMBERS = 10
"""Numbers with at most this many distinct values are read as categories."""
FEW_CODES = 25
"""The same for whole numbers in a table that holds nothing but such codes and text."""
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"""(?ix)( \d{{4}} [-/.] (\d\d?|{_MONTH}) [-/.] \d\d?
              | \d\d? ([-/.]\d\d?[-/.] | [-/.\ ]{_MONTH}[-/.\ ]) (\d\d)?\d\d
              | {_MONTH} \.?\ \d\d?,?\ \d{{4}}
              )([\ T].*)?"""
)
_ID_NAME = re.compile(r"(?i:(.*[ _.-])?(id|uuid)|index|unnamed: \d+|__index_level_\d+__)|.*[a-z]I[dD]")
_DATE_NAME = re.compile(r"(?i:(.*[ _.-])?(date|datum|datetime|dob)([ _.-].*)?)|.*[a-z]Date")
_DATE_NUMBERS = ((10_000, 60_000), (1900_01_01, 2100_12_31))
"""A spreadsheet's count of days, from 1927 to 2064, and dates written as 20240131."""
_EITHER_COMMA = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_WITH_UNIT, _UNITS = re.compile(r"-?\d[\d,.]*+ ?[^\W\d]{1,5}(/\w{1,4})?"), "numbers with a unit"
_NUMBER_LIKE = re.compile(r"[^\w]*+\d[\d,.'\s]*+[^\w]*")


def unusable(name: str, series: pd.Series, cells: Cells) -> str | None:
    """What the column looks like, if that is something that cannot be a variable."""
    distinct, filled = len(cells.distinct), cells.counts.sum()
    if not distinct:
        return None
    if series.dtype.kind == "M" or all(_DATE.fullmatch(str(value)) for value in cells.distinct):
        return "dates"
    if cells.numeric:
        if _DATE_NAME.fullmatch(name) and any(
            a <= cells.numbers.min() <= cells.numbers.max() <= b for a, b in _DATE_NUMBERS
        ):
            return "dates"
        many, unique = distinct > FEW_CODES, distinct == filled
        if not cells.whole or np.isinf(cells.numbers).any():
            return None
        consecutive = many and unique and np.ptp(cells.numbers) == distinct - 1
        return "an ID" if consecutive or (_ID_NAME.fullmatch(name) and (many or unique)) else None
    if _numbers_with_strays(cells):
        return None
    if distinct > MOST_CATEGORIES or distinct > max(FEW_NUMBERS, filled / 2):
        if all(_WITH_UNIT.fullmatch(str(value)) for value in cells.distinct):
            return _UNITS
        return f"an ID or free text ({distinct:,} different values)"
    return None


def set_aside_notice(name: str, looks: str) -> str:
    remedies = {"dates": "make it a number and give it a type", _UNITS: "remove the unit from its cells"}
    remedy = remedies.get(looks, "give it a type in the variables file")
    return f"Column {name!r} looks like {looks}, so it was set aside. To use it, {remedy}."


def holds_codes(cells: Cells) -> bool:
    """Whether the column is text or a few whole numbers."""
    return not cells.numeric or (cells.whole and len(cells.distinct) <= FEW_CODES)


def is_categorical(series: pd.Series, cells: Cells, among_codes: bool) -> bool:
    """The inferred type of a usable column."""
    distinct = len(cells.distinct)
    if isinstance(series.dtype, pd.CategoricalDtype):
        return True
    if not cells.numeric:
        return not _numbers_with_strays(cells)
    repeats = cells.counts.sum() >= 3 * distinct
    return distinct <= 2 or (repeats and distinct <= (FEW_CODES if among_codes else FEW_NUMBERS))


def _numbers_with_strays(cells: Cells) -> bool:
    """Measurements with some cells such as '<5' or '1,200'. They must not pass for categories or text."""
    repeats = cells.counts.sum() >= 3 * len(cells.distinct)
    if len(cells.distinct) <= (FEW_CODES if repeats else FEW_NUMBERS):
        return False
    texts = cells.distinct[np.isnan(cells.numbers)]
    return sum(not _NUMBER_LIKE.fullmatch(text) for text in texts) <= len(cells.distinct) / 5


def categorical_column(name: str, description: str, cells: Cells, origin: str) -> Column:
    """Categories are numbered from the commonest, so their labels have no bearing on a result."""
    if len(cells.distinct) > MOST_CATEGORIES:
        raise InputError(
            f"{origin}, column {name!r}: {len(set(cells.distinct)):,} categories, and the limit is {MOST_CATEGORIES}. "
            "Merge the rare ones, or give it the type continuous or ignore in the variables file."
        )
    labels = [label(value) for value in cells.distinct]
    if long := [position for position, text in enumerate(labels) if len(text) > LONGEST_NAME]:
        raise InputError(
            f"{origin}, column {name!r}, row {cells.first_row(long[0])}: a category of {len(labels[long[0]]):,} "
            f"characters, and the limit is {LONGEST_NAME:,}. Shorten it, or give the column the type ignore."
        )
    order = sorted(range(len(labels)), key=lambda position: (-cells.counts[position], labels[position]))
    codes = _renumbered(cells.codes, np.array([*map(order.index, range(len(order))), -1], np.int16))
    categories = tuple(labels[position] for position in order)
    return Column(Variable(name, "categorical", description, categories, cells.missing), codes)


@kernel
def _renumbered(codes: Ints, numbers: Ints) -> Ints:
    """numbers[codes], without numpy's widening of small codes."""
    out = np.empty(len(codes), np.int16)
    for row in range(len(codes)):
        out[row] = numbers[codes[row]]
    return out


def continuous_column(name: str, description: str, cells: Cells, origin: str, retypable: bool = True) -> Column:
    if len(bad := np.flatnonzero(~np.isfinite(cells.numbers))):
        text = str(cells.distinct[bad[0]])[:60]
        fault = (
            "has a comma for either decimals or thousands"
            if _EITHER_COMMA.fullmatch(text)
            else "is not a plain, finite number"
        )
        raise InputError(
            f"{origin}, column {name!r}, row {cells.first_row(bad[0])}: {text!r} {fault}. "
            "Write numbers like -1234.5, empty the cell, or delete the row if it is not data."
            + " Or give the column the type categorical or ignore in the variables file."
            * retypable
        )
    return Column(Variable(name, "continuous", description, (), cells.missing), cells.by_row())


def label(value: object) -> str:
    return str(int(value)) if isinstance(value, float | np.floating) and value.is_integer() else str(value)
