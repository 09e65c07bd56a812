"""Reads the first sheet of an Excel or OpenDocument workbook with calamine, after checking that it fits in memory."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd

from causalweave.errors import InputError
from causalweave.table import limits

_SAVE = "Delete any stray cells far from the table, or save its sheet as CSV."


def read_workbook(path: Path, records: bool) -> tuple[pd.DataFrame, list[str]]:
    """The first sheet's cells, and the names of all sheets. `records` applies the limits for a file of records."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        _check_bytes(path)
        _check_cells(path, limits.MOST_RECORD_CELLS if records else limits.MOST_WORKBOOK_CELLS)
        with CalamineWorkbook.from_path(path) as book:
            rows, sheets = book.get_sheet_by_index(0).to_python(), book.sheet_names
    except (CalamineError, OSError, zipfile.BadZipFile) as error:
        if "limit exceeded" in str(error):  # python-calamine has no exception class for its own cell limit
            raise _too_large(path) from None
        raise InputError(f"{path} could not be read as a workbook ({error}). Save it again as xlsx.") from None
    for row in rows:  # A workbook has no integers, and a header or a label must not read 2020.0.
        row[:] = [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row]
    return pd.DataFrame(rows, dtype=object), sheets


def _check_bytes(path: Path) -> None:
    size = path.stat().st_size
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    if size > limits.MOST_WORKBOOK_BYTES:
        raise InputError(
            f"{path} unpacks to {size // 10**6:,} MB, and the limit for a workbook is "
            f"{limits.MOST_WORKBOOK_BYTES // 10**6} MB. Save the table's sheet as CSV."
        )


def _check_cells(path: Path, most: int) -> None:
    script = Path(__file__).with_name("sheet_size.py")
    measured = subprocess.run([sys.executable, "-P", script, path, str(most)], capture_output=True, check=False)
    if measured.returncode == 1:  # a Python exception, which `read_workbook` will meet again and report
        return
    if measured.returncode:
        raise _too_large(path)
    rows, columns, longest = map(int, measured.stdout.split()[-3:])
    if rows * columns > most or columns > limits.MOST_CELLS_IN_A_LINE:
        raise InputError(
            f"{path}: the first sheet spans {rows:,} rows and {columns:,} columns. The limits are {most:,} cells and "
            f"{limits.MOST_COLUMNS:,} columns. {_SAVE}"
        )
    if longest > limits.LONGEST_LINE:
        raise InputError(f"{path} has a cell of {longest:,} characters, over {limits.LONGEST_LINE:,}. Shorten it.")


def _too_large(path: Path) -> InputError:
    return InputError(f"{path} is too large once its cells are laid out in memory. {_SAVE}")
