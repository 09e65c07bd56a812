"""The statements that a local model scores, and the contrasts between their likelihoods that serve as answers.

A small model's likelihoods can tell whether two things are related, and which of them is the cause. A fine-tuned model
is instead asked whether a `Claim` is true.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, product
from typing import Literal

from causalweave.expert.backend import Json
from causalweave.expert.question import AnswerPlan, AnswerT, PromptSettings, Subject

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
"""Half of them name the cause first, so that a preference for one word order cancels out."""
_OWN_VERB = ("It is known that", "Research shows that", "We know that")
_EXAMPLES = (("rain", "wet streets"), ("sunshine", "warmth"))
_RELATED = ("It is known that {} is related to {}.", "Research shows that {} is associated with {}.")
_UNRELATED = (
    ("the colour of a door", "the number of a bus"),
    ("the length of a song", "the shape of a key"),
    ("the name of a street", "the size of a spoon"),
    ("the age of a chair", "the price of a stamp"),
)
UNLINKED = 5.0
"""The zero of `link`, in nats. With the default model, about half of unrelated pairs score lower, and few edges do."""


@dataclass(frozen=True)
class LikelihoodContrast:
    """A weighted sum of statements' log-likelihoods, minus `zero`."""

    weights: Mapping[str, float]
    zero: float = 0.0

    def value(self, scores: Mapping[str, float]) -> float:
        return sum(weight * scores[text] for text, weight in self.weights.items()) - self.zero


def contrast_plan(
    contrasts: Sequence[LikelihoodContrast], conclude: Callable[[list[float]], AnswerT | None]
) -> AnswerPlan[Json, AnswerT]:
    """A plan that concludes from the contrasts' values. Each is its own request, so a shared one is scored once."""

    def from_values(replies: list[Json]) -> AnswerT | None:
        scored = zip(contrasts, (reply["log_likelihoods"] for reply in replies), strict=True)
        return conclude([x.value(dict(zip(x.weights, scores, strict=True))) for x, scores in scored])

    return AnswerPlan([{"statements": list(contrast.weights)} for contrast in contrasts], from_values)


def cause_statements(cause: Subject, effect: Subject, settings: PromptSettings) -> list[str]:
    prefix = _topic(settings.context) + "".join(
        f"It is known that {a} {settings.verb} {b}. " for a, b in _EXAMPLES[: settings.shots]
    )
    phrasings = list(PHRASINGS)
    if settings.verb != PromptSettings.verb:
        phrasings[:6:2] = [f"{opening} {{cause}} {settings.verb} {{effect}}." for opening in _OWN_VERB]
    return [prefix + phrasing.format(cause=noun_phrase(cause), effect=noun_phrase(effect)) for phrasing in phrasings]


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


def causing_unrelated(cause: Subject, settings: PromptSettings) -> LikelihoodContrast:
    """A baseline for `causing`, with an unrelated effect in each phrasing: what the cause's own words account for."""
    return _summed(
        (cause_statements(cause, Subject(unrelated), settings)[at], 1 / len(PHRASINGS))
        for at, unrelated in enumerate(chain.from_iterable(_UNRELATED))
    )


def link(a: Subject, b: Subject, given: tuple[Subject, ...] = ()) -> LikelihoodContrast:
    """Positive if a and b are related: how much likelier a statement is with both than with an unrelated thing.

    Denials are no use: a small model finds "a has no effect on b" likeliest of all when a causes b. The context is
    left out, since it would make any two things from its field seem related.
    """
    prefix = f"Suppose we hold fixed {' and '.join(map(noun_phrase, given))}. " if given else ""
    names = noun_phrase(a), noun_phrase(b)
    wordings = zip(product(_RELATED, (names, names[::-1])), _UNRELATED, strict=True)
    terms = (
        (prefix + phrasing.format(*pair), sign / len(_UNRELATED))
        for (phrasing, (x, y)), (p, q) in wordings
        for pair, sign in (((x, y), 1), ((x, q), -1), ((p, y), -1), ((p, q), 1))
    )
    return _summed(terms, UNLINKED)


def noun_phrase(subject: Subject) -> str:
    return subject.description.rstrip(".") or subject.name.replace("_", " ")


def _topic(context: str) -> str:
    return f"Topic: {context.rstrip('.')}. " if context else ""


def _summed(terms: Iterable[tuple[str, float]], zero: float = 0.0) -> LikelihoodContrast:
    """Adds up the weights of a repeated statement, which two variables with the same description can produce."""
    weights: dict[str, float] = defaultdict(float)
    for text, weight in terms:
        weights[text] += weight
    return LikelihoodContrast(weights, zero)


@dataclass(frozen=True)
class Claim:
    """That a directly causes b, or that neither directly causes the other."""

    kind: Literal["causes", "unlinked"]
    a: Subject
    b: Subject

    def prompts(self, settings: PromptSettings) -> list[str]:
        """Two wordings for a fine-tuned model, after each of which the next token is yes or no."""
        shots = "".join(f"{yes_or_no('', x._wordings(settings.verb)[0])} {y}\n\n" for x, y in _SHOTS[: settings.shots])
        return [shots + yes_or_no(_topic(settings.context), wording) for wording in self._wordings(settings.verb)]

    def _wordings(self, verb: str) -> list[str]:
        a, b = noun_phrase(self.a), noun_phrase(self.b)
        if self.kind == "causes":
            return [f"{a} directly {verb} {b}.", f"{b} is directly caused by {a}."]
        return [f"Neither {x} nor {y} directly causes the other." for x, y in ((a, b), (b, a))]


_SHOTS = (
    (Claim("causes", Subject("rain"), Subject("wet streets")), "Yes"),
    (Claim("causes", Subject("the harvest"), Subject("sunshine")), "No"),
)


def yes_or_no(premise: str, claim: str) -> str:
    """The one form of prompt on which a model is both fine-tuned and asked."""
    return f"{premise}Claim: {claim}\nIs the claim true? Answer:"
