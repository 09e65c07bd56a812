"""Reads CSV and TSV files with DuckDB, once their encoding and separator have been found."""

import errno
import gzip
import json
import re
import zlib
from collections.abc import Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from causalweave.errors import InputError
from causalweave.table import limits
from causalweave.table.cells import EMPTY, has_decimal_commas
from causalweave.table.readers.database import connect, literal

SEPARATORS = "\t;,|"
"""In order of preference: commas line up by chance in a file with decimal commas, and semicolons do not."""
_QUOTED = re.compile(r'(?m)(?:^|(?<=[\t;,|])) *+"(?:[^"]++|"")*+"')
EMPTY_FILE = "is empty. It needs a header and at least one row."
_LAYOUT = "Put the header on the first line, and separate cells with commas, semicolons or tabs."
_ENCODING = (
    "is not UTF-8 or UTF-16 text, and a file does not say which older encoding it has. "
    'Save it again as UTF-8 (in Excel, "CSV UTF-8"), or as xlsx.'
)
_LONG = f"is longer than {limits.LONGEST_LINE // 10**6} MB. Shorten it, or close a quote that was left open."
_LINES = (
    "FROM read_csv($path, auto_detect = false, header = false, columns = $columns, delim = $separator, quote = '\"',"
    " escape = '\"', null_padding = $short, parallel = NOT $short, hive_partitioning = false, store_rejects = true,"
    f" max_line_size = {limits.LONGEST_LINE})"
)
_NUMBER = r"-?(0|[1-9]\d{0,14})(\.\d+)?|-?\d(\.\d+)?e(-\d+|\+?0?\d)"
_PLAIN = {
    mark: "(?i) *(" + "|".join([_NUMBER.replace(r"\.", f"[{mark}]"), *map(re.escape, EMPTY)]) + ") *" for mark in ".,"
}
"""For each decimal mark, the cells that lose nothing as floats: not a code such as 007, nor an ID with many digits."""
_FIRST_LINES = 100


def read_delimited(
    path: Path,
    origin: str,
    records: bool = False,
    fewest_columns: int = 2,
    numbers: bool = False,
    lines_skipped: int = 0,
) -> tuple[Sequence[object], pd.DataFrame]:
    """The cells of the first line, and those of the other lines. `lines_skipped` is added to a faulty line's number.

    Cells are text. With `numbers`, columns of plain numbers are floats, which take an eighth of the memory.
    """
    import duckdb

    try:
        with TemporaryDirectory(prefix="causalweave-") as folder, connect() as database:
            plain = Path(folder) / "plain.csv"
            _copy_as_plain_text(path, origin, plain, records)
            separator, width = _dialect(origin, plain, fewest_columns)
            columns = {f"c{position}": "VARCHAR" for position in range(width)}
            given = {"path": literal(plain), "columns": columns, "separator": separator, "short": records}
            select = partial(_select, database, given, origin, lines_skipped)
            return _records(select, origin, width) if records else _rows(select, numbers)
    except duckdb.OutOfMemoryException:
        raise MemoryError from None
    except UnicodeError:
        raise InputError(f"{origin} {_ENCODING}") from None
    except (duckdb.Error, OSError, EOFError, zlib.error) as error:
        remedy = (
            "Make room in the temporary folder, or name another in TMPDIR."
            if getattr(error, "errno", None) == errno.ENOSPC
            else "Save it again as UTF-8 CSV, or as Parquet or xlsx."
        )
        raise InputError(f"{origin} could not be read ({str(error).splitlines()[0]}). {remedy}") from None


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _copy_as_plain_text(path: Path, origin: str, plain: Path, records: bool) -> None:
    """Copy as UTF-8 with one kind of line end, as DuckDB needs. Invalid bytes stay, so it reports their line."""
    most = limits.MOST_RECORD_BYTES if records else limits.MOST_TEXT_BYTES
    too_large = limits.too_many_records if records else limits.too_much_text
    if path.stat().st_size > most:
        raise too_large(origin)
    opener = gzip.open if is_gzipped(path) else open
    with opener(path, "rb") as stored:
        encoding = json.detect_encoding(stored.read(4))
    with opener(path, "rt", encoding=encoding, errors="surrogateescape") as text, plain.open("wb") as copy:
        while block := text.read(limits.LONGEST_LINE + 1):
            copy.write(block.encode(errors="surrogateescape"))
            if copy.tell() > most:
                raise too_large(origin)
            if len(block) > limits.LONGEST_LINE and "\n" not in block:
                raise InputError(f"{origin}: one of its lines {_LONG}")


