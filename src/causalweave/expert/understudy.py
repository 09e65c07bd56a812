"""Stands in for an expert in a study's dry run: notes the text of each question, and abstains."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from causalweave.expert.chat import ChatExpert
from causalweave.expert.questions import Expert, PairQuestion, Subject, Testimony
from causalweave.expert.sampling import wording
from causalweave.expert.sampling.questions import (
    Belief,
    ConfounderQuestion,
    EdgeQuestion,
    EdgeType,
    PriorQuestion,
    Sampler,
    TripletQuestion,
)
from causalweave.expert.usage import Usage
from causalweave.progress import Progress


@dataclass
class Understudy:
    expert: Expert
    context: str
    shown: list[dict[str, str]] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    way, usage = "", Usage()

    @property
    def name(self) -> str:
        return self.expert.name

    @property
    def questions_per_pair(self) -> int:
        return self.expert.questions_per_pair

    def preview(self, question: PairQuestion) -> list[str]:
        return self.expert.preview(question)

    def answer(self, questions: Sequence[PairQuestion], budget: int | None, progress: Progress) -> Testimony:
        for question in questions:
            self._note(question.a, question.b, self.preview(question))
        return Testimony([None] * len(questions))

    def sampler(self, context: str, seed: int, progress: Progress) -> Sampler:
        return self

    def edge_types(self, questions: Sequence[EdgeQuestion]) -> list[EdgeType | None]:
        for x in questions:
            if isinstance(self.expert, ChatExpert):
                self._note(x.a, x.b, [_text(wording.edge_messages(x, self.context, self.expert.states))])
            else:
                self._note(x.a, x.b, self.preview(PairQuestion(x.a, x.b, self.context)))
        return [None] * len(questions)

    def confounders(self, questions: Sequence[ConfounderQuestion]) -> list[str | None]:
        for x in questions if isinstance(self.expert, ChatExpert) else ():
            self._note(x.a, x.b, [_text(wording.confounder_messages(x, self.context))])
        return [None] * len(questions)

    def triplets(self, questions: Sequence[TripletQuestion]) -> list[list[tuple[str, str]] | None]:
        return [None] * len(questions)

    def priors(self, questions: Sequence[PriorQuestion]) -> list[Belief | None]:
        return [None] * len(questions)

    def _note(self, a: Subject, b: Subject, texts: Sequence[str]) -> None:
        self.shown += [{"a": a.name, "b": b.name, "text": text} for text in texts]


def _text(messages: wording.Messages) -> str:
    return "\n".join(message["content"] for message in messages)
