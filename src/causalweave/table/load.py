"""From the user's data and descriptions to a checked table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from causalweave.errors import InputError
from causalweave.table import data_checks, types
from causalweave.table.cells import read_cells
from causalweave.table.limits import FEWEST_ROWS, MOST_COLUMNS, too_wide
from causalweave.table.readers.files import read_frame
from causalweave.table.table import Column, Table
from causalweave.table.variables_file import Declaration, read_declarations


def load_table(data: Any, variables: Any = None) -> Table:
    """Read a path or frame, with the types declared in `variables` and the rest inferred."""
    frame, origin = open_table(data)
    return typed_table(frame, origin, *read_declarations(variables, [name for name in frame.columns if name]))


def open_table(data: Any) -> tuple[pd.DataFrame, str]:
    """The cells of a path or frame that has the shape of a table, and what to call it in messages."""
    frame, origin = read_frame(data, numbers=True)
    _check_size(origin, *frame.shape)
    if slip := data_checks.row_that_is_not_data(frame):
        raise InputError(f"{origin}, {slip}. Delete that row.")
    return frame, origin


def typed_table(
    frame: pd.DataFrame, origin: str, declarations: Mapping[str, Declaration], earlier: Sequence[str] = ()
) -> Table:
    """`earlier` holds the notices so far."""
    names = [name for name in frame.columns if name]
    notices = [*earlier, *data_checks.header_notices(list(frame.columns))]
    declared = {name: declarations.get(name, Declaration()) for name in names}
    series = dict(frame.items())
    cells = {name: read_cells(series[name]) for name in names if declared[name].type != "ignore"}
    for name in list(cells):
        if not declared[name].type and (looks := types.unusable(name, series[name], cells[name])):
            del cells[name]
            notices.append(types.set_aside_notice(name, looks))
    if len(cells) < 2:
        why = " ".join(notices) or "Mark fewer of them as ignore in the variables file."
        raise InputError(f"{origin} has fewer than 2 usable columns. {why}")
    among_codes = all(map(types.holds_codes, cells.values()))
    columns = []
    for name, column in cells.items():
        categorical = declared[name].type == "categorical" or (
            not declared[name].type and types.is_categorical(series[name], column, among_codes)
        )
        convert = types.categorical_column if categorical else types.continuous_column
        columns.append(convert(name, declared[name].description, column, origin))
        notices += data_checks.spelling_notices(name, column)
        if declared[name].type != "categorical":
            notices += data_checks.column_notices(columns[-1], column)
    columns = _without_blank_rows(columns)
    _check_size(origin, len(columns[0].values), len(columns))
    notices += data_checks.edge_notices(columns)
    return Table(tuple(columns), tuple(name for name in names if name not in cells), tuple(notices))


def _check_size(origin: str, rows: int, columns: int) -> None:
    if rows < FEWEST_ROWS:
        raise InputError(f"{origin} has too few rows ({rows}). At least {FEWEST_ROWS} are needed.")
    if not 2 <= columns <= MOST_COLUMNS:
        raise too_wide(origin, columns)


def _without_blank_rows(columns: list[Column]) -> list[Column]:
    if not all(column.variable.missing for column in columns):
        return columns
    filled = np.logical_or.reduce([column.present for column in columns])
    blank = int((~filled).sum())
    return [
        Column(replace(column.variable, missing=column.variable.missing - blank), column.values[filled])
        for column in columns
    ]
