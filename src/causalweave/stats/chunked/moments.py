"""The moments of continuous and mixed columns over all chunks, with normal scores that need no sort of the rows.

The ranks of a few thousand knots are counted exactly, and those between them are interpolated. The knots are spaced
evenly in normal scores, so they crowd in the tails, and every common value is one. A column with no more distinct
values than knots gets its exact scores.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import add
from typing import TypeAlias

import numpy as np

from causalweave.arrays import Floats, Ints
from causalweave.stats.moments import STEP_CELLS, Moments, Scatter, basis_depths, embed, offsets_of
from causalweave.stats.splines import Basis
from causalweave.stats.transforms import Transform, far_from_normal
from causalweave.table.chunked.chunks import Chunks
from causalweave.table.chunked.table import Chunk, ChunkedTable

KNOTS = 4096

Scales: TypeAlias = Mapping[int, Callable[[Floats], Floats]]
"""By column, the function that rescales its values."""


class ChunkedMoments:
    """Keeps what its passes have found."""

    def __init__(self, table: ChunkedTable) -> None:
        self._table = table
        self._rankings: dict[int, Ranking] = {}
        self._known: dict[Transform, Moments] = {}

    @cached_property
    def centred(self) -> dict[int, "Scaling"]:
        """For each continuous column, the scaling that centres it."""
        rough = {at: Scaling(max(-x.low, x.high)) for at, x in enumerate(self._table.columns) if not x.categorical}
        means = _mean_powers(self._table, rough)[:, 0]
        return {at: replace(scaling, centre=mean) for (at, scaling), mean in zip(rough.items(), means, strict=True)}

    @cached_property
    def skewed(self) -> list[int]:
        _, second, third, fourth = _mean_powers(self._table, self.centred).T
        shapes = zip(self.centred, third / second**1.5, fourth / second**2, strict=True)
        return [at for at, skewness, kurtosis in shapes if far_from_normal(skewness, kurtosis)]

    def of(self, transform: Transform) -> Moments:
        if transform not in self._known:
            table, basis, scales = self._table, transform.basis, self._scales(transform)
            covariance = covariance_of(table, scales, range(len(table.columns)), basis)
            self._known[transform] = Moments.whitened(
                table.rows, offsets_of(table.columns, basis), covariance, ridge=basis_depths(table.columns, basis) >= 0
            )
        return self._known[transform]

    def interpolated(self) -> list[str]:
        """The columns whose ranks were used and are not exact."""
        return [self._table.names[at] for at, ranking in sorted(self._rankings.items()) if not ranking.exact]

    def _scales(self, transform: Transform) -> Scales:
        """Correlations do not depend on units, so only a basis needs the pass that standardises the columns."""
        named = [at for at in self.centred if transform.names_as_ranked(self._table.names[at])]
        ranked = self.skewed if transform.ranks == "skewed" else named
        self._rankings |= rankings(self._table.chunks, [at for at in ranked if at not in self._rankings])
        scales: Scales = {**self.centred, **{at: self._rankings[at] for at in ranked}}
        if not transform.basis:
            return scales
        mean, square = _mean_powers(self._table, scales).T[:2]
        spreads = zip(scales.items(), mean, np.sqrt(square - mean**2), strict=True)
        return {at: Scaling(spread, centre / spread, scale) for (at, scale), centre, spread in spreads}


@dataclass(frozen=True)
class Scaling:
    """Brings a column near mean 0 and variance 1, so that no sum of powers overflows or cancels."""

    unit: float
    centre: float = 0.0
    first: Callable[[Floats], Floats] = np.asarray

    def __call__(self, values: Floats) -> Floats:
        return self.first(values) / self.unit - self.centre


def _mean_powers(table: ChunkedTable, scaled: Scales) -> Floats:
    """[column, power - 1] the means of the first four powers."""
    return np.array(table.chunks.total(partial(_powers, scaled))) / table.rows if scaled else np.empty((0, 4))


def _powers(scaled: Scales, chunk: Chunk) -> list[Floats]:
    sums = []
    for at, scaling in scaled.items():
        squares = np.square(values := scaling(chunk[at].values))
        sums.append(np.array([values.sum(), squares.sum(), squares @ values, squares @ squares]))
    return sums


def covariance_of(table: ChunkedTable, scales: Scales, columns: Sequence[int], basis: Basis = ()) -> Floats:
    (scatter,) = table.chunks.total(partial(_scatter, scales, columns, basis))
    return scatter.products / scatter.count


def _scatter(scales: Scales, columns: Sequence[int], basis: Basis, chunk: Chunk) -> list[Scatter]:
    chosen = [replace(chunk[at], values=scales[at](chunk[at].values)) if at in scales else chunk[at] for at in columns]
    step = max(1, STEP_CELLS // int(offsets_of(chosen, basis)[-1]))
    starts = range(0, max(len(chosen[0].values), 1), step)
    return [reduce(add, (Scatter.of(embed(chosen, slice(start, start + step), basis)) for start in starts))]


@dataclass(frozen=True)
class Ranking:
    """Maps a column's values to their normal scores."""

    knots: Floats
    """The column's least and greatest values are among them."""
    below: Ints  # [knot] the rows with a lower value
    up_to: Ints  # [knot] the rows with a lower or equal value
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
    """One pass chooses these columns' knots, and a second counts their ranks."""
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
