"""Finds the best graph by searching over causal orders.

Under an order each variable takes its best family among its predecessors. The local move puts one variable
at its best position, as in BOSS (Andrews et al., 2023); shuffling a neighbourhood and climbing again escapes
local optima, in the spirit of FLOP (Wienöbst et al., 2025).
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.parallel import inlined, kernel, thread_map
from causalweave.progress import Progress, silent
from causalweave.search.score.families import Families, FamilyStore
from causalweave.stats.bitsets import holds, lowest_bit, overlap, toggle

_WALKERS = 4
"""Independent searches, each from an order of its own."""
_PATIENCE = 3
"""Rounds of shuffling without a better graph after which the search stops."""
_ENOUGH_SHUFFLES = 300
"""It also stops after this many shuffles without a better graph, if all the walkers have the same score."""
_MOST_ROUNDS = 60
_SHUFFLES_PER_VARIABLE = 2
_LARGEST_SHUFFLE = 12
_TIE = 1e-3


@dataclass(frozen=True)
class Mode:
    """A locally best order, its graph ([a, b] means a → b), and the graph's score."""

    order: Ints
    arrows: Bools
    score: float


class _SearchSpace(NamedTuple):
    """What the kernels read: the arrays of `Families`, an index of the families by parent, and the allowed orders."""

    starts: Ints
    parents: Ints
    scores: Floats
    holder_starts: Ints  # [child * variables + parent] where the child's families with that parent start in `holders`
    holders: Ints  # indices of families, best first within each run
    precedes: Bools


def find_modes(
    store: FamilyStore,
    rng: np.random.Generator,
    log_weights: Floats | None = None,
    start: list[Mode] | None = None,
    progress: Progress = silent,
    thorough: bool = True,
) -> list[Mode]:
    """Each walker's best graph, best first. Climbing and exploring alternate until nothing improves.

    Only a `thorough` search shuffles, and explores families beyond those of its own graphs. `log_weights[a, b]` is
    added to the score for each edge a → b. `start` may come from another score or other constraints.
    """
    constraints = store.constraints
    for mode in start or ():
        store.explore(store.adopt(mode.arrows))
    orders = (
        [mode.order for mode in start]
        if start
        else [rng.permutation(len(constraints.allowed)) for _ in range(_WALKERS)]
    )
    orders = [constraints.sort_order(order) for order in orders]
    best, idle_rounds, shuffles = -np.inf, 0, 0
    for done in range(_MOST_ROUNDS):
        progress("Searching for the best graph", done, None)
        families = store.for_search(log_weights)
        bounds, holders = _index_holders(families.starts, families.parents)
        space = _SearchSpace(families.starts, families.parents, families.scores, bounds, holders, constraints.precedes)
        walk = partial(_walk, families, space, shuffles)
        walks = list(thread_map(walk, zip(orders, rng.spawn(len(orders)), strict=True)))
        modes = sorted((mode for mode, _ in walks), key=lambda mode: -round(mode.score, 2))
        orders = [mode.order for mode in modes]
        idle_rounds = idle_rounds + 1 if modes[0].score < best + 0.5 else 0
        best = max(best, modes[0].score)
        if idle_rounds and not thorough:
            break
        if idle_rounds and not shuffles:
            idle_rounds, shuffles = 0, _SHUFFLES_PER_VARIABLE * len(orders[0])
        if idle_rounds == _PATIENCE or (idle_rounds * shuffles >= _ENOUGH_SHUFFLES and modes[-1].score > best - 0.5):
            break
        store.explore(np.concatenate([useful if thorough else store.adopt(mode.arrows) for mode, useful in walks]))
    return modes


def _walk(
    families: Families, space: _SearchSpace, shuffles: int, walker: tuple[Ints, np.random.Generator]
) -> tuple[Mode, Ints]:
    """One walker's round: its best graph, and the ids of the families that it found useful."""
    order, rng = walker[0].copy(), walker[1]
    graph, useful = np.empty_like(order), np.zeros(len(families.ids), np.bool_)
    _improve(space, order, graph, shuffles, useful, rng)
    return Mode(order, families.arrows(graph), float(families.scores[graph].sum())), families.ids[useful]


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
                        key = child * count + 64 * word + lowest_bit(bits)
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
def _assign_families(space: _SearchSpace, order: Ints, graph: Ints) -> None:
    """Give each variable its best family under the order."""
    barred = np.full((1, space.parents.shape[1]), -1, np.int64)
    for variable in order:
        graph[variable] = _first_fitting(space.parents, space.starts[variable], barred)
        toggle(barred, 0, variable)


