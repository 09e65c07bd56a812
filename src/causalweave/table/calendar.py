"""Recognises the columns that place a row in the calendar: its year, quarter, month, week or day."""

import re
from collections.abc import Sequence

from causalweave.spelling import name_words
from causalweave.table.table import Column

_RANGES = {"year": (1500, 2200), "quarter": (1, 4), "month": (0, 12), "week": (0, 53), "day": (0, 366)}
_UNITS = {unit: unit for unit in _RANGES} | {"yr": "year", "qtr": "quarter", "mnth": "month", "wk": "week"}
_UNITS |= {"fy": "year", "weekofyear": "week"} | dict.fromkeys(("weekday", "dayofweek", "dayofyear", "dow"), "day")
_QUALIFIERS = {"of", "the", "num", "number", "no", "name", "calendar", "fiscal", "iso", "date", "data", "report"}
_QUALIFIERS |= {"survey", "interview", "sample", "obs", "observation"}
_LABELS = re.compile(
    r"(?i)(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?"
    r"|(fy ?)?(\d{4}[-/ ]?)?[qmw]?\d{1,4}"
)
_NOT_THE_ROWS_TIME = re.compile(
    r"(?i)\b(model|birth|born|buil[dt]|manufactur\w+|ages?|old|school\w*|educat\w+|stud(y|ies)|grade|since|until"
    r"|duration|length|number of|how (long|many)|found(ed|ing)|diagnos\w+|died|death|retire\w*|releas\w+)\b"
)
_OF_PRODUCTS = {"make", "mpg", "mileage", "odometer", "horsepower"}
"""Beside such a column, a year is the model's."""


def calendar_columns(columns: Sequence[Column]) -> list[str]:
    """Those that are named for a unit of the calendar, hold such values, and are not described as something else."""
    words = [name_words(column.variable.name) for column in columns]
    of_products = any(_OF_PRODUCTS.intersection(own) for own in words)
    found = []
    for column, own in zip(columns, words, strict=True):
        units = [_UNITS.get(word) for word in own if word not in _QUALIFIERS]
        if not (units and all(units)) or (units[0] == "year" and of_products):
            continue
        if (
            column.varies
            and _holds(column, str(units[0]))
            and not _NOT_THE_ROWS_TIME.search(column.variable.description)
        ):
            found.append(column.variable.name)
    return found


def _holds(column: Column, unit: str) -> bool:
    low, high = _RANGES[unit]
    if labels := column.variable.categories:
        if not all(map(str.isdecimal, labels)):
            return all(map(_LABELS.fullmatch, labels))
        return all(low <= int(text) <= high for text in labels)
    values = column.values[column.present]  # in chunks there are none, and the range stands for them
    least, most = (values.min(), values.max()) if len(values) else (column.low, column.high)  # type: ignore[attr-defined]
    running = unit != "year" and least in (0, 1)  # weeks or days counted from the table's start
    return bool(low <= least and (most <= high or running) and (unit == "year" or (values % 1 == 0).all()))
