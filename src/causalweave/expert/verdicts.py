"""What an expert may say about a pair."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from causalweave.expert.backend import Usage

Verdict: TypeAlias = Literal["a->b", "b->a", "none", "hidden", "unsure"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
_REVERSED: dict[Verdict, Verdict] = {"a->b": "b->a", "b->a": "a->b"}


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


def mean_opinion(opinions: Sequence[Opinion]) -> Opinion:
    mean: dict[Verdict, float] = defaultdict(float)
    for opinion in opinions:
        for verdict, probability in opinion.items():
            mean[verdict] += probability / len(opinions)
    return dict(mean)


def pool(opinions: Sequence[Opinion]) -> Answer | None:
    """One answer from the mean of several opinions on a pair. A tie is `unsure`; no opinion is an abstention."""
    if not (mean := mean_opinion(opinions)):
        return None
    top = max(mean.values())
    leaders = [verdict for verdict, probability in mean.items() if probability > top - 1e-9]
    return Answer(leaders[0] if len(leaders) == 1 else "unsure", top)


@dataclass(frozen=True)
class Answers:
    """What a `PairExpert` returns: its answers, None where it abstained, and what it took to get them."""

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


# JOINED: The truth that a simulated expert knows, and the rates at which it errs.


@dataclass(frozen=True)
class SimulatedTruth:
    edges: frozenset[tuple[str, str]]
    confounded: frozenset[frozenset[str]]
    accuracy: float
    false_arrows: float
    misses: float
    seed: int

    def answer(self, a: str, b: str, *occasion: str) -> Answer:
        """The standing answer or, on a named occasion, a fresh one at the same rates."""
        rng = random.Random(repr((self.seed, sorted((a, b)), *occasion)))
        if (a, b) in self.edges or (b, a) in self.edges:
            forward = ((a, b) in self.edges) == (rng.random() < self.accuracy)
            if rng.random() < self.misses:
                return Answer("none")
        elif (confounded := frozenset((a, b)) in self.confounded) and rng.random() < self.accuracy:
            return Answer("hidden")
        elif confounded or rng.random() < self.false_arrows:
            forward = (a < b) == (rng.random() < 0.5)
        else:
            return Answer("none")
        return Answer("a->b" if forward else "b->a")
