"""What a table that failed its checks can still say of each link and direction.

Its posterior is sure and often wrong, so it is read as a witness: a logistic model turns what it shows into the chance
that a link is real. benchmarks/sections/fitted.py fits the constants, and scores each system with itself left out.
"""

from dataclasses import dataclass

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.graph.knowledge import Constraints
from causalweave.methods.weave.assumption_checks import shared_neighbours
from causalweave.methods.weave.edges import DOUBTFUL, SHOWN
from causalweave.methods.weave.scoring import PosteriorFit, edge_log_prior
from causalweave.progress import Progress
from causalweave.search.score.order_mcmc import PairwiseModel, as_posterior, sample_dags
from causalweave.search.score.posterior import Marginals, Posterior
from causalweave.stats.bitsets import pack
from causalweave.stats.protocols import LocalScore
from causalweave.stats.scores.derived import edge_gains

LINK_WEIGHTS = np.array([-1.2, 1.5, -2.9, 1.1])
"""Log-odds for each of `Reading.features`."""
_DIRECTION_SHARE = 0.4
"""Of the posterior's lean towards one direction, which so stays between 0.3 and 0.7."""
_CLEAR_GAIN, _STRONG_GAIN = 0.005, 0.05
"""In log likelihood per row. They stand for partial correlations of about 0.1 and 0.3."""
_FEWEST_ROWS = 1000
"""A link in a shorter table must gain as much as in one of this many rows."""
_MOST_NEIGHBOURS = 20
"""Triangles are counted as a share of those that a link could be in, up to this many."""


@dataclass(frozen=True)
class LinkEvidence(Marginals):
    """What the table shows once its dependent rows are allowed for. [a, b] is about a → b."""

    gain: Floats  # what the link adds to the log likelihood, per row; symmetric

    @classmethod
    def of(cls, fit: PosteriorFit, score: LocalScore, rows: int) -> "LinkEvidence":
        gains = edge_gains(score, fit.modes[0].arrows).clip(0) / max(rows, _FEWEST_ROWS)
        return cls(fit.posterior.arrow, fit.posterior.compelled, gains)

    def but_for(self, pairs: Bools, other: "LinkEvidence") -> "LinkEvidence":
        return LinkEvidence(**{name: np.where(pairs, vars(other)[name], own) for name, own in vars(self).items()})

    def features(self, dependence: float) -> Floats:
        """[a, b, feature] no link; a clear link; a link's triangles; a strong link in none, in independent rows."""
        linked, triangles = self.adjacency, shared_neighbours(self.adjacency >= SHOWN)
        clear, strong = (-linked * np.expm1(-self.gain / scale) for scale in (_CLEAR_GAIN, _STRONG_GAIN))
        crowding = linked * triangles / np.clip(len(linked) - 2, 1, _MOST_NEIGHBOURS)
        return np.dstack([1 - linked, clear, crowding, strong * (triangles == 0) * (1 - dependence)])

    def prior(self) -> Floats:
        """A link that the rows do not show is the less likely the wider the table."""
        return (1 - self.adjacency) * (edge_log_prior(len(self.arrow)) + np.log(2))


def recalibrated(
    exact: PosteriorFit,
    reading: LinkEvidence,
    weights: Floats,
    dependence: float,
    rng: np.random.Generator,
    progress: Progress,
) -> Posterior:
    """Each pair takes its weight's share from the exact posterior, and the rest from the reading."""
    constraints, adjacency = exact.store.constraints, reading.adjacency
    linked = 1 / (1 + np.exp(-reading.prior() - reading.features(dependence) @ LINK_WEIGHTS))
    lean = _DIRECTION_SHARE * (reading.arrow - reading.arrow.T) / np.maximum(adjacency, SHOWN)
    arrow = weights * exact.posterior.arrow + (1 - weights) * arrow_probabilities(constraints, linked, 0.5 + lean / 2)
    _, dags = sample_dags(PairwiseModel.of(arrow, constraints), rng, progress=progress, effort=exact.effort)
    return posterior_of(arrow, weights * exact.posterior.compelled, dags)


def arrow_probabilities(constraints: Constraints, linked: Floats, direction: Floats) -> Floats:
    """Each arrow's probability, from those of the link and the direction, as far as the knowledge leaves them open."""
    allowed, required = constraints.allowed, constraints.required
    return np.where(required, 1.0, allowed * linked * np.where(allowed.T, direction, 1.0))


def posterior_of(arrow: Floats, compelled: Floats, dags: Ints) -> Posterior:
    """The draws keep no edge too unlikely to be listed, of which a wide table would have thousands."""
    return as_posterior(arrow, compelled, dags & pack(arrow + arrow.T >= DOUBTFUL))
