"""The intervention that a what-if asks about."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from causalweave.effects.structural.mechanisms import Values
from causalweave.errors import InputError
from causalweave.methods.answers.rows import number_for, value_of, variable_of
from causalweave.methods.answers.wording import beyond_the_data, shown
from causalweave.methods.result import Result
from causalweave.table.table import Column, Variable

_OUTSIDE = 0.25
"""A shift is reported if it takes this share of the rows out of the data's range."""


@dataclass(frozen=True)
class Action:
    fixed: dict[str, Any]
    shifted: dict[str, float]
    latents: tuple[str, ...]

    @classmethod
    def of(cls, result: Result, fixed: Any, shifted: Any, outcome: str) -> "Action":
        fixed, shifted = ({} if given is None else given for given in (fixed, shifted))
        if not (isinstance(fixed, Mapping) and isinstance(shifted, Mapping)):
            raise InputError("`set` and `shift` each take a dict, such as {'dose': 2}.")
        if not fixed and not shifted:
            raise InputError("Nothing is changed. Give --set COLUMN=VALUE or --shift COLUMN=AMOUNT.")
        latents = tuple(latent.prior.name for latent in (result.equations.latents if result.equations else ()))
        for name in (*fixed, *shifted):
            variable = Variable(name, "continuous") if name in latents else variable_of(result, name, latents)
            if name == outcome:
                raise InputError(f"{name!r} is both changed and the outcome. Name another outcome.")
            if name in fixed and name in shifted:
                raise InputError(f"{name!r} is both set and shifted. Keep one.")
            if name in shifted and variable.type == "categorical":
                raise InputError(f"{name!r} is categorical, so it cannot be shifted. Use --set with a category.")
        return cls(dict(fixed), {name: number_for(name, amount) for name, amount in shifted.items()}, latents)

    @property
    def names(self) -> list[str]:
        return [*self.fixed, *self.shifted]

    def values(self, columns: Mapping[str, Column]) -> Values:
        """Of each changed variable, in every row."""
        found = {name: columns[name].values + amount for name, amount in self.shifted.items()}
        for name, value in self._levels(columns).items():
            column = columns[name]
            if column.categorical and not (column.values == value).any():
                raise InputError(f"No row has {name!r} at {shown(column, value)!r}. Choose a category that occurs.")
            found[name] = np.full(len(column.values), value)
        return found

    def shown(self, columns: Mapping[str, Column]) -> dict[str, str | float]:
        return {name: shown(columns[name], value) for name, value in self._levels(columns).items()}

    def extrapolations(self, columns: Mapping[str, Column]) -> Iterator[str]:
        for name, value in self._levels(columns).items():
            yield from () if name in self.latents else beyond_the_data(columns[name], [value])
        for name, amount in self.shifted.items():
            values = columns[name].values[columns[name].present]
            outside = np.mean((values + amount < values.min()) | (values + amount > values.max()))
            if outside >= _OUTSIDE and name not in self.latents:
                yield f"The shift takes {outside:.0%} of the rows out of the range of {name!r}: an extrapolation."

    def _levels(self, columns: Mapping[str, Column]) -> dict[str, float]:
        return {name: value_of(columns[name].variable, value) for name, value in self.fixed.items()}
