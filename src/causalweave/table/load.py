"""From the user's data and variables file to a checked `Table` in memory."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from causalweave.errors import InputError
from causalweave.notices import Notice
from causalweave.table import data_checks, types
from causalweave.table.cells import read_cells
from causalweave.table.likely_keys import named_like_a_unit, repeating
from causalweave.table.limits import FEWEST_ROWS, check_width
from causalweave.table.non_data_rows import refuse_non_data_row
from causalweave.table.order_choice import with_scored_orders
from causalweave.table.readers.files import RawTable, read_table
from causalweave.table.rows import filled_rows
from causalweave.table.table import Column, Table
from causalweave.table.variables_file import Declarations, read_declarations


def load_table(data: Any, variables: Any = None) -> Table:
    """Read a path, a frame or a `Source`, with the types declared in `variables` and the rest inferred."""
    raw = open_table(data)
    return typed_table(raw, *read_declarations(variables, raw.header, raw.reading))


def open_table(data: Any) -> RawTable:
    """The untyped cells, checked for size and for rows that are not data."""
    raw = read_table(data)
    _check_size(raw.origin, *raw.frame.shape)
    refuse_non_data_row(raw.frame, raw.origin)
    return raw


def typed_table(
    raw: RawTable, declared: Declarations, earlier: Sequence[Notice], keep_blank_rows: bool = False
) -> Table:
    """Infer the types and convert the cells. The table's notices start with the `earlier` ones."""
    header, series, origin = list(raw.frame.columns), dict(raw.frame.items()), raw.origin
    declared = declared.described(raw.descriptions)
    cells = {name: read_cells(series[name]) for name in declared.not_ignored(header)}
    unusable = types.unusable_columns(cells, declared)
    notices = [*earlier, *data_checks.header_notices(header), *unusable.values()]
    aside = {name: read_cells(series[name]) for name in header if name not in cells and named_like_a_unit(name)}
    aside |= {name: cells[name] for name in unusable}
    cells = {name: own for name, own in cells.items() if name not in unusable}
    columns = []
    for variable in types.infer_variables(cells, declared, origin, notices):
        if variable.type == "categorical":
            columns.append(types.as_categorical(variable, cells[variable.name], origin, declared[variable.name]))
        else:
            columns.append(types.as_continuous(variable, cells[variable.name], origin))
    blank = not keep_blank_rows and all(column.variable.missing for column in columns)
    identifiers = repeating(aside, filled_rows(columns) if blank else slice(None))
    columns = columns if keep_blank_rows else _without_blank_rows(columns)
    _check_size(origin, len(columns[0].values), len(columns))
    columns = with_scored_orders(columns, types.open_to_order(cells, declared))
    notices += data_checks.content_notices(columns, cells, declared, raw.reading)
    set_aside = tuple(name for name in header if name and name not in cells)
    reading = raw.reading.with_markers(marker for own in cells.values() for marker in own.markers)
    return Table(tuple(columns), set_aside, tuple(notices), identifiers=identifiers, reading=reading)


def _check_size(origin: str, rows: int, columns: int) -> None:
    if rows < FEWEST_ROWS:
        raise InputError(f"{origin} has too few rows ({rows}). At least {FEWEST_ROWS} are needed.")
    check_width(origin, columns)


def _without_blank_rows(columns: list[Column]) -> list[Column]:
    if not all(column.variable.missing for column in columns):
        return columns
    filled = filled_rows(columns)
    blank = int((~filled).sum())
    return [
        Column(replace(column.variable, missing=column.variable.missing - blank), column.values[filled])
        for column in columns
    ]
