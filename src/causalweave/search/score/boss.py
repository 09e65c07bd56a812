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
from causalweave.parallel import thread_map
from causalweave.progress import Progress, silent
from causalweave.search.score.families import Families, FamilyStore
from causalweave.search.score.order_moves import SearchSpace, improve

_WALKERS = 4
"""Independent searches, each from an order of its own."""
_PATIENCE = 3
"""Rounds of shuffling without a better graph after which the search stops."""
_ENOUGH_SHUFFLES = 300
"""It also stops after this many shuffles without a better graph, if all the walkers have the same score."""
_FEWEST_ROUNDS, _MOST_ROUNDS = 12, 60
"""No round may spend more than its share of the lookups among the fewest."""
_SHUFFLES_PER_VARIABLE = 2
_STAGE = "Searching for the best graph"


@dataclass(frozen=True)
class Mode:
    """A locally best order, its graph ([a, b] means a → b), and the graph's score."""

    order: Ints
    arrows: Bools
    score: float


class _Walk(NamedTuple):
    """One walker's round."""

    mode: Mode
    ids: Ints  # of the mode's families
    gains: Floats  # [family] as `improve` gives them
    lookups: int


def find_modes(
    store: FamilyStore,
    rng: np.random.Generator,
    log_weights: Floats | None = None,
    start: list[Mode] | None = None,
    progress: Progress = silent,
    thorough: bool = True,
) -> list[Mode]:
    """Each walker's best graph, best first. Climbing and exploring alternate until nothing improves.

    Only a `thorough` search shuffles, and explores families beyond those of its own graphs, the most promising first.
    `log_weights[a, b]` is added to the score for each edge a → b. `start` may come from another score or other
    constraints. A search that still improves at a bound of the store's effort sets the store's `cut_short`.
    """
    constraints, effort, count = store.constraints, store.effort, len(store.constraints.allowed)
    lookups, most_stored = effort.lookups(count), len(store) + effort.stored_families(count)
    reserve, beat = effort.stored_families(count) // 3, partial(progress, _STAGE, 0, None)  # for the walkers' own
    for mode in start or ():
        store.explore(store.adopt(mode.arrows), most_stored, beat)
    orders = [mode.order for mode in start] if start else [rng.permutation(count) for _ in range(_WALKERS)]
    orders = [constraints.sort_order(order) for order in orders]
    best, idle_rounds, shuffling = -np.inf, 0, False
    sites: Ints = np.empty(0, np.int64)
    for done in range(_MOST_ROUNDS):
        beat = partial(progress, _STAGE, done, None)
        families = store.for_search(log_weights)
        allowance = effort.lookups(count) // _FEWEST_ROUNDS // len(orders)
        walk = partial(_walk, families, SearchSpace.of(families, constraints.precedes), sites, allowance)
        walks = []
        for found in thread_map(walk, zip(orders, rng.spawn(len(orders)), strict=True)):
            walks.append(found)
            beat()
        modes = sorted((walk.mode for walk in walks), key=lambda mode: -round(mode.score, 2))
        orders, lookups = [mode.order for mode in modes], lookups - sum(walk.lookups for walk in walks)
        idle_rounds = idle_rounds + 1 if modes[0].score < best + 0.5 else 0
        best = max(best, modes[0].score)
        if idle_rounds and not thorough:
            return modes
        if idle_rounds and not shuffling:
            idle_rounds, shuffling = 0, True
        agreed = modes[-1].score > best - 0.5
        if idle_rounds == _PATIENCE or (idle_rounds * len(sites) >= _ENOUGH_SHUFFLES and agreed):
            return modes
        if lookups <= 0:
            break
        store.cut_short |= not store.explore(np.concatenate([walk.ids for walk in walks]), most_stored, beat)
        if thorough:
            gains = np.max([walk.gains for walk in walks], axis=0)
            used = np.flatnonzero(gains > -np.inf)
            useful = store.unexplored(families.ids[used[np.argsort(-gains[used].round(3), kind="stable")]])
            store.explore(useful[: effort.explored_per_round(count)], most_stored - reserve, beat)
        if shuffling:
            sites = _sites(modes, effort.shuffled_variables(), rng)
    store.cut_short |= not idle_rounds
    return modes


def _sites(modes: list[Mode], others: int, rng: np.random.Generator) -> Ints:
    """The variables to shuffle around: those whose links differ between the walkers, and some of the others."""
    skeletons = np.array([mode.arrows | mode.arrows.T for mode in modes])
    disputed = (skeletons != skeletons[0]).any(axis=(0, 1))
    chosen = np.append(np.flatnonzero(disputed), rng.permutation(np.flatnonzero(~disputed))[:others])
    return np.repeat(chosen, _SHUFFLES_PER_VARIABLE)


def _walk(
    families: Families, space: SearchSpace, sites: Ints, allowance: int, walker: tuple[Ints, np.random.Generator]
) -> _Walk:
    order, rng = walker[0].copy(), walker[1]
    graph, gains = np.empty_like(order), np.full(len(families.ids), -np.inf)
    lookups = improve(space, order, graph, rng.permutation(sites), allowance, gains, rng)
    mode = Mode(order, families.arrows(graph), float(families.scores[graph].sum()))
    return _Walk(mode, families.ids[graph], gains, lookups)
