"""Steps 1 to 4, at which the model is asked. Equation numbers are the paper's."""

from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from itertools import chain, pairwise

import numpy as np

from causalweave.arrays import Bools
from causalweave.estimation.prediction.predictor import fit_predictor
from causalweave.expert.questions import Subject
from causalweave.expert.questions.cycle import MOST_OPTIONS, CycleBreak, CycleQuestion
from causalweave.expert.questions.independence import IndependenceQuestion
from causalweave.expert.questions.orientation import ArrowQuestion, DirectionQuestion
from causalweave.expert.questions.relevance import RelevanceQuestion
from causalweave.graph.graph import Edge
from causalweave.methods.constraint_based import ConstraintSearch
from causalweave.methods.llm_cd.editable_graph import EditableGraph
from causalweave.methods.llm_cd.gate import UncertaintyGate
from causalweave.methods.problem import Problem
from causalweave.search.constraint.skeleton import BorderlineTest
from causalweave.table.rows import take_rows


def screen(problem: Problem, target: str, inquiry: UncertaintyGate) -> list[str]:
    """Step 1, Eq. 1: the variables to drop. The target, the ends of required edges and the unanswered stay."""
    staying, cut = {target, *chain.from_iterable(problem.knowledge.required)}, problem.options.relevance
    questions = [
        RelevanceQuestion(problem.subject(name), problem.subject(target), cut)
        for name in problem.names
        if name not in staying and cut
    ]
    dropped = []
    for question, score in zip(questions, inquiry.ask("screening", questions), strict=True):
        if score is not None and score < cut:
            dropped.append(question.a.name)
            inquiry.changed(question, f"dropped {question.a.name}")
    return dropped


@dataclass(frozen=True)
class ModelReferee:
    """Step 2, Eq. 2: the model decides the tests with |p - α| < σ, a depth at a time."""

    problem: Problem
    inquiry: UncertaintyGate

    @property
    def margin(self) -> float:
        return self.problem.options.sigma

    def decide(self, tests: Sequence[BorderlineTest]) -> list[bool | None]:
        subjects = [self.problem.subject(name) for name in self.problem.names]
        questions = [
            IndependenceQuestion(
                subjects[test.x], subjects[test.y], tuple(subjects[member] for member in sorted(test.given))
            )
            for test in tests
        ]
        verdicts = [None if choice is None else choice == 0 for choice in self.inquiry.ask("skeleton", questions)]
        for test, question, independent in zip(tests, questions, verdicts, strict=True):
            if independent is not None and independent != (test.p_value > self.problem.options.alpha):
                self.inquiry.changed(question, f"overturned the test (p = {test.p_value:.3f})")
        return verdicts


def orient(draft: EditableGraph, subject: Callable[[str], Subject], inquiry: UncertaintyGate) -> set[frozenset[str]]:
    """Step 3, Eq. 3: keep, remove or reverse each arrow, and direct each open edge. Returns the pairs reversed."""
    questions = [
        (ArrowQuestion if edge.mark == "-->" else DirectionQuestion)(subject(edge.a), subject(edge.b))
        for edge in draft
        if not draft.requires(edge.a, edge.b)
    ]
    turned = set()
    for question, choice in zip(questions, inquiry.ask("orientation", questions), strict=True):
        if choice is None:
            continue
        a, b, action = question.a.name, question.b.name, question.options[choice]
        if isinstance(question, DirectionQuestion):
            draft.put(Edge(*((b, a) if choice else (a, b)), source="expert"))
            inquiry.changed(question, f"oriented {action}")
        elif action == "remove":
            draft.remove(a, b)
            inquiry.changed(question, f"removed {a} -> {b}")
        elif action == "reverse" and not draft.allows(b, a):
            inquiry.overruled(question)
        elif action == "reverse":
            draft.put(Edge(b, a, source="expert"))
            turned.add(frozenset((a, b)))
            inquiry.changed(question, f"reversed {a} -> {b}")
    return turned


