"""The one prompt that a user pastes into a chat assistant, and the lists of causes in its reply.

Each column gets a list of its own, which a closing brace ends. So a reply grows with the edges and not with the pairs,
and one that is cut short shows which columns it never reached.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from causalweave.errors import InputError
from causalweave.expert.prompts import ROLE, named, quote, shuffled
from causalweave.expert.question import Subject
from causalweave.expert.written_answers import read_probability

OPENING = ROLE.partition(".")[0]
_EXAMPLES = ("FIRST COLUMN", "SECOND COLUMN", "THIRD COLUMN")
_TASK = """For each column, which of the other columns directly cause it?

- X directly causes Y if setting X to another value would change Y, even with all the other listed columns held fixed.
- Leave out a column that is linked to Y only through other listed columns, or only through a common cause.
- If influence runs both ways, name only the main direction.
- Give your probability for each cause: 0.9 if you would be right nine times in ten. Name every cause from 0.1 up.
- You have not seen the rows. Your answers will be tested against them, so say what you believe and no more."""
_FORM = f"""First think about what each column measures and how the system works. Then end your reply with one JSON \
object in a code block. It has a line for each of the {{count}} columns, with the names spelt exactly as above:

```json
{{{{
"{_EXAMPLES[0]}": {{{{"ONE OF ITS CAUSES": 0.9, "ANOTHER OF ITS CAUSES": 0.3}}}},
"{_EXAMPLES[1]}": {{{{}}}},
"{_EXAMPLES[2]}": null
}}}}
```

Write {{{{}}}} if no listed column causes it, and null only if you cannot even guess what the column means."""
_SERIES = "The rows follow each other in time. Count a cause that acts after a delay, but not a column's own past."
_UNITS = "The same units, such as people or firms, appear in several rows."

_STRING = r"""(?:"(?:[^"\\\n]|\\.){0,4000}+"|'(?:[^'\\\n]|\\.){0,4000}+')"""
_LIST = re.compile(
    rf"({_STRING})\s*+:\s*+(?:\{{((?:{_STRING}|[^{{}}\"'])*+)\}}|\[((?:{_STRING}|[\s,])*+)\]|(?:null|None)\b)"
)
_CAUSE = re.compile(rf"({_STRING})(?:\s*+:\s*+({_STRING}|[^,\n]*))?")
_BETWEEN_CAUSES = re.compile(r"(?:[\s,]|(?://|#).*)*+")
_PERCENTAGE = re.compile(r"[1-9]\d|100")


class CauseList(NamedTuple):
    effect: str
    causes: dict[str, float] | None
    """None where the assistant could not tell what the column means."""


def assistant_prompt(columns: Sequence[Subject], context: str, seed: int, series: bool, units: bool) -> str:
    """It holds names and descriptions, and nothing from the rows or the user's knowledge, which test the reply."""
    about = [*([f"The rows are: {quote(context)}"] if context else []), *[_SERIES] * series, *[_UNITS] * units]
    listed = [f"The table's {len(columns)} columns, in no particular order:", *map(named, shuffled(columns, seed))]
    parts = [ROLE, "\n".join(about), "\n".join(listed), _TASK, _FORM.format(count=len(columns))]
    return "\n\n".join(filter(None, parts)) + "\n"


def cause_lists(text: str, origin: str, is_column: Callable[[str], bool]) -> Iterator[CauseList]:
    """Each finished list in a reply, in order, with the names as they were written."""
    if '"' not in text:  # A word processor or a mail program has curled the quotes.
        text = re.sub("[\u201c\u201d]", '"', text)
    for found in _LIST.finditer(text):
        effect, body = _unquoted(found[1]), found[2] if found[3] is None else found[3]
        if effect in _EXAMPLES:
            continue
        stated = {_unquoted(name): number.strip() for name, number in _CAUSE.findall(body or "")}
        causes = {name: chance for name, number in stated.items() if (chance := _probability(number)) is not None}
        if len(causes) == len(stated) and _BETWEEN_CAUSES.fullmatch(_CAUSE.sub("", body or "")):
            yield CauseList(effect, None if body is None else causes)
        elif is_column(effect):
            line = text.count("\n", 0, found.start()) + 1
            raise InputError(
                f"{origin}, line {line}: the causes of {effect!r} are not understood. "
                'Write each name in quotes with a probability from 0 to 1, as in {"smoking": 0.9}. '
                "If the reply was cut short there and went on, join its two parts."
            )


def _probability(number: str) -> float | None:
    return read_probability(number + "%" * bool(_PERCENTAGE.fullmatch(number)) or "1")


def _unquoted(string: str) -> str:
    try:
        return json.loads(string)
    except ValueError:
        return string[1:-1]
