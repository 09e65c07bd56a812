"""Finds the header among titles, settings and rows of units, in a text file or a sheet alike.

DuckDB's sniffer cannot do this. It takes a spreadsheet's padded title for the header and decimal commas for
separators, and it skips all the rows above a ragged line.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, count
from statistics import median_low
from typing import NamedTuple, TypeAlias
from unicodedata import normalize

import numpy as np

from causalweave.errors import InputError, listing
from causalweave.formatting import counted
from causalweave.table.cells import EMPTY
from causalweave.table.non_data_rows import YEAR
from causalweave.table.number_forms import form_of_text
from causalweave.table.numbers import may_be_missing
from causalweave.table.reading import Findings

Rows: TypeAlias = Sequence[Sequence[str]]
HeaderTest: TypeAlias = Callable[[Sequence[str]], bool]
TOP_ROWS = 100
"""The header is looked for among this many rows."""
EMPTY_FILE = "is empty. It needs a header and at least one row."
NAME_THE_HEADER = "Give the line with the names as --header LINE, or --header 0 if there is none."
_ANOTHER_LINE = " If the names are on another line, give --header."
_RULE = re.compile("|[-=+:]{3,}")
_IMPORT_ID = '{"ImportId"'
"""How the cells start in the third row that Qualtrics writes."""
_TWO_ROWS = "The columns' names were joined from two rows."
_MOST_SUBHEADINGS = 3


class Heading(NamedTuple):
    names: list[str]
    header: int
    first_row: int
    """The positions of the header, and of the row after it and any subheadings."""


def settle_header(rows: Iterable[Iterable[str]], findings: Findings) -> None:
    """Take `--header`. One given for an earlier table is dropped if another row has more of that table's names."""
    findings.header = line = findings.named_header
    if line is not None and findings.source.given.header is None:
        known = [0, *(len(findings.source.names.intersection(map(str.strip, row))) for row in rows)]
        findings.header = line if sum(known[line : line + 1]) == max(known) else None


