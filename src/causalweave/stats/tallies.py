"""Count tables over chosen sets of categorical variables, to which each batch adds its rows.

A table can only count from the batch at which it was first wanted. Every subset of its variables gets a table from that
same batch, so a set may have several; the oldest is its own.
"""

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.parallel import in_slices, kernel
from causalweave.stats.counts import row_keys
from causalweave.stats.dirichlet import DECAY

MEMORIES = np.array([np.inf, 1.0, 0.15, 0.02])
"""The most that earlier rows weigh when they predict a batch, in rows of that batch. The first assumes no shift."""
_SINCE_WORD = 0x2545F4914F6CDD1D


@dataclass(frozen=True)
class Rows:
    """A complete batch, with equal rows merged."""

    codes: Ints  # [variable, row]
    weights: Ints
    number: int
    strength: float
    """Of the Dirichlet prior."""

    @classmethod
    def of(cls, columns: list[Ints], number: int, strength: float) -> "Rows":
        _, first, weights = np.unique(row_keys(columns), return_index=True, return_counts=True)
        return cls(np.array([column[first] for column in columns], np.int16), weights, number, strength)


@cache
def words(variables: int) -> Ints:
    """A set's key is the sum of one random word for each member. The last word, for padding, is 0."""
    return np.append(np.random.default_rng(0).integers(-(2**63), 2**63, variables), 0)


def find(keys: Ints, wanted: Ints) -> Ints:
    """The position of each wanted key among sorted ones, or -1."""
    if not len(keys):
        return np.full(wanted.shape, -1)
    at = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[at] == wanted, at, -1)


def as_members(sets: Ints, width: int = 0) -> Ints:
    """Each row in ascending order, with its -1s at the end."""
    padded = np.pad(sets.astype(np.int16), ((0, 0), (0, max(0, width - sets.shape[1]))), constant_values=-1)
    return np.sort(padded.view(np.uint16), axis=1).view(np.int16)


@dataclass(frozen=True)
class Tallies:
    levels: Ints  # [variable] its categories so far
    members: Ints  # [table, place] see `as_members`
    since: Ints  # [table] the first batch in it
    wanted: Ints  # [table] the last batch at which it was wanted
    evidence: Floats  # [table, memory] the log-probability of each batch given those before it, summed
    counts: Ints  # each table's cells in turn, the last member running fastest

    @classmethod
    def empty(cls, levels: Ints) -> "Tallies":
        none = np.empty(0, np.int64)
        return cls(levels, np.empty((0, 1), np.int16), none, none, np.empty((0, len(MEMORIES))), none)

    def cells(self, members: Ints) -> Floats:
        return np.append(self.levels, 1.0)[members].prod(axis=1)

    def keys_of(self, members: Ints) -> Ints:
        return words(len(self.levels))[members].sum(axis=1)

    @cached_property
    def starts(self) -> Ints:
        """[table + 1] where each begins in `counts`."""
        return np.append(0, self.cells(self.members).astype(np.int64).cumsum())

    @cached_property
    def rows(self) -> Ints:
        return np.diff(np.append(0, self.counts.cumsum())[self.starts])

    @cached_property
    def smaller(self) -> Ints:
        """[table, place] the table of the same batches without that member; -1 for the empty set and for padding."""
        keys = self.keys_of(self.members) + self.since * _SINCE_WORD
        order = np.argsort(keys)
        at = find(keys[order], keys[:, None] - words(len(self.levels))[self.members])
        return np.where((at >= 0) & (self.members >= 0), order[at], -1)

    @cached_property
    def _owners(self) -> tuple[Ints, Ints]:
        oldest_first = np.argsort(self.since, kind="stable")
        keys, first = np.unique(self.keys_of(self.members)[oldest_first], return_index=True)
        return keys, np.append(oldest_first[first], -1)

    def own(self, members: Ints) -> Ints:
        """The oldest table of each set, or -1."""
        keys, tables = self._owners
        return tables[find(keys, self.keys_of(members))]

    def table(self, index: int) -> Ints:
        """With an axis for each member."""
        members = self.members[index]
        return self.counts[self.starts[index] : self.starts[index + 1]].reshape(self.levels[members[members >= 0]])

    def widened(self, levels: Ints) -> "Tallies":
        """With room for new categories, which follow the known ones."""
        if (levels == self.levels).all():
            return self
        wider = replace(self, levels=levels)
        counts = np.zeros(wider.starts[-1], np.int64)
        _spread(self.members, self.levels, self.starts, self.counts, levels, wider.starts, counts)
        return replace(wider, counts=counts)

    def adding(self, batch: Rows) -> "Tallies":
        """With the batch counted in every table."""
        counts, evidence, starts = self.counts.copy(), self.evidence.copy(), self.starts

        def count(part: slice) -> None:
            rows = batch.codes, batch.weights, batch.strength
            _count(*rows, MEMORIES, self.levels, self.members[part], starts[:-1][part], counts, evidence[part])

        in_slices(count, len(self.members))
        return replace(self, counts=counts, evidence=evidence)

    def tracking(self, sets: Ints, batch: Rows) -> "Tallies":
        """With these sets marked as wanted, and tables begun at the batch, which the others hold, for the new ones."""
        width = max(sets.shape[1], self.members.shape[1])
        sets = as_members(sets, width)
        begun = self.keys_of(self.members[self.since == batch.number])
        new = self._with_subsets(sets[self.own(sets) < 0])
        new = new[~np.isin(self.keys_of(new), begun)]
        since, evidence = np.full(len(new), batch.number), np.zeros((len(new), len(MEMORIES)))
        counts = np.zeros(int(self.cells(new).sum()), np.int64)
        fresh = Tallies(self.levels, new, since, since, evidence, counts).adding(batch)
        joined = Tallies(
            self.levels,
            np.concatenate([as_members(self.members, width), new]),
            *(
                np.concatenate([vars(self)[name], vars(fresh)[name]])
                for name in ("since", "wanted", "evidence", "counts")
            ),
        )
        wanted = np.zeros(len(joined.since), np.bool_)
        wanted[joined.own(sets)] = True
        return replace(joined, wanted=np.where(joined._with_supports(wanted), batch.number, joined.wanted))

    def within(self, most_cells: int, oldest: int, newest: int) -> "Tallies":
        """Without the tables last wanted before `oldest`, and then those longest unwanted while there are too many."""
        cells = np.diff(self.starts)
        while oldest < newest and cells[self.wanted >= oldest].sum() > most_cells:
            oldest += 1
        kept = self.wanted >= oldest
        tables = {name: getattr(self, name)[kept] for name in ("members", "since", "wanted", "evidence")}
        return replace(self, **tables, counts=self.counts[np.repeat(kept, cells)])

    def _with_supports(self, tables: Bools) -> Bools:
        """Also each subset's table of the same batches, and that subset's own."""
        own = self.own(self.members)
        for _ in range(self.members.shape[1]):
            below = self.smaller[tables]
            tables[below[below >= 0]] = tables[own[below[below >= 0]]] = True
        return tables

    def _with_subsets(self, sets: Ints) -> Ints:
        layers = [sets]
        while len(sets):
            sets = sets[np.unique(self.keys_of(sets), return_index=True)[1]]
            row, place = np.nonzero((sets >= 0) & (sets[:, 1:2] >= 0).any(axis=1, keepdims=True))
            sets = sets[row]
            sets[np.arange(len(row)), place] = -1
            layers.append(sets := as_members(sets))
        every = np.concatenate(layers)
        return every[np.unique(self.keys_of(every), return_index=True)[1]]


