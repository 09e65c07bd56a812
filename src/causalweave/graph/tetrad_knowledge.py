"""Reads knowledge in Tetrad's text format."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import translate
from functools import cache, partial
from itertools import chain, product
from typing import Any
from unicodedata import normalize

from causalweave.errors import InputError

MOST_PAIRS = 1_000_000
"""The limit on forbidden and required edges, once wildcards are expanded."""
_START = re.compile(r"(?im)^[^\S\n]*/knowledge(?P<comma>[^\S\n]+comma)?[^\S\n]*$")
_SECTION = re.compile(r"(?i)(addtemporal|forbiddirect|requiredirect|forbiddengroup|requiredgroup)|tierstructure( .*)?")
_TIER = re.compile(r"(?P<number>\d{1,9})(?P<flags>[*-]{0,2})(\s+(?P<names>.*))?")
_WORDS = {False: re.compile(r'"[^"]+"(?!\S)|\S+'), True: re.compile(r'"[^"]+"|[^,\s](?:[^,]*[^,\s])?')}
"""The names on a line, by whether commas stand between them."""


class _Tiers(dict[int, list[str]]):
    """Tiers by number. A * after the number forbids edges within the tier, and a - those that skip the next tier."""

    def __init__(self) -> None:
        super().__init__()
        self.flags: dict[int, str] = {}

    def forbidden(self, backwards: bool) -> Iterator[tuple[list[str], list[str]]]:
        """Causes and effects with no edge between them. With `backwards`, those into an earlier tier too."""
        for own in sorted(self) if backwards else sorted(x for x in self if self.flags[x]):
            within, only_next = "*" in self.flags[own], "-" in self.flags[own]
            barred = (
                x
                for x in sorted(self)
                if (backwards and x < own) or (within and x == own) or (only_next and x > own + 1)
            )
            yield self[own], [name for other in barred for name in self[other]]


def is_tetrad(text: str) -> bool:
    return bool(_START.search(text))


def parse_tetrad(text: str, columns: Sequence[str]) -> dict[str, Any]:
    """The keys of a knowledge file. Further tier structures, which `Knowledge` lacks, become forbidden edges."""
    matches = cache(partial(_matching_columns, columns={column: _normalised(column) for column in columns}))
    commas = any(start["comma"] for start in _START.finditer(text))
    edges: dict[str, list[tuple[str, str]]] = {"forbidden": [], "required": []}
    structures, section, causes = [_Tiers()], "", None

    def words(line: str) -> list[str]:
        if not commas and ('"' not in line or {*line.split()} <= {*columns}):
            return line.split()
        return [
            x[1:-1] if len(x) > 2 and x[0] == x[-1] == '"' and x not in columns else x
            for x in _WORDS[commas].findall(line)
        ]

    def named(line: str, before: int = 0) -> list[str]:
        found = list(map(matches, words(line)))
        _check_count(before + sum(map(len, found)))
        return list(chain.from_iterable(found))

    def add(kind: str, sources: Sequence[str], targets: Sequence[str], loops: bool = False) -> None:
        _check_count(sum(map(len, edges.values())) + len(sources) * len(targets))
        edges[kind] += [(a, b) for a, b in product(sources, targets) if a != b or loops]

    for number, line in _lines(text):
        kind = "required" if section.startswith("require") else "forbidden"
        if (heading := _SECTION.fullmatch(line)) and causes is None:
            section = (heading[1] or "tierstructure").casefold()
            structures += [_Tiers()] * (section == "tierstructure")
        elif section in ("addtemporal", "tierstructure") and (tier := _TIER.fullmatch(line)):
            tiers, at = structures[0 if section == "addtemporal" else -1], int(tier["number"])
            tiers.setdefault(at, []).extend(named(tier["names"] or "", sum(map(len, tiers.values()))))
            tiers.flags[at] = tiers.flags.get(at, "") + tier["flags"]
        elif section.endswith("direct") and len(pair := words(line)) == 2:
            add(kind, matches(pair[0]), matches(pair[1]), loops="*" not in line)
        elif section.endswith("group") and not heading:
            if causes is not None:
                add(kind, causes, named(line))
            causes = named(line) if causes is None else None
        elif causes is None:
            raise InputError(
                f"Line {number} ({line[:80]!r}) is not understood. Under addtemporal write a tier's number "
                "and its columns; under forbiddirect and requiredirect write a cause and an effect. "
                "Put a name with a space in quotes, or write the space as a full stop."
            )
        else:
            break
    if causes is not None:
        raise InputError(f"Under {section}, the last line of causes has no line of effects below it.")
    for at, tiers in enumerate(structures):
        for sources, targets in tiers.forbidden(backwards=at > 0):
            add("forbidden", sources, targets)
    return {"tiers": [structures[0][number] for number in sorted(structures[0])], **edges}


def _lines(text: str) -> Iterable[tuple[int, str]]:
    lines = enumerate(map(str.strip, text.splitlines()), start=1)
    return ((number, line) for number, line in lines if line and not line.startswith("//") and not _START.match(line))


def _normalised(name: str) -> str:
    """The name without invisible differences: in spacing, or in how an accent is encoded."""
    return normalize("NFC", " ".join(name.split()))


def _check_count(count: int) -> None:
    if count > MOST_PAIRS:
        raise InputError(f"The * wildcards expand to more than {MOST_PAIRS:,} edges, the limit. Use tiers without a *.")


def _matching_columns(word: str, columns: Mapping[str, str]) -> list[str]:
    """The columns that a word names. A * matches any text and a full stop a space. Only a * can name several."""
    if word in columns or not {"*", "."} & set(word):
        return [word]
    wildcard = translate(re.sub(r"[\[?]", r"[\g<0>]", _normalised(word)).replace(".", "[. ]"))
    pattern = re.compile(wildcard, re.NOFLAG if "*" in word else re.IGNORECASE)
    found = [column for column, plain in columns.items() if pattern.match(plain)]
    return found if len(found) == 1 or (found and "*" in word) else [word]
