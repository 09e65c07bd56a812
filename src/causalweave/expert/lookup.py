"""The session for an expert that answers only about pairs: a file, a simulation, or the user's own object."""

from collections.abc import Hashable, Sequence
from typing import Any, Protocol, runtime_checkable

from causalweave.expert.backend import Usage
from causalweave.expert.question import AnswerT, Pair, PromptSettings, Question
from causalweave.expert.questions.pair import PairQuestion
from causalweave.expert.session import Preview, Session
from causalweave.expert.simulated import SimulatedExpert
from causalweave.expert.verdicts import Answer, Answers
from causalweave.progress import Progress


@runtime_checkable
class PairExpert(Protocol):
    """What an object passed as `model` must provide."""

    name: str
    """Its name in a result."""
    questions_per_pair: int
    """How much of the budget one pair takes."""

    def preview(self, question: PairQuestion) -> list[str]:
        """The text of each request that the pair would need. Nothing is sent, and no model is loaded."""

    def answer(self, questions: Sequence[PairQuestion], budget: int | None, progress: Progress) -> Answers:
        """Answer the questions, with at most `budget` requests in all, retries included."""


class LookupSession(Session):
    """Looks up each pair once. A question costs the budget as much as one pair, however many pairs it needs."""

    def __init__(self, expert: PairExpert, settings: PromptSettings, budget: int | None, progress: Progress) -> None:
        super().__init__(settings, budget, progress)
        self._expert, self._allowance = expert, budget
        self._truth = expert if isinstance(expert, SimulatedExpert) else None
        self._answers: dict[Pair, Answer | None] = {}

    def keys(self, question: Question[Any]) -> list[Hashable] | None:
        plan = question.for_pairs(self.settings, self._truth)
        return None if plan is None else [(question, part) for part in range(self._expert.questions_per_pair)]

    def preview(self, question: Question[Any]) -> list[Preview]:
        plan = question.for_pairs(self.settings, self._truth)
        pairs = [PairQuestion(*pair, self.settings.context) for pair in plan.needs] if plan else []
        return [Preview(text) for pair in pairs for text in self._expert.preview(pair)] or [Preview(str(question))]

    def _answer(self, questions: Sequence[Question[AnswerT]], progress: Progress) -> list[AnswerT | None]:
        plans = [plan for question in questions if (plan := question.for_pairs(self.settings, self._truth))]
        new = list(dict.fromkeys(pair for plan in plans for pair in plan.needs if pair not in self._answers))
        if new or not self.way:  # The first call also collects a file's warnings, even with nothing to look up.
            got = self._expert.answer([PairQuestion(*x, self.settings.context) for x in new], self._allowance, progress)
            self._answers.update(zip(new[: len(new) - got.unasked], got.answers, strict=False))
            self.way = got.way or self.way
            self.usage += got.usage or Usage(got.calls, unpriced=got.calls)
            self._notices |= {notice: notice for notice in got.notices}
        self._allowance, skipped = self.budget.left, {pair for pair in new if pair not in self._answers}
        self.unasked.update(x for x, plan in zip(questions, plans, strict=True) if skipped.intersection(plan.needs))
        return [plan.conclude([self._answers.get(pair) for pair in plan.needs]) for plan in plans]
