"""Reads a Parquet file with DuckDB, whole or as a stream of frames."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from causalweave.errors import InputError
from causalweave.table import limits
from causalweave.table.readers.database import connect, literal

_SIZES = """
    SELECT coalesce(sum(total_uncompressed_size), 0), coalesce(sum(num_values), 0),
           any_value(path_in_schema) FILTER (total_uncompressed_size > $longest * greatest(num_values, 1))
    FROM parquet_metadata($path)
"""
_VECTOR = 2048
"""DuckDB hands rows over in multiples of this."""
_FEW_TEXTS = 10_000
_STREAMING = "SET threads = 2; SET enable_external_file_cache = false; SET temp_directory = ''"
"""These settings bound the memory: each thread holds a row group, and the cache would hold the whole file."""


def read_parquet(path: Path, records: bool) -> pd.DataFrame:
    """The whole file. `records` applies the limits for a file of records."""
    import duckdb

    with _opened(path) as (database, cells):
        if len(cells.columns) > limits.MOST_COLUMNS:
            raise limits.too_wide(path, len(cells.columns))
        try:
            _check_sizes(database, path, records)
            return cells.df().set_axis(_stored_names(database, path, cells.columns), axis="columns")
        except duckdb.OutOfMemoryException:
            raise MemoryError from None


def count_cells(path: Path) -> int:
    """The number of cells, from the file's footer."""
    with _opened(path) as (_, cells):
        return len(cells) * len(cells.columns)


def column_names(path: Path) -> list[str]:
    with _opened(path) as (database, cells):
        return _stored_names(database, path, cells.columns)


def read_frames(path: Path, names: Sequence[str], chunk_cells: int) -> Iterator[pd.DataFrame]:
    """The file as frames of about `chunk_cells` cells, with these column names."""
    with _opened(path) as (database, cells):
        database.execute(_STREAMING)
        cells.create_view("cells")
        chosen = [_as_codes(database, at) if x == "VARCHAR" else f"#{at}" for at, x in enumerate(cells.types, start=1)]
        rows = database.execute(f"SELECT {', '.join(chosen)} FROM cells")
        while len(frame := rows.fetch_df_chunk(max(1, chunk_cells // len(names) // _VECTOR))):
            yield frame.set_axis(names, axis="columns")


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Any]]:
    """A DuckDB connection, and the file as a relation in it."""
    import duckdb

    try:
        with connect() as database:
            yield database, database.read_parquet(literal(path), hive_partitioning=False)
    except duckdb.Error as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"{path} could not be read as Parquet ({reason}). Save it again.") from None


def _stored_names(database: Any, path: Path, shown: list[str]) -> list[str]:
    """The column names as the file has them. DuckDB ignores letter case, so beside x it calls X "X_1"."""
    stored = {name for (name,) in database.execute("SELECT name FROM parquet_schema(?)", [literal(path)]).fetchall()}
    return [name if name in stored else name.rpartition("_")[0] for name in shown]


def _check_sizes(database: Any, path: Path, records: bool) -> None:
    given = {"path": literal(path), "longest": limits.LONGEST_LINE}
    ((size, cells, bulky),) = database.execute(_SIZES, given).fetchall()
    if bulky:
        raise InputError(
            f"{path}, column {bulky!r}: its cells take more than {limits.LONGEST_LINE // 10**6} MB each. "
            "Save the table without that column."
        )
    if records and (size > limits.MOST_RECORD_BYTES or cells > limits.MOST_RECORD_CELLS):
        raise limits.too_many_records(path)


def _as_codes(database: Any, position: int) -> str:
    """SQL that fetches a text column as an enum if it repeats, which is ten times as fast as a string for each cell."""
    (distinct,) = database.execute(f"SELECT approx_count_distinct(#{position}) FROM cells").fetchone()
    if not 0 < distinct <= _FEW_TEXTS:
        return f"#{position}"
    texts = f"FROM (SELECT DISTINCT #{position} AS text FROM cells) WHERE text IS NOT NULL"
    database.execute(f"CREATE TYPE texts_{position} AS ENUM ({texts})")
    return f"CAST(#{position} AS texts_{position})"
