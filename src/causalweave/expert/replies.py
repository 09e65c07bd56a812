"""Reads a chat model's reply. What cannot be read is None, never a guess."""

import math
import re
from collections import defaultdict
from typing import Any

from causalweave.expert.backend import Json
from causalweave.expert.prompts import LETTERS
from causalweave.expert.questions import Opinion, Verdict

# Some chat templates open the thinking themselves, so only its end appears.
_THINKING = re.compile(r"\A.*</think>|<think>.*", re.DOTALL)
_NUMBER = r"""["'*]*(-?\d*\.?\d+(?:e[-+]?\d+)?)[ ]?(%?)"""
_STATED = re.compile(
    rf"""(?:\b(?=[A-E]["'*]*\s*[:=])|^[^\w\n]*)([A-E])(?:["'*]*\s*[:=][*\s]*|[.)][* ]+){_NUMBER}""",
    re.IGNORECASE | re.MULTILINE,
)
"""A letter and its number: as in JSON anywhere, or as in "B. 0.7" at the start of a line."""
_CONFIDENCE = re.compile(rf"""\b(?:probability|confidence)["'*]*\s*[:=][*\s]*{_NUMBER}""", re.IGNORECASE)
# A letter must stand apart: "A direct link", "B cells" and "E. coli" begin sentences, not answers.
# A key of a JSON object is no answer either.
_APART = (
    r"([A-E]|(?<![.-])[1-5])(?![\"']\s*:)"
    r"(?=[ \t]*(?:\Z|[\r\n):*\]\"'`}]|\.(?!\w| (?-i:[a-z]{2}))|,? (?:because|since)\b| [-\u2013\u2014] [XY]))"
)
_CHOICES = [
    re.compile(rf"\banswer(?:\s+is)?\b\W*(?:option\W+)?{_APART}", re.IGNORECASE),
    re.compile(rf"(?:^[^\w\n]*|\b(?:option|choice)(?:\s+is)?\b\W*){_APART}", re.IGNORECASE | re.MULTILINE),
]
"""A letter announced as the answer outranks the letters that start lines or are called options."""


def from_text(reply: Json) -> Opinion | None:
    """The probabilities that the reply states or, failing that, its one choice. A reply cut short has neither."""
    if _part(reply, "finish_reason") in ("length", "content_filter"):
        return None
    text = _text(reply)
    stated = {LETTERS[letter.upper()]: _number(*number) for letter, *number in _STATED.findall(text)}
    if not stated and (letter := _choice(text)):
        confidence = _CONFIDENCE.search(text)
        value = _number(*confidence.groups()) if confidence else 1.0
        stated = {LETTERS[letter]: value / 100 if value > 1 else value}
    total = sum(stated.values())
    if not stated or min(stated.values()) < 0 or not 0 < total < math.inf:
        return None
    # Bare percentages are scaled down. Probabilities that fall short of 1 are left as they are.
    return {verdict: value / max(total, 1.0) for verdict, value in stated.items()}


def lacks_log_probabilities(reply: Json) -> bool:
    """Whether the model wrote something, and no log-probabilities came with it."""
    return bool(_part(reply, "message", "content")) and not _part(reply, "logprobs", "content")


def from_log_probabilities(reply: Json) -> Opinion | None:
    """The probability of each letter at the token where the reply gives its choice.

    A letter's spellings ("A", " A") are summed. The letters that are not listed share what probability is left,
    and none of them can exceed the least likely token that is listed.
    """
    letter = _choice(_text(reply))
    try:
        tokens = _part(reply, "logprobs", "content")
        chosen = next(token for token in tokens if letter and _letter(token["token"]) == letter)
        alternatives = {other["token"]: other["logprob"] for other in [chosen, *(chosen.get("top_logprobs") or [])]}
        # JSON has no minus infinity, so some servers write null.
        listed = {token: 0.0 if log is None else math.exp(min(log, 0.0)) for token, log in alternatives.items()}
    except (LookupError, TypeError, AttributeError, OverflowError, StopIteration):
        return None
    mass: dict[Verdict, float] = defaultdict(float)
    for token, probability in listed.items():
        if spelt := _letter(token):
            mass[LETTERS[spelt]] += probability
    unlisted = [verdict for verdict in LETTERS.values() if verdict not in mass]
    for verdict in unlisted:
        mass[verdict] = min(*listed.values(), max(0.0, 1.0 - sum(listed.values())) / len(unlisted))
    total = sum(mass.values())
    return {verdict: probability / total for verdict, probability in mass.items()} if total > 0 else None


def _part(reply: Json, *path: str) -> Any:
    """What lies at this path in the first choice, or None."""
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
    content = _part(reply, "message", "content")
    if isinstance(content, list):
        content = "".join(str(piece.get("text", "")) for piece in content if isinstance(piece, dict))
    return _THINKING.sub("", content).strip() if isinstance(content, str) else ""


def _choice(text: str) -> str | None:
    for pattern in _CHOICES:
        if letters := {_letter(found) for found in pattern.findall(text)}:
            return letters.pop() if len(letters) == 1 else None
    return None


def _letter(token: str) -> str | None:
    """The option that a token names, by its letter or its number."""
    bare = token.strip(" \t\n*()[].:\"'`").upper()
    bare = dict(zip("12345", LETTERS, strict=True)).get(bare, bare)
    return bare if bare in LETTERS else None
