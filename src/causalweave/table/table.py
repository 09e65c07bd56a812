"""A table of typed columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from causalweave.arrays import Bools, Ints
from causalweave.notices import Notice
from causalweave.table.reading import Reading

VariableType: TypeAlias = Literal["categorical", "continuous"]


@dataclass(frozen=True)
class Variable:
    """One column: its name, its type, the user's description and, if it is categorical, its labels."""

    name: str
    type: VariableType
    description: str = ""
    categories: tuple[str, ...] = ()
    missing: int = 0
    """The number of missing values."""
    ordered: bool = False
    """Whether the categories have an order. A result lists them in it, lowest first."""
    scores: tuple[float, ...] = ()
    """If scores and tests read the categories as numbers, the number of each of `in_order`."""
    order: tuple[str, ...] = ()
    """The order, where `categories` stand by their codes instead, as in a table. It is empty in a result."""

    @property
    def in_order(self) -> tuple[str, ...]:
        """The categories of an ordered variable, lowest first. Some may have no rows."""
        return (self.order or self.categories) if self.ordered else ()


@dataclass(frozen=True)
class Column:
    """A variable's values: floats with NaN for missing, or codes (positions in `categories`) with -1 for missing."""

    variable: Variable
    values: NDArray[Any]

    @property
    def categorical(self) -> bool:
        return self.variable.type == "categorical"

    @property
    def present(self) -> Bools:
        return self.values >= 0 if self.categorical else ~np.isnan(self.values)

    @property
    def varies(self) -> bool:
        values = self.values[self.present] if self.variable.missing else self.values
        return bool(len(values) and values.min() < values.max())

    def category_counts(self) -> Ints:
        return np.bincount(self.values + 1, minlength=len(self.variable.categories) + 1)[1:]


@dataclass(frozen=True)
class Grouping:
    """A column that sorts the rows into groups. Some labels may have no rows."""

    name: str
    labels: tuple[str, ...]
    codes: Ints  # [row] a position in `labels`


@dataclass(frozen=True)
class RowKeys:
    """The columns that say how the rows relate to each other: each row's time, unit and experimental condition."""

    time: Grouping | None = None
    unit: Grouping | None = None
    condition: Grouping | None = None

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def on_rows(self, rows: Bools | Ints) -> "RowKeys":
        return RowKeys(**{role: key and replace(key, codes=key.codes[rows]) for role, key in vars(self).items()})


@dataclass(frozen=True)
class Table:
    """The columns in use, in the user's order, with the names of the others and the warnings from reading them."""

    columns: tuple[Column, ...]
    set_aside: tuple[str, ...]
    notices: tuple[Notice, ...]
    keys: RowKeys = field(default=RowKeys(), kw_only=True)
    identifiers: tuple[Grouping, ...] = field(default=(), kw_only=True)
    """The columns that were set aside and whose values repeat. They may mark units."""
    reading: Reading = field(default_factory=Reading, kw_only=True)

    @property
    def rows(self) -> int:
        return len(self.columns[0].values)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.variable.name for column in self.columns)

    def column(self, name: str) -> Column:
        return self.columns[self.names.index(name)]


def commonest_first(variable: Variable, counts: Sequence[int], rows: int) -> tuple[Variable, Ints]:
    """The variable with only the categories that occur, commonest first, so that their labels cannot affect a result.

    Also returns the new code of each old one. That array ends in -1, so that indexing it keeps a missing value missing.
    """
    labels = variable.categories
    order = sorted(np.flatnonzero(counts).tolist(), key=lambda code: (-counts[code], labels[code]))
    new_codes = np.full(len(labels) + 1, -1, np.int16)
    new_codes[order] = np.arange(len(order))
    return replace(variable, categories=tuple(labels[code] for code in order), missing=rows - sum(counts)), new_codes
