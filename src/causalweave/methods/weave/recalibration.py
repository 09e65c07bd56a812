"""Recalibrates the posterior of a table that failed its checks.

Such a posterior is confident and often wrong. A logistic model turns what it shows into the probability that a link is
real. benchmarks/sections/fitted.py fits the constants, and scores each system with that system left out of the fit.
"""

from dataclasses import dataclass

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.graph.knowledge import Constraints
from causalweave.methods.weave.assumption_checks import shared_neighbours
from causalweave.methods.weave.scoring import PosteriorFit, ScoredTable, edge_log_prior
from causalweave.progress import Progress
from causalweave.result.records import DOUBTFUL, SHOWN
from causalweave.search.score.order_mcmc import PairwiseModel, as_posterior, sample_dags
from causalweave.search.score.posterior import Marginals, Posterior
from causalweave.stats.bitsets import pack
from causalweave.stats.protocols import LocalScore

LINK_WEIGHTS = np.array([-1.2, 1.5, -2.9, 1.1])
"""The log odds for each of `LinkEvidence.features`."""
_DIRECTION_SHARE = 0.4
"""The share that is kept of the posterior's lean towards one direction, so a direction stays within 0.3 to 0.7."""
_TESTED_SHARE = 0.8
"""The share that is kept where a known intervention put the direction to the test, so it stays within 0.1 to 0.9."""
_CLEAR_GAIN, _STRONG_GAIN = 0.005, 0.05
"""In log likelihood per row. They stand for partial correlations of about 0.1 and 0.3."""
GAIN_ROWS = 1000
"""A link in a shorter table must gain as much as in one of this many rows."""
_MOST_NEIGHBOURS = 20
"""Triangles are counted as a share of those that a link could be in, up to this many."""


@dataclass(frozen=True)
class LinkEvidence(Marginals):
    """What the table shows once its dependent rows are allowed for. [a, b] is about a → b."""

    gain: Floats  # what the link adds to the log likelihood, per row; symmetric

    @classmethod
    def of(cls, fit: PosteriorFit, scored: ScoredTable) -> "LinkEvidence":
        gains = _edge_gains(scored.score, fit.modes[0].arrows).clip(0) / max(scored.rows, GAIN_ROWS)
        return cls(fit.posterior.arrow, fit.posterior.compelled, gains)

    def but_for(self, pairs: Bools, other: "LinkEvidence") -> "LinkEvidence":
        """With the other's evidence on these pairs."""
        return LinkEvidence(**{name: np.where(pairs, vars(other)[name], own) for name, own in vars(self).items()})

    def features(self, dependence: float) -> Floats:
        """[a, b, feature] no link; a clear link; a link's triangles; a strong link in none, in independent rows."""
        linked, triangles = self.adjacency, shared_neighbours(self.adjacency >= SHOWN)
        clear, strong = (-linked * np.expm1(-self.gain / scale) for scale in (_CLEAR_GAIN, _STRONG_GAIN))
        crowding = linked * triangles / np.clip(len(linked) - 2, 1, _MOST_NEIGHBOURS)
        return np.dstack([1 - linked, clear, crowding, strong * (triangles == 0) * (1 - dependence)])

    def prior(self, past: Bools | None = None) -> Floats:
        """The log odds of a link that the rows do not show. They fall as the table gets wider.

        On a series, `past` marks the lagged copies. They do not make it wider, and share one link's odds between them.
        """
        if past is None:
            return (1 - self.adjacency) * (edge_log_prior(len(self.arrow)) + np.log(2))
        lagged = (past | past[:, None]) * np.log(4 * past.sum() / (~past).sum())
        return (1 - self.adjacency) * (edge_log_prior(int((~past).sum())) + np.log(2) - lagged)


def recalibrated(
    exact: PosteriorFit,
    evidence: LinkEvidence,
    weights: Floats,
    dependence: float,
    rng: np.random.Generator,
    progress: Progress,
    past: Bools | None = None,
    tested: Bools | bool = False,
) -> Posterior:
    """Each pair takes its weight's share from the exact posterior, and the rest from the logistic model.

    `tested` marks the pairs on which an intervention bears.
    """
    constraints, adjacency = exact.store.constraints, evidence.adjacency
    linked = 1 / (1 + np.exp(-evidence.prior(past) - evidence.features(dependence) @ LINK_WEIGHTS))
    share = np.where(tested, _TESTED_SHARE, _DIRECTION_SHARE)
    lean = share * (evidence.arrow - evidence.arrow.T) / np.maximum(adjacency, SHOWN)
    arrow = weights * exact.posterior.arrow + (1 - weights) * arrow_probabilities(constraints, linked, 0.5 + lean / 2)
    _, dags = sample_dags(PairwiseModel.of(arrow, constraints), rng, progress=progress, effort=exact.effort)
    return posterior_of(arrow, np.where(tested, 1, weights) * exact.posterior.compelled, dags)


def arrow_probabilities(constraints: Constraints, linked: Floats, direction: Floats) -> Floats:
    """Each arrow's probability, from those of the link and the direction, as far as the knowledge leaves them open."""
    allowed, required = constraints.allowed, constraints.required
    return np.where(required, 1.0, allowed * linked * np.where(allowed.T, direction, 1.0))


def posterior_of(arrow: Floats, compelled: Floats, dags: Ints) -> Posterior:
    """Edges too unlikely to be listed are removed from the sampled graphs. A wide table would have thousands."""
    return as_posterior(arrow, compelled, dags & pack(arrow + arrow.T >= DOUBTFUL))


def _edge_gains(score: LocalScore, arrows: Bools) -> Floats:
    """For each pair, what a graph gains by having its edge or, where it has none, would gain at least. Symmetric."""
    parents, (tails, heads) = np.ascontiguousarray(arrows.T), np.argwhere(arrows).T.copy()
    scores = score.extend(np.arange(len(arrows)), parents)
    gains = scores - scores.diagonal()[:, None]
    gains, edges, without = np.minimum(gains, gains.T), np.arange(len(tails)), parents[heads]
    if len(edges):
        without[edges, tails] = False
        scores = score.extend(heads, without)
        gains[tails, heads] = gains[heads, tails] = scores[edges, tails] - scores[edges, heads]
    return gains
