"""Finds redundant columns over all chunks, by the rules of memory/redundancy.py."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from causalweave.arrays import Floats
from causalweave.stats.chunked.counting import ChunkCounter
from causalweave.stats.chunked.moments import Scaling, covariance_of, rankings
from causalweave.stats.memory.redundancy import EXACT, NEARLY, RANK_AGREEMENT, ROUNDING_STEPS, SPARE_ROWS, exact_sums
from causalweave.table.chunked.table import Chunk, ChunkedTable


@dataclass(frozen=True)
class _Residuals:
    """The range of the residuals of one standardised column regressed on another."""

    low: float
    high: float
    steps: Floats  # for each of the two columns, the smallest gap between its values

    def __add__(self, other: "_Residuals") -> "_Residuals":
        return _Residuals(min(self.low, other.low), max(self.high, other.high), np.minimum(self.steps, other.steps))


def relabelled_copies(counter: ChunkCounter) -> dict[int, int]:
    """For each column that differs from an earlier one only in its labels, the first such column."""
    levels, copies = counter.levels, dict[int, int]()
    if counter.rows < SPARE_ROWS:
        return copies
    for column, table in sorted(counter.tables(np.eye(len(levels), dtype=np.bool_)), key=lambda found: found[0]):
        cell, slot = np.nonzero(table.counts)  # type: ignore[arg-type]
        seen = np.zeros((levels[column], levels.sum()), np.bool_)
        seen[table.codes[column][cell], slot] = True
        pairings = np.add.reduceat(seen.sum(axis=0), levels.cumsum() - levels)
        if (first := int(np.argmax((pairings == levels) & (levels == levels[column])))) < column:
            copies[column] = first
    return copies


def linear_relations(table: ChunkedTable, centred: Mapping[int, Scaling]) -> dict[int, list[int]]:
    """Sums and rescaled copies among continuous and binary columns, each with the columns that determine it."""
    numeric = [at for at, column in enumerate(table.columns) if len(column.variable.categories) <= 2]
    if len(numeric) < 2 or table.rows < SPARE_ROWS:
        return {}
    covariance = covariance_of(table, centred, numeric)
    spread = np.sqrt(covariance.diagonal())
    correlation = covariance / np.outer(spread, spread)
    sums = exact_sums(correlation, numeric) if table.rows >= len(numeric) + SPARE_ROWS else {}
    copies: dict[int, list[int]] = {}
    for i, j in np.argwhere(np.triu(np.abs(correlation) > NEARLY, 1)).tolist():
        pair = [numeric[i], numeric[j]]
        free = set(pair) & centred.keys() and not set(pair) & copies.keys()
        if free and _is_copy(table, centred, pair, spread[[i, j]], correlation[i, j]):
            copies[pair[1]] = pair[:1]
    return sums | copies


def _is_copy(
    table: ChunkedTable, centred: Mapping[int, Scaling], pair: list[int], spread: Floats, correlation: float
) -> bool:
    """Whether they differ by no more than rounding, and their ranks agree too."""
    if 1 - correlation**2 >= EXACT:
        (residuals,) = table.chunks.total(
            partial(_residuals, [centred.get(at, Scaling(1.0)) for at in pair], pair, spread, correlation)
        )
        if residuals.high - residuals.low > ROUNDING_STEPS * np.nan_to_num(residuals.steps, posinf=0.0).sum():
            return False
    ranked = covariance_of(table, rankings(table.chunks, [at for at in pair if at in centred]), pair)
    return bool(abs(ranked[0, 1]) >= RANK_AGREEMENT * np.sqrt(ranked.diagonal().prod()))


def _residuals(
    scalings: list[Scaling], pair: list[int], spread: Floats, slope: float, chunk: Chunk
) -> list[_Residuals]:
    x, y = (scale(chunk[at].values) / unit for scale, at, unit in zip(scalings, pair, spread, strict=True))
    left, steps = y - slope * x, [np.diff(np.unique(values)).min(initial=np.inf) for values in (x, y)]
    return [_Residuals(left.min(initial=np.inf), left.max(initial=-np.inf), np.array(steps))]
