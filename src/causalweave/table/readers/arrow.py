"""Reads Feather files, and restores the categorical columns that DuckDB loses from those and from Parquet."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from causalweave.errors import InputError
from causalweave.table.readers.database import connect


def read_feather(path: Path) -> pd.DataFrame:
    import arro3.io

    try:
        table = arro3.io.read_ipc(str(path)).read_all()
        with connect() as database:
            frame = database.from_arrow(table).df().set_axis(table.column_names, axis="columns")
    except Exception as error:  # arro3 raises no narrower class
        raise InputError(f"{path} could not be read as Feather ({str(error).splitlines()[0]}).") from None
    ordered = saved_as_categories(table.schema.metadata_str.get("pandas"))
    return with_categories(frame, {name: category_order(table, name) if ordered[name] else () for name in ordered})


def saved_as_categories(metadata: str | None) -> dict[str, bool]:
    """The columns that pandas saved as categorical, and whether each is ordered."""
    try:
        columns = json.loads(metadata or "")["columns"]
        return {x["field_name"]: x["metadata"]["ordered"] for x in columns if x["pandas_type"] == "categorical"}
    except (ValueError, LookupError, TypeError):
        return {}


def category_order(table: Any, name: str) -> tuple[Any, ...]:
    """From the column's dictionary. Parquet keeps none for numbers, which are then in their own order."""
    from arro3.core import DataType, dictionary_dictionary

    if name not in table.column_names:
        return ()
    if not DataType.is_dictionary((column := table.column(name)).type):
        return tuple(sorted(set(column.to_pylist()) - {None}))
    return tuple(dict.fromkeys(x for chunk in column.chunks for x in dictionary_dictionary(chunk).to_pylist()))


def with_categories(frame: pd.DataFrame, orders: Mapping[str, tuple[Any, ...]]) -> pd.DataFrame:
    """`orders` has each categorical column's order, which is empty if it has none."""
    for name in (name for name in orders if list(frame.columns).count(name) == 1):
        known = orders[name] and frame[name].dropna().isin(orders[name]).all()
        frame[name] = frame[name].astype(pd.CategoricalDtype(orders[name], ordered=True) if known else "category")
    return frame
