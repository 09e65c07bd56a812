"""A test of independence on a categorical study's count tables."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from causalweave.arrays import Floats, Ints
from causalweave.stats.contingency import table_log_p
from causalweave.stats.tails import UNDECIDABLE
from causalweave.stats.tallies import Rows, Tallies

MOST_CELLS = 2**14
"""In a table that is kept by choice. A larger one would be little more than a list of rows."""
_CELLS_PER_VARIABLE = 10_000


@dataclass(frozen=True)
class TallyTest:
    """See `IndependenceTest`. With under half of the study's rows a test would part too much, so it is undecidable."""

    tallies: Tallies
    latest: Rows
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
