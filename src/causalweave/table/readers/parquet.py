"""Parquet files as frames."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from causalweave.errors import InputError
from causalweave.table import limits
from causalweave.table.chunked import chunks
from causalweave.table.readers.database import connect, literal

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


# JOINED: A Parquet file as a stream of frames.

_VECTOR = 2048
"""DuckDB hands rows over in multiples of this."""
_FEW_TEXTS = 10_000
_SETTINGS = "SET threads = 2; SET enable_external_file_cache = false; SET temp_directory = ''"
"""Each thread holds a row group, and the cache would hold the file."""


def count_cells(path: Path) -> int:
    """From the file's footer."""
    with _opened(path) as database:
        return database.execute("SELECT count(*) FROM cells").fetchone()[0] * len(database.table("cells").columns)


def column_names(path: Path) -> list[str]:
    with _opened(path) as database:
        return stored_names(database, path, database.table("cells").columns)


def read_frames(path: Path, names: Sequence[str]) -> Iterator[pd.DataFrame]:
    with _opened(path) as database:
        kinds = database.table("cells").types
        chosen = [_as_codes(database, at) if kind == "VARCHAR" else f"#{at}" for at, kind in enumerate(kinds, start=1)]
        rows = database.execute(f"SELECT {', '.join(chosen)} FROM cells")
        while len(frame := rows.fetch_df_chunk(max(1, chunks.CHUNK_CELLS // len(names) // _VECTOR))):
            yield frame.set_axis(names, axis="columns")


def _as_codes(database: Any, position: int) -> str:
    """Text that repeats is fetched as codes, which takes a tenth of the time of a Python string for each cell."""
    (distinct,) = database.execute(f"SELECT approx_count_distinct(#{position}) FROM cells").fetchone()
    if not 0 < distinct <= _FEW_TEXTS:
        return f"#{position}"
    texts = f"FROM (SELECT DISTINCT #{position} AS text FROM cells) WHERE text IS NOT NULL"
    database.execute(f"CREATE TYPE texts_{position} AS ENUM ({texts})")
    return f"CAST(#{position} AS texts_{position})"


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """A database in which the file is the view `cells`."""
    import duckdb

    try:
        with connect() as database:
            database.execute(_SETTINGS)
            database.read_parquet(literal(path), hive_partitioning=False).create_view("cells")
            yield database
    except duckdb.Error as error:
        raise unreadable(path, error) from None
