"""Selects and reorders the rows of columns, and splits them into training and held-out rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.table.table import Column, Table, commonest_first

_RUNS = 20


def take_rows(column: Column, rows: Bools) -> Column:
    """The column as if the table held only these rows: absent categories are dropped, and the rest renumbered."""
    taken = Column(column.variable, column.values[rows])
    if not column.categorical:
        return Column(replace(column.variable, missing=int(np.isnan(taken.values).sum())), taken.values)
    variable, new_codes = commonest_first(column.variable, taken.category_counts().tolist(), len(taken.values))
    return Column(variable, new_codes[taken.values])


def table_rows(table: Table, rows: Bools) -> Table:
    """The table as if it held only these rows."""
    columns = tuple(take_rows(column, rows) for column in table.columns)
    identifiers = tuple(replace(own, codes=own.codes[rows]) for own in table.identifiers)
    return replace(table, columns=columns, keys=table.keys.on_rows(rows), identifiers=identifiers)


def on_rows(columns: Sequence[Column], rows: Bools) -> list[Column]:
    """The columns on some of their rows. Unlike in `take_rows`, categories keep their codes."""
    return list(columns) if rows.all() else [Column(column.variable, column.values[rows]) for column in columns]


def reordered(columns: Sequence[Column], order: Ints) -> list[Column]:
    return [replace(column, values=column.values[order]) for column in columns]


def filled_rows(columns: Sequence[Column]) -> Bools:
    """The rows with a value in at least one of the columns."""
    return np.logical_or.reduce([column.present for column in columns])


def complete_rows(columns: Sequence[Column]) -> Bools:
    """The rows with a value in every one of the columns."""
    return np.logical_and.reduce([column.present for column in columns])


def spread_runs(rows: int, most: int) -> Bools:
    """About `most` rows, in evenly spaced runs of consecutive rows, so that serial dependence still shows."""
    return np.arange(rows) * _RUNS % rows < most


def by_name(columns: Sequence[Column]) -> list[Column]:
    return sorted(columns, key=lambda column: column.variable.name)


def hold_out(columns: Sequence[Column], target: Column, share: float, seed: int) -> Bools:
    """A random share of the rows that have a value for the target, stratified by its categories.

    The draw is made on the rows sorted by their contents, so their order in the file does not affect it.
    """
    order = _by_contents(by_name(columns))
    order = order[np.random.default_rng(seed).permutation(len(order))]
    order = order[target.present[order]]
    strata = target.values[order] if target.categorical else np.zeros(len(order))
    held = np.zeros(len(target.values), np.bool_)
    for stratum in np.unique(strata):
        members = order[strata == stratum]
        held[members[: min(round(share * len(members)), len(members) - 1)]] = True
    return held


def _by_contents(columns: Sequence[Column]) -> Ints:
    """An order of the rows that depends on their values, and as little as possible on the categories' labels.

    Equally common categories are numbered by label. So their columns are the last sort keys, and each such category is
    first ranked by the sum of its rows' ranks.
    """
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
