"""Splits delimited text line by line, and decides what a line of another length than the header is."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from causalweave.errors import InputError
from causalweave.formatting import counted
from causalweave.table import limits
from causalweave.table.numbers import may_be_missing
from causalweave.table.readers.layout import is_comment, is_number, is_word, note_skipped
from causalweave.table.reading import Findings

WRAPPED = "Lines that were quoted as a whole were split into their cells."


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
    """Whether it may have been typed by hand, so that a line that stops short needs no remark."""
    row_names: bool
    """Whether the first cell of each row is its name, for which `names` has a blank."""
    backslashes: bool
    """Whether a quote within a cell follows a backslash, as R and MySQL write it, and is not doubled."""
    wrapped: bool
    """Whether most lines are quoted as a whole."""


def row_reader(lines: Iterable[str], separator: str, strict: bool) -> Any:
    """Spaces around a quoted cell are allowed."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.LONGEST_LINE))
    quoted = re.compile(rf'((?:^|(?<={re.escape(separator)})) *"(?:[^"]|"")*+") *')
    if separator == " ":
        lines = (line.strip(" \n") + "\n" for line in lines)
    else:
        lines = (quoted.sub(r"\1", line) if '" ' in line else line for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


@dataclass
class LineParser:
    """Reads the blocks of one file in turn."""

    layout: Layout
    findings: Findings
    full: bool = False
    """Whether some line has had every cell."""
    short: int = 0
    first_short: int = 0
    """How many lines were filled up with empty cells, and the number of the first."""

    def rows(self, block: str, lines_above: int, last: bool) -> Iterator[list[str]]:
        """Each row's cells, without comments and the short lines of notes below the table."""
        width, after_blank, count = len(self.layout.names), False, 0
        comments, notes = [], dict[int, list[str]]()
        unended = lines_above + block.count("\n") + 1
        for line, row in self._split(block, lines_above):
            if len(row) != width:
                may_stop = len(row) > width or self.layout.records or width == 1
                if may_stop and not any(map(str.strip, row[width:])) and (any(row) or width == 1):
                    row = (row + [""] * width)[:width]
                elif not any(map(str.strip, row)):
                    after_blank = True
                    continue
                elif is_comment(row) and (len(row) > width or not self._has_measurements(row)):
                    comments.append(row)
                    continue
                elif len(row) > width:
                    raise self._refusal(
                        line,
                        f"more cells than the header's {width}. A cell that holds {self.layout.separator!r} needs "
                        "quotes around it. If the names are on another line, give --header.",
                    )
                elif last and self._is_note(row, after_blank, notes.values()):
                    notes[line] = row
                    continue
            after_blank = not any(row)
            if notes and not after_blank:
                yield from [self._filled_up(*note) for note in notes.items()]
                notes.clear()
            if len(row) == width:
                self.full = self.full or not after_blank
            elif line == unended and not self.short:
                raise self._misfit(line, "and no line end. The file seems to have been cut off.")
            else:
                row = self._filled_up(line, row)
            if self.layout.records and (count := count + width) > limits.MOST_RECORD_CELLS:
                raise limits.too_many_records(self.layout.origin)
            yield row
        note_skipped(self.findings, comments, "of comment")
        note_skipped(self.findings, list(notes.values()), "below the table")

    def note_short_lines(self) -> None:
        """Call it after the last block."""
        if not self.short:
            return
        if not self.full and self.findings.header is None:
            raise self._misfit(
                self.first_short,
                "as in every line. A name may hold the separator. If the last columns are just empty, or the names are "
                "on another line, give the header's line as --header.",
            )
        self.findings.notes.append(
            f"The last cells were absent from {counted(self.short, 'line')} (first from line {self.first_short:,}), "
            "and were read as missing."
        )

    def _split(self, block: str, lines_above: int) -> Iterator[tuple[int, list[str]]]:
        """Each row, with the number of its first line."""
        separator, width = self.layout.separator, len(self.layout.names)
        reader, line = row_reader(io.StringIO(block), separator, strict=True), lines_above + 1
        try:
            for row in reader:
                if len(row) == 1 < width and separator in row[0] and separator != " " and "\n" not in row[0]:
                    inner = next(row_reader(row, separator, strict=False))
                    if self.layout.wrapped or len(inner) == width:
                        row = inner
                        self.findings.notes += [WRAPPED] * (WRAPPED not in self.findings.notes)
                yield line, row
                line = lines_above + reader.line_num + 1
        except csv.Error:
            raise self._refusal(
                line, 'a quote is not closed. Close it, and write a quote within a cell as "".'
            ) from None

    @cached_property
    def _numeric(self) -> dict[int, bool]:
        """For each column whose first rows are all numbers or all words, whether they are numbers."""
        columns = ([x for x in cells if not may_be_missing(x)] for cells in zip(*self.layout.first_rows, strict=True))
        kinds = {at: set(map(is_number, cells)) for at, cells in enumerate(columns) if len(cells) >= limits.FEWEST_ROWS}
        return {at: True in kind for at, kind in kinds.items() if len(kind) == 1}

    def _has_measurements(self, row: list[str]) -> bool:
        """Whether it has a number in most columns of numbers."""
        numbers = sum(self._numeric.get(at, False) and is_number(cell.strip()) for at, cell in enumerate(row))
        return 2 * numbers > sum(self._numeric.values())

    def _is_note(self, row: list[str], after_blank: bool, notes: Iterable[list[str]]) -> bool:
        """A lone text, or a line after a gap that has few numbers or is under a header of its own."""
        if is_number(row[0]) or len(row) == 1:
            return not is_number(row[0])
        return after_blank and (not self._has_measurements(row) or any(len(note) >= len(row) for note in notes))

    def _filled_up(self, line: int, row: list[str]) -> list[str]:
        """Unless a cell seems to be absent from the middle: spaces leave no trace of one, or the last is misplaced."""
        end, numeric = row[-1].strip(), self._numeric.get(len(row) - 1) if len(row) > 1 else None
        misplaced = is_word(end) and not self.findings.missing if numeric else numeric is False and is_number(end)
        if misplaced or self.layout.separator == " ":
            raise self._misfit(line, "and it is not known which are missing.")
        self.short, self.first_short = self.short + 1, self.first_short or line
        return row + [""] * (len(self.layout.names) - len(row))

    def _misfit(self, line: int, cause: str) -> InputError:
        return self._refusal(line, f"fewer cells than the header's {len(self.layout.names)}, {cause}")

    def _refusal(self, line: int, reason: str) -> InputError:
        return InputError(f"{self.layout.origin}, line {line}: {reason}")
