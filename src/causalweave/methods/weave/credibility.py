"""Tests the expert where the data's arrows cannot: is it better than a coin, on all the evidence there is?

Two Bayes factors against a coin are combined. One asks whether its arrows fall on pairs that the data links. The other
asks whether they fit one causal order, which they do if they avoid cycles, obey the user's knowledge and agree with
the directions that the data leans to.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Bools, Floats
from causalweave.methods.weave.data_posterior import DataPosterior
from causalweave.methods.weave.error_model import ErrorModel
from causalweave.search.score.order_mcmc import PairwiseModel, log_evidence

_KINDS = np.array([0.8, 0.06, 0.14])
"""The prior probabilities of a good expert, of one that knows the links but not their directions, and of a coin."""
_HITS, _FALSE_ARROWS = (10.0, 2.0), (1.0, 8.0)
"""Beta priors for how often an expert that knows the links puts an arrow on an edge, and on another pair."""
_ACCURACIES = np.array([0.5, 0.6, 0.7, 0.8, 0.88, 0.95])
_OF_GOOD = np.array([0, 0, 0.1, 0.25, 0.4, 0.25])
"""The prior of each accuracy, for a good expert."""
_OF_MISDIRECTED = np.array([0.5, 0.1, 0.1, 0.1, 0.1, 0.1])
"""The prior of 1 minus each accuracy, for an expert that knows the links but not their directions."""
_LEAST_SURE = 0.1
_GRID = (np.arange(100) + 0.5) / 100


class Credibility(NamedTuple):
    links: float
    """The probability that the expert knows better than a coin which pairs are linked."""
    directions: float
    """The probability that it knows their directions too."""


def credibility(answers: ErrorModel, data: DataPosterior, rng: np.random.Generator) -> Credibility:
    """Compare three hypotheses about the expert by their marginal likelihoods."""
    arrow = data.posterior.arrow
    errors = replace(answers.with_informative_prior(len(arrow)), on_directions=np.zeros(2, np.bool_))
    model = PairwiseModel.of(arrow, data.constraints).weighted(errors.mean_log_weights(arrow))
    on_links = _link_evidence(errors, arrow + arrow.T)
    tails, heads = errors.tails[errors.is_arrow], errors.heads[errors.is_arrow]

    def direction_evidence(accuracies: Floats, prior: Floats, coherent: bool = False) -> float:
        """A `coherent` expert's false arrows follow the order too, as when it takes an indirect cause for direct."""
        steps = []
        for accuracy in accuracies:
            weights = np.ones_like(arrow)
            weights[tails, heads], weights[heads, tails] = 2 * accuracy, 2 - 2 * accuracy
            steps.append(replace(model, present=model.present * weights, absent=model.absent * weights**coherent))
        return float(np.logaddexp.reduce(log_evidence(steps, rng)[prior > 0] + np.log(prior[prior > 0])))

    good = np.logaddexp.reduce([direction_evidence(_ACCURACIES, _OF_GOOD / 2, coherent) for coherent in (False, True)])
    misdirected = direction_evidence(1 - _ACCURACIES, _OF_MISDIRECTED)
    log_odds = np.log(_KINDS) + np.array([on_links + good, on_links + misdirected, 0])
    kinds = np.exp(log_odds - np.logaddexp.reduce(log_odds))
    return Credibility(float(kinds[0] + kinds[1]), float(kinds[0]))


def _link_evidence(errors: ErrorModel, linked: Floats) -> float:
    """The log Bayes factor against the likelier of two coins.

    One deals out as many arrows as a good expert would, at random. The other gives fewer arrows than the data has
    links, and so catches an expert that denies nearly everything.
    An answer counts by how sure the expert was beside its surest, since a hesitant one that misses shows little.
    """
    from scipy.special import betaln

    if not errors.is_denial.any():
        return 0.0
    told = (errors.is_arrow | errors.is_denial) & errors.is_first
    sureness = (2 * errors.probabilities[told] - 1).clip(_LEAST_SURE)
    chances, weights = linked[errors.tails[told], errors.heads[told]], sureness / sureness.max()
    at_random = np.full_like(chances, np.average(chances, weights=weights))
    informed, dealt = (_log_likelihood(errors.is_arrow[told], x, weights) for x in (chances, at_random))
    arrows, denials = weights @ errors.is_arrow[told], weights @ errors.is_denial[told]
    sparing = arrows / (arrows + denials) < at_random[0]
    return informed - max(dealt, float(betaln(1 + arrows, 1 + denials)) if sparing else dealt)


def _log_likelihood(is_arrow: Bools, linked: Floats, weights: Floats) -> float:
    """Of answers on pairs that are linked with these probabilities, summed over the expert's two rates."""
    hits, false_arrows = _GRID[:, None], _GRID[None]
    total = _log_beta(hits, *_HITS) + _log_beta(false_arrows, *_FALSE_ARROWS)
    total -= np.logaddexp.reduce(total[hits > false_arrows])
    for chosen, on_edge, elsewhere in ((is_arrow, hits, false_arrows), (~is_arrow, 1 - hits, 1 - false_arrows)):
        chances, which = np.unique(linked[chosen].round(3), return_inverse=True)
        for chance, weight in zip(chances, np.bincount(which, weights[chosen]), strict=True):
            total = total + weight * np.log(chance * on_edge + (1 - chance) * elsewhere)
    return float(np.logaddexp.reduce(total[hits > false_arrows]))


def _log_beta(rates: Floats, a: float, b: float) -> Floats:
    return (a - 1) * np.log(rates) + (b - 1) * np.log1p(-rates)
