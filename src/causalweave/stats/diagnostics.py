"""Measures how far a table departs from the scores' assumptions: linear relations, even noise and independent rows.

Each measure is a share of variance or a correlation, for each column. It is 0 unless it is beyond chance, so it does
not grow with the rows as a p-value would, and a sample of a model that is right scores 0 at any size.
"""

from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.stats.independence.chi_square import log_chi_square_tail
from causalweave.stats.moments import Moments, embed, offsets_of
from causalweave.stats.scores.curved import Curved
from causalweave.stats.transforms import near_normal, normal_scores, standardised
from causalweave.table.table import Column, Variable
from causalweave.table.units import UnitIndex

_FALSE_ALARMS = 0.002
"""The chance that a given measure is not 0 for some column of a table that obeys the assumptions."""
_CLIPPED = 2.5
"""Powers are taken of values clipped to this many standard deviations, so that a few rows cannot make a curve."""
_EXACT = 1e-8
"""A column with less of its variance unexplained is an exact function of its parents, up to rounding."""
_ROWS_PER_TERM = 3
_FEWEST_STEPS = 8
"""With fewer pairs of neighbouring rows to judge by, a column may be in order by chance."""
_OUT_OF_PLACE = 0.1
"""A sort key may go the wrong way in this share of its steps, at imputed values or where rows were appended."""
_MOST_KNOTS = 24
_SUGGESTIVE = 2.3
"""One autocorrelation may be this many standard errors from 0 by chance, but not those of a third of the columns."""
_SMOOTH = 0.2
"""A column is smooth if its changes have under this share of the variance that shuffled rows would give them."""
_ROBUST = 5.0
"""A slope between two series must be this many standard errors from 0, since long memory is underestimated."""
_JUMP = 2.5
"""At the start of a group, the squared changes are this many times their usual size."""
_PEAK, _BAND = 20, 61
"""A frequency is a cycle if it has this many times the median power of the band of this many around it."""
_NEGLIGIBLE = 1e-6


class Departures(NamedTuple):
    """For each column, what the linear equations of a graph leave unexplained."""

    curves: Floats
    """The share of a continuous column's residual variance that squares and cubes of its parents explain."""
    uneven_noise: Floats
    """The share of the variance in the size of its residuals that its parents explain."""
    unlinked: Floats
    """The largest squared correlation of a residual with a column, or its square, that the graph leaves unlinked."""


def departures(
    columns: Sequence[Column],
    dag: Bools,
    past: Bools | None = None,
    units: UnitIndex | None = None,
    curved: Curved | None = None,
) -> Departures:
    """The columns vary, have no missing values and, if continuous, are standardised. In `dag`, [a, b] means a → b.

    The graph does not explain the columns that `past` marks, such as lagged copies, so they have no residuals.
    With `units`, every column varies within them, and the equations are judged within units.
    Under the `curved` score an equation has its curves, so each measure is of what those leave.
    """
    curves, uneven, residuals = np.zeros(len(columns)), np.zeros(len(columns)), []
    log_alpha = float(np.log(_FALSE_ALARMS / len(columns)))
    for at, child in enumerate(columns):
        parents, values = [columns[parent] for parent in np.flatnonzero(dag[:, at]).tolist()], embed([child])
        values = within(values, units)
        if past is not None and past[at]:
            residuals.append(0 * values)
            continue
        if not units and child.categorical and all(parent.categorical for parent in parents):
            residuals.append(_within_cells(values, parents))
            continue
        curving = curved.terms(child, parents) if curved else []
        linear = within(embed(parents + curving), units) if parents else values[:0]
        straight, terms = _residual(values, linear)
        if not parents or straight.var() < _EXACT:
            residuals.append(straight * (not parents))
            continue
        powers = [_powers_of(x) for x in values - straight]
        powers += [within(_powers_of(x.values), units) for x in parents if not x.categorical]
        bent, all_terms = _residual(values, np.vstack([linear, *powers]))
        residuals.append(bent)
        if child.categorical or child.variable.ordered:  # the ends of a short scale bend its mean and squeeze its noise
            continue
        curves[at] = _explained(straight, terms, bent, all_terms, log_alpha)
        if bent.var() > _EXACT:
            size = normal_scores(np.abs(bent[0]).round(9))[None]
            uneven[at] = _explained(size, 1, *_residual(size, np.vstack([linear, *(x[0] for x in powers)])), log_alpha)
    return Departures(curves, uneven, _unlinked(columns, residuals, dag, units))


