"""Reads any supported file or data frame as a pandas frame with checked column names."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from itertools import compress
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from causalweave.errors import InputError, listing
from causalweave.spelling import respellings
from causalweave.table import limits
from causalweave.table.readers.delimited import EMPTY_FILE, read_delimited
from causalweave.table.readers.parquet import read_parquet
from causalweave.table.readers.workbooks import read_workbook


def read_frame(
    source: Any, *, records: bool = False, fewest_columns: int = 2, numbers: bool = False
) -> tuple[pd.DataFrame, str]:
    """The table behind a path or a data frame, and its origin: what to call it in messages. Blank headers stay blank.

    `records` is for a small file that may have been typed by hand: it has lower limits, and its lines may stop short.
    `numbers` reads a text file's numeric columns as floats, for callers that need not know how a number was written.
    """
    frame, origin = source, "The data frame"
    if isinstance(source, str | os.PathLike):
        try:
            frame, origin = _read_file(os.fspath(source), records, fewest_columns, numbers)
        except MemoryError:
            raise limits.out_of_memory(source) from None
    elif hasattr(type(source), "get_columns"):
        frame = pd.DataFrame({series.name: _from_polars(series) for series in source.get_columns()})
    elif not isinstance(source, pd.DataFrame):
        raise InputError(
            f"Expected a file's path or a pandas or polars DataFrame, not {type(source).__name__}. "
            "Wrap an array in pandas.DataFrame(array, columns=names); collect a lazy frame first. "
            "Only discover takes a Dask frame."
        )
    return _with_checked_names(frame, origin), origin


def read_excerpt(excerpt: Path, origin: str, lines_skipped: int, numbers: bool) -> pd.DataFrame:
    """Read a copy of some lines of the large text file `origin`. An error names that file and its line number."""
    try:
        top, cells = read_delimited(excerpt, origin, numbers=numbers, lines_skipped=lines_skipped)
        return _with_checked_names(_with_header(top, cells, origin), origin)
    except MemoryError:
        raise limits.out_of_memory(origin) from None


def read_records(
    source: Any, needed: Sequence[str], distinct: bool = False, fewest_columns: int = 2, optional: Sequence[str] = ()
) -> Iterator[tuple[str, dict[str, str]]]:
    """The non-blank rows of a small table as text under lower-case headers, each with its place for messages.

    Other headers than the `needed` and `optional` ones are allowed, unless one looks like a misspelling. With
    `distinct`, no two headers at all may differ only in letter case.
    """
    frame, origin = read_frame(source, records=True, fewest_columns=fewest_columns)
    headers, known = [name.casefold() for name in frame.columns], [*needed, *optional]
    _refuse_repeats([header for header in headers if distinct or header in known], origin)
    absent = [name for name in needed if name not in headers]
    require_columns(frame, origin, absent, f"Start it with a header that has {listing(needed)}.")
    refuse_misspelt(origin, headers, optional)
    for row, cells in enumerate(frame.itertuples(index=False, name=None), start=1):
        texts, place = [_text(cell) for cell in cells], f"{origin}, row {row}"
        _refuse_long(texts, limits.LONGEST_RECORD_CELL, place)
        if any(texts):
            yield place, dict(zip(headers, texts, strict=True))


def refuse_misspelt(place: str, headers: Sequence[str], optional: Sequence[str]) -> None:
    """Refuse a header that is close to an absent optional one, since its column would be ignored with no warning."""
    for field in (field for field in optional if field not in headers):
        shortened = [header for header in headers if len(header) > 3 and field.startswith(header.removesuffix("."))]
        if near := shortened or get_close_matches(field, headers, n=1, cutoff=0.8):
            raise InputError(f"{place}: {near[0]!r} is not a known header. Did you mean {field!r}?")


def with_names(frame: pd.DataFrame, known: Sequence[str]) -> pd.DataFrame:
    """The frame with known names in place of the headers that differ from them only in letter case or spacing."""
    renamed = respellings(frame.columns, known)
    claims = Counter([*frame.columns, *renamed.values()])
    return frame.rename(columns={written: name for written, name in renamed.items() if claims[name] == 1})


def require_columns(frame: pd.DataFrame, origin: str, names: Sequence[str], remedy: str) -> None:
    if absent := [name for name in names if name not in frame.columns]:
        header = listing(filter(None, frame.columns))
        raise InputError(f"{origin} has no column {listing(absent)}; its first line holds {header}. {remedy}")


def checked_names(header: Iterable[object], origin: str) -> list[str]:
    """The column names as stripped text. A name that is repeated or too long is refused."""
    names = list(map(_text, header))
    _refuse_long(names, limits.LONGEST_NAME, f"{origin}, header")
    _refuse_repeats(names, origin)
    return names


def file_format(path: Path) -> Literal["parquet", "workbook", "text"]:
    if path.suffix.lower() in (".parquet", ".pq"):
        return "parquet"
    return "workbook" if path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods") else "text"


def _with_checked_names(frame: pd.DataFrame, origin: str) -> pd.DataFrame:
    return frame.set_axis(checked_names(frame.columns, origin), axis="columns").reset_index(drop=True)


def _refuse_long(texts: Sequence[str], most: int, place: str) -> None:
    if len(longest := max(texts, key=len, default="")) > most:
        raise InputError(
            f"{place}: {longest[:40]!r} goes on for {len(longest):,} characters, and the limit is {most:,}. "
            "Shorten it, or close a quote that was left open."
        )


def _refuse_repeats(names: Sequence[str], origin: str) -> None:
    if repeated := [name for name, times in Counter(names).items() if name and times > 1]:
        raise InputError(f"{origin} has more than one column named {listing(repeated)}. Rename or drop one.")


def _text(cell: object) -> str:
    return "" if pd.isna(cell) is True else str(cell).strip()


def _from_polars(series: Any) -> pd.Series:
    """Convert by way of numpy, since polars' own conversion needs pyarrow."""
    if series.dtype.is_nested():
        return pd.Series(series.to_list(), dtype=object)
    if str(series.dtype).startswith("Enum"):
        return pd.Series(pd.Categorical(series.to_numpy(), series.dtype.categories.to_list(), ordered=True))
    labelled = str(series.dtype).startswith("Categorical")
    return pd.Series(series.to_numpy(), dtype="category" if labelled else None)


