"""Reads knowledge from TOML, JSON or Tetrad's text format, and writes it as TOML."""

import json
import os
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import tomli_w

from causalweave.decoding import decoded
from causalweave.errors import InputError, suggestion
from causalweave.graph.knowledge import Knowledge
from causalweave.graph.tetrad_knowledge import is_tetrad, parse_tetrad
from causalweave.spelling import respellings

MOST_BYTES = 5_000_000
_KEYS = ("tiers", "forbidden", "required", "confounded")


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
            stored = file.read(MOST_BYTES + 1)
    except (OSError, RuntimeError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise InputError(f"{path} could not be read ({reason}). Give the path of a text file.") from None
    if len(stored) > MOST_BYTES:
        raise InputError(
            f"{path} is over {MOST_BYTES // 10**6} MB, the limit for {what}. Check that it is the right file{advice}."
        )
    return decoded(stored)


def _match_spelling(columns: Sequence[str], knowledge: Knowledge) -> Knowledge:
    """Correct names that differ from a column only in letter case or spacing, if just one column can be meant."""
    lists = knowledge.to_dict()
    respelt = respellings({name for key in lists for names in lists[key] for name in names} - set(columns), columns)
    if not respelt:
        return knowledge
    return Knowledge(**{key: [[respelt.get(name, name) for name in names] for names in lists[key]] for key in lists})


def _parse(text: str, columns: Sequence[str]) -> dict[str, Any]:
    if is_tetrad(text):
        return parse_tetrad(text, columns)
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
