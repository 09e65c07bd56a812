"""Files and frames to one pandas frame with checked column names."""

import glob
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from causalweave.errors import InputError, listing

_WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}
_PARQUET = {".parquet", ".pq"}


def read_frame(source: Any) -> tuple[pd.DataFrame, str]:
    """The table behind a path or a data frame, and what to call it in messages. Blank headers stay blank."""
    if isinstance(source, str | os.PathLike):
        frame, origin = _read_file(Path(source).expanduser()), str(source)
    elif isinstance(source, pd.DataFrame):
        frame, origin = source, "The data frame"
    elif hasattr(source, "get_columns"):
        frame = pd.DataFrame({series.name: series.to_numpy() for series in source.get_columns()})
        origin = "The data frame"
    else:
        raise InputError(
            f"Expected a file's path or a pandas or polars DataFrame, not {type(source).__name__}. "
            "Wrap an array in pandas.DataFrame(array, columns=names); collect a lazy frame first."
        )
    names = ["" if pd.isna(name) is True else str(name).strip() for name in frame.columns]
    if repeated := [name for name, times in Counter(names).items() if name and times > 1]:
        raise InputError(f"{origin} has more than one column named {listing(repeated)}. Rename or drop one.")
    return frame.set_axis(names, axis="columns").reset_index(drop=True), origin


def read_records(source: Any, needed: Sequence[str]) -> Iterator[tuple[str, dict[str, str]]]:
    """The non-blank rows of a small table as text under lower-case headers, each with its place for messages."""
    frame, origin = read_frame(source)
    headers = [name.casefold() for name in frame.columns]
    if absent := [name for name in needed if name not in headers]:
        raise InputError(
            f"{origin} has no column {listing(absent)}; its header holds {listing(frame.columns)}. "
            f"Start it with the line: {','.join(needed)}"
        )
    for row, cells in enumerate(frame.itertuples(index=False, name=None), start=1):
        texts = ["" if pd.isna(cell) else str(cell).strip() for cell in cells]
        if any(texts):
            yield f"{origin}, row {row}", dict(zip(headers, texts, strict=True))


def _read_file(path: Path) -> pd.DataFrame:
    if not path.is_file():
        problem = "is not a file" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}. Give the path of a CSV, TSV, Parquet or xlsx file.")
    if path.suffix.lower() in _WORKBOOKS:
        return _with_header(_read_workbook(path), path)
    import duckdb

    # DuckDB reads a path as a pattern.
    literal = glob.escape(str(path.absolute()))
    try:
        with duckdb.connect() as database:
            if path.suffix.lower() in _PARQUET:
                return database.read_parquet(literal, hive_partitioning=False).df()
            cells = database.execute(
                "FROM read_csv(?, header = false, all_varchar = true, comment = '', quote = '\"',"
                " hive_partitioning = false, store_rejects = true)",
                [literal],
            ).df()
            rejected = database.execute("SELECT line, error_message FROM reject_errors ORDER BY line").fetchone()
    except duckdb.Error as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"{path} could not be read ({reason}). Save it as UTF-8 CSV, Parquet or xlsx.") from None
    if rejected:
        raise InputError(
            f"{path}, line {rejected[0]}: {rejected[1].rstrip('.')}. The file must be UTF-8, with the header on "
            "its first line, as many cells on every line, and quotes around a cell that holds the separator."
        )
    return _with_header(cells, path)


def _read_workbook(path: Path) -> pd.DataFrame:
    from python_calamine import CalamineError

    try:
        return pd.read_excel(path, engine="calamine", header=None, dtype=object, keep_default_na=False)
    except (CalamineError, OSError) as error:
        raise InputError(f"{path} could not be read as a workbook ({error}). Save it again as xlsx.") from None


def _with_header(cells: pd.DataFrame, path: Path) -> pd.DataFrame:
    if cells.empty:
        raise InputError(f"{path} is empty. It needs a header and at least one row.")
    return cells.iloc[1:].set_axis(list(cells.iloc[0]), axis="columns")
