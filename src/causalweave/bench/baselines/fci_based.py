"""Baselines that run FCI on each batch. They differ in its rows, and in the arrows that it must keep."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from causalweave.bench.baselines.context import BaselineContext, Pair
from causalweave.bench.baselines.model_only import pairwise_voting
from causalweave.bench.metrics import arrows
from causalweave.graph.graph import Graph
from causalweave.method_traits import FCI
from causalweave.methods.constraint_based import run_constraint_search
from causalweave.methods.problem import Problem
from causalweave.progress import silent


def cumulative(trial: BaselineContext) -> Iterator[Graph]:
    """All rows so far."""
    return (_fci(trial, trial.so_far(number)) for number in trial.numbers)


def vanilla(trial: BaselineContext) -> Iterator[Graph]:
    """The batch alone."""
    return (_fci(trial, trial.batch(number)) for number in trial.numbers)


def iterative(trial: BaselineContext) -> Iterator[Graph]:
    """The batch, under the last graph's arrows."""
    last: list[Pair] = []
    for number in trial.numbers:
        yield (graph := _fci(trial, trial.batch(number), last))
        last = sorted(arrows(graph))


def heuristics(trial: BaselineContext) -> Iterator[Graph]:
    """The batch, under the arrows that most earlier batches showed on their own, the commonest first."""
    seen: Counter[Pair] = Counter()
    for number, alone in enumerate(vanilla(trial)):
        usual = [arrow for arrow, times in seen.most_common() if times > number / 2]
        yield _fci(trial, trial.batch(number), usual) if usual else alone
        seen.update(sorted(arrows(alone)))


def llm_first(trial: BaselineContext) -> Iterator[Graph]:
    """The batch, under the arrows of the model's own graph."""
    voted = sorted(arrows(pairwise_voting(trial)))
    return (_fci(trial, trial.batch(number), voted) for number in trial.numbers)


def _fci(trial: BaselineContext, problem: Problem, kept: Iterable[Pair] = ()) -> Graph:
    """The arrows become required edges, as far as the user's knowledge allows and no cycle closes."""
    knowledge = replace(problem.knowledge, required=sorted(arrows(trial.dag(kept))))
    problem = replace(problem, knowledge=knowledge, traits=FCI)
    return problem.graph(run_constraint_search(problem, silent).edges if len(problem.columns) > 1 else ())
