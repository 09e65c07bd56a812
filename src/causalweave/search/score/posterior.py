"""Edge probabilities, from Markov chains over graphs that start at the best ones found."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.graph.marks import pairs_in
from causalweave.parallel import thread_map
from causalweave.progress import Progress, silent
from causalweave.search.score.boss import Mode
from causalweave.search.score.families import Families, FamilyStore
from causalweave.search.score.gibbs import GibbsTarget, sweep
from causalweave.stats.bitsets import pack

Reweigh: TypeAlias = Callable[[Bools, np.random.Generator], Floats]
"""A Gibbs step outside the graph: given a graph's arrows, draws a log-weight [a, b] for each edge a → b."""

_FEW_FAMILIES = 128
"""With no more families than this for each variable, the chains choose among them all."""
_UNLIKELY, _MISSED = 1e-3, 0.05
"""A family is kept if some redraw gave it the first probability. To lose one with the second is to be cut short."""
_BLOCK = 10
"""The most graphs that a chain draws in one task, so that progress moves and Ctrl-C is heard."""
_SEEN = 3
"""A pair is redrawn in every sweep once it is adjacent in this many graphs per pilot run."""
_FAR_BELOW = 10.0
"""No chain starts from a mode this far (in log units) below the best."""


@dataclass(frozen=True)
class Marginals:
    """Posterior probabilities of edges. In each matrix, [a, b] stands for the arrow a → b."""

    arrow: Floats  # its probability
    compelled: Floats  # the probability that it is in the graph, and that the score can tell its direction

    @property
    def adjacency(self) -> Floats:
        return self.arrow + self.arrow.T

    @property
    def direction(self) -> Floats:
        """P(a → b | a and b are adjacent); 0.5 where they never are."""
        return np.divide(self.arrow, self.adjacency, out=np.full_like(self.arrow, 0.5), where=self.adjacency > 0)


@dataclass(frozen=True)
class Posterior(Marginals):
    """The marginals, with their Monte Carlo error and the graphs that the chains drew."""

    standard_error: Floats  # of `arrow`, from the spread between chains
    families: Families
    graphs: Ints  # [draw, variable] indices into `families`

    def dags(self) -> Iterator[Bools]:
        return map(self.families.arrows, self.graphs)


def sample_posterior(
    store: FamilyStore,
    modes: list[Mode],
    rng: np.random.Generator,
    reweigh: Reweigh | None = None,
    progress: Progress = silent,
) -> Posterior:
    """Sample graphs in proportion to their score, times the edge weights where `reweigh` draws them."""
    effort, count = store.effort, len(modes[0].order)
    starts = [store.adopt(mode.arrows) for mode in modes if mode.score > modes[0].score - _FAR_BELOW]
    states = np.array([starts[chain % len(starts)] for chain in range(effort.chains)])
    chains = _Chains(store, states, reweigh, rng, progress)
    visited, most_stored = np.unique(states), len(store) + effort.stored_families(count)
    store.explore(visited, most_stored, chains.report)
    families = store.listed(visited)
    seen, fresh = _SEEN * families.arrow_counts(families.locate(states)), visited
    for run in range(effort.pilots + 1):
        pairs = _most_seen(seen + seen.T, _SEEN * max(run, 1), effort.redrawn_pairs(count))
        families = chains.likely_families(visited, fresh, pairs)
        if run == effort.pilots:
            break
        graphs, _ = chains.run(families, pairs, effort.pilot_draws)
        seen += families.arrow_counts(graphs)
        drawn, times = np.unique(families.ids[graphs], return_counts=True)
        commonest = drawn[np.argsort(-times, kind="stable")[: (times >= 2).sum()]]
        fresh = commonest[~np.isin(commonest, visited)][: effort.explored_per_pilot(count)]
        store.cut_short |= not store.explore(fresh, most_stored, chains.report)
        visited = np.union1d(visited, fresh)
    graphs, paired = chains.run(families, pairs, effort.draws)
    arrows, (a, b) = np.array([families.arrow_counts(own) for own in graphs]), pairs.T
    arrows[:, a, b], arrows[:, b, a] = paired[..., 0], paired[..., 1]
    arrows /= effort.draws
    graphs, compelled = graphs.reshape(-1, count), np.zeros((count, count), np.int32, order="F")
    for graph in graphs:
        compelled += store.score.identified_arrows(families.arrows(graph))
        chains.report()
    error = arrows.std(axis=0, ddof=1) / np.sqrt(effort.chains)
    return Posterior(arrows.mean(axis=0), np.ascontiguousarray(compelled) / len(graphs), error, families, graphs)


