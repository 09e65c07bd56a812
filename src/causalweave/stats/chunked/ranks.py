"""Normal scores over all chunks, without sorting the rows.

The ranks of a few thousand knots are counted exactly, and those between them are interpolated. The knots are
spaced evenly in normal scores, so they crowd in the tails, and every common value is one. A column with no more values
than knots gets its exact scores.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from causalweave.arrays import Floats, Ints
from causalweave.table.chunked.chunks import Chunks
from causalweave.table.chunked.table import Chunk

KNOTS = 4096


@dataclass(frozen=True)
class Ranking:
    knots: Floats
    """The column's least and greatest values are among them."""
    below: Ints  # [knot] the rows with a lower value
    up_to: Ints  # [knot] the same, with the knot's own
    exact: bool

    def __call__(self, values: Floats) -> Floats:
        from scipy.special import ndtri

        at = self.knots.searchsorted(values)
        ranks, between = (self.below[at] + self.up_to[at]) / 2, self.knots[at] != values
        right, left = at[between], at[between] - 1
        share = (values[between] - self.knots[left]) / (self.knots[right] - self.knots[left])
        ranks[between] = self.up_to[left] + share * (self.below[right] - self.up_to[left])
        return ndtri(ranks / self.up_to[-1])


@dataclass(frozen=True)
class _Knots:
    values: Floats
    weights: Floats  # the rows that each stands for: its own, and those down to the knot before
    exact: bool

    @classmethod
    def thinned(cls, values: Floats, weights: Ints | Floats, exact: bool) -> "_Knots":
        from scipy.special import ndtr, ndtri

        if len(values) <= KNOTS:
            return cls(values, weights.astype(np.float64), exact)
        below = weights.cumsum(dtype=np.float64)
        reach = -ndtri(0.5 / below[-1])
        wanted = np.searchsorted(below, below[-1] * ndtr(np.linspace(-reach, reach, KNOTS)))
        kept = np.unique(np.concatenate([[0, len(values) - 1], wanted]))
        return cls(values[kept], np.diff(below[kept], prepend=0), False)

    def __add__(self, other: "_Knots") -> "_Knots":
        values, places = np.unique(np.concatenate([self.values, other.values]), return_inverse=True)
        weights = np.bincount(places, np.concatenate([self.weights, other.weights]), len(values))
        return self.thinned(values, weights, self.exact and other.exact)


def rankings(chunks: Chunks[Chunk], columns: list[int]) -> dict[int, Ranking]:
    """For these columns, in two passes."""
    if not columns:
        return {}
    found = chunks.total(partial(_knots, columns))
    counted = chunks.total(partial(_ranks, columns, [knots.values for knots in found]))
    return {
        column: Ranking(knots.values, ranks[0], ranks[1], knots.exact)
        for column, knots, ranks in zip(columns, found, counted, strict=True)
    }


def _knots(columns: list[int], chunk: Chunk) -> list[_Knots]:
    return [_Knots.thinned(*np.unique(chunk[column].values, return_counts=True), True) for column in columns]


def _ranks(columns: list[int], knots: list[Floats], chunk: Chunk) -> list[Ints]:
    ordered = (np.sort(chunk[column].values) for column in columns)
    return [
        np.array([x.searchsorted(at, "left"), x.searchsorted(at, "right")])
        for x, at in zip(ordered, knots, strict=True)
    ]
