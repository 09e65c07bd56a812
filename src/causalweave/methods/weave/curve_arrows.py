"""Arrows that rest on the shape of a curve.

The curved score tells equivalent graphs apart, often by enormous odds. That holds only if the noise is additive, which
no table proves. So such an arrow is labelled, and is never surer than `Curve.direction`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from causalweave.arrays import Bools, Floats
from causalweave.graph.graph import Edge
from causalweave.graph.knowledge import Constraints
from causalweave.graph.paths import reachable
from causalweave.result.records import SHOWN
from causalweave.search.score.posterior import Posterior
from causalweave.stats.scores.curved import Curved

_FOLLOWS = 0.95
"""A straight link beside a curve follows from it if its direction is this sure. The prior alone does not reach that."""


@dataclass(frozen=True)
class CurveArrows:
    limits: Floats
    """[a, b] the highest probability that a → b may have, given a link. It is 1 unless that arrow rests on a curve."""

    @classmethod
    def of(cls, kind: Curved | None, names: list[str], exact: Posterior, constraints: Constraints) -> "CurveArrows":
        """The arrows of the data's own posterior that no collider settles, at a curve or joined to one by such."""
        shapes, index = np.zeros(exact.arrow.shape), {name: at for at, name in enumerate(names)}
        if kind is None:
            return cls(1 + shapes)
        for curve in kind.curves:
            if curve.cause in index and curve.effect in index:
                shapes[index[curve.cause], index[curve.effect]] = max(curve.direction, 0.5)
        leaning = (exact.adjacency >= SHOWN) & (exact.direction > 0.5) & (exact.compelled <= 0.5 * exact.adjacency)
        leaning &= constraints.allowed.T
        joined = reachable(leaning | leaning.T) | np.eye(len(names), dtype=np.bool_)
        nearby = (joined * (shapes * leaning).max(axis=0)).max(axis=1, keepdims=True)
        limits = np.where(shapes > 0, shapes, nearby * (exact.direction >= _FOLLOWS))
        return cls(np.where(leaning & (limits > 0), limits, 1.0))

    def limited(self, posterior: Posterior, constraints: Constraints, log_weights: Floats | None = None) -> Posterior:
        """With the limits on directions that the knowledge leaves open. An expert's `log_weights` move the limits."""
        resting = self.limits < 1
        if not resting.any():
            return posterior
        odds = np.exp(0 if log_weights is None else log_weights - log_weights.T)
        limits = self.limits * odds / (self.limits * odds + 1 - self.limits)
        excess = (posterior.arrow - limits * posterior.adjacency).clip(0) * (resting & ~_forced(posterior, constraints))
        compelled = np.where(resting, posterior.arrow, posterior.compelled)
        return replace(posterior, arrow=posterior.arrow - excess + excess.T, compelled=compelled)

    def labelled(self, edges: Sequence[Edge], names: list[str]) -> list[Edge]:
        resting = {(names[a], names[b]) for a, b in np.argwhere(self.limits < 1).tolist()}
        return [replace(x, rests_on="curve") if x.source == "data" and (x.a, x.b) in resting else x for x in edges]


def _forced(posterior: Posterior, constraints: Constraints) -> Bools:
    """The arrows that the knowledge gives, and those that would otherwise make a new collider with one of them."""
    linked = posterior.adjacency >= SHOWN
    forced, apart = linked & ~constraints.allowed.T, ~linked & ~np.eye(len(linked), dtype=np.bool_)
    while (onward := (forced.T @ apart) & linked & (posterior.direction > 0.5) & ~forced).any():
        forced |= onward
    return forced | ~constraints.allowed.T
