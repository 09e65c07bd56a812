"""From the user's data and descriptions to a checked table."""

from dataclasses import replace
from typing import Any

import numpy as np

from causalweave.errors import InputError, listing
from causalweave.table import types
from causalweave.table.cells import read_cells
from causalweave.table.descriptions import Declaration, read_declarations, unknown_names
from causalweave.table.files import read_frame
from causalweave.table.table import Column, Table

FEWEST_ROWS = 5
MOST_COLUMNS = 2000


def load_table(data: Any, variables: Any = None) -> Table:
    """Read a path or frame, with the types declared in `variables` and the rest inferred."""
    frame, origin = read_frame(data)
    _check_size(origin, *frame.shape)
    declarations = read_declarations(variables)
    names = [name for name in frame.columns if name]
    notices = unknown_names("The variables file", declarations, names)
    if len(names) < frame.shape[1]:
        notices.append("Columns with no name in the header were set aside. Name them to use them.")
    declared = {name: declarations.get(name, Declaration()) for name in names}
    cells = {name: read_cells(frame[name]) for name in names if declared[name].type != "ignore"}
    for name in list(cells):
        if not declared[name].type and (looks := types.unusable(name, frame[name], cells[name])):
            del cells[name]
            notices.append(
                f"Column {name!r} looks like {looks}, so it was set aside. "
                "To use it, give it a type in the variables file."
            )
    if len(cells) < 2:
        raise InputError(f"{origin} has fewer than 2 usable columns. {' '.join(notices)}".strip())
    among_codes = all(map(types.holds_codes, cells.values()))
    columns = []
    for name, column in cells.items():
        categorical = declared[name].type == "categorical" or (
            not declared[name].type and types.is_categorical(frame[name], column, among_codes)
        )
        convert = types.categorical_column if categorical else types.continuous_column
        columns.append(convert(name, declared[name].description, column, origin))
    columns = _without_blank_rows(columns)
    _check_size(origin, len(columns[0].values), len(columns))
    notices += _oddities(columns)
    return Table(tuple(columns), tuple(name for name in names if name not in cells), tuple(notices))


def _check_size(origin: str, rows: int, columns: int) -> None:
    if rows < FEWEST_ROWS:
        raise InputError(f"{origin} has too few rows ({rows}). At least {FEWEST_ROWS} are needed.")
    if not 2 <= columns <= MOST_COLUMNS:
        raise InputError(
            f"{origin} must have 2 to {MOST_COLUMNS:,} columns, and has {columns:,}. "
            "Give one column per variable, with the header on the first line."
        )


def _without_blank_rows(columns: list[Column]) -> list[Column]:
    filled = np.logical_or.reduce([column.present for column in columns])
    blank = int((~filled).sum())
    return [
        Column(replace(column.variable, missing=column.variable.missing - blank), column.values[filled])
        for column in columns
    ]


def _oddities(columns: list[Column]) -> list[str]:
    """Notices about what may be a slip in the file, and may as well be meant."""
    notices = []
    variables = [column.variable for column in columns]
    if all(variable.name.lstrip("-").replace(".", "", 1).isdigit() for variable in variables):
        notices.append("Every column's name is a number. If the first line is data, add a header above it.")
    for variable in variables:
        folded = [label.casefold() for label in variable.categories]
        if alike := [label for label in variable.categories if folded.count(label.casefold()) > 1]:
            notices.append(
                f"Column {variable.name!r} has categories that differ only in letter case ({listing(alike)}). "
                "They were kept apart; spell them alike if they mean the same."
            )
    return notices
