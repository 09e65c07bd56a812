"""Reads a study's batch as the variables that its first batch fixed, and recognises a batch that was given before."""

import hashlib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from causalweave.arrays import Ints
from causalweave.errors import InputError, listing
from causalweave.notices import Notice
from causalweave.table.cells import read_cells, stored_order
from causalweave.table.conform import as_numbers, conform
from causalweave.table.drift import ColumnProfile
from causalweave.table.limits import MOST_CATEGORIES
from causalweave.table.load import typed_table
from causalweave.table.notices import ColumnNotice, TableNotice
from causalweave.table.order import unplaced
from causalweave.table.readers.files import RawTable, require_columns, with_names
from causalweave.table.rows import by_name, reordered
from causalweave.table.table import Column, Table, Variable
from causalweave.table.types import FEW_CODES, as_continuous, is_categorical
from causalweave.table.variables_file import Declaration, Declarations, read_declarations

_FEW_DISTINCT_ROWS = 12
"""Two batches with fewer distinct rows may hold the same rows by chance, so their fingerprint includes the order."""
_IGNORED = Declaration(type="ignore")
_DROP = "give it the type ignore in --variables, which drops it from the study for good"


@dataclass(frozen=True)
class StudySchema:
    """A study's columns, as it stores them between batches."""

    variables: tuple[Variable, ...]
    """Each has every category seen so far, and the number of missing values over all batches."""
    set_aside: tuple[str, ...]
    """The columns that were never variables, and the variables that have been dropped."""
    habits: tuple[ColumnProfile, ...] = ()
    """The profiles that the next batch is checked against for drift. The field's name is a stored key."""


def read_batch(raw: RawTable, source: Any, schema: StudySchema | None) -> tuple[Table, StudySchema]:
    """The batch with the study's category codes, and the schema after it. `source` is the variables file, or None."""
    if schema is None:
        table = _first_batch(raw, source)
        return table, StudySchema(tuple(column.variable for column in table.columns), table.set_aside)
    known = {variable.name: variable for variable in schema.variables}
    raw, origin = replace(raw, frame=with_names(raw.frame, [*known, *schema.set_aside])), raw.origin
    table, orders = _with_known_types(raw, source, schema)
    columns, notices = [], list(table.notices)
    for name in (name for name in known if name not in table.set_aside):
        before, column = known[name], table.column(name)
        if not column.present.any() and (before.type == "continuous" or len(before.categories) > 1):
            raise InputError(
                f"{origin}, column {name!r} is empty in every row. Fill it in, leave this batch out, or {_DROP}."
            )
        column, new_categories = conform(column, before, origin, _added_to_study, orders[name])
        column, out_of_order = _in_study_order(column)
        columns.append(column)
        notices += out_of_order or new_categories
        known[name] = replace(column.variable, missing=before.missing + column.variable.missing)
    after = replace(schema, variables=tuple(known.values()), set_aside=table.set_aside)
    return Table(tuple(columns), table.set_aside, tuple(notices), reading=table.reading), after


def _first_batch(raw: RawTable, source: Any) -> Table:
    """An empty column of no declared type is set aside: its type cannot be inferred, and it may be meant for notes."""
    frame, header = raw.frame, raw.header
    declared, notices = read_declarations(source, header, raw.reading)
    if empty := [name for name in header if not declared[name].type and not len(read_cells(frame[name]).distinct)]:
        declared.update(dict.fromkeys(empty, _IGNORED))
        notices.append(TableNotice.EMPTY_COLUMNS.of(names=listing(empty)))
    return typed_table(raw, declared, notices)


def _in_study_order(column: Column) -> tuple[Column, list[Notice]]:
    """A new category with no place in the order ends that order or, if batches are scored by it, counts as missing."""
    variable = column.variable
    if not (new := unplaced(variable)):
        return column, []
    if not variable.scores:
        return Column(replace(variable, ordered=False, order=()), column.values), []
    kept = tuple(text for text in variable.categories if text not in new)
    values = np.array([*(-1 if text in new else kept.index(text) for text in variable.categories), -1], np.int16)
    values = values[column.values]
    notice = ColumnNotice.NO_PLACE_IN_ORDER.of(variable.name, labels=listing(new), order=listing(variable.order))
    return Column(replace(variable, categories=kept, missing=int((values < 0).sum())), values), [notice]


