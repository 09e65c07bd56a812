"""The range of a column of numbers, over all chunks."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from causalweave.arrays import Floats
from causalweave.table.chunked.chunks import CHUNK_CELLS


@dataclass(frozen=True)
class Extent:
    filled: int
    low: float
    high: float
    hashes: int
    """Their sum, which no order of the rows changes."""

    @classmethod
    def of(cls, numbers: Floats) -> "Extent":
        numbers = numbers[~np.isnan(numbers)]
        return cls(len(numbers), float(numbers.min(initial=np.inf)), float(numbers.max(initial=-np.inf)), _sum(numbers))

    def __add__(self, other: "Extent") -> "Extent":
        low, high = min(self.low, other.low), max(self.high, other.high)
        return Extent(self.filled + other.filled, low, high, self.hashes + other.hashes)

    @property
    def finite(self) -> bool:
        return not self.filled or bool(np.isfinite([self.low, self.high]).all())

    @property
    def consecutive(self) -> bool:
        """Whether it holds each whole number of its range once."""
        if self.high - self.low != self.filled - 1 or not self.low.is_integer():
            return False
        starts = range(0, self.filled, CHUNK_CELLS)
        runs = (self.low + np.arange(start, min(start + CHUNK_CELLS, self.filled)) for start in starts)
        return (self.hashes - sum(_sum(run.astype(float)) for run in runs)) % 2**64 == 0


def _sum(numbers: Floats) -> int:
    return int(pd.util.hash_array(numbers).sum())
