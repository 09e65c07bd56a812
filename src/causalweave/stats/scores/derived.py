"""What the search needs from a table: a score for each family."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.stats.memory.count_score import MemoryDirichlet, count_rows
from causalweave.stats.moments import summarise
from causalweave.stats.protocols import LocalScore
from causalweave.stats.scores.bge import BGe
from causalweave.table.table import Column


@dataclass(frozen=True)
class MeanScore:
    """The mean over several tables, which are one table with its empty cells filled in different ways."""

    scores: Sequence[LocalScore]

    def extend(self, children: Ints, parents: Bools) -> Floats:
        return np.mean([score.extend(children, parents) for score in self.scores], axis=0)

    def variants(self) -> list["MeanScore"]:
        return [MeanScore(alike) for alike in zip(*(score.variants() for score in self.scores), strict=True)]


@dataclass(frozen=True)
class DiscountedScore:
    """A score in which each row counts for the `share` of a row (Miller and Dunson's coarsened posterior, 2019)."""

    score: LocalScore
    share: float

    def extend(self, children: Ints, parents: Bools) -> Floats:
        return self.share * self.score.extend(children, parents)

    def variants(self) -> list["DiscountedScore"]:
        return [self]


def edge_gains(score: LocalScore, arrows: Bools) -> Floats:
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


def best_variant(score: LocalScore, arrows: Bools) -> LocalScore:
    """The variant under which this graph explains the table best (empirical Bayes)."""
    children, parents = np.arange(len(arrows)), np.ascontiguousarray(arrows.T)
    return max(score.variants(), key=lambda variant: np.trace(variant.extend(children, parents)))


def score_for(columns: Sequence[Column]) -> LocalScore:
    """The score that suits these complete columns."""
    if all(column.categorical for column in columns):
        return MemoryDirichlet(count_rows([column.values for column in columns]))
    return BGe(summarise(columns))
