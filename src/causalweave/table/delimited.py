"""CSV and TSV files as cells."""

import glob
import gzip
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import pandas as pd

from causalweave.errors import InputError
from causalweave.table.cells import EMPTY

_SEPARATORS = "\t;,|"
"""In order of preference: commas line up by chance in a file with decimal commas, and semicolons do not."""
_QUOTED = re.compile(r'(?m)(?:^|(?<=[\t;,|])) *"(?:[^"]|"")*"')
_LAYOUT = "Put the header on the first line, and separate cells with commas, semicolons or tabs."
_LINES = (
    "FROM read_csv($path, auto_detect = false, header = false, columns = $columns, delim = $separator, quote = '\"',"
    " escape = '\"', null_padding = $short, parallel = NOT $short, hive_partitioning = false, store_rejects = true)"
)
_PLAIN = "(?i)" + "|".join([r"-?(0|[1-9]\d{0,14})(\.\d+)?|-?\d(\.\d+)?e(-\d+|\+?0?\d)", *map(re.escape, EMPTY)])
"""A cell that loses nothing as a float: not a code such as 007, nor an ID with more digits than a float holds."""


def read_delimited(
    path: Path, short_rows: bool, fewest_columns: int, numbers: bool
) -> tuple[Sequence[object], pd.DataFrame]:
    """The first line's cells, and those of the rest. `short_rows` lets a line leave off its last cells.

    Cells are text. With `numbers`, columns of plain numbers are floats, which take an eighth of the memory.
    """
    import duckdb

    try:
        separator, width = _dialect(path, fewest_columns)
        columns = {f"c{position}": "VARCHAR" for position in range(width)}
        literal = glob.escape(str(path.absolute()))  # DuckDB reads a path as a pattern.
        given = {"path": literal, "columns": columns, "separator": separator, "short": short_rows}
        with duckdb.connect() as database:
            top = database.execute(f"{_LINES} LIMIT 1", given).fetchone() or (None,) * width
            # Where the name on top is the one cell that is not plain, the rest are numbers.
            others = f"SELECT count_if(NOT regexp_full_match(COLUMNS(*), '{_PLAIN}')) {_LINES}"
            counts = database.execute(others, given).fetchall()[0] if numbers else (0,) * width
            # DuckDB would move a bare column's cast into the reader, which then rejects the header.
            chosen = ", ".join(
                f"try_cast(coalesce({name}, '') AS DOUBLE)" if count == 1 and _is_name(cell) else name
                for name, cell, count in zip(columns, top, counts, strict=True)
            )
            cells = database.execute(f"SELECT {chosen} {_LINES}", given).df()
            rejected = database.execute(
                r"SELECT line, error_type, error_message FROM reject_errors"
                r" WHERE NOT regexp_full_match(csv_line, '\s*') ORDER BY line"
            ).fetchone()
    except (duckdb.Error, OSError, EOFError, UnicodeDecodeError) as error:
        raise InputError(
            f"{path} could not be read ({str(error).splitlines()[0]}). "
            "Save it again as UTF-8 CSV with one kind of line end, or as Parquet or xlsx."
        ) from None
    if rejected:
        line, kind, reason = rejected
        faults = {
            "TOO MANY COLUMNS": f"more cells than the header's {width}. Put quotes around a cell that holds "
            f"{separator!r}, and nothing above the header.",
            "MISSING COLUMNS": f"fewer cells than the header's {width}. Complete the line or delete it.",
            "UNQUOTED VALUE": 'a quote is not closed. Close it, and write a quote within a cell as "".',
        }
        raise InputError(f"{path}, line {line}: {faults.get(kind, f'{reason} Save the file again as UTF-8 CSV.')}")
    return top, cells.iloc[1:]


def _is_name(cell: str | None) -> bool:
    return bool(cell and cell.strip() and not re.fullmatch(_PLAIN, cell))


def _dialect(path: Path, fewest_columns: int) -> tuple[str, int]:
    """The separator that splits the header and the next line alike, and the number of cells in the header."""
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig") as file:
        lines = list(islice(filter(str.strip, file), 20))
    if not lines:
        raise InputError(f"{path} is empty. It needs a header and at least one row.")
    header, row, *_ = [*_QUOTED.sub("", "".join(lines)).split("\n"), ""]
    alike = (separator for separator in _SEPARATORS if 0 < header.count(separator) == row.count(separator))
    separator = next(alike, max(_SEPARATORS, key=header.count))
    if header.count(separator) + 1 < fewest_columns or header.casefold().startswith("sep="):
        raise InputError(f"{path} starts with {lines[0].strip()[:60]!r}, not with several column names. {_LAYOUT}")
    return separator, header.count(separator) + 1
