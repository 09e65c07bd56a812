"""The other ways of using a model that the LLM-CD paper compares itself with. They obey the user's knowledge too."""

import math
from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np

from causalweave.arrays import Floats, Ints
from causalweave.errors import InputError
from causalweave.expert.judging.choices import Independence, Judge
from causalweave.expert.questions import Expert
from causalweave.expert.spec import open_judge
from causalweave.graph.graph import Edge
from causalweave.graph.marks import directed
from causalweave.graph.meek import orient_pattern
from causalweave.methods.by_tests import search_by_tests
from causalweave.methods.findings import found_edges
from causalweave.methods.llm_cd.draft import Draft
from causalweave.methods.problem import Problem, pose
from causalweave.methods.result import Result
from causalweave.methods.targeting import with_prediction
from causalweave.options import Options
from causalweave.progress import silent
from causalweave.search.conditioning import Tester
from causalweave.search.pc import pc
from causalweave.search.skeleton import Borderline

Found = tuple[list[Edge], int]
"""The edges, and the pairs asked about."""
TOLERANCE = 0.5
"""LLM-greedy stops before the chance that it has ruled out the true graph passes this."""
CHAT_DEPTH, CHAT_SETS = 1, 4
"""ChatPC's largest conditioning set unless `--depth` says otherwise, and its most sets of one size for a pair."""


def pairwise(problem: Problem, expert: Expert) -> Found:
    """The model alone: every pair is asked about, and its arrows are taken, surest first, unless they close a cycle."""
    pairs, draft = _affordable(problem, expert, combinations(range(len(problem.names)), 2)), required_draft(problem)
    for a, b, _ in _arrows(problem, expert, pairs):
        add_arrow(draft, problem.names[a], problem.names[b])
    return list(draft), len(pairs)


def llm_bfs(problem: Problem, expert: Expert) -> Found:
    """The model alone, breadth first: from the variables that it gives no cause, add what it says each one causes.

    The original asks one open question per variable. Our experts answer about pairs, which here stand in for it.
    """
    names = problem.names
    pairs = _affordable(problem, expert, combinations(range(len(names)), 2))
    return breadth_first(problem, [(names[a], names[b]) for a, b, _ in _arrows(problem, expert, pairs)]), len(pairs)


def breadth_first(problem: Problem, arrows: Sequence[tuple[str, str]]) -> list[Edge]:
    """The arrows reached from the variables with the fewest causes, except those that lead back."""
    draft, causes = required_draft(problem), Counter(b for _, b in arrows)
    fewest = min(causes[name] for name in problem.names)
    queue = deque(name for name in problem.names if causes[name] == fewest)
    reached = set(queue)
    while queue:
        cause = queue.popleft()
        for effect in [b for a, b in arrows if a == cause]:
            add_arrow(draft, cause, effect)
            if effect not in reached:
                reached.add(effect)
                queue.append(effect)
    return list(draft)


def llm_greedy(problem: Problem, expert: Expert) -> Found:
    """PC, whose open edges the model directs, surest first and each with all that follows, up to the tolerance."""
    found, constraints = search_by_tests(problem, silent).found, problem.knowledge.constraints(problem.names)
    adjacent, oriented, kept = found.skeleton.adjacent, found.orientation, 1.0
    fixed = directed(oriented.marks)
    pairs = _affordable(problem, expert, np.argwhere(np.triu(adjacent & ~fixed & ~fixed.T)).tolist())
    draft = Draft(problem.names, problem.knowledge, found_edges(problem.names, found, constraints, False))
    for a, b, probability in _arrows(problem, expert, pairs):
        if fixed[a, b] or fixed[b, a] or draft.leads(problem.names[b], problem.names[a]):
            continue
        if (kept := kept * probability) < 1 - TOLERANCE:
            break
        fixed[a, b] = True
        oriented = orient_pattern(adjacent, found.triples, constraints.without(fixed.T))
        fixed = directed(oriented.marks)
        edges = found_edges(problem.names, replace(found, orientation=oriented), constraints, False)
        draft = Draft(problem.names, problem.knowledge, edges)
    return list(draft), len(pairs)


