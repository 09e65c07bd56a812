"""Reads new rows as variables that are already known."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from causalweave.arrays import Floats
from causalweave.errors import InputError, listing
from causalweave.examples import find_example
from causalweave.spelling import respellings
from causalweave.table.cells import Cells, read_cells
from causalweave.table.data_checks import row_that_is_not_data
from causalweave.table.readers.files import lacks_columns, read_frame, with_names
from causalweave.table.table import Column, Variable
from causalweave.table.types import continuous_column, label


class PredictorInputs(NamedTuple):
    columns: list[Column]
    kept: pd.DataFrame
    """With a row for each of the table's, even where it has no columns."""
    notices: list[str]


def read_predictor_inputs(data: Any, variables: Sequence[Variable], keep: Sequence[str]) -> PredictorInputs:
    """Those columns of a path or frame, matched by name. A new category is an empty cell."""
    example = find_example(data)
    frame, origin = read_frame(example.data if example else data, fewest_columns=1)
    needed = [variable.name for variable in variables]
    frame = with_names(frame, [*needed, *keep])
    if absent := [name for name in [*needed, *keep] if name not in frame.columns]:
        raise lacks_columns(frame, origin, absent, f"The predictor reads {listing(needed) or 'no column'}.")
    if not len(frame):
        raise InputError(f"{origin} has no rows.")
    columns, notices = [], list[str]()
    if slip := row_that_is_not_data(frame):
        notices.append(f"{origin}, {slip}, and got a prediction like any other.")
    for variable in variables:
        cells = read_cells(frame[variable.name])
        if variable.type == "continuous":
            columns.append(continuous_column(variable.name, variable.description, cells, origin, retypable=False))
        else:
            codes = category_codes(variable.categories, list(map(label, cells.distinct)))
            notices += _new_categories(variable, cells, codes, origin)
            values = np.array([*codes, -1], np.int16)[cells.codes]
            columns.append(Column(replace(variable, missing=int((values < 0).sum())), values))
    if columns and len(blank := np.flatnonzero(~np.logical_or.reduce([column.present for column in columns]))):
        notices.append(
            f"{origin}: {len(blank):,} of {len(frame):,} rows, from row {blank[0] + 1}, have no usable value for any "
            "parent, and get the prediction for an average row."
        )
    return PredictorInputs(columns, frame[list(keep)], notices)


def category_codes(known: Sequence[str], labels: Sequence[str]) -> list[int]:
    """Of each label, as written, in another letter case if only one category fits, or by number (3.0 is 3). Or -1."""
    codes: dict[object, int] = {}
    for spellings in (as_numbers(known).tolist(), known):
        codes |= {spelling: code for code, spelling in enumerate(spellings)}
    respelt = respellings(labels, known)
    return [
        next((codes[key] for key in (respelt.get(text, text), number) if key in codes), -1)
        for text, number in zip(labels, as_numbers(labels).tolist(), strict=True)
    ]


def as_numbers(labels: Sequence[str]) -> Floats:
    """NaN where a label is not one."""
    return np.asarray(pd.to_numeric(np.array(labels, object), errors="coerce"), np.float64)


def _new_categories(variable: Variable, cells: Cells, codes: list[int], origin: str) -> list[str]:
    """Several values of which none is known mean that the column is coded another way."""
    new = [position for position, code in enumerate(codes) if code < 0]
    if not new:
        return []
    place = f"{origin}, column {variable.name!r}, row {cells.first_row(new[0])}"
    values, known = listing(label(cells.distinct[position]) for position in new), listing(variable.categories)
    if len(new) == len(codes) > 1:
        raise InputError(f"{place}: no value ({values}) is a category that the predictor knows. Write them as {known}.")
    return [
        f"{place}: the predictor knows {known}, and not {values}. "
        f"Those cells, {cells.counts[new].sum():,} in all, count as the column's average."
    ]
