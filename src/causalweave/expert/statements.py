"""Claims about two variables, and their wordings for a fine-tuned model."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, product
from typing import Literal

from causalweave.expert.backend import Json
from causalweave.expert.question import AnswerPlan, AnswerT, PromptSettings, Subject


@dataclass(frozen=True)
class Claim:
    kind: Literal["causes", "unlinked"]
    a: Subject
    b: Subject


_SHOTS = (
    (Claim("causes", Subject("rain"), Subject("wet streets")), "Yes"),
    (Claim("causes", Subject("the harvest"), Subject("sunshine")), "No"),
)


def as_prompts(claim: Claim, settings: PromptSettings) -> list[str]:
    """Two wordings, after which the next token says yes or no."""
    shots = "".join(
        f"{yes_or_no('', _assertions(shot, settings.verb)[0])} {answer}\n\n"
        for shot, answer in _SHOTS[: settings.shots]
    )
    return [shots + yes_or_no(topic(settings.context), assertion) for assertion in _assertions(claim, settings.verb)]


def yes_or_no(premise: str, assertion: str) -> str:
    """The one form of question on which a model is fine-tuned and then asked."""
    return f"{premise}Claim: {assertion}\nIs the claim true? Answer:"


def noun_phrase(subject: Subject) -> str:
    return subject.description.rstrip(".") or subject.name.replace("_", " ")


def topic(context: str) -> str:
    return f"Topic: {context.rstrip('.')}. " if context else ""


def _assertions(claim: Claim, verb: str) -> list[str]:
    a, b = noun_phrase(claim.a), noun_phrase(claim.b)
    if claim.kind == "causes":
        return [f"{a} directly {verb} {b}.", f"{b} is directly caused by {a}."]
    return [f"Neither {x} nor {y} directly causes the other." for x, y in ((a, b), (b, a))]


# JOINED: What a small model's likelihoods for statements can tell: whether two things go together, and which is the cause.

PHRASINGS = (
    "It is known that {cause} causes {effect}.",
    "It is known that {effect} is caused by {cause}.",
    "Research shows that {cause} affects {effect}.",
    "Research shows that {effect} depends on {cause}.",
    "We know that {cause} leads to {effect}.",
    "We know that {effect} is a result of {cause}.",
    "Changes in {cause} cause changes in {effect}.",
    "Changes in {effect} are due to {cause}.",
)
"""Half name the cause first, so that a liking for one word order cancels."""
_OWN_VERB = ("It is known that", "Research shows that", "We know that")
_EXAMPLES = (("rain", "wet streets"), ("sunshine", "warmth"))
_RELATED = ("It is known that {} is related to {}.", "Research shows that {} is associated with {}.")
_STRANGERS = (
    ("the colour of a door", "the number of a bus"),
    ("the length of a song", "the shape of a key"),
    ("the name of a street", "the size of a spoon"),
    ("the age of a chair", "the price of a stamp"),
)
UNLINKED = 5.0
"""In nats. With the default model, about half of the pairs from unrelated fields fall below it, and few true edges."""


@dataclass(frozen=True)
class LikelihoodContrast:
    """A weighted sum of statements' log-likelihoods."""

    weights: Mapping[str, float]
    zero: float = 0.0

    def value(self, scores: Mapping[str, float]) -> float:
        return sum(weight * scores[text] for text, weight in self.weights.items()) - self.zero


def each_scored(
    contrasts: Sequence[LikelihoodContrast], conclude: Callable[[list[float]], AnswerT | None]
) -> AnswerPlan[Json, AnswerT]:
    """Each contrast is a request of its own, so that one which several questions share is scored once."""

    def from_values(replies: list[Json]) -> AnswerT | None:
        scored = zip(contrasts, (reply["log_likelihoods"] for reply in replies), strict=True)
        return conclude([x.value(dict(zip(x.weights, scores, strict=True))) for x, scores in scored])

    return AnswerPlan([{"statements": list(contrast.weights)} for contrast in contrasts], from_values)


def cause_statements(cause: Subject, effect: Subject, settings: PromptSettings) -> list[str]:
    lead = topic(settings.context) + "".join(
        f"It is known that {a} {settings.verb} {b}. " for a, b in _EXAMPLES[: settings.shots]
    )
    phrasings = list(PHRASINGS)
    if settings.verb != PromptSettings.verb:
        phrasings[:6:2] = [f"{opening} {{cause}} {settings.verb} {{effect}}." for opening in _OWN_VERB]
    return [lead + phrasing.format(cause=noun_phrase(cause), effect=noun_phrase(effect)) for phrasing in phrasings]


def direction(a: Subject, b: Subject, settings: PromptSettings) -> LikelihoodContrast:
    """The log-odds that a causes b and not the reverse."""
    return _summed(
        (text, sign / len(PHRASINGS))
        for cause, effect, sign in [(a, b, 1), (b, a, -1)]
        for text in cause_statements(cause, effect, settings)
    )


def causing(cause: Subject, effect: Subject, settings: PromptSettings) -> LikelihoodContrast:
    """The mean log-likelihood of saying that the one causes the other."""
    return _summed((text, 1 / len(PHRASINGS)) for text in cause_statements(cause, effect, settings))


def causing_strangers(cause: Subject, settings: PromptSettings) -> LikelihoodContrast:
    """The same with unrelated effects, a different one in each phrasing: what the cause's own words account for."""
    return _summed(
        (cause_statements(cause, Subject(stranger), settings)[at], 1 / len(PHRASINGS))
        for at, stranger in enumerate(chain.from_iterable(_STRANGERS))
    )


def link(a: Subject, b: Subject, given: tuple[Subject, ...] = ()) -> LikelihoodContrast:
    """Positive if they go together: how much likelier they are with each other than each is with a stranger.

    Denials are no use here. A small model finds "a has no effect on b" likeliest of all when a causes b. The context is
    left out, since it would make anything of its field go with anything else.
    """
    lead = f"Suppose we hold fixed {' and '.join(map(noun_phrase, given))}. " if given else ""
    names = noun_phrase(a), noun_phrase(b)
    wordings = zip(product(_RELATED, (names, names[::-1])), _STRANGERS, strict=True)
    terms = (
        (lead + phrasing.format(*pair), sign / len(_STRANGERS))
        for (phrasing, (x, y)), (p, q) in wordings
        for pair, sign in (((x, y), 1), ((x, q), -1), ((p, y), -1), ((p, q), 1))
    )
    return _summed(terms, UNLINKED)


def _summed(terms: Iterable[tuple[str, float]], zero: float = 0.0) -> LikelihoodContrast:
    """Two variables may have the same description, and so give the same statement twice."""
    weights: dict[str, float] = defaultdict(float)
    for text, weight in terms:
        weights[text] += weight
    return LikelihoodContrast(weights, zero)