def chat_pc(problem: Problem, expert: Expert) -> Found:
    """PC with the model in place of every test. As with a test, what is not shown dependent counts as independent."""
    oracle = _ModelOracle(problem, open_judge(expert, problem.options, silent))
    depth = CHAT_DEPTH if problem.options.depth is None else problem.options.depth
    constraints = problem.knowledge.constraints(problem.names)
    found = pc(Tester(oracle, oracle.alpha, depth, CHAT_SETS), constraints, "sepset", referee=oracle)
    return list(found_edges(problem.names, found, constraints, False)), len(oracle.pairs)


BASELINES: dict[str, Callable[[Problem, Expert], Found]] = {
    "pairwise": pairwise,
    "llm-bfs": llm_bfs,
    "llm-greedy": llm_greedy,
    "chatpc": chat_pc,
}


def run_baseline(name: str, data: Any, **options: Any) -> tuple[Result, int]:
    """Its result, on the same training rows as a method's, and the pairs that it asked about."""
    problem = pose(data, replace(Options(**options), method="weave"))
    if problem.expert is None:
        raise InputError(f"The baseline {name} needs a model. Name one with --model.")
    edges, asked = BASELINES[name](problem, problem.expert)
    graph = problem.graph(Draft(problem.names, problem.knowledge, edges).directed())
    result = problem.result(graph, [], dag=tuple((edge.a, edge.b) for edge in graph.edges))
    return with_prediction(problem, replace(result, method=name)), asked


@dataclass(frozen=True)
class _ModelOracle:
    """A test that is always borderline, and the referee who then decides it."""

    problem: Problem
    judge: Judge
    pairs: set[frozenset[str]] = field(default_factory=set)
    """Those asked about."""
    alpha, margin = 0.5, 0.1

    def log_p(self, queries: Ints, enough: float = 0.0) -> Floats:
        return np.full(len(queries), math.log(self.alpha))

    def decide(self, tests: Sequence[Borderline]) -> list[bool]:
        subjects = [self.problem.subject(name) for name in self.problem.names]
        questions = [Independence(subjects[t.x], subjects[t.y], tuple(subjects[at] for at in t.given)) for t in tests]
        verdicts = [said is None or said.choice == 0 for said in self.judge.decide(questions)]
        self.pairs.update(frozenset((x.a.name, x.b.name)) for x in questions if x not in self.judge.unasked)
        return verdicts


def _affordable(problem: Problem, expert: Expert, pairs: Iterable[Sequence[int]]) -> list[Sequence[int]]:
    budget = problem.options.budget
    return list(pairs)[: None if budget is None else budget // expert.questions_per_pair]


def _arrows(problem: Problem, expert: Expert, pairs: Sequence[Sequence[int]]) -> list[tuple[int, int, float]]:
    """The (cause, effect, probability) of each arrow that the model gives, surest first."""
    answers = expert.answer([problem.question(a, b) for a, b in pairs], problem.options.budget, silent).answers
    arrows = [
        (a, b, answer.probability) if answer.verdict == "a->b" else (b, a, answer.probability)
        for (a, b), answer in zip(pairs, answers, strict=True)
        if answer and answer.verdict in ("a->b", "b->a")
    ]
    return sorted(arrows, key=lambda arrow: -arrow[2])


def required_draft(problem: Problem) -> Draft:
    edges = (Edge(a, b, source="knowledge") for a, b in problem.knowledge.required if (a, b) not in problem.imposed)
    return Draft(problem.names, problem.knowledge, edges)


def add_arrow(draft: Draft, a: str, b: str) -> None:
    """Unless the knowledge forbids it, the pair has an edge already, or it closes a cycle."""
    if draft.allows(a, b) and not draft.get(a, b) and not draft.leads(b, a):
        draft.put(Edge(a, b, source="expert"))
