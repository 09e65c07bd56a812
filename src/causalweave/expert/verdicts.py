"""The verdicts that an expert can give on a pair of columns, and how several of them are pooled."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from causalweave.expert.backend import Usage

Verdict: TypeAlias = Literal["a->b", "b->a", "none", "hidden", "unsure"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
_REVERSED: dict[Verdict, Verdict] = {"a->b": "b->a", "b->a": "a->b"}
NAMED = 0.4
"""A cause that a list names with this probability is a weak arrow, and the remainder is not taken as a denial."""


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


def listed_opinion(forward: float, backward: float) -> Opinion:
    """From the probability of a among b's causes, and of b among a's. If both are claimed, each gets half."""
    both = forward * backward / 2
    return {"a->b": forward - both, "b->a": backward - both, "none": (1 - forward) * (1 - backward)}


def without_hesitation(listed: Opinion) -> Opinion:
    """A cause that is named with hesitation is no denial."""
    return {**listed, "none": 0.0} if max(listed["a->b"], listed["b->a"]) >= NAMED else listed


def pool(opinions: Sequence[Opinion]) -> Answer | None:
    """One answer from the mean of several opinions on a pair. A tie is `unsure`; no opinion is an abstention."""
    if not (mean := mean_opinion(opinions)):
        return None
    top = max(mean.values())
    leaders = [verdict for verdict, probability in mean.items() if probability > top - 1e-9]
    return Answer(leaders[0] if len(leaders) == 1 else "unsure", top)


@dataclass(frozen=True)
class Answers:
    """What a `PairExpert` returns: its answers, with None where it abstained, and what they cost."""

    answers: Sequence[Answer | None]
    calls: int = 0
    """Requests that the cache did not serve."""
    way: str = ""
    """How the probabilities were obtained."""
    notices: Sequence[str] = ()
    unasked: int = 0
    """How many of the last questions the budget left unasked. Their answers are None, but are not abstentions."""
    usage: Usage | None = None
    """Tokens and money, from an expert that counts them."""
