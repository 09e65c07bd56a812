"""Chooses the score for a table, and the strength of its prior.

To add a score, write a file like bge.py and list its class in `SCORES`. One that needs only `Statistics.moments`, with
any transform or basis, then works in memory, in chunks and in studies.
"""

from typing import TypeVar

import numpy as np

from causalweave.arrays import Bools
from causalweave.stats.protocols import LocalScore, Score, Statistics
from causalweave.stats.scores import bge, dirichlet
from causalweave.stats.scores.curved import Curved

S = TypeVar("S", bound=LocalScore)

SCORES: tuple[Score, ...] = (dirichlet.Dirichlet, bge.BGe)


def choose_score(statistics: Statistics, curved: Curved | None = None) -> Score:
    """The curved score, if curves were found for the table. Otherwise the first of `SCORES` that suits it."""
    return next(score for score in (curved, *SCORES) if score and score.suits(statistics))


def best_variant(score: S, arrows: Bools) -> S:
    """The strength of prior under which this graph explains the table best (empirical Bayes)."""
    children, parents = np.arange(len(arrows)), np.ascontiguousarray(arrows.T)
    return max(score.variants(), key=lambda variant: np.trace(variant.extend(children, parents)))
