"""Turns numbers as people write them into plain ones, a column at a time, with one decimal mark for the table."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from causalweave.errors import InputError
from causalweave.formatting import as_number
from causalweave.table.cells import EMPTY, factorize
from causalweave.table.limits import FEW_NUMBERS
from causalweave.table.number_forms import BETWEEN, Form, form_of, form_of_text, is_money, shapes, tidied
from causalweave.table.reading import Findings

LOSSLESS = r"-?((0|[1-9]\d{0,14})(\.\d+)?|\.\d+)|-?\d(\.\d+)?e(-\d+|\+?0?\d)"
"""The numbers that lose nothing as floats: not a code such as 007, nor an ID with many digits."""
_LOSSLESS = re.compile(LOSSLESS, re.IGNORECASE | re.ASCII)
_NO_NUMBER = re.compile(r"(?i)[-—_*.:…]+|n[./]?[adr]\.?|none|nil|missing|unknown|k\.?a\.?|#+")
"""These mean a missing value in a column of measurements. Elsewhere they may be categories."""
_ACCOUNTING_ZERO = re.compile(r" *([$€£¥₹] *- *|- *[$€£¥₹] *|-  +)")
_FIRST_CELLS, _FEW_CODES = 12, 25
_DIGIT = re.compile(r"\d")


@dataclass(frozen=True)
class WrittenNumbers:
    """The distinct cells of a column that holds numbers, some of them as text."""

    cells: list[Any]
    texts: list[str]
    """Tidied, and empty for a cell that is not text."""
    forms: list[Form | None]
    measurements: bool
    """Whether they are too many to be categories, or the column is known to be continuous."""

    @classmethod
    def of(cls, cells: list[Any], measured: bool = False) -> "WrittenNumbers | None":
        """None for a column of anything else. A few strays among measurements are allowed, and refused later."""
        joined = tidied(BETWEEN.join([cell.strip() if isinstance(cell, str) else "" for cell in cells]))
        texts, outlines = joined.split(BETWEEN), shapes(joined)
        known = {shape: form_of(shape) for shape in set(outlines)}
        forms = list(map(known.__getitem__, outlines))
        rest = [(cell, text) for cell, text, form in zip(cells, texts, forms, strict=False) if form is None]
        count = len(cells) - len(rest) + sum(isinstance(cell, Real) for cell, _ in rest)
        found = cls(cells, texts, forms, measured or count > FEW_NUMBERS)
        strays = sum(text.casefold() not in EMPTY and not _ACCOUNTING_ZERO.fullmatch(str(x)) for x, text in rest)
        if len(texts) != len(cells) or not count or not found._has_one_unit():
            return None
        if found.measurements:
            return found if strays <= max(3, count / 4) else None
        return None if strays or any(form.like_a_label for form in found.kinds) else found

    @cached_property
    def kinds(self) -> list[Form]:
        return list({id(form): form for form in self.forms if form}.values())

    @property
    def unit(self) -> str:
        return max((form.unit for form in self.kinds), default="")

    def _has_one_unit(self) -> bool:
        """A bare number beside 5k or 50% may be on another scale. Beside a price it is a price."""
        units = {form.unit for form in self.kinds}
        if len(units) < 2 or len(units - {""}) > 1:
            return len(units) < 2
        if self.unit != "%" and not self.unit.isalpha():
            return True
        return all(form.unit or as_number(text) == 0 for text, form in zip(self.texts, self.forms, strict=True) if form)

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks of the cells that can be read in only one way."""
        return {form.marks for form in self.kinds if len(form.marks) == 1}

    def evidence(self, separator: str) -> set[str]:
        """The marks that speak for the whole table."""
        return {mark for mark in self.marks if not may_be_codes(self.texts, mark, separator)}

    @property
    def ambiguous(self) -> bool:
        return len(self.marks) != 1 and any(len(form.marks) == 2 for form in self.kinds)

    def either_way(self) -> list[str]:
        return [text for text, form in zip(self.texts, self.forms, strict=True) if form and len(form.marks) == 2]

    def likely_mark(self) -> str | None:
        """For an ambiguous column. No program writes both 950 and 1.020 with decimals, nor a comma for cents of $."""
        either = self.either_way()
        other = "." if "," in either[0] else ","
        hundreds = sum(bool(re.fullmatch(r"\D*[1-9]\d\d\D*", text)) for text in self.texts)
        padded = any(re.search(r"0\D*$", text) for text in either)
        return other if (hundreds >= 3 and padded) or (other == "." and self.unit in ("$", "£")) else None

    def plain(self, name: str, mark: str | None, findings: Findings) -> list[Any]:
        """The cells with each number as plain text, and None for a missing value. Without a `mark`, 1,250 stays."""
        mark, cells = min(self.marks) if len(self.marks) == 1 else mark, []
        for cell, text, form in zip(self.cells, self.texts, self.forms, strict=True):
            if form is None:
                cells.append(self._not_a_number(cell, text, findings))
            elif form.plain and (mark != "," or len(form.marks) < 2):
                cells.append(text)
            elif mark is None and len(form.marks) == 2 and "," in text:
                cells.append(cell)
            else:
                cells.append(number := form.number(text, form.marks if len(form.marks) == 1 else mark or "."))
                shown = findings.examples.setdefault(name, (text, number))
                if len(text) - len(number) > len(shown[0]) - len(shown[1]):
                    findings.examples[name] = text, number
        if self.unit:
            text = next(text for text, form in zip(self.texts, self.forms, strict=True) if form and form.unit)
            findings.units[name] = text[shapes(text)[0].index(self.unit) :][: len(self.unit)]
        return cells

    def _not_a_number(self, cell: Any, text: str, findings: Findings) -> Any:
        if not isinstance(cell, str):
            return cell
        if _ACCOUNTING_ZERO.fullmatch(cell):
            return "0"
        if text.casefold() in EMPTY or (self.measurements and _NO_NUMBER.fullmatch(text)):
            findings.markers.update(filter(None, [cell.strip()]))
            return None
        return cell


