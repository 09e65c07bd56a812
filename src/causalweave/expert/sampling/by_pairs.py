"""Samplers that hear about each pair once, and draw all of its samples from that."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from itertools import combinations, islice
from typing import TypeAlias

from causalweave.expert.questions import Answer, Expert, PairQuestion, Subject
from causalweave.expert.sampling.draws import EDGE_TYPE_OF, as_asked, by_name, draw
from causalweave.expert.sampling.questions import (
    Belief,
    ConfounderQuestion,
    EdgeQuestion,
    EdgeType,
    PriorQuestion,
    TripletQuestion,
)
from causalweave.expert.usage import Usage
from causalweave.progress import Progress, silent

Pair: TypeAlias = tuple[Subject, Subject]
Chances: TypeAlias = Mapping[EdgeType, float]


class DrawingSampler(ABC):
    """A triplet is three draws, each with the third member as its sample. It abstains on names and priors."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._chances: dict[Pair, Chances | None] = {}

    @abstractmethod
    def _hear(self, pairs: list[Pair], alone: bool) -> Sequence[Chances | None]:
        """The chance of each type of edge. A question that came `alone` reports no progress."""

    def edge_types(self, questions: Sequence[EdgeQuestion]) -> list[EdgeType | None]:
        return self._sampled([(question.a, question.b, question.sample) for question in questions])

    def triplets(self, questions: Sequence[TripletQuestion]) -> list[list[tuple[str, str]] | None]:
        sides = [
            (a, b, f"with {third.name}")
            for question in questions
            for (a, b), third in zip(combinations(question.members, 2), reversed(question.members), strict=True)
        ]
        heard = zip(sides, self._sampled(sides, len(questions) == 1), strict=True)
        return [_arrows([(a, b, kind) for (a, b, _), kind in islice(heard, 3)]) for _ in questions]

    def confounders(self, questions: Sequence[ConfounderQuestion]) -> list[str | None]:
        return [None] * len(questions)

    def priors(self, questions: Sequence[PriorQuestion]) -> list[Belief | None]:
        return [None] * len(questions)

    def _sampled(
        self, asked: Sequence[tuple[Subject, Subject, int | str]], alone: bool = False
    ) -> list[EdgeType | None]:
        pairs = [by_name(a, b) for a, b, _ in asked]
        if new := [pair for pair in dict.fromkeys(pairs) if pair not in self._chances]:
            self._chances.update(zip(new, self._hear(new, alone or len(asked) == 1), strict=True))
        kinds = [self._draw(pair, sample) for pair, (_, _, sample) in zip(pairs, asked, strict=True)]
        return [kind and as_asked(kind, pair[0], a) for kind, pair, (a, _, _) in zip(kinds, pairs, asked, strict=True)]

    def _draw(self, pair: Pair, sample: int | str) -> EdgeType | None:
        chances = self._chances[pair]
        return draw(chances, self._seed, *pair, sample) if chances else None


class PairSampler(DrawingSampler):
    """For an expert that only answers about pairs. A sample is its verdict, with its probability, or else `o-o`."""

    def __init__(self, expert: Expert, context: str, seed: int, progress: Progress) -> None:
        super().__init__(seed)
        self._expert, self._context, self._progress = expert, context, progress
        self.way, self.usage = "", Usage()
        self.notices: list[str] = []

    def _hear(self, pairs: list[Pair], alone: bool) -> list[Chances | None]:
        questions = [PairQuestion(a, b, self._context) for a, b in pairs]
        testimony = self._expert.answer(questions, None, silent if alone else self._progress)
        self.way, self.usage = testimony.way or self.way, self.usage + testimony.took
        self.notices = list(dict.fromkeys([*self.notices, *testimony.notices]))
        return [_chances(answer) if answer else None for answer in testimony.answers]


def _chances(answer: Answer) -> Chances:
    kind = EDGE_TYPE_OF[answer.verdict]
    return {kind: 1.0} if kind == "o-o" else {kind: answer.probability, "o-o": 1 - answer.probability}


def _arrows(sides: list[tuple[Subject, Subject, EdgeType | None]]) -> list[tuple[str, str]] | None:
    if not any(kind for _, _, kind in sides):
        return None
    return [(a.name, b.name) if kind == "-->" else (b.name, a.name) for a, b, kind in sides if kind in ("-->", "<--")]
