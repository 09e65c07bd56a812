"""Reads an answer on two columns in a person's words, such as "yes", "B causes A", an arrow or "probably not".

Every part of an answer must be understood. One that is not gives None, and is never guessed at.
"""

import html
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

from causalweave.expert.question import Subject
from causalweave.expert.verdicts import NAMED, VERDICTS
from causalweave.formatting import as_number
from causalweave.spelling import folded, name_words

Meaning: TypeAlias = Literal["yes", "no", "reverse", "a->b", "b->a", "not a->b", "not b->a", "none", "hidden", "unsure"]
"""The first three reply to a claim that a causes b. The others stand alone."""

BLANK = ("", "na", "n/a", "#n/a", "nan", "null", "-", "\N{EN DASH}", "\N{EM DASH}", "skip")
HEDGED = 0.7
"""The probability of an answer with a word such as "probably", and no number."""

_PHRASES: dict[Meaning, str] = {
    "yes": "y|yes|yeah|yep|true|1|✓|✔|ok|okay|right|correct|agreed?|confirm(ed)?|keep|accept|add|require|causes",
    "no": "n|no|not|nope|false|0|✗|✘|wrong|incorrect|disagree|reject",
    "reverse": "reversed?|flip|swap|backwards?|opposite|(other|wrong) way( a?round)?|vice versa|caused by"
    "|(other|wrong|opposite|reversed?) direction",
    "a->b": "→|forward",
    "b->a": "←",
    "none": "none|neither|no (causal )?(link|edge|relation|relationship|connection|effect|arrow)|unrelated|independent"
    "|not (linked|related|connected)|(only )?indirect(ly)?|remove|delete|drop|forbid(den)?",
    "hidden": "↔|hidden|confound(ed|er|ing)"
    "|(an? )?((hidden|common|shared|unmeasured|third) )+(cause|factor|confounder)",
    "unsure": r"\?+|unsure|not sure|uncertain|unknown|unclear|maybe|perhaps|possibly|no idea"
    "|(i )?(do not|cannot) (know|say|tell)|idk|both( ways| directions)?|either( way)?|feedback",
}
_DENIALS: dict[Meaning, Meaning] = {"yes": "no", "a->b": "not a->b", "reverse": "not b->a", "b->a": "not b->a"}
_ARROWS = {
    "↔": r"<[-=\u2013\u2014]+>|[↔⟷⇔]|\$?\\leftrightarrow\$?",
    "→": r"[-=\u2013\u2014\u2212]*>+|[→⟶⇒⟹➔➜➝➞➡⮕⇨⭢↦]|\$?\\(?:(?:long)?rightarrow|to)\b\$?",
    "←": r"<+[-=\u2013\u2014\u2212]*|[←⟵⇐⟸⬅⇦⭠]|\$?\\(?:long)?leftarrow\b\$?",
}
_VERB = (
    "(?:cause|affect|influence|drive|determine|change|increase|raise|decrease|reduce|lower|prevent|activate|inhibit)s?"
    "|leads? to|results? in|(?:is )?(?:a |the )?cause of|has an effect on"
)
_PASSIVE = "(?:caused|affected|influenced|driven|determined) by|depends? on|results? from|due to"
_STATEMENT = re.compile(rf"(.+?) (?:(?:does|do|is|are) )?(not |cannot )?(?:(→|{_VERB})|(←|{_PASSIVE})|↔) (.+)")
_HEDGE = re.compile(r"\b(?:(?:most |very )?(?:probably|likely)|possibly|perhaps|maybe|may|might|i (?:think|guess))\b")
_FILLER = re.compile(r"\b(?:direct(?:ly)?|definitely|certainly|clearly|surely|but|the|(?:it|there) is|they are)\b")
_CLAUSE_END = re.compile(r"[,;:.!()]| [-\u2013\u2014] ")
_REASON = re.compile(r"\b(?:because(?: of)?|since)\b")
_ANSWER_IN_REASON = re.compile(rf"\b(?:{_PHRASES['reverse']}|{_PHRASES['hidden']}|indirect(ly)?|both)\b")
_STRAY_SIGN = re.compile(r"[/\\=≠!~|✗✘❌\u00d7\u0338]|-$|^-")
PROBABILITY = re.compile(
    r"(?:\b(?:with )?(?:p|probability|confidence) ?[=:]? ?)?(?<![\w.])(\d{1,3}(?:[.,]\d+)? ?%|[01]?\.\d+|0,\d+)"
    r"(?!\w)(?: (?:sure|certain|confident))?"
)
_FIRST, _SECOND = "\ue000", "\ue001"
"""These stand for the two names, which may hold any punctuation."""


class Reading(NamedTuple):
    meaning: Meaning
    probability: float | None = None
    """If the answer itself states one, or hedges."""


def read_probability(text: str) -> float | None:
    """A number from 0 to 1, written like 0.8, 0,8 or 80%."""
    written = unformatted(text).replace(",", ".")
    number = as_number(written.removesuffix("%")) / (100 if written.endswith("%") else 1)
    return number if 0 <= number <= 1 else None


def unformatted(text: str) -> str:
    """Without Markdown's emphasis and escapes, surrounding quotes, or the apostrophe that marks a cell as text."""
    plain = re.sub(r"\*\*|`|\\(?=[_*|<>\[\]])|\ufe0f", "", html.unescape(text))
    return plain.strip().strip("*\"'\u201c\u201d\u2018\u2019").strip()


def has_arrow(text: str) -> bool:
    return bool(re.search("[-=]>|<[-=]|[→⟶⇒←⟵↔]", text))


