"""Takes out the rows below the header that are not data: repeated headers, totals, statistics and footnotes."""

import re
from collections.abc import Iterable, Sequence
from itertools import product
from numbers import Real

import numpy as np
import pandas as pd

from causalweave.arrays import Floats
from causalweave.errors import InputError, listing
from causalweave.table.limits import FEWEST_ROWS
from causalweave.table.non_data_rows import is_totals_label, repeated_headers
from causalweave.table.readers.layout import is_number, is_word, note_skipped
from causalweave.table.reading import Findings

_TOTAL = r"(sub|grand )?total[es]?|totaal|summe|gesamt(ergebnis|summe)?|ergebnis|somme|suma|soma|итого?"
_TOTAL_IN_CJK = "[合集小総][計计]|汇总|总计"
_SUMMARY = re.compile(rf"(?i)({_TOTAL}|{_TOTAL_IN_CJK}|total g[eé]n[eé]ral|mean|average|avg|mittelwert|moyenne):?")
_STATISTIC = re.compile(
    r"(?i)(median|mode|min(imum)?|max(imum)?|range|n|count|var(iance)?|cv|s\.?[de]\.?m?"
    r"|st(an)?d?(ard)?\.? ?(dev(iation)?|err(or)?)?)\.?:?"
)
"""One of these alone may be a name or a state, as Max and SD are."""
_NAMES_A_TOTAL = re.compile(rf"(?i)\b({_TOTAL})\b|{_TOTAL_IN_CJK}")
_LAST_ROWS, _COLUMNS_CHECKED, _LABELS_CHECKED = 30, 8, 1000


def without_repeated_headers(frame: pd.DataFrame, origin: str, findings: Findings) -> pd.DataFrame:
    """With each goes what came with it when exports were joined: titles above, and units or questions below."""
    if rows := repeated_headers(frame, findings.written_names):
        findings.notes.append("Skipped the header where it comes again among the rows.")
    beside: dict[int, list[str]] = {}
    for row, step in product(rows, (-1, 1)):
        while 0 <= (row := row + step) < len(frame):
            if cells := [str(cell).strip() for cell in _filled(frame.iloc[row]).values()]:
                is_title = step < 0 and len(cells) == 1 and bool(cells[0]) and is_word(cells[0])
                if not is_title and len(cells) != findings.around_header.get(cells[0].removeprefix("\ufeff")):
                    break
                beside[row] = cells
    note_skipped(findings, list(beside.values()), "beside it")
    frame = _emptied(frame, [*rows, *beside])
    _refuse_another_header(frame, origin)
    return frame


def _refuse_another_header(frame: pd.DataFrame, origin: str) -> None:
    """A row that has most of the names, in columns that hold them nowhere else, starts an export with other columns."""
    names = set(filter(None, frame.columns))
    if len(names) < 2 or any(kind.kind != "O" for kind in frame.dtypes):
        return
    for row in np.flatnonzero(frame.iloc[:, 0].isin(names))[:_COLUMNS_CHECKED]:
        named = {at: cell for at, cell in _filled(frame.iloc[row]).items() if cell in names}
        if 2 * len(set(named.values())) > len(names) and all(_is_lone_word(frame, *x) for x in named.items()):
            raise InputError(
                f"{origin} has a second header among its rows ({listing(map(str, frame.iloc[row].dropna()))}), with "
                "other names or another order, so the rows below it do not fit the first. Give each part by itself."
            )


def _emptied(frame: pd.DataFrame, rows: Sequence[int]) -> pd.DataFrame:
    """They are not removed, so that the other rows keep their numbers."""
    if not rows:
        return frame
    return frame.mask(np.broadcast_to(np.isin(np.arange(len(frame)), rows)[:, None], frame.shape))


def without_footer(frame: pd.DataFrame, findings: Findings) -> pd.DataFrame:
    """Without the last rows that are labelled as totals or statistics, or that hold only a note."""
    frame = _without_second_table(frame, findings)
    footer, end = list[tuple[int, list[str]]](), len(frame)
    while end and frame.shape[1] > 1:
        for row in frame.iloc[max(0, end - _LAST_ROWS) : end].to_numpy(object)[::-1]:
            if cells := _filled(row):
                if not _is_footer(frame, end - 1, cells):
                    return _cut(frame, footer, findings)
                footer.insert(0, (end - 1, [str(cell).strip() for cell in cells.values()]))
            end -= 1
    return frame


def _filled(row: Iterable[object]) -> dict[int, object]:
    return {at: cell for at, cell in enumerate(row) if cell is not None and cell == cell != ""}


