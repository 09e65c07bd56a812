"""Recognises a repeated header and a row of totals. In a file they are skipped, and in a data frame refused."""

import numpy as np
import pandas as pd

from causalweave.errors import InputError
from causalweave.spelling import folded

_TOTALS = {"total", "totals", "grand total", "sum"}
_LAST_ROWS = 1000


def refuse_non_data_row(frame: pd.DataFrame, origin: str, rows_before: int = 0) -> None:
    if row := non_data_row(frame, rows_before):
        raise InputError(f"{origin}, {row}. Drop that row.")


def non_data_row(frame: pd.DataFrame, rows_before: int = 0) -> str | None:
    """A phrase that names a header repeated by joining files, or a last row of totals, if the frame has either.

    If the frame is a chunk, `rows_before` makes the row's number count from the start of the table.
    """
    for row in repeated_headers(frame):
        return (
            f"row {rows_before + row + 1} repeats the header (if the first line is data, add a header above it instead)"
        )
    first = frame.iloc[:, 0]
    if first.dtype.kind != "O":
        return None
    last = first.iloc[-_LAST_ROWS:]
    filled = last[last.notna() & ~last.isin([""])]
    label = str(filled.iloc[-1]) if len(filled) else ""
    if is_totals_label(label) and first.isin([label]).sum() == 1:
        return f"row {rows_before + filled.index[-1] + 1} ({label!r}) looks like totals"
    return None


def repeated_headers(frame: pd.DataFrame) -> list[int]:
    """The rows that equal the header, allowing for letter case and for a joined file's byte-order mark."""
    names = [name for name in frame.columns if name]
    if not any(map(str.isalpha, "".join(names))) or (first := frame[name := names[0]]).dtype.kind != "O":
        return []
    spellings = [name, name.lower(), name.upper(), name.title(), f"\ufeff{name}", f'\ufeff"{name}"']
    if not len(rows := np.flatnonzero(first.isin(spellings))):
        return []
    same = np.ones(len(rows), np.bool_)
    for other in names[1:]:
        cells = frame[other].iloc[rows[same]].tolist()
        same[same] = [folded(str(cell)) == folded(other) for cell in cells]
    others = np.ones(len(frame), np.bool_)
    others[rows[same]] = False
    if same.any() and all((frame[name].isin([name]).to_numpy() & others).any() for name in names):
        return []  # Every name is also an answer, as with tick boxes.
    return rows[same].tolist()


def is_totals_label(label: str) -> bool:
    return label.strip(" :").casefold() in _TOTALS
