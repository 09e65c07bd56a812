"""ILS-CSL (Ban et al., 2023), with hard constraints. Its data learner is weave's score and order search."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from causalweave.bench.baselines.context import BaselineContext, Pair, arrow_of, denies
from causalweave.bench.metrics import arrows
from causalweave.expert.questions.edge_type import EdgeType
from causalweave.graph.graph import Graph
from causalweave.graph.knowledge import Knowledge
from causalweave.methods.problem import Problem
from causalweave.methods.weave.scoring import best_graphs, score_table
from causalweave.progress import silent


def ils_csl(trial: BaselineContext) -> Iterator[Graph]:
    """Each batch starts afresh, but no pair is asked about twice."""
    said: dict[Pair, EdgeType | None] = {}
    for number in trial.numbers:
        problem = trial.batch(number)
        yield trial.dag(_supervised(trial, problem, said) if len(problem.columns) > 1 else ())


def _supervised(trial: BaselineContext, problem: Problem, said: dict[Pair, EdgeType | None]) -> list[Pair]:
    """Learn a DAG, have the model check its edges, and repeat until no constraint is added."""
    names, knowledge, rng = problem.names, problem.knowledge, np.random.default_rng(problem.options.seed)
    evidence = score_table(problem.statistics, rng, silent)
    while True:
        _, modes = best_graphs(evidence, knowledge.constraints(names), rng, silent)
        learnt = [(names[a], names[b]) for a, b in np.argwhere(modes[0].arrows).tolist()]
        free = {(min(edge), max(edge)): edge for edge in learnt if edge not in knowledge.required}
        new = [pair for pair in free if pair not in said]
        said.update(zip(new, trial.ask(list(map(trial.question, new))), strict=True))
        turned = [(b, a) for pair, (a, b) in free.items() if arrow_of(pair, said[pair]) == (b, a)]
        denied = [pair for pair in free if denies(said[pair])]
        if (amended := _amended(trial, knowledge, turned, denied)) is None:
            return learnt
        knowledge = amended


def _amended(trial: BaselineContext, knowledge: Knowledge, turned: list[Pair], denied: list[Pair]) -> Knowledge | None:
    """A reversed edge is required that way round, and a denied one is forbidden both ways. None if nothing is new."""
    before = [(a, b) for a, b in knowledge.required]
    required = arrows(trial.dag([*before, *turned]))
    if not denied and required == set(before):
        return None
    forbidden = [*knowledge.forbidden, *denied, *((b, a) for a, b in denied)]
    return replace(knowledge, required=sorted(required), forbidden=forbidden)
