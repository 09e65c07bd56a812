"""What an expert is asked, and what it may answer."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, TypeAlias, get_args, runtime_checkable

from causalweave.expert.usage import Usage
from causalweave.progress import Progress

Verdict: TypeAlias = Literal["a->b", "b->a", "none", "hidden", "unsure"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
_REVERSED: dict[Verdict, Verdict] = {"a->b": "b->a", "b->a": "a->b"}


@dataclass(frozen=True)
class Subject:
    """All that an expert learns of a column. No cell, and no category's label, is part of it."""

    name: str
    description: str = ""


@dataclass(frozen=True)
class PairQuestion:
    """Which of two variables, if either, directly causes the other?"""

    a: Subject
    b: Subject
    context: str = ""

    def reversed(self) -> "PairQuestion":
        return PairQuestion(self.b, self.a, self.context)


@dataclass(frozen=True)
class Answer:
    """A verdict on a pair, and the probability that the expert gives it."""

    verdict: Verdict
    probability: float = 1.0


Opinion: TypeAlias = Mapping[Verdict, float]
"""One reply's probability for each verdict."""


def reverse(opinion: Opinion) -> Opinion:
    """The same opinion with a and b exchanged."""
    return {_REVERSED.get(verdict, verdict): probability for verdict, probability in opinion.items()}


def pool(opinions: Sequence[Opinion]) -> Answer | None:
    """One answer from the mean of several opinions on a pair. A tie is `unsure`; no opinion is an abstention."""
    mean: dict[Verdict, float] = defaultdict(float)
    for opinion in opinions:
        for verdict, probability in opinion.items():
            mean[verdict] += probability / len(opinions)
    if not mean:
        return None
    top = max(mean.values())
    leaders = [verdict for verdict, probability in mean.items() if probability > top - 1e-9]
    return Answer(leaders[0] if len(leaders) == 1 else "unsure", top)


@dataclass(frozen=True)
class Testimony:
    """An expert's answers, None where it abstained, and what it took to get them."""

    answers: Sequence[Answer | None]
    calls: int = 0
    """Requests that the cache did not serve."""
    way: str = ""
    """How the probabilities were obtained."""
    notices: Sequence[str] = ()
    unasked: int = 0
    """How many questions, at the end, the budget left unasked. Their answers are None, but they are no abstentions."""
    usage: Usage | None = None
    """Tokens and money, from an expert that counts them."""

    @property
    def took(self) -> Usage:
        return self.usage or Usage(self.calls, unpriced=self.calls)


@runtime_checkable
class Expert(Protocol):
    """Anything that answers a batch of questions."""

    @property
    def name(self) -> str:
        """What a result calls it."""

    @property
    def questions_per_pair(self) -> int:
        """How much of the budget one pair takes."""

    def preview(self, question: PairQuestion) -> list[str]:
        """The text of each question that would be put about the pair. Nothing is sent or loaded."""

    def answer(self, questions: Sequence[PairQuestion], budget: int | None, progress: Progress) -> Testimony:
        """Answer, putting no more than `budget` questions in all, repeats included."""