def _most_seen(seen: Floats, least: int, most: int) -> Ints:
    """The pairs seen at least this often, or the `most` that were seen oftenest."""
    pairs = pairs_in(seen >= least)
    return pairs[np.sort(np.argsort(-seen[tuple(pairs.T)], kind="stable")[:most])]


class _Chains:
    """The chains' current graphs, as ids of families, and the runs that move them."""

    def __init__(
        self, store: FamilyStore, states: Ints, reweigh: Reweigh | None, rng: np.random.Generator, progress: Progress
    ) -> None:
        self._store, self._states, self._reweigh, self._rng, self._progress = store, states, reweigh, rng, progress
        self._successors, self._drawn = pack(store.constraints.precedes), 0
        self._likely: Ints = np.empty(0, np.int64)
        self._chances: Floats = np.empty(0)

    def report(self) -> None:
        effort = self._store.effort
        self._progress("Sampling graphs", self._drawn, effort.pilots * effort.pilot_draws + effort.draws)

    def likely_families(self, visited: Ints, fresh: Ints, pairs: Ints) -> Families:
        """The neighbours of the visited families or, where they are many, those with a fair chance of being drawn.

        One draw by each chain shows the chances. After that only the `fresh` and the current families bring in more.
        """
        store, count = self._store, self._states.shape[1]
        if len(self._likely):
            families = store.for_sampling(np.append(fresh, self._states), np.append(self._likely, self._states))
        elif len((families := store.for_sampling(visited, self._states)).ids) <= _FEW_FAMILIES * count:
            return families
        chances = np.zeros(len(families.ids))
        chances[families.locate(self._likely)] = self._chances
        self._advance(GibbsTarget.of(families, self._successors), families, pairs, 1, chances)
        likely = np.flatnonzero(chances >= _UNLIKELY)
        children = families.children[likely]
        likely = likely[np.lexsort([-chances[likely].round(6), children])]
        within = np.arange(len(likely)) - np.searchsorted(children, children) < store.effort.sampled_families()
        store.cut_short |= bool(chances[likely[~within]].max(initial=0) > _MISSED)
        self._likely, self._chances = families.ids[likely[within]], chances[likely[within]]
        return store.listed(np.concatenate([self._likely, visited, self._states.ravel()]))

    def run(self, families: Families, pairs: Ints, draws: int) -> tuple[Ints, Floats]:
        """The graphs [chain, draw, variable], and the summed probabilities [chain, pair, direction] of the arrows."""
        target, blocks = GibbsTarget.of(families, self._successors), []
        for done in range(0, draws, _BLOCK):
            blocks.append(self._advance(target, families, pairs, min(_BLOCK, draws - done), np.empty(0)))
            self._drawn += min(_BLOCK, draws - done)
        return np.concatenate([x for x, _ in blocks], axis=1), np.sum([x for _, x in blocks], axis=0)

    def _advance(
        self, target: GibbsTarget, families: Families, pairs: Ints, draws: int, chances: Floats
    ) -> tuple[Ints, Floats]:
        effort, count = self._store.effort, self._states.shape[1]
        sweeps, children = effort.sweeps(len(pairs) + count, len(families.ids) / count), families.children

        def advance(chain: tuple[Ints, np.random.Generator]) -> tuple[Ints, Floats, Floats]:
            (graph, rng), weighted = chain, target
            graphs, paired, own = np.empty((draws, count), np.int64), np.zeros(pairs.shape), np.zeros(len(chances))
            for draw in range(draws):
                if self._reweigh is not None:
                    weighted = target.weighted(self._reweigh(families.arrows(graph), rng), children)
                sweep(weighted, graph, pairs, sweeps, paired, own, rng)
                graphs[draw] = graph
            return graphs, paired / sweeps, own

        found, starts = [], zip(families.locate(self._states), self._rng.spawn(effort.chains), strict=True)
        for graphs, paired, own in thread_map(advance, starts):
            found.append((graphs, paired))
            np.maximum(chances, own, out=chances)
            self.report()
        graphs, paired = map(np.array, zip(*found, strict=True))
        self._states = families.ids[graphs[:, -1]]
        return graphs, paired
