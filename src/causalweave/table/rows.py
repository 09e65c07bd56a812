"""Choosing rows: a subset of a column, and the split into training and held-out rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.table.table import Column

_RUNS = 20


def take_rows(column: Column, rows: Bools) -> Column:
    """The column as if the table held only these rows: categories that they lack are gone, and the commonest is 0."""
    variable, values = column.variable, column.values[rows]
    if not column.categorical:
        return Column(replace(variable, missing=int(np.isnan(values).sum())), values)
    missing, *counts = np.bincount(values + 1, minlength=len(variable.categories) + 1).tolist()
    categories, numbers = by_count(variable.categories, counts)
    return Column(replace(variable, categories=categories, missing=missing), numbers[values])


def reordered(columns: Sequence[Column], order: Ints) -> list[Column]:
    return [replace(column, values=column.values[order]) for column in columns]


def spread_runs(rows: int, most: int) -> Bools:
    """About `most` of the rows, or all, in evenly spread runs so that neighbours stay neighbours."""
    return np.arange(rows) * _RUNS % rows < most


def by_count(labels: Sequence[str], counts: Sequence[int]) -> tuple[tuple[str, ...], Ints]:
    """The categories that occur, commonest first, and the new code of each old one. The last is that of no value."""
    order = sorted(np.flatnonzero(counts).tolist(), key=lambda code: (-counts[code], labels[code]))
    numbers = np.full(len(labels) + 1, -1, np.int16)
    numbers[order] = np.arange(len(order))
    return tuple(labels[code] for code in order), numbers


def hold_out(columns: Sequence[Column], target: Column, share: float, seed: int) -> Bools:
    """A random share of the rows that have the target, and the same share of each of its categories.

    The draw is made on the rows sorted by their contents, so their order in the file has no bearing.
    """
    order = _by_contents(sorted(columns, key=lambda column: column.variable.name))
    order = order[np.random.default_rng(seed).permutation(len(order))]
    order = order[target.present[order]]
    strata = target.values[order] if target.categorical else np.zeros(len(order))
    held = np.zeros(len(target.values), np.bool_)
    for stratum in np.unique(strata):
        members = order[strata == stratum]
        held[members[: min(round(share * len(members)), len(members) - 1)]] = True
    return held


def _by_contents(columns: Sequence[Column]) -> Ints:
    """Equally common categories are numbered by label. So those go last, and first by the company that they keep."""
    ranks: Ints = np.zeros(len(columns[0].values), np.int64)
    tied = [column for column in columns if column.categorical and _has_ties(column)]
    for column in columns:
        if not any(column is other for other in tied):
            ranks = _refined(ranks, column.values)
    for column in tied:
        ranks = _refined(ranks, np.bincount(column.values + 1, ranks)[column.values + 1])
    for column in tied:
        ranks = _refined(ranks, column.values)
    return np.argsort(ranks, kind="stable")


def _has_ties(column: Column) -> bool:
    counts = np.bincount(column.values[column.present])
    return len(set(counts)) < len(counts)


def _refined(ranks: Ints, keys: Ints | Floats) -> Ints:
    """The ranks, with ties broken by the keys."""
    if ranks.max() == len(ranks) - 1:
        return ranks
    distinct, own = np.unique(keys, return_inverse=True)
    return np.unique(ranks * len(distinct) + own, return_inverse=True)[1]