@kernel
def _families_after_move(space: _SearchSpace, order: Ints, graph: Ints, at: int, own: Ints, other: Ints) -> None:
    """Find the families that result from moving order[at] to each position.

    own[position] is the mover's family there, or -1 if it may not go there. other[position] is the new family of the
    variable that it passes there.
    """
    starts, parents, _, holder_starts, holders, precedes = space
    count, mover = len(order), order[at]
    barred = np.zeros((1, parents.shape[1]), np.int64)
    family, movable = starts[mover], True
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
            key = passed * count + mover
            for entry in range(holder_starts[key], holder_starts[key + 1]):
                if holders[entry] >= graph[passed]:
                    break
                if not overlap(parents, holders[entry], barred, 0):
                    other[position] = holders[entry]
                    break
        elif precedes[mover, passed]:
            for later in range(position, count):
                own[later] = -1
        elif holds(parents, graph[passed], mover):
            toggle(barred, 0, mover)
            other[position] = _first_fitting(parents, graph[passed], barred)
            toggle(barred, 0, mover)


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
    """If a variable's family changed, mark it and its old and new parents as pending: they may now gain by moving."""
    if old != new:
        pending[variable] = True
        for word in range(parents.shape[1]):
            bits = parents[old, word] | parents[new, word]
            while bits:
                pending[64 * word + lowest_bit(bits)] = True
                bits &= bits - 1


@kernel
def _climb(space: _SearchSpace, order: Ints, graph: Ints, pending: Bools, rng: np.random.Generator) -> None:
    """Move the pending variables to their best positions until two passes in a row gain nothing."""
    count, idle = len(order), 0
    own, other = np.empty(count, np.int64), np.empty(count, np.int64)
    while idle < 2:
        idle += 1
        first = int(rng.random() * count)
        for turn in range(count):
            mover, at = (first + turn) % count, 0
            if not pending[mover]:
                continue
            while order[at] != mover:
                at += 1
            _families_after_move(space, order, graph, at, own, other)
            to, gain = _best_position(space.scores, order, graph, at, own, other, rng.random())
            if gain > _TIE:
                idle = 0
            step = 1 if to > at else -1
            for position in range(at + step, to + step, step):
                passed = order[position]
                _mark_pending(space.parents, passed, graph[passed], other[position], pending)
                order[position - step], graph[passed] = passed, other[position]
            _mark_pending(space.parents, mover, graph[mover], own[to], pending)
            order[to], graph[mover] = mover, own[to]


@kernel
def _shuffle_neighbourhood(space: _SearchSpace, order: Ints, graph: Ints, rng: np.random.Generator) -> None:
    """Swap the places of variables met on a short random walk over the graph, where the constraints allow."""
    count, parents, precedes = len(order), space.parents, space.precedes
    here = int(rng.random() * count)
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
def _improve(
    space: _SearchSpace, order: Ints, graph: Ints, shuffles: int, useful: Bools, rng: np.random.Generator
) -> None:
    """Climb, then shuffle and climb again, keeping what is no worse. Mark in `useful` the families to explore."""
    count = len(order)
    pending = np.ones(count, np.bool_)
    _assign_families(space, order, graph)
    _climb(space, order, graph, pending, rng)
    trial_order, trial = order.copy(), graph.copy()
    for _ in range(shuffles):
        _shuffle_neighbourhood(space, trial_order, trial, rng)
        _assign_families(space, trial_order, trial)
        pending[:] = False
        for variable in range(count):
            _mark_pending(space.parents, variable, graph[variable], trial[variable], pending)
        _climb(space, trial_order, trial, pending, rng)
        gain = 0.0
        for variable in range(count):
            gain += space.scores[trial[variable]] - space.scores[graph[variable]]
            useful[trial[variable]] = True
        for i in range(count):
            if gain > -_TIE:
                order[i], graph[i] = trial_order[i], trial[i]
            else:
                trial_order[i], trial[i] = order[i], graph[i]
    own, other = np.empty(count, np.int64), np.empty(count, np.int64)
    for at in range(count):
        _families_after_move(space, order, graph, at, own, other)
        for position in range(count):
            if own[position] >= 0:
                useful[own[position]] = useful[other[position]] = True
