"""The parent sets worth considering for each variable, grown from the graphs that the search visits.

A family is a child with one set of parents. Scoring is the costly step, so it happens here, in batches, and
the order search and the sampler only look scores up. No limit is set on the number of parents: when a
family proves useful it is explored, which adds the families one addition, removal or swap away. The effort bounds
how many are.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.graph.knowledge import Constraints
from causalweave.parallel import kernel
from causalweave.search.score.effort import DEFAULT_EFFORT, Effort
from causalweave.search.score.family_table import NEGLIGIBLE, FamilyTable
from causalweave.stats.bitsets import lowest_bit, unpack
from causalweave.stats.protocols import LocalScore

_ALL_PAIRS_UP_TO = 40
"""With this few variables every pair of parents is tried, which finds causes that only act together."""
_BATCH_FAMILIES, _BATCH_CELLS = 256, 2**21


class Families(NamedTuple):
    """Families grouped by child, best first. A graph is an array of one index into them per variable."""

    starts: Ints  # [variable + 1]
    parents: Ints  # [family, word] bitsets
    scores: Floats  # [family] log marginal likelihood plus log prior
    ids: Ints  # [family] identifiers that stay the same as the store grows

    def arrows(self, graph: Ints) -> Bools:
        """A graph's matrix, in which [a, b] means a → b."""
        return unpack(self.parents[graph], len(graph)).T

    @property
    def children(self) -> Ints:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def arrow_counts(self, graphs: Ints) -> Floats:
        """[a, b] how many of these graphs have a → b."""
        count, (drawn, times) = graphs.shape[-1], np.unique(graphs, return_counts=True)
        family, parent = np.nonzero(unpack(self.parents[drawn], count))
        child = np.searchsorted(self.starts, drawn, side="right") - 1
        return np.bincount(parent * count + child[family], times[family], count**2).reshape(count, count).astype(float)

    def locate(self, ids: Ints) -> Ints:
        """The indices of the families with these ids."""
        index = np.empty(self.ids.max() + 1, np.int64)
        index[self.ids] = np.arange(len(self.ids))
        return index[ids]


