"""Checks for likely mistakes in a table: odd rows, inconsistent spellings, codes for missing values."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from causalweave.errors import listing
from causalweave.notices import Notice
from causalweave.spelling import folded, grouped
from causalweave.table.cells import EMPTY, Cells
from causalweave.table.notices import ColumnNotice, TableNotice
from causalweave.table.reading import Reading
from causalweave.table.table import Column, Variable
from causalweave.table.variables_file import Declarations

_OFTEN_ABBREVIATED = ("yes", "no", "true", "false", "male", "female")
_MISSING_CODES = (-99, -999, -9999, -99999, 99, 999, 9999, 99999)
_ENOUGH_ROWS = 20
"""In a table with fewer rows, no value is called unusual."""


def header_notices(names: Sequence[str]) -> Iterator[Notice]:
    if "" in names:
        yield TableNotice.UNNAMED_COLUMNS.of()
    numbers = list(filter(_is_number, names))
    if len(numbers) == len(names):
        yield TableNotice.NUMERIC_HEADER.of()
    elif 2 * len(numbers) >= len(names) and not all(map(str.isdigit, numbers)):
        yield TableNotice.MEASUREMENTS_IN_HEADER.of(names=listing(numbers))


def _is_number(name: str) -> bool:
    return name.lstrip("-").replace(",", ".").replace(".", "", 1).isdigit()


def content_notices(
    columns: Sequence[Column], cells: Mapping[str, Cells], declared: Declarations, reading: Reading
) -> Iterator[Notice]:
    """Warnings about values that may be mistakes. Those of a column declared categorical are not questioned."""
    for column in columns:
        name = column.variable.name
        if cells[name].respelt:
            yield ColumnNotice.SPELLINGS_MERGED.of(name, labels=listing(cells[name].respelt))
        if not column.categorical:
            yield from _number_notices(name, cells[name], reading)
        elif not declared[name].categorical:
            yield from _category_notices(name, column.variable.categories, cells[name])
    if _header_is_like_a_row([column.variable for column in columns]):
        yield TableNotice.HEADER_AMONG_VALUES.of()
    if len(columns[0].values) >= _ENOUGH_ROWS:
        yield from _odd_end_rows(columns)


def _header_is_like_a_row(variables: Sequence[Variable]) -> bool:
    """Whether each name is a number, a missing value or one of its column's categories, perhaps numbered apart."""
    named = [(re.sub(r"_\d+$", "", x.name), x.categories) for x in variables if not _is_number(x.name)]
    return bool(named) and all(name in categories or name.casefold() in EMPTY for name, categories in named)


def _odd_end_rows(columns: Sequence[Column]) -> Iterator[Notice]:
    """In categorical columns, a title, a row of units or a footnote would pass for a row of rare values."""
    for which, row in (("first", 0), ("last", -1)):
        filled = [x for x in columns if (x.values[row] >= 0 if x.categorical else not np.isnan(x.values[row]))]
        lone = [x.variable.categories[x.values[row]] for x in filled if x.categorical and _occurs_once(x, row)]
        if 2 * len(lone) > len(filled):
            yield TableNotice.ODD_ROW.of(which=which, labels=listing(lone))


def _occurs_once(column: Column, row: int) -> bool:
    """Whether no other row has this row's category. Codes start at the commonest, so only the last few are counted."""
    code = column.values[row]
    return bool(code >= max(1, len(column.variable.categories) - 3) and np.count_nonzero(column.values == code) == 1)


def _category_notices(name: str, labels: Sequence[str], cells: Cells) -> Iterator[Notice]:
    if alike := [label for group in grouped(labels).values() if len(group) > 1 for label in group]:
        yield ColumnNotice.SIMILAR_CATEGORIES.of(name, labels=listing(alike))
    texts = list(cells.distinct[np.isnan(cells.numbers)])
    if 0 < 2 * len(texts) <= len(labels) - len(texts):
        yield ColumnNotice.TEXT_AMONG_NUMBERS.of(name, labels=listing(texts))
    by_word = {folded(label): label for label in labels}
    pairs = [(word[0], word) for word in _OFTEN_ABBREVIATED if {word[0], word} <= by_word.keys()]
    if pairs:
        yield ColumnNotice.ABBREVIATED_CATEGORIES.of(name, labels=listing(by_word[x] for pair in pairs for x in pair))


def _number_notices(name: str, cells: Cells, reading: Reading) -> Iterator[Notice]:
    if (code := _missing_code(cells)) is not None:
        yield ColumnNotice.MISSING_VALUE_CODE.of(name, code=code)
    if reading.decimal is None and _points_mark_thousands(cells):
        yield ColumnNotice.THOUSANDS_POINT.of(name)


def _missing_code(cells: Cells) -> float | None:
    """A repeated -999 or the like, further from the other values than those are from each other."""
    if max(-cells.numbers.min(initial=0), cells.numbers.max(initial=0)) < min(map(abs, _MISSING_CODES)):
        return None
    coded = np.isin(cells.numbers, _MISSING_CODES)
    if not coded.any() or len(others := cells.numbers[~coded & np.isfinite(cells.numbers)]) < _ENOUGH_ROWS:
        return None
    for code in _MISSING_CODES:
        distance = max(others.min() - code, code - others.max())
        if distance > np.ptp(others) and cells.counts[cells.numbers == code].sum() > 1:
            return code
    return None


def _points_mark_thousands(cells: Cells) -> bool:
    """As in 870, 950, 1.020, 1.234: every fraction has at most three places, and is far below the whole numbers."""
    if cells.numbers.max(initial=0) < 100:
        return False
    whole = cells.numbers == np.round(cells.numbers)
    hundreds, fractions = cells.numbers[whole & (cells.numbers >= 100)], cells.numbers[~whole]
    if min(len(hundreds), len(fractions)) < 3 or hundreds.max() >= 1000:
        return False
    return bool(((fractions > 1) & (fractions < np.median(hundreds) / 2) & (fractions == fractions.round(3))).all())
