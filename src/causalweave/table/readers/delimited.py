"""Reads CSV, TSV and other delimited text. `bulk` reads the rows of a large file faster, if they are well formed."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from math import inf
from pathlib import Path

import numpy as np
import pandas as pd

from causalweave.decoding import find_encoding
from causalweave.errors import InputError
from causalweave.table import limits
from causalweave.table.readers import bulk
from causalweave.table.readers.archives import is_packed, unpacked
from causalweave.table.readers.layout import TOP_ROWS, HeaderTest, find_heading, is_comment, is_number, note_skipped
from causalweave.table.reading import Findings

SEPARATORS = "\t;,|"
"""In order of preference: commas line up by chance in a file with decimal commas, and semicolons do not."""
FORMATS = "a CSV, TSV, Excel, Parquet, Feather, JSON, Stata, SPSS or SAS file"
SMALL = 500_000
"""A text of up to this many characters is read sooner than DuckDB starts."""
_BLOCK = 2**20
_STATED = re.compile(r'(?i)"?sep=(.)"?[,;\t]*\s*')
_LONG = f"is longer than {limits.LONGEST_LINE // 10**6} MB. Shorten it, or close a quote that was left open."


@dataclass(frozen=True)
class TextFile:
    path: Path
    member: str
    """Its name inside an archive."""
    encoding: str

    @classmethod
    def open(cls, path: Path, member: str, findings: Findings) -> "TextFile":
        given, earlier = findings.source.given.encoding, findings.source.earlier.encoding
        with unpacked(path, member) as (contents, _):
            blocks = islice(iter(partial(contents.read, _BLOCK), b""), limits.MOST_TEXT_BYTES // _BLOCK + 1)
            encoding = given or find_encoding(blocks, earlier)
        if not encoding.startswith("utf"):
            findings.encoding = encoding
            advice = "" if given else " If letters look wrong, give --encoding."
            findings.notes.append(f"The text was read as {encoding}.{advice}")
        return cls(path, member, encoding)

    def lines(
        self, most: float = inf, too_large: Callable[[object], InputError] = limits.too_much_text, whole: bool = False
    ) -> Iterator[str]:
        """With one kind of line end. A file of over `most` characters is refused. It may be a line `whole`."""
        longest = int(most) if whole else limits.LONGEST_LINE
        with unpacked(self.path, self.member) as (contents, _):
            text, size = io.TextIOWrapper(contents, self.encoding), 0
            try:
                for number, line in enumerate(iter(partial(text.readline, longest + 1), ""), start=1):
                    if (size := size + len(line)) > most:
                        raise too_large(self.path)
                    if len(line) > longest:
                        raise InputError(f"{self.path}, line {number}: it {_LONG}")
                    yield line.removeprefix("\ufeff").removesuffix("\x1a")
            except UnicodeError:
                raise InputError(
                    f"{self.path} is not {self.encoding} text throughout. Name its encoding with --encoding, such as "
                    f"cp1252 or utf-16. If it is not text, give {FORMATS}."
                ) from None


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


def read_delimited(
    file: TextFile, findings: Findings, records: HeaderTest | None, fewest_columns: int, numbers: bool
) -> pd.DataFrame:
    """The cells as text. With `numbers`, a large file's plain numbers are floats, for an eighth of the memory."""
    most = limits.MOST_RECORD_BYTES if records else limits.MOST_TEXT_BYTES
    too_large = limits.too_many_records if records else limits.too_much_text
    if not is_packed(file.path) and file.path.stat().st_size > most:
        raise too_large(file.path)
    layout = find_layout(file, findings, records, fewest_columns)

    def body() -> Iterator[str]:
        return islice(file.lines(most, too_large), layout.lines_above, None)

    return read_rows(body, layout, findings, numbers, layout.lines_above)


