"""Step 2: put the questions to the expert."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from causalweave.expert.questions import Answer
from causalweave.expert.recorded import RecordedExpert
from causalweave.expert.simulated import SimulatedExpert
from causalweave.expert.usage import Usage
from causalweave.graph.knowledge import Constraints
from causalweave.methods.hearing import ExpertReport
from causalweave.methods.problem import Problem
from causalweave.methods.weave.selection import PAIRS_PER_VARIABLE, choose_pairs, marked, rank_pairs, shortlists
from causalweave.progress import Progress
from causalweave.search.posterior import Posterior


@dataclass(frozen=True)
class Answers:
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
) -> Answers:
    """The `earlier` answers count with the new ones, and are not asked again."""
    assert problem.expert is not None
    index = {name: at for at, name in enumerate(problem.names)}
    heard = {
        (index[said.a], index[said.b]): said.answer and Answer(said.answer, said.probability or 0.0)
        for said in (earlier.answers if earlier else ())
        if said.a in index and said.b in index
    }
    pairs = _pairs_to_ask(problem, posterior, constraints, list(heard))
    testimony = problem.expert.answer([problem.question(a, b) for a, b in pairs], problem.options.budget, progress)
    heard |= zip(pairs[: len(pairs) - testimony.unasked], testimony.answers, strict=False)
    way = testimony.way or (earlier.way if earlier else "")
    return Answers(problem.expert.name, list(heard), list(heard.values()), way, testimony.notices, testimony.took)


def preview_questions(problem: Problem, posterior: Posterior, constraints: Constraints) -> dict[str, Any]:
    """A dry run's `pairs` and `questions`."""
    assert problem.expert is not None
    pairs = [problem.question(a, b) for a, b in _pairs_to_ask(problem, posterior, constraints)]
    questions = [{"a": x.a.name, "b": x.b.name, "text": text} for x in pairs for text in problem.expert.preview(x)]
    return {"pairs": len(pairs), "questions": questions}


def _pairs_to_ask(
    problem: Problem, posterior: Posterior, constraints: Constraints, asked: Sequence[tuple[int, int]] = ()
) -> list[tuple[int, int]]:
    expert, budget, names = problem.expert, problem.options.budget, problem.names
    assert expert is not None
    if isinstance(expert, RecordedExpert):
        index = {name: at for at, name in enumerate(names)}
        among = marked([(index[a], index[b]) for a, b in expert.listed if a in index and b in index], len(names))
    elif isinstance(expert, SimulatedExpert):
        among = shortlists(posterior, problem.options.seed)
    else:
        most = PAIRS_PER_VARIABLE * len(names) if budget is None else budget // expert.questions_per_pair
        return choose_pairs(posterior, constraints, most, asked)
    return rank_pairs(posterior, constraints, among & ~marked(asked, len(names)))[:budget]
