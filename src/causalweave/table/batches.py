"""Reads a study's batch as the variables that its first batch fixed."""

import hashlib
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from causalweave.arrays import Ints
from causalweave.errors import InputError, listing
from causalweave.table.cells import read_cells
from causalweave.table.conform import as_numbers, category_codes
from causalweave.table.drift import ColumnProfile
from causalweave.table.load import typed_table
from causalweave.table.readers.files import lacks_columns, with_names
from causalweave.table.rows import reordered
from causalweave.table.table import Column, Table, Variable
from causalweave.table.types import FEW_CODES, MOST_CATEGORIES, continuous_column, is_categorical
from causalweave.table.variables_file import Declaration, read_declarations

_TELLING_ROWS = 12
"""Two different batches with fewer distinct rows than this may hold the same rows by chance, but not in one order."""
_DROP = "give it the type ignore in --variables, which drops it from the study for good"


@dataclass(frozen=True)
class StudySchema:
    """A study's columns."""

    variables: tuple[Variable, ...]
    """With every category and the empty cells so far. New categories go last, so a code keeps its meaning."""
    set_aside: tuple[str, ...]
    """The columns that were never variables, and the variables that have been dropped."""
    habits: tuple[ColumnProfile, ...] = ()


def read_batch(frame: pd.DataFrame, origin: str, source: Any, layout: StudySchema | None) -> tuple[Table, StudySchema]:
    """The batch with the study's codes, and the layout after it. `source` is the variables file, if one is given."""
    if layout is not None:
        frame = with_names(frame, [*(variable.name for variable in layout.variables), *layout.set_aside])
    header = [name for name in frame.columns if name]
    if layout is None:
        table = _first(frame, origin, *read_declarations(source, header))
        return table, StudySchema(tuple(column.variable for column in table.columns), table.set_aside)
    known = {variable.name: variable for variable in layout.variables}
    declared, notices = read_declarations(source, list(dict.fromkeys([*known, *layout.set_aside, *header])))
    dropped = [name for name, declaration in declared.items() if declaration.type == "ignore"]
    set_aside = tuple(dict.fromkeys([*layout.set_aside, *dropped]))
    live = [variable for variable in layout.variables if variable.name not in set_aside]
    if absent := [variable.name for variable in live if variable.name not in header]:
        raise lacks_columns(frame, origin, absent, f"Every batch needs the study's columns. Add each, or {_DROP}.")
    if extra := [name for name in header if name not in known and name not in set_aside]:
        notices.append(f"The first batch had no column {listing(extra)}, so that was set aside.")
    if revived := [name for name in set_aside if name in declared and declared[name].type not in ("", "ignore")]:
        notices.append(f"A study cannot take up a column that it has set aside: {listing(revived)}.")
    measured = any(variable.type == "continuous" for variable in layout.variables)
    types = dict.fromkeys(header, Declaration(type="ignore"))
    types |= {x.name: _declaration(x, declared, frame[x.name], measured) for x in live}
    for name in (x.name for x in live if x.type == "continuous"):
        continuous_column(name, "", read_cells(frame[name]), origin, retypable=False)
    table = typed_table(frame, origin, types, notices)
    columns = tuple(_recoded(table.column(variable.name), variable, origin) for variable in live)
    for new in (column.variable for column in columns):
        if added := new.categories[len(known[new.name].categories) :]:
            table = replace(
                table, notices=(*table.notices, f"Column {new.name!r} has new categories: {listing(added)}.")
            )
        known[new.name] = replace(new, missing=known[new.name].missing + new.missing)
    return Table(columns, set_aside, table.notices), StudySchema(tuple(known.values()), set_aside, layout.habits)


