"""Recognises a repeated header and a row of totals. In a file they are skipped, and in a data frame refused."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from causalweave.errors import InputError
from causalweave.formatting import as_number
from causalweave.spelling import folded

YEAR = re.compile(r"(19|20)\d\d")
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
        return f"row {rows_before + row + 1} repeats the header (if the first line is data, name the columns instead)"
    first = frame.iloc[:, 0]
    if first.dtype.kind != "O":
        return None
    last = first.iloc[-_LAST_ROWS:]
    filled = last[last.notna() & ~last.isin([""])]
    label = str(filled.iloc[-1]) if len(filled) else ""
    if is_totals_label(label) and first.isin([label]).sum() == 1:
        return f"row {rows_before + filled.index[-1] + 1} ({label!r}) looks like totals"
    return None


def repeated_headers(frame: pd.DataFrame, written: Sequence[str] = ()) -> list[int]:
    """The rows that equal the header, allowing for letter case and for a joined file's byte-order mark.

    `written` is the header's own cell for each named column. Numbers alone, but for years, may be a row of data.
    """
    names = [name for name in frame.columns if name]
    texts = dict(zip(names, written if len(written) == len(names) else names, strict=True))
    if worded := next((name for name, text in texts.items() if any(map(str.isalpha, text))), ""):
        if (first := frame[worded]).dtype.kind != "O":
            return []
        text = texts[worded]
        cases = [text, text.lower(), text.upper(), text.title()]
        rows = np.flatnonzero(first.isin([*cases, f"{text} ", f"\ufeff{text}", f'\ufeff"{text}"']))
    elif len({*texts.values()}) == len(names) > 1 and all(map(YEAR.fullmatch, texts.values())):
        rows = np.flatnonzero(frame[names[-1]].isin([year := texts[names[-1]], int(year)]))
    else:
        return []
    for name, text in texts.items():
        if len(rows) and name != worded:
            rows = rows[[_is_written(cell, text) for cell in frame[name].iloc[rows].tolist()]]
    if not len(rows):
        return []
    others = np.ones(len(frame), np.bool_)
    others[rows] = False
    if all((frame[name].isin([text]).to_numpy() & others).any() for name, text in texts.items()):
        return []  # Every name is also an answer, as with tick boxes.
    return rows.tolist()


def _is_written(cell: object, text: str) -> bool:
    """A name such as 2020 may have been read as a number."""
    own = "" if pd.isna(cell) is True else str(cell).removeprefix("\ufeff")
    return folded(own) == folded(text) or (isinstance(cell, float) and cell == as_number(text.replace(",", ".")))


def is_totals_label(label: str) -> bool:
    return label.strip(" :").casefold() in _TOTALS
