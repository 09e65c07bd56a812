"""What a graph's linear equations leave unexplained: curves, uneven noise, and dependence between unlinked columns.

Each measure is a share of variance for each column. It is 0 unless it is beyond chance, so it does not grow with the
rows as a p-value would, and a sample of a model that is right scores 0 at any size.
"""

from collections.abc import Sequence
from typing import NamedTuple

import networkx as nx
import numpy as np

from causalweave.arrays import Bools, Floats
from causalweave.stats.moments import embed, normal_scores, offsets_of
from causalweave.stats.tails import log_chi_square_tail
from causalweave.table.table import Column

FALSE_ALARMS = 0.002
"""The chance that one measure is not 0 for some column of a table that obeys the assumptions."""
_CLIPPED = 2.5
"""Powers are taken of values clipped to this many standard deviations, so that a few rows cannot make a curve."""
_EXACT = 1e-8
"""A column with less of its variance unexplained is arithmetic on its parents, and what is left is rounding."""
_ROWS_PER_TERM = 3


class Departures(NamedTuple):
    curves: Floats
    """The share of a measurement's residual variance that squares and cubes of its parents explain."""
    uneven_noise: Floats
    """The share of the variance in the size of its residuals that its parents explain."""
    unlinked: Floats
    """The largest squared correlation of a residual with a column, or its square, that the graph leaves unlinked."""


def departures(columns: Sequence[Column], dag: Bools) -> Departures:
    """Of complete columns that vary, whose continuous members are standardised. In `dag`, [a, b] means a → b."""
    curves, uneven, residuals = np.zeros(len(columns)), np.zeros(len(columns)), []
    log_alpha = float(np.log(FALSE_ALARMS / len(columns)))
    for at, child in enumerate(columns):
        parents, values = [columns[parent] for parent in np.flatnonzero(dag[:, at]).tolist()], embed([child])
        if child.categorical and all(parent.categorical for parent in parents):
            residuals.append(_within_cells(values, parents))
            continue
        linear = embed(parents) if parents else values[:0]
        straight, terms = residual(values, linear)
        if not parents or straight.var() < _EXACT:
            residuals.append(straight * (not parents))
            continue
        powers = [powers_of(x) for x in (*(values - straight), *(x.values for x in parents if not x.categorical))]
        bent, all_terms = residual(values, np.vstack([linear, *powers]))
        residuals.append(bent)
        if not child.categorical:
            curves[at] = _explained(straight, terms, bent, all_terms, log_alpha)
        if not child.categorical and bent.var() > _EXACT:
            size = normal_scores(np.abs(bent[0]).round(9))[None]
            uneven[at] = _explained(size, 1, *residual(size, np.vstack([linear, *(x[0] for x in powers)])), log_alpha)
    return Departures(curves, uneven, _unlinked(columns, residuals, dag))


def residual(values: Floats, terms: Floats) -> tuple[Floats, int]:
    """What least squares on the terms and a constant leaves of each row of `values`, and the number of parameters."""
    design = np.vstack([np.ones(values.shape[1]), terms])
    slopes, _, rank, _ = np.linalg.lstsq(design @ design.T, design @ values.T, rcond=1e-10)
    return values - slopes.T @ design, int(rank)


def powers_of(values: Floats) -> Floats:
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


def _unlinked(columns: Sequence[Column], residuals: list[Floats], dag: Bools) -> Floats:
    """By the local Markov property, a residual is uncorrelated with any function of an earlier column."""
    from scipy.special import ndtri

    count, rows = len(columns), len(columns[0].values)
    measured = [at for at, column in enumerate(columns) if not column.categorical]
    owners = np.repeat(np.arange(count), np.diff(offsets_of(columns)))
    sources = np.array([*owners, *measured])
    left = np.concatenate(residuals, dtype=np.float32)
    terms = np.vstack([embed(columns), *(powers_of(columns[at].values)[0] for at in measured)], dtype=np.float32)
    terms -= terms.mean(axis=1, keepdims=True)
    products, left, terms = np.square(terms @ left.T), np.square(left), np.square(terms)
    by_chance = np.outer(terms.sum(axis=1), left.sum(axis=1)) / rows + _EXACT
    place = np.argsort(list(nx.topological_sort(nx.DiGraph(dag))))
    tested = ((place[:, None] < place) & ~dag)[np.ix_(sources, owners)]
    # The second variance holds where the noise is uneven or a category is rare.
    variance = np.maximum(by_chance, terms @ left.T)
    beyond_chance = tested & (products / variance > ndtri(FALSE_ALARMS / 2 / max(tested.sum(), 1)) ** 2)
    shares, found = products / by_chance / rows, np.zeros(count)
    term, child = np.nonzero(beyond_chance)
    for ends in (sources[term], owners[child]):
        np.maximum.at(found, ends, shares[term, child])
    return found
