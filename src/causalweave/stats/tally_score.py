"""The score of a categorical study, from its count tables alone.

As in `dirichlet.py`, a family's score is the evidence of the child and parents less that of the parents, so equivalent
graphs tie. Two things are added to a set's evidence: what is gained by letting it shift between batches, and, where its
table began late, what its subsets say of the earlier rows. A parent that only stands in for the batch is then marked
down.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.stats.tallies import Tallies, as_members, find, pair_at, words

_SHIFT_COST = 1.0
"""The prior log-odds against a set shifting."""
_SLACK = 2.0
"""A late family's parent may gain this many times what the family's own rows, scaled up to all rows, show."""
_UNTRACKED = -1e12
"""For each parent of a family that has no table."""


@dataclass(frozen=True)
class TallyScore:
    """See `LocalScore`."""

    words: Ints  # [variable]
    keys: Ints  # of the families, sorted: a set's key, with the child's word counted twice
    scores: Floats

    @classmethod
    def of(cls, tallies: Tallies, variables: Ints) -> "TallyScore":
        """Over these of the tallies' variables."""
        scores, every = _family_scores(tallies) + _doubts(tallies), words(len(tallies.levels))
        own = tallies.own(tallies.members) == np.arange(len(scores))
        table, place = np.nonzero(own[:, None] & (tallies.members >= 0))
        keys = tallies.keys_of(tallies.members)[table] + every[tallies.members[table, place]]
        order = np.argsort(keys)
        return cls(every[variables], keys[order], scores[table, place][order])

    def extend(self, children: Ints, parents: Bools) -> Floats:
        added = np.arange(parents.shape[1]) != children[:, None]
        at = find(self.keys, (parents @ self.words + 2 * self.words[children])[:, None] + added * self.words)
        return np.where(at >= 0, self.scores[at], _UNTRACKED * (parents.sum(axis=1, keepdims=True) + added))

    def variants(self) -> list["TallyScore"]:
        """Each batch was counted under the prior that suited it."""
        return [self]


def shift_evidence(tallies: Tallies, families: Sequence[tuple[int, Ints]]) -> Floats:
    """For each child, the log Bayes factor for its distribution, given these parents, changing between batches.

    The family's tables must show it twice: with every cell free to shift, and with only their likeliest subsets free.
    """
    found, gains, evidence = np.zeros(len(families)), _shift_gains(tallies), np.pad(tallies.evidence, ((0, 1), (0, 0)))
    for at, (child, parents) in enumerate(families):
        members = as_members(np.array([[child, *parents]]))
        if (table := tallies.own(members)[0]) >= 0:
            given = tallies.smaller[table, members[0].tolist().index(child)]
            steady, *shifting = evidence[table] - evidence[given]
            found[at] = min(max(shifting) - steady, gains[table] - gains[given])
    return found


def _shift_gains(tallies: Tallies) -> Floats:
    """What each table gains if its likeliest subset may shift, and the rest given that subset holds still.

    The last entry is the empty set's.
    """
    gains = np.append(tallies.evidence[:, 1:].max(axis=1) - tallies.evidence[:, 0] - _SHIFT_COST, 0).clip(0)
    for _ in range(tallies.members.shape[1]):
        gains[:-1] = np.maximum(gains[:-1], gains[tallies.smaller].max(axis=1))
    return gains


def _doubts(tallies: Tallies) -> Floats:
    """[table, the child's place] what a family that shifts loses for each parent whose link fails within batches."""
    failures = tallies.foresight.clip(max=0) * (_shift_gains(tallies)[:-1, None] > 0)
    doubts = np.zeros(tallies.members.shape)
    for i, j in combinations(range(tallies.members.shape[1]), 2):
        doubts[:, [i, j]] += failures[:, [pair_at(i, j)]]
    return doubts


def _family_scores(tallies: Tallies) -> Floats:
    """[table, the child's place], for the sets' own tables.

    A late set takes its earlier rows from two subsets, as if the two members that they lack were independent in those
    rows. That can only understate its evidence, so the pair that gives the most is used. An understated set of parents
    would flatter a family, so no parent may gain far more than the family's own rows show.
    """
    seen, smaller, rows = np.append(tallies.evidence[:, 0], 0) + _shift_gains(tallies), tallies.smaller, tallies.rows
    own, sizes = np.append(tallies.own(tallies.members), -1), (tallies.members >= 0).sum(axis=1)
    occupied = np.append(np.diff(np.append(0, (tallies.counts > 0).cumsum())[tallies.starts]), 1)
    whole, scores = seen.copy(), np.zeros(smaller.shape)
    for size in range(1, smaller.shape[1] + 1):
        tables = np.flatnonzero((sizes == size) & (own[:-1] == np.arange(len(sizes))))
        late = tables[(rows[tables] < rows.max()) & (size > 1)]
        scale, best, caps = rows.max() / rows[late], np.full(len(late), -np.inf), np.full((len(late), size), np.inf)
        for i, j in combinations(range(size), 2):
            a, b = smaller[late, i], smaller[late, j]
            neither = smaller[b, i]
            freedom = np.maximum(occupied[late] - occupied[a] - occupied[b] + occupied[neither], 1)
            # The Bayes factor of the table's own rows, with its parameters priced as on all rows.
            link = seen[late] - seen[a] - seen[b] + seen[neither] - 0.5 * freedom * np.log(scale)
            best = np.maximum(best, whole[own[a]] + whole[own[b]] - whole[own[neither]] + link)
            most = scale * np.maximum(link, _SLACK * link)
            caps[:, j] = np.minimum(caps[:, j], scores[own[a], j - 1] + most)
            caps[:, i] = np.minimum(caps[:, i], scores[own[b], i] + most)
        whole[late] = best
        scores[tables] = whole[tables, None] - whole[own[smaller[tables]]]
        scores[late, :size] = np.minimum(scores[late, :size], caps)
    return scores
