"""Parses a chat model's reply: its choice, its probabilities, or JSON in its text. An unreadable reply gives None."""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any

from causalweave.expert.backend import Json

# Some chat templates open the thinking themselves, so only its end appears.
_THINKING = re.compile(r"\A.*</think>|<think>.*", re.DOTALL)
_NUMBER = r"""["'*]*(-?\d*\.?\d+(?:e[-+]?\d+)?)[ ]?(%?)"""
"""The pattern before it must be possessive, or a long run of asterisks takes quadratic time."""
_CONFIDENCE = re.compile(rf"""\b(?:probability|confidence)["'*]*\s*[:=][*\s]*+{_NUMBER}""", re.IGNORECASE)
_FENCE = re.compile(r"```(?:\w*\n|json)?(.*?)```", re.DOTALL)
_JSON_ERRORS = re.compile(r",(?=\s*[}\]])|(?<=[\s:])\+(?=\d)")
"""A trailing comma and a plus sign, which models write and JSON does not allow."""
_MOST_OPENINGS = 100


@cache
def _stated_pattern(labels: str) -> re.Pattern[str]:
    """Matches a label and its number: anywhere as in JSON, or at the start of a line as in "B. 0.7"."""
    keyed = rf"""(?<!\d\.)\b(?=[{labels}]["'*]*\s*[:=])"""
    if labels.isdigit():  # In "on a scale of 0 to 5: 1", the 5 is no key.
        keyed = rf"""[{{,"'*]\s*{keyed}"""
    return re.compile(
        rf"""(?:{keyed}|^[^\w\n]*)([{labels}])(?:["'*]*\s*[:=][*\s]*+|[.)][* ]++){_NUMBER}""",
        re.IGNORECASE | re.MULTILINE,
    )


@cache
def _choice_patterns(labels: str) -> tuple[re.Pattern[str], ...]:
    """Patterns for the chosen label, best first: one announced as the answer, then one that starts a line or option.

    A label must stand apart: "A direct link", "B cells" and "E. coli" begin sentences, not answers.
    A key of a JSON object is no answer either.
    """
    scale = labels.isdigit()
    label = rf"(?<![.-])[{labels}]" if scale else rf"[{labels}]|(?<![.-])[1-{min(len(labels), 9)}]"
    apart = (
        rf"({label})(?![\"']\s*:)(?=[ \t]*(?:\Z|{'/|out of|' if scale else ''}[\r\n):*\]\"'`}}]"
        r"|\.(?!\w| (?-i:[a-z]{2}))|,? (?:because|since)\b| [-\u2013\u2014] [XY]))"
    )
    announced = "answer|score|rating" if scale else "answer"
    return (
        re.compile(rf"\b(?:{announced})(?:\s+is)?\b\W*(?:option\W+)?{apart}", re.IGNORECASE),
        re.compile(rf"(?:^[^\w\n]*|\b(?:option|choice)(?:\s+is)?\b\W*){apart}", re.IGNORECASE | re.MULTILINE),
    )


def probabilities(reply: Json, labels: str, mode: str) -> dict[str, float] | None:
    return (stated_probabilities if mode == "stated" else token_probabilities)(reply, labels)


def finished_text(reply: Json) -> str:
    """The reply's text without the model's reasoning. It is empty if the reply was truncated or filtered."""
    return "" if _choice_field(reply, "finish_reason") in ("length", "content_filter") else _text(reply)


def option_weights(reply: Json, labels: str, mode: str) -> dict[str, float] | None:
    """A weight for every label. Probability that the reply leaves unassigned goes to the options that it omits.

    None of those gets more than the chosen option, or a hesitant answer would be read as its opposite.
    """
    if (given := probabilities(reply, labels, mode)) is None:
        return None
    rest = min(max(given.values()), max(0.0, 1 - sum(given.values())) / max(1, len(labels) - len(given)))
    return {label: given.get(label, rest) for label in labels}


def stated_probabilities(reply: Json, labels: str) -> dict[str, float] | None:
    """The probabilities that the reply states or, failing that, its one choice. A truncated reply has neither."""
    text = finished_text(reply)
    stated = {label.upper(): _number(*number) for label, *number in _stated_pattern(labels).findall(text)}
    if not stated and (label := _choice(text, labels)):
        confidence = _CONFIDENCE.search(text)
        value = _number(*confidence.groups()) if confidence else 1.0
        stated = {label: value / 100 if value > 1 else value}
    total = sum(stated.values())
    if not stated or min(stated.values()) < 0 or not 0 < total < math.inf:
        return None
    # Bare percentages are scaled down. Probabilities that fall short of 1 are left as they are.
    return {label: value / max(total, 1.0) for label, value in stated.items()}