def within(values: Floats, units: UnitIndex | None) -> Floats:
    """[feature, row] as it is or, with units, as contrasts within them."""
    return values if units is None else units.contrasts(values)


def _residual(values: Floats, terms: Floats) -> tuple[Floats, int]:
    """What least squares on the terms and a constant leaves of each row of `values`, and the number of parameters."""
    design = np.vstack([np.ones(values.shape[1]), terms])
    slopes, _, rank, _ = np.linalg.lstsq(design @ design.T, design @ values.T, rcond=1e-10)
    return values - slopes.T @ design, int(rank)


def _powers_of(values: Floats) -> Floats:
    """The square and the cube."""
    clipped = np.clip((values - values.mean()) / max(values.std(), _EXACT), -_CLIPPED, _CLIPPED)
    return np.array([clipped * clipped, clipped * clipped * clipped])


def _within_cells(indicators: Floats, parents: Sequence[Column]) -> Floats:
    cells = np.zeros(indicators.shape[1], np.int64)
    for parent in parents:
        cells = np.unique(cells * len(parent.variable.categories) + parent.values, return_inverse=True)[1]
    return indicators - np.array([np.bincount(cells, x) / np.bincount(cells) for x in indicators])[:, cells]


def _explained(before: Floats, terms: int, after: Floats, all_terms: int, log_alpha: float) -> float:
    """The adjusted share of the variance that further terms explain, if their likelihood ratio is beyond chance."""
    rows, left = before.shape[1], max(float(np.square(after).sum() / np.square(before).sum()), _EXACT)
    if all_terms <= terms or rows < _ROWS_PER_TERM * all_terms or left >= 1:
        return 0.0
    if log_chi_square_tail(-(rows - all_terms) * np.log(left), all_terms - terms) > log_alpha:
        return 0.0
    return 1 - left * (rows - terms) / (rows - all_terms)


def _unlinked(columns: Sequence[Column], residuals: list[Floats], dag: Bools, units: UnitIndex | None) -> Floats:
    """By the local Markov property, a residual is uncorrelated with any function of an earlier column."""
    count, rows = len(columns), residuals[0].shape[1]
    measured = [at for at, column in enumerate(columns) if not column.categorical]
    owners = np.repeat(np.arange(count), np.diff(offsets_of(columns)))
    sources = np.array([*owners, *measured])
    left = np.concatenate(residuals, dtype=np.float32)
    terms = np.vstack([embed(columns), *(_powers_of(columns[at].values)[0] for at in measured)], dtype=np.float32)
    if units:
        terms = units.contrasts(terms.astype(np.float64)).astype(np.float32)
    terms -= terms.mean(axis=1, keepdims=True)
    products, left, terms = np.square(terms @ left.T), np.square(left), np.square(terms)
    by_chance = np.outer(terms.sum(axis=1), left.sum(axis=1)) / rows + _EXACT
    place = _places_in_order(dag)
    tested = ((place[:, None] < place) & ~dag)[np.ix_(sources, owners)]
    # The second variance holds where the noise is uneven or a category is rare.
    variance = np.maximum(by_chance, terms @ left.T)
    beyond_chance = tested & (products / variance > NormalDist().inv_cdf(_FALSE_ALARMS / 2 / max(tested.sum(), 1)) ** 2)
    shares, found = products / by_chance / rows, np.zeros(count)
    term, child = np.nonzero(beyond_chance)
    for ends in (sources[term], owners[child]):
        np.maximum.at(found, ends, shares[term, child])
    return found


def _places_in_order(dag: Bools) -> Ints:
    """Each variable's place in a causal order that takes the roots first, and then each generation in turn."""
    waiting = dag.sum(axis=0)
    order = np.flatnonzero(waiting == 0).tolist()
    for parent in order:
        waiting -= dag[parent]
        order += np.flatnonzero(dag[parent] & (waiting == 0)).tolist()
    return np.argsort(order)


