"""Reads the rows, names and values given to a query as a result's variables."""

import math
import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from causalweave.arrays import Bools, Floats
from causalweave.errors import InputError, listing, suggestion
from causalweave.formatting import as_number
from causalweave.result.result import Result
from causalweave.table.cells import label, read_cells
from causalweave.table.conform import NewRows, as_numbers, category_codes, expecting
from causalweave.table.likely_keys import named_like_a_unit, repeating
from causalweave.table.notices import TableNotice
from causalweave.table.order import WORD_RANKS, unplaced
from causalweave.table.readers.files import require_columns
from causalweave.table.row_keys import read_keys
from causalweave.table.series import Window
from causalweave.table.table import Column, Grouping, RowKeys, Variable
from causalweave.table.units import UnitIndex


class QueryRows:
    """The rows given to a query. A column is read when it is first needed, so the table may lack the others."""

    strata: tuple[str, ...] = ()
    """Columns besides the result's variables that an answer must allow for."""
    shifting: frozenset[str] = frozenset()
    """The variables whose equations differ between the strata."""
    cut_off: Bools | None = None
    """The rows that the question cannot use."""
    excluded = 0
    """Their number. The outcome is read as missing in them."""

    def __init__(self, result: Result, data: Any, group: str | None = None) -> None:
        """`group` names the column of the rows' units, where the result's own is not to be used."""
        self.group = group or result.options.get("group")
        self._result, self._rows = (
            result,
            NewRows.for_query(expecting(data, result.variables, result.reading), result.graph.nodes),
        )
        self._read: dict[str, Column] = {}
        self._frame, self.origin, self.notices = self._rows.frame, self._rows.origin, self._rows.notices

    def __len__(self) -> int:
        return len(self._frame)

    def __getitem__(self, name: str) -> Column:
        if name not in self._read and self._is_derived(name):
            self._read[name] = self._window.column(name)
            if self._read[name].variable.missing and (notice := TableNotice.EMPTY_LAGS.of()) not in self.notices:
                self.notices.append(notice)
        if name not in self._read:
            require_columns(self._frame, self.origin, [name], "Give the table that the graph was found on.")
            self._read[name] = self._rows.read(variable_of(self._result, name))
            if self._result.units and name in self._result.units.constant and self.units:
                self._read[name] = self.units.completed(self._read[name])
            if not self._read[name].present.any():
                raise InputError(f"{self.origin}, column {name!r}: every cell is empty, and the answer needs it.")
        return self._read[name]

    @cached_property
    def keys(self) -> RowKeys:
        """The rows' times, units and conditions, if the graph was found with them."""
        time, group, condition = (self._result.options.get(name) for name in ("time", "group", "condition"))
        return read_keys(self._frame, self.origin, time, group, condition, self._frame.notna().any(axis="columns"))

    @cached_property
    def units(self) -> UnitIndex | None:
        """The rows' units, if there is a column for them. Blank rows make one of their own."""
        unit = read_keys(self._frame, self.origin, None, self.group, None, self._frame.notna().any(axis="columns")).unit
        return UnitIndex.of(unit.codes) if unit else None

    def identifiers(self, rows: Bools) -> tuple[Grouping, ...]:
        """The columns that discovery set aside, or never saw, and whose values repeat, on these rows."""
        unread = [x for x in self._frame.columns if named_like_a_unit(x) and x not in self._result.graph.nodes]
        aside = (name for name in (*self._result.set_aside, *unread) if name in self._frame.columns)
        return repeating({name: read_cells(self._frame[name]) for name in aside}, rows)

    @cached_property
    def _window(self) -> Window:
        assert self._result.series is not None
        return Window(self._result.series, self.keys, self.__getitem__)

    @property
    def steps(self) -> Floats:
        """Each row's time in a series."""
        return self._window.steps

    @property
    def with_past(self) -> Bools:
        """The rows that have all of a series' lags. Without a series, every row."""
        series = self._result.series
        return self._window.with_past(series.lags) if series else np.ones(len(self), np.bool_)

    def _is_derived(self, name: str) -> bool:
        return self._result.series is not None and name not in self._result.series.columns

    def has(self, name: str) -> bool:
        if (series := self._result.series) and self._is_derived(name):
            return (base := series.split(name)[0]) in series.calendar or self.has(base)
        return name in self._frame.columns and bool(self._frame[name].notna().any())

    def default_categories(self, name: str) -> list[int]:
        """The categories among which a default is chosen: those that the result knows, if two of them have rows."""
        seen, known = categories_seen(self[name]), len(variable_of(self._result, name).categories)
        return usual if len(usual := [code for code in seen if code < known]) > 1 else seen

    def event(self, outcome: str, category: object) -> int | None:
        """The category whose probability is reported: by default the last in order, as yes is after no.

        None where the outcome's mean is reported, as it is for a count or a rating.
        """
        if category is None:
            counted = not self[outcome].categorical or is_counted(self[outcome].variable)
            return None if counted else self.default_categories(outcome)[-1]
        if not self[outcome].categorical:
            raise InputError(f"The outcome {outcome!r} is continuous. Leave out --category.")
        return int(value_of(self[outcome].variable, category))

    def numeric(self, name: str) -> Column:
        """A continuous column as it is, and a count or a rating as its labels' numbers."""
        if not (column := self[name]).categorical:
            return column
        values = np.append(as_numbers(column.variable.categories), np.nan)[column.values]
        return Column(
            Variable(name, "continuous", column.variable.description, missing=column.variable.missing), values
        )


