"""Empties the cells that `--missing` names."""

import re

import pandas as pd

from causalweave.errors import listing
from causalweave.formatting import as_number
from causalweave.table.cells import factorize, label
from causalweave.table.reading import Findings


def without_missing_codes(frame: pd.DataFrame, findings: Findings) -> pd.DataFrame:
    """A value counts in every column, and COLUMN=VALUE in one. A number matches however many zeros it ends in.

    Commas separate the values, so a point stands for a cell's comma, as in <0,5.
    """
    if not findings.missing:
        return frame
    frame = frame.copy(deep=False)
    for name in filter(None, frame.columns):
        own = re.compile(rf"(?i)^{re.escape(name)} *= *")
        wanted = {item: _key(own.sub("", item)) for item in _items(findings.missing)}
        keys = set(wanted.values())
        distinct = factorize(series := frame[name])[1].tolist()
        if found := {x: key for x in distinct if (key := _key(str(x))) in keys}:
            findings.markers.update(label(value).strip() for value in found)
            findings.missing_found.update(item for item, key in wanted.items() if key in found.values())
            frame[name] = series.mask(series.isin(list(found)))
    return frame


def note_unused_codes(findings: Findings) -> None:
    """A misspelt value or column would otherwise leave the codes in the table with no word of it."""
    if unused := [x for x in _items(findings.source.given.missing or "") if x not in findings.missing_found]:
        findings.notes.append(f"No cell matches {listing(unused)} of --missing.")


def _items(missing: str) -> list[str]:
    return list(filter(None, map(str.strip, missing.split(","))))


def _key(text: str) -> str | float:
    number = as_number(text)
    return number if number == number else text.strip().casefold().replace(",", ".")