def _read_file(name: str, records: bool, fewest_columns: int, numbers: bool) -> tuple[pd.DataFrame, str]:
    # Unlike pathlib's, these functions do not raise on an unknown ~user or an impossible name.
    path = Path(os.path.expanduser(name))  # noqa: PTH111
    if not os.path.isfile(path):  # noqa: PTH113
        problem = "is not a file" if os.path.exists(path) else "does not exist"  # noqa: PTH110
        raise InputError(f"{path} {problem}. Give the path of a CSV, TSV, Parquet or xlsx file.")
    if file_format(path) == "parquet":
        return read_parquet(path, records), name
    if file_format(path) == "workbook":
        cells, sheets = read_workbook(path, records)
        origin = f"{name} (first sheet, {sheets[0]!r})" if len(sheets) > 1 else name
        return _with_header((), cells, origin), origin
    return _with_header(*read_delimited(path, str(path), records, fewest_columns, numbers), name), name


def _with_header(top: Iterable[object], cells: pd.DataFrame, origin: str) -> pd.DataFrame:
    """Take the first row that is not blank as the header, and drop the columns that have neither a name nor a value."""
    while not any(header := [_text(cell) for cell in top]):
        if not len(cells):
            raise InputError(f"{origin} {EMPTY_FILE}")
        top, cells = cells.iloc[0], cells.iloc[1:]
    used = [bool(name) or any(map(_text, column)) for name, (_, column) in zip(header, cells.items(), strict=True)]
    cells, header = cells.loc[:, used], list(compress(header, used))
    _refuse_long(header, limits.LONGEST_NAME, f"{origin}, header")
    if header.count("") >= max(2, len(header) / 2):
        raise InputError(
            f"{origin}: the first row ({listing(filter(None, header))}) leaves {header.count('')} of {len(header)} "
            "columns unnamed. Delete any title or notes above the header, and name every column."
        )
    return cells.set_axis(header, axis="columns")
