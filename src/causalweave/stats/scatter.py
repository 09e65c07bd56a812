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


def placed(values: Floats, old: Sequence[Feature], new: Sequence[Feature]) -> Floats:
    """A vector or square matrix over the old features, laid out over the new ones. Those that it lacked are 0."""
    index = {feature: at for at, feature in enumerate(old)}
    places = np.array([index.get(feature, -1) for feature in new], np.int64)
    return np.pad(values, (0, 1))[np.ix_(*[places] * values.ndim)]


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

    def over(self, old: Sequence[Feature], new: Sequence[Feature]) -> "Scatter":
        """See `placed`."""
        return Scatter(self.count, placed(self.mean, old, new), placed(self.products, old, new))

    def __add__(self, other: "Scatter") -> "Scatter":
        """That of both sets of rows (Chan, Golub and LeVeque, 1979)."""
        count, gap = self.count + other.count, other.mean - self.mean
        share = other.count / max(count, 1)
        between = self.count * share * np.outer(gap, gap)
        return Scatter(count, self.mean + share * gap, self.products + other.products + between)
