"""Reads CSV, TSV and other delimited text. `bulk` reads a large block of it faster, if that is well formed."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from causalweave.errors import InputError
from causalweave.table import limits
from causalweave.table.readers.bulk import BulkParser
from causalweave.table.readers.layout import TOP_ROWS, HeaderTest, find_heading, is_comment, is_number, note_skipped
from causalweave.table.readers.text_file import FORMATS, TextFile
from causalweave.table.reading import Findings

SEPARATORS = "\t;,|"
"""In order of preference: commas line up by chance in a file with decimal commas, and semicolons do not."""
SMALL = 50_000
"""A block of up to this many characters is read line by line."""
_BLOCK, _BLOCK_PER_COLUMN = 2**24, 2**16
"""A wide file gets larger blocks, since each column of each block has a fixed cost."""
_STATED = re.compile(r'(?i)"?sep=(.)"?[,;\t]*\s*')


@dataclass(frozen=True)
class Layout:
    """What the first lines of a file say about the rest."""

    origin: str
    separator: str
    names: list[str]
    lines_above: int
    """The lines before the first row of data."""
    first_rows: list[list[str]]
    records: bool
    """Whether a line may stop short, as in a file that was typed by hand."""
    row_names: bool
    """Whether the first cell of each row is its name, for which `names` has a blank."""
    backslashes: bool
    """Whether a quote within a cell follows a backslash, as R and MySQL write it, and is not doubled."""


def read_delimited(
    file: TextFile, findings: Findings, records: HeaderTest | None, fewest_columns: int, numbers: bool
) -> pd.DataFrame:
    """The cells as text. With `numbers`, a large file's plain numbers are floats, for an eighth of the memory."""
    most = limits.MOST_RECORD_BYTES if records else limits.MOST_TEXT_BYTES
    too_large = limits.too_many_records if records else limits.too_much_text
    layout = find_layout(file, findings, records, fewest_columns)
    size = max(_BLOCK, _BLOCK_PER_COLUMN * min(len(layout.names), 1000))
    parts = list(read_blocks(file.blocks(layout.lines_above, size, most, too_large), layout, findings, numbers))
    return as_frame([_joined(column) for column in zip(*(columns for columns, _ in parts), strict=True)], layout)


def as_frame(columns: list[Any], layout: Layout) -> pd.DataFrame:
    series = (pd.Series(values, dtype=values.dtype, copy=False) for values in columns)
    frame = pd.DataFrame(dict(enumerate(series)), copy=False).set_axis(layout.names, axis="columns")
    return frame.iloc[:, 1:] if layout.row_names else frame


def _joined(parts: Sequence[Any]) -> Any:
    """One column's blocks. Where some are text, the numbers of the others stay numbers among it."""
    if len({part.dtype for part in parts}) > 1:
        parts = [part if part.dtype == object else _as_objects(part) for part in parts]
    return np.concatenate(parts) if len(parts) > 1 else parts[0]


def _as_objects(numbers: Any) -> Any:
    return np.array([None if x != x else int(x) if x.is_integer() else x for x in numbers.tolist()], object)


