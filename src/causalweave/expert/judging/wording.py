"""The wording of each kind of question for a chat model."""

import json
from string import ascii_uppercase

from causalweave.expert.judging.choices import (
    Amendment,
    Cycle,
    Direction,
    Independence,
    Manner,
    Move,
    Question,
    Relevance,
)
from causalweave.expert.prompts import ROLE, describe, setting
from causalweave.expert.questions import Subject

_SCALE = (
    "X has nothing to do with Y.",
    "Any link is remote.",
    "A link is conceivable, but would be weak.",
    "X is probably linked to Y, perhaps through other things.",
    "X is clearly linked to Y.",
    "X directly {verb} Y, or is a direct effect of it.",
)
_RAIN, _WET = Subject("rain", "rainfall today"), Subject("wet", "wet streets")
_SUN, _CROP = Subject("sun", "hours of sunshine"), Subject("crop", "the size of the harvest")
_DICE, _PRICE = Subject("dice", "the roll of a die"), Subject("price", "the price of grain")
_SHOTS: dict[type, tuple[tuple[Question, int], ...]] = {
    Relevance: ((Relevance(_RAIN, _WET, 3), 5), (Relevance(_DICE, _CROP, 3), 0)),
    Independence: ((Independence(_SUN, _PRICE, (_CROP,)), 0), (Independence(_RAIN, _WET, (_DICE,)), 1)),
    Amendment: ((Amendment(_RAIN, _WET), 0), (Amendment(_DICE, _CROP), 1)),
    Direction: ((Direction(_RAIN, _WET), 0), (Direction(_CROP, _SUN), 1)),
    Cycle: (
        (Cycle((_SUN, _CROP, _PRICE), (Move("remove", _SUN, _CROP), Move("remove", _PRICE, _SUN))), 1),
        (Cycle((_WET, _RAIN, _CROP), (Move("reverse", _WET, _RAIN), Move("reverse", _RAIN, _CROP))), 0),
    ),
}
"""Worked examples, and each one's right option."""


def labels(question: Question, repeat: int) -> str:
    """Each option's label. Letters move on by one with each repeat, so that a liking for one letter shows as doubt."""
    if isinstance(question, Relevance):
        return "".join(question.options)
    count = len(question.options)
    return "".join(ascii_uppercase[(position + repeat) % count] for position in range(count))


def messages(question: Question, manner: Manner, repeat: int, stated: bool) -> list[dict[str, str]]:
    """The user's words appear only as JSON strings, so they cannot pass for part of the question."""
    turns = [("system", ROLE)]
    for shot, right in _SHOTS[type(question)][: manner.shots]:
        named = labels(shot, 0)
        opinion = {label: 0.9 if label == named[right] else round(0.1 / (len(named) - 1), 2) for label in named}
        turns.append(("user", "\n".join(_lines(shot, manner.verb, 0, stated))))
        turns.append(("assistant", json.dumps(opinion) if stated else named[right]))
    turns.append(("user", "\n".join([*setting(manner.context), *_lines(question, manner.verb, repeat, stated)])))
    return [{"role": role, "content": content} for role, content in turns]


def _lines(question: Question, verb: str, repeat: int, stated: bool) -> list[str]:
    lead, options = _about_cycle(question, verb) if isinstance(question, Cycle) else _about_pair(question, verb)
    label = "digit" if isinstance(question, Relevance) else "letter"
    listed = sorted(f"{name}. {option}" for name, option in zip(labels(question, repeat), options, strict=True))
    return [
        *lead,
        *(reversed(listed) if label == "digit" and repeat % 2 else listed),  # A scale cannot rotate, so it turns over.
        f"Reply with one JSON object and nothing else. Its keys are the {label}s, "
        "and its values are your probabilities for them, which sum to 1."
        if stated
        else f"Reply with one {label} and nothing else.",
    ]


def _about_pair(question: Relevance | Independence | Amendment | Direction, verb: str) -> tuple[list[str], list[str]]:
    lead = [f"X is {describe(question.a)}", f"Y is {describe(question.b)}"]
    forward, backward = f"X directly {verb} Y.", f"Y directly {verb} X."
    match question:
        case Relevance():
            return [*lead, "How relevant is X to the outcome Y?"], [step.format(verb=verb) for step in _SCALE]
        case Independence(given=given):
            held = [f"Held fixed is {describe(subject)}" for subject in given]
            among = " among rows that agree on all that is held fixed" if given else ""
            asked = f"Does knowing X tell you anything about Y{among}?"
            return [*lead, *held, asked], ["No: they are independent.", "Yes: they are dependent."]
        case Amendment():
            options = [f"Keep it: {forward}", "Remove it: there is no direct link.", f"Reverse it: {backward}"]
            return [*lead, "An analysis of the rows drew an arrow from X to Y. What should be done?"], options
    return [*lead, "An analysis of the rows found a direct link between them. Which way?"], [forward, backward]


def _about_cycle(cycle: Cycle, verb: str) -> tuple[list[str], list[str]]:
    names = {member: f"V{number}" for number, member in enumerate(cycle.ring, start=1)}
    lead = [f"{name} is {describe(member)}" for member, name in names.items()]
    loop = " -> ".join([*names.values(), "V1"])
    options = [
        f"Remove {names[move.a]} -> {names[move.b]}: there is no direct link."
        if move.action == "remove"
        else f"Reverse {names[move.a]} -> {names[move.b]}: {names[move.b]} directly {verb} {names[move.a]}."
        for move in cycle.moves
    ]
    return [*lead, f"A causal graph has the cycle {loop}, which cannot be. Which one change is right?"], options
