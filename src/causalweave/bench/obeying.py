"""Two baselines that take the model at its word, even where its arrows form a cycle. They obey the knowledge first."""

from collections.abc import Callable
from dataclasses import replace
from itertools import combinations
from typing import Any

from causalweave.bench.baselines import Found, asked_arrows
from causalweave.errors import InputError
from causalweave.graph.graph import Edge
from causalweave.methods.by_tests import search_by_tests
from causalweave.methods.problem import Problem, pose
from causalweave.methods.result import Result
from causalweave.methods.targeting import with_prediction
from causalweave.options import Options
from causalweave.progress import silent


def model_arrows(problem: Problem) -> Found:
    """The model alone: every pair is asked about, and every arrow is kept."""
    return obeyed(problem, [Edge(a, b, "---") for a, b in combinations(problem.names, 2)])


def pc_then_obey(problem: Problem) -> Found:
    return obeyed(problem, search_by_tests(problem, silent).edges)


def obeyed(problem, edges):
    pairs = [sorted(map(problem.names.index, (e.a, e.b))) for e in edges]
    arrows, asked = asked_arrows(problem, problem.session(problem.options.budget), pairs)
    return [Edge(problem.names[a], problem.names[b]) for a, b, _ in arrows], asked


OBEYING: dict[str, Callable[[Problem], Found]] = {"model-arrows": model_arrows, "pc-then-obey": pc_then_obey}


def run_obeying(name: str, data: Any, **options: Any) -> tuple[Result, int]:
    """Its result, which has no `dag`, and the pairs that it asked about."""
    problem = pose(data, replace(Options(**options), method="weave"))
    if problem.expert is None:
        raise InputError(f"The baseline {name} needs a model. Name one with --model.")
    edges, asked = OBEYING[name](problem)
    return with_prediction(problem, replace(problem.result(problem.graph(edges), []), method=name)), asked
