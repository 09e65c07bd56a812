"""A study's settings: the remembered ones, overridden by those given with a batch."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from causalweave.errors import InputError, suggestion
from causalweave.formatting import AND, model_specs
from causalweave.graph.knowledge import Knowledge
from causalweave.options import StudyOptions
from causalweave.table.candidates import read_candidates

_WITHHELD = "withheld"
"""The key that lists the settings that could not be stored, and so must be given each time."""
_ANSWERS = "answers"
"""The key of the digest of a `table:` model's file, which shows when the file has been edited."""
_FIXED = {
    "method": "a study keeps the method of its first batch.",
    "variables": "the study has copied its types and descriptions. Give another file to change them.",
}
_WHY_WITHHELD = {
    "model": "This study's model is a Python object, which cannot be stored. Pass it again as model.",
    "base_url": "This study's --base-url was not stored, since it may hold a secret. Give it again.",
}


def given_settings(values: Mapping[str, Any], unset: str | Sequence[str] | None) -> dict[str, Any]:
    """The settings that come with a batch: the values that are not None, and the default for each name in `unset`."""
    defaults = {option.name: option.default for option in fields(StudyOptions)}
    given = {name: values[name] for name in defaults if values.get(name) is not None}
    parts = unset if isinstance(unset, list | tuple | set | frozenset) else [] if unset is None else [unset]
    for word in dict.fromkeys(x.lstrip("-") for part in parts for x in str(part).replace(",", " ").split()):
        name = word.replace("-", "_")
        if name in _FIXED:
            raise InputError(f"--{word} cannot be unset: {_FIXED[name]}")
        if name not in defaults:
            known = [x.replace("_", "-") for x in defaults if x not in _FIXED]
            raise InputError(f"There is no setting {word!r} to unset. {suggestion(word, known)}")
        if values.get(name) is not None:
            raise InputError(f"--{word} is both given and unset. Leave out one of the two.")
        given[name] = defaults[name]
    return given


def merge_settings(remembered: Mapping[str, Any] | None, given: Mapping[str, Any]) -> StudyOptions:
    """The options for this batch, with the `confounders` file already read.

    A new kind of model does not inherit the earlier model's address.
    """
    earlier, given = dict(remembered or {}), dict(given)
    withheld = earlier.pop(_WITHHELD, ())
    if given.get("model") is not None and isinstance(model := StudyOptions(model=given["model"]).model, str):
        given["model"] = AND.join(map(_with_absolute_path, model_specs(model)))
    if "model" in given and given["model"] != earlier.get("model") and "base_url" not in given:
        new, old = ({y.partition(":")[0] for y in model_specs(str(x.get("model")))} for x in (given, earlier))
        if new - {"table"} != old - {"table"}:
            earlier["base_url"], withheld = None, ()
    for name in withheld:
        if name not in given:
            raise InputError(_WHY_WITHHELD[name])
    known = {option.name for option in fields(StudyOptions)}
    merged = {name: value for name, value in earlier.items() if name in known} | given
    if merged.get("confounders") is not None:
        merged["confounders"] = read_candidates(merged["confounders"]) or None
    options = StudyOptions(**merged)
    if remembered and options.method != earlier["method"]:
        raise InputError(
            f"This study uses {earlier['method']}, and keeps only what that method needs. "
            f"Leave out --method, or start another study for {options.method}."
        )
    return options


def to_remember(options: StudyOptions, knowledge: Knowledge) -> dict[str, Any]:
    """The settings as plain JSON. The knowledge and candidate confounders are copied, so their files may move."""
    kept = vars(options) | {
        "variables": None,
        "knowledge": knowledge.to_dict(),
        "confounders": options.confounders and [asdict(candidate) for candidate in options.confounders],
        "cache": options.cache and _absolute(options.cache),
        _ANSWERS: _digest(options.model),
    }
    address = urlsplit(options.base_url or "")
    secret = {
        "model": not isinstance(options.model, str | None),
        "base_url": "@" in address.netloc or bool(address.query or address.fragment),
    }
    withheld = [name for name, hidden in secret.items() if hidden]
    return kept | dict.fromkeys(withheld) | {_WITHHELD: withheld}


def changed_flags(before: Mapping[str, Any] | None, after: Mapping[str, Any]) -> tuple[str, ...]:
    """The flags that differ from the last batch's. One that an earlier release lacked counts as its default."""
    earlier = {**after, **{option.name: option.default for option in fields(StudyOptions)}, **(before or after)}
    changed = [name for name in after if name != _WITHHELD and earlier[name] != after[name]]
    return tuple(dict.fromkeys("--model" if name == _ANSWERS else f"--{name.replace('_', '-')}" for name in changed))


def answers_edited(before: Mapping[str, Any], after: Mapping[str, Any]) -> bool:
    return before[_ANSWERS] != after[_ANSWERS]


def _digest(model: object) -> str | None:
    specs = model_specs(model) if isinstance(model, str) else []
    files = [Path(spec.removeprefix("table:")) for spec in specs if spec.startswith("table:")]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest() if files else None


def _with_absolute_path(model: str) -> str:
    """The model with an absolute path, since a later batch may be added from another working folder."""
    kind, _, name = model.partition(":")
    on_disk = name and (kind == "table" or (kind == "local" and os.path.isdir(_absolute(name))))  # noqa: PTH112
    return f"{kind}:{_absolute(name)}" if on_disk else model


def _absolute(path: str | os.PathLike[str]) -> str:
    return os.path.abspath(os.path.expanduser(path))  # noqa: PTH100, PTH111 (pathlib raises on an unknown user)
