"""Dependence between neighbouring rows: how much there is, and how to score a table without it."""

from collections.abc import Sequence

import numpy as np

from causalweave.arrays import Bools, Floats
from causalweave.stats.moments import Moments, embed, near_normal, normal_scores, offsets_of, whitened
from causalweave.stats.residuals import FALSE_ALARMS, powers_of, residual
from causalweave.table.table import Column

_FEWEST_STEPS = 8
"""With fewer pairs of neighbouring rows to judge by, a column may be in order by chance."""
_SELDOM = 0.1
_RIDGE = 1e-6


def autocorrelations(columns: Sequence[Column]) -> Floats:
    """Each complete column's correlation with its previous row, or 0 where that is within chance.

    Sorting makes neighbours alike without making rows dependent, so what the sort keys explain is taken out first.
    """
    from scipy.special import ndtri

    keys, rows = sort_keys(columns), len(columns[0].values)
    ranked = [x if x.categorical else Column(x.variable, normal_scores(x.values)) for x in columns]
    values, terms = embed(ranked), [embed([ranked[at]]) for at in keys]
    for key in (x for at in keys if not columns[at].categorical for x in (columns[at], ranked[at])):
        terms += [powers_of(key.values), (key.values / np.abs(key.values).max())[None]]
    left, parameters = residual(values, np.vstack([values[:0], *terms]))
    starts, steps = offsets_of(columns)[:-1], left[:, 1:] * left[:, :-1]
    lagged, squares = np.add.reduceat(steps, starts), np.add.reduceat(np.square(left).sum(axis=1), starts)
    # A rare category that happens to come twice in a row is no evidence, so the variance is taken from the rows.
    error = np.sqrt(np.maximum(np.square(lagged).sum(axis=1), np.square(squares / np.diff(offsets_of(columns))) / rows))
    beyond_chance = np.abs(lagged.sum(axis=1)) > -ndtri(FALSE_ALARMS / 2 / len(columns)) * error
    beyond_chance &= (squares > _RIDGE * rows) & (rows > 3 * parameters)
    return np.divide(np.abs(lagged.sum(axis=1)), squares, out=np.zeros(len(columns)), where=beyond_chance)


def sort_keys(columns: Sequence[Column]) -> list[int]:
    """The columns by which the rows are sorted, the first key first."""
    keys: list[int] = []
    tied, left = np.ones(len(columns[0].values) - 1, np.bool_), dict(enumerate(columns))
    rising = [at for at, x in left.items() if not x.categorical and _in_order(x, tied)]
    if len(rising) > 1:  # measurements that all only rise or fall share a trend
        left = {at: x for at, x in left.items() if at not in rising}
    while tied.sum() >= _FEWEST_STEPS:
        changes = {at: _changes(x, tied) for at, x in left.items() if at not in keys and _in_order(x, tied)}
        if not changes:
            break
        keys.append(min(changes, key=changes.__getitem__))
        tied &= np.diff(columns[keys[-1]].values) == 0
    return keys


def _changes(column: Column, tied: Bools) -> int:
    return int(np.count_nonzero(np.diff(column.values)[tied]))


def _in_order(column: Column, tied: Bools) -> bool:
    """Within each run of rows that the earlier keys tie. Categories need only stand together."""
    if not column.categorical:
        steps = np.diff(column.values)[tied]
        return bool((steps >= 0).all() or (steps <= 0).all())
    runs = np.append(0, np.cumsum(~tied))
    present = np.count_nonzero(np.bincount(runs * len(column.variable.categories) + column.values))
    return bool(_changes(column, tied) == present - (runs[-1] + 1))


def seldom_changing(columns: Sequence[Column]) -> Bools:
    """The columns that hold still for long runs of rows, so that their differences say next to nothing."""
    return np.array([np.mean(np.diff(column.values) != 0) < _SELDOM for column in columns])


def differenced(columns: Sequence[Column]) -> Moments:
    """The moments of the changes from each row to the next.

    Linear equations hold among the changes too, while trends and the levels of stacked groups drop out.
    """
    blocks = []
    for column in columns:
        steps = np.diff(embed([column]))
        if not column.categorical:
            even = np.ptp(steps) <= _RIDGE * np.abs(steps).max()
            steps = 0 * steps if even else near_normal([Column(column.variable, steps[0])])[0][0].values[None]
        blocks.append(steps)
    covariance = np.atleast_2d(np.cov(np.concatenate(blocks), bias=True))
    return whitened(blocks[0].shape[1], offsets_of(columns), covariance + _RIDGE * np.eye(len(covariance)))


def effective_share(autocorrelation: float) -> float:
    """What a row is worth to the correlation of two first-order autoregressions (Bartlett, 1935)."""
    return (1 - autocorrelation**2) / (1 + autocorrelation**2)
