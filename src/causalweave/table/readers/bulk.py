"""Reads a block of well-formed delimited text with pandas' parser, which is fast but does not say what is wrong."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from causalweave.table.cells import EMPTY
from causalweave.table.numbers import LOSSLESS, WrittenNumbers, may_be_codes
from causalweave.table.reading import Findings

_PLAIN = {mark: re.compile("(?ia)" + LOSSLESS.replace(r"\.", f"[{mark}]")) for mark in ".,"}
_EITHER_MARK = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_USUAL_MARKERS = ("NA", "NaN", "NULL")
_FEW_VALUES = 30
_EXACT: dict[str, Any] = (
    {"float_precision": "round_trip"} if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1) else {}
)
"""From 3.1 pandas rounds correctly by default."""


@dataclass(frozen=True)
class BulkParser:
    separator: str
    decimal: str
    types: dict[int, Any]
    """The type of each column that is not measurements."""
    markers: list[str]
    """The texts for a missing value to expect among measurements."""
    width: int

    @classmethod
    def of(
        cls, separator: str, names: Sequence[str], rows: Sequence[Sequence[str]], numbers: bool, findings: Findings
    ) -> "BulkParser":
        """With `numbers`, the columns that have plain measurements in the first `rows` will be floats.

        Codes stay text, and so does a column that may have either decimal mark, unless the table settles that.
        """
        types: dict[int, Any] = dict.fromkeys(range(len(names)), object)
        plain, markers = {}, set(_USUAL_MARKERS)
        for at, column in enumerate(map(dict.fromkeys, zip(*rows, strict=True))):
            cells = [cell for cell in column if cell.casefold() not in EMPTY]
            markers.update(column.keys() - cells)
            mark = "," if "," in (joined := "".join(cells)) else "." if "." in joined else ""
            if len(column) <= _FEW_VALUES:
                types[at] = "category"
            if not all(map(_PLAIN[mark or "."].fullmatch, cells)):
                findings.marks |= written.evidence(separator) if (written := WrittenNumbers.of(cells)) else set()
            elif numbers and (mark or len(column) > _FEW_VALUES):
                plain[at] = mark, next((x for x in cells if mark and mark in x and not _EITHER_MARK.fullmatch(x)), "")
                findings.marks.update(mark * bool(plain[at][1] and not may_be_codes(cells, mark, separator)))
        decimal = findings.decimal or "."
        for at, (mark, sure) in plain.items():
            if not mark or (mark == decimal and (sure or findings.decimal)):
                del types[at]
                if mark == "," and sure:
                    findings.examples.setdefault(names[at], (sure, sure.replace(",", ".")))
        return cls(separator, decimal, types, sorted(markers - {""}), len(names))

    def columns(self, block: str, findings: Findings) -> list[Any] | None:
        """An array for each column. None if a line may be irregular, as pandas fills a short one in silence."""
        if self.separator == self.decimal or "\0" in block:
            return None
        missing = {at: [""] if at in self.types else ["", *self.markers] for at in range(self.width)}
        try:
            frame = pd.read_csv(
                io.BytesIO(block.encode()),
                sep=self.separator,
                header=None,
                dtype=self.types,
                decimal=self.decimal,
                na_values=missing,
                keep_default_na=False,
                skipinitialspace=True,
                low_memory=False,
                **_EXACT,
            )
        except (ValueError, OverflowError, IndexError):
            return None
        columns = [_as_array(series) for _, series in frame.items()]
        if len(columns) != self.width or any(values is None for values in columns):
            return None
        if block.count(self.separator) - len(frame) * (self.width - 1) != self._quoted_separators(block, frame):
            return None
        if any(values.dtype.kind == "f" and np.isnan(values).any() for values in columns):
            edge = f'[^{re.escape(self.separator)}\\n" ]'
            spelt = ((x, f"{re.escape(x)}(?<!{edge}{re.escape(x)})(?!{edge})") for x in self.markers)
            findings.markers.update(
                x for x, pattern in spelt if x not in findings.markers and re.search(pattern, block)
            )
        return columns

    def _quoted_separators(self, block: str, frame: pd.DataFrame) -> int | None:
        """How many there are within cells. None if a cell holds a whole line, as after a quote that was left open."""
        total = 0
        for _, series in frame.items() if '"' in block else ():
            if series.dtype.kind == "O" and self.separator in "".join(map(str, series.dropna().unique().tolist())):
                for text, times in series.value_counts().items():
                    if "\n" in text and text.count(self.separator) >= self.width - 1:
                        return None
                    total += times * text.count(self.separator)
        return total


def _as_array(series: pd.Series) -> Any:
    """Floats, or text with None for an empty cell. None if pandas has lost how a cell was written."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        return np.array([*series.cat.categories.tolist(), None], object)[series.array.codes]
    if series.dtype.kind in "iuf":
        values = series.to_numpy(np.float64)
        return None if (np.abs(values) >= 1e15).any() else values
    return None if series.dtype.kind == "b" else series.to_numpy(object, na_value=None)
