"""Edge probabilities, from Markov chains over graphs that start at the best ones found."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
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

_LEAST_SWEEPS = 2
_SEEN = 3
"""A pair is redrawn in every sweep once it is adjacent in this many graphs per pilot run."""
_FAR_BELOW = 10.0
"""No chain starts from a mode this far (in log units) below the best."""


@dataclass(frozen=True, kw_only=True)
class Effort:
    """How long the Markov chains run. Less effort is quicker, and gives noisier probabilities."""

    chains: int = 8
    draws: int = 60
    """Graphs kept from each chain."""
    pilots: int = 4
    """Short runs that burn the chains in. The graphs that they visit add to the families and the pairs to redraw."""
    pilot_draws: int = 10
    """Graphs drawn by each chain in one pilot run."""
    redraws: int = 500
    """Gibbs steps between two kept graphs, rounded down to whole sweeps. There are always at least two sweeps."""
    order_burn_in: int = 60
    """Graphs that the single chain of `order_mcmc.sample_dags` discards."""
    order_draws: int = 480
    """Graphs that it keeps."""


DEFAULT_EFFORT = Effort()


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
    effort: Effort = DEFAULT_EFFORT,
) -> Posterior:
    """Sample graphs in proportion to their score, times the edge weights where `reweigh` draws them."""
    starts = [store.adopt(mode.arrows) for mode in modes if mode.score > modes[0].score - _FAR_BELOW]
    states = np.array([starts[chain % len(starts)] for chain in range(effort.chains)])
    count = states.shape[1]
    seen = np.zeros((count, count), np.int64)
    visited = np.unique(states)
    families = store.for_sampling(visited, states)
    for graph in families.locate(states):
        seen += _SEEN * families.arrows(graph)
    successors = pack(store.constraints.precedes)
    schedule = [effort.pilot_draws] * effort.pilots + [effort.draws]
    for run, draws in enumerate(schedule):
        pairs = pairs_in(seen + seen.T >= _SEEN * max(run, 1))
        sweeps = max(_LEAST_SWEEPS, effort.redraws // (len(pairs) + count))
        advance = partial(_run_chain, families, successors, pairs, draws, sweeps, reweigh)
        chains = []
        for chain in thread_map(advance, zip(families.locate(states), rng.spawn(effort.chains), strict=True)):
            chains.append(chain)
            done = sum(schedule[:run]) * effort.chains + len(chains) * draws
            progress("Sampling graphs", done, sum(schedule) * effort.chains)
        graphs = np.array([graphs for graphs, _ in chains])
        states = families.ids[graphs[:, -1]]
        if run < effort.pilots:
            seen += sum(families.arrows(graph) for graph in graphs.reshape(-1, count))
            drawn, times = np.unique(families.ids[graphs], return_counts=True)
            visited = np.union1d(visited, drawn[times >= 2])
            families = store.for_sampling(visited, states)
    arrows = np.array([arrow for _, arrow in chains])
    graphs = graphs.reshape(-1, count)
    identified = (store.score.identified_arrows(families.arrows(graph)) for graph in graphs)
    compelled = sum(identified, np.zeros(seen.shape)) / len(graphs)
    return Posterior(
        arrows.mean(axis=0), compelled, arrows.std(axis=0, ddof=1) / np.sqrt(effort.chains), families, graphs
    )


def _run_chain(
    families: Families,
    successors: Ints,
    pairs: Ints,
    draws: int,
    sweeps: int,
    reweigh: Reweigh | None,
    chain: tuple[Ints, np.random.Generator],
) -> tuple[Ints, Floats]:
    """The graphs that one chain draws, and its estimate of each arrow's probability."""
    graph, rng = chain[0].copy(), chain[1]
    count = len(graph)
    target = GibbsTarget.of(families, successors)
    graphs, arrow, paired = np.empty((draws, count), np.int64), np.zeros((count, count)), np.zeros(pairs.shape)
    for draw in range(draws):
        if reweigh is not None:
            target = target.weighted(reweigh(families.arrows(graph), rng))
        sweep(target, graph, pairs, sweeps, paired, rng)
        graphs[draw] = graph
        arrow += families.arrows(graph)
    a, b = pairs.T
    arrow[a, b], arrow[b, a] = paired.T / sweeps
    return graphs, arrow / draws
