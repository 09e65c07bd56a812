"""Reads new rows as variables that are already known: for a query, a predictor or a study's later batch.

The three differ in what becomes of a category that the variable lacks, which a `CategoryRule` decides.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from causalweave.arrays import Floats
from causalweave.errors import InputError, listing
from causalweave.notices import Notice
from causalweave.spelling import respellings
from causalweave.table.cells import label, read_cells
from causalweave.table.non_data_rows import non_data_row, refuse_non_data_row
from causalweave.table.notices import TableNotice
from causalweave.table.numbers import read_numbers
from causalweave.table.order import placing
from causalweave.table.readers.files import origin_of, read_table, require_columns, with_names
from causalweave.table.reading import Reading, Source, as_source, with_example
from causalweave.table.rows import filled_rows
from causalweave.table.table import Column, Variable
from causalweave.table.types import as_continuous
from causalweave.table.units import UnitIndex

CategoryRule: TypeAlias = Callable[[Column, Variable, list[str], str], tuple[Sequence[str], Notice]]
"""Takes a column, the known variable, the column's labels that the variable lacks, and the column's place for messages.

It refuses the column, or returns a warning and the labels to add as categories. The others become missing values.
"""


def conform(
    column: Column, known: Variable, origin: str, rule: CategoryRule, order: Sequence[str] = ()
) -> tuple[Column, list[Notice]]:
    """The column with the known variable's codes. Added categories go last, so every code keeps its meaning.

    In an ordered variable they also get a place in the order, if their labels or the given `order` show one.
    """
    if not column.categorical:
        return column, []
    labels, categories, notices = column.variable.categories, known.categories, []
    codes = dict(zip(labels, category_codes(categories, labels), strict=True))
    if new := [text for text in labels if codes[text] < 0]:
        added, notice = rule(column, known, new, f"{origin}, column {known.name!r}")
        codes |= {text: code for code, text in enumerate(added, start=len(categories))}
        categories, notices = (*categories, *added), [notice]
    values = np.array([*map(codes.get, labels), -1], np.int16)[column.values]
    variable = placing(known, categories, order)
    return Column(
        replace(variable, description=column.variable.description, missing=int((values < 0).sum())), values
    ), notices


def category_codes(known: Sequence[str], labels: Sequence[str]) -> list[int]:
    """Each label's position among the known categories, or -1.

    A label matches as written, in another letter case if only one category fits, or as a number (3.0 and 3% are 3).
    """
    codes: dict[object, int] = {}
    for spellings in (_as_keys(known), known):
        codes |= {spelling: code for code, spelling in enumerate(spellings)}
    respelt = respellings(labels, known)
    return [
        next((codes[key] for key in (respelt.get(text, text), number) if key in codes), -1)
        for text, number in zip(labels, _as_keys(labels), strict=True)
    ]


def _as_keys(labels: Sequence[str]) -> list[float]:
    """Each label's number. One with a sign or a unit has it only if no other label does, since 5 mg is not 5 g."""
    plain, written = as_numbers(labels).tolist(), read_numbers(labels)
    return [x if x == x or written.count(y) > 1 else y for x, y in zip(plain, written, strict=True)]


def as_numbers(labels: Sequence[str]) -> Floats:
    """Each label as a number, or NaN where it is not one."""
    return np.asarray(pd.to_numeric(np.array(labels, object), errors="coerce"), np.float64)


def expecting(data: Any, variables: Sequence[Variable], earlier: Reading | None) -> Source:
    """The source of further rows of these variables, to be read as the `earlier` ones were."""
    labels = (x.name for x in variables if np.isnan(as_numbers(x.categories)).any())
    measurements = (x.name for x in variables if x.type == "continuous")
    source = replace(as_source(data, earlier=earlier), names=frozenset(x.name for x in variables))
    return replace(source, labels=frozenset(labels), measurements=frozenset(measurements))


