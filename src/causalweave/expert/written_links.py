"""Reads links that are written one to a line, such as "smoking -> cancer (0.9)".

Prose also names the links that its writer rejects. So a line counts only if all of it is understood, or if it gives a
probability and goes on to explain.
"""

import re
from collections.abc import Callable, Collection

from causalweave.expert.question import Subject
from causalweave.expert.written_answers import PROBABILITY, Reading, has_arrow, read_answer, unformatted, weighed

_BULLET = re.compile(r"\s*(?:[-*+•]|\d+[.)])\s+")
_HEADING = re.compile(r"\s*(?:#.*|\*\*.*\*\*:?|.*:)\s*")
_REJECTION = re.compile(
    r"(?i)\b(?:no|not|non|never|reject\w*|exclu\w+|omit\w*|(?:rule|left|leave)d? out|drop\w*|remov\w+|discard\w*"
    r"|doubt\w*|dismiss\w*|spurious|wrong|false|indirect\w*|against|forbid\w*|im(?:possible|plausible)"
    r"|un(?:likely|sure|certain|clear|related))\b|n['\u2019]t"
)


def written_links(
    text: str, columns: Collection[str], column: Callable[[str], str]
) -> tuple[list[tuple[str, str, Reading]], list[int]]:
    """The links that were read, and the numbers of the lines that seem to state one and were not understood."""
    names = "|".join(map(re.escape, sorted(columns, key=len, reverse=True)))
    mention, readings, unread, rejected = re.compile(rf"(?i)(?<!\w)(?:{names})(?!\w)"), [], [], False
    for number, written in enumerate(text.split("\n"), start=1):
        line = unformatted(written[bullet.end() :] if (bullet := _BULLET.match(written)) else written)
        ends = [*dict.fromkeys(map(column, mention.findall(line)))]
        reading = _read_line(line, *map(Subject, ends[:2])) if len(ends) > 1 else None
        if reading and (not rejected or reading.meaning.startswith("no") or reading.probability is not None):
            readings.append((ends[0], ends[1], reading))
        elif len(ends) > 1 or (ends and has_arrow(line)):
            unread.append(number)
        elif _HEADING.fullmatch(written):
            rejected = bool(_REJECTION.search(mention.sub("", line)))
    return readings, unread


def _read_line(line: str, a: Subject, b: Subject) -> Reading | None:
    stated = [*PROBABILITY.finditer(line)]
    parts = [line, line[: stated[0].end()]] if len(stated) == 1 else [line]
    reading = next(filter(None, (read_answer(part, a, b, letters=False) for part in parts)), None)
    return reading and weighed(reading)
