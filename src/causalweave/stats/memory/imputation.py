"""Fills empty cells with draws that agree with a graph, so that every family is scored on the same rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.stats.moments import embed
from causalweave.table.table import Column

_SWEEPS = 8
_RIDGE = 1e-3


def fill_at_random(columns: Sequence[Column], rng: np.random.Generator) -> list[Column]:
    """Each empty cell takes a random filled cell of its column."""
    filled = []
    for column in columns:
        values, present = column.values.copy(), column.present
        values[~present] = rng.choice(values[present], (~present).sum())
        filled.append(replace(column, values=values))
    return filled


def refill(filled: Sequence[Column], present: Sequence[Bools], arrows: Bools, rng: np.random.Generator) -> list[Column]:
    """Redraw the cells that were empty, a column at a time, given the rest of their rows and the graph."""
    columns = [replace(column, values=column.values.copy()) for column in filled]
    draw = _draw_from_tables if all(column.categorical for column in columns) else _draw_from_blanket
    for _ in range(_SWEEPS):
        for index, column in enumerate(columns):
            if not present[index].all():
                column.values[~present[index]] = draw(columns, index, ~present[index], arrows, rng)
    return columns


def _draw_from_tables(columns: list[Column], index: int, empty: Bools, arrows: Bools, rng: np.random.Generator) -> Ints:
    """By the conditional probability tables of the column and of its children."""
    levels = np.arange(len(columns[index].variable.categories))
    log_odds = np.zeros((empty.sum(), len(levels)))
    for child in [index, *np.flatnonzero(arrows[index])]:
        # Number the cells of the child's table, with the child as the last digit.
        cells, stride, own_stride = np.zeros(len(empty), np.int64), 1, 1
        for member in [child, *np.flatnonzero(arrows[:, child])]:
            cells += stride * columns[member].values.astype(np.int64)
            own_stride = stride if member == index else own_stride
            stride *= len(columns[member].variable.categories)
        options = cells[empty, None] + own_stride * (levels - columns[index].values[empty, None])
        size = len(columns[child].variable.categories)
        # Counting only the rows where the column was seen keeps earlier draws from confirming themselves.
        in_cell, in_stratum = _counter(cells[~empty]), _counter(cells[~empty] // size)
        log_odds += np.log((in_cell(options) + 0.1 / size) / (in_stratum(options // size) + 0.1))
    return _choose(log_odds, rng)


def _counter(keys: Ints) -> Callable[[Ints], Ints]:
    distinct, counts = np.unique(keys, return_counts=True)

    def count(wanted: Ints) -> Ints:
        position = np.minimum(np.searchsorted(distinct, wanted), len(distinct) - 1)
        return counts[position] * (distinct[position] == wanted)

    return count


def _draw_from_blanket(
    columns: list[Column], index: int, empty: Bools, arrows: Bools, rng: np.random.Generator
) -> Floats | Ints:
    """By linear regression, or linear discriminants for a category, on the column's Markov blanket."""
    blanket = arrows[:, index] | arrows[index] | arrows[:, arrows[index]].any(axis=1)
    blanket[index] = False
    seen = columns[index].values[~empty]
    if not blanket.any():
        return rng.choice(seen, empty.sum())
    features = embed([columns[member] for member in np.flatnonzero(blanket)]).T
    features -= features[~empty].mean(axis=0)
    known, wanted, ridge = features[~empty], features[empty], _RIDGE * np.eye(features.shape[1])
    if columns[index].categorical:
        sizes = np.bincount(seen)
        centres = np.array([known[seen == level].mean(axis=0) for level in range(len(sizes))])
        spread = known - centres[seen]
        slopes = np.linalg.solve((spread.T @ spread + ridge) / len(seen), centres.T)
        return _choose(wanted @ slopes - 0.5 * (centres.T * slopes).sum(axis=0) + np.log(sizes), rng)
    slopes = np.linalg.solve(known.T @ known + ridge, known.T @ seen)
    return wanted @ slopes + rng.choice(seen - known @ slopes, len(wanted))


def _choose(log_odds: Floats, rng: np.random.Generator) -> Ints:
    return np.argmax(log_odds + rng.gumbel(size=log_odds.shape), axis=1)
