"""Step 2: put the questions to the expert."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from causalweave.expert.backend import Usage
from causalweave.expert.chat.session import ChatExpert
from causalweave.expert.local.session import LocalExpert
from causalweave.expert.questions import Answer
from causalweave.expert.recorded import RecordedExpert
from causalweave.expert.session import Session, summarise_dry_run
from causalweave.expert.simulated import SimulatedExpert
from causalweave.graph.knowledge import Constraints
from causalweave.methods.problem import Problem
from causalweave.methods.weave.cause_lists import REQUESTS_PER_VARIABLE, CauseLists
from causalweave.methods.weave.data_posterior import DataPosterior
from causalweave.methods.weave.pair_selection import (
    PAIRS_PER_VARIABLE,
    IndexPair,
    choose_pairs,
    not_yet_asked,
    pair_matrix,
    rank_pairs,
    settled,
    shortlists,
)
from causalweave.progress import Progress, silent
from causalweave.result.expert_report import ExpertReport
from causalweave.search.score.posterior import Posterior

AnswersByPair: TypeAlias = dict[IndexPair, Answer | None]
_HINTED = 0.25
"""A link of which the data shows no sign stays below this probability."""


@dataclass(frozen=True)
class CollectedAnswers:
    """One answer on each pair that was asked about, earlier or now. It is None where the expert abstained."""

    model: str
    pairs: Sequence[tuple[int, int]]
    answers: Sequence[Answer | None]
    way: str
    """How the probabilities were obtained. With "statements" the expert only compares the two directions."""
    notices: Sequence[str]
    usage: Usage


def question_expert(
    problem: Problem, posterior: Posterior, constraints: Constraints, earlier: ExpertReport | None, progress: Progress
) -> CollectedAnswers:
    """Ask about the pairs that a study's `earlier` answers do not cover. Returns the old and new answers together."""
    assert problem.expert is not None
    index = {name: at for at, name in enumerate(problem.names)}
    answers: AnswersByPair = {
        (index[said.a], index[said.b]): said.answer and Answer(said.answer, said.probability or 0.0)
        for said in (earlier.answers if earlier else ())
        if said.a in index and said.b in index
    }
    ask = _ask_for_causes if isinstance(problem.expert, ChatExpert) else _ask_about_pairs
    new = ask(problem, posterior, constraints, list(answers), progress)
    answers |= zip(new.pairs, new.answers, strict=True)
    return replace(
        new, pairs=list(answers), answers=list(answers.values()), way=new.way or (earlier.way if earlier else "")
    )


def preview_questions(problem: Problem, posterior: Posterior, constraints: Constraints) -> dict[str, Any]:
    """The `pairs`, `questions` and `follow_ups` of a dry run."""
    noted = [] if problem.noted is None else problem.noted
    question_expert(replace(problem, noted=noted), posterior, constraints, None, silent)
    return summarise_dry_run(noted)


def open_to_question(problem: Problem, data: DataPosterior) -> Constraints:
    """The constraints on which pairs to ask about.

    A local model can add no link to a table that failed its checks, so it is then asked only about the data's links.
    """
    if isinstance(problem.expert, LocalExpert) and data.link_evidence is not None:
        return data.constraints.without(data.posterior.adjacency < _HINTED)
    return data.constraints


def _ask_about_pairs(
    problem: Problem, posterior: Posterior, constraints: Constraints, asked: list[IndexPair], progress: Progress
) -> CollectedAnswers:
    """Ask pair by pair. A file is read in full; a simulated expert gets the pairs that a chat model would see."""
    expert, budget, count = problem.expert, problem.options.budget, len(problem.columns)
    if isinstance(expert, RecordedExpert):
        index = {name: at for at, name in enumerate(problem.names)}
        among = pair_matrix([(index[a], index[b]) for a, b in expert.listed if a in index and b in index], count)
        pairs = rank_pairs(posterior, constraints, among & ~pair_matrix(asked, count))
    elif isinstance(expert, SimulatedExpert):
        pairs = rank_pairs(
            posterior, constraints, not_yet_asked(shortlists(posterior, problem.options.seed), asked, posterior)
        )
    else:
        pairs = choose_pairs(posterior, constraints, PAIRS_PER_VARIABLE * count if budget is None else budget, asked)
    session = problem.session(budget, progress)
    return _collected(problem, session, _one_by_one(problem, session, pairs))


def _ask_for_causes(
    problem: Problem, posterior: Posterior, constraints: Constraints, asked: list[IndexPair], progress: Progress
) -> CollectedAnswers:
    """Ask a chat model for each variable's causes. If it can write no such lists, ask pair by pair."""
    budget, count = problem.options.budget, len(problem.columns)
    session = problem.session(REQUESTS_PER_VARIABLE * count if budget is None else budget, progress)
    shown = shortlists(posterior, problem.options.seed)
    wanted = rank_pairs(posterior, constraints, not_yet_asked(shown, asked, posterior))
    lists = CauseLists(session, [problem.subject(name) for name in problem.names], shown)
    if failure := lists.ask(wanted):
        pairs = choose_pairs(posterior, constraints, session.budget.left or 0, asked)
        notice = f"{failure}, so any budget left went to questions on single pairs."
        return _collected(problem, session, _one_by_one(problem, session, pairs), notice)
    covered, known, notices = list(filter(lists.covered, wanted)), settled(constraints), []
    if lists.erratic:
        notice = "The model named other causes each time the columns were reordered, so its answers count as unsure."
        return replace(_collected(problem, session, dict.fromkeys(covered, Answer("unsure")), notice), way="stated")
    lists.follow_up([pair for pair in covered if not known[pair]], posterior)
    if covered and len(covered) < len(wanted):
        notices.append(f"The budget left no room for {len(wanted) - len(covered):,} of the {len(wanted):,} pairs.")
    if covered and shown.sum() < count * (count - 1):
        notices.append(
            f"The table is too wide to show whole, so the model saw a shortlist for each variable: "
            f"{shown.sum() // 2:,} of the {count * (count - 1) // 2:,} pairs."
        )
    collected = _collected(problem, session, {pair: lists.answer(pair) for pair in covered}, *notices)
    return replace(collected, way="stated" if covered else "")


def _one_by_one(problem: Problem, session: Session, pairs: Sequence[IndexPair]) -> AnswersByPair:
    """Ask one question for each pair. Pairs beyond the budget are left out, and are not abstentions."""
    questions = [problem.question(a, b) for a, b in pairs[: session.budget.left]]
    said = zip(pairs, questions, session.ask(questions), strict=False)
    return {pair: answer for pair, question, answer in said if question not in session.unasked}


def _collected(problem: Problem, session: Session, answers: AnswersByPair, *notices: str) -> CollectedAnswers:
    assert problem.expert is not None
    told = [*notices, *session.notices]
    return CollectedAnswers(problem.expert.name, [*answers], [*answers.values()], session.way, told, session.usage)
