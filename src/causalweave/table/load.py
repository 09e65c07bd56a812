"""From the user's data and variables file to a checked `Table` in memory."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from causalweave.errors import InputError
from causalweave.notices import Notice
from causalweave.table import data_checks, types
from causalweave.table.cells import read_cells
from causalweave.table.likely_keys import named_like_a_unit, repeating
from causalweave.table.limits import FEWEST_ROWS, check_width
from causalweave.table.order_choice import with_scored_orders
from causalweave.table.readers.files import read_frame
from causalweave.table.rows import filled_rows
from causalweave.table.table import Column, Table
from causalweave.table.variables_file import Declarations, read_declarations


def load_table(data: Any, variables: Any = None) -> Table:
    """Read a path or frame, with the types declared in `variables` and the rest inferred."""
    frame, origin = open_table(data)
    return typed_table(frame, origin, *read_declarations(variables, [name for name in frame.columns if name]))


def open_table(data: Any) -> tuple[pd.DataFrame, str]:
    """The untyped cells of a path or frame, checked for size and for rows that are not data, and its origin."""
    frame, origin = read_frame(data, numbers=True)
    _check_size(origin, *frame.shape)
    data_checks.refuse_non_data_row(frame, origin)
    return frame, origin


def typed_table(
    frame: pd.DataFrame, origin: str, declared: Declarations, earlier: Sequence[Notice], keep_blank_rows: bool = False
) -> Table:
    """Infer the types and convert the cells. The table's notices start with the `earlier` ones."""
    header, series = list(frame.columns), dict(frame.items())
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
    notices += data_checks.content_notices(columns, cells, declared)
    set_aside = tuple(name for name in header if name and name not in cells)
    return Table(tuple(columns), set_aside, tuple(notices), identifiers=identifiers)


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
