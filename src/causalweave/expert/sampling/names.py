"""Reads a confounder's name from a reply. None is a reply that cannot be read, and "" one that names nothing."""

import json
import re
from collections.abc import Callable

from causalweave.expert.questions import Subject
from causalweave.expert.sampling.questions import ConfounderQuestion
from causalweave.expert.sampling.readings import json_values, unfenced

MOST_WORDS, MOST_CHARACTERS = 6, 60
_HEADING = r"(?:answer|name|candidate|confounder|(?<!be)cause)"
_ANNOUNCED = re.compile(
    rf"^[^\w\n]*(?:(?:the|my|final|likely|hidden|unmeasured|common) )*{_HEADING}(?:\**:\**| is\b:?)\s*(.+)",
    re.IGNORECASE | re.MULTILINE,
)
_WRAPPING = " \t*_`\"'\u201c\u201d\u2018\u2019.\u3002"
_DECLINED = re.compile(
    r"none( of .*| fits?)?|null|n a|no|nothing|unknown|unsure|unclear|not (sure|known|applicable)"
    r"|no (\w+ )?(confounder|cause|idea)|i (do not|don t|cannot|can t) (know|tell|say)"
)
_SENTENCE = re.compile(
    r"^(?:I|It|There|This|That|They|Both|Sorry|Sure|Yes|Hmm+)\b|[?!:;,{}\[\]|]|<[^\s\d=]|[a-z]{4}\. [A-Z]"
    r"|\b(?:is|are|was|were|has|causes|affects|influences|drives|could|would|might|may|cannot|because)\b"
)


def read_name(text: str, question: ConfounderQuestion) -> str | None:
    """A short name or, where there are candidates, one of theirs as the user spelt it."""
    said = _answer(text)
    if said is None:
        return None
    if candidate := _candidate(said, question.candidates):
        return candidate.name
    name = " ".join(said.removeprefix("- ").strip(_WRAPPING).split())
    if _DECLINED.fullmatch(_words(name)):
        return ""
    measured = {"x", "y", _words(question.a.name), _words(question.b.name)}
    return name if not question.candidates and _is_name(name) and _words(name) not in measured else None


def _answer(text: str) -> str | None:
    """The one line that holds the answer."""
    text = unfenced(text)
    for value in json_values(text) if text.startswith(("{", "[")) else ():
        if isinstance(value, dict):
            value = [held for key, held in value.items() if len(value) == 1 or re.search(_HEADING, key, re.IGNORECASE)]
        if len(value) == 1 and isinstance(value[0], str | None):
            return value[0] or "none"
    if announced := _ANNOUNCED.findall(text):
        text = announced[-1].strip()
    try:
        decoded = json.loads(text) if text.startswith('"') else text
    except ValueError:
        decoded = text
    return decoded if len(text.splitlines()) == 1 else None


def _candidate(said: str, candidates: tuple[Subject, ...]) -> Subject | None:
    """The one candidate that fits, by the strictest test that any passes."""
    tests: list[Callable[[Subject], bool]] = [
        lambda one: one.name == said,
        lambda one: one.name == said.strip(_WRAPPING),
        lambda one: _words(one.name) == _words(said) != "",
        lambda one: _words(said) in {_words(one.description), _words(f"{one.name} {one.description}")} - {""},
    ]
    fitting = next(filter(None, ({one.name: one for one in candidates if test(one)} for test in tests)), {})
    return fitting.popitem()[1] if len(fitting) == 1 else None


def _is_name(name: str) -> bool:
    short = len(name) <= MOST_CHARACTERS and len(name.split()) <= MOST_WORDS
    return short and name.isprintable() and any(map(str.isalpha, name)) and not _SENTENCE.search(name)


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold())).removeprefix("the ")
