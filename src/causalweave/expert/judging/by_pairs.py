"""A judge made of an expert that only answers about pairs, such as a file of recorded answers."""

from collections.abc import Callable, Sequence

from causalweave.expert.judging.choices import (
    Amendment,
    Cycle,
    Direction,
    Independence,
    Judgement,
    Manner,
    Question,
    Relevance,
    beyond_budget,
)
from causalweave.expert.judging.uncertainty import stated
from causalweave.expert.questions import Expert, PairQuestion
from causalweave.expert.usage import Usage
from causalweave.progress import Progress

_CHOICES: dict[type, dict[str, int]] = {
    Independence: {"none": 0, "a->b": 1, "b->a": 1, "hidden": 1},
    Amendment: {"a->b": 0, "none": 1, "hidden": 1, "b->a": 2},
    Direction: {"a->b": 0, "b->a": 1},
}
"""The option that each verdict on the pair amounts to. Any other verdict is an abstention."""


class PairJudge:
    """It abstains on relevance and on cycles, unless `beyond_pairs` answers those."""

    def __init__(
        self,
        expert: Expert,
        manner: Manner,
        progress: Progress,
        beyond_pairs: Callable[[Relevance | Cycle], Judgement | None] | None = None,
    ) -> None:
        self._expert, self._manner, self._progress, self._beyond_pairs = expert, manner, progress, beyond_pairs
        self._left = manner.budget
        self.unasked: set[Question] = set()
        self._notices: dict[str, None] = {}
        self.way, self.usage = "", Usage()

    @property
    def notices(self) -> list[str]:
        return [*self._notices, *beyond_budget(sum(map(self._takes, self.unasked)))]

    def preview(self, question: Question) -> list[str]:
        if isinstance(question, Relevance | Cycle):
            return [str(question)] if self._beyond_pairs else []
        return self._expert.preview(PairQuestion(question.a, question.b, self._manner.context))

    def decide(self, questions: Sequence[Question]) -> list[Judgement | None]:
        judgements: list[Judgement | None] = [None] * len(questions)
        pairs, left = {}, self._left
        for position, question in enumerate(questions):
            if not (self._takes(question) and self._spend()):
                self.unasked.add(question)
            elif not isinstance(question, Relevance | Cycle):
                pairs[position] = PairQuestion(question.a, question.b, self._manner.context)
            elif self._beyond_pairs:
                judgements[position] = self._beyond_pairs(question)
        testimony = self._expert.answer(list(pairs.values()), left, self._progress)
        for position, answer in zip(pairs, testimony.answers, strict=True):
            if answer and (choice := _CHOICES[type(questions[position])].get(answer.verdict)) is not None:
                judgements[position] = stated(choice, answer.probability)
        self.way, self.usage = testimony.way or self.way, self.usage + testimony.took
        self._notices |= dict.fromkeys(testimony.notices)
        return judgements

    def _takes(self, question: Question) -> bool:
        return self._beyond_pairs is not None or not isinstance(question, Relevance | Cycle)

    def _spend(self) -> bool:
        if self._left is None:
            return True
        covered = self._left >= self._expert.questions_per_pair
        self._left -= covered * self._expert.questions_per_pair
        return covered
