"""Reads CSV, TSV and other delimited text. `bulk` reads a large block of it faster, if that is well formed."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from causalweave.errors import InputError
from causalweave.table import limits
from causalweave.table.readers.bulk import BulkParser
from causalweave.table.readers.layout import TOP_ROWS, HeaderTest, find_heading, note_skipped, settle_header
from causalweave.table.readers.lines import WRAPPED, Layout, LineParser, row_reader
from causalweave.table.readers.text_file import FORMATS, TextFile
from causalweave.table.reading import Findings

SEPARATORS = "\t;,|"
"""In order of preference: commas line up by chance in a file with decimal commas, and semicolons do not."""
SMALL = 50_000
"""A block of up to this many characters is read line by line."""
_BLOCK, _BLOCK_PER_COLUMN = 2**24, 2**16
"""A wide file gets larger blocks, since each column of each block has a fixed cost."""
_STATED = re.compile(r'(?i)"?sep=(.)"?[,;\t]*\s*')
_MARKUP = re.compile(r"(?i)\s*(<(\?xml|!doctype|!--|html|head|meta|style|body|div|table)(?!\w)|MIME-Version:)")
_WHOLE_LINE = re.compile(r'"((?:[^"]|"")*+)"\n?')
_QUOTED_CELL = re.compile(r'^"""|[\t;,|]""')
_FORMULA = re.compile(r'(?<![^\t;,|\n])(?:=("[^"\n]*")|"="("[^"\n]*")"")(?![^\t;,|\n])')
"""A cell such as ="007", by which an export stops a spreadsheet from dropping the zeros."""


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
    origin, top = str(file.path), file.first_lines(TOP_ROWS + (findings.named_header or 0))
    if _MARKUP.match(next(filter(str.strip, top), "")):
        raise InputError(
            f"{origin} is a web page (HTML) or XML, as some systems export under the name .xls. That is not read. "
            "Open it in a spreadsheet program, and save it as xlsx or CSV."
        )
    if top and ("\0" in top[0] or top[0].startswith(("%PDF", "{\\rtf"))):
        raise InputError(f"{origin} does not hold a table as text. Give {FORMATS}.")
    stated = _STATED.fullmatch(top[0]) if top else None
    top = ["\n", *top[1:]] if stated else top
    settle_header((re.split('[\t;,|"]', line) for line in top), findings)
    if findings.header:  # The lines above it must not decide the separator, or leave a quote open.
        above = top[: findings.header - 1]
        note_skipped(findings, [[line.strip("\t;,| \n")] for line in above], "above the header")
        top = ["\n"] * len(above) + top[len(above) :]
    top, wrapped = _unwrapped([_without_formulas(line, findings) for line in top], findings, fewest_columns)
    findings.separator = separator = stated[1] if stated else _separator(top, spaces=fewest_columns > 1 and not records)
    if backslashes := '\\"' in "".join(top) and not _quotes_fit(top, separator):
        top = [line.replace('\\"', '""') for line in top]
    reader = row_reader(top, separator, strict=False)
    ends, rows = [], []
    for row in reader:
        ends.append(reader.line_num)
        rows.append(list(map(str.strip, row)))
    names, header, first_row = find_heading(rows, origin, findings, records)
    if len(names) < fewest_columns:
        raise InputError(
            f"{origin} starts with {names[0][:60]!r}, not with several column names. "
            "Cells must be separated by commas, semicolons, tabs, bars or spaces. Below a title, give --header LINE."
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
    lines_above = [0, *ends][first_row]
    return Layout(origin, separator, names, lines_above, first_rows, bool(records), row_names, backslashes, wrapped)


def _without_formulas(text: str, findings: Findings) -> str:
    if "=" in text and '="' in text and (plain := _FORMULA.sub(r"\1\2", text)) != text:
        findings.notes.append('Cells such as ="45" were read as what stands between the quotes.')
        return plain
    return text


def _unwrapped(top: list[str], findings: Findings, fewest_columns: int) -> tuple[list[str], bool]:
    """Without the quotes around whole lines, and whether most had them.

    Excel adds them after it has read a file into one column: to every line, or only to those with a quoted cell.
    """
    whole = {at: x[1] for at, line in enumerate(top) if (x := _WHOLE_LINE.fullmatch(line)) and {*x[1]} & {*SEPARATORS}}
    most = 2 * len(whole) > sum(map(bool, map(str.strip, top))) and (fewest_columns > 1 or 0 in whole)
    inner = {at: text.replace('""', '"') + "\n" for at, text in whole.items() if most or _QUOTED_CELL.search(top[at])}
    findings.notes += [WRAPPED] * bool(inner)
    return [inner.get(at, line) for at, line in enumerate(top)], most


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
        rows = [row for row in row_reader(top, separator, strict=False) if len(row) > 1]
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
    reader = row_reader([*top, "\n"], separator, strict=True)
    try:
        return all(row is not None for row in reader)
    except csv.Error:
        return reader.line_num > len(top)


def read_blocks(
    blocks: Iterable[tuple[str, int, bool]], layout: Layout, findings: Findings, numbers: bool
) -> Iterator[tuple[list[Any], bool]]:
    """An array for each column of each block, and whether that is the last."""
    parser, by_line, width = None, LineParser(layout, findings), len(layout.names)
    regular = not layout.records and width > 1 and layout.separator != " " and not layout.wrapped
    for block, above, last in blocks:
        columns, block = None, block.replace('\\"', '""') if layout.backslashes else block
        block = _without_formulas(block, findings)
        if regular and len(block) > SMALL:
            parser = parser or BulkParser.of(layout.separator, layout.names, layout.first_rows, numbers, findings)
            columns = parser.columns(block, findings)
            by_line.full |= columns is not None
        if columns is None:
            cells = np.array([*by_line.rows(block, above, last)], object).reshape(-1, width)
            cells[cells == ""] = None
            columns = list(cells.T)
        if last:
            by_line.note_short_lines()
        yield columns, last
