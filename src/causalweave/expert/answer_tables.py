"""Finds the rows of `a,b,answer` in text: a CSV as a spreadsheet saved it, or tables among prose and code fences."""

import csv
import os
import re
from collections.abc import Sequence
from itertools import accumulate, count, zip_longest
from operator import xor
from pathlib import Path
from typing import NamedTuple

from causalweave.decoding import decoded
from causalweave.errors import InputError
from causalweave.expert.replies import json_values
from causalweave.expert.written_answers import unformatted
from causalweave.table import limits
from causalweave.table.readers.archives import is_packed
from causalweave.table.readers.delimited import SEPARATORS
from causalweave.table.readers.files import refuse_misspelt
from causalweave.table.readers.formats import file_format

NEEDED, OPTIONAL = ("a", "b", "answer"), ("probability",)
DESCRIPTIONS = ("a description", "b description")
_SYNONYMS = {"cause": "a", "effect": "b", "confidence": "probability"}
_FENCE = re.compile(r"\s*(```|~~~)")
_SEPARATOR_LINE = r"(?i)\Asep=.\n"
_MOST_LINES_IN_A_ROW = 50


class Row(NamedTuple):
    place: str
    cells: dict[str, str]
    """By lower-case header."""
    surplus: bool = False
    """Whether a separator has split one of the cells that are read."""
    maybe_prose: bool = False
    """Whether it lies outside the code block of its header."""


def read_text(path: str) -> str | None:
    """The text of a plain file. None for any other path, which is for the readers of tables to open or refuse."""
    file = Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib raises on an unknown user)
    if not os.path.isfile(file) or file_format(file) not in ("text", "json") or is_packed(file):  # noqa: PTH113
        return None
    if file.stat().st_size > limits.MOST_RECORD_BYTES:
        raise limits.too_many_records(path)
    try:
        stored = file.read_bytes()
    except OSError as error:
        raise InputError(f"{path} could not be read ({error.strerror}).") from None
    if stored.startswith((b"PK\3\4", b"%PDF", b"{\\rtf")):
        raise InputError(f"{path} is not plain text. Save a reply as a .txt file, and a sheet as CSV or xlsx.")
    return decoded(stored)


def is_sheet(text: str) -> bool:
    """Whether it starts with the header of a sheet that `causalweave questions` or a spreadsheet wrote."""
    header = _header(first := re.sub(_SEPARATOR_LINE, "", text).partition("\n")[0])
    return header is not None and "answer" in header[1] and not first.startswith("|")


def table_rows(text: str, origin: str) -> list[Row] | None:
    """The lines below a header, as rows, or None if there is no header. Without fences, prose may be among them."""
    lines = text.split("\n")
    starts = [(at, *found) for at, line in enumerate(lines) if (found := _header(line))]
    fenced, rows = [*accumulate((bool(_FENCE.match(line)) for line in lines), xor)], list[Row]()
    for (start, separator, headers), end in zip(starts, [*(x[0] for x in starts[1:]), len(lines)], strict=False):
        refuse_misspelt(origin, headers, OPTIONAL)
        if twice := [name for name in (*NEEDED, *OPTIONAL) if headers.count(name) > 1]:
            raise InputError(f"{origin} has more than one column named {twice[0]!r}. Rename or drop one.")
        numbers, at = count(1), start + 1
        while at < end:
            cells, used = _cells(lines[at : min(end, at + _MOST_LINES_IN_A_ROW)], separator)
            place = f"row {next(numbers)}" if start == 0 else f"line {at + 1}"
            if any(cell.strip("-: ") for cell in cells):
                row = _row(f"{origin}, {place}", headers, cells)
                rows.append(row._replace(maybe_prose=fenced[start] and not fenced[at]))
            at += used
    return rows if starts else _json_rows(text, origin) or None


def _header(line: str) -> tuple[str, list[str]] | None:
    """The separator and the headers. A table of causes and effects has no need of answers."""
    if not re.search("(?i)answer|effect", line):
        return None
    for separator in SEPARATORS:
        written = [unformatted(cell).casefold() for cell in _cells([line], separator)[0]]
        if set(NEEDED) <= set(written):
            return separator, [x if "probability" in written or x != "confidence" else "probability" for x in written]
        if {"cause", "effect"} <= set(written) and {"probability", "confidence", "answer"} & set(written):
            return separator, [_SYNONYMS.get(x, x) for x in written]
    return None


def _cells(lines: Sequence[str], separator: str) -> tuple[list[str], int]:
    """The cells of the row that starts on the first line, and how many lines it takes."""
    if separator == "|" and '"' not in lines[0]:
        return [cell.strip() for cell in re.split(r"(?<!\\)\|", lines[0].strip().removeprefix("|"))], 1
    rest = (f"{line.removeprefix('|') if separator == '|' else line}\n" for line in lines)
    reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return [cell.strip() for cell in next(reader)], reader.line_num
    except csv.Error:  # A stray quote must not swallow the lines below it.
        return [cell.strip() for cell in lines[0].strip().removeprefix("|").split(separator)], 1


def _row(place: str, headers: list[str], cells: list[str]) -> Row:
    if "probability" in headers and re.fullmatch(r"0,\d+", ",".join(cells[(at := headers.index("probability")) :][:2])):
        cells = [*cells[:at], ".".join(cells[at : at + 2]), *cells[at + 2 :]]
    surplus = any(cells[len(headers) :]) and [*filter(None, headers)][-1] in (*NEEDED, *OPTIONAL)
    return Row(place, {"answer": "yes", **dict(zip_longest(headers, cells[: len(headers)], fillvalue=""))}, surplus)


def _json_rows(text: str, origin: str) -> list[Row]:
    """From the last JSON list of objects that have the keys of a row."""
    for value in json_values(text):
        items = value if isinstance(value, list) else next(iter(value.values()), None)
        if items and isinstance(items, list) and all(isinstance(x, dict) and x.keys() >= {*NEEDED} for x in items):
            cells = ({key: "" if cell is None else str(cell) for key, cell in item.items()} for item in items)
            return [Row(f"{origin}, item {number}", row) for number, row in enumerate(cells, start=1)]
    return []
