"""The score of a categorical study, from its count tables alone.

As in `dirichlet.py`, a family's score is the evidence of the child and parents less that of the parents, so equivalent
graphs tie. Two things are added to a set's evidence: what is gained by letting it shift between batches, and, where its
table began late, what its subsets say of the earlier rows. A parent that only stands in for the batch is then marked
down.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.stats.independence.contingency import table_log_p
from causalweave.stats.online.count_tables import CodedBatch, CountTables, as_members, find, pair_at, words
from causalweave.stats.protocols import UNDECIDABLE

_SHIFT_COST = 1.0
"""The prior log-odds against a set shifting."""
_SLACK = 2.0
"""A late family's parent may gain this many times what the family's own rows, scaled up to all rows, show."""
_UNTRACKED = -1e12
"""For each parent of a family that has no table."""


@dataclass(frozen=True)
class OnlineDirichlet:
    """See `LocalScore`."""

    words: Ints  # [variable]
    keys: Ints  # of the families, sorted: a set's key, with the child's word counted twice
    scores: Floats

    @classmethod
    def of(cls, tallies: CountTables, variables: Ints) -> "OnlineDirichlet":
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

    def variants(self) -> list["OnlineDirichlet"]:
        """Each batch was counted under the prior that suited it."""
        return [self]


def shift_evidence(tallies: CountTables, families: Sequence[tuple[int, Ints]]) -> Floats:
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


def _shift_gains(tallies: CountTables) -> Floats:
    """What each table gains if its likeliest subset may shift, and the rest given that subset holds still.

    The last entry is the empty set's.
    """
    gains = np.append(tallies.evidence[:, 1:].max(axis=1) - tallies.evidence[:, 0] - _SHIFT_COST, 0).clip(0)
    for _ in range(tallies.members.shape[1]):
        gains[:-1] = np.maximum(gains[:-1], gains[tallies.smaller].max(axis=1))
    return gains


def _doubts(tallies: CountTables) -> Floats:
    """[table, the child's place] what a family that shifts loses for each parent whose link fails within batches."""
    failures = tallies.foresight.clip(max=0) * (_shift_gains(tallies)[:-1, None] > 0)
    doubts = np.zeros(tallies.members.shape)
    for i, j in combinations(range(tallies.members.shape[1]), 2):
        doubts[:, [i, j]] += failures[:, [pair_at(i, j)]]
    return doubts


def _family_scores(tallies: CountTables) -> Floats:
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


# JOINED: A test of independence on a categorical study's count tables.

MOST_CELLS = 2**14
"""In a table that is kept by choice. A larger one would be little more than a list of rows."""
_CELLS_PER_VARIABLE = 10_000


@dataclass(frozen=True)
class OnlineContingencyTest:
    """See `IndependenceTest`. With under half of the study's rows a test would part too much, so it is undecidable."""

    tallies: CountTables
    latest: CodedBatch
    variables: Ints  # the tallies' number for each of the queries'
    _asked: list[Ints] = field(default_factory=list)

    def wanted(self) -> Iterator[Ints]:
        """The sets that were needed, for later batches to count: the smallest, as far as there is room."""
        room = _CELLS_PER_VARIABLE * len(self.variables)
        for size in sorted({sets.shape[1] for sets in self._asked}):
            sets = np.unique(np.sort(np.concatenate([x for x in self._asked if x.shape[1] == size])), axis=0)
            sets = sets[self.tallies.cells(sets).cumsum() <= room]
            room -= int(self.tallies.cells(sets).sum())
            yield sets

    def shared(self, queries: Ints) -> Ints:
        """The rows that each test can use."""
        own = self.tallies.own(self.variables[queries])
        return np.where(own >= 0, self.tallies.rows[own], self.latest.weights.sum())

    def log_p(self, queries: Ints, enough: float = 0.0) -> Floats:
        sets, log_p = self.variables[queries], np.full(len(queries), UNDECIDABLE)
        small = (self.tallies.cells(sets) <= MOST_CELLS) | (queries.shape[1] == 2)
        self._asked.append(sets[small])
        own = self.tallies.own(sets)
        for item in np.flatnonzero(small & (2 * self.shared(queries) >= self.tallies.rows.max())):
            log_p[item] = table_log_p(self._table(np.roll(sets[item], -2), own[item]))
        return log_p

    def _table(self, members: Ints, own: int) -> Ints:
        """[stratum, x, y], where x and y are the last two members."""
        shape = self.tallies.levels[members]
        if own >= 0:
            table = self.tallies.table(own).transpose(np.argsort(np.argsort(members)))
        else:
            cells = np.ravel_multi_index(tuple(self.latest.codes[members]), tuple(shape))
            table = np.bincount(cells, self.latest.weights, shape.prod()).astype(np.int64)
        return table.reshape(-1, *shape[-2:])
