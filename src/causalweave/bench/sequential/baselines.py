"""The baselines of the NLPSCM paper, by name. Each gives a graph for each batch, and obeys the user's knowledge."""

from collections.abc import Callable, Iterator
from itertools import repeat
from typing import TypeAlias

from causalweave.bench.sequential import by_fci, model_alone
from causalweave.bench.sequential.ils_csl import ils_csl
from causalweave.bench.sequential.trial import Trial
from causalweave.graph.graph import Graph

Baseline: TypeAlias = Callable[[Trial], Iterator[Graph]]


def _once(draw: Callable[[Trial], Graph]) -> Baseline:
    """It reads no rows, so one graph serves every batch."""
    return lambda trial: repeat(draw(trial), len(trial.numbers))


DATA_ALONE: dict[str, Baseline] = {
    "fci-cumulative": by_fci.cumulative,
    "fci-vanilla": by_fci.vanilla,
    "fci-iterative": by_fci.iterative,
    "fci-heuristics": by_fci.heuristics,
}
BATCH_BASELINES: dict[str, Baseline] = DATA_ALONE | {
    "pairwise-voting": _once(model_alone.pairwise_voting),
    "triplet-voting": _once(model_alone.triplet_voting),
    "pag-pairwise": _once(model_alone.pag_pairwise),
    "llm-first": by_fci.llm_first,
    "ils-csl": ils_csl,
    "bfs-correlations": model_alone.bfs_correlations,
}