def find_layout(
    file: TextFile, findings: Findings, records: HeaderTest | None = None, fewest_columns: int = 2
) -> Layout:
    origin, top = str(file.path), _first_lines(file.lines())
    if top and ("\0" in top[0] or top[0].startswith(("%PDF", "{\\rtf", "<?xml", "<html", "<!DOCTYPE", "<table"))):
        raise InputError(f"{origin} does not hold a table as text. Give {FORMATS}.")
    stated = _STATED.fullmatch(top[0]) if top else None
    top = ["\n", *top[1:]] if stated else top
    findings.separator = separator = stated[1] if stated else _separator(top, spaces=fewest_columns > 1 and not records)
    reader = _reader(top, separator, strict=False)
    ends, rows = [], []
    for row in reader:
        ends.append(reader.line_num)  # type: ignore[attr-defined]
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
    quoted = top[ends[header] - 1].startswith('"')
    if not records and (quoted or separator != ",") and _have_row_names(body[: TOP_ROWS // 2], len(names)):
        names = ["", *names]
    return Layout(
        origin, separator, names, ends[first_row - 1], [x for x in body if len(x) == len(names)], bool(records)
    )


def _first_lines(lines: Iterator[str]) -> list[str]:
    top, wanted = [], TOP_ROWS
    for line in islice(lines, 100 * TOP_ROWS):
        top.append(line)
        if not (wanted := wanted - bool(line.strip())):
            break
    return top


def _have_row_names(rows: list[list[str]], width: int) -> bool:
    """R's write.table starts each row with a name of its own, and leaves that out of the header."""
    longer = bool(rows) and all(len(row) == width + 1 for row in rows) and any(row[-1] for row in rows)
    return longer and len({row[0] for row in rows}) == len(rows) > 1


def _separator(top: list[str], spaces: bool) -> str:
    """The one that splits the most lines, and splits them alike, with no quote left inside a cell."""

    def merit(separator: str) -> float:
        rows = [row for row in _reader(top, separator, strict=False) if len(row) > 1]
        alike = max(Counter(map(len, rows)).values(), default=0)
        return len(rows) + alike - sum('"' in "".join(row) for row in rows) / 2

    whole = "".join(top)
    present = [x for x in SEPARATORS if x in whole]
    if spaces and 2 * max(map(whole.count, SEPARATORS)) < len(top) and merit(" ") > 1.4 * len(top):
        return " "
    return max(present, key=merit) if len(present) > 1 else next(iter(present), ",")


def _reader(lines: Iterable[str], separator: str, strict: bool) -> Iterator[list[str]]:
    """Spaces around a quoted cell are allowed."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.LONGEST_LINE))
    padding = re.compile(rf'" +(?={re.escape(separator)}|$)')
    if separator == " ":
        lines = (line.strip(" \n") + "\n" for line in lines)
    else:
        lines = (padding.sub('"', line) if '" ' in line else line for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def read_rows(
    body: Callable[[], Iterable[str]],
    layout: Layout,
    findings: Findings,
    numbers: bool,
    lines_above: int,
    last: bool = True,
) -> pd.DataFrame:
    """Lines of data as a frame. `body` gives them afresh on each call, and `last` says that they end the file."""
    size, lines, start = 0, iter(body()), []
    while size <= SMALL and (line := next(lines, None)) is not None:
        size += len(line)
        start.append(line)
    if size > SMALL and not layout.records and len(layout.names) > 1 and layout.separator != " ":
        first_rows = layout.first_rows if numbers else []
        with suppress(bulk.IrregularError):
            return bulk.read_lines(chain(start, lines), layout.separator, layout.names, first_rows, findings)
    cells = np.array([*_cells(body() if size > SMALL else start, layout, findings, lines_above, last)], object)
    cells[cells == ""] = None
    return pd.DataFrame(cells.reshape(-1, len(layout.names)), columns=layout.names, dtype=object)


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
            line = lines_above + reader.line_num + 1  # type: ignore[attr-defined]
    except csv.Error:
        raise refusal('a quote is not closed. Close it, and write a quote within a cell as "".') from None
    note_skipped(findings, comments, "of comment")
    note_skipped(findings, notes, "below the table")


def _misfit(cells: int, width: int, separator: str) -> str:
    if cells > width:
        return f"more cells than the header's {width}. A cell that holds {separator!r} needs quotes around it."
    return f"fewer cells than the header's {width}, so it is not known which are missing. The line may be cut short."
