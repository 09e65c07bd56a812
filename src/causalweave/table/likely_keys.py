"""Guesses which columns hold the rows' units or times, where the user named none."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from causalweave.arrays import Bools
from causalweave.table.cells import Cells
from causalweave.table.table import Column, Grouping, Table

_UNIT_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|uuid|subject|patient|participant|person|respondent|user|customer|household|firm|company"
    r"|store|site|school|hospital|clinic|country|unit|cluster)([ _.-]?(id|no|nr|number|code|name))?)|.*[a-z]I[dD]"
)
_TIME_NAME = re.compile(
    r"(?i:(.*[ _.-])?(date|datetime|time|timestamp|t|step|day|week|month|quarter|year|period|wave|visit))"
)
_FEWEST_UNITS, _MANY_CODES = 5, 30
_LARGE_GROUP = 30
"""Categories with more rows than this each are an ordinary variable, which a graph can allow for by its links."""


def named_like_a_unit(name: str) -> bool:
    return bool(_UNIT_NAME.fullmatch(name))


def repeating(cells: Mapping[str, Cells], rows: Bools | slice = slice(None)) -> tuple[Grouping, ...]:
    """Those of these columns whose values repeat. Each empty cell is a group of its own, and no label is kept."""
    return tuple(
        Grouping(name, (), np.where(own.codes < 0, -1 - np.arange(len(own.codes)), own.codes)[rows])
        for name, own in cells.items()
        if 1 < len(own.distinct) < len(own.codes) - own.missing
    )


def possible_units(columns: Sequence[Column]) -> Iterator[Grouping]:
    """The variables that may be IDs: by their name, or as many codes. Codes are in order if the column's values are."""
    measured = not all(column.categorical for column in columns)
    for column in columns:
        name, values = column.variable.name, column.values
        fewest = _FEWEST_UNITS if named_like_a_unit(name) else _MANY_CODES if measured else np.inf
        if column.variable.missing or not (column.categorical or (values[:64] % 1 == 0).all()):
            continue
        if column.categorical and len(column.variable.categories) < max(fewest, len(values) / _LARGE_GROUP):
            continue
        distinct, codes = np.unique(values, return_inverse=True)
        numbered = named_like_a_unit(name) or (np.ptp(distinct) == len(distinct) - 1 and distinct[0] % 100 in (0, 1))
        if numbered and fewest <= len(distinct) <= len(values) / 1.5:
            yield Grouping(name, (), codes)


def likely_time(table: Table) -> str | None:
    """A column of dates, or else one that is named like a time."""
    dates = [name for notice in table.notices if notice.kind == "dates" for name in notice.columns]
    return next(iter([*sorted(dates), *filter(_TIME_NAME.fullmatch, sorted([*table.set_aside, *table.names]))]), None)
