"""Reads knowledge from TOML, JSON or Tetrad's text format, and writes it as TOML."""

import io
import json
import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from fnmatch import translate
from functools import cache, partial
from itertools import permutations, product
from pathlib import Path
from typing import Any
from unicodedata import normalize

import tomli_w

from causalweave.errors import InputError, suggestion
from causalweave.graph.knowledge import Knowledge
from causalweave.spelling import respellings

MOST_BYTES = 5_000_000
MOST_PAIRS = 1_000_000
"""The limit on forbidden and required edges, once wildcards are expanded."""
_KEYS = ("tiers", "forbidden", "required", "confounded")
_SECTIONS = {"addtemporal": "tiers", "forbiddirect": "forbidden", "requiredirect": "required"}


def load_knowledge(source: object, columns: Sequence[str]) -> Knowledge:
    """Knowledge from a file, a mapping or a `Knowledge`, checked against the table's columns."""
    if isinstance(source, str | os.PathLike):
        text = read_text(source, "knowledge", ", and write tiers in place of long lists of forbidden edges")
        try:
            return load_knowledge(_parse(text, columns), columns)
        except InputError as error:
            raise InputError(f"{source}: {error}") from None
    if isinstance(source, Mapping):
        for key in source:
            if key not in _KEYS:
                raise InputError(f"The knowledge has no setting {key!r}. {suggestion(str(key), _KEYS)}")
        source = Knowledge(**source)
    if source is None:
        return Knowledge()
    if not isinstance(source, Knowledge):
        raise InputError(f"knowledge must be a path, a dict or a Knowledge, not {type(source).__name__}.")
    knowledge = _match_spelling(columns, source)
    knowledge.check_names(columns)
    return knowledge


def as_toml(knowledge: Knowledge) -> str:
    return tomli_w.dumps({key: lists for key, lists in knowledge.to_dict().items() if lists})


def read_text(path: str | os.PathLike[str], what: str, advice: str = "") -> str:
    """A small text file. `what` it holds and the `advice` go into the message about one that is too large."""
    try:
        with Path(path).expanduser().open("rb") as file:
            text = io.TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4])).read(MOST_BYTES + 1)
    except (OSError, RuntimeError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise InputError(f"{path} could not be read ({reason}). Give the path of a UTF-8 text file.") from None
    if len(text) > MOST_BYTES:
        raise InputError(
            f"{path} is over {MOST_BYTES // 10**6} MB, the limit for {what}. Check that it is the right file{advice}."
        )
    return text


def _normalised(name: str) -> str:
    """The name without invisible differences: in spacing, or in how an accent is encoded."""
    return normalize("NFC", " ".join(name.split()))


def _match_spelling(columns: Sequence[str], knowledge: Knowledge) -> Knowledge:
    """Correct names that differ from a column only in letter case or spacing, if just one column can be meant."""
    lists = knowledge.to_dict()
    respelt = respellings({name for key in lists for names in lists[key] for name in names} - set(columns), columns)
    if not respelt:
        return knowledge
    return Knowledge(**{key: [[respelt.get(name, name) for name in names] for names in lists[key]] for key in lists})


def _parse(text: str, columns: Sequence[str]) -> dict[str, Any]:
    if any(line.strip().casefold() == "/knowledge" for line in text.splitlines()):
        return _parse_tetrad(text, columns)
    if text.lstrip().startswith("{"):
        try:
            return json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f'Not valid JSON: {error}. Write it as {{"required": [["cause", "effect"]]}}.') from None
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f'Not valid TOML: {error}. Write lines such as required = [["cause", "effect"]], '
            "or start with /knowledge for Tetrad's format."
        ) from None


def _parse_tetrad(text: str, columns: Sequence[str]) -> dict[str, Any]:
    tiers: dict[int, list[str]] = {}
    edges: dict[str, list[tuple[str, ...]]] = {"forbidden": [], "required": []}
    starred: set[int] = set()  # tiers with no edges within them
    section, matches = (
        None,
        cache(partial(_matching_columns, columns={column: _normalised(column) for column in columns})),
    )
    for number, line in enumerate(text.splitlines(), start=1):
        words = line.split()
        if not words or words[0].startswith("//") or words[0].casefold() == "/knowledge":
            continue
        if len(words) == 1 and words[0].casefold() in _SECTIONS:
            section = _SECTIONS[words[0].casefold()]
        elif section == "tiers" and re.fullmatch(r"\d{1,9}\*?", words[0]):
            tier = int(words[0].removesuffix("*"))
            _check_count(sum(map(len, [*tiers.values(), *map(matches, words[1:])])))
            tiers.setdefault(tier, []).extend(name for word in words[1:] for name in matches(word))
            if words[0].endswith("*"):
                starred.add(tier)
        elif section in edges and len(words) == 2:
            causes, effects = map(matches, words)
            _check_count(sum(map(len, edges.values())) + len(causes) * len(effects))
            edges[section] += [(a, b) for a, b in product(causes, effects) if a != b or "*" not in line]
        else:
            raise InputError(
                f"Line {number} ({line.strip()[:80]!r}) is not understood. Under addtemporal write a tier's number "
                "and its columns; under forbiddirect and requiredirect write a cause and an effect. "
                "Write a space within a name as a full stop."
            )
    _check_count(sum(len(tiers[tier]) * (len(tiers[tier]) - 1) for tier in starred))
    edges["forbidden"] += [pair for tier in sorted(starred) for pair in permutations(tiers[tier], 2)]
    return {"tiers": [tiers[number] for number in sorted(tiers)], **edges}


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
