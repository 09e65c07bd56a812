"""Reads a Parquet file, or a folder of them, with DuckDB, whole or as a stream of frames."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from causalweave.errors import InputError
from causalweave.table import limits
from causalweave.table.readers.arrow import category_order, saved_as_categories, with_categories
from causalweave.table.readers.database import connect, literal

_SIZES = """
    SELECT coalesce(sum(total_uncompressed_size), 0), coalesce(sum(num_values), 0),
           any_value(path_in_schema) FILTER (total_uncompressed_size > $longest * greatest(num_values, 1))
    FROM parquet_metadata($path)
"""
_HAS_CATEGORIES = "FROM parquet_kv_metadata(?) WHERE key = 'pandas'::BLOB AND decode(value) LIKE '%categorical%'"
_VECTOR = 2048
"""DuckDB hands rows over in multiples of this."""
_FEW_TEXTS = 10_000
_STREAMING = "SET threads = 2; SET enable_external_file_cache = false; SET temp_directory = ''"
"""These settings bound the memory: each thread holds a row group, and the cache would hold the whole file."""


def is_parquet_folder(path: Path) -> bool:
    return os.path.isdir(path) and bool(parts(path))  # noqa: PTH112 (pathlib raises on an impossible name)


def parts(path: Path) -> list[Path]:
    """The files of a table that was written in parts. They lie in it, or in folders like year=2024."""
    if not path.is_dir():
        return [path]
    own = [file for file in path.glob("*.parquet") if file.is_file() and not file.name.startswith((".", "_"))]
    return sorted([*own, *(file for folder in path.glob("*=*") if folder.is_dir() for file in parts(folder))])


def categorical_columns(path: Path) -> dict[str, tuple[Any, ...]]:
    """The columns that pandas saved as categorical, each with its order if it has one."""
    with _opened(path) as (database, _):
        query = "SELECT decode(value) FROM parquet_kv_metadata(?) WHERE key = 'pandas'::BLOB"
        (metadata,) = database.execute(query, [literal(first := parts(path)[0])]).fetchone() or [None]
    if not any((ordered := saved_as_categories(metadata)).values()):
        return dict.fromkeys(ordered, ())
    import arro3.core
    import arro3.io

    start = (
        arro3.core.Table.from_batches([next(iter(arro3.io.read_parquet(str(first))))]) if count_cells(first) else None
    )
    return {name: category_order(start, name) if start and ordered[name] else () for name in ordered}


def read_parquet(path: Path, records: bool) -> pd.DataFrame:
    """The whole file. `records` applies the limits for a file of records."""
    import duckdb

    with _opened(path) as (database, cells):
        if len(cells.columns) > limits.MOST_COLUMNS:
            raise limits.too_wide(path, len(cells.columns))
        try:
            _check_sizes(database, path, records)
            frame = cells.df().set_axis(_stored_names(database, path, cells.columns), axis="columns")
        except duckdb.OutOfMemoryException:
            raise MemoryError from None
        described = database.execute(_HAS_CATEGORIES, [_files(path)[0]]).fetchone()
    return with_categories(frame, categorical_columns(path)) if described else frame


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
            folder = path.is_dir()
            cells = database.read_parquet(_files(path), hive_partitioning=folder, union_by_name=folder)
            outer = {name.partition("=")[0] for name in path.absolute().parts if "=" in name and folder}
            yield database, cells.select(duckdb.StarExpression(exclude=[*outer])) if outer else cells
    except duckdb.Error as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"{path} could not be read as Parquet ({reason}). Save it again.") from None


def _files(path: Path) -> list[str]:
    return list(map(literal, parts(path)))


def _stored_names(database: Any, path: Path, shown: list[str]) -> list[str]:
    """The column names as the file has them. DuckDB ignores letter case, so beside x it calls X "X_1"."""
    stored = {name for (name,) in database.execute("SELECT name FROM parquet_schema(?)", [_files(path)]).fetchall()}
    return [name if name in stored or (own := name.rpartition("_")[0]) not in stored else own for name in shown]


def _check_sizes(database: Any, path: Path, records: bool) -> None:
    given = {"path": _files(path), "longest": limits.LONGEST_LINE}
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
