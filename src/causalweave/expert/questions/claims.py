"""Claims about two variables, and their wordings for a fine-tuned model."""

from dataclasses import dataclass
from typing import Literal

from causalweave.expert.questions.question import PromptSettings, Subject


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
