"""Contingency tables over chosen sets of categorical variables, to which each batch of a study adds its rows.

A table can only count from the batch at which it was first wanted. Every subset of its variables gets a table from that
same batch, so a set may have several tables. The oldest is called the set's own.
"""

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.parallel import in_slices, kernel
from causalweave.stats.memory.count_score import distinct_rows
from causalweave.stats.scores.dirichlet import DECAY

MEMORIES = np.array([np.inf, 1.0, 0.15, 0.025, 0.004])
"""Caps on the weight of earlier rows in predicting a batch, as multiples of its rows. The first assumes no shift."""
_PER_TABLE = ("members", "since", "wanted", "evidence", "foresight")
_SINCE_WORD = 0x2545F4914F6CDD1D


@dataclass(frozen=True)
class CodedBatch:
    """A batch with no missing values, and with equal rows merged."""

    codes: Ints  # [variable, row]
    weights: Ints
    number: int
    strength: float
    """The strength of the Dirichlet prior under which it is scored."""

    @classmethod
    def of(cls, columns: list[Ints], number: int, strength: float) -> "CodedBatch":
        return cls(*distinct_rows(columns), number, strength)


@cache
def hash_words(variables: int) -> Ints:
    """A set's hash key is the sum of one random word for each member. The last word, for padding, is 0."""
    return np.append(np.random.default_rng(0).integers(-(2**63), 2**63, variables), 0)


def find(keys: Ints, wanted: Ints) -> Ints:
    """The position of each wanted key among sorted ones, or -1."""
    if not len(keys):
        return np.full(wanted.shape, -1)
    at = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[at] == wanted, at, -1)


def as_members(sets: Ints, width: int = 0) -> Ints:
    """Sets of variables in standard form: each row ascending, and padded at the end with -1 to at least `width`."""
    padded = np.pad(sets.astype(np.int16), ((0, 0), (0, max(0, width - sets.shape[1]))), constant_values=-1)
    return np.sort(padded.view(np.uint16), axis=1).view(np.int16)


def pair_at(i: int, j: int) -> int:
    """The index of the pair of places i < j among all such pairs."""
    return j * (j - 1) // 2 + i


@dataclass(frozen=True)
class CountTables:
    """A study stores each field under its name. A place is a position among a table's members."""

    levels: Ints  # [variable] its categories so far
    members: Ints  # [table, place] see `as_members`
    since: Ints  # [table] the first batch in it
    wanted: Ints  # [table] the last batch at which it was wanted
    evidence: Floats  # [table, memory] the log-probability of each batch given those before it, summed
    foresight: (
        Floats  # [table, pair of places] how well their association so far predicted each batch; see `_foresight`
    )
    counts: Ints  # each table's cells in turn, the last member running fastest

    @classmethod
    def empty(cls, levels: Ints) -> "CountTables":
        return cls._begun(levels, np.empty((0, 1), np.int16), 0)

    @classmethod
    def _begun(cls, levels: Ints, members: Ints, number: int) -> "CountTables":
        since = np.full(len(members), number)
        counts = np.zeros(np.append(levels, 1)[members].prod(axis=1).sum(), np.int64)
        evidence, foresight = (np.zeros((len(members), x)) for x in (len(MEMORIES), pair_at(0, members.shape[1])))
        return cls(levels, members, since, since, evidence, foresight, counts)

    def cells(self, members: Ints) -> Floats:
        return np.append(self.levels, 1.0)[members].prod(axis=1)

    def keys_of(self, members: Ints) -> Ints:
        return hash_words(len(self.levels))[members].sum(axis=1)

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
        at = find(keys[order], keys[:, None] - hash_words(len(self.levels))[self.members])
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
        """One table's counts, with an axis for each member."""
        members = self.members[index]
        return self.counts[self.starts[index] : self.starts[index + 1]].reshape(self.levels[members[members >= 0]])

    def widened(self, levels: Ints) -> "CountTables":
        """With room for new categories, which follow the known ones."""
        if (levels == self.levels).all():
            return self
        wider = replace(self, levels=levels)
        counts = np.zeros(wider.starts[-1], np.int64)
        _widen(self.members, self.levels, self.starts, self.counts, levels, wider.starts, counts)
        return replace(wider, counts=counts)

    def adding(self, batch: CodedBatch) -> "CountTables":
        """With the batch counted in every table."""
        counts, evidence, foresight = self.counts.copy(), self.evidence.copy(), self.foresight.copy()
        starts = self.starts

        def count(part: slice) -> None:
            rows = batch.codes, batch.weights, batch.strength
            tables = self.members[part], starts[:-1][part], counts, evidence[part], foresight[part]
            _count_batch(*rows, MEMORIES, self.levels, *tables)

        in_slices(count, len(self.members))
        return replace(self, counts=counts, evidence=evidence, foresight=foresight)

    def tracking(self, sets: Ints, batch: CodedBatch) -> "CountTables":
        """With these sets marked as wanted. A new one's table begins at this batch, which the rest have counted."""
        width = max(sets.shape[1], self.members.shape[1])
        sets = as_members(sets, width)
        begun = self.keys_of(self.members[self.since == batch.number])
        new = self._with_subsets(sets[self.own(sets) < 0])
        new = new[~np.isin(self.keys_of(new), begun)]
        fresh = CountTables._begun(self.levels, new, batch.number).adding(batch)
        foresight = np.pad(self.foresight, ((0, 0), (0, pair_at(0, width) - self.foresight.shape[1])))
        padded = replace(self, members=as_members(self.members, width), foresight=foresight)
        joined = replace(
            self, **{x: np.concatenate([vars(padded)[x], vars(fresh)[x]]) for x in (*_PER_TABLE, "counts")}
        )
        wanted = np.zeros(len(joined.since), np.bool_)
        wanted[joined.own(sets)] = True
        return replace(joined, wanted=np.where(joined._with_supports(wanted), batch.number, joined.wanted))

    def within(self, most_cells: int, oldest: int, newest: int) -> "CountTables":
        """Without the tables last wanted before `oldest`, and then those longest unwanted while there are too many."""
        cells = np.diff(self.starts)
        while oldest < newest and cells[self.wanted >= oldest].sum() > most_cells:
            oldest += 1
        kept = self.wanted >= oldest
        tables = {name: getattr(self, name)[kept] for name in _PER_TABLE}
        return replace(self, **tables, counts=self.counts[np.repeat(kept, cells)])

    def _with_supports(self, tables: Bools) -> Bools:
        """These tables, and for each subset of theirs both its table of the same batches and its own table."""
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
def _widen(members: Ints, levels: Ints, starts: Ints, counts: Ints, wider: Ints, new_starts: Ints, out: Ints) -> None:
    """Copy each cell to its place in a table with more categories."""
    for table in range(len(members)):
        for cell in range(starts[table + 1] - starts[table]):
            rest, new, stride = cell, 0, 1
            for place in range(members.shape[1] - 1, -1, -1):
                member = members[table, place]
                if member >= 0:
                    new += rest % levels[member] * stride
                    rest, stride = rest // levels[member], stride * wider[member]
            out[new_starts[table] + new] = counts[starts[table] + cell]


