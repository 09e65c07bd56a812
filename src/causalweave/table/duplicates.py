"""Finds rows that were duplicated, as a bad join does, and tells them from rows that are equal by chance."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from causalweave.arrays import Bools, Ints
from causalweave.table.rows import by_name, table_rows
from causalweave.table.table import Column, Table

_FEWEST_KEPT = 20
_FEWEST_KINDS = 16
"""With fewer kinds of row, round counts are likelier to be a frequency table that was written out."""
_HARMLESS = 1.1
"""Duplicates are left alone unless they overstate the evidence by this factor."""
_MOST_COPIES = 100
_UNLIKELY = 1e-5
_STANDARD_ERRORS = 6
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def without_duplicates(table: Table) -> tuple[Table, int]:
    """The table with each duplicated row once, and the number of rows that were left out."""
    if (copies := _duplicated_rows(by_name(table.columns))) is None:
        return table, 0
    return table_rows(table, ~copies), int(copies.sum())


def _duplicated_rows(columns: Sequence[Column]) -> Bools | None:
    """The rows that only repeat an earlier one, or None if the table has no more repeats than chance explains."""
    rows, measured = len(columns[0].values), [column for column in columns if not column.categorical]
    if measured and len(np.unique(measured[0].values)) > rows * (1 - (_HARMLESS - 1) / 10):
        return None
    keys = np.zeros(rows, np.uint64)
    for column in columns:
        keys *= _MULTIPLIER
        keys += column.values.astype(np.uint64) if column.categorical else pd.util.hash_array(column.values + 0.0)
    kinds = pd.factorize(keys)[0]
    counts = np.bincount(kinds)
    if counts.max() == 1:
        return None
    kept = _without_excess(counts // _common_factor(counts))
    if measured:
        kept[_too_particular(columns, np.unique(kinds, return_index=True)[1], counts)] = 1
    if kept.sum() < _FEWEST_KEPT or (counts * counts / kept).sum() < _HARMLESS * rows:
        return None
    return pd.Series(kinds).groupby(kinds).cumcount().to_numpy() >= kept[kinds]


def _common_factor(counts: Ints) -> int:
    """The number of times that every row was copied, if so many counts cannot share that factor by chance."""
    factor = int(np.gcd.reduce(counts))
    return factor if len(counts) >= _FEWEST_KINDS and len(counts) * np.log(factor) > -np.log(_UNLIKELY) else 1


def _without_excess(counts: Ints) -> Ints:
    """The counts, divided by the number of copies if too many kinds of row occur equally often.

    In independent rows each count is about Poisson. So if f(k) kinds of row occur k times, k! f(k) is log-convex,
    whatever the rows' probabilities are.
    """
    times, kinds = np.arange(2, _MOST_COPIES), np.bincount(counts.clip(max=_MOST_COPIES + 1), None, _MOST_COPIES + 2)
    bound = np.sqrt((times + 1) / times * (kinds[times - 1] + 2.0) * (kinds[times + 1] + 2.0))
    excess = 2 * (np.sqrt(kinds[times]) - np.sqrt(bound))
    if excess.max() < _STANDARD_ERRORS:
        return counts
    copies = int(times[excess.argmax()])
    return -(-counts // copies)


def _too_particular(columns: Sequence[Column], first_rows: Ints, counts: Ints) -> Bools:
    """The kinds of row that cannot repeat by chance: they have a measured value that hardly any other kind has."""
    log_chance, rare = np.zeros(len(counts)), np.zeros(len(counts), np.bool_)
    for column in columns:
        codes = pd.factorize(column.values[first_rows], use_na_sentinel=False)[0]
        log_chance += np.log(np.bincount(codes, counts)[codes] / counts.sum())
        if not column.categorical:
            rare |= (np.bincount(codes)[codes] <= 2) & column.present[first_rows]
    return rare & (log_chance + np.log(counts.sum()) < np.log(_UNLIKELY) / 2)
