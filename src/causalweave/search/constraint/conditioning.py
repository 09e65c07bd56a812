"""Lists the conditioning sets of one size for many pairs, and tests them on all cores.

Each end of a pair proposes sets of its own neighbours, the most strongly associated ones first. The sets are tested in
waves of growing length, because most pairs are separated by one of the first few. A query is a row (x, y, *given).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.parallel import inlined, kernel, thread_count, thread_map
from causalweave.progress import Progress, silent
from causalweave.stats.protocols import IndependenceTest

_FIRST_WAVE, _GROWTH = 8, 16
_BATCH = 2**19
"""The most queries that one thread holds at a time."""
_NOT_ADJACENT = np.iinfo(np.int16).max
"""The rank of a variable that is no neighbour."""

OnBatch: TypeAlias = Callable[[Ints, Ints, Floats], None]
"""Receives a batch's queries, the index of each one's pair, and their log p-values. Threads never share a pair."""


class CandidatePools(NamedTuple):
    """The variables from which conditioning sets are drawn, as adjacency lists in compressed sparse rows.

    A step is an edge taken in one direction. A walk is FCI's way to draw sets from beyond the neighbours.
    """

    starts: Ints  # [variable + 1] its first step
    targets: Ints  # [step] where it leads
    ranks: Ints  # [a, b] the rank of b among a's neighbours
    priority: Floats  # [variable] the end with the lower value proposes first, so the data decides and not the names
    precedes: Bools  # a variable that both ends precede is an ancestor of neither, so it is never needed
    walkable: Bools  # [variable, step] the steps that a walk from the variable may take; empty if there is no walk
    usable: Bools  # [pair, variable] the variables that a set drawn by a walk may hold

    @classmethod
    def of_neighbours(cls, adjacent: Bools, log_p: Floats, precedes: Bools) -> "CandidatePools":
        """`log_p[a, b]` is the log p-value of the marginal test, which has an empty conditioning set."""
        sources, targets = np.divmod(np.flatnonzero(adjacent), len(adjacent))
        # Rounded, so that noise in the last digits cannot reorder ties.
        targets = targets[np.lexsort((log_p[sources, targets].astype(np.float32), sources))]
        starts = np.searchsorted(sources, np.arange(len(adjacent) + 1))
        ranks = np.full(adjacent.shape, _NOT_ADJACENT, np.int16)
        ranks[sources, targets] = np.arange(len(targets)) - starts[sources]
        priority = log_p.sum(axis=1).astype(np.float32)
        nothing = np.empty((0, 0), np.bool_)
        return cls(starts, targets, ranks, priority, precedes, nothing, nothing)


@dataclass(frozen=True)
class IndependenceTester:
    """An independence test, its significance level, and the limits that apply in every phase of a search."""

    test: IndependenceTest
    alpha: float = 0.05
    depth: int | None = None
    """The most variables in a conditioning set."""
    most_tests: int = 10_000
    """The most tests of one pair for each size of conditioning set."""
    progress: Progress = silent
    name: str = ""
    together: bool = False
    """Whether all pairs go to the test in one call, which suits a test that reads the whole table on each call."""
    held_fixed: Bools | None = None
    """The variables that every test of two others in effect conditions on, as a test within units does."""

    def try_sets(
        self, stage: str, pools: CandidatePools, pairs: Ints, size: int, enough: float, on_batch: OnBatch
    ) -> Bools:
        """Test each pair's sets until a log p-value exceeds `enough`. Returns which pairs `most_tests` stopped."""
        unfinished = np.ones(len(pairs), np.bool_)

        def work(waiting: Ints) -> None:
            start, stop = 0, min(_FIRST_WAVE * (1 if enough else _GROWTH), self.most_tests)
            while len(waiting) and start < stop:
                step = max(1, _BATCH // (stop - start))
                for batch in (waiting[first : first + step] for first in range(0, len(waiting), step)):
                    queries, pair_of = _list_queries(pools, pairs, batch, size, start, stop, unfinished)
                    log_p = self.test.log_p(queries, enough)
                    on_batch(queries, pair_of, log_p)
                    unfinished[pair_of[(enough < log_p) & (log_p <= 0)]] = False
                waiting = waiting[unfinished[waiting]]
                start, stop = stop, min(stop * _GROWTH, stop + _BATCH, self.most_tests)

        shares = min(len(pairs), 1 if self.together else max(2 * thread_count(), min(len(pairs) // 128, 50)))
        # Threads get short runs of pairs: consecutive pairs read the same memory, and cost about the same.
        dealt = np.arange(len(pairs)) // (1 + len(pairs) // 1000) % max(shares, 1)
        for done, _ in enumerate(thread_map(work, [np.flatnonzero(dealt == share) for share in range(shares)])):
            self.progress(f"{stage}, given {size}", done + 1, shares)
        return unfinished


def have_sets(pools: CandidatePools, pairs: Ints, size: int) -> Bools:
    """Which pairs have any conditioning set of this size, counting sets that were already tried."""
    found = np.empty(len(pairs), np.bool_)
    _list_queries(pools, pairs, np.arange(len(pairs)), size, 0, 0, found)
    return found


@inlined
def _is_repeat(ranks: Ints, x: int, y: int, side: int, walking: bool, query: Ints, at: int) -> bool:
    """Whether the other end proposes this set sooner or, on a walk, the search among neighbours has tried it."""
    own, other = 0, 0
    for position in range(2, query.shape[1]):
        own, other = max(own, ranks[x, query[at, position]]), max(other, ranks[y, query[at, position]])
    return min(own, other) < _NOT_ADJACENT if walking else other < own + side


@kernel
def _list_queries(
    pools: CandidatePools, pairs: Ints, batch: Ints, size: int, start: int, stop: int, more: Bools
) -> tuple[Ints, Ints]:
    """The queries for each pair's sets from start to stop, and each query's pair. `more` marks pairs with others.

    The two ends' sets are numbered in turn. A set is drawn from a frontier that starts as the end's neighbours and,
    on a walk, gains what lies one walkable step beyond each member. So each connected set comes up once.
    """
    starts, targets, ranks, priority, precedes, walkable, usable = pools
    queries = np.empty((len(batch) * (stop - start) + 1, size + 2), np.int16)
    pair_of, filled, walking = np.empty(len(queries), np.int64), 0, len(walkable) > 0
    frontier, offered = np.empty(len(ranks), np.int64), np.zeros(len(ranks), np.bool_)
    picks, ends = np.empty(size + 1, np.int64), np.empty(size + 1, np.int64)  # by level: positions in the frontier
    for pair in batch:
        more[pair] = False
        for side in range(2):
            end = side ^ (priority[pairs[pair, 1]] < priority[pairs[pair, 0]])
            x, y = pairs[pair, end], pairs[pair, 1 - end]
            number, level, length, joined = side, 0, 0, x
            while level >= 0:
                if level == size:
                    if number >= stop:
                        more[pair] = True
                        break
                    if number >= start:
                        queries[filled, 0], queries[filled, 1], pair_of[filled] = pairs[pair, 0], pairs[pair, 1], pair
                        for position in range(size):
                            queries[filled, 2 + position] = frontier[picks[position]]
                        filled += not _is_repeat(ranks, x, y, side, walking, queries, filled)
                    number, level, joined = number + 2, level - 1, -1
                    continue
                if joined >= 0:
                    for step in range(starts[joined], starts[joined + 1] if walking or level == 0 else 0):
                        offer = targets[step]
                        if offer in (x, y) or offered[offer] or (precedes[x, offer] and precedes[y, offer]):
                            continue
                        if not walking or (walkable[x, step] and usable[pair, offer]):
                            frontier[length], offered[offer] = offer, True
                            length += 1
                        if length > stop + size:  # no set up to `stop` gets this far along the frontier
                            break
                    picks[level], ends[level] = picks[level - 1] if level else -1, length
                while length > ends[level]:
                    length -= 1
                    offered[frontier[length]] = False
                picks[level] += 1
                if picks[level] + (0 if walking else size - level - 1) < length:
                    joined, level = frontier[picks[level]], level + 1
                else:
                    joined, level = -1, level - 1
            for position in range(length):
                offered[frontier[position]] = False
    return queries[:filled], pair_of[:filled]
