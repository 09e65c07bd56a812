"""Reads a chat model's reply. What cannot be read is None, never a guess."""

import math
import re
from collections import defaultdict
from typing import Any

from causalweave.expert.backend import Json
from causalweave.expert.prompts import LETTERS
from causalweave.expert.questions import Opinion, Verdict

_THINKING = re.compile(r"<think>.*?(</think>|\Z)", re.DOTALL)
_STATED = re.compile(r"""\b([A-E])["'*]*\s*[:=]\s*["']?(-?\d*\.?\d+(?:e-?\d+)?)""", re.IGNORECASE)
# A letter must stand apart: "A direct link" and "B cells" begin sentences, not answers.
_CHOICE = re.compile(
    r"(?:\A|\b(?:answer|option|choice)(?:\s+is)?\b)\W*([A-E1-5])(?=[ \t]*(?:\Z|[\n):*\]\"'`}]|\.(?!\w)))",
    re.IGNORECASE,
)


def from_text(reply: Json) -> Opinion | None:
    """The probabilities that the reply states or, failing that, its one choice."""
    text = _text(reply)
    stated = {LETTERS[letter.upper()]: float(number) for letter, number in _STATED.findall(text)}
    total = sum(stated.values())
    if stated and min(stated.values()) >= 0 and 0 < total < math.inf:
        # Percentages are scaled down. Probabilities that fall short of 1 are left as they are.
        return {verdict: value / max(total, 1.0) for verdict, value in stated.items()}
    letter = _choice(text)
    return None if stated or letter is None else {LETTERS[letter]: 1.0}


def from_log_probabilities(reply: Json) -> Opinion | None:
    """The probability of each letter at the token where the reply gives its choice.

    A letter's spellings ("A", " A") are summed. The letters that are not listed share what probability is left,
    and none of them can exceed the least likely token that is listed.
    """
    letter = _choice(_text(reply))
    try:
        tokens = reply["choices"][0]["logprobs"]["content"]
        chosen = next(token for token in tokens if letter and _letter(token["token"]) == letter)
        alternatives = {other["token"]: other["logprob"] for other in [chosen, *(chosen.get("top_logprobs") or [])]}
        listed = {token: math.exp(min(log_probability, 0.0)) for token, log_probability in alternatives.items()}
    except (LookupError, TypeError, AttributeError, StopIteration):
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


def _text(reply: Json) -> str:
    try:
        content: Any = reply["choices"][0]["message"]["content"]
    except (LookupError, TypeError):
        return ""
    return _THINKING.sub("", content).strip() if isinstance(content, str) else ""


def _choice(text: str) -> str | None:
    letters = {_letter(found) for found in _CHOICE.findall(text)}
    return letters.pop() if len(letters) == 1 else None


def _letter(token: str) -> str | None:
    """The option that a token names, by its letter or its number."""
    bare = token.strip(" \t\n*()[].:\"'`").upper()
    bare = dict(zip("12345", LETTERS, strict=True)).get(bare, bare)
    return bare if bare in LETTERS else None
