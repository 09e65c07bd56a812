"""Count, mean and scatter: all that a linear-Gaussian model needs from rows, in a form that batches add up to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Floats
from causalweave.table.table import Variable


class Feature(NamedTuple):
    """A continuous variable or, with a `category`, the number that is 1 in that category and 0 in others."""

    variable: str
    category: str | None = None


def features_of(variables: Sequence[Variable]) -> list[Feature]:
    """A variable's first category is the reference, and has none."""
    return [
        Feature(variable.name, category)
        for variable in variables
        for category in (variable.categories[1:] if variable.type == "categorical" else [None])
    ]


@dataclass(frozen=True)
class Scatter:
    count: int
    mean: Floats
    products: Floats
    """Summed over the rows, about the mean."""

    @classmethod
    def of(cls, values: Floats) -> "Scatter":
        """From [feature, row]."""
        mean = values.sum(axis=1) / max(values.shape[1], 1)
        centred = values - mean[:, None]
        return cls(values.shape[1], mean, centred @ centred.T)

    def __add__(self, other: "Scatter") -> "Scatter":
        """That of both sets of rows (Chan, Golub and LeVeque, 1979)."""
        count, gap = self.count + other.count, other.mean - self.mean
        share = other.count / max(count, 1)
        between = self.count * share * np.outer(gap, gap)
        return Scatter(count, self.mean + share * gap, self.products + other.products + between)