class FamilyStore:
    """Every family scored so far that obeys the constraints."""

    def __init__(
        self, score: LocalScore, constraints: Constraints, log_prior: Floats, effort: Effort = DEFAULT_EFFORT
    ) -> None:
        """`log_prior[a, b]` is the prior log-weight of the edge a → b."""
        self.score, self.constraints, self.effort = score, constraints, effort
        self.cut_short = False
        """Whether a search or a sampler on this store stopped at one of the effort's bounds."""
        self._count, self._table = len(log_prior), FamilyTable(constraints.allowed, log_prior)
        self._extensions: dict[int, Ints] = {}  # a key → the ids of that family and of it with one more parent
        self._neighbours: dict[int, list[int]] = {}  # an explored id → the keys whose extensions are its neighbours
        self._smallest = self.adopt(constraints.required)
        if self._count <= _ALL_PAIRS_UP_TO:
            children, added = np.nonzero((constraints.allowed & ~constraints.required).T)
            self._extend(children, constraints.required.T[children] | np.eye(self._count, dtype=np.bool_)[added])

    def __len__(self) -> int:
        return len(self._table)

    def unexplored(self, ids: Ints) -> Ints:
        """Those of these families that were not explored yet, in the same order."""
        return ids[~np.isin(ids, list(self._neighbours))]

    def explore(self, ids: Ints, most_stored: float = np.inf, beat: Callable[[], None] = lambda: None) -> bool:
        """Score the neighbours of these families: those one added, removed or swapped parent away.

        They are taken in order, until the store holds `most_stored` families. Returns whether all were explored.
        `beat` is called after each batch.
        """
        waiting = np.array([x for x in dict.fromkeys(ids.ravel().tolist()) if x not in self._neighbours], np.int64)
        step = max(1, min(_BATCH_FAMILIES, _BATCH_CELLS // self._count // 8))
        for fresh in (waiting[start : start + step] for start in range(0, len(waiting), step)):
            if len(self) >= most_stored:
                return False
            children = self._table.children[fresh].astype(np.int64)
            parents = unpack(self._table.parents(fresh), self._count)
            family, dropped = np.nonzero(parents & ~self.constraints.required.T[children])
            smaller = parents[family]
            smaller[np.arange(len(family)), dropped] = False
            keys = self._extend(np.concatenate([children, children[family]]), np.concatenate([parents, smaller]))
            for explored, key in zip(np.concatenate([fresh, fresh[family]]).tolist(), keys, strict=True):
                self._neighbours.setdefault(explored, []).append(key)
            beat()
        return True

    def adopt(self, arrows: Bools) -> Ints:
        """Add a graph's families, changed as far as the constraints demand, and return their ids."""
        parents = np.ascontiguousarray((arrows & self.constraints.allowed | self.constraints.required).T)
        return np.array([self._extensions[key][0] for key in self._extend(np.arange(len(parents)), parents)], np.int64)

    def for_search(self, log_weights: Floats | None = None) -> Families:
        """The families that can be best under some order, with further edge log-weights added to their scores."""
        children = self._table.children
        slack = 0.0 if log_weights is None else log_weights.max(axis=0)[children]
        ids = np.flatnonzero(self._table.margins > -slack)
        scores = self._table.scores[ids]
        if log_weights is not None:
            scores += sum_over_parents(self._table.parents(ids), children[ids].astype(np.int64), log_weights)
        return self._rank(ids, scores)

    def for_sampling(self, ids: Ints, also: Ints) -> Families:
        """The families to sample from: the known neighbours of `ids`, every explored family, and those in `also`."""
        keys = {key for family in ids.ravel().tolist() for key in self._neighbours.get(family, ())}
        chosen = np.zeros(len(self), np.bool_)
        chosen[np.concatenate([np.fromiter(self._neighbours, np.int64), *(self._extensions[x] for x in keys)])] = True
        chosen &= self._table.margins > -NEGLIGIBLE
        chosen[also] = True
        return self.listed(np.flatnonzero(chosen))

    def listed(self, ids: Ints) -> Families:
        """These families, and each variable's smallest, which fits under any order."""
        chosen = np.zeros(len(self), np.bool_)
        chosen[ids] = chosen[self._smallest] = True
        ids = np.flatnonzero(chosen)
        return self._rank(ids, self._table.scores[ids])

    def _rank(self, ids: Ints, scores: Floats) -> Families:
        children = self._table.children[ids]
        order = np.argsort(children.astype(np.min_scalar_type(self._count)), kind="stable")
        starts = np.searchsorted(children[order], np.arange(self._count + 1))
        for own in (order[start:end] for start, end in pairwise(starts.tolist())):
            own[:] = own[np.argsort(-scores[own], kind="stable")]
        return Families(starts, self._table.parents(ids[order]), scores[order], ids[order])

    def _extend(self, children: Ints, parents: Bools) -> list[int]:
        """Add these families, and each with one more parent where that is not negligible. Returns their keys."""
        keys = self._table.keys(children, parents).tolist()
        new = list({key: item for item, key in enumerate(keys) if key not in self._extensions}.values())
        step = max(1, _BATCH_CELLS // self._count)
        for batch in (new[start : start + step] for start in range(0, len(new), step)):
            bases = children[batch], parents[batch]
            added = self._table.add(*bases, np.array(self.score.extend(*bases), np.float64, order="C"))
            self._extensions.update(zip((keys[item] for item in batch), added, strict=True))
        return keys


@kernel
def sum_over_parents(parents: Ints, children: Ints, weights: Floats) -> Floats:
    """For each family, the sum of weights[parent, child]."""
    sums = np.zeros(len(parents))
    for family in range(len(parents)):
        for word in range(parents.shape[1]):
            bits = parents[family, word]
            while bits:
                sums[family] += weights[64 * word + lowest_bit(bits), children[family]]
                bits &= bits - 1
    return sums
