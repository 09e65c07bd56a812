"""The moments of continuous and mixed columns, over all chunks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add

import numpy as np

from causalweave.arrays import Floats
from causalweave.stats.moments import Moments, embed, far_from_normal, offsets_of, whitened
from causalweave.stats.scatter import Scatter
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
