"""The kernels of the search over orders: moving one variable, climbing, and shuffling a neighbourhood.

Each returns the number of families and positions that it looked at, by which the search bounds its work.
"""

from typing import NamedTuple

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.parallel import inlined, kernel
from causalweave.search.score.families import Families
from causalweave.stats.bitsets import holds, lowest_bit, overlap, toggle

_LARGEST_SHUFFLE = 12
_TIE = 1e-3
_POSITION = 4
"""Passing one position costs about as much as looking at this many families."""


class SearchSpace(NamedTuple):
    """What the kernels read: the arrays of `Families`, an index of the families by parent, and the allowed orders."""

    starts: Ints
    parents: Ints
    scores: Floats
    holder_starts: Ints  # [parent * variables + child] where the child's families with that parent start in `holders`
    holders: Ints  # indices of families, best first within each run
    precedes: Bools

    @classmethod
    def of(cls, families: Families, precedes: Bools) -> "SearchSpace":
        bounds, holders = _index_holders(families.starts, families.parents)
        return cls(families.starts, families.parents, families.scores, bounds, holders, precedes)


@kernel
def _index_holders(starts: Ints, parents: Ints) -> tuple[Ints, Ints]:
    """Index the families by (child, parent), with a counting sort: one pass counts, and the next fills."""
    count = len(starts) - 1
    bounds, holders = np.zeros(count * count + 1, np.int64), np.empty(0, np.int32)
    for filling in (False, True):
        for child in range(count):
            for family in range(starts[child + 1] - 1, starts[child] - 1, -1):
                for word in range(parents.shape[1]):
                    bits = parents[family, word]
                    while bits:
                        key = (64 * word + lowest_bit(bits)) * count + child
                        bits &= bits - 1
                        bounds[key] += -1 if filling else 1
                        if filling:
                            holders[bounds[key]] = family
        if not filling:
            for key in range(1, len(bounds)):
                bounds[key] += bounds[key - 1]
            holders = np.empty(bounds[-1], np.int32)
    return bounds, holders


@inlined
def _first_fitting(parents: Ints, family: int, barred: Ints) -> int:
    """The first family from this one on with no parent in the bitset `barred`. The smallest family always fits."""
    while overlap(parents, family, barred, 0):
        family += 1
    return family


@kernel
def _assign_families(space: SearchSpace, order: Ints, graph: Ints) -> int:
    """Give each variable its best family under the order."""
    starts, parents = space.starts, space.parents
    barred, lookups = np.full((1, parents.shape[1]), -1, np.int64), len(order)
    for variable in order:
        graph[variable] = _first_fitting(parents, starts[variable], barred)
        lookups += graph[variable] - starts[variable]
        toggle(barred, 0, variable)
    return lookups


@kernel
def _families_after_move(space: SearchSpace, order: Ints, graph: Ints, at: int, own: Ints, other: Ints) -> int:
    """Find the families that result from moving order[at] to each position.

    own[position] is the mover's family there, or -1 if it may not go there. other[position] is the new family of the
    variable that it passes there.
    """
    starts, parents, _, holder_starts, holders, precedes = space
    count, mover = len(order), order[at]
    barred = np.zeros((1, parents.shape[1]), np.int64)
    family, movable, lookups = starts[mover], True, _POSITION * count
    for position in range(count):
        own[position] = -1
    # Going backwards only bars more parents, so the mover's families are scanned once.
    for position in range(count - 1, -1, -1):
        passed = order[position]
        if position > at:
            own[position] = family = _first_fitting(parents, family, barred)
        toggle(barred, 0, passed)
        if position == at:
            toggle(barred, 0, mover)
        movable = movable and not (position < at and precedes[passed, mover])
        if not movable:
            break
        other[position] = graph[passed]
        if position <= at:
            own[position] = family = _first_fitting(parents, family, barred)
            key = mover * count + passed
            for entry in range(holder_starts[key], holder_starts[key + 1]):
                if holders[entry] >= graph[passed]:
                    break
                lookups += 1
                if not overlap(parents, holders[entry], barred, 0):
                    other[position] = holders[entry]
                    break
        elif precedes[mover, passed]:
            for later in range(position, count):
                own[later] = -1
        elif holds(parents, graph[passed], mover):
            toggle(barred, 0, mover)
            other[position] = _first_fitting(parents, graph[passed], barred)
            lookups += other[position] - graph[passed]
            toggle(barred, 0, mover)
    return lookups + family - starts[mover]


@kernel
def _best_position(
    scores: Floats, order: Ints, graph: Ints, at: int, own: Ints, other: Ints, draw: float
) -> tuple[int, float]:
    """The mover's best position and the gain there. Ties go to the one nearest a random place."""
    best, best_gain, target = at, 0.0, draw * len(order)
    for step in (-1, 1):
        position, passing = at + step, 0.0
        while 0 <= position < len(order) and own[position] >= 0:
            passing += scores[other[position]] - scores[graph[order[position]]]
            gain = passing + scores[own[position]] - scores[own[at]]
            nearer = abs(position + 0.5 - target) < abs(best + 0.5 - target)
            if gain > best_gain + _TIE or (gain > best_gain - _TIE and nearer):
                best, best_gain = position, max(gain, best_gain)
            position += step
    return best, best_gain


