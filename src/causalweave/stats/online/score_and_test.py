"""The Dirichlet score and the G² and χ² tests of a categorical study, from its count tables alone.

As in scores/dirichlet.py, a family's score is the log marginal likelihood (evidence) of the child and parents less that
of the parents. Two things are added to a set's evidence: what is gained by letting its distribution shift between
batches and, where its table began late, what its subsets say of the earlier rows. A parent that is only a proxy for the
batch is then penalised.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.stats.independence.chi_square import table_log_p
from causalweave.stats.online.count_tables import CodedBatch, CountTables, as_members, find, hash_words, pair_at
from causalweave.stats.protocols import UNDECIDABLE, CountStatistic, LocalScore
from causalweave.stats.scores.dirichlet import UNCOUNTED

_SHIFT_COST = 1.0
"""The prior log-odds against a set shifting."""
_SLACK = 2.0
"""Where a family's table began late, a parent may gain this many times what its rows show, scaled up to all rows."""
MOST_CELLS = 2**14
"""The most cells in a table that the knowledge does not require. A larger one would be nearly a list of rows."""
_TEST_CELLS_PER_VARIABLE = 10_000


@dataclass(frozen=True)
class OnlineDirichlet(LocalScore):
    """It has no variants, since each batch was counted under the prior that suited it."""

    words: Ints  # [variable]
    keys: Ints  # of the families, sorted: a set's key, with the child's word counted twice
    scores: Floats

    @classmethod
    def of(cls, tables: CountTables, variables: Ints) -> "OnlineDirichlet":
        """The score over these variables of the tables, renumbered from 0."""
        scores, every = _family_scores(tables) + _proxy_penalties(tables), hash_words(len(tables.levels))
        own = tables.own(tables.members) == np.arange(len(scores))
        table, place = np.nonzero(own[:, None] & (tables.members >= 0))
        keys = tables.keys_of(tables.members)[table] + every[tables.members[table, place]]
        order = np.argsort(keys)
        return cls(every[variables], keys[order], scores[table, place][order])

    def extend(self, children: Ints, parents: Bools) -> Floats:
        added = np.arange(parents.shape[1]) != children[:, None]
        at = find(self.keys, (parents @ self.words + 2 * self.words[children])[:, None] + added * self.words)
        return np.where(at >= 0, self.scores[at], UNCOUNTED * (parents.sum(axis=1, keepdims=True) + added))


def shift_evidence(tables: CountTables, families: Sequence[tuple[int, Ints]]) -> Floats:
    """For each child, the log Bayes factor for its distribution, given these parents, changing between batches.

    The family's tables must show it twice: with every cell free to shift, and with only their likeliest subsets free.
    """
    found, gains, evidence = np.zeros(len(families)), _shift_gains(tables), np.pad(tables.evidence, ((0, 1), (0, 0)))
    for at, (child, parents) in enumerate(families):
        members = as_members(np.array([[child, *parents]]))
        if (table := tables.own(members)[0]) >= 0:
            given = tables.smaller[table, members[0].tolist().index(child)]
            steady, *shifting = evidence[table] - evidence[given]
            found[at] = min(max(shifting) - steady, gains[table] - gains[given])
    return found


def _shift_gains(tables: CountTables) -> Floats:
    """What each table gains if its likeliest subset may shift, and the rest given that subset holds still.

    The last entry is the empty set's.
    """
    gains = np.append(tables.evidence[:, 1:].max(axis=1) - tables.evidence[:, 0] - _SHIFT_COST, 0).clip(0)
    for _ in range(tables.members.shape[1]):
        gains[:-1] = np.maximum(gains[:-1], gains[tables.smaller].max(axis=1))
    return gains


def _proxy_penalties(tables: CountTables) -> Floats:
    """[table, the child's place] what a family that shifts loses for each parent whose link fails within batches."""
    failures = tables.foresight.clip(max=0) * (_shift_gains(tables)[:-1, None] > 0)
    penalties = np.zeros(tables.members.shape)
    for i, j in combinations(range(tables.members.shape[1]), 2):
        penalties[:, [i, j]] += failures[:, [pair_at(i, j)]]
    return penalties


def _family_scores(tables: CountTables) -> Floats:
    """[table, the child's place] the family's score, for the sets' own tables.

    A set whose table began late takes its earlier rows from two subsets, as if the two members that they lack were
    independent there. That can only understate its evidence, so the pair that gives the most is used. Understated
    parents would inflate a family's score, so no parent may gain far more than the family's own rows show.
    """
    seen, smaller, rows = np.append(tables.evidence[:, 0], 0) + _shift_gains(tables), tables.smaller, tables.rows
    own, sizes = np.append(tables.own(tables.members), -1), (tables.members >= 0).sum(axis=1)
    occupied = np.append(np.diff(np.append(0, (tables.counts > 0).cumsum())[tables.starts]), 1)
    whole, scores = seen.copy(), np.zeros(smaller.shape)
    for size in range(1, smaller.shape[1] + 1):
        sized = np.flatnonzero((sizes == size) & (own[:-1] == np.arange(len(sizes))))
        late = sized[(rows[sized] < rows.max()) & (size > 1)]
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
        scores[sized] = whole[sized, None] - whole[own[smaller[sized]]]
        scores[late, :size] = np.minimum(scores[late, :size], caps)
    return scores


@dataclass(frozen=True)
class OnlineContingencyTest:
    """A test with under half of the study's rows would separate too many pairs, so it is undecidable."""

    tables: CountTables
    latest: CodedBatch
    variables: Ints  # [variable of the queries] its number in the tables
    statistic: CountStatistic = "g2+chi2"
    _asked: list[Ints] = field(default_factory=list)

    def wanted(self) -> Iterator[Ints]:
        """The sets that the tests needed, for later batches to count: the smallest, as far as there is room."""
        room = _TEST_CELLS_PER_VARIABLE * len(self.variables)
        for size in sorted({sets.shape[1] for sets in self._asked}):
            sets = np.unique(np.sort(np.concatenate([x for x in self._asked if x.shape[1] == size])), axis=0)
            sets = sets[self.tables.cells(sets).cumsum() <= room]
            room -= int(self.tables.cells(sets).sum())
            yield sets

    def shared(self, queries: Ints) -> Ints:
        """The rows that each test can use."""
        own = self.tables.own(self.variables[queries])
        return np.where(own >= 0, self.tables.rows[own], self.latest.weights.sum())

    def log_p(self, queries: Ints, enough: float = 0.0) -> Floats:
        sets, log_p = self.variables[queries], np.full(len(queries), UNDECIDABLE)
        small = (self.tables.cells(sets) <= MOST_CELLS) | (queries.shape[1] == 2)
        self._asked.append(sets[small])
        own = self.tables.own(sets)
        for item in np.flatnonzero(small & (2 * self.shared(queries) >= self.tables.rows.max())):
            log_p[item] = table_log_p(self._table(np.roll(sets[item], -2), own[item]), self.statistic)
        return log_p

    def _table(self, members: Ints, own: int) -> Ints:
        """[stratum, x, y], where x and y are the last two members."""
        shape = self.tables.levels[members]
        if own >= 0:
            table = self.tables.table(own).transpose(np.argsort(np.argsort(members)))
        else:
            cells = np.ravel_multi_index(tuple(self.latest.codes[members]), tuple(shape))
            table = np.bincount(cells, self.latest.weights, shape.prod()).astype(np.int64)
        return table.reshape(-1, *shape[-2:])
