"""Reads the columns that say how the rows relate to each other: `--time`, `--group` and `--condition`."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from causalweave.errors import InputError, suggestion
from causalweave.table.cells import Cells, label, read_cells
from causalweave.table.load import open_table, typed_table
from causalweave.table.rows import filled_rows, table_rows
from causalweave.table.table import Grouping, RowKeys, Table
from causalweave.table.units import UnitIndex
from causalweave.table.variables_file import Declaration, read_declarations


def load_keyed_table(data: Any, variables: Any, time: str | None, group: str | None, condition: str | None) -> Table:
    """As `load_table`, with the named columns read as the table's `keys`. They are not variables."""
    raw = open_table(data)
    frame, origin = raw.frame, raw.origin
    declared, notices = read_declarations(variables, raw.header, raw.reading)
    declared |= {name: Declaration(type="ignore") for name in (time, group, condition) if name}
    for name, flag in ((time, "--time"), (group, "--group"), (condition, "--condition")):
        _require(frame, origin, name, flag)
    table = typed_table(raw, declared, notices, keep_blank_rows=True)
    filled = filled_rows(table.columns)
    keys = read_keys(frame, origin, time, group, condition, needed=filled)
    table = table_rows(Table(table.columns, table.set_aside, table.notices, keys=keys, reading=table.reading), filled)
    if unit := table.keys.unit:
        return replace(table, columns=tuple(map(UnitIndex.of(unit.codes).completed, table.columns)))
    return table


def read_keys(
    frame: pd.DataFrame, origin: str, time: str | None, group: str | None, condition: str | None, needed: Any = True
) -> RowKeys:
    """The named columns of a frame. Each must have a value in the `needed` rows."""

    def read(name: str | None, flag: str) -> Grouping | None:
        if name is None:
            return None
        _require(frame, origin, name, flag)
        cells = read_cells(frame[name])
        if len(empty := np.flatnonzero((cells.codes < 0) & needed)):
            raise InputError(
                f"{origin}, column {name!r}, row {empty[0] + 1}: the cell is empty, and {flag} needs it in every row. "
                "Fill it in, or delete the row."
            )
        return _grouping(name, cells)

    return RowKeys(read(time, "--time"), read(group, "--group"), read(condition, "--condition"))


def _require(frame: pd.DataFrame, origin: str, name: str | None, flag: str) -> None:
    if name is not None and name not in frame.columns:
        raise InputError(f"{origin} has no column {name!r} for {flag}. {suggestion(name, filter(None, frame.columns))}")


def _grouping(name: str, cells: Cells) -> Grouping:
    """The labels are sorted, so that the order of the rows cannot matter."""
    order = np.argsort(cells.numbers if cells.numeric else cells.distinct.astype(str), kind="stable")
    codes = np.append(np.argsort(order), -1)[cells.codes]
    return Grouping(name, tuple(map(label, cells.distinct[order])), codes)
