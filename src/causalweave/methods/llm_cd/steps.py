"""Steps 1 to 4, at which the model is asked. Equation numbers are the paper's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

from causalweave.expert.questions import Subject
from causalweave.expert.questions.cycle import MOST_OPTIONS, Cycle, Move
from causalweave.expert.questions.independence import Independence
from causalweave.expert.questions.orientation import Amendment, Direction
from causalweave.expert.questions.relevance import Relevance
from causalweave.graph.graph import Edge
from causalweave.methods.llm_cd.draft import Draft
from causalweave.methods.llm_cd.inquiry import Inquiry
from causalweave.methods.problem import Problem
from causalweave.search.skeleton import Borderline


def screen(problem: Problem, target: str, inquiry: Inquiry) -> list[str]:
    """Step 1, Eq. 1: the variables to drop. The target, the ends of required edges and the unanswered stay."""
    staying, cut = {target, *chain.from_iterable(problem.knowledge.required)}, problem.options.relevance
    questions = [
        Relevance(problem.subject(name), problem.subject(target), cut)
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
    inquiry: Inquiry

    @property
    def margin(self) -> float:
        return self.problem.options.sigma

    def decide(self, tests: Sequence[Borderline]) -> list[bool | None]:
        subjects = [self.problem.subject(name) for name in self.problem.names]
        questions = [
            Independence(subjects[test.x], subjects[test.y], tuple(subjects[member] for member in sorted(test.given)))
            for test in tests
        ]
        verdicts = [None if choice is None else choice == 0 for choice in self.inquiry.ask("skeleton", questions)]
        for test, question, independent in zip(tests, questions, verdicts, strict=True):
            if independent is not None and independent != (test.p_value > self.problem.options.alpha):
                self.inquiry.changed(question, f"overturned the test (p = {test.p_value:.3f})")
        return verdicts


def orient(draft: Draft, subject: Callable[[str], Subject], inquiry: Inquiry) -> set[frozenset[str]]:
    """Step 3, Eq. 3: keep, remove or reverse each arrow, and direct each open edge. Returns the pairs reversed."""
    questions = [
        (Amendment if edge.mark == "-->" else Direction)(subject(edge.a), subject(edge.b))
        for edge in draft
        if not draft.requires(edge.a, edge.b)
    ]
    turned = set()
    for question, choice in zip(questions, inquiry.ask("orientation", questions), strict=True):
        if choice is None:
            continue
        a, b, action = question.a.name, question.b.name, question.options[choice]
        if isinstance(question, Direction):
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
    draft: Draft,
    turned: set[frozenset[str]],
    weakness: Callable[[str, str], float],
    subject: Callable[[str], Subject],
    inquiry: Inquiry,
) -> list[str]:
    """Step 4, Eq. 4: break a shortest cycle until none is left. Returns the removals that the model did not choose.

    Each pass removes an edge or reverses one for its only time, so it ends.
    """
    unchosen = []
    while ring := draft.shortest_cycle():
        # A step that the knowledge's order makes would stay, whatever became of its edge.
        loose = sorted(
            (step for step in pairwise([*ring, ring[0]]) if not draft.precedes(*step)),
            key=lambda step: -weakness(*step),
        )
        moves = [Move("remove", subject(a), subject(b)) for a, b in loose[: MOST_OPTIONS // 2]]
        moves += [
            Move("reverse", subject(a), subject(b))
            for a, b in loose[: MOST_OPTIONS // 2]
            if draft.allows(b, a) and frozenset((a, b)) not in turned
        ]
        question = Cycle(tuple(map(subject, ring)), tuple(moves))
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