def remove_cycles(
    draft: EditableGraph,
    turned: set[frozenset[str]],
    max_log_p: Callable[[str, str], float],
    subject: Callable[[str], Subject],
    inquiry: UncertaintyGate,
) -> list[str]:
    """Step 4, Eq. 4: break a shortest cycle until none is left. Returns the removals that the model did not choose.

    Each pass removes an edge or reverses one for its only time, so it ends.
    """
    unchosen = []
    while ring := draft.shortest_cycle():
        # A step that the knowledge's order makes would stay, whatever became of its edge.
        loose = sorted(
            (step for step in pairwise([*ring, ring[0]]) if not draft.precedes(*step)),
            key=lambda step: -max_log_p(*step),
        )
        moves = [CycleBreak("remove", subject(a), subject(b)) for a, b in loose[: MOST_OPTIONS // 2]]
        moves += [
            CycleBreak("reverse", subject(a), subject(b))
            for a, b in loose[: MOST_OPTIONS // 2]
            if draft.allows(b, a) and frozenset((a, b)) not in turned
        ]
        question = CycleQuestion(tuple(map(subject, ring)), tuple(moves))
        (choice,) = inquiry.ask("cycles", [question]) if len(moves) > 1 else [None]
        move = moves[choice or 0]
        a, b = move.a.name, move.b.name
        if move.action == "reverse":
            draft.put(Edge(b, a, source="expert"))
            turned.add(frozenset((a, b)))
        else:
            draft.remove(a, b)
        if choice is None:
            unchosen.append(f"{a} -> {b}")
        inquiry.changed(question, f"{move.action}d {a} -> {b}{', the weakest' if choice is None else ''}")
    return unchosen


# JOINED: Step 5: further rounds on the rows that the parents found so far fail to explain.

FEWEST_ROWS = 30


def missed_rows(problem: Problem, target: str, parents: list[str]) -> Bools:
    """Eq. 8: the rows that a predictor on these parents gets wrong.

    A continuous target is missed where the error is above its root mean square.
    """
    outcome, columns = problem.table.column(target), [problem.table.column(name) for name in parents]
    predictor = fit_predictor(outcome, columns, problem.options.class_weights)
    linear = predictor.linear(columns, problem.table.rows)
    if outcome.categorical:
        return outcome.present & (predictor.decisions(linear) != outcome.values)
    squares = (outcome.values - linear[:, 0]) ** 2
    return squares > np.nanmean(squares)


def reason_to_stop(problem: Problem, target: str, missed: Bools) -> str | None:
    if missed.sum() < FEWEST_ROWS:
        return f"the predictor misses only {missed.sum()} training rows, and a round needs {FEWEST_ROWS}"
    if not take_rows(problem.table.column(target), missed).varies:
        return "the rows that the predictor misses all have the same outcome"
    return None


def new_edges(search: ConstraintSearch, first: ConstraintSearch, settled: Set[frozenset[str]]) -> Iterator[Edge]:
    """A later round's edges on pairs that no earlier round has `settled` by joining them.

    PC on fewer rows loses neighbours, and so may never try the set that parted a pair in the first round. The edge is
    new only if these rows show dependence given that set too.
    """
    for edge in search.edges:
        if frozenset((edge.a, edge.b)) not in settled:
            earlier = first.tests.pairs.get((min(edge.a, edge.b), max(edge.a, edge.b)))
            if not earlier or earlier.outcome != "independent" or search.dependent(edge.a, edge.b, earlier.given):
                yield edge


def unite(union: EditableGraph, found: EditableGraph, number: int, max_log_p: Callable[[str, str], float]) -> list[str]:
    """Eq. 9: add a round's new edges, strongest first.

    Earlier rounds win, so an arrow that would complete a cycle is left out. Those are returned.
    """
    refused = []
    for edge in sorted(found, key=lambda edge: max_log_p(edge.a, edge.b)):
        if edge.mark == "-->" and union.has_path(edge.b, edge.a):
            refused.append(f"{edge.a} -> {edge.b}")
        else:
            union.put(replace(edge, round=number))
    return refused