@kernel
def _count_batch(
    codes: Ints,
    weights: Ints,
    strength: float,
    memories: Floats,
    levels: Ints,
    members: Ints,
    starts: Ints,
    counts: Ints,
    evidence: Floats,
    foresight: Floats,
) -> None:
    """Score the batch by what each table has counted so far, and then count it."""
    keys = np.empty(len(weights), np.uint32)
    for table in range(len(members)):
        cells, width = 1, 0
        keys[:] = 0
        for member in members[table]:
            if member >= 0:
                column, size = codes[member], levels[member]
                for row in range(len(keys)):
                    keys[row] = keys[row] * size + column[row]
                cells, width = cells * size, width + 1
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
        pair, far = 0, cells
        for j in range(width if before else 0):
            far, near = far // levels[members[table, j]], cells
            for i in range(j):
                near //= levels[members[table, i]]
                foresight[table, pair] += _foresight(
                    new, past, levels[members[table, i]], near, levels[members[table, j]], far
                )
                pair += 1
        for cell in range(cells):
            past[cell] += new[cell]


@kernel
def _foresight(new: Ints, past: Ints, height: int, down: int, width: int, across: int) -> float:
    """The log likelihood ratio, to second order, for two members going together in the batch as they did before.

    It is taken given the other members and the batch's own margins, so no shift between batches can raise it.
    `down` and `across` are the two members' strides.
    """
    total, rows, columns = 0.0, np.empty((3, height)), np.empty((3, width))
    for first in range(len(new)):
        if first // down % height or first // across % width:
            continue
        rows[:], columns[:], size, before = 0.0, 0.0, 0, 0
        for i in range(height):
            for j in range(width):
                now, then = new[first + i * down + j * across], past[first + i * down + j * across]
                rows[0, i], columns[0, j], size = rows[0, i] + now, columns[0, j] + now, size + now
                rows[1, i], columns[1, j], before = rows[1, i] + then, columns[1, j] + then, before + then
        if size < 2 or before < 2:
            continue
        mean, squares = 0.0, 0.0
        for i in range(height):
            for j in range(width):
                expected, cell = rows[0, i] * columns[0, j] / size, first + i * down + j * across
                if expected:
                    lift = math.log((past[cell] + 1) / (rows[1, i] * columns[1, j] / before + 1))
                    total += lift * (new[cell] - expected)
                    rows[2, i], columns[2, j] = rows[2, i] + expected * lift, columns[2, j] + expected * lift
                    mean, squares = mean + expected * lift, squares + expected * lift * lift
        variance = squares + mean * mean / size
        for i in range(height):
            variance -= rows[2, i] ** 2 / max(rows[0, i], 1.0)
        for j in range(width):
            variance -= columns[2, j] ** 2 / max(columns[0, j], 1.0)
        total -= variance / 2
    return total
