"""Empties the cells that `--missing` names."""

from itertools import filterfalse
from math import isnan

import pandas as pd

from causalweave.formatting import as_number
from causalweave.table.cells import factorize, label
from causalweave.table.reading import Findings


def without_missing_codes(frame: pd.DataFrame, findings: Findings) -> pd.DataFrame:
    """A value counts in every column, and COLUMN=VALUE in one. A number matches however many zeros it ends in.

    Commas separate the values, so a point stands for a cell's comma, as in <0,5.
    """
    if not findings.missing:
        return frame
    items = [item.strip() for item in findings.missing.split(",")]
    frame = frame.copy(deep=False)
    for name in filter(None, frame.columns):
        own = {item.casefold().removeprefix(f"{name.casefold()}=") for item in items}
        numbers = set(filterfalse(isnan, map(as_number, own)))
        distinct = factorize(series := frame[name])[1].tolist()
        spelt = ((x, str(x).strip().casefold().replace(",", ".")) for x in distinct)
        if found := [x for x, text in spelt if text in own or as_number(str(x)) in numbers]:
            findings.markers.update(label(value).strip() for value in found)
            frame[name] = series.mask(series.isin(found))
    return frame
