"""A table of typed columns."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from causalweave.arrays import Bools

VariableType: TypeAlias = Literal["categorical", "continuous"]


@dataclass(frozen=True)
class Variable:
    """One column: its name, its type, the user's description and, if it is categorical, its labels."""

    name: str
    type: VariableType
    description: str = ""
    categories: tuple[str, ...] = ()
    missing: int = 0
    """The number of empty cells."""


@dataclass(frozen=True)
class Column:
    """A variable's cells: floats with NaN for empty, or positions in `categories` with -1 for empty."""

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


@dataclass(frozen=True)
class Table:
    """The columns in use, in the user's order, and what the user should know about how they were read."""

    columns: tuple[Column, ...]
    set_aside: tuple[str, ...]
    notices: tuple[str, ...]

    @property
    def rows(self) -> int:
        return len(self.columns[0].values)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.variable.name for column in self.columns)

    def column(self, name: str) -> Column:
        return self.columns[self.names.index(name)]
