"""The session for a local model, which scores the statements that a question supplies."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from causalweave.expert.backend import Backend
from causalweave.expert.cache import ReplyCache
from causalweave.expert.question import AnswerT, PromptSettings, Question, conclude_each
from causalweave.expert.questions.choice import ChoiceQuestion
from causalweave.expert.session import CachedSession, Preview, Session
from causalweave.progress import Progress


@dataclass(frozen=True)
class LocalExpert:
    name: str
    backend: Backend
    cache: ReplyCache
    tuned: bool = False

    def session(self, settings: PromptSettings, budget: int | None, progress: Progress) -> Session:
        return LocalSession(self, settings, budget, progress)


class LocalSession(CachedSession):
    way = "statements"

    def __init__(self, expert: LocalExpert, settings: PromptSettings, budget: int | None, progress: Progress) -> None:
        super().__init__(expert.backend, expert.cache, settings, budget, progress)
        self._tuned = expert.tuned

    def keys(self, question: Question[Any]) -> list[str] | None:
        plan = question.for_local(self.settings, self._tuned)
        return None if plan is None else [self._key(request, 0) for request in plan.needs]

    def preview(self, question: Question[Any]) -> list[Preview]:
        plan = question.for_local(self.settings, self._tuned)
        parts = [part for request in (plan.needs if plan else ()) for part in request.items()]
        return [Preview("\n".join([f"Score these {kind}:", *texts])) for kind, texts in parts]

    def _answer(self, questions: Sequence[Question[AnswerT]], progress: Progress) -> list[AnswerT | None]:
        plans = [plan for question in questions if (plan := question.for_local(self.settings, self._tuned))]
        if self._tuned and any(isinstance(question, ChoiceQuestion) for question in questions):
            self.way = "evidence"
        self._notices |= {plan.notice: plan.notice for plan in plans}
        return conclude_each(plans, self.fetch([(request, 0) for plan in plans for request in plan.needs], progress))
