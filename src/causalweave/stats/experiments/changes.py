"""How one variable's mechanism changes between conditions, and the likeliest changes under given parents.

The search here uses quick regressions and tables of counts. It only proposes: score.py weighs the proposals.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.stats.moments import embed
from causalweave.table.rows import complete_rows, on_rows
from causalweave.table.table import Column

USUAL, LEVEL, OWN, CUT = range(4)
"""In a condition a variable keeps its usual mechanism, moves to another level, has a mechanism of its own (other slopes
or another spread), or is cut off from its parents, as by a perfect intervention."""
Changes: TypeAlias = tuple[int, ...]
"""One of those four for each condition."""

FEWEST_ROWS = 20
"""A smaller condition has too few rows for a mechanism of its own."""
_PRIOR_COUNTS = np.array([[2.0, 0.25, 0.12, 0.06], [0.03, 0.25, 0.25, 1.0]])
"""A Dirichlet prior on how often each change occurs: where the variable is not a known target, and where it is."""
_LEAST_VARIANCE = 1e-8
_CELL_COUNT = 0.5
_ROWS_PER_BIN, _BINS = 60, (3, 12)


def log_prior(changes: Ints, targeted: Bools) -> Floats:
    """For each row of [proposal, condition]. A variable that changes in some conditions may well change in others."""
    from scipy.special import gammaln

    total = np.zeros(len(changes))
    for prior, among in zip(_PRIOR_COUNTS, (~targeted, targeted), strict=True):
        total += gammaln(prior + (changes[:, among, None] == np.arange(4)).sum(axis=1)).sum(axis=1)
    return total


def log_marginal(column: Column) -> float:
    """The log marginal likelihood of a standardised or categorical column on its own."""
    if column.categorical:
        return float(_of_counts(column.category_counts()[None]))
    rows = np.array(len(column.values))
    return float(_of_residuals(rows, rows * column.values.var(), 2))


def possible_changes(sizes: Ints, targeted: Bools, has_level: bool) -> Bools:
    """[condition, change] given each condition's rows."""
    large = sizes >= FEWEST_ROWS
    return np.column_stack([sizes >= 0, (sizes > 0) & has_level, large | (not has_level), large | targeted])


def likeliest_changes(child: Column, parents: Sequence[Column], conditions: Ints, targeted: Bools) -> Changes:
    """On the rows that have the whole family. Continuous columns are standardised.

    A curve looks like a change wherever a parent moves to another range, so powers of the parents are tried too.
    """
    complete = complete_rows([child, *parents])
    if not complete.any():
        return tuple(np.where(targeted, CUT, USUAL).tolist())
    (child, *parents), conditions = on_rows([child, *parents], complete), conditions[complete]
    possible = possible_changes(np.bincount(conditions, minlength=len(targeted)), targeted, not child.categorical)
    if child.categorical:
        fits = [_counted(child, parents, conditions, len(targeted))]
    else:
        terms = embed(parents) if parents else np.empty((0, len(conditions)))
        powers = [x.values.clip(-4, 4) ** power for x in parents if not x.categorical for power in (2, 3)]
        designs = [terms, np.vstack([terms, *powers])] if powers else [terms]
        fits = [_regressed(child.values, design, conditions, len(targeted)) for design in designs]
    start = np.where(targeted, CUT, USUAL)
    best = max(_climb(fit, start, targeted, possible) for fit in fits)
    if np.count_nonzero(np.array(best[1])[~targeted]) > 1:  # the usual mechanism may be that of a minority
        start = np.where(targeted, CUT, np.where(possible[:, LEVEL], LEVEL, OWN * possible[:, OWN]))
        best = max(best, *(_climb(fit, start, targeted, possible) for fit in fits))
    return best[1]


def slopes_change(child: Column, parents: Sequence[Column], conditions: Ints, targeted: Bools) -> Bools:
    """The conditions in which a continuous child's slopes are not the usual ones, whatever its level and spread."""
    complete = complete_rows([child, *parents])
    family, conditions = embed([*parents, child], complete), conditions[complete]
    for at in np.unique(conditions).tolist():
        part = family[:, conditions == at]
        part = part - part.mean(axis=1, keepdims=True)
        left = part[-1] - np.linalg.lstsq(part[:-1].T, part[-1], rcond=None)[0] @ part[:-1]
        family[:, conditions == at] = part / np.sqrt(max(left.var(), _LEAST_VARIANCE))
    possible = possible_changes(np.bincount(conditions, minlength=len(targeted)), targeted, True)
    fit = _regressed(family[-1], family[:-1], conditions, len(targeted))
    return np.array(_climb(fit, np.where(targeted, CUT, USUAL), targeted, possible)[1]) >= OWN


@dataclass(frozen=True)
class _Fit:
    """A family's log marginal likelihood under any changes."""

    shares: Floats  # [condition, change, ...] what the condition adds to the sums behind the usual mechanism
    pooled: Callable[[Floats], Floats]  # the log marginal likelihood of each of several such sums
    apart: Floats  # [condition, change] what the condition adds to the log marginal likelihood otherwise


