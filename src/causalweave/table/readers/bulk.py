"""Reads many well-formed lines of delimited text with DuckDB, on all cores."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from causalweave.table import limits
from causalweave.table.cells import EMPTY
from causalweave.table.numbers import LOSSLESS, WrittenNumbers
from causalweave.table.readers.database import connect, literal
from causalweave.table.reading import Findings

_LINES = (
    "FROM read_csv($path, auto_detect = false, header = false, columns = $columns, delim = $separator, quote = '\"',"
    f" escape = '\"', hive_partitioning = false, max_line_size = {limits.LONGEST_LINE})"
)
_PLAIN = {mark: "(?i) *(" + LOSSLESS.replace(r"\.", f"[{mark}]") + ") *" for mark in ".,"}
_EITHER_MARK = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_USUAL_MARKERS = ("NA", "NaN", "NULL")


class IrregularError(Exception):
    """The lines must be read one at a time, which finds the line at fault if there is one."""


def read_lines(
    lines: Iterable[str], separator: str, names: list[str], first_rows: Sequence[Sequence[str]], findings: Findings
) -> pd.DataFrame:
    """Columns with plain numbers in the `first_rows` are floats. One that proves to hold more is read again as text."""
    import duckdb

    marks, markers = _numeric_columns(names, first_rows, findings)
    columns = {f"c{at}": "VARCHAR" for at in range(len(names))}
    chosen = [_as_float(f"c{at}", marks[at], markers) if at in marks else f"c{at}" for at in range(len(names))]
    try:
        with TemporaryDirectory(prefix="causalweave-") as folder, connect() as database:
            with (copy := Path(folder) / "rows.csv").open("w", encoding="utf-8", newline="") as file:
                file.writelines(lines)
            given = {"path": literal(copy), "columns": columns, "separator": separator}
            cells = _select(database, chosen, given)
            if mistaken := [f"c{at}" for at in marks if not _mark_missing(cells[f"c{at}"], markers, findings)]:
                cells |= _select(database, mistaken, given)
    except duckdb.OutOfMemoryException:
        raise MemoryError from None
    except (duckdb.Error, OSError):  # the copy may have met a full disk
        raise IrregularError from None
    series = {name: pd.Series(values, dtype=values.dtype, copy=False) for name, values in cells.items()}
    return pd.DataFrame(series, copy=False).set_axis(names, axis="columns")


def _select(database: Any, chosen: list[str], given: dict[str, Any]) -> dict[str, Any]:
    fetched = database.execute(f"SELECT {', '.join(chosen)} {_LINES}", given).fetchnumpy()
    for name, values in fetched.items():
        if isinstance(values, np.ma.MaskedArray):
            fetched[name] = np.where(values.mask, None if values.dtype == object else np.nan, values.data)
    return fetched


def _numeric_columns(
    names: list[str], rows: Sequence[Sequence[str]], findings: Findings
) -> tuple[dict[int, str], list[str]]:
    """The decimal mark of each column of plain numbers, and the markers of missing values to expect in them.

    A column that may have either mark is left out unless the table settles it, and is judged once it is read whole.
    """
    shown, markers = {}, set(_USUAL_MARKERS)
    for at, column in enumerate(zip(*rows, strict=True)):
        cells = [cell for cell in set(column) if cell.casefold() not in EMPTY]
        markers.update(set(column).difference(cells))
        mark = "," if "," in "".join(cells) else "."
        if all(map(re.compile(_PLAIN[mark]).fullmatch, cells)):
            fractions = [cell for cell in cells if mark in cell]
            sure = next((cell for cell in fractions if not _EITHER_MARK.fullmatch(cell)), None)
            shown[at] = mark if fractions else "", sure
            findings.marks.update(mark * bool(sure))
        elif written := WrittenNumbers.of(cells):
            findings.marks |= written.marks
    usual = findings.decimal
    marks = {at: mark or usual or "." for at, (mark, sure) in shown.items() if sure or mark in ("", usual)}
    for at, (_, sure) in shown.items():
        if sure and marks[at] == ",":
            findings.examples.setdefault(names[at], (sure, sure.replace(",", ".")))
    return marks, sorted(markers - {""})


def _as_float(name: str, mark: str, markers: list[str]) -> str:
    """SQL for a column's floats. The markers become the lowest floats there are, and any other text infinity."""
    text = name if mark == "." else f"replace({name}, ',', '.')"
    listed = ", ".join(f"'{marker}'" for marker in ("", *markers))
    code = f"list_position([{listed}], trim(coalesce({name}, ''))) * -1e300"
    other = f"coalesce({code}, 'inf'::DOUBLE)"
    return f"CASE WHEN regexp_full_match({name}, '{_PLAIN[mark]}') THEN {text}::DOUBLE ELSE {other} END AS {name}"


def _mark_missing(values: Any, markers: list[str], findings: Findings) -> bool:
    """Turn the markers' codes into NaN. False if the column held other text."""
    if values.max(initial=0) == np.inf:
        return False
    if (coded := values < -1e299).any():
        positions = np.rint(np.unique(values[coded]) / -1e300).astype(int) - 2
        findings.markers.update(markers[at] for at in positions if at >= 0)
        values[coded] = np.nan
    return True
