"""Redraws imputed values along curves. A linear regression would fill a U with a flat band, and straighten it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from causalweave.arrays import Bools, Floats
from causalweave.stats.additive import category_shares
from causalweave.stats.moments import RIDGE, embed
from causalweave.stats.scores.curved import Curved
from causalweave.table.table import Column
from causalweave.table.units import UnitIndex

_SWEEPS, _PROPOSALS = 2, 24
_LEAST_NOISE = 1e-4


def refill_along_curves(
    kind: Curved,
    filled: Sequence[Column],
    present: Sequence[Bools],
    arrows: Bools,
    rng: np.random.Generator,
    levels: UnitIndex | None = None,
) -> list[Column]:
    """Gibbs sampling: values are proposed from a column's own equation, and weighed by those of its children.

    With `levels`, each of those groups of rows has an intercept of its own.
    """
    columns = [replace(column, values=column.values.copy()) for column in filled]
    widths, basis = kind.widths(columns), kind.transform.basis
    blocks = [embed([column], basis=basis) for column in columns]

    def equation(child: int, first: int | None = None) -> tuple[Floats, Floats]:
        """The slopes, which start with those of the parent `first`, and the residuals. Observed rows fit it."""
        parents = sorted(np.flatnonzero(arrows[:, child]).tolist(), key=lambda parent: parent != first)
        terms = np.vstack([*(blocks[x][: widths[child, x]] for x in parents), np.ones(len(present[child]))])
        own = blocks[child][: widths[child, child]]
        if levels:
            counts = levels.sums(present[child][None].astype(np.float64)).clip(1)
            own, terms = (x - (levels.sums(x * present[child]) / counts)[:, levels.codes] for x in (own, terms))
        known = terms * present[child]
        slopes = np.linalg.solve(known @ terms.T + RIDGE * len(own.T) * np.eye(len(terms)), known @ own.T)
        return slopes, own - slopes.T @ terms

    for at in [at for at, seen in enumerate(present) if not seen.all()] * _SWEEPS:
        column, missing, residuals = columns[at], ~present[at], equation(at)[1]
        if column.categorical:
            options = np.tile(np.arange(len(column.variable.categories)), (missing.sum(), 1))
        else:
            options = column.values[missing, None] - residuals[0, missing, None]
            options = options + rng.choice(residuals[0, ~missing], (len(options), _PROPOSALS))
            options = options.clip(column.values[~missing].min(), column.values[~missing].max())
            options[:, 0] = column.values[missing]
        rows, proposed = np.flatnonzero(missing).repeat(options.shape[1]), replace(column, values=options.ravel())
        changes = embed([proposed], basis=basis) - blocks[at][:, rows]
        log_odds = rng.gumbel(size=len(rows))
        if column.categorical:
            log_odds += np.log(category_shares(proposed, residuals[:, rows] + changes))
        for child in np.flatnonzero(arrows[at]).tolist():
            (slopes, left), width = equation(child, at), widths[child, at]
            moved = left[:, rows] - slopes[:width].T @ changes[:width]
            if columns[child].categorical:
                log_odds += np.log(category_shares(replace(columns[child], values=columns[child].values[rows]), moved))
            else:
                log_odds -= 0.5 * moved[0] ** 2 / (left[0, present[child]].var() + _LEAST_NOISE)
        column.values[missing] = options[np.arange(len(options)), log_odds.reshape(options.shape).argmax(axis=1)]
        blocks[at] = embed([column], basis=basis)
    return columns
