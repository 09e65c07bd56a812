"""Baselines that use a language model on one table. Each puts the user's knowledge before the model's answers."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np

from causalweave.arrays import Floats, Ints
from causalweave.errors import InputError
from causalweave.expert.question import Question
from causalweave.expert.questions.independence import IndependenceQuestion
from causalweave.expert.questions.neighbours import ColumnProbabilities, NeighboursQuestion, RootsQuestion
from causalweave.expert.session import Session
from causalweave.graph.graph import Edge
from causalweave.graph.marks import directed
from causalweave.graph.orientation.meek import orient_pdag
from causalweave.methods.constraint_based import run_constraint_search
from causalweave.methods.independence_tests import found_edges
from causalweave.methods.llm_cd.editable_graph import EditableGraph
from causalweave.methods.problem import Problem, load_problem
from causalweave.methods.targeting import with_prediction
from causalweave.options import Options
from causalweave.progress import silent
from causalweave.result.result import Result
from causalweave.search.constraint.conditioning import IndependenceTester
from causalweave.search.constraint.pc import pc
from causalweave.search.constraint.skeleton import BorderlineTest

Found = tuple[list[Edge], int]
"""The edges, and the number of pairs asked about."""
TOLERANCE = 0.5
"""LLM-greedy stops before the chance that it has ruled out the true graph passes this."""
CHAT_DEPTH, CHAT_SETS = 1, 4
"""ChatPC's largest conditioning set unless `--depth` says otherwise, and its most sets of one size for a pair."""


def pairwise(problem: Problem, session: Session) -> Found:
    """The model alone: every pair is asked about, and its arrows are taken, surest first, unless they close a cycle."""
    draft = required_edges(problem)
    arrows, asked = asked_arrows(problem, session, combinations(range(len(problem.names)), 2))
    for a, b, _ in arrows:
        add_arrow(draft, problem.names[a], problem.names[b])
    return list(draft), asked


def llm_bfs(problem: Problem, session: Session) -> Found:
    """Jiralerspong et al. (2024): the model alone, breadth first."""
    pairs = set[frozenset[object]]()

    def ask(question: Question[ColumnProbabilities]) -> ColumnProbabilities | None:
        (named,) = session.ask([question])
        if isinstance(question, NeighboursQuestion) and question not in session.unasked:
            pairs.update(map(frozenset, question.pairs))
        return named

    return breadth_first(problem, ask), len(pairs)


def breadth_first(
    problem: Problem,
    ask: Callable[[Question[ColumnProbabilities]], ColumnProbabilities | None],
    correlations: Mapping[tuple[str, str], float] | None = None,
) -> list[Edge]:
    """Ask which variables have no cause, and then what each variable reached causes, given the graph so far.

    An arrow that would close a cycle is left out. Every question shows all the columns, so it needs no chat history.
    """
    draft, names, seen = required_edges(problem), problem.names, correlations or {}
    roots = tuple(_likely(ask(RootsQuestion(tuple(map(problem.subject, names))))) if len(names) > 1 else ())
    queue, reached = deque(roots), set(roots)
    while queue:
        cause = queue.popleft()
        others = [name for name in names if name != cause]
        question = NeighboursQuestion(
            problem.subject(cause),
            tuple(map(problem.subject, others)),
            "effects",
            graph=tuple((edge.a, edge.b) for edge in draft),
            roots=roots,
            correlations=tuple((other, seen[cause, other]) for other in others if (cause, other) in seen),
        )
        for effect in _likely(ask(question)):
            add_arrow(draft, cause, effect)
            if effect not in reached:
                reached.add(effect)
                queue.append(effect)
    return list(draft)


def _likely(named: ColumnProbabilities | None) -> list[str]:
    """The columns with a probability of a half or more, likeliest first."""
    return [name for name, sure in sorted((named or {}).items(), key=lambda x: (-x[1], x[0])) if sure >= 0.5]


def llm_greedy(problem: Problem, session: Session) -> Found:
    """PC, whose open edges the model directs, surest first and each with all that follows, up to the tolerance."""
    found, constraints = run_constraint_search(problem, silent).found, problem.knowledge.constraints(problem.names)
    adjacent, oriented, kept = found.skeleton.adjacent, found.orientation, 1.0
    fixed = directed(oriented.marks)
    arrows, asked = asked_arrows(problem, session, np.argwhere(np.triu(adjacent & ~fixed & ~fixed.T)).tolist())
    draft = EditableGraph(problem.names, problem.knowledge, found_edges(problem.names, found, constraints, False))
    for a, b, probability in arrows:
        if fixed[a, b] or fixed[b, a] or draft.has_path(problem.names[b], problem.names[a]):
            continue
        if (kept := kept * probability) < 1 - TOLERANCE:
            break
        fixed[a, b] = True
        oriented = orient_pdag(adjacent, found.triples, constraints.without(fixed.T))
        fixed = directed(oriented.marks)
        edges = found_edges(problem.names, replace(found, orientation=oriented), constraints, False)
        draft = EditableGraph(problem.names, problem.knowledge, edges)
    return list(draft), asked