def _without_second_table(frame: pd.DataFrame, findings: Findings) -> pd.DataFrame:
    """Without a short one that has a gap above it and a header over each of its columns, such as a summary."""
    start = len(frame) - min(_LAST_ROWS, len(frame) // 4)
    rows, gap = list(map(_filled, frame.iloc[start:].to_numpy(object))), None
    for at, cells in enumerate(rows):
        if not cells and gap is None:
            gap = at
        elif len(cells) > 1:
            heads = {*next(filter(None, rows[at + 1 :]), {})} <= {*cells, min(cells) - 1}
            if gap is not None and heads and _has_words_for_numbers(frame, start + at, cells):
                note_skipped(findings, [list(map(str, row.values())) for row in rows[gap:]], "below the table")
                return frame.iloc[: start + gap]
            gap = None
    return frame


def _cut(frame: pd.DataFrame, footer: list[tuple[int, list[str]]], findings: Findings) -> pd.DataFrame:
    statistics = [len(cells) > 1 and bool(_STATISTIC.fullmatch(cells[0])) for _, cells in footer]
    if sum(statistics) == 1 and statistics[0]:
        footer = footer[1:]
    note_skipped(findings, [cells for _, cells in footer], "below the table")
    return frame.iloc[: footer[0][0]] if footer else frame


def _is_footer(frame: pd.DataFrame, row: int, cells: dict[int, object]) -> bool:
    label = str(cells[first := min(cells)]).strip()
    if len(cells) == 1 or is_totals_label(label) or _SUMMARY.fullmatch(label) or _STATISTIC.fullmatch(label):
        return _is_lone_word(frame, first, cells[first])
    return _has_words_for_numbers(frame, row, cells)


def _is_lone_word(frame: pd.DataFrame, column: int, cell: object) -> bool:
    return isinstance(cell, str) and is_word(cell.strip()) and frame.iloc[:, column].isin([cell]).sum() == 1


def _has_words_for_numbers(frame: pd.DataFrame, row: int, cells: dict[int, object]) -> bool:
    """Whether it holds only words that no other row has, and one of them where the rows above have numbers."""

    def holds_numbers(at: int) -> bool:
        above = frame.iloc[max(0, row - _LAST_ROWS) : row, at].dropna().tolist()
        return 2 * sum(isinstance(x, Real) or is_number(str(x).strip()) for x in above) > len(above)

    words = all(isinstance(cell, str) and is_word(cell.strip()) for cell in cells.values())
    return words and any(map(holds_numbers, cells)) and all(_is_lone_word(frame, *cell) for cell in cells.items())


def without_sums(frame: pd.DataFrame, findings: Findings) -> pd.DataFrame:
    """Without the totals that are known by their numbers: subtotals, and a first or last row under any label."""
    numeric = [at for at, kind in enumerate(frame.dtypes) if kind.kind == "f"][:_COLUMNS_CHECKED]
    numbers = frame.iloc[:, numeric].to_numpy(np.float64)
    if len(filled := np.flatnonzero(~np.isnan(numbers).all(axis=1))) <= FEWEST_ROWS:
        return frame
    if rows := _subtotals(frame, numbers):
        note_skipped(findings, [list(map(str, frame.iloc[row].dropna())) for row in rows], "of totals")
        return _emptied(frame, rows)
    sums, counts = np.nansum(numbers, axis=0), np.count_nonzero(np.nan_to_num(numbers), axis=0)
    for which, row in (("last", filled[-1]), ("first", filled[0])):
        own = numbers[row]
        expected = {"totals": sums - own}
        if row == filled[-1] > filled[-2] + 1:  # Without the gap above it, it may be the centre of an experiment.
            expected["means"] = sums / np.maximum(1, (~np.isnan(numbers)).sum(axis=0))
        for kind, values in expected.items():
            agree = np.isclose(own, values, rtol=1e-4, atol=0) & (counts > FEWEST_ROWS) & (own != 0)
            if 2 * agree.sum() > (~np.isnan(own)).sum():
                findings.notes.append(f"Skipped the {which} row, whose numbers are the {kind} of the others.")
                return frame.iloc[:row] if which == "last" else _emptied(frame, [row])
    return frame


def _subtotals(frame: pd.DataFrame, numbers: Floats) -> list[int]:
    """The rows with a label such as "North total", if in some column each sums its group or the whole table."""
    for at in [at for at, kind in enumerate(frame.dtypes) if kind.kind == "O"][:_COLUMNS_CHECKED]:
        labels = frame.iloc[:, at]
        ends = [*labels.iloc[:_LABELS_CHECKED].tolist(), *labels.iloc[-1:].tolist()]
        if not _NAMES_A_TOTAL.search("\n".join(map(str, ends))):
            continue
        named = labels.isin([x for x in labels.dropna().unique().tolist() if _NAMES_A_TOTAL.search(str(x))])
        rows, others = np.flatnonzero(named), np.nan_to_num(numbers) * ~named.to_numpy()[:, None]
        groups = np.diff(others.cumsum(axis=0)[[*rows, -1]], axis=0, prepend=0)
        above, below, whole = (np.isclose(numbers[rows], x, 1e-4, 0) for x in (groups[:-1], groups[1:], others.sum(0)))
        telling = np.abs(numbers[rows]).max(axis=0) > np.abs(others).max(axis=0)
        if (((above | whole).all(axis=0) | (below | whole).all(axis=0)) & telling).any():
            return rows.tolist()
    return []
