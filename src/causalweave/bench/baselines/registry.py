"""The baselines of the NLPSCM paper, by name. Each gives a graph for each batch, and obeys the user's knowledge."""

from collections.abc import Callable, Iterator
from itertools import repeat
from typing import TypeAlias

from causalweave.bench.baselines import fci_based, model_only
from causalweave.bench.baselines.context import BaselineContext
from causalweave.bench.baselines.ils_csl import ils_csl
from causalweave.graph.graph import Graph

Baseline: TypeAlias = Callable[[BaselineContext], Iterator[Graph]]


def _once(draw: Callable[[BaselineContext], Graph]) -> Baseline:
    """It reads no rows, so one graph serves every batch."""
    return lambda trial: repeat(draw(trial), len(trial.numbers))


DATA_ALONE: dict[str, Baseline] = {
    "fci-cumulative": fci_based.cumulative,
    "fci-vanilla": fci_based.vanilla,
    "fci-iterative": fci_based.iterative,
    "fci-heuristics": fci_based.heuristics,
}
BATCH_BASELINES: dict[str, Baseline] = DATA_ALONE | {
    "pairwise-voting": _once(model_only.pairwise_voting),
    "triplet-voting": _once(model_only.triplet_voting),
    "pag-pairwise": _once(model_only.pag_pairwise),
    "llm-first": fci_based.llm_first,
    "ils-csl": ils_csl,
    "bfs-correlations": model_only.bfs_correlations,
}
