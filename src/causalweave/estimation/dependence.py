"""The variance of an estimate from each row's influence on it, where rows come in clusters or in time order."""

from dataclasses import dataclass

import numpy as np
from scipy.fft import dct

from causalweave.arrays import Bools, Floats
from causalweave.table.units import UnitIndex


@dataclass(frozen=True)
class Dependence:
    """With neither field, the rows are independent."""

    clusters: UnitIndex | None = None
    times: Floats | None = None
    """Each row's place in a series."""

    def __bool__(self) -> bool:
        return self.clusters is not None or self.times is not None

    def on_rows(self, rows: Bools) -> "Dependence":
        return Dependence(
            self.clusters and self.clusters.on_rows(rows), None if self.times is None else self.times[rows]
        )

    def independent_parts(self, influence: Floats) -> Floats:
        """[feature, row] to [feature, part]: parts that are nearly independent, and whose squares sum to the variance.

        For a series they are its slowest cosine waves (Lazarus, Lewis, Stock and Watson, 2018).
        """
        if self.clusters:
            return self.clusters.sums(influence) * np.sqrt(self.clusters.count / max(self.clusters.count - 1, 1))
        if self.times is None:
            return influence
        rows, waves = len(self.times), int(self.freedom)
        return dct(influence[:, np.argsort(self.times)], norm="ortho")[:, 1 : waves + 1] * np.sqrt(rows / waves)

    def variance(self, influence: Floats) -> float:
        return float(np.square(self.independent_parts(influence[None])).sum())

    @property
    def freedom(self) -> float:
        """The degrees of freedom of that variance."""
        if self.clusters:
            return max(1, self.clusters.count - 1)
        return np.inf if self.times is None else max(1, int(0.4 * len(self.times) ** (2 / 3)))

    def __str__(self) -> str:
        """Words to follow an estimator's name."""
        if self.clusters:
            return f" (errors clustered by {self.clusters.count:,} units)"
        return "" if self.times is None else " (errors allow for serial dependence)"