@kernel
def _mark_pending(parents: Ints, variable: int, old: int, new: int, pending: Bools) -> None:
    """A variable whose family changed may now gain by moving, and so may its old and new parents."""
    pending[variable] = True
    for word in range(parents.shape[1]):
        bits = parents[old, word] | parents[new, word]
        while bits:
            pending[64 * word + lowest_bit(bits)] = True
            bits &= bits - 1


@kernel
def _climb(
    space: SearchSpace, order: Ints, graph: Ints, pending: Bools, allowance: int, rng: np.random.Generator
) -> int:
    """Move the pending variables to their best positions until two passes in a row gain nothing."""
    count, idle, lookups, parents = len(order), 0, 0, space.parents
    own, other = np.empty(count, np.int64), np.empty(count, np.int64)
    while idle < 2 and lookups < allowance:
        idle += 1
        first = int(rng.random() * count)
        for turn in range(count):
            mover, at = (first + turn) % count, 0
            if not pending[mover]:
                continue
            while order[at] != mover:
                at += 1
            lookups += _families_after_move(space, order, graph, at, own, other)
            to, gain = _best_position(space.scores, order, graph, at, own, other, rng.random())
            if gain > _TIE:
                idle = 0
            step = 1 if to > at else -1
            for position in range(at + step, to + step, step):
                passed = order[position]
                if graph[passed] != other[position]:
                    _mark_pending(parents, passed, graph[passed], other[position], pending)
                order[position - step], graph[passed] = passed, other[position]
            if graph[mover] != own[to]:
                _mark_pending(parents, mover, graph[mover], own[to], pending)
            order[to], graph[mover] = mover, own[to]
    return lookups


@kernel
def _shuffle_neighbourhood(space: SearchSpace, order: Ints, graph: Ints, site: int, rng: np.random.Generator) -> None:
    """Swap the places of variables met on a short random walk from the site, where the constraints allow."""
    count, parents, precedes = len(order), space.parents, space.precedes
    here = 0
    while order[here] != site:
        here += 1
    for _ in range(1 + int(rng.random() * _LARGEST_SHUFFLE)):
        there, seen = int(rng.random() * count), 0
        for position in range(count):
            a, b = order[here], order[position]
            if holds(parents, graph[a], b) or holds(parents, graph[b], a):
                seen += 1
                if rng.random() * seen < 1.0:
                    there = position
        low, high = min(here, there), max(here, there)
        allowed = True
        for position in range(low, high + 1):
            allowed &= not (precedes[order[low], order[position]] or precedes[order[position], order[high]])
        if allowed:
            order[low], order[high] = order[high], order[low]
        if not allowed or rng.random() < 0.5:
            here = there


@kernel
def improve(
    space: SearchSpace, order: Ints, graph: Ints, sites: Ints, allowance: int, gains: Floats, rng: np.random.Generator
) -> int:
    """Climb, then shuffle around each site and climb again, keeping what is no worse, until the allowance is spent.

    gains[family] becomes the best change in score among the shuffles and moves that used the family.
    """
    count, scores = len(order), space.scores
    pending = np.ones(count, np.bool_)
    lookups = _assign_families(space, order, graph)
    lookups += _climb(space, order, graph, pending, allowance, rng)
    trial_order, trial = order.copy(), graph.copy()
    for site in sites:
        if lookups >= allowance:
            break
        _shuffle_neighbourhood(space, trial_order, trial, site, rng)
        lookups += _assign_families(space, trial_order, trial)
        for variable in range(count):
            pending[variable] = False
        for variable in range(count):
            if graph[variable] != trial[variable]:
                _mark_pending(space.parents, variable, graph[variable], trial[variable], pending)
        lookups += _climb(space, trial_order, trial, pending, allowance - lookups, rng)
        gain = 0.0
        for variable in range(count):
            gain += scores[trial[variable]] - scores[graph[variable]]
        for i in range(count):
            gains[trial[i]] = max(gains[trial[i]], gain)
            if gain > -_TIE:
                order[i], graph[i] = trial_order[i], trial[i]
            else:
                trial_order[i], trial[i] = order[i], graph[i]
    own, other = np.empty(count, np.int64), np.empty(count, np.int64)
    for at in range(count):
        lookups += _families_after_move(space, order, graph, at, own, other)
        for step in (-1, 1):
            position, passing = at + step, 0.0
            while 0 <= position < count and own[position] >= 0:
                passing += scores[other[position]] - scores[graph[order[position]]]
                gain = passing + scores[own[position]] - scores[own[at]]
                gains[own[position]] = max(gains[own[position]], gain)
                gains[other[position]] = max(gains[other[position]], gain)
                position += step
    return lookups
