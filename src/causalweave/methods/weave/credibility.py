"""Tests the expert where the data's arrows cannot: is it better than a coin, on all the evidence there is?

Two Bayes factors against a coin are combined. One asks whether its arrows fall on pairs that the data links. The other
asks whether they fit one causal order, which they do if they avoid cycles, obey the user's knowledge and agree with
the directions that the data leans to.
"""

from typing import NamedTuple

import numpy as np

from causalweave.arrays import Floats
from causalweave.methods.weave.reliability import ErrorModel
from causalweave.search.orders import PairModel, log_evidence

_KINDS = np.array([0.8, 0.06, 0.14])
"""The prior of an expert that is good, of one that knows the links but not their directions, and of a coin."""
_HITS, _FALSE_ARROWS = (4.0, 1.2), (1.0, 5.0)
"""Beta priors for how often an expert that knows the links puts an arrow on an edge, and on another pair."""
_ACCURACIES = np.array([0.5, 0.6, 0.7, 0.8, 0.88, 0.95])
_OF_GOOD = np.array([0, 0, 0.1, 0.25, 0.4, 0.25])
"""The prior of each accuracy, for a good expert."""
_OF_MISDIRECTED = np.array([0.5, 0.1, 0.1, 0.1, 0.1, 0.1])
"""And of 1 less each, for the second kind."""
_GRID = (np.arange(100) + 0.5) / 100


class Credibility(NamedTuple):
    links: float
    """The probability that it knows better than a coin which pairs are linked."""
    directions: float
    """That it knows their directions too."""


def credibility(errors: ErrorModel, arrow: Floats, model: PairModel, rng: np.random.Generator) -> Credibility:
    """`arrow` holds the data's probabilities, and `model` the same with the expert's say on links."""
    on_links = _link_evidence(errors, arrow + arrow.T)
    tails, heads = errors.tails[errors.is_arrow], errors.heads[errors.is_arrow]

    def on_directions(accuracies: Floats, prior: Floats) -> float:
        steps = []
        for accuracy in accuracies:
            log_weights = np.zeros_like(arrow)
            log_weights[tails, heads], log_weights[heads, tails] = np.log(2 * accuracy), np.log(2 - 2 * accuracy)
            steps.append(model.weighted(log_weights))
        return float(np.logaddexp.reduce(log_evidence(steps, rng)[prior > 0] + np.log(prior[prior > 0])))

    good, misdirected = on_directions(_ACCURACIES, _OF_GOOD), on_directions(1 - _ACCURACIES, _OF_MISDIRECTED)
    log_odds = np.log(_KINDS) + np.array([on_links + good, on_links + misdirected, 0])
    kinds = np.exp(log_odds - np.logaddexp.reduce(log_odds))
    return Credibility(float(kinds[0] + kinds[1]), float(kinds[0]))


def _link_evidence(errors: ErrorModel, linked: Floats) -> float:
    """The log Bayes factor. An expert that denies nothing shows nothing by where its arrows fall."""
    from scipy.special import betaln

    arrows, denials = (linked[errors.tails[x], errors.heads[x]] for x in (errors.is_arrow, errors.is_denial))
    if not len(denials):
        return 0.0
    hits, false_arrows = _GRID[:, None], _GRID[None] ** 2
    prior = hits ** (_HITS[0] - 1) * (1 - hits) ** (_HITS[1] - 1) * _GRID[None] * (hits > false_arrows)
    prior = prior * false_arrows ** (_FALSE_ARROWS[0] - 1) * (1 - false_arrows) ** (_FALSE_ARROWS[1] - 1)
    likelihood = np.zeros(prior.shape)
    for chances, on_edge, elsewhere in ((arrows, hits, false_arrows), (denials, 1 - hits, 1 - false_arrows)):
        for chance, times in zip(*np.unique(chances.round(2), return_counts=True), strict=True):
            likelihood += times * np.log(chance * on_edge + (1 - chance) * elsewhere)
    informed = np.logaddexp.reduce(likelihood[prior > 0] + np.log(prior[prior > 0] / prior.sum()))
    return float(informed - betaln(len(arrows) + 1, len(denials) + 1))
