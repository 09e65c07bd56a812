"""Infers each column's type and converts its cells, by the same rules in memory and in chunks."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from causalweave.arrays import Ints
from causalweave.errors import InputError
from causalweave.notices import Notice
from causalweave.parallel import kernel
from causalweave.spelling import name_words
from causalweave.table.cells import Cells, label
from causalweave.table.limits import FEW_NUMBERS, LONGEST_NAME, MOST_CATEGORIES, MOST_COUNTED_VALUES
from causalweave.table.notices import ColumnNotice
from causalweave.table.number_forms import form_of_text
from causalweave.table.numbers import either_mark
from causalweave.table.order import with_order
from causalweave.table.table import Column, Variable, commonest_first
from causalweave.table.variables_file import Declaration, Declarations

FEW_CODES = 25
"""`FEW_NUMBERS` in a table whose columns all hold text or at most this many whole numbers."""
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"""(?ix)( \d{{4}} [-/.] (\d\d?|{_MONTH}) [-/.] \d\d?
              | \d\d? ([-/.]\d\d?[-/.] | [-/.\ ]{_MONTH}[-/.\ ]) (\d\d)?\d\d
              | {_MONTH} \.?\ \d\d?,?\ \d{{4}}
              )([\ T].*)?"""
)
_ID_NAME = re.compile(r"(?i:(.*[ _.-])?(id|uuid)|index|unnamed: \d+|__index_level_\d+__)|.*[a-z]I[dD]")
_SERIAL_NAME = re.compile(
    r"seqn?|(.+ )?(serial|sequence|key|identifier)|.+ (no|nr|num|number|code)|(p|s|u|subj|pat|hh|case|user|row|rec)id"
    r"|no|nr|(case|record|row|obs|subject|patient|participant|respondent)(no|num)?"
)
"""The words of a name that makes a column an ID only if no value repeats."""
_RUNNING_TOTAL = re.compile(r"(?i)cum|total|count")
_MANY_NEIGHBOURS = 25
_WORTH_A_KERNEL = 50_000
"""With fewer rows, numpy renumbers a column sooner than numba starts."""
_DATE_NAME = re.compile(r"(?i:(.*[ _.-])?(date|datum|datetime|dob)([ _.-].*)?)|.*[a-z]Date")
_DATE_NUMBERS = ((10_000, 60_000), (1900_01_01, 2100_12_31))
"""A spreadsheet's count of days, from 1927 to 2064, and dates written as 20240131."""
_CODE_NAME = re.compile(
    r"(?!.* (by|per|in) )(.+ )?(zip\d?|zipcode|postcode|postal|plz|fips|cep|naics|(tele)?phone)( (code|no|number))?"
    r"|code postal|c[oó]digo postal|postleitzahl|area code"
)
"""The words of a name whose numbers are labels, however many there are."""
_WITH_UNIT = re.compile(r"-?\d[\d,.]*+ ?[^\W\d]{1,5}(/\w{1,4})?")
_NUMBER_LIKE = re.compile(r"[^\w]*+\d[\d,.'\s]*+[^\w]*")


def unusable_columns(cells: Mapping[str, Cells], declared: Declarations) -> dict[str, Notice]:
    """The columns of no declared type that look like dates, IDs or free text, each with the warning that says so."""
    found = {name: _why_unusable(name, own) for name, own in cells.items() if not declared[name].type}
    return {name: notice for name, notice in found.items() if notice}


def infer_variables(
    cells: Mapping[str, Cells], declared: Declarations, origin: str, notices: Sequence[Notice]
) -> list[Variable]:
    """Each usable column's name, type and description. If there are too few, the `notices` so far explain why."""
    if len(cells) < 2:
        why = " ".join(notices) or "Mark fewer of them as ignore in the variables file."
        raise InputError(f"{origin} has fewer than 2 usable columns. {why}")
    among_codes = all(not own.numeric or (own.whole and len(own.distinct) <= FEW_CODES) for own in cells.values())
    variables = []
    for name, own in cells.items():
        given = declared[name]
        categorical = given.categorical if given.type else _is_code(name, own) or is_categorical(own, among_codes)
        variables.append(Variable(name, "categorical" if categorical else "continuous", given.description))
    return variables


def is_categorical(cells: Cells, among_codes: bool = False) -> bool:
    """The inferred type of a usable column. `among_codes` says that every column is text or a few whole numbers."""
    if cells.labelled:
        return True
    if not cells.numeric:
        return not _mostly_numbers(cells)
    distinct = len(cells.distinct)
    return distinct <= 2 or (_repeats(cells) and distinct <= (FEW_CODES if among_codes else FEW_NUMBERS))


def open_to_order(cells: Mapping[str, Cells], declared: Declarations) -> set[str]:
    """The columns that neither the user nor the frame calls unordered categories."""
    return {name for name, own in cells.items() if not (own.labelled or declared[name].type or _is_code(name, own))}


def _why_unusable(name: str, cells: Cells) -> Notice | None:
    if not (distinct := len(cells.distinct)):
        return None
    if _holds_dates(name, cells):
        return ColumnNotice.DATES.of(name)
    few = distinct <= MOST_CATEGORIES and distinct <= max(FEW_NUMBERS, cells.counts.sum() / 2)
    if _is_code(name, cells):
        return None if few else ColumnNotice.CODES.of(name)
    if cells.numeric:
        return ColumnNotice.ID.of(name) if _is_numeric_id(name, cells) else None
    if few or _mostly_numbers(cells):
        return None
    if all(_WITH_UNIT.fullmatch(str(value)) for value in cells.distinct):
        return ColumnNotice.UNITS.of(name)
    return ColumnNotice.FREE_TEXT.of(name, count="" if cells.sampled else f" ({distinct:,} different values)")