def find_layout(
    file: TextFile, findings: Findings, records: HeaderTest | None = None, fewest_columns: int = 2
) -> Layout:
    origin, top = str(file.path), file.first_lines(TOP_ROWS)
    if top and ("\0" in top[0] or top[0].startswith(("%PDF", "{\\rtf", "<?xml", "<html", "<!DOCTYPE", "<table"))):
        raise InputError(f"{origin} does not hold a table as text. Give {FORMATS}.")
    stated = _STATED.fullmatch(top[0]) if top else None
    top = ["\n", *top[1:]] if stated else top
    findings.separator = separator = stated[1] if stated else _separator(top, spaces=fewest_columns > 1 and not records)
    if backslashes := '\\"' in "".join(top) and not _quotes_fit(top, separator):
        top = [line.replace('\\"', '""') for line in top]
    reader = _reader(top, separator, strict=False)
    ends, rows = [], []
    for row in reader:
        ends.append(reader.line_num)
        rows.append(list(map(str.strip, row)))
    names, header, first_row = find_heading(rows, origin, findings, records)
    if len(names) < fewest_columns:
        raise InputError(
            f"{origin} starts with {names[0][:60]!r}, not with several column names. "
            "Cells must be separated by commas, semicolons, tabs, bars or spaces."
        )
    if len(names) > limits.MOST_CELLS_IN_A_LINE or sum(map(bool, names)) > limits.MOST_COLUMNS:
        raise limits.too_wide(origin, len(names))
    body = list(filter(any, rows[first_row:]))
    names = _fitted(names, max(map(len, body), default=len(names)), separator)
    quoted = top[ends[header] - 1].startswith('"')
    if row_names := not records and (quoted or separator != ",") and _have_row_names(body[: TOP_ROWS // 2], len(names)):
        names = ["", *names]
        findings.notes.append("The rows have one cell more than the header, so the first was taken for the row's name.")
    first_rows = [row for row in body if len(row) == len(names)]
    return Layout(origin, separator, names, ends[first_row - 1], first_rows, bool(records), row_names, backslashes)


def _fitted(names: list[str], width: int, separator: str) -> list[str]:
    """Without the cells that only the header has: a separator at its end, or the # that numpy puts before it."""
    if separator == " " and names[0] == "#" and len(names) == width + 1:
        return names[1:]
    return names if any(names[width:]) else names[:width]


def _have_row_names(rows: list[list[str]], width: int) -> bool:
    """R's write.table starts each row with a name of its own, and leaves that out of the header."""
    longer = bool(rows) and all(len(row) == width + 1 for row in rows) and any(row[-1] for row in rows)
    return longer and len({row[0] for row in rows}) == len(rows) > 1


def _separator(top: list[str], spaces: bool) -> str:
    """The one that splits the most lines, and splits them alike, with no quote left inside a cell."""

    def merit(separator: str) -> float:
        rows = [row for row in _reader(top, separator, strict=False) if len(row) > 1]
        alike = max(Counter(map(len, rows)).values(), default=0)
        return (len(rows) + alike) / (1 if _quotes_fit(top, separator) else 3) - sum(
            '"' in "".join(row) for row in rows
        ) / 2

    whole = "".join(top)
    present = [x for x in SEPARATORS if x in whole]
    if spaces and 2 * max(map(whole.count, SEPARATORS)) < len(top) and merit(" ") > 1.4 * len(top):
        return " "
    return max(present, key=merit) if len(present) > 1 else next(iter(present), ",")


def _quotes_fit(top: list[str], separator: str) -> bool:
    """The lines may end within a quoted cell."""
    reader = _reader([*top, "\n"], separator, strict=True)
    try:
        return all(row is not None for row in reader)
    except csv.Error:
        return reader.line_num > len(top)


def _reader(lines: Iterable[str], separator: str, strict: bool) -> Any:
    """Spaces around a quoted cell are allowed."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.LONGEST_LINE))
    quoted = re.compile(rf'((?:^|(?<={re.escape(separator)})) *"(?:[^"]|"")*+") *')
    if separator == " ":
        lines = (line.strip(" \n") + "\n" for line in lines)
    else:
        lines = (quoted.sub(r"\1", line) if '" ' in line else line for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def read_blocks(
    blocks: Iterable[tuple[str, int, bool]], layout: Layout, findings: Findings, numbers: bool
) -> Iterator[tuple[list[Any], bool]]:
    """An array for each column of each block, and whether that is the last."""
    parser, width = None, len(layout.names)
    regular = not layout.records and width > 1 and layout.separator != " "
    for block, above, last in blocks:
        columns, block = None, block.replace('\\"', '""') if layout.backslashes else block
        if regular and len(block) > SMALL:
            parser = parser or BulkParser.of(layout.separator, layout.names, layout.first_rows, numbers, findings)
            columns = parser.columns(block, findings)
        if columns is None:
            cells = np.array([*_cells(io.StringIO(block), layout, findings, above, last)], object).reshape(-1, width)
            cells[cells == ""] = None
            columns = list(cells.T)
        yield columns, last


def _cells(
    lines: Iterable[str], layout: Layout, findings: Findings, lines_above: int, last: bool
) -> Iterator[list[str]]:
    """Each row's cells. A line of another length is refused, unless it is a comment or a note below the table."""
    reader, width = _reader(lines, layout.separator, strict=True), len(layout.names)
    line, count, after_blank = lines_above + 1, 0, False
    comments, notes, fault = [], [], None

    def refusal(reason: str) -> InputError:
        return InputError(f"{layout.origin}, line {line}: {reason}")

    try:
        for row in reader:
            if (
                len(row) != width
                and not any(map(str.strip, row[width:]))
                and (len(row) > width or layout.records or width == 1)
            ):
                row = (row + [""] * width)[:width] if any(row) or width == 1 else row
            if len(row) == width:
                if fault and any(row):
                    raise fault
                if layout.records and (count := count + width) > limits.MOST_RECORD_CELLS:
                    raise limits.too_many_records(layout.origin)
                after_blank = not any(row)
                yield row
            elif not any(map(str.strip, row)):
                after_blank = True
            elif is_comment(row):
                comments.append(row)
            else:
                fault = fault or refusal(_misfit(len(row), width, layout.separator))
                is_note = len(row) < width and (after_blank or len(row) == 1) and not is_number(row[0])
                if not (last and is_note):
                    raise fault
                notes.append(row)
            line = lines_above + reader.line_num + 1
    except csv.Error:
        raise refusal('a quote is not closed. Close it, and write a quote within a cell as "".') from None
    note_skipped(findings, comments, "of comment")
    note_skipped(findings, notes, "below the table")


def _misfit(cells: int, width: int, separator: str) -> str:
    if cells > width:
        return f"more cells than the header's {width}. A cell that holds {separator!r} needs quotes around it."
    return f"fewer cells than the header's {width}, so it is not known which are missing. The line may be cut short."
