"""Knowledge as files: TOML, and for reading also Tetrad's text format."""

import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from itertools import permutations, product
from pathlib import Path
from typing import Any

import tomli_w

from causalweave.errors import InputError, suggestion
from causalweave.graph.knowledge import Knowledge

_KEYS = ("tiers", "forbidden", "required")
_SECTIONS = {"addtemporal": "tiers", "forbiddirect": "forbidden", "requiredirect": "required"}


def load_knowledge(source: object, columns: Sequence[str]) -> Knowledge:
    """Knowledge from a file, a mapping or the thing itself, checked against the table's columns."""
    if isinstance(source, str | os.PathLike):
        try:
            return load_knowledge(_parse(Path(source).expanduser().read_text("utf-8-sig"), columns), columns)
        except (OSError, RuntimeError, UnicodeDecodeError) as error:
            reason = getattr(error, "strerror", error)
            raise InputError(f"{source} could not be read ({reason}). Give the path of a UTF-8 text file.") from None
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
    source.check_names(columns)
    return source


def as_toml(knowledge: Knowledge) -> str:
    return tomli_w.dumps({key: lists for key, lists in knowledge.to_dict().items() if lists})


def _parse(text: str, columns: Sequence[str]) -> dict[str, Any]:
    if any(line.strip().casefold() == "/knowledge" for line in text.splitlines()):
        return _parse_tetrad(text, columns)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f'Not valid TOML: {error}. Write lines such as required = [["cause", "effect"]], '
            "or start with /knowledge for Tetrad's format."
        ) from None


def _parse_tetrad(text: str, columns: Sequence[str]) -> dict[str, Any]:
    tiers: dict[int, list[str]] = {}
    edges: dict[str, list[tuple[str, ...]]] = {"forbidden": [], "required": []}
    starred: set[int] = set()  # tiers with no edges within them
    section = None
    for number, line in enumerate(text.splitlines(), start=1):
        words = line.split()
        if not words or words[0].startswith("//") or words[0].casefold() == "/knowledge":
            continue
        if words[0].casefold() in _SECTIONS:
            section = _SECTIONS[words[0].casefold()]
        elif section == "tiers" and words[0].removesuffix("*").isdecimal():
            tier = int(words[0].removesuffix("*"))
            tiers.setdefault(tier, []).extend(name for word in words[1:] for name in _matches(word, columns))
            if words[0].endswith("*"):
                starred.add(tier)
        elif section in edges and len(words) == 2:
            pairs = product(*(_matches(word, columns) for word in words))
            edges[section] += [(a, b) for a, b in pairs if a != b or "*" not in line]
        else:
            raise InputError(
                f"Line {number} ({line.strip()!r}) is not understood. Under addtemporal write a tier's number "
                "and its columns; under forbiddirect and requiredirect write a cause and an effect. "
                "Write a space within a name as a full stop."
            )
    edges["forbidden"] += [pair for tier in sorted(starred) for pair in permutations(tiers[tier], 2)]
    return {"tiers": [tiers[number] for number in sorted(tiers)], **edges}


def _matches(word: str, columns: Sequence[str]) -> list[str]:
    """The columns that a word names, where * stands for any text and a full stop may stand for a space."""
    pattern = re.compile(re.escape(word).replace(r"\*", ".*").replace(r"\.", "[. ]"))
    return [column for column in columns if word not in columns and pattern.fullmatch(column)] or [word]
