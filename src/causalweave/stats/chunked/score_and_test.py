"""The Dirichlet score and the G² and χ² tests, from a `ChunkCounter`'s tables. They equal those in memory."""

from dataclasses import dataclass, field

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.stats.chunked.counting import ChunkCounter, Crosstab
from causalweave.stats.independence.chi_square import table_log_p
from causalweave.stats.memory.count_test import too_sparse
from causalweave.stats.protocols import UNDECIDABLE, CountStatistic
from causalweave.stats.scores.dirichlet import DECAY, UNCOUNTED, Dirichlet

_MOST_CELLS = 2**24


@dataclass(frozen=True)
class ChunkedDirichlet(Dirichlet):
    counter: ChunkCounter
    _known: dict[tuple[float, bytes], Floats] = field(default_factory=dict)
    """By strength and set, its log marginal likelihood with each further column and, last, with none."""

    def extend(self, children: Ints, parents: Bools) -> Floats:
        own = np.arange(parents.shape[1]) == children[:, None]
        joint, given = np.split(self._log_marginals(np.concatenate([parents | own, parents])), 2)
        gains = joint - given
        scores = np.where(own, gains[:, -1:], gains[:, :-1])
        return np.where(np.isnan(scores), UNCOUNTED * (parents.sum(axis=1, keepdims=True) + ~own), scores)

    def _log_marginals(self, sets: Bools) -> Floats:
        keys = [(self.strength, members.tobytes()) for members in np.packbits(sets, axis=1)]
        new = list({key: item for item, key in enumerate(keys) if key not in self._known}.values())
        found = dict.fromkeys((keys[item] for item in new), np.full(sets.shape[1] + 1, np.nan))
        for at, table in self.counter.tables(sets[new]):
            found[keys[new[at]]] = _log_marginals(
                table, np.flatnonzero(sets[new[at]]), self.strength, self.counter.rows
            )
        self._known.update(found)
        return np.array([self._known[key] for key in keys])


def _log_marginals(table: Crosstab, members: Ints, strength: float, rows: int) -> Floats:
    from scipy.special import gammaln

    counts = _summed(table, members)
    counts = np.column_stack([counts, counts[:, : table.levels[0]].sum(axis=1)])
    levels = np.append(table.levels, 1)
    cells = table.levels[members].prod(dtype=np.float64) * levels
    prior = strength / cells**DECAY
    cell, slot = np.nonzero(counts)
    column = np.repeat(np.arange(len(levels)), levels)[slot]
    rising = np.bincount(column, gammaln(counts[cell, slot] + prior[column]) - gammaln(prior)[column], len(levels))
    whole = prior * cells
    # Where the prior count far exceeds the rows, the two log-gammas would cancel to noise.
    return rising - np.where(
        whole > 1e6 * rows, rows * np.log(whole + rows / 2), gammaln(rows + whole) - gammaln(whole)
    )


def _summed(table: Crosstab, members: Ints) -> Ints:
    """[cell of these members, slot], for the cells that occur."""
    from scipy.sparse import csc_array

    cells, places = np.unique(table.numbered(members), return_inverse=True)
    ones, starts = np.ones(len(places), np.int32), np.arange(len(places) + 1)
    return csc_array((ones, places, starts), (len(cells), len(places))) @ table.counts


@dataclass(frozen=True)
class ChunkedContingencyTest:
    counter: ChunkCounter
    statistic: CountStatistic

    def log_p(self, queries: Ints, enough: float = 0.0) -> Floats:
        levels, items = self.counter.levels, np.arange(len(queries))
        log_p, sets = np.full(len(queries), UNDECIDABLE), np.zeros((len(queries), len(levels)), np.bool_)
        sets[items[:, None], queries] = True
        for item, table in self.counter.tables(sets, queries[items, levels[queries].argmax(axis=1)]):
            if (counts := self._stratified(table, queries[item])) is not None:
                log_p[item] = table_log_p(counts, self.statistic)
        return log_p

    def _stratified(self, table: Crosstab, query: Ints) -> Ints | None:
        """[stratum, x, y], for the strata that occur. The table's slots supply the one column that it may lack."""
        assert table.counts is not None
        levels, members = table.levels, table.members.tolist()
        lacking = next((column for column in query.tolist() if column not in members), int(query[0]))
        first = int(levels[:lacking].sum())
        counts = table.counts[:, first : first + levels[lacking]]
        cell, code = np.nonzero(counts)
        codes = [code if column == lacking else table.codes[column][cell] for column in query.tolist()]
        strata, count = np.zeros(len(cell), np.int64), 1
        for column, values in zip(query[2:].tolist(), codes[2:], strict=True):
            strata, count = strata * levels[column] + values, count * int(levels[column])
            if count > len(cell):
                occupied, strata = np.unique(strata, return_inverse=True)
                count = len(occupied)
        shape = count, int(levels[query[0]]), int(levels[query[1]])
        if too_sparse(int(np.count_nonzero(np.bincount(strata))) * shape[1] * shape[2], self.counter.rows):
            return None
        if count * shape[1] * shape[2] > _MOST_CELLS:
            self.counter.uncounted.add(tuple(self.counter.names[column] for column in sorted(query)))
            return None
        places = (strata * shape[1] + codes[0]) * shape[2] + codes[1]
        return np.bincount(places, counts[cell, code], count * shape[1] * shape[2]).astype(np.int32).reshape(shape)
