"""Signs that a table is not what its author meant it to be."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from causalweave.errors import listing
from causalweave.table.cells import Cells
from causalweave.table.spelling import grouped
from causalweave.table.table import Column

_TOTALS = {"total", "totals", "grand total", "sum"}


def row_that_is_not_data(frame: pd.DataFrame) -> str | None:
    """A header repeated by joining files, or a last row of totals, would pass for an observation."""
    first, names = frame.iloc[:, 0], list(frame.columns)
    if first.dtype.kind != "O":
        return None
    for row in np.flatnonzero(first.isin(names[:1])) if any(map(str.isalpha, "".join(names))) else ():
        if [str(cell).strip() for cell in frame.iloc[row]] == names:
            return f"row {row + 1} repeats the header"
    filled = first[first.notna() & ~first.isin([""])]
    label = str(filled.iloc[-1]) if len(filled) else ""
    if names_totals(label) and filled.isin([label]).sum() == 1:
        return f"row {filled.index[-1] + 1} ({label!r}) looks like totals"
    return None


def names_totals(label: str) -> bool:
    return label.strip(" :").casefold() in _TOTALS


def header_notices(names: Sequence[str]) -> Iterator[str]:
    if "" in names:
        yield "Columns with no name in the header were set aside. Name them to use them."
    if all(name.lstrip("-").replace(".", "", 1).isdigit() for name in names):
        yield "Every column's name is a number. If the first line is data, add a header above it."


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
    if not column.categorical and _points_mark_thousands(cells):
        yield (
            f"Column {name!r} holds whole hundreds beside numbers such as 1.234, whose point was read as a decimal "
            "point. If it marks thousands, remove it."
        )


def _points_mark_thousands(cells: Cells) -> bool:
    """870, 950, 1.020, 1.234: every fraction has three places at most, and is far below the whole numbers."""
    if cells.numbers.max(initial=0) < 100:
        return False
    whole = cells.numbers == np.round(cells.numbers)
    hundreds, fractions = cells.numbers[whole & (cells.numbers >= 100)], cells.numbers[~whole]
    if min(len(hundreds), len(fractions)) < 3 or hundreds.max() >= 1000:
        return False
    return bool(((fractions > 1) & (fractions < np.median(hundreds) / 2) & (fractions == fractions.round(3))).all())