def chat_pc(problem: Problem, session: Session) -> Found:
    """PC with the model in place of every test. As with a test, what is not shown dependent counts as independent."""
    oracle = _ModelOracle(problem, session)
    depth = CHAT_DEPTH if problem.options.depth is None else problem.options.depth
    constraints = problem.knowledge.constraints(problem.names)
    found = pc(IndependenceTester(oracle, oracle.alpha, depth, CHAT_SETS), constraints, "sepset", referee=oracle)
    return list(found_edges(problem.names, found, constraints, False)), len(oracle.pairs)


def model_arrows(problem: Problem, session: Session) -> Found:
    """The model alone: every pair is asked about, and every arrow is kept."""
    edges, asked = obeyed(problem, session, [Edge(a, b, "---") for a, b in combinations(problem.names, 2)])
    return [edge for edge in edges if edge.mark == "-->"], asked


def pc_then_obey(problem: Problem, session: Session) -> Found:
    """The model is asked about each edge that PC finds."""
    return obeyed(problem, session, run_constraint_search(problem, silent).edges)


def obeyed(problem: Problem, session: Session, edges: Sequence[Edge]) -> Found:
    """Each edge is directed as the model says, or dropped if it says that neither causes the other.

    An edge stays as it is where the model abstains, is unsure, or gives an arrow that the knowledge forbids.
    """
    draft = required_edges(problem)
    free = {(min(x.a, x.b), max(x.a, x.b)): x for x in edges if not draft.get(x.a, x.b)}
    answers = session.ask([problem.question(*map(problem.names.index, pair)) for pair in free])
    for ((a, b), edge), answer in zip(free.items(), answers, strict=True):
        if answer is None or answer.verdict == "unsure":
            draft.put(edge)
        elif arrow := {"a->b": (a, b), "b->a": (b, a)}.get(answer.verdict):
            draft.put(Edge(*arrow, source="expert") if draft.allows(*arrow) else edge)
    return list(draft), len(free) - len(session.unasked)


_Baseline = Callable[[Problem, Session], Found]
ACYCLIC: dict[str, _Baseline] = {"pairwise": pairwise, "llm-bfs": llm_bfs, "llm-greedy": llm_greedy, "chatpc": chat_pc}
"""The baselines of the LLM-CD paper. Each gives a DAG."""
OBEYING: dict[str, _Baseline] = {"model-arrows": model_arrows, "pc-then-obey": pc_then_obey}
"""These keep the model's arrows even where they form a cycle, so their results have no `dag`."""
TABLE_BASELINES = ACYCLIC | OBEYING


def run_baseline(name: str, data: Any, **options: Any) -> tuple[Result, int]:
    """A baseline's result, on the same training rows as a method's, and the number of pairs that it asked about."""
    problem = load_problem(data, Options(**{key: value for key, value in options.items() if key != "method"}))
    if problem.expert is None:
        raise InputError(f"The baseline {name} needs a model. Name one with --model.")
    edges, asked = TABLE_BASELINES[name](problem, problem.session(problem.options.budget))
    if name in ACYCLIC:
        edges = EditableGraph(problem.names, problem.knowledge, edges).dag_edges()
    graph = problem.graph(edges)
    dag = tuple((edge.a, edge.b) for edge in graph.edges) if name in ACYCLIC else None
    return with_prediction(problem, replace(problem.result(graph, [], dag=dag), method=name)), asked


@dataclass(frozen=True)
class _ModelOracle:
    """A test that is always borderline, and the referee who then decides it."""

    problem: Problem
    session: Session
    pairs: set[frozenset[str]] = field(default_factory=set)
    """The pairs asked about."""
    alpha, margin = 0.5, 0.1

    def log_p(self, queries: Ints, enough: float = 0.0) -> Floats:
        return np.full(len(queries), math.log(self.alpha))

    def decide(self, tests: Sequence[BorderlineTest]) -> list[bool]:
        subjects = [self.problem.subject(name) for name in self.problem.names]
        questions = [
            IndependenceQuestion(subjects[t.x], subjects[t.y], tuple(subjects[at] for at in t.given)) for t in tests
        ]
        verdicts = [said is None or said.choice == 0 for said in self.session.ask(questions)]
        self.pairs.update(frozenset((x.a.name, x.b.name)) for x in questions if x not in self.session.unasked)
        return verdicts


def asked_arrows(
    problem: Problem, session: Session, pairs: Iterable[Sequence[int]]
) -> tuple[list[tuple[int, int, float]], int]:
    """The (cause, effect, probability) of each arrow that the model gives, surest first, and the pairs asked about."""
    questions = {(a, b): problem.question(a, b) for a, b in pairs}
    arrows = [
        (a, b, answer.probability) if answer.verdict == "a->b" else (b, a, answer.probability)
        for (a, b), answer in zip(questions, session.ask(list(questions.values())), strict=True)
        if answer and answer.verdict in ("a->b", "b->a")
    ]
    return sorted(arrows, key=lambda arrow: -arrow[2]), len(questions) - len(session.unasked)


def required_edges(problem: Problem) -> EditableGraph:
    edges = (Edge(a, b, source="knowledge") for a, b in problem.knowledge.required if (a, b) not in problem.imposed)
    return EditableGraph(problem.names, problem.knowledge, edges)


def add_arrow(draft: EditableGraph, a: str, b: str) -> None:
    """Add a --> b, unless the knowledge forbids it, the pair has an edge already, or it closes a cycle."""
    if draft.allows(a, b) and not draft.get(a, b) and not draft.has_path(b, a):
        draft.put(Edge(a, b, source="expert"))
