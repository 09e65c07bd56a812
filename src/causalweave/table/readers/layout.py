"""Finds the table among titles, rows of units, totals and footnotes, in a text file or a sheet alike.

DuckDB's sniffer cannot do this. It takes a spreadsheet's padded title for the header and decimal commas for
separators, and it skips all the rows above a ragged line.
"""

import re
from collections.abc import Callable, Sequence
from itertools import count
from statistics import median_low
from typing import NamedTuple, TypeAlias
from unicodedata import normalize

import numpy as np
import pandas as pd

from causalweave.errors import InputError, listing
from causalweave.formatting import counted
from causalweave.table.cells import EMPTY
from causalweave.table.limits import FEWEST_ROWS
from causalweave.table.non_data_rows import is_totals_label, repeated_headers
from causalweave.table.number_forms import form_of_text
from causalweave.table.reading import Findings

Rows: TypeAlias = Sequence[Sequence[str]]
HeaderTest: TypeAlias = Callable[[Sequence[str]], bool]
TOP_ROWS = 100
"""The header is looked for among this many rows."""
EMPTY_FILE = "is empty. It needs a header and at least one row."
_YEAR = re.compile(r"(19|20)\d\d")
_SUMMARIES = re.compile(
    r"(?i)(mean|average|totale?|total g[eé]n[eé]ral|totaal|summe|gesamt(ergebnis|summe)?|ergebnis|somme|suma|soma"
    r"|итого|合計|合计):?"
)
_NEVER_DATA = re.compile(r'|[-=+:]{3,}|\{"ImportId".*')
"""A cell of a ruled line, or of the third row that Qualtrics writes."""
_MOST_SUBHEADINGS, _LAST_ROWS, _SUMS_CHECKED = 3, 30, 8


class Heading(NamedTuple):
    names: list[str]
    header: int
    first_row: int
    """The positions of the header, and of the row after it and any subheadings."""