def _first(frame: pd.DataFrame, origin: str, declared: Mapping[str, Declaration], notices: Sequence[str]) -> Table:
    """An empty column gives no sign of its type, and may be one for notes."""
    untyped = (name for name in frame.columns if name and not declared.get(name, Declaration()).type)
    empty = [name for name in untyped if not len(read_cells(frame[name]).distinct)]
    notice = (
        f"These columns are empty, so the study sets them aside for good: {listing(empty)}. "
        "To use one later, undo this batch and give its type in --variables."
    )
    ignored = dict.fromkeys(empty, Declaration(type="ignore"))
    return typed_table(frame, origin, {**declared, **ignored}, [*notices, notice] if empty else notices)


def _declaration(
    variable: Variable, declared: Mapping[str, Declaration], series: pd.Series, measured: bool
) -> Declaration:
    """Its type stays, except that a column which has never varied may turn out to be one more measurement."""
    given, kind = declared.get(variable.name, Declaration()), variable.type
    if measured and kind == "categorical" and len(variable.categories) < 2 and given.type != "categorical":
        cells = read_cells(series)
        if given.type or (cells.numeric and not is_categorical(series, cells, False)):
            kind = "continuous"
    if given.type not in ("", kind):
        raise InputError(
            f"The study has counted {variable.name!r} as {kind}, and cannot change that without its earlier rows. "
            f"Start a new study, or {_DROP}."
        )
    return Declaration(given.description or variable.description, kind)


def _recoded(column: Column, known: Variable, origin: str) -> Column:
    place, labels = f"{origin}, column {known.name!r}", column.variable.categories
    if not column.present.any() and (known.type == "continuous" or len(known.categories) > 1):
        raise InputError(f"{place} is empty in every row. Fill it in, leave this batch out, or {_DROP}.")
    if not column.categorical:
        return column
    codes = category_codes(known.categories, labels)
    new = [text for text, code in zip(labels, codes, strict=True) if code < 0]
    if len(new) == len(labels) > 1 and len(known.categories) > 1:
        raise InputError(
            f"{place}: no value ({listing(new)}) is a category that the study knows. "
            f"Write them as {listing(known.categories)} or, if the column only labels the batch, {_DROP}."
        )
    categories = (*known.categories, *new)
    if len(categories) > MOST_CATEGORIES or (len(new) > FEW_CODES and not np.isnan(as_numbers(new)).any()):
        raise InputError(
            f"{place} has {len(new)} new values, too many for a column that the study counts as categories. "
            f"Merge them, start a new study with its type given as continuous, or {_DROP}."
        )
    numbers = [code if code >= 0 else categories.index(text) for text, code in zip(labels, codes, strict=True)]
    return Column(replace(column.variable, categories=categories), np.array([*numbers, -1], np.int16)[column.values])


def sorted_by_contents(table: Table) -> tuple[Table, Ints]:
    """With the rows sorted by their contents, so that their order in the file has no bearing; and what undoes that."""
    order = np.lexsort([column.values for column in _by_name(table.columns)])
    return replace(table, columns=tuple(reordered(table.columns, order))), np.argsort(order)


def fingerprint(columns: Sequence[Column]) -> str:
    """The same for the same rows, whatever the file's name and format or the order of its rows and columns."""
    keys = np.zeros(len(columns[0].values), np.uint64)
    for column in _by_name(columns):
        values = column.values
        if column.categorical:
            labels, numbers = column.variable.categories, as_numbers(column.variable.categories)
            values = np.append(np.where(np.isnan(numbers), [zlib.crc32(x.encode()) for x in labels], numbers), np.nan)[
                values
            ]
        fraction, exponent = np.frexp(np.nan_to_num(values, nan=np.pi) + 0.0)  # the last digits do not survive a CSV
        cells = fraction.astype(np.float32).view(np.uint32).astype(np.int64) + (exponent.astype(np.int64) << 32)
        keys = pd.util.hash_array(keys ^ cells.view(np.uint64))
    return hashlib.sha256((np.sort(keys) if len(np.unique(keys)) >= _TELLING_ROWS else keys).tobytes()).hexdigest()


def _by_name(columns: Sequence[Column]) -> list[Column]:
    return sorted(columns, key=lambda column: column.variable.name)
