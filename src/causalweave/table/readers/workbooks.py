"""Reads one sheet of an Excel or OpenDocument workbook with calamine, after checking that it fits in memory."""

import json
import subprocess
import sys
import zipfile
from datetime import timedelta
from pathlib import Path
from typing import Any

import pandas as pd

from causalweave.errors import InputError
from causalweave.table import limits
from causalweave.table.readers.archives import chosen_part
from causalweave.table.readers.layout import TOP_ROWS, HeaderTest, find_heading, settle_header
from causalweave.table.reading import Findings

_SAVE = "Delete any stray cells far from the table, or save its sheet as CSV."


def read_workbook(path: Path, findings: Findings, records: HeaderTest | None) -> pd.DataFrame:
    """The table on the sheet that `--sheet` names, or on the only visible sheet that has one.

    For a file of records, which has lower limits, it is on the first visible sheet with a row that `records` accepts.
    """
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError

    try:
        _check_bytes(path)
        with CalamineWorkbook.from_path(path) as book:
            name = _chosen_sheet(path, book, findings, records)
            merges = path.suffix.lower() in (".xlsx", ".xlsm", ".xls")  # calamine finds them in no other format
            sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
            rows = _cells(sheet, (merges and sheet.merged_cell_ranges) or [])
    except PasswordError:
        raise InputError(f"{path} is locked with a password. Give a copy that has none.") from None
    except (CalamineError, OSError, zipfile.BadZipFile) as error:
        if "limit exceeded" in str(error):  # python-calamine has no exception class for its own cell limit
            raise _too_large(path) from None
        raise InputError(f"{path} could not be read as a workbook ({error}). Save it again as xlsx.") from None
    findings.sheet = name
    findings.notes.append(f"The sheet {name!r} was read.")
    line = findings.named_header or 0
    rows = [[None] * sheet.width] * min(line, (sheet.start or (0, 0))[0]) + rows  # calamine drops empty first rows
    settle_header(top := _as_text(rows[: TOP_ROWS + line]), findings)
    names, _, first_row = find_heading(top, str(path), findings, records)
    return pd.DataFrame(rows[first_row:], columns=names, dtype=object)


def _chosen_sheet(path: Path, book: Any, findings: Findings, records: HeaderTest | None) -> str:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible] or names
    if findings.source.given.sheet is not None or findings.earlier_sheet in names:
        visible = [chosen_part(path, "sheet", names, visible, findings)]
    most = limits.MOST_WORKBOOK_CELLS
    sizes = _measured(path, visible, most)
    if records:
        most = limits.MOST_RECORD_CELLS
        small = (name for name in visible if sizes[name][0] * sizes[name][1] <= most)
        tops = ((x, book.get_sheet_by_name(x, load_merged_cells=False).to_python(nrows=TOP_ROWS)) for x in small)
        tables = [next((name for name, top in tops if any(map(records, _as_text(top)))), visible[0])]
    else:
        tables = [name for name in visible if sizes[name][0] > limits.FEWEST_ROWS and sizes[name][1] > 1]
        tables = tables or [name for name in visible if sizes[name][0] > 1]
    name = chosen_part(path, "sheet", visible, tables, findings)
    rows, columns, longest = sizes[name]
    if rows * columns > most or columns > limits.MOST_CELLS_IN_A_LINE:
        raise InputError(
            f"{path}: the sheet {name!r} spans {rows:,} rows and {columns:,} columns. The limits are {most:,} cells "
            f"and {limits.MOST_COLUMNS:,} columns. {_SAVE}"
        )
    if longest > limits.LONGEST_LINE:
        raise InputError(f"{path} has a cell of {longest:,} characters, over {limits.LONGEST_LINE:,}. Shorten it.")
    return name


def _cells(sheet: Any, merged: list[tuple[tuple[int, int], tuple[int, int]]]) -> list[list[Any]]:
    """A cell that is merged over several rows holds its value in each of them."""
    rows = sheet.to_python()
    for row in rows:  # A workbook has no integers, and a header or a label must not read 2020.0.
        row[:] = [x.total_seconds() if isinstance(x, timedelta) else x for x in row]
        row[:] = [int(x) if isinstance(x, float) and x.is_integer() else None if x == "" else x for x in row]
    top, left = sheet.start or (0, 0)
    for (first, column), (last, _) in merged:
        if 0 <= first - top < len(rows) and 0 <= column - left < len(rows[0]):
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    return rows


def _as_text(rows: list[list[Any]]) -> list[list[str]]:
    return [["" if cell is None else str(cell).strip() for cell in row] for row in rows]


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


def _measured(path: Path, names: list[str], most: int) -> dict[str, list[int]]:
    """Each sheet's rows, columns and longest text."""
    script, task = Path(__file__).with_name("sheet_size.py"), json.dumps([str(path), most, names]).encode()
    measured = subprocess.run([sys.executable, "-P", script], input=task, capture_output=True, check=False)
    if measured.returncode == 1:  # a Python exception, whose last line has the reason
        raise OSError(measured.stderr.decode(errors="replace").strip().rpartition("\n")[2])
    if measured.returncode:
        raise _too_large(path)
    return json.loads(measured.stdout.splitlines()[-1])


def _too_large(path: Path) -> InputError:
    return InputError(f"{path} is too large once its cells are laid out in memory. {_SAVE}")
