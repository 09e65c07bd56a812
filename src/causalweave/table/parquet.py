"""Parquet files as frames."""

from pathlib import Path
from typing import Any

import pandas as pd

from causalweave.errors import InputError
from causalweave.table import limits
from causalweave.table.database import connect, literal

_SIZES = """
    SELECT coalesce(sum(total_uncompressed_size), 0), coalesce(sum(num_values), 0),
           any_value(path_in_schema) FILTER (total_uncompressed_size > $longest * greatest(num_values, 1))
    FROM parquet_metadata($path)
"""


def read_parquet(path: Path, records: bool) -> pd.DataFrame:
    """With `records`, under the limits for a small table."""
    import duckdb

    try:
        with connect() as database:
            rows = database.read_parquet(literal(path), hive_partitioning=False)
            if len(rows.columns) > limits.MOST_COLUMNS:
                raise limits.too_wide(path, len(rows.columns))
            _check_sizes(database, path, records)
            return rows.df().set_axis(stored_names(database, path, rows.columns), axis="columns")
    except duckdb.OutOfMemoryException:
        raise MemoryError from None
    except duckdb.Error as error:
        raise unreadable(path, error) from None


def stored_names(database: Any, path: Path, shown: list[str]) -> list[str]:
    """DuckDB ignores letter case, so beside x it calls X "X_1"."""
    stored = {name for (name,) in database.execute("SELECT name FROM parquet_schema(?)", [literal(path)]).fetchall()}
    return [name if name in stored else name.rpartition("_")[0] for name in shown]


def unreadable(path: Path, error: Exception) -> InputError:
    return InputError(f"{path} could not be read as Parquet ({str(error).splitlines()[0]}). Save it again.")


def _check_sizes(database: Any, path: Path, records: bool) -> None:
    given = {"path": literal(path), "longest": limits.LONGEST_LINE}
    ((size, cells, bulky),) = database.execute(_SIZES, given).fetchall()
    if bulky:
        raise InputError(
            f"{path}, column {bulky!r}: its cells take more than {limits.LONGEST_LINE // 10**6} MB each. "
            "Save the table without that column."
        )
    if records and (size > limits.MOST_RECORD_BYTES or cells > limits.MOST_RECORD_CELLS):
        raise limits.too_long_a_list(path)
