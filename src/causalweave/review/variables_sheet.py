"""Writes a start on the variables file: each column with the type that was inferred, for the user to describe."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any
from warnings import warn

from causalweave.examples import find_example
from causalweave.formatting import first_few
from causalweave.notices import notices_about
from causalweave.options import Options, ReadOptions
from causalweave.review.spreadsheets import check_new_sheet, write_sheet
from causalweave.table.chunked.load import load_any_size
from causalweave.table.load import load_table
from causalweave.table.order import by_number, listed_in_order
from causalweave.table.reading import as_source
from causalweave.table.row_keys import load_keyed_table
from causalweave.table.table import Table, Variable
from causalweave.table.variables_file import Declaration, read_declarations

_MOST_CATEGORIES_SHOWN = 8


def write_variables(
    data: Any,
    path: str | os.PathLike[str],
    *,
    variables: str | os.PathLike[str] | Mapping[str, Any] | None = None,
    sheet: str | None = None,
    header: int | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    missing: str | Sequence[str | float] | None = None,
    time: str | None = None,
    group: str | None = None,
    condition: str | None = None,
) -> None:
    """Write a CSV or xlsx for `variables`, which as it stands changes nothing. An existing file is never replaced.

    A type is left empty where declaring it would change how the table is read, or would silence a warning.
    A `UserWarning` says what was assumed in reading the table, if anything was.
    """
    check_new_sheet(path)
    options = Options(time=time, group=group, condition=condition)
    if example := find_example(data):
        data, variables = example.data, example.variables if variables is None else variables
    keyed = partial(load_keyed_table, time=options.time, group=options.group, condition=options.condition)
    load = partial(
        load_any_size,
        as_source(data, ReadOptions(sheet=sheet, header=header, encoding=encoding, decimal=decimal, missing=missing)),
        needing_rows=next(iter(options.row_keys), ""),
        load=keyed if options.row_keys else load_table,
    )
    table = load(variables)
    for notice in table.reading.notices():
        warn(notice, stacklevel=2)
    found = {column.variable.name: column.variable for column in table.columns}
    given, _ = read_declarations(variables, [*found, *table.set_aside], table.reading)
    inferred = {name: _declaration(variable) for name, variable in found.items()}
    inferred |= {name: replace(given[name], type="ignore") for name in table.set_aside}
    doubted = {name for name, x in found.items() if x.categories and notices_about(table.notices, [name])}
    doubted |= {unit.name for unit in table.identifiers}
    numbered = {name for name, x in found.items() if by_number(x.categories) and len(x.categories) > 2}
    barred = {name for name, x in found.items() if any("|" in label for label in x.in_order)}
    for undeclared in (doubted | barred, doubted | barred | numbered, set(inferred)):
        declared = {name: given[name] if name in undeclared else x for name, x in inferred.items()}
        if _as_read(load({name: _as_option(x) for name, x in declared.items()})) == _as_read(table):
            break
    rows = [["name", "description", "type", "order", "note"]]
    for name, x in declared.items():
        notes = [*([] if x.type else [f"Inferred: {inferred[name].type}."]), *notices_about(table.notices, [name])]
        if name in found and found[name].categories and not x.order:
            notes.append(f"Categories: {first_few(listed_in_order(found[name]).categories, _MOST_CATEGORIES_SHOWN)}.")
        rows.append([name, x.description, x.type, " | ".join(x.order), " ".join(notes)])
    write_sheet(path, rows, {"type": ("continuous", "categorical", "ordinal", "ignore")})


def _declaration(variable: Variable) -> Declaration:
    return Declaration(variable.description, "ordinal" if variable.ordered else variable.type, variable.in_order)


def _as_option(declared: Declaration) -> dict[str, Any]:
    return {key: value for key, value in asdict(declared).items() if value or key == "description"}


def _as_read(table: Table) -> object:
    return [column.variable for column in table.columns], {unit.name for unit in table.identifiers}
