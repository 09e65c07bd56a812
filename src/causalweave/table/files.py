"""Files and frames to one pandas frame with checked column names."""

import glob
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from pathlib import Path
from typing import Any

import pandas as pd

from causalweave.errors import InputError, listing
from causalweave.table.delimited import read_delimited

_WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}
_PARQUET = {".parquet", ".pq"}


def read_frame(
    source: Any, *, short_rows: bool = False, fewest_columns: int = 2, numbers: bool = False
) -> tuple[pd.DataFrame, str]:
    """The table behind a path or a data frame, and what to call it in messages. Blank headers stay blank.

    `numbers` is for callers that need not know how a number was written.
    """
    if isinstance(source, str | os.PathLike):
        frame, origin = _read_file(os.fspath(source), short_rows, fewest_columns, numbers)
    elif isinstance(source, pd.DataFrame):
        frame, origin = source, "The data frame"
    elif hasattr(type(source), "get_columns"):
        frame = pd.DataFrame({series.name: _from_polars(series) for series in source.get_columns()})
        origin = "The data frame"
    else:
        raise InputError(
            f"Expected a file's path or a pandas or polars DataFrame, not {type(source).__name__}. "
            "Wrap an array in pandas.DataFrame(array, columns=names); collect a lazy frame first."
        )
    names = [_text(name) for name in frame.columns]
    _refuse_repeats(names, origin)
    return frame.set_axis(names, axis="columns").reset_index(drop=True), origin


def read_records(
    source: Any, needed: Sequence[str], distinct: bool = False, fewest_columns: int = 2
) -> Iterator[tuple[str, dict[str, str]]]:
    """The non-blank rows of a small table as text under lower-case headers, each with its place for messages.

    With `distinct`, headers that differ only in letter case are refused.
    """
    frame, origin = read_frame(source, short_rows=True, fewest_columns=fewest_columns)
    headers = [name.casefold() for name in frame.columns]
    if distinct:
        _refuse_repeats(headers, origin)
    if absent := [name for name in needed if name not in headers]:
        raise lacks_columns(frame, origin, absent, f"Start it with a header that has {listing(needed)}.")
    for row, cells in enumerate(frame.itertuples(index=False, name=None), start=1):
        texts = [_text(cell) for cell in cells]
        if any(texts):
            yield f"{origin}, row {row}", dict(zip(headers, texts, strict=True))


def lacks_columns(frame: pd.DataFrame, origin: str, absent: Sequence[str], remedy: str) -> InputError:
    header = listing(filter(None, frame.columns))
    return InputError(f"{origin} has no column {listing(absent)}; its first line holds {header}. {remedy}")


def _refuse_repeats(names: Sequence[str], origin: str) -> None:
    if repeated := [name for name, times in Counter(names).items() if name and times > 1]:
        raise InputError(f"{origin} has more than one column named {listing(repeated)}. Rename or drop one.")


def _text(cell: object) -> str:
    return "" if pd.isna(cell) is True else str(cell).strip()


def _from_polars(series: Any) -> pd.Series:
    """By way of numpy, since polars' own conversion needs pyarrow."""
    if series.dtype.is_nested():
        return pd.Series(series.to_list(), dtype=object)
    labelled = str(series.dtype).startswith(("Categorical", "Enum"))
    return pd.Series(series.to_numpy(), dtype="category" if labelled else None)


def _read_file(name: str, short_rows: bool, fewest_columns: int, numbers: bool) -> tuple[pd.DataFrame, str]:
    # Unlike pathlib's, these functions do not raise on an unknown ~user or an impossible name.
    path = Path(os.path.expanduser(name))  # noqa: PTH111
    if not os.path.isfile(path):  # noqa: PTH113
        problem = "is not a file" if os.path.exists(path) else "does not exist"  # noqa: PTH110
        raise InputError(f"{path} {problem}. Give the path of a CSV, TSV, Parquet or xlsx file.")
    if path.suffix.lower() in _PARQUET:
        return _read_parquet(path), name
    if path.suffix.lower() in _WORKBOOKS:
        cells, sheets = _read_workbook(path)
        origin = f"{name} (first sheet, {sheets[0]!r})" if len(sheets) > 1 else name
        return _with_header((), cells, origin), origin
    return _with_header(*read_delimited(path, short_rows, fewest_columns, numbers), name), name


def _read_parquet(path: Path) -> pd.DataFrame:
    import duckdb

    literal = glob.escape(str(path.absolute()))  # DuckDB reads a path as a pattern.
    try:
        with duckdb.connect() as database:
            frame = database.read_parquet(literal, hive_partitioning=False).df()
            stored = {name for (name,) in database.execute("SELECT name FROM parquet_schema(?)", [literal]).fetchall()}
    except duckdb.Error as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"{path} could not be read as Parquet ({reason}). Save it again.") from None
    # DuckDB ignores letter case, so beside x it calls X "X_1".
    return frame.rename(columns=lambda name: name if name in stored else name.rpartition("_")[0])


def _read_workbook(path: Path) -> tuple[pd.DataFrame, list[str]]:
    """The first sheet's cells, and the names of all sheets."""
    from python_calamine import CalamineError

    try:
        with pd.ExcelFile(path, engine="calamine") as book:
            return pd.read_excel(book, header=None, dtype=object, keep_default_na=False), book.sheet_names
    except (CalamineError, OSError) as error:
        raise InputError(f"{path} could not be read as a workbook ({error}). Save it again as xlsx.") from None


def _with_header(top: Iterable[object], cells: pd.DataFrame, origin: str) -> pd.DataFrame:
    """The rows below the first one that is not blank, without the columns that hold neither a name nor a value."""
    while not any(header := [_text(cell) for cell in top]):
        if not len(cells):
            raise InputError(f"{origin} is empty. It needs a header and at least one row.")
        top, cells = cells.iloc[0], cells.iloc[1:]
    used = [bool(name) or any(map(_text, column)) for name, (_, column) in zip(header, cells.items(), strict=True)]
    cells, header = cells.loc[:, used], list(compress(header, used))
    if header.count("") >= max(2, len(header) / 2):
        raise InputError(
            f"{origin}: the first row ({listing(filter(None, header))}) leaves {header.count('')} of {len(header)} "
            "columns unnamed. Delete any title or notes above the header, and name every column."
        )
    return cells.set_axis(header, axis="columns")
