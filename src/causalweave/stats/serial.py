"""Dependence between neighbouring rows: how much there is, and how to score a table without it."""

from collections.abc import Sequence

import numpy as np

from causalweave.arrays import Bools, Floats
from causalweave.stats.moments import Moments, embed, near_normal, normal_scores, offsets_of, standardised, whitened
from causalweave.stats.residuals import FALSE_ALARMS, powers_of, residual
from causalweave.table.table import Column

_FEWEST_STEPS = 8
"""With fewer pairs of neighbouring rows to judge by, a column may be in order by chance."""
_OUT_OF_PLACE = 0.1
"""A sort key may go the wrong way in this share of its steps, at filled cells or where rows were appended."""
_SUGGESTIVE = 2.3
"""Standard errors. One column may be this far out by chance, but not a third of them."""
_SMOOTH = 0.2
"""A column is smooth if its changes have under this share of the variance that shuffled rows would give them."""
_ROBUST = 5.0
"""Standard errors, with a margin, since an estimate of a long memory is itself too short."""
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
    sums, judged = np.abs(lagged.sum(axis=1)), (squares > _RIDGE * rows) & (rows > 3 * parameters)
    beyond_chance = judged & (sums > _SUGGESTIVE * error)
    if beyond_chance.sum() < max(3, len(columns) / 3):
        beyond_chance &= sums > -ndtri(FALSE_ALARMS / 2 / len(columns)) * error
    return np.divide(sums, squares, out=np.zeros(len(columns)), where=beyond_chance)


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
        return bool(min((steps > 0).sum(), (steps < 0).sum()) <= _OUT_OF_PLACE * np.count_nonzero(steps))
    runs = np.append(0, np.cumsum(~tied))
    present = np.count_nonzero(np.bincount(runs * len(column.variable.categories) + column.values))
    return bool(_changes(column, tied) == present - (runs[-1] + 1))


def held_in_levels(columns: Sequence[Column], linked: Bools) -> Bools:
    """Those of the links that the changes between rows cannot show, and that dependent rows do not explain.

    A sort key or a marker of stacked groups hardly changes from row to row. Its link with a rougher column is tested on
    the values themselves, with Bartlett's variance for a correlation between two series.
    """
    blocks = [_standardised_block(column) for column in near_normal(columns)[0]]
    smooth, held = np.array([np.diff(x).var() < 2 * _SMOOTH for x in blocks]), np.zeros_like(linked)
    for a, b in np.argwhere(linked & np.outer(smooth, ~smooth)).tolist():
        errors = (_standard_errors(x, y) for x in blocks[a] for y in blocks[b])
        held[a, b] |= any(error > _ROBUST for error in errors)
    return held | held.T


def _standardised_block(column: Column) -> Floats:
    return np.array([standardised(x) for x in embed([column])])


def _standard_errors(x: Floats, y: Floats) -> float:
    """How many the slope of y on x lies from 0. Both are standardised."""
    rows, slope = len(x), float(np.mean(x * y))
    lags = slice(1, rows // 4)
    own, left = (np.fft.irfft(np.abs(np.fft.rfft(z, 2 * rows)) ** 2) / rows for z in (x, y - slope * x))
    return float(abs(slope) * np.sqrt(rows / (left[0] + 2 * abs(own[lags] @ left[lags]) + _RIDGE)))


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