def autocorrelations(columns: Sequence[Column], units: UnitIndex | None = None) -> Floats:
    """Each column's correlation with its previous row, or 0 where that is within chance.

    Sorting makes neighbours alike without making rows dependent, so what the sort keys explain is taken out first.
    """
    keys, rows = sort_keys(columns, units), units.freedom if units else len(columns[0].values)
    ranked = [x if x.categorical else Column(x.variable, normal_scores(x.values)) for x in columns]
    left = net_of_sorting(embed(ranked), columns, keys, units)
    starts, steps = offsets_of(columns)[:-1], left[:, 1:] * left[:, :-1]
    lagged, squares = np.add.reduceat(steps, starts), np.add.reduceat(np.square(left).sum(axis=1), starts)
    # A rare category that happens to come twice in a row is no evidence, so the variance is taken from the rows.
    error = np.sqrt(np.maximum(np.square(lagged).sum(axis=1), np.square(squares / np.diff(offsets_of(columns))) / rows))
    sums, judged = np.abs(lagged.sum(axis=1)), squares > _NEGLIGIBLE * rows
    beyond_chance = judged & (sums > _SUGGESTIVE * error)
    if beyond_chance.sum() < max(3, len(columns) / 3):
        beyond_chance &= sums > -NormalDist().inv_cdf(_FALSE_ALARMS / 2 / len(columns)) * error
    return np.divide(sums, squares, out=np.zeros(len(columns)), where=beyond_chance)


