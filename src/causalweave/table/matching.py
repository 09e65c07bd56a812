"""Reads new rows as variables that are already known."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from causalweave.errors import InputError, suggestion
from causalweave.table.cells import Cells, read_cells
from causalweave.table.files import read_frame
from causalweave.table.table import Column, Variable
from causalweave.table.types import continuous_column, label


def read_as(data: Any, variables: Sequence[Variable]) -> tuple[list[Column], int]:
    """Those columns of a path or frame, matched by name, and the number of rows. A new category is an empty cell."""
    frame, origin = read_frame(data, fewest_columns=1)
    columns = []
    for variable in variables:
        if variable.name not in frame.columns:
            raise InputError(f"{origin} has no column {variable.name!r}. {suggestion(variable.name, frame.columns)}")
        if not len(frame):
            raise InputError(f"{origin} has no rows.")
        cells = read_cells(frame[variable.name])
        if variable.type == "continuous":
            columns.append(continuous_column(variable.name, variable.description, cells, origin))
        else:
            columns.append(_as_categories(variable, cells, origin))
    return columns, len(frame)


def _as_categories(variable: Variable, cells: Cells, origin: str) -> Column:
    """By label or, failing that, in any letter case or by number: 3.0 is the category 3."""
    known = variable.categories
    numbers = pd.to_numeric(np.array(known, object), errors="coerce").tolist()
    codes: dict[object, int] = {}
    for spellings in (numbers, map(str.casefold, known), known):
        codes |= {spelling: code for code, spelling in enumerate(spellings)}
    found = [
        next((codes[key] for key in (label(value), label(value).casefold(), number) if key in codes), -1)
        for value, number in zip(cells.distinct, cells.numbers.tolist(), strict=True)
    ]
    values = np.array([*found, -1], np.int16)[cells.codes]
    if found and max(found) < 0:
        first = label(cells.distinct[0])
        raise InputError(
            f"{origin}, column {variable.name!r}, row {cells.first_row(0)}: neither {first!r} nor any other value is a "
            f"category that the predictor knows. {suggestion(first, known)}"
        )
    return Column(replace(variable, missing=int((values < 0).sum())), values)