def _with_known_types(raw: RawTable, source: Any, schema: StudySchema) -> tuple[Table, dict[str, tuple[str, ...]]]:
    """A later batch with the study's types and set-aside columns, but still with category codes of its own.

    Also returns the order that the variables file or the frame gives each column, which may be empty.
    """
    frame, origin = raw.frame, raw.origin
    header, known = raw.header, [variable.name for variable in schema.variables]
    declared, notices = read_declarations(
        source, list(dict.fromkeys([*known, *schema.set_aside, *header])), raw.reading
    )
    dropped = [name for name, declaration in declared.items() if declaration.type == "ignore"]
    set_aside = tuple(dict.fromkeys([*schema.set_aside, *dropped]))
    live = {variable.name: variable for variable in schema.variables if variable.name not in set_aside}
    require_columns(frame, origin, list(live), f"Every batch needs the study's columns. Add each, or {_DROP}.")
    if extra := [name for name in header if name not in live and name not in set_aside]:
        notices.append(TableNotice.EXTRA_COLUMNS.of(names=listing(extra)))
    if revived := [name for name in set_aside if declared[name].type not in ("", "ignore")]:
        notices.append(TableNotice.STILL_SET_ASIDE.of(names=listing(revived)))
    any_continuous = any(variable.type == "continuous" for variable in schema.variables)
    types = Declarations(dict.fromkeys(header, _IGNORED))
    types.update({name: _known_type(live[name], declared[name], frame[name], any_continuous) for name in live})
    for name, variable in live.items():
        if variable.type == "continuous":  # refused here, since `typed_table` would suggest another type
            as_continuous(variable, read_cells(frame[name]), origin, retypable=False)
    orders = {name: declared[name].order or stored_order(frame[name].dtype) for name in live}
    return replace(typed_table(raw, types, notices), set_aside=set_aside), orders


def _known_type(variable: Variable, given: Declaration, series: pd.Series, any_continuous: bool) -> Declaration:
    """A variable keeps its type, but one that has never varied may become continuous if other columns are."""
    kind = variable.type
    if any_continuous and kind == "categorical" and len(variable.categories) < 2 and not given.categorical:
        cells = read_cells(series)
        if given.type or (cells.numeric and not is_categorical(cells)):
            kind = "continuous"
    ordinal = kind == "categorical" and (variable.ordered or len(variable.categories) < 3)
    if given.type not in ("", kind, "ordinal" if ordinal else ""):
        raise InputError(
            f"The study has counted {variable.name!r} as {kind}, and cannot change that without its earlier rows. "
            f"Start a new study, or {_DROP}."
        )
    return Declaration(given.description or variable.description, kind)


def _added_to_study(column: Column, known: Variable, new: list[str], place: str) -> tuple[list[str], Notice]:
    """The study's `CategoryRule`: new categories are added, unless the column seems recoded or really continuous."""
    if len(new) == len(column.variable.categories) > 1 and len(known.categories) > 1 and {*new} - {*known.order}:
        raise InputError(
            f"{place}: no value ({listing(new)}) is a category that the study knows. "
            f"Write them as {listing(known.categories)} or, if the column only labels the batch, {_DROP}."
        )
    many_numbers = len(new) > FEW_CODES and not np.isnan(as_numbers(new)).any()
    if many_numbers or len(known.categories) + len(new) > MOST_CATEGORIES:
        raise InputError(
            f"{place} has {len(new)} new values, too many for a column that the study counts as categories. "
            f"Merge them, start a new study with its type given as continuous, or {_DROP}."
        )
    return new, ColumnNotice.NEW_CATEGORIES.of(known.name, labels=listing(new))


def sorted_by_contents(table: Table) -> tuple[Table, Ints]:
    """The table sorted by value, so that the file's row order cannot matter, and the order that undoes the sort."""
    order = np.lexsort([column.values for column in by_name(table.columns)])
    return replace(table, columns=tuple(reordered(table.columns, order))), np.argsort(order)


def fingerprint(columns: Sequence[Column]) -> str:
    """A hash of the rows that does not depend on the file's name or format, or on the order of its rows and columns."""
    keys = np.zeros(len(columns[0].values), np.uint64)
    for column in by_name(columns):
        values = column.values
        if column.categorical:
            labels, numbers = column.variable.categories, as_numbers(column.variable.categories)
            per_label = np.where(np.isnan(numbers), [zlib.crc32(text.encode()) for text in labels], numbers)
            values = np.append(per_label, np.nan)[values]
        fraction, exponent = np.frexp(np.nan_to_num(values, nan=np.pi) + 0.0)  # the last digits do not survive a CSV
        cells = fraction.astype(np.float32).view(np.uint32).astype(np.int64) + (exponent.astype(np.int64) << 32)
        keys = pd.util.hash_array(keys ^ cells.view(np.uint64))
    return hashlib.sha256((np.sort(keys) if len(np.unique(keys)) >= _FEW_DISTINCT_ROWS else keys).tobytes()).hexdigest()
