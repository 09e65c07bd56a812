"""CSV and TSV files as cells of text."""

import glob
import gzip
import re
from itertools import islice
from pathlib import Path

import pandas as pd

from causalweave.errors import InputError

_SEPARATORS = "\t;,|"
"""In order of preference: commas line up by chance in a file with decimal commas, and semicolons do not."""
_QUOTED = re.compile(r'(?m)(?:^|(?<=[\t;,|])) *"(?:[^"]|"")*"')
_LAYOUT = "Put the header on the first line, and separate cells with commas, semicolons or tabs."


def read_delimited(path: Path, short_rows: bool, fewest_columns: int) -> pd.DataFrame:
    """Every line's cells, the header's included. `short_rows` lets a line leave off its last cells."""
    import duckdb

    try:
        separator, width = _dialect(path, fewest_columns)
        with duckdb.connect() as database:
            cells = database.execute(
                "FROM read_csv($path, auto_detect = false, header = false, columns = $columns, delim = $separator,"
                " quote = '\"', escape = '\"', null_padding = $short, parallel = $parallel,"
                " hive_partitioning = false, store_rejects = true)",
                {
                    "path": glob.escape(str(path.absolute())),  # DuckDB reads a path as a pattern.
                    "columns": {f"c{position}": "VARCHAR" for position in range(width)},
                    "separator": separator,
                    "short": short_rows,
                    "parallel": not short_rows,
                },
            ).df()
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
    return cells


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
