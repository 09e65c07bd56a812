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

WALKERS = 4
_PATIENCE = 3
"""Rounds of shuffling without a better graph after which the search stops."""
_CONVINCING = 300
"""So it does after this many shuffles without one, if all the walkers have reached the same score."""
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


class _Landscape(NamedTuple):
    """Families, indexed by each parent that they hold, and the orders allowed."""

    starts: Ints
    parents: Ints
    scores: Floats
    holder_starts: Ints  # [child * variables + parent] where the child's families with that parent start
    holders: Ints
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

    Only a thorough search explores beyond its own graphs, and shuffles. `start` may come from another score or
    other constraints.
    """
    constraints = store.constraints
    for mode in start or ():
        store.explore(store.adopt(mode.arrows))
    orders = (
        [mode.order for mode in start] if start else [rng.permutation(len(constraints.allowed)) for _ in range(WALKERS)]
    )
    orders = [constraints.sort_order(order) for order in orders]
    best, stale, shuffles = -np.inf, 0, 0
    for done in range(_MOST_ROUNDS):
        progress("Searching for the best graph", done, None)
        families = store.contenders(log_weights)
        bounds, holders = _index_holders(families.starts, families.parents)
        landscape = _Landscape(
            families.starts, families.parents, families.scores, bounds, holders, constraints.precedes
        )
        walk = partial(_walk, families, landscape, shuffles)
        walks = list(thread_map(walk, zip(orders, rng.spawn(len(orders)), strict=True)))
        modes = sorted((mode for mode, _ in walks), key=lambda mode: -round(mode.score, 2))
        orders = [mode.order for mode in modes]
        stale = stale + 1 if modes[0].score < best + 0.5 else 0
        best = max(best, modes[0].score)
        if stale and not thorough:
            break
        if stale and not shuffles:
            stale, shuffles = 0, _SHUFFLES_PER_VARIABLE * len(orders[0])
        if stale == _PATIENCE or (stale * shuffles >= _CONVINCING and modes[-1].score > best - 0.5):
            break
        store.explore(np.concatenate([useful if thorough else store.adopt(mode.arrows) for mode, useful in walks]))
    return modes


def _walk(
    families: Families, landscape: _Landscape, shuffles: int, walker: tuple[Ints, np.random.Generator]
) -> tuple[Mode, Ints]:
    """One walker's round: its best graph, and the ids of the families that it found useful."""
    order, rng = walker[0].copy(), walker[1]
    graph, useful = np.empty_like(order), np.zeros(len(families.ids), np.bool_)
    _improve(landscape, order, graph, shuffles, useful, rng)
    return Mode(order, families.arrows(graph), float(families.scores[graph].sum())), families.ids[useful]


@kernel
def _index_holders(starts: Ints, parents: Ints) -> tuple[Ints, Ints]:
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
    """The first family from this one on with no barred parent. The required parents alone always fit."""
    while overlap(parents, family, barred, 0):
        family += 1
    return family


@kernel
def _fit(landscape: _Landscape, order: Ints, graph: Ints) -> None:
    """Give each variable its best family under the order."""
    barred = np.full((1, landscape.parents.shape[1]), -1, np.int64)
    for variable in order:
        graph[variable] = _first_fitting(landscape.parents, landscape.starts[variable], barred)
        toggle(barred, 0, variable)


@kernel
def _alternatives(landscape: _Landscape, order: Ints, graph: Ints, at: int, own: Ints, other: Ints) -> None:
    """What moving order[at] to each position does: its `own` family there, and that of the one it passes."""
    starts, parents, _, holder_starts, holders, precedes = landscape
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
def _wake(parents: Ints, variable: int, old: int, new: int, restless: Bools) -> None:
    """A variable's family changed: it, and its parents old and new, may now have somewhere better to go."""
    if old != new:
        restless[variable] = True
        for word in range(parents.shape[1]):
            bits = parents[old, word] | parents[new, word]
            while bits:
                restless[64 * word + lowest_bit(bits)] = True
                bits &= bits - 1


@kernel
def _climb(landscape: _Landscape, order: Ints, graph: Ints, restless: Bools, rng: np.random.Generator) -> None:
    """Move restless variables to their best positions until two passes in a row gain nothing."""
    count, idle = len(order), 0
    own, other = np.empty(count, np.int64), np.empty(count, np.int64)
    while idle < 2:
        idle += 1
        first = int(rng.random() * count)
        for turn in range(count):
            mover, at = (first + turn) % count, 0
            if not restless[mover]:
                continue
            while order[at] != mover:
                at += 1
            _alternatives(landscape, order, graph, at, own, other)
            to, gain = _best_position(landscape.scores, order, graph, at, own, other, rng.random())
            if gain > _TIE:
                idle = 0
            step = 1 if to > at else -1
            for position in range(at + step, to + step, step):
                passed = order[position]
                _wake(landscape.parents, passed, graph[passed], other[position], restless)
                order[position - step], graph[passed] = passed, other[position]
            _wake(landscape.parents, mover, graph[mover], own[to], restless)
            order[to], graph[mover] = mover, own[to]


@kernel
def _shuffle_neighbourhood(landscape: _Landscape, order: Ints, graph: Ints, rng: np.random.Generator) -> None:
    """Swap the places of variables met on a short random walk over the graph, where the constraints allow."""
    count, parents, precedes = len(order), landscape.parents, landscape.precedes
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
    landscape: _Landscape, order: Ints, graph: Ints, shuffles: int, useful: Bools, rng: np.random.Generator
) -> None:
    """Climb, then shuffle and climb again, keeping what is no worse. Mark the families worth exploring."""
    count = len(order)
    restless = np.ones(count, np.bool_)
    _fit(landscape, order, graph)
    _climb(landscape, order, graph, restless, rng)
    trial_order, trial = order.copy(), graph.copy()
    for _ in range(shuffles):
        _shuffle_neighbourhood(landscape, trial_order, trial, rng)
        _fit(landscape, trial_order, trial)
        restless[:] = False
        for variable in range(count):
            _wake(landscape.parents, variable, graph[variable], trial[variable], restless)
        _climb(landscape, trial_order, trial, restless, rng)
        gain = 0.0
        for variable in range(count):
            gain += landscape.scores[trial[variable]] - landscape.scores[graph[variable]]
            useful[trial[variable]] = True
        for i in range(count):
            if gain > -_TIE:
                order[i], graph[i] = trial_order[i], trial[i]
            else:
                trial_order[i], trial[i] = order[i], graph[i]
    own, other = np.empty(count, np.int64), np.empty(count, np.int64)
    for at in range(count):
        _alternatives(landscape, order, graph, at, own, other)
        for position in range(count):
            if own[position] >= 0:
                useful[own[position]] = useful[other[position]] = True