@kernel
def _spread(members: Ints, levels: Ints, starts: Ints, counts: Ints, wider: Ints, new_starts: Ints, out: Ints) -> None:
    for table in range(len(members)):
        for cell in range(starts[table + 1] - starts[table]):
            rest, new, stride = cell, 0, 1
            for place in range(members.shape[1] - 1, -1, -1):
                if (member := members[table, place]) >= 0:
                    new += rest % levels[member] * stride
                    rest, stride = rest // levels[member], stride * wider[member]
            out[new_starts[table] + new] = counts[starts[table] + cell]


@kernel
def _count(
    codes: Ints,
    weights: Ints,
    strength: float,
    memories: Floats,
    levels: Ints,
    members: Ints,
    starts: Ints,
    counts: Ints,
    evidence: Floats,
) -> None:
    """Add the batch's Dirichlet-multinomial log-probability under each memory, and then its counts."""
    keys = np.empty(len(weights), np.uint32)
    for table in range(len(members)):
        cells = 1
        keys[:] = 0
        for member in members[table]:
            if member >= 0:
                column, size = codes[member], levels[member]
                for row in range(len(keys)):
                    keys[row] = keys[row] * size + column[row]
                cells *= size
        new, past = np.zeros(cells, np.int64), counts[starts[table] : starts[table] + cells]
        for row in range(len(keys)):
            new[keys[row]] += weights[row]
        rows, before, prior = 0, 0, strength / cells**DECAY
        for cell in range(cells):
            rows, before = rows + new[cell], before + past[cell]
        for memory in range(len(memories)):
            share = 1 / (1 + before / (memories[memory] * rows))
            total = math.lgamma(cells * prior + share * before) - math.lgamma(cells * prior + share * before + rows)
            for cell in range(cells):
                if new[cell]:
                    belief = prior + share * past[cell]
                    total += math.lgamma(belief + new[cell]) - math.lgamma(belief)
            evidence[table, memory] += total
        for cell in range(cells):
            past[cell] += new[cell]