def weighed(reading: Reading) -> Reading:
    """An arrow that is given a low probability is a denial of that arrow, as it is in a list of causes."""
    denial = _DENIALS.get(reading.meaning)
    low = reading.probability is not None and reading.probability < NAMED
    return Reading(denial, 1 - (reading.probability or 0)) if denial and low else reading


def read_answer(text: str, a: Subject, b: Subject, letters: bool = True) -> Reading | None:
    """The two columns may be called by their names or descriptions and, with `letters`, A and B."""
    squeezed = "".join(text.casefold().split()) * letters
    if verdict := next((verdict for verdict in VERDICTS if verdict == squeezed), None):
        return Reading(verdict)
    plain = folded(unformatted(text))
    by_letter = _read(plain, [{"a", "first"}, {"b", "second"}]) if letters else None
    words = [{token, *name_words(f"{x.name} {x.description}")} for token, x in ((_FIRST, a), (_SECOND, b))]
    named = _with_tokens(plain, a, b)
    by_name = None if by_letter and named == plain else _read(named, words)
    # Where the columns are themselves called B and A, the two readings differ.
    return None if by_letter and by_name and by_letter != by_name else by_letter or by_name


def _with_tokens(text: str, a: Subject, b: Subject) -> str:
    tokens = {
        folded(x.description): token for token, x in ((_FIRST, a), (_SECOND, b)) if a.description != b.description
    }
    tokens |= {folded(unformatted(x.name)): token for token, x in ((_FIRST, a), (_SECOND, b))}
    spellings = "|".join(map(re.escape, sorted(filter(None, tokens), key=len, reverse=True)))
    return re.sub(rf"(?<!\w)(?:{spellings})(?!\w)", lambda found: f" {tokens.get(found[0], '')} ", text)


def _read(text: str, words: Sequence[set[str]]) -> Reading | None:
    """`words` holds the words by which each of the two columns may be called.

    A reason is left unread, unless it may hold the answer, as in "no, because it is the other way round".
    """
    answer, *reasons = _REASON.split(text)
    whole = _read_clauses(",".join([answer, *reasons]), words)
    if whole or not reasons or any(map(_ANSWER_IN_REASON.search, reasons)):
        return whole
    return _read_clauses(answer, words)


def _read_clauses(text: str, words: Sequence[set[str]]) -> Reading | None:
    for arrow, pattern in _ARROWS.items():
        text = re.sub(pattern, f" {arrow} ", text)
    text = re.sub("n['\u2019]t", " not", re.sub("can['\u2019]t", "cannot", text))
    text = re.sub(r"\b(it|there)['\u2019]s", r"\1 is", text).replace("dont", "do not").replace("unlikely", "likely not")
    stated = [read_probability(number.replace(" ", "")) for number in PROBABILITY.findall(text)]
    clauses = [clause for part in _CLAUSE_END.split(PROBABILITY.sub(",", text)) if (clause := " ".join(part.split()))]
    meaning = _combined([_clause(clause, words) for clause in clauses])
    if meaning is None or None in stated or len(stated) > 1:
        return None
    return Reading(meaning, stated[0] if stated else HEDGED if _HEDGE.search(text) and meaning != "unsure" else None)


def _clause(clause: str, words: Sequence[set[str]]) -> Meaning | None:
    bare = " ".join(_FILLER.sub("", _HEDGE.sub("", clause)).split())
    for text in (clause, bare or ("yes" if re.search("ly$|^direct$", clause) else "")):
        if meaning := next((x for x, phrases in _PHRASES.items() if re.fullmatch(phrases, text)), None):
            return meaning
    if not (parts := _STATEMENT.fullmatch(re.sub("^(?:add|confirm|require) ", "", bare))):
        return None
    left, negated, active, passive, right = parts.groups()
    ends = _column(left, words), _column(right, words)
    if ends not in ((0, 1), (1, 0)):
        return None
    if not (active or passive):
        return None if negated else "hidden"
    if (ends == (0, 1)) == bool(active):
        return "not a->b" if negated else "a->b"
    return "not b->a" if negated else "b->a"


def _column(phrase: str, words: Sequence[set[str]]) -> int | None:
    """Which of the two columns has all of the phrase's words, if only one has."""
    said = {*name_words(phrase), *{_FIRST, _SECOND}.intersection(phrase)}
    fitting = [at for at, known in enumerate(words) if said and said <= known]
    negated = said & {"no", "not", "never"} or _STRAY_SIGN.search(phrase)  # as in "a -/-> b"
    return fitting[0] if len(fitting) == 1 and not negated else None


def _combined(meanings: Sequence[Meaning | None]) -> Meaning | None:
    """One meaning from those of an answer's clauses, as in "no, the other way round"."""
    match list(dict.fromkeys(meanings)):
        case [only]:
            return only
        case ["yes", "a->b" | "b->a" | "reverse" | "none" | "hidden" as rest]:
            return rest
        case ["no", "b->a" | "not a->b" | "reverse" | "none" | "hidden" as rest]:
            return rest
        case ["reverse" | "not a->b", "b->a"] | ["b->a", "yes"]:
            return "b->a"
        case ["not b->a", "a->b"] | ["a->b", "yes"]:
            return "a->b"
        case ["a->b", "reverse"] | ["a->b", "no", "reverse"]:
            return "b->a"
        case ["a->b", "no"]:
            return "not a->b"
        case ["b->a", "no"]:
            return "not b->a"
        case ["none", "hidden"]:
            return "hidden"
    return None