def net_of_sorting(values: Floats, columns: Sequence[Column], keys: Sequence[int], units: UnitIndex | None) -> Floats:
    """What the sort keys among the columns leave of [feature, row]. All 0 if they leave too little to judge.

    A measured key may explain any smooth curve, but a time only a cubic trend: the rest is dependence over time.
    """
    terms, cells = [values[:0]], np.zeros(values.shape[1], np.int64)
    for key in (columns[at] for at in keys):
        if key.categorical:
            cells = np.unique(cells * (key.values.max() + 2) + key.values + 1, return_inverse=True)[1]
            terms.append(embed([key]))
            continue
        numbers = np.nan_to_num(key.values / np.nanmax(np.abs(key.values)))
        scores = normal_scores(numbers)
        terms += [_powers_of(numbers), numbers[None], _powers_of(scores), scores[None]]
        if not evenly_spaced(numbers):
            knots = min(_MOST_KNOTS, len(np.unique(numbers)) // 4, len(numbers) // 30)
            terms.append(np.abs(scores - np.quantile(scores, (np.arange(knots) + 0.5) / max(knots, 1))[:, None]))
    design, spent = np.vstack(terms), 0
    if cells.any() and not units:  # categories may act together
        groups = UnitIndex.of(cells)
        values, design, spent = groups.deviations(values), groups.deviations(design), groups.count
    left, parameters = _residual(within(values, units), within(design, units))
    return left * (left.shape[1] > _ROWS_PER_TERM * (parameters + spent))


def evenly_spaced(values: Floats) -> bool:
    """Whether most of its distinct values are one step apart and equally common, as times are."""
    distinct, counts = np.unique(values, return_counts=True)
    steps = np.diff(distinct)
    return bool(min(np.isclose(steps, np.median(steps), 0.15, 0).mean(), np.mean(counts == np.median(counts))) > 0.7)


def innovations(
    columns: Sequence[Column], dag: Bools, past: Bools, units: UnitIndex | None = None, curved: Curved | None = None
) -> list[Column]:
    """For each column of a series' present step, what its parents and their squares and cubes leave of it."""
    found = []
    for at in np.flatnonzero(~past).tolist():
        parents = [columns[parent] for parent in np.flatnonzero(dag[:, at]).tolist()]
        values, powers = embed([columns[at]])[:1], (_powers_of(x.values) for x in parents if not x.categorical)
        curving = curved.terms(columns[at], parents) if curved else []
        terms = np.vstack([embed(parents + curving) if parents else values[:0], *powers])
        left = _residual(within(values, units), within(terms, units))[0][0]
        noise = left if left.var() > _EXACT else np.random.default_rng(0).normal(size=len(left))
        found.append(Column(Variable(columns[at].variable.name, "continuous"), noise))
    return found


def sort_keys(columns: Sequence[Column], units: UnitIndex | None = None) -> list[int]:
    """The columns by which the rows are sorted, the first key first. With `units`, the rows come unit by unit."""
    keys: list[int] = []
    tied, left = np.ones(len(columns[0].values) - 1, np.bool_), dict(enumerate(columns))
    if units:
        tied = np.diff(units.codes) == 0
    rising = [at for at, x in left.items() if not x.categorical and _in_order(x, tied)]
    rising = [at for at in rising if not any(_restarts(columns[at], x, tied) for x in columns)]
    if len(rising) > 1:  # continuous columns that all only rise or fall share a trend
        left = {at: x for at, x in left.items() if at not in rising}
    while tied.sum() >= _FEWEST_STEPS:
        changes = {at: _changes(x, tied) for at, x in left.items() if at not in keys and _in_order(x, tied)}
        if not changes:
            break
        keys.append(min(changes, key=changes.__getitem__))
        tied &= np.diff(columns[keys[-1]].values) == 0
    return keys


def _restarts(column: Column, other: Column, tied: Bools) -> bool:
    """Whether the column turns back where the other changes and nowhere else, as a second sort key does."""
    steps, moves = np.diff(column.values)[tied], np.diff(other.values)[tied] != 0
    back = steps * np.sign((steps > 0).sum() - (steps < 0).sum()) < 0
    return bool(back.sum() > moves.sum() / 4 and moves[back].all() and _in_order(other, tied))


def _changes(column: Column, tied: Bools) -> int:
    return int(np.count_nonzero(np.diff(column.values)[tied]))


def _in_order(column: Column, tied: Bools) -> bool:
    """Whether it is sorted within each run of rows that the earlier keys tie. Categories need only be grouped."""
    if not column.categorical:
        steps = np.nan_to_num(np.diff(column.values)[tied])
        return bool(min((steps > 0).sum(), (steps < 0).sum()) <= _OUT_OF_PLACE * np.count_nonzero(steps))
    runs = np.append(0, np.cumsum(~tied))
    present = np.count_nonzero(np.bincount(runs * (len(column.variable.categories) + 1) + column.values + 1))
    return bool(_changes(column, tied) == present - (runs[-1] + 1))


def held_in_levels(columns: Sequence[Column], linked: Bools) -> Bools:
    """The links that differencing would hide, but that hold in the undifferenced values despite dependent rows.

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
    """How many standard errors the slope of y on x lies from 0. Both are standardised."""
    rows, slope = len(x), float(np.mean(x * y))
    lags = slice(1, rows // 4)
    own, left = (np.fft.irfft(np.abs(np.fft.rfft(z, 2 * rows)) ** 2) / rows for z in (x, y - slope * x))
    return float(abs(slope) * np.sqrt(rows / (left[0] + 2 * abs(own[lags] @ left[lags]) + _NEGLIGIBLE)))


def differenced(columns: Sequence[Column], units: UnitIndex | None = None) -> Moments:
    """The moments of the first differences: the changes from each row to the next.

    Linear equations hold among the changes too, while trends and the levels of stacked groups drop out. Seasons do
    not, so they are removed.
    """
    blocks = []
    for column in columns:
        steps = units.changes(embed([column])) if units else np.diff(embed([column]))
        if not column.categorical:
            even = np.ptp(steps) <= _NEGLIGIBLE * np.abs(steps).max()
            steps = 0 * steps if even else near_normal([Column(column.variable, steps[0])])[0][0].values[None]
        blocks.append(steps)
    changes = np.concatenate(blocks)
    changes = _without_cycles(changes if units else changes[:, ~_group_starts(changes)])
    covariance = np.atleast_2d(np.cov(changes, bias=True))
    return Moments.whitened(changes.shape[1], offsets_of(columns), covariance, ridge=True)


def _group_starts(changes: Floats) -> Bools:
    """The changes into a new group, if the table is stacked from groups of one size. They are levels, not changes."""
    rows, sizes = changes.shape[1] + 1, np.square(changes).mean(axis=0)
    dividing = (x for x in range(2, rows // _FEWEST_STEPS + 1) if rows % x == 0)
    lengths = [x for x in dividing if np.median(sizes[x - 1 :: x]) > _JUMP * np.median(sizes)]
    length = max(lengths, key=lambda x: (sizes[x - 1 :: x] - sizes.mean()).sum() * np.sqrt(x), default=rows)
    starts, moves = np.arange(1, rows) % length == 0, changes != np.median(changes, axis=1, keepdims=True)
    # A column that is constant within groups, such as a trial's arm, changes nowhere else, so its changes are kept.
    return starts & ~moves[~moves[:, ~starts].any(axis=1)].any(axis=0)


def _without_cycles(values: Floats) -> Floats:
    """[feature, row] less the frequencies at which two features have a sharp peak. Linear equations still hold."""
    from scipy.ndimage import median_filter

    spectrum = np.fft.rfft(values)
    power = np.square(np.abs(spectrum))
    peaks = (power > _PEAK * median_filter(power, (1, _BAND), mode="reflect") + _NEGLIGIBLE).sum(axis=0) >= 2
    if not peaks.any():
        return values
    return np.fft.irfft(spectrum * (np.convolve(peaks, np.ones(3), "same") == 0), values.shape[1])


def effective_share(autocorrelation: float) -> float:
    """The effective sample size per row, for the correlation of two AR(1) series (Bartlett, 1935)."""
    return (1 - autocorrelation**2) / (1 + autocorrelation**2)
