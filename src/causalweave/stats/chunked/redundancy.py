"""Finds, over all chunks, the columns that are arithmetic on others. The rules are those of `stats/redundancy.py`."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from causalweave.arrays import Floats
from causalweave.stats.chunked.counting import ChunkCounter
from causalweave.stats.chunked.moments import Scaling, covariance_of, rankings
from causalweave.stats.memory.redundancy import EXACT, NEARLY, SPARE_ROWS, gram_schmidt
from causalweave.table.chunked.table import Chunk, ChunkedTable


@dataclass(frozen=True)
class _Fit:
    """Of one column on another, both with variance 1."""

    low: float  # the least residual
    high: float
    steps: Floats  # the least gap between two values of each

    def __add__(self, other: "_Fit") -> "_Fit":
        return _Fit(min(self.low, other.low), max(self.high, other.high), np.minimum(self.steps, other.steps))


def relabelled_copies(counter: ChunkCounter) -> dict[int, int]:
    """For each column that differs from an earlier one only in its labels, the first such."""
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
    """Among the continuous and two-valued columns: for each that others determine, those others."""
    numeric = [at for at, column in enumerate(table.columns) if len(column.variable.categories) <= 2]
    if len(numeric) < 2 or table.rows < SPARE_ROWS:
        return {}
    covariance = covariance_of(table, centred, numeric)
    spread = np.sqrt(covariance.diagonal())
    correlation = covariance / np.outer(spread, spread)
    sums = _sums(correlation) if table.rows >= len(numeric) + SPARE_ROWS else {}
    found = {numeric[at]: [numeric[term] for term in terms] for at, terms in sums.items()}
    copies: dict[int, list[int]] = {}
    for i, j in np.argwhere(np.triu(np.abs(correlation) > NEARLY, 1)).tolist():
        pair = [numeric[i], numeric[j]]
        free = set(pair) & centred.keys() and not set(pair) & copies.keys()
        if free and _is_copy(table, centred, pair, spread[[i, j]], correlation[i, j]):
            copies[pair[1]] = pair[:1]
    return found | copies


def _sums(correlation: Floats) -> dict[int, list[int]]:
    """The columns that several earlier ones add up to."""
    exact, weights = gram_schmidt(correlation)
    sums = {at: np.flatnonzero(np.abs(weights[at]) > 1e-4).tolist() for at in np.flatnonzero(exact).tolist()}
    return {at: terms for at, terms in sums.items() if len(terms) > 1}


def _is_copy(
    table: ChunkedTable, centred: Mapping[int, Scaling], pair: list[int], spread: Floats, correlation: float
) -> bool:
    """Whether they differ by no more than rounding, and their ranks agree too."""
    if 1 - correlation**2 >= EXACT:
        (fit,) = table.chunks.total(
            partial(_fit, [centred.get(at, Scaling(1.0)) for at in pair], pair, spread, correlation)
        )
        if fit.high - fit.low > 1.5 * np.nan_to_num(fit.steps, posinf=0.0).sum():
            return False
    ranked = covariance_of(table, rankings(table.chunks, [at for at in pair if at in centred]), pair)
    return bool(abs(ranked[0, 1]) >= 0.9 * np.sqrt(ranked.diagonal().prod()))


def _fit(scalings: list[Scaling], pair: list[int], spread: Floats, slope: float, chunk: Chunk) -> list[_Fit]:
    x, y = (scale(chunk[at].values) / unit for scale, at, unit in zip(scalings, pair, spread, strict=True))
    left, steps = y - slope * x, [np.diff(np.unique(values)).min(initial=np.inf) for values in (x, y)]
    return [_Fit(left.min(initial=np.inf), left.max(initial=-np.inf), np.array(steps))]