def _climb(fit: _Fit, start: Ints, targeted: Bools, possible: Bools) -> tuple[float, Changes]:
    """Steepest ascent, one condition at a time."""
    changes, every, best, (where, to) = start, np.arange(len(start)), -np.inf, np.nonzero(possible)
    while True:
        tried = np.tile(changes, (len(where), 1))
        tried[np.arange(len(where)), where] = to
        sums = fit.shares[every, changes].sum(axis=0) - fit.shares[where, changes[where]] + fit.shares[where, to]
        scores = (fit.pooled(sums) + fit.apart[every, tried].sum(axis=1) + log_prior(tried, targeted)).round(5)
        if not scores.max() > best + 1e-3:
            return best, tuple(changes.tolist())
        changes, best = tried[scores.argmax()], float(scores.max())


def _regressed(values: Floats, terms: Floats, conditions: Ints, count: int) -> _Fit:
    """From each condition's products of a constant, the terms and the values."""
    design = np.vstack([np.ones(len(values)), terms, values])
    products = np.array([(part := design[:, conditions == at]) @ part.T for at in range(count)])
    sizes, width = products[:, 0, 0], len(design)
    centred = products - products[:, :, :1] * products[:, :1] / np.maximum(sizes, 1)[:, None, None]
    shares = np.zeros((count, 4, width * width + 1))
    shares[:, USUAL, :-1], shares[:, LEVEL, :-1] = products.reshape(count, -1), centred.reshape(count, -1)
    shares[:, (USUAL, LEVEL), -1] = sizes[:, None]

    def pooled(sums: Floats) -> Floats:
        gram = sums[:, :-1].reshape(-1, width, width)
        slopes = np.linalg.solve(gram[:, :-1, :-1] + 1e-6 * np.eye(width - 1), gram[:, :-1, -1:])
        left = gram[:, -1, -1] - (slopes * gram[:, :-1, -1:]).sum(axis=(1, 2))
        level = 0.5 * np.log1p(gram[:, 0, 0].clip(0))
        return _of_residuals(sums[:, -1].clip(0), left, width - 1) - level

    apart = np.zeros((count, 4))
    apart[:, LEVEL], apart[:, OWN] = -0.5 * np.log1p(sizes), pooled(shares[:, USUAL])
    apart[:, CUT] = _of_residuals(sizes, centred[:, -1, -1], 2)
    return _Fit(shares, pooled, apart)


def _of_residuals(rows: Ints | Floats, squares: Floats, parameters: int) -> Floats:
    """The BIC of a Gaussian fit. A few rows' variance is drawn towards the whole column's, which is 1."""
    few = rows < FEWEST_ROWS
    variance = np.maximum((squares + few) / (rows + few), _LEAST_VARIANCE)
    return -0.5 * (rows * np.log(variance) + parameters * np.log1p(rows))


def _counted(child: Column, parents: Sequence[Column], conditions: Ints, count: int) -> _Fit:
    """From each condition's table of the child against its parents."""
    cells, levels = np.zeros(len(conditions), np.int64), len(child.variable.categories)
    measured = [parent for parent in parents if not parent.categorical]
    for codes in [*(x.values for x in parents if x.categorical), *([_binned(child, measured)] if measured else [])]:
        cells = np.unique(cells * (int(codes.max()) + 1) + codes, return_inverse=True)[1]
    counts = np.zeros((count, cells.max() + 1, levels))
    np.add.at(counts, (conditions, cells, child.values), 1)
    shares, apart = np.zeros((count, 4, *counts.shape[1:])), np.zeros((count, 4))
    shares[:, USUAL] = counts
    apart[:, OWN], apart[:, CUT] = _of_counts(counts), _of_counts(counts.sum(axis=1, keepdims=True))
    return _Fit(shares, _of_counts, apart)


def _binned(child: Column, parents: Sequence[Column]) -> Ints:
    """Equally filled bins of the combination of continuous parents that tells most about a categorical child."""
    terms, indicators = (x - x.mean(axis=1, keepdims=True) for x in (embed(parents), embed([child])))
    fitted = terms.T @ np.linalg.lstsq(terms.T, indicators.T, rcond=None)[0]
    index = (fitted @ np.linalg.eigh(fitted.T @ fitted)[1][:, -1]).round(9)
    bins = int(np.clip(len(index) // _ROWS_PER_BIN, *_BINS))
    return np.searchsorted(np.quantile(index, np.arange(1, bins) / bins), index)


def _of_counts(counts: Ints | Floats) -> Floats:
    """The Dirichlet marginal likelihood of tables [..., cell of the parents, category]."""
    from scipy.special import gammaln

    total = _CELL_COUNT * counts.shape[-1]
    cells = (gammaln(counts + _CELL_COUNT) - gammaln(_CELL_COUNT)).sum(axis=-1)
    return (cells + gammaln(total) - gammaln(counts.sum(axis=-1) + total)).sum(axis=-1)