def find_heading(rows: Rows, origin: str, findings: Findings, records: HeaderTest | None = None) -> Heading:
    """`rows` are the first ones, as stripped text. In a file of `records`, that test knows the header."""
    if not (filled := [at for at, row in enumerate(rows) if any(row)]):
        raise InputError(f"{origin} {EMPTY_FILE}")
    body = [rows[at] for at in filled[len(filled) // 2 :]]
    header = next((at for at in filled if records(rows[at])), filled[0]) if records else _header(rows, filled, body)
    note_skipped(findings, rows[:header], "above the header")
    names, last = [normalize("NFC", name) for name in rows[header]], header
    for at in [] if records else [at for at in filled if at > header][:_MOST_SUBHEADINGS]:
        if not _is_subheading(rows[at], body):
            break
        if last == header and _are_questions(rows[at], names):
            findings.descriptions |= {x: " ".join(text.split()) for x, text in zip(names, rows[at], strict=False)}
            findings.notes.append("The row below the header was taken for descriptions of the columns.")
        else:
            note_skipped(findings, [rows[at]], "below the header")
        last = at
    return Heading(names, header, last + 1)


def _header(rows: Rows, filled: list[int], body: Rows) -> int:
    """The row above the data that names the most columns. Failing that, the first row that spans the table."""
    used = sorted({at for row in body for at, cell in enumerate(row) if cell})
    usual = median_low(sum(map(bool, row)) for row in body)

    def width(at: int) -> int:
        """A saved index has no name, and counts as if it had one."""
        first, *rest = (column < len(rows[at]) and bool(rows[at][column]) for column in used)
        return sum(rest) + (first or (bool(rest) and all(rest)))

    def merit(at: int) -> tuple[int, bool, bool]:
        names = list(filter(None, rows[at]))
        return width(at), not is_comment(rows[at]), len(set(names)) == len(names)

    candidates = []
    for at in filled:
        if not _is_data(rows[at], rows[at + 1 :]):
            candidates.append(at)
        elif width(at) >= usual:
            break
    if len(used) == 1:
        return next((at for at in filled if not is_comment(rows[at])), filled[0])
    if candidates and width(best := max(candidates, key=merit)) > 1:
        return best
    return next((at for at in filled if width(at) > 1), filled[0])


def _is_data(row: Sequence[str], below: Rows) -> bool:
    """Whether a third of its cells are numbers, other than years, or recur in their columns."""
    others = [other for other in below if other != row]
    cells = [(at, cell) for at, cell in enumerate(row) if cell]
    usual = sum(
        (is_number(cell) and not _YEAR.fullmatch(cell)) or any(at < len(x) and x[at] == cell for x in others)
        for at, cell in cells
    )
    return 3 * usual >= len(cells)


def _is_subheading(row: Sequence[str], body: Rows) -> bool:
    """Whether it has words where the rows have numbers, and nothing in common with them, as a row of units has."""
    if all(map(_NEVER_DATA.fullmatch, row)):
        return True
    worded = numeric = 0
    for at, cell in enumerate(row):
        column = [other[at] for other in body if at < len(other) and other[at].casefold() not in EMPTY]
        if is_number(cell) or (cell in column and cell != "-"):
            return False
        if column and all(map(is_number, column)):
            numeric += 1
            worded += cell.casefold() not in EMPTY and cell[0] not in "<>"
    return 0 < numeric <= 3 * worded


def _are_questions(row: Sequence[str], names: Sequence[str]) -> bool:
    """As a survey's export has them, below its short names."""
    return all(row[: len(names)]) and 2 * sum(" " in cell for cell in row) >= len(names)


def is_number(text: str) -> bool:
    form = form_of_text(text)
    return form is not None and not form.like_a_label


def is_comment(row: Sequence[str]) -> bool:
    return bool(row) and row[0].startswith(("#", "//", "```"))


def note_skipped(findings: Findings, rows: Rows, where: str) -> None:
    if texts := [text for row in rows if (text := ", ".join(filter(None, row)))]:
        start = " ".join(texts[0].split())
        start = start if len(start) <= 40 else start[:37] + "..."
        findings.notes.append(f"Skipped {counted(len(texts), 'line')} {where} ({start!r}).")


def numbered_apart(names: Sequence[str], origin: str, findings: Findings) -> list[str]:
    """A name that comes again, as after a database's join, gets a number."""
    taken, seen, apart, renamed = set(names), set(), [], []
    for name in names:
        if name and name in seen:
            if is_number(name) and not _YEAR.fullmatch(name):
                raise InputError(
                    f"{origin} seems to have no header: its first row holds {name!r} twice. Every column needs a name."
                )
            renamed.append(name := next(new for n in count(2) if (new := f"{name}_{n}") not in taken))
        taken.add(name)
        seen.add(name)
        apart.append(name)
    if renamed:
        findings.notes.append(f"Columns with the name of an earlier one were numbered: {listing(renamed)}.")
    return apart


def without_repeated_headers(frame: pd.DataFrame, findings: Findings) -> pd.DataFrame:
    """They are emptied and not removed, so that the other rows keep their numbers."""
    if not (rows := repeated_headers(frame)):
        return frame
    findings.notes.append("Skipped the header where it comes again among the rows.")
    return frame.mask(np.broadcast_to(np.isin(np.arange(len(frame)), rows)[:, None], frame.shape))


def without_footer(frame: pd.DataFrame, findings: Findings) -> pd.DataFrame:
    """Without the last rows that are labelled as totals, or that hold only a note."""
    end, skipped = len(frame), list[list[str]]()
    while end and frame.shape[1] > 1:
        for row in frame.iloc[max(0, end - _LAST_ROWS) : end].to_numpy(object)[::-1]:
            if cells := [(at, cell) for at, cell in enumerate(row) if cell is not None and cell == cell != ""]:
                if not _is_footer(frame, cells):
                    note_skipped(findings, skipped[::-1], "below the table")
                    return frame.iloc[:end] if skipped else frame
                skipped.append([str(cell) for _, cell in cells])
            end -= 1
    return frame


def _is_footer(frame: pd.DataFrame, cells: list[tuple[int, object]]) -> bool:
    at, first = cells[0]
    if not isinstance(first, str) or is_number(first) or first.strip().casefold() in EMPTY:
        return False
    labelled = len(cells) == 1 or is_totals_label(first) or _SUMMARIES.fullmatch(first.strip())
    return bool(labelled and frame.iloc[:, at].isin([first]).sum() == 1)


def without_sums(frame: pd.DataFrame, findings: Findings) -> pd.DataFrame:
    """Without a last row of totals that has no label, which is known by its numbers."""
    numeric = [at for at, kind in enumerate(frame.dtypes) if kind.kind == "f"][:_SUMS_CHECKED]
    numbers = frame.iloc[:, numeric].to_numpy(np.float64)
    if len(filled := np.flatnonzero(~np.isnan(numbers).all(axis=1))) <= FEWEST_ROWS:
        return frame
    above, last = np.nan_to_num(numbers[: filled[-1]]), numbers[filled[-1]]
    summed = np.isclose(last, above.sum(axis=0), rtol=1e-4) & (np.count_nonzero(above, axis=0) >= FEWEST_ROWS)
    if 2 * (summed & (last != 0)).sum() <= (~np.isnan(last)).sum():
        return frame
    findings.notes.append("Skipped the last row, whose numbers are the totals of the others.")
    return frame.iloc[: filled[-1]]
