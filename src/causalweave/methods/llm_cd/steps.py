"""Steps 1 to 5 of LLM-CD: screening, skeleton, orientation, cycles and further rounds. Equations are the paper's."""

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

FEWEST_ROWS = 30
"""The fewest rows on which a further round is run."""


def screen(problem: Problem, target: str, gate: UncertaintyGate) -> list[str]:
    """Step 1, Eq. 1: the variables to drop. The target, the ends of required edges and those with no answer stay."""
    staying, cut = {target, *chain.from_iterable(problem.knowledge.required)}, problem.options.relevance
    questions = [
        RelevanceQuestion(problem.subject(name), problem.subject(target), cut)
        for name in problem.names
        if name not in staying and cut
    ]
    dropped = []
    for question, score in zip(questions, gate.ask("screening", questions), strict=True):
        if score is not None and score < cut:
            dropped.append(question.a.name)
            gate.record_change(question, f"dropped {question.a.name}")
    return dropped


@dataclass(frozen=True)
class ModelReferee:
    """Step 2, Eq. 2: the model decides the tests with |p - α| < σ, a depth at a time."""

    problem: Problem
    gate: UncertaintyGate

    @property
    def margin(self) -> float:
        return self.problem.options.sigma

    def decide(self, tests: Sequence[BorderlineTest]) -> list[bool | None]:
        subjects = [self.problem.subject(name) for name in self.problem.names]
        questions = [
            IndependenceQuestion(subjects[test.x], subjects[test.y], tuple(subjects[at] for at in sorted(test.given)))
            for test in tests
        ]
        verdicts = [None if choice is None else choice == 0 for choice in self.gate.ask("skeleton", questions)]
        for test, question, independent in zip(tests, questions, verdicts, strict=True):
            if independent is not None and independent != (test.p_value > self.problem.options.alpha):
                self.gate.record_change(question, f"overturned the test (p = {test.p_value:.3f})")
        return verdicts


def orient(draft: EditableGraph, subject: Callable[[str], Subject], gate: UncertaintyGate) -> set[frozenset[str]]:
    """Step 3, Eq. 3: keep, remove or reverse each arrow, and orient each undirected edge. Returns pairs reversed."""
    questions = [
        (ArrowQuestion if edge.mark == "-->" else DirectionQuestion)(subject(edge.a), subject(edge.b))
        for edge in draft
        if not draft.requires(edge.a, edge.b)
    ]
    flipped = set()
    for question, choice in zip(questions, gate.ask("orientation", questions), strict=True):
        if choice is None:
            continue
        a, b, action = question.a.name, question.b.name, question.options[choice]
        if isinstance(question, DirectionQuestion):
            draft.put(Edge(*((b, a) if choice else (a, b)), source="expert"))
            gate.record_change(question, f"oriented {action}")
        elif action == "remove":
            draft.remove(a, b)
            gate.record_change(question, f"removed {a} -> {b}")
        elif action == "reverse" and not draft.allows(b, a):
            gate.record_overruled(question)
        elif action == "reverse":
            draft.put(Edge(b, a, source="expert"))
            flipped.add(frozenset((a, b)))
            gate.record_change(question, f"reversed {a} -> {b}")
    return flipped


def remove_cycles(
    draft: EditableGraph,
    flipped: set[frozenset[str]],
    max_log_p: Callable[[str, str], float],
    subject: Callable[[str], Subject],
    gate: UncertaintyGate,
) -> list[str]:
    """Step 4, Eq. 4: break a shortest cycle until none is left. Returns the removals that the model did not choose.

    Each pass removes an edge or reverses one for its only time, so it ends.
    """
    unchosen = []
    while cycle := draft.shortest_cycle():
        # A step that follows the knowledge's order would remain even if its edge were removed.
        breakable = sorted(
            (step for step in pairwise([*cycle, cycle[0]]) if not draft.precedes(*step)),
            key=lambda step: -max_log_p(*step),
        )
        moves = [CycleBreak("remove", subject(a), subject(b)) for a, b in breakable[: MOST_OPTIONS // 2]]
        moves += [
            CycleBreak("reverse", subject(a), subject(b))
            for a, b in breakable[: MOST_OPTIONS // 2]
            if draft.allows(b, a) and frozenset((a, b)) not in flipped
        ]
        question = CycleQuestion(tuple(map(subject, cycle)), tuple(moves))
        (choice,) = gate.ask("cycles", [question]) if len(moves) > 1 else [None]
        move = moves[choice or 0]
        a, b = move.a.name, move.b.name
        if move.action == "reverse":
            draft.put(Edge(b, a, source="expert"))
            flipped.add(frozenset((a, b)))
        else:
            draft.remove(a, b)
        if choice is None:
            unchosen.append(f"{a} -> {b}")
        gate.record_change(question, f"{move.action}d {a} -> {b}{', the weakest' if choice is None else ''}")
    return unchosen


def missed_rows(problem: Problem, target: str, parents: list[str]) -> Bools:
    """Step 5, Eq. 8: the rows for the next round, which a predictor on these parents gets wrong.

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
    """A later round's edges, on pairs that are not `settled` by an edge in an earlier round.

    PC on fewer rows loses neighbours, and so may never try the set that separated a pair in the first round. The edge
    is new only if these rows show dependence given that set too.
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