def is_counted(variable: Variable) -> bool:
    """Whether its categories are numbers, as those of a count or a rating are, and are more than a no and a yes."""
    return len(variable.categories) > 2 and not np.isnan(as_numbers(variable.categories)).any()


def refuse_set_aside(result: Result, name: str) -> None:
    for flag in ("time", "group", "condition"):
        if result.options.get(flag) == name:
            raise InputError(f"The column {name!r} was given to --{flag}, so it is not a variable of the graph.")
    if name in result.set_aside:
        raise InputError(f"The column {name!r} was set aside. To use it, give it a type in the variables file.")


def variable_of(result: Result, name: str, also: Iterable[str] = ()) -> Variable:
    """The result's variable of this name. `also` holds further names to suggest for a misspelling."""
    refuse_set_aside(result, name)
    for variable in result.variables:
        if variable.name == name:
            return variable
    raise InputError(f"{name!r} is not a variable of the result. {suggestion(str(name), [*result.graph.nodes, *also])}")


def value_of(variable: Variable, value: object) -> float:
    """The user's value as a number, or as the code of a category."""
    if variable.type == "continuous":
        return number_for(variable.name, value)
    if (code := category_codes(variable.categories, [label(value).strip()])[0]) < 0:
        known = listing(variable.categories[code] for code in natural_order(variable))
        raise InputError(f"{label(value)!r} is not a category of {variable.name!r}. Choose from {known}.")
    return code


def number_for(name: str, value: Any) -> float:
    if not math.isfinite(number := as_number(value)):
        raise InputError(f"{name!r} is continuous, and {value!r} is not a finite number. Write one like -1234.5.")
    return number


def categories_seen(column: Column) -> list[int]:
    """The codes that have rows, in their natural order."""
    seen = set(np.flatnonzero(np.bincount(column.values[column.present])).tolist())
    return [code for code in natural_order(column.variable) if code in seen]


def natural_order(variable: Variable) -> list[int]:
    """Category codes in their known order. Without one: by number, by the sense of words, then by alphabet.

    How common a category is has no bearing, so two samples get the same contrast.
    """
    if variable.ordered and not unplaced(variable):
        return [variable.categories.index(text) for text in variable.in_order if text in variable.categories]
    numbers = as_numbers(variable.categories).tolist()

    def key(code: int) -> tuple[float, float, str]:
        text = variable.categories[code].casefold()
        padded = re.sub(r"\d+", lambda digits: digits[0].zfill(12), text)
        bound = {"<": -1, "≤": -1, ">": 1, "≥": 1}.get(text[:1], 0)
        return WORD_RANKS.get(text, bound), numbers[code] if numbers[code] == numbers[code] else float("inf"), padded

    return sorted(range(len(numbers)), key=key)
