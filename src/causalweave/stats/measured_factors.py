"""Tells a hidden factor from one that a column measures: given that column, its effects are no longer correlated.

The effects may be counts, ratings or curves of it, so they are regressed on a spline.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from causalweave.arrays import Floats, Ints
from causalweave.stats.moments import RIDGE, embed
from causalweave.stats.splines import Spline
from causalweave.stats.transforms import near_normal, standardised
from causalweave.table.table import Column

_LEFT = 0.06
"""A column measures a factor if it leaves less than this share of the others' squared correlations, beyond chance.

One item among equals leaves a quarter or more, however reliable they are.
"""
_SUSPECTS, _MOST_MEMBERS = 3, 30
_ROWS_PER_TERM = 5


def measuring_columns(sample: Sequence[Column], members: Sequence[Ints]) -> list[int | None]:
    """For each factor, the column that measures it or None. Its members come with the most loaded first."""
    scaled = at_their_means(sample)
    found: list[int | None] = []
    for own in (x[:_MOST_MEMBERS].tolist() for x in members):
        left = {at: _left_by([sample[at]], [scaled[x] for x in own if x != at]) for at in own[:_SUSPECTS]}
        best = min(left, key=left.__getitem__)
        found.append(best if left[best] < _LEFT else None)
    return found


def all_measured(sample: Sequence[Column], ranked: Ints, factors: int) -> bool:
    """Whether as many columns as factors measure them together. The best explained columns are `ranked` first."""
    scaled, others = at_their_means(sample), ranked[factors : factors + 2 * _MOST_MEMBERS]
    return _left_by([sample[at] for at in ranked[:factors]], [scaled[at] for at in others]) < _LEFT


def at_their_means(sample: Sequence[Column]) -> list[Column]:
    """The columns as the linear score takes them, with each empty cell at the mean or the commonest category."""
    return [replace(x, values=np.where(x.present, x.values, 0)) for x in near_normal(sample)[0]]


def _left_by(suspects: Sequence[Column], others: Sequence[Column]) -> float:
    """The share of the others' squared correlations that is left. It is 1 if the rows are too few to tell."""
    rows = np.all([suspect.present for suspect in suspects], axis=0)
    if not (spare := int(rows.sum()) // _ROWS_PER_TERM // len(suspects)):
        return 1.0
    terms = [np.ones((1, rows.sum()))]
    for suspect in suspects:
        terms.append(own := embed([suspect], rows))
        if not suspect.categorical and np.ptp(own):
            terms.append(Spline.fitted("", scaled := standardised(own[0]))(scaled)[: spare - 1])
    values, design = np.array([embed([x], rows)[0] for x in others]), np.vstack(terms)
    residuals = values - np.linalg.lstsq(design.T, values.T, rcond=None)[0].T @ design
    before = _beyond_chance(values - values.mean(axis=1, keepdims=True), 1)
    return _beyond_chance(residuals, len(design)) / before if before > 0 else 1.0


def _beyond_chance(centred: Floats, parameters: int) -> float:
    """The mean squared correlation among these [column, row], less its value for independent ones."""
    products = centred @ centred.T
    squares = np.square(products) / (np.outer(products.diagonal(), products.diagonal()) + RIDGE)
    return float(squares[np.triu_indices(len(squares), 1)].mean()) - 1 / max(centred.shape[1] - parameters, 1)