@dataclass(frozen=True)
class NewRows:
    """A user's rows, whose columns are read on request, so the table may lack those that are never needed."""

    frame: pd.DataFrame
    origin: str
    rule: CategoryRule
    notices: list[Notice] = field(default_factory=list)
    """The warnings about the columns read so far."""
    told: set[str] = field(default_factory=set)
    """The markers of missing values that the user has been told of."""

    @classmethod
    def open(cls, data: Any, names: Sequence[str], rule: CategoryRule, **how: Any) -> "NewRows":
        """From a path, a frame, an example's name or a `Source`. `names` are the known columns.

        `how` goes to `read_table`. The first notice says what was assumed.
        """
        raw, source = read_table(with_example(data), **how), as_source(data)
        if not len(raw.frame):
            raise InputError(f"{raw.origin} has no rows.")
        rows = cls(with_names(raw.frame, names), origin_of(source.data), rule, told=set(source.earlier.markers))
        rows._tell(raw.reading)
        return rows

    def _tell(self, reading: Reading) -> None:
        markers = tuple(marker for marker in reading.markers if marker not in self.told)
        self.told.update(markers)
        self.notices.extend(replace(reading, markers=markers).notices(PurePath(self.origin).name))

    @classmethod
    def for_query(cls, data: Any, names: Sequence[str]) -> "NewRows":
        """Rows to estimate or test on. A few unknown categories are added to the known ones."""
        rows = cls.open(data, names, _added_if_few)
        refuse_non_data_row(rows.frame, rows.origin)
        return rows

    def read(self, variable: Variable) -> Column:
        cells = read_cells(self.frame[variable.name])
        self._tell(Reading(markers=cells.markers))
        if variable.type == "continuous":
            return as_continuous(variable, cells, self.origin, retypable=False)
        as_written = Column(replace(variable, categories=tuple(map(label, cells.distinct))), cells.codes)
        column, notices = conform(as_written, variable, self.origin, self.rule, cells.order)
        self.notices.extend(notices)
        return column


class PredictorInputs(NamedTuple):
    columns: list[Column]
    kept: pd.DataFrame
    """The columns to copy to the output. Its length is the number of rows, even if it has no columns."""
    notices: list[Notice]


def read_predictor_inputs(
    data: Any,
    parents: Sequence[Variable],
    keep: Sequence[str],
    units: tuple[str, Sequence[str]] | None = None,
    keys: Sequence[str] = (),
) -> PredictorInputs:
    """Rows to predict. Every row is kept, and an unknown category becomes a missing value.

    `units` names the column of the rows' units, which may be absent, and the columns that are constant within each.
    The columns in `keep` are copied as they are written, and the `keys` after them as they are read.
    """
    names, (group, constant) = [variable.name for variable in parents], units or ("", ())
    verbatim, keep = set(keep) - {*names, *keys}, list(dict.fromkeys([*keep, *keys]))
    known = [*names, *keep, *filter(None, [group])]
    rows = NewRows.open(data, known, _read_as_missing, row_by_row=True, verbatim=verbatim)
    require_columns(rows.frame, rows.origin, [*names, *keep], f"The predictor reads {listing(names) or 'no column'}.")
    if row := non_data_row(rows.frame):
        rows.notices.append(TableNotice.NON_DATA_ROW.of(origin=rows.origin, row=row))
    columns = list(map(rows.read, parents))
    if constant and group in rows.frame.columns and (codes := read_cells(rows.frame[group]).codes).min(initial=0) >= 0:
        columns = [UnitIndex.of(codes).completed(x) if x.variable.name in constant else x for x in columns]
    if columns and len(blank := np.flatnonzero(~filled_rows(columns))):
        facts = {"count": len(blank), "rows": len(rows.frame), "first": blank[0] + 1}
        rows.notices.append(TableNotice.BLANK_ROWS.of(origin=rows.origin, **facts))
    return PredictorInputs(columns, rows.frame[list(keep)], rows.notices)


def _added_if_few(column: Column, known: Variable, new: list[str], place: str) -> tuple[list[str], Notice]:
    new, categories = sorted(new), listing(known.categories)
    if len(new) > max(len(known.categories), 2) or len(new) == len(column.variable.categories):
        raise InputError(f"{place}: the result knows the categories {categories}, and not {listing(new)}. Recode them.")
    return new, TableNotice.CATEGORIES_ADDED.of(place=place, labels=listing(new))


def _read_as_missing(column: Column, known: Variable, new: list[str], place: str) -> tuple[list[str], Notice]:
    """A column with several labels, none of them known, must be coded in another way, and is refused."""
    labels, categories = column.variable.categories, listing(known.categories)
    unknown = np.append(pd.Index(labels).isin(new), False)[column.values]
    place = f"{place}, row {np.argmax(column.values == labels.index(new[0])) + 1}"
    if len(new) == len(labels) > 1:
        raise InputError(
            f"{place}: no value ({listing(new)}) is a category that the predictor knows. Write them as {categories}."
        )
    return [], TableNotice.CATEGORIES_AVERAGED.of(
        place=place, known=categories, labels=listing(new), count=unknown.sum()
    )
