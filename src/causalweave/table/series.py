"""A time series as a table: each row gains lagged copies of the columns, and terms for any trend or season.

A result stores its `Series`, so that a query derives the same columns from the user's rows.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.formatting import counted
from causalweave.table.conform import PredictorInputs, read_predictor_inputs
from causalweave.table.notices import TableNotice
from causalweave.table.row_keys import read_keys
from causalweave.table.table import Column, RowKeys, Variable
from causalweave.table.times import Clock, earlier_rows, positions

_LAGGED = re.compile(r"(.+)\[t-([1-9]\d{0,5})\]", re.DOTALL)
_OF_TIME = "A function of time alone"


def lagged_name(name: str, lag: int) -> str:
    return f"{name}[t-{lag}]" if lag else name


def steps_before(lags: int) -> str:
    return "the step" if lags == 1 else f"each of the {lags} steps"


@dataclass(frozen=True, kw_only=True)
class Series:
    """How the rows of `--time` were prepared."""

    time: str
    clock: Clock
    columns: tuple[str, ...]
    """The table's own variables. Each stands for its value at the present step."""
    lags: int
    span: float
    """The step of the table's last row."""
    trend: int = 0
    """The degree of the polynomial in time that a variable may follow."""
    periods: tuple[float, ...] = ()
    """The lengths, in steps, of the cycles that a variable may follow."""
    time_effects: bool = False
    """Whether each time of a panel may have a level of its own, which all units share."""
    follows: tuple[tuple[str, str], ...] = ()
    """Pairs of a variable of `calendar` and a column, whose edge is always kept so that it can make no false link."""
    steady: tuple[str, ...] = ()
    """The columns that never change within a unit, and so have no lagged copies."""
    dated: tuple[str, ...] = ()
    """The table's own columns that follow from the time, such as a weekday or an age. They have no lagged copies."""

    @property
    def calendar(self) -> dict[str, Callable[[Floats], Floats]]:
        """The variables that depend on time alone, each with its function of the step."""

        def polynomial(degree: int) -> Callable[[Floats], Floats]:
            return np.polynomial.Legendre.basis(degree, domain=(0, self.span))

        def wave(shape: Callable[[Floats], Floats], period: float) -> Callable[[Floats], Floats]:
            return lambda steps: shape(2 * np.pi * np.round(steps) / period)

        terms = {f"trend{f'^{degree}' * (degree > 1)}": polynomial(degree) for degree in range(1, self.trend + 1)}
        for period in self.periods:
            shapes = {"cos": np.cos} | ({} if period == 2 else {"sin": np.sin})
            terms |= {f"{name} {period:g}": wave(shape, period) for name, shape in shapes.items()}
        if self.time_effects:
            terms["each"] = np.round
        return {f"{self.time}[{name}]": function for name, function in terms.items()}

    @property
    def derived(self) -> list[str]:
        """The names of the variables that are added to the table's own."""
        changing = [name for name in self.columns if name not in (*self.steady, *self.dated)]
        lagged = [lagged_name(name, lag) for lag in range(1, self.lags + 1) for name in changing]
        return [*lagged, *self.calendar]

    def split(self, name: str) -> tuple[str, int]:
        """The variable of which this one is a lagged copy, and the lag. Any other variable has lag 0."""
        found = None if name in self.columns else _LAGGED.fullmatch(name)
        known = found and (found[1] in self.columns or found[1] in self.calendar)
        return (found[1], int(found[2])) if found and known else (name, 0)


class Window:
    """Derives a series' variables for some rows, which may be in any order. `read` gives one of their own columns."""

    def __init__(self, series: Series, keys: RowKeys, read: Callable[[str], Column]) -> None:
        assert keys.time is not None
        self._series, self._read = series, read
        self.steps = series.clock.steps(keys.time)
        self.positions = positions(self.steps, keys)

    def column(self, name: str) -> Column:
        """A lagged value is missing in a row that has no row that many steps before it."""
        base, lag = self._series.split(name)
        if base in self._series.calendar:
            return self._calendar(name, self._series.calendar[base](self.steps - lag), base.endswith("[each]"))
        column = self._read(base)
        if not lag:
            return column
        values = np.append(column.values, -1 if column.categorical else np.nan).astype(column.values.dtype)
        lagged = Column(column.variable, values[self.earlier(lag)])
        description, missing = f"{base}, {counted(lag, 'step')} earlier", int((~lagged.present).sum())
        return replace(lagged, variable=replace(column.variable, name=name, description=description, missing=missing))

    def earlier(self, lag: int) -> Ints:
        return earlier_rows(self.positions, lag)

    def with_past(self, lags: int) -> Bools:
        """The rows that have a row at each of this many steps before them."""
        return np.logical_and.reduce([self.earlier(lag) >= 0 for lag in range(lags + 1)]) & ~np.isnan(self.steps)

    @staticmethod
    def _calendar(name: str, values: Floats, categorical: bool) -> Column:
        missing = np.isnan(values)
        if not categorical:
            return Column(Variable(name, "continuous", _OF_TIME, missing=int(missing.sum())), values)
        steps, codes = np.unique(values[~missing], return_inverse=True)
        labels, all_codes = tuple(f"{step:.0f}" for step in steps), np.full(len(values), -1, np.int16)
        all_codes[~missing] = codes
        return Column(Variable(name, "categorical", _OF_TIME, labels, int(missing.sum())), all_codes)


def read_lagged_inputs(
    series: Series,
    group: str | None,
    variables: Sequence[Variable],
    data: Any,
    parents: Sequence[str],
    keep: Sequence[str],
) -> PredictorInputs:
    """As `read_predictor_inputs`, with the lagged parents taken from the earlier rows of the same table."""
    bases, keys = {series.split(name)[0] for name in parents}, [series.time, *filter(None, [group])]
    own = [variable for variable in variables if variable.name in bases.intersection(series.columns)]
    rows = read_predictor_inputs(data, own, keep, keys=keys)
    read = {column.variable.name: column for column in rows.columns}
    window = Window(series, read_keys(rows.kept, "The table", series.time, group, None), read.__getitem__)
    longest = max((series.split(name)[1] for name in parents), default=0)
    if lacking := int((~window.with_past(longest)).sum()):
        rows.notices.append(TableNotice.NO_PAST.of(count=lacking, lags=steps_before(longest)))
    return PredictorInputs(list(map(window.column, parents)), rows.kept[list(keep)], rows.notices)
