"""An expert that answers only about pairs: a file, a simulation, or an object of the user's own."""

from collections.abc import Hashable, Sequence
from typing import Any, Protocol, runtime_checkable

from causalweave.expert.question import AnswerT, Pair, PromptSettings, Question
from causalweave.expert.questions.pair import PairQuestion
from causalweave.expert.session import Preview, Session
from causalweave.expert.verdicts import Answer, Answers, SimulatedTruth
from causalweave.progress import Progress


@runtime_checkable
class PairExpert(Protocol):
    @property
    def name(self) -> str:
        """What a result calls it."""

    @property
    def questions_per_pair(self) -> int:
        """How much of the budget one pair takes."""

    def preview(self, question: PairQuestion) -> list[str]:
        """The text of each question that would be put about the pair. Nothing is sent or loaded."""

    def answer(self, questions: Sequence[PairQuestion], budget: int | None, progress: Progress) -> Answers:
        """Answer, putting no more than `budget` questions in all, repeats included."""


class LookupSession(Session):
    """Each pair is looked up once. A question takes one pair's share of the budget, however many pairs it needs."""

    def __init__(
        self,
        expert: PairExpert,
        settings: PromptSettings,
        budget: int | None,
        progress: Progress,
        simulation: SimulatedTruth | None = None,
    ) -> None:
        super().__init__(settings, budget, progress)
        self._expert, self._simulation, self._allowance = expert, simulation, budget
        self._heard: dict[Pair, Answer | None] = {}

    def keys(self, question: Question[Any]) -> list[Hashable] | None:
        plan = question.for_pairs(self.settings, self._simulation)
        return None if plan is None else [(question, part) for part in range(self._expert.questions_per_pair)]

    def preview(self, question: Question[Any]) -> list[Preview]:
        plan = question.for_pairs(self.settings, self._simulation)
        pairs = [PairQuestion(*pair, self.settings.context) for pair in plan.needs] if plan else []
        return [Preview(text) for pair in pairs for text in self._expert.preview(pair)] or [Preview(str(question))]

    def _answer(self, questions: Sequence[Question[AnswerT]], progress: Progress) -> list[AnswerT | None]:
        plans = [plan for question in questions if (plan := question.for_pairs(self.settings, self._simulation))]
        new = list(dict.fromkeys(pair for plan in plans for pair in plan.needs if pair not in self._heard))
        if new or not self.way:  # Even with nothing to look up, a file's notices must be heard.
            said = self._expert.answer(
                [PairQuestion(*x, self.settings.context) for x in new], self._allowance, progress
            )
            self._heard.update(zip(new[: len(new) - said.unasked], said.answers, strict=False))
            self.way, self.usage = said.way or self.way, self.usage + said.took
            self._notices |= {notice: notice for notice in said.notices}
        self._allowance, skipped = self.budget.left, {pair for pair in new if pair not in self._heard}
        self.unasked.update(x for x, plan in zip(questions, plans, strict=True) if skipped.intersection(plan.needs))
        return [plan.conclude([self._heard.get(pair) for pair in plan.needs]) for plan in plans]
