"""Two baselines that take the model at its word, even where its arrows form a cycle. The knowledge comes first."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

from causalweave.bench.baselines import Found, required_draft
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
    edges, asked = obeyed(problem, [Edge(a, b, "---") for a, b in combinations(problem.names, 2)])
    return [edge for edge in edges if edge.mark == "-->"], asked


def pc_then_obey(problem: Problem) -> Found:
    """The model is asked about each edge that PC finds."""
    return obeyed(problem, search_by_tests(problem, silent).edges)


def obeyed(problem: Problem, edges: Sequence[Edge]) -> Found:
    """Each edge is directed as the model says, or dropped if it says that neither causes the other.

    An edge stays as it is where the model abstains, is unsure, or gives an arrow that the knowledge forbids.
    """
    draft, session = required_draft(problem), problem.session(problem.options.budget)
    free = {(min(x.a, x.b), max(x.a, x.b)): x for x in edges if not draft.get(x.a, x.b)}
    answers = session.ask([problem.question(*map(problem.names.index, pair)) for pair in free])
    for ((a, b), edge), answer in zip(free.items(), answers, strict=True):
        if answer is None or answer.verdict == "unsure":
            draft.put(edge)
        elif arrow := {"a->b": (a, b), "b->a": (b, a)}.get(answer.verdict):
            draft.put(Edge(*arrow, source="expert") if draft.allows(*arrow) else edge)
    return list(draft), len(free) - len(session.unasked)


OBEYING: dict[str, Callable[[Problem], Found]] = {"model-arrows": model_arrows, "pc-then-obey": pc_then_obey}


def run_obeying(name: str, data: Any, **options: Any) -> tuple[Result, int]:
    """Its result, which has no `dag`, and the pairs that it asked about."""
    problem = pose(data, replace(Options(**options), method="weave"))
    if problem.expert is None:
        raise InputError(f"The baseline {name} needs a model. Name one with --model.")
    edges, asked = OBEYING[name](problem)
    return with_prediction(problem, replace(problem.result(problem.graph(edges), []), method=name)), asked