def lacks_log_probabilities(reply: Json) -> bool:
    """Whether the model wrote something, and no log-probabilities came with it."""
    return bool(_choice_field(reply, "message", "content")) and not _choice_field(reply, "logprobs", "content")


def describe_unreadable(unread: Sequence[Json], mode: str) -> str:
    """What was wrong with these replies, and what the user can do about it."""
    reasons = Counter(_why_unreadable(reply, mode) for reply in unread)
    listed = ", ".join(f"{count:,} {reason}" for reason, count in sorted(reasons.items(), key=lambda x: (-x[1], x[0])))
    return (
        (listed and f"The unread replies: {listed}. ")
        + "Those replies are cached too: to ask again, choose a new folder with --cache."
        + " --probabilities stated may suit this model better." * (mode == "logprobs")
    )


def _why_unreadable(reply: Json, mode: str) -> str:
    finish = _choice_field(reply, "finish_reason")
    if finish == "content_filter" or _choice_field(reply, "message", "refusal"):
        return "refused"
    if mode == "logprobs" and lacks_log_probabilities(reply):
        return "without log-probabilities"
    if finish == "length":
        return "cut short"
    return "not understood" if _text(reply) else "empty"


def token_probabilities(reply: Json, labels: str) -> dict[str, float] | None:
    """The probability of each label at the token where the reply gives its choice.

    A label's spellings ("A", " A") are summed. The labels that are not listed share what probability is left,
    and none of them can exceed the least likely token that is listed.
    """
    choice = _choice(_text(reply), labels)
    try:
        tokens = _choice_field(reply, "logprobs", "content")
        chosen = next(token for token in tokens if choice and _label(token["token"], labels) == choice)
        alternatives = {other["token"]: other["logprob"] for other in [chosen, *(chosen.get("top_logprobs") or [])]}
        # JSON has no minus infinity, so some servers write null.
        listed = {token: 0.0 if log is None else math.exp(min(log, 0.0)) for token, log in alternatives.items()}
    except (LookupError, TypeError, AttributeError, OverflowError, StopIteration):
        return None
    mass: dict[str, float] = defaultdict(float)
    for token, probability in listed.items():
        if spelt := _label(str(token), labels):
            mass[spelt] += probability
    unlisted = [label for label in labels if label not in mass]
    for label in unlisted:
        mass[label] = min(*listed.values(), max(0.0, 1.0 - sum(listed.values())) / len(unlisted))
    total = sum(mass.values())
    return {label: probability / total for label, probability in mass.items()} if total > 0 else None


def _choice_field(reply: Json, *path: str) -> Any:
    """The value at this path in the reply's first choice, or None."""
    try:
        part = reply["choices"][0]
        for name in path:
            part = part[name]
    except (LookupError, TypeError):
        return None
    return part


def _number(digits: str, percent: str) -> float:
    return float(digits) / (100 if percent else 1)


def _text(reply: Json) -> str:
    content = _choice_field(reply, "message", "content")
    if isinstance(content, list):
        content = "".join(str(piece.get("text", "")) for piece in content if isinstance(piece, dict))
    return _THINKING.sub("", content).strip() if isinstance(content, str) else ""


def _choice(text: str, labels: str) -> str | None:
    for pattern in _choice_patterns(labels):
        if named := {_label(found, labels) for found in pattern.findall(text)}:
            return named.pop() if len(named) == 1 else None
    return None


def _label(token: str, labels: str) -> str | None:
    """The option that a token names, by its label or, where the labels are letters, by its number."""
    bare = token.strip(" \t\n*()[].:\"'`").upper()
    if not labels.isdigit():
        bare = dict(zip("123456789", labels, strict=False)).get(bare, bare)
    return bare if bare in list(labels) else None


def unfenced(text: str) -> str:
    fenced = _FENCE.findall(text)
    return (fenced[-1] if fenced else text).strip()


def json_values(text: str) -> Iterator[Any]:
    """The top-level JSON objects and lists in the text, last first. Prose around them and small errors are allowed."""
    for written in (text, _JSON_ERRORS.sub("", text).replace("'", '"')):
        values, end = [], 0
        for opening in islice(re.finditer(r"[{\[]", written), _MOST_OPENINGS):
            if opening.start() >= end:
                try:
                    value, end = json.JSONDecoder().raw_decode(written, opening.start())
                except (ValueError, RecursionError):
                    continue
                values.append(value)
        yield from reversed(values)


def plain_keys(fields: dict[str, Any]) -> dict[str, Any]:
    return {re.sub(r"[\W_]", "", key.casefold()): value for key, value in fields.items()}


def words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold())).removeprefix("the ")
