"""Writes a sheet for a person to fill in, as CSV or xlsx. Every cell is text, and no file is replaced."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from causalweave.errors import InputError
from causalweave.output import as_cell, as_csv, check_new, replacing, write_new

_NARROWEST, _WIDEST = 14, 70


def check_new_sheet(path: str | os.PathLike[str]) -> None:
    if not Path(path).name or Path(path).suffix.lower() not in ("", ".csv", ".txt", ".xlsx"):
        raise InputError(f"A sheet is written as CSV or xlsx. End {os.fspath(path)} in .csv or .xlsx.")
    check_new(path)


def write_sheet(
    path: str | os.PathLike[str], rows: Sequence[Sequence[str]], choices: Mapping[str, Sequence[str]] | None = None
) -> None:
    """The first row is the header. A workbook offers the `choices` in a column's cells, and takes other text too."""
    check_new_sheet(path)
    if Path(path).suffix.lower() == ".xlsx":
        _write_workbook(Path(path).expanduser(), rows, choices or {})
    else:  # Without a byte-order mark, Excel garbles accented names.
        write_new(path, "\ufeff" + as_csv(map(as_cell, row) for row in rows))


def _write_workbook(file: Path, rows: Sequence[Sequence[str]], choices: Mapping[str, Sequence[str]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Alignment, Font
    from openpyxl.worksheet.datavalidation import DataValidation

    book = Workbook()
    sheet, wrapped = book.active, Alignment(wrap_text=True, vertical="top")
    for row in rows:
        sheet.append([ILLEGAL_CHARACTERS_RE.sub(" ", text) or None for text in row])
    for cells in sheet.columns:
        for cell in cells:
            # As text, a name is no formula, and an answer such as -> or => can be typed.
            cell.data_type, cell.number_format, cell.alignment = "s" if cell.value else "n", "@", wrapped
        cells[0].font, letter = Font(bold=True), cells[0].column_letter
        longest = max(len(cell.value or "") for cell in cells)
        sheet.column_dimensions[letter].width = min(max(_NARROWEST, longest + 2), _WIDEST)
        if offered := choices.get(cells[0].value):
            span = f"{letter}2:{letter}{len(rows) + 1}"
            sheet.add_data_validation(DataValidation(type="list", formula1=f'"{",".join(offered)}"', sqref=span))
    sheet.freeze_panes = "A2"
    with replacing(file) as temporary:
        book.save(temporary)