def find_heading(rows: Rows, origin: str, findings: Findings, records: HeaderTest | None = None) -> Heading:
    """`rows` are the first ones, as stripped text. In a file of `records`, that test knows the header."""
    if not (filled := [at for at, row in enumerate(rows) if any(row)]):
        raise InputError(f"{origin} {EMPTY_FILE}")
    if (line := findings.header) == 0:
        return _numbered(rows, filled, findings)
    if line:
        if line - 1 not in filled:
            raise InputError(f"{origin} has nothing on line {line}. {NAME_THE_HEADER}")
        findings.notes.append(f"The names were read from line {line} (--header).")
        filled = filled[filled.index(line - 1) :]
    body = [rows[at] for at in filled[len(filled) // 2 :]]
    if records:
        header = next((at for at in filled if records(rows[at])), filled[0])
    else:
        header = line - 1 if line else _header(rows, filled, body)
    if rows[header] in rows[header + 1 :]:  # In joined exports the subheadings come again too.
        body = [row for row in body if row not in rows[: header + 1 + _MOST_SUBHEADINGS]]
    guessed = not (records or line)
    names, above, last = list(rows[header]), rows[:header], header
    if guessed and above and _are_groups(above[-1]) and (joined := _under_groups(above[-1], names)) != names:
        names, above = joined, above[:-1]
        findings.notes.append(_TWO_ROWS)
    note_skipped(findings, above, "above the header", _ANOTHER_LINE * guessed)
    below = [] if records else [at for at in filled if at > header][:_MOST_SUBHEADINGS]
    for at in below:
        from_qualtrics = any(rows[later][0].startswith(_IMPORT_ID) for later in below if later >= at)
        if not (from_qualtrics or _is_subheading(rows[at], body)):
            break
        if last == header and _are_questions(rows[at], names):
            described = zip(names, rows[at], strict=False)
            findings.descriptions |= {normalize("NFC", name): " ".join(text.split()) for name, text in described}
            findings.notes.append("The row below the header was taken for descriptions of the columns.")
        elif at == header + 1 and not _is_ruled(rows[at]) and (joined := _over_parts(names, rows[at])) != names:
            names = joined
            findings.notes.append(_TWO_ROWS)
        else:
            note_skipped(findings, [rows[at]], "below the header", _ANOTHER_LINE * guessed)
        last = at
    findings.written_names = [cell for cell, name in zip(rows[header], names, strict=True) if name]
    around = (list(filter(None, rows[at])) for at in range(last + 1) if at != header)
    findings.around_header = {cells[0]: len(cells) for cells in around if cells}
    return Heading([normalize("NFC", name) for name in names], header, last + 1)


def _numbered(rows: Rows, filled: list[int], findings: Findings) -> Heading:
    """For a table with no header. The empty cells that end every row get no name."""
    first = next((at for at in filled if not is_comment(rows[at]) or has_number(rows[at][1:])), filled[0])
    note_skipped(findings, rows[:first], "of comment")
    findings.notes.append("There is no header (--header 0), so the columns are named column_1, column_2 and so on.")
    last = max(at for row in rows[first:] for at, cell in enumerate(row) if cell)
    names = [f"column_{at + 1}" * (at <= last) for at in range(max(map(len, rows[first:])))]
    return Heading(names, first, first)


def _are_groups(row: Sequence[str]) -> bool:
    return sum(map(bool, row)) > 1 and not is_comment(row)


def _spread(row: Sequence[str]) -> list[str]:
    """With each blank cell filled from its left, as a merged cell is saved."""
    return list(accumulate(row, lambda left, own: own or left, initial=""))[1:]


def _under_groups(groups: Sequence[str], names: list[str]) -> list[str]:
    """Names that repeat or are absent, completed by the row above."""
    if len(groups) != len(names):
        return names
    spans, times = _spread(groups), Counter(names)
    joined = [
        f"{span} {name}".strip() if name and times[name] > 1 else name or group
        for group, span, name in zip(groups, spans, names, strict=True)
    ]
    apart = len(set(joined) - {""}) == sum(map(bool, joined))
    return joined if apart and joined[1:] != names[1:] else names


def _over_parts(names: list[str], parts: Sequence[str]) -> list[str]:
    """Where a name spans several columns, the row below names each of them."""
    if len(parts) != len(names):
        return names
    spanned = [at > 0 and not name and bool(parts[at]) for at, name in enumerate(names)] + [False]
    spans, times = _spread(names), Counter(names)
    return [
        f"{span} {part}".strip() if spanned[at] or spanned[at + 1] or (name and times[name] > 1) else name
        for at, (name, span, part) in enumerate(zip(names, spans, parts, strict=True))
    ]


def _header(rows: Rows, filled: list[int], body: Rows) -> int:
    """The row above the data that names the most columns. Failing that, the first row that spans the table."""
    used = sorted({at for row in body for at, cell in enumerate(row) if cell})
    usual = median_low(sum(map(bool, row)) for row in body)

    def width(at: int) -> int:
        """A saved index has no name, and counts as if it had one."""
        first, *rest = (column < len(rows[at]) and bool(rows[at][column]) for column in used)
        return sum(rest) + (first or (bool(rest) and all(rest)))

    def has_words_for_numbers(at: int) -> bool:
        return any(is_word(cell) and _holds_numbers(body, column) for column, cell in enumerate(rows[at]))

    def merit(at: int) -> tuple[int, bool, bool, bool]:
        """A block of settings may be as wide as the table, and a blank line ends it."""
        names = list(filter(None, rows[at]))
        set_off = at > filled[0] and at - 1 not in filled and at + 1 in filled and has_words_for_numbers(at)
        first = rows[at] not in rows[:at]
        return width(at), not is_comment(rows[at]), set_off and first, len(set(names)) == len(names)

    def is_like_a_header(at: int) -> bool:
        """Although its names are numbers, such as wavelengths, or recur below it, as those of tick boxes do."""
        numbers = [int(cell) for cell in rows[at][1:] if cell.isdecimal()]
        rising = len(numbers) == width(at) - 1 > 2 and len(set(np.diff(numbers))) == 1 and numbers[0] < numbers[1]
        return width(at) == len(used) and (rising or has_words_for_numbers(at))

    def follows_the_header(at: int) -> bool:
        """Among text, a first row of rare words may be fuller than a header that leaves a column unnamed."""
        above = (other for other in candidates if other < at and not is_comment(rows[other]))
        if at - 1 not in filled or not any(2 * width(other) > len(used) for other in above):
            return False
        if has_words_for_numbers(at) or 3 * sum(_holds_numbers(body, column) for column in used) >= len(used):
            return False
        others = [row for row in rows[min(at, filled[len(filled) // 2]) :] if row != rows[at]]
        columns = [_column(others, column) for column in range(len(rows[at]))]
        recurs = any(cell in column for cell, column in zip(rows[at], columns, strict=True))
        return recurs or has_number(rows[at]) or not any(0 < 2 * len(set(x)) <= len(x) for x in columns)

    if len(used) == 1:
        return next((at for at in filled if not is_comment(rows[at])), filled[0])
    candidates, seen = [], []
    for at in filled:
        seen.append(at)
        if not _is_data(rows[at], rows[at + 1 :]):
            candidates.append(at)
        elif width(at) >= usual and not has_words_for_numbers(at):
            break
    candidates = [at for at in candidates if not follows_the_header(at)]
    if candidates and 2 * max(map(width, candidates)) <= len(used):
        candidates += list(filter(is_like_a_header, seen))[:1]
    if candidates and width(best := max(candidates, key=merit)) > 1:
        return best
    return next((at for at in filled if width(at) > 1), filled[0])


def _column(body: Rows, at: int) -> list[str]:
    return [row[at] for row in body if at < len(row) and row[at].casefold() not in EMPTY]


def _holds_numbers(body: Rows, at: int) -> bool:
    return bool(column := _column(body, at)) and all(map(is_number, column))


def _is_data(row: Sequence[str], below: Rows) -> bool:
    """Whether a third of its cells are numbers, other than years, or recur in their columns."""
    others = [other for other in below if other != row]
    cells = [(at, cell) for at, cell in enumerate(row) if cell]
    usual = sum(
        (is_number(cell) and not YEAR.fullmatch(cell)) or any(at < len(x) and x[at] == cell for x in others)
        for at, cell in cells
    )
    return 3 * usual >= len(cells)


def _is_subheading(row: Sequence[str], body: Rows) -> bool:
    """Whether it has words where the rows have numbers, and nothing in common with them, as a row of units has."""
    if _is_ruled(row):
        return True
    worded = numeric = 0
    for at, cell in enumerate(row):
        if is_number(cell) or (cell in _column(body, at) and cell != "-"):
            return False
        if _holds_numbers(body, at):
            numeric += 1
            worded += is_word(cell)
    return 0 < numeric <= 3 * worded or 2 * sum(" " in cell and cell.endswith("?") for cell in row) > len(row)


def _is_ruled(row: Sequence[str]) -> bool:
    return all(map(_RULE.fullmatch, row))


def _are_questions(row: Sequence[str], names: Sequence[str]) -> bool:
    """As a survey's export has them, below its short names."""
    return all(row[: len(names)]) and 2 * sum(" " in cell for cell in row) >= len(names)


def is_number(text: str) -> bool:
    form = form_of_text(text)
    return form is not None and not form.like_a_label


def has_number(cells: Iterable[str]) -> bool:
    return any(map(is_number, cells))


def is_word(text: str) -> bool:
    """Whether it is neither a number, a bound such as <5, nor a sign for a missing value."""
    return not (may_be_missing(text) or is_number(text) or text[0] in "<>")


def is_comment(row: Sequence[str]) -> bool:
    return bool(row) and row[0].startswith(("#", "//", "```"))


def note_skipped(findings: Findings, rows: Rows, where: str, advice: str = "") -> None:
    if texts := [text for row in rows if (text := ", ".join(filter(None, row)))]:
        start = " ".join(texts[0].split())
        start = start if len(start) <= 40 else start[:37] + "..."
        findings.notes.append(f"Skipped {counted(len(texts), 'line')} {where} ({start!r}).{advice}")


def numbered_apart(names: Sequence[str], origin: str, findings: Findings) -> list[str]:
    """A name that comes again, as after a database's join, gets a number."""
    taken, seen, apart, renamed = set(names), set(), [], []
    for name in names:
        if name and name in seen:
            if is_number(name) and not YEAR.fullmatch(name):
                raise InputError(
                    f"{origin} seems to have no header: its first row holds {name!r} twice. {NAME_THE_HEADER}"
                )
            renamed.append(name := next(new for n in count(2) if (new := f"{name}_{n}") not in taken))
        taken.add(name)
        seen.add(name)
        apart.append(name)
    if renamed:
        findings.notes.append(f"Columns with the name of an earlier one were numbered: {listing(renamed)}.")
    return apart
