"""The moments of continuous and mixed columns, over all chunks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add

import numpy as np

from causalweave.arrays import Floats, Ints
from causalweave.stats.moments import Moments, Scatter, embed, offsets_of, whitened
from causalweave.stats.transforms import far_from_normal
from causalweave.table.chunked.chunks import Chunks
from causalweave.table.chunked.table import Chunk, ChunkedTable

_STEP_CELLS = 2**20


@dataclass(frozen=True)
class Scaling:
    """Brings a column near 0 and 1, so that no sum of powers overflows or cancels."""

    unit: float
    centre: float = 0.0

    def __call__(self, values: Floats) -> Floats:
        return values / self.unit - self.centre


def scalings(table: ChunkedTable) -> dict[int, Scaling]:
    """For the continuous columns. Each centres its column."""
    rough = {at: Scaling(max(-x.low, x.high)) for at, x in enumerate(table.columns) if not x.categorical}
    means = _mean_powers(table, rough)[:, 0]
    return {at: replace(scaling, centre=mean) for (at, scaling), mean in zip(rough.items(), means, strict=True)}


def skewed_columns(table: ChunkedTable, centred: Mapping[int, Scaling]) -> list[int]:
    _, second, third, fourth = _mean_powers(table, centred).T
    shapes = zip(centred, third / second**1.5, fourth / second**2, strict=True)
    return [at for at, skewness, kurtosis in shapes if far_from_normal(skewness, kurtosis)]


def _mean_powers(table: ChunkedTable, scaled: Mapping[int, Scaling]) -> Floats:
    """[column, power - 1]"""
    return np.array(table.chunks.total(partial(_powers, scaled))) / table.rows if scaled else np.empty((0, 4))


def _powers(scaled: Mapping[int, Scaling], chunk: Chunk) -> list[Floats]:
    sums = []
    for at, scaling in scaled.items():
        squares = np.square(values := scaling(chunk[at].values))
        sums.append(np.array([values.sum(), squares.sum(), squares @ values, squares @ squares]))
    return sums


def moments_of(table: ChunkedTable, transforms: Mapping[int, Callable[[Floats], Floats]]) -> Moments:
    """With each continuous column transformed first."""
    covariance = covariance_of(table, transforms, range(len(table.columns)))
    return whitened(table.rows, offsets_of(table.columns), covariance)


def covariance_of(
    table: ChunkedTable, transforms: Mapping[int, Callable[[Floats], Floats]], columns: Sequence[int]
) -> Floats:
    (scatter,) = table.chunks.total(partial(_scatter, transforms, columns))
    return scatter.products / scatter.count


def _scatter(
    transforms: Mapping[int, Callable[[Floats], Floats]], columns: Sequence[int], chunk: Chunk
) -> list[Scatter]:
    chosen = [
        replace(chunk[at], values=transforms[at](chunk[at].values)) if at in transforms else chunk[at] for at in columns
    ]
    step = max(1, _STEP_CELLS // int(offsets_of(chosen)[-1]))
    starts = range(0, max(len(chosen[0].values), 1), step)
    return [reduce(add, (Scatter.of(embed(chosen, slice(start, start + step))) for start in starts))]


# JOINED: Normal scores over all chunks, without sorting the rows.
# JOINED: The ranks of a few thousand knots are counted exactly, and those between them are interpolated. The knots are
# JOINED: spaced evenly in normal scores, so they crowd in the tails, and every common value is one. A column with no more values
# JOINED: than knots gets its exact scores.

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