def _records(select: Any, origin: str, width: int) -> tuple[Sequence[object], pd.DataFrame]:
    cells = select("*", limits.MOST_RECORD_CELLS // width + 1)
    if cells.size > limits.MOST_RECORD_CELLS:
        raise limits.too_many_records(origin)
    return _first_line(cells), cells.iloc[1:]


def _rows(select: Any, numbers: bool) -> tuple[Sequence[object], pd.DataFrame]:
    """The first lines say which columns are numbers. One that later proves not to be is read again, as text."""
    first = select("*", _FIRST_LINES)
    marks = {name: mark for name, column in first.items() if numbers and (mark := _decimal_mark(column))}
    cells = select(", ".join(_as_float(name, marks[name]) if name in marks else name for name in first)).iloc[1:]
    if mistaken := [name for name in marks if np.isinf(cells[name]).any()]:
        cells = cells.assign(**select(", ".join(mistaken)).iloc[1:])
    return _first_line(first), cells


def _first_line(cells: pd.DataFrame) -> Sequence[object]:
    return list(cells.iloc[0]) if len(cells) else [None] * len(cells.columns)


def _decimal_mark(column: pd.Series) -> str | None:
    """The decimal mark of a column that has a name and then only plain numbers. None for any other column."""
    name, *cells = column.fillna("").tolist() or [""]
    if any(re.fullmatch(plain, name.strip()) for plain in _PLAIN.values()):
        return None
    mark = (
        "," if has_decimal_commas([text for cell in cells if (text := cell.strip()).casefold() not in EMPTY]) else "."
    )
    return mark if all(map(re.compile(_PLAIN[mark]).fullmatch, cells)) else None


def _as_float(name: str, mark: str) -> str:
    """SQL that reads a column as floats, with infinity for any cell that is not a plain number."""
    text = name if mark == "." else f"replace({name}, ',', '.')"
    plain = f"regexp_full_match(coalesce({name}, ''), '{_PLAIN[mark]}')"
    return f"CASE WHEN {plain} THEN try_cast({text} AS DOUBLE) ELSE 'inf'::DOUBLE END AS {name}"


def _select(
    database: Any, given: dict[str, Any], origin: str, lines_skipped: int, chosen: str, most: int | None = None
) -> pd.DataFrame:
    """Read the `chosen` columns of at most `most` lines, and refuse the first line that does not fit the header."""
    cells = database.execute(f"SELECT {chosen} {_LINES}" + f" LIMIT {most}" * bool(most), given).df()
    rejected = database.execute(
        r"SELECT line, error_type, error_message FROM reject_errors"
        r" WHERE NOT regexp_full_match(csv_line, '\s*') ORDER BY line LIMIT 1"
    ).fetchall()
    if not rejected:
        return cells
    (line, kind, reason), width = rejected[0], len(given["columns"])
    faults = {
        "TOO MANY COLUMNS": f"more cells than the header's {width}. Put quotes around a cell that holds "
        f"{given['separator']!r}, and nothing above the header.",
        "MISSING COLUMNS": f"fewer cells than the header's {width}. Complete the line or delete it.",
        "UNQUOTED VALUE": 'a quote is not closed. Close it, and write a quote within a cell as "".',
        "LINE SIZE OVER MAXIMUM": f"it {_LONG}",
        "INVALID ENCODING": f"it {_ENCODING}",
    }
    fault = faults.get(kind, f"{reason} Save the file again as UTF-8 CSV.")
    raise InputError(f"{origin}, line {lines_skipped + line}: {fault}")


def _dialect(origin: str, plain: Path, fewest_columns: int) -> tuple[str, int]:
    """The separator that splits the header and the next line alike, and the number of cells in the header.

    DuckDB's sniffer takes decimal commas for separators, and silently skips the lines above a ragged one.
    """
    with plain.open(encoding="utf-8") as file:
        lines = list(islice(filter(str.strip, file), 20))
    if not lines:
        raise InputError(f"{origin} {EMPTY_FILE}")
    if "\0" in lines[0]:
        raise InputError(f"{origin} {_ENCODING}")
    header, row, *_ = [*_QUOTED.sub(lambda cell: cell[0].strip(' "') and "x", "".join(lines)).split("\n"), ""]
    alike = (separator for separator in SEPARATORS if 0 < header.count(separator) == row.count(separator))
    separator = next(alike, max(SEPARATORS, key=header.count))
    names = header.split(separator)
    if len(names) < fewest_columns or header.casefold().startswith("sep="):
        raise InputError(f"{origin} starts with {lines[0].strip()[:60]!r}, not with several column names. {_LAYOUT}")
    if len(names) > limits.MOST_CELLS_IN_A_LINE or sum(map(bool, names)) > limits.MOST_COLUMNS:
        raise limits.too_wide(origin, len(names))
    return separator, len(names)
