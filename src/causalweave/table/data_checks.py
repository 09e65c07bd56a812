"""Signs that a table is not what its author meant it to be."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from causalweave.errors import listing
from causalweave.spelling import folded, grouped
from causalweave.table.cells import Cells
from causalweave.table.table import Column

_TOTALS = {"total", "totals", "grand total", "sum"}
_SHORTENED = ("yes", "no", "true", "false", "male", "female")
_MISSING_CODES = (-99, -999, -9999, -99999, 99, 999, 9999, 99999)
_ENOUGH_ROWS = 20
"""In fewer, a value that occurs once is nothing odd."""


def row_that_is_not_data(frame: pd.DataFrame) -> str | None:
    """A header repeated by joining files, or a last row of totals, would pass for an observation."""
    if (row := _repeated_header(frame.loc[:, frame.columns != ""])) is not None:
        return f"row {row + 1} repeats the header (if the first line is data, add a header above it instead)"
    first = frame.iloc[:, 0]
    if first.dtype.kind != "O":
        return None
    filled = first[first.notna() & ~first.isin([""])]
    label = str(filled.iloc[-1]) if len(filled) else ""
    if names_totals(label) and filled.isin([label]).sum() == 1:
        return f"row {filled.index[-1] + 1} ({label!r}) looks like totals"
    return None


def _repeated_header(frame: pd.DataFrame) -> int | None:
    """Also in another letter case, or after the byte-order mark of the file that it came with."""
    names = list(frame.columns)
    if not any(map(str.isalpha, "".join(names))) or frame.iloc[:, 0].dtype.kind != "O":
        return None
    name, header = names[0], list(map(folded, names))
    spellings = [name, name.lower(), name.upper(), name.title(), f"\ufeff{name}", f'\ufeff"{name}"']
    for row in np.flatnonzero(frame.iloc[:, 0].isin(spellings)):
        if [folded(str(cell)) for cell in frame.iloc[row, 1:]] == header[1:]:
            return int(row)
    return None


def names_totals(label: str) -> bool:
    return label.strip(" :").casefold() in _TOTALS


def header_notices(names: Sequence[str]) -> Iterator[str]:
    if "" in names:
        yield "Columns with no name in the header were set aside. Name them to use them."
    if all(map(_is_number, names)):
        yield "Every column's name is a number. If the first line is data, add a header above it."


def _is_number(name: str) -> bool:
    return name.lstrip("-").replace(",", ".").replace(".", "", 1).isdigit()


def edge_notices(columns: Sequence[Column]) -> Iterator[str]:
    """Among categories, a missing header, a title, a row of units or a footnote would pass for a rare value."""
    named = [column.variable for column in columns if not _is_number(column.variable.name)]
    if named and all(variable.name in variable.categories for variable in named):
        yield "Every column's name is one of its values. If the first line is data, add a header above it."
    if len(columns[0].values) < _ENOUGH_ROWS:
        return
    for which, row in (("first", 0), ("last", -1)):
        filled = [x for x in columns if (x.values[row] >= 0 if x.categorical else not np.isnan(x.values[row]))]
        lone = [x.variable.categories[x.values[row]] for x in filled if x.categorical and _occurs_once(x, row)]
        if 2 * len(lone) > len(filled):
            yield (
                f"The {which} row holds {listing(lone)}, found in no other row, and was read as data. "
                "Delete any title above the header, row of units or note below the table."
            )


def _occurs_once(column: Column, row: int) -> bool:
    """Categories are numbered from the commonest, so only the last few are worth counting."""
    code = column.values[row]
    return bool(code >= max(1, len(column.variable.categories) - 3) and np.count_nonzero(column.values == code) == 1)


def spelling_notices(name: str, cells: Cells) -> Iterator[str]:
    if cells.respelt:
        yield (
            f"Column {name!r} spells a category in more than one letter case or way. {listing(cells.respelt)} counted "
            "as the commoner spelling; rename any that means something else."
        )


def column_notices(column: Column, cells: Cells) -> Iterator[str]:
    """What may be a slip in a column, and may as well be meant."""
    name, labels = column.variable.name, column.variable.categories
    if alike := [label for group in grouped(labels).values() if len(group) > 1 for label in group]:
        yield (
            f"Column {name!r} has categories that differ only in letter case or a mark ({listing(alike)}). "
            "They were kept apart; spell them alike if they mean the same."
        )
    texts = list(cells.distinct[np.isnan(cells.numbers)])
    if 0 < 2 * len(texts) <= len(labels) - len(texts):
        yield (
            f"Column {name!r} holds numbers and also {listing(texts)}, so it was read as categories. "
            "Empty those cells if they are not values, or give it the type categorical in the variables file."
        )
    by_word = {folded(label): label for label in labels}
    if short := [by_word[x] for word in _SHORTENED for x in (word[0], word) if {word[0], word} <= by_word.keys()]:
        yield (
            f"Column {name!r} has the categories {listing(short)}. "
            "They were kept apart; spell them alike if they mean the same."
        )
    if not column.categorical and (code := _missing_code(cells)) is not None:
        yield (
            f"Column {name!r} holds {code:g} again and again, far from its other values. It was read as a number, "
            "which can make false edges. If it stands for no value, empty those cells."
        )
    if not column.categorical and _points_mark_thousands(cells):
        yield (
            f"Column {name!r} holds whole hundreds beside numbers such as 1.234, whose point was read as a decimal "
            "point. If it marks thousands, remove it."
        )


def _missing_code(cells: Cells) -> float | None:
    """A repeated -999 or the like, further from the other values than those are from each other."""
    coded = np.isin(cells.numbers, _MISSING_CODES)
    if not coded.any() or len(others := cells.numbers[~coded & np.isfinite(cells.numbers)]) < _ENOUGH_ROWS:
        return None
    for code in _MISSING_CODES:
        distance = max(others.min() - code, code - others.max())
        if distance > np.ptp(others) and cells.counts[cells.numbers == code].sum() > 1:
            return code
    return None


def _points_mark_thousands(cells: Cells) -> bool:
    """870, 950, 1.020, 1.234: every fraction has three places at most, and is far below the whole numbers."""
    if cells.numbers.max(initial=0) < 100:
        return False
    whole = cells.numbers == np.round(cells.numbers)
    hundreds, fractions = cells.numbers[whole & (cells.numbers >= 100)], cells.numbers[~whole]
    if min(len(hundreds), len(fractions)) < 3 or hundreds.max() >= 1000:
        return False
    return bool(((fractions > 1) & (fractions < np.median(hundreds) / 2) & (fractions == fractions.round(3))).all())
