"""Finds the header among titles, settings and rows of units, in a text file or a sheet alike.

DuckDB's sniffer cannot do this. It takes a spreadsheet's padded title for the header and decimal commas for
separators, and it skips all the rows above a ragged line.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import accumulate, count
from statistics import median_low
from typing import NamedTuple, TypeAlias
from unicodedata import normalize

import numpy as np

from causalweave.errors import InputError, listing
from causalweave.formatting import counted
from causalweave.table.cells import EMPTY
from causalweave.table.number_forms import form_of_text
from causalweave.table.numbers import may_be_missing
from causalweave.table.reading import Findings

Rows: TypeAlias = Sequence[Sequence[str]]
HeaderTest: TypeAlias = Callable[[Sequence[str]], bool]
TOP_ROWS = 100
"""The header is looked for among this many rows."""
EMPTY_FILE = "is empty. It needs a header and at least one row."
_YEAR = re.compile(r"(19|20)\d\d")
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


def find_heading(rows: Rows, origin: str, findings: Findings, records: HeaderTest | None = None) -> Heading:
    """`rows` are the first ones, as stripped text. In a file of `records`, that test knows the header."""
    if not (filled := [at for at, row in enumerate(rows) if any(row)]):
        raise InputError(f"{origin} {EMPTY_FILE}")
    body = [rows[at] for at in filled[len(filled) // 2 :]]
    header = next((at for at in filled if records(rows[at])), filled[0]) if records else _header(rows, filled, body)
    names, above, last = list(rows[header]), rows[:header], header
    if not records and above and _are_groups(above[-1]) and (joined := _under_groups(above[-1], names)) != names:
        names, above = joined, above[:-1]
        findings.notes.append(_TWO_ROWS)
    note_skipped(findings, above, "above the header")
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
            note_skipped(findings, [rows[at]], "below the header")
        last = at
    return Heading([normalize("NFC", name) for name in names], header, last + 1)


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

    if len(used) == 1:
        return next((at for at in filled if not is_comment(rows[at])), filled[0])
    candidates, seen = [], []
    for at in filled:
        seen.append(at)
        if not _is_data(rows[at], rows[at + 1 :]):
            candidates.append(at)
        elif width(at) >= usual and not has_words_for_numbers(at):
            break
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
        (is_number(cell) and not _YEAR.fullmatch(cell)) or any(at < len(x) and x[at] == cell for x in others)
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


def is_word(text: str) -> bool:
    """Whether it is neither a number, a bound such as <5, nor a sign for a missing value."""
    return not (may_be_missing(text) or is_number(text) or text[0] in "<>")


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