def with_plain_numbers(
    frame: pd.DataFrame, origin: str, findings: Findings, floats: bool = True, verbatim: Collection[str] = ()
) -> pd.DataFrame:
    """The frame with its columns of written numbers as floats, where that loses nothing, or else as plain text."""
    found, verbatim = {}, {*verbatim, *findings.source.labels}
    measured = {*findings.units, *findings.source.measurements}
    texts = [at for at, x in enumerate(frame.dtypes) if x.kind in "OU" and not isinstance(x, pd.CategoricalDtype)]
    first = frame.iloc[:_FIRST_CELLS].iloc[:, texts].to_numpy(object).T.tolist() if texts else []
    for at, name, cells in zip(texts, frame.columns[texts], first, strict=True):
        if name and name not in verbatim and _may_hold_numbers(cells):
            codes, distinct = factorize(frame[name])
            if written := WrittenNumbers.of(distinct.tolist(), name in measured):
                found[at] = name, codes, written
                findings.marks |= written.evidence(findings.separator)
    if not found:
        return frame
    if findings.decimal is None and not findings.marks:
        findings.marks |= {mark for *_, own in found.values() if own.ambiguous and (mark := own.likely_mark())}
    columns = {at: series for at, (_, series) in enumerate(frame.items())}
    for at, (name, codes, written) in found.items():
        if findings.decimal == "." and written.marks == {","} and not written.evidence(findings.separator):
            continue
        if written.ambiguous and findings.decimal is None:
            text = written.either_way()[0]
            if findings.separator == ";" or is_money(written.unit.strip("$£")):
                raise InputError(f"{origin}, column {name!r}: {either_mark(text)}")
            if "," not in text and not findings.unsettled:
                findings.unsettled = f"{text!r} in {name!r}"
        cells = written.plain(name, findings.decimal, findings)
        values = _as_floats(cells) if floats else None
        values = (np.array([*cells, None], object) if values is None else values)[codes]
        columns[at] = pd.Series(values, frame.index, values.dtype, copy=False)
    return pd.DataFrame(columns, copy=False).set_axis(frame.columns, axis="columns")


def may_be_codes(texts: Collection[str], mark: str, separator: str) -> bool:
    """Whether a few values such as 1,3 may be ticked boxes or versions, as the file's separator suits another mark."""
    unusual = separator != "" and (mark == ",") != (separator == ";")
    return unusual and len(texts) <= _FEW_CODES and not any(text.startswith(f"0{mark}") for text in texts)


def either_mark(text: str) -> str:
    """The message about a number such as 1,250."""
    mark, other = ",." if "," in text else ".,"
    return (
        f"{text!r} has a {'comma' if mark == ',' else 'point'} for either decimals or thousands, and the table does "
        f'not show which. Give --decimal "{mark}" for decimals, or --decimal "{other}" for thousands.'
    )


def _may_hold_numbers(first: list[Any]) -> bool:
    """A glance at a column's first cells, so that one of words is not read twice."""
    texts = {cell for cell in first if isinstance(cell, str)}
    if any(map(_is_written_number, texts)) or all(map(may_be_missing, texts)):
        return True
    return any(type(cell) in (int, float) and cell == cell for cell in first)


def _is_written_number(text: str) -> bool:
    return bool(_DIGIT.search(text) and form_of_text(text.strip()))


def may_be_missing(text: str) -> bool:
    return text.strip().casefold() in EMPTY or bool(_NO_NUMBER.fullmatch(text.strip()))


def _as_floats(cells: list[Any]) -> Any:
    """With NaN at the end. None unless every cell is missing or a lossless number."""
    if not all(map(_LOSSLESS.fullmatch, [str(cell) for cell in cells if cell is not None])):
        return None
    return np.array([np.nan if cell is None else float(cell) for cell in (*cells, None)])


def read_numbers(texts: Sequence[str]) -> list[float]:
    """Each text by itself as a number, with NaN for one that is none or is ambiguous."""
    numbers = []
    for text in (tidied(text.strip()) for text in texts):
        form = form_of_text(text)
        readable = form and (len(form.marks) < 2 or "," not in text)
        numbers.append(float(form.number(text, form.marks[:1] or ".")) if form and readable else as_number(text))
    return numbers
