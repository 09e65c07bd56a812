"""A session that sends nothing: it notes the requests that each question would take, and abstains."""

from collections.abc import Hashable, Sequence
from typing import Any, TypeAlias

from causalweave.expert.questions.question import Question, Said
from causalweave.expert.session import Preview, Session
from causalweave.progress import Progress, silent

Noted: TypeAlias = list[tuple[Question[Any], Preview]]


class DryRunSession(Session):
    def __init__(self, real: Session, noted: Noted) -> None:
        super().__init__(real.settings, real.budget.limit, silent)
        self._real, self._noted, self._seen = real, noted, set[Hashable]()

    def keys(self, question: Question[Any]) -> Sequence[Hashable] | None:
        return self._real.keys(question)

    def preview(self, question: Question[Any]) -> list[Preview]:
        return self._real.preview(question)

    def _answer(self, questions: Sequence[Question[Said]], progress: Progress) -> list[Said | None]:
        for question in questions:
            if not self._seen.issuperset(keys := self.keys(question) or ()):
                self._seen.update(keys)
                self._noted += [(question, preview) for preview in self.preview(question)]
        return [None] * len(questions)


def listed(noted: Noted) -> dict[str, Any]:
    """A plan's `pairs` and `questions`, and the most `follow_ups` that could come after them."""
    certain, questions = [(question, preview) for question, preview in noted if not question.tentative], []
    for question, preview in certain:
        (a, b), *more = question.pairs
        questions.append({"a": a.name, "b": "the other columns" if more else b.name, "text": preview.text})
    pairs = {frozenset(pair) for question, _ in certain for pair in question.pairs}
    return {"pairs": len(pairs), "questions": questions, "follow_ups": len(noted) - len(certain)}