def _is_code(name: str, cells: Cells) -> bool:
    """Whether these are postal codes or the like."""
    if not (len(cells.distinct) and _CODE_NAME.fullmatch(" ".join(name_words(name))) and cells.numeric):
        return False
    return cells.whole and bool(cells.numbers.min() >= 100)


def _holds_dates(name: str, cells: Cells) -> bool:
    if cells.dates or all(_DATE.fullmatch(str(value)) for value in cells.distinct):
        return True
    if not (cells.numeric and _DATE_NAME.fullmatch(name)):
        return False
    return any(low <= cells.numbers.min() <= cells.numbers.max() <= high for low, high in _DATE_NUMBERS)


def _is_numeric_id(name: str, cells: Cells) -> bool:
    if not cells.whole or np.isinf(cells.numbers).any():
        return False
    distinct = len(cells.distinct)
    many, unique = distinct > FEW_CODES, distinct == cells.counts.sum()
    consecutive = many and unique and np.ptp(cells.numbers) == distinct - 1
    if consecutive or (_ID_NAME.fullmatch(name) and (many or unique)):
        return True
    return bool(many and unique and (_SERIAL_NAME.fullmatch(" ".join(name_words(name))) or _is_numbering(name, cells)))


def _is_numbering(name: str, cells: Cells) -> bool:
    """Whether unique whole numbers are packed so closely that measurements would have had many ties.

    Measurements tie half as often as they lie one apart. A running total is unique for another reason.
    """
    if cells.sampled or _RUNNING_TOTAL.search(name):
        return False
    neighbours, rising = np.count_nonzero(np.diff(np.sort(cells.numbers)) == 1), (np.diff(cells.numbers) > 0).all()
    return bool(neighbours >= _MANY_NEIGHBOURS and (rising or neighbours > len(cells.numbers) / 2))


def _repeats(cells: Cells) -> bool:
    return bool(cells.counts.sum() >= 3 * len(cells.distinct))


def _mostly_numbers(cells: Cells) -> bool:
    """Whether these are measurements with some cells such as '<5' or '1,200', which must not pass for categories."""
    if len(cells.distinct) <= (FEW_CODES if _repeats(cells) else FEW_NUMBERS):
        return False
    texts = cells.distinct[np.isnan(cells.numbers)]
    return sum(not _NUMBER_LIKE.fullmatch(text) for text in texts) <= len(cells.distinct) / 5


def as_categorical(variable: Variable, cells: Cells, origin: str, given: Declaration) -> Column:
    """The cells as category codes, numbered from the commonest category, with their order if one is known."""
    place = f"{origin}, column {variable.name!r}"
    if cells.sampled or len(cells.distinct) > MOST_CATEGORIES:
        count = (
            f"over {MOST_COUNTED_VALUES} different values"
            if cells.sampled
            else f"{len(set(cells.distinct)):,} categories"
        )
        raise InputError(
            f"{place}: {count}, and the limit is {MOST_CATEGORIES} categories. "
            "Merge the rare ones, or give it the type continuous or ignore in the variables file."
        )
    labels = tuple(map(label, cells.distinct))
    if long := [position for position, text in enumerate(labels) if len(text) > LONGEST_NAME]:
        raise InputError(
            f"{place}, row {cells.first_row(long[0])}: a category of {len(labels[long[0]]):,} characters, "
            f"and the limit is {LONGEST_NAME:,}. Shorten it, or give the column the type ignore."
        )
    counts = cells.counts.tolist()
    variable, new_codes = commonest_first(replace(variable, categories=labels), counts, sum(counts) + cells.missing)
    variable = with_order(variable, given.type, given.order or cells.order, place)
    many = len(cells.codes) > _WORTH_A_KERNEL
    return Column(variable, _renumbered(cells.codes, new_codes) if many else new_codes.take(cells.codes))


@kernel
def _renumbered(codes: Ints, numbers: Ints) -> Ints:
    """numbers[codes], without numpy's widening of small codes."""
    out = np.empty(len(codes), np.int16)
    for row in range(len(codes)):
        out[row] = numbers[codes[row]]
    return out


def as_continuous(variable: Variable, cells: Cells, origin: str, retypable: bool = True) -> Column:
    """The cells as numbers. `retypable` says whether the user can still give the column another type."""
    if len(bad := np.flatnonzero(~np.isfinite(cells.numbers))):
        text, other_types = str(cells.distinct[bad[0]]), "categorical or ignore" * retypable
        raise not_a_number(origin, variable.name, cells.first_row(bad[0]), text, other_types)
    return Column(replace(variable, missing=cells.missing), cells.by_row())


def not_a_number(origin: str, name: str, row: int, text: str, other_types: str) -> InputError:
    """The refusal of a cell in a continuous column. `other_types` names those that the user could declare instead."""
    place = f"{origin}, column {name!r}, row {row}"
    if (form := form_of_text(text)) and len(form.marks) == 2:
        return InputError(f"{place}: {either_mark(text)}")
    comma = ", with a point for each comma" * ("," in text)
    retype = f" Or give the column the type {other_types} in the variables file." if other_types else ""
    return InputError(
        f"{place}: {text[:60]!r} is not a finite number, and the column holds measurements. "
        f"To read such cells as missing values, list them in --missing{comma}.{retype}"
    )
