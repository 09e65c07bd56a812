"""What the page needs to save a reader's corrections as knowledge, and to write the command that applies them."""

import re
from collections.abc import Iterator
from dataclasses import fields
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

from causalweave.formatting import model_specs
from causalweave.options import Options, StudyOptions
from causalweave.result.result import Result

_FILE_OPTIONS = {"variables": "Variables file", "interventions": "Interventions file", "confounders": "Hidden causes"}
_NEED_ADDRESS = ("server", "vllm", "llama-server", "azure")


class Word(NamedTuple):
    """One word of a command: fixed `text`, then a `file` that the reader may edit if it has a `label`."""

    text: str = ""
    file: str = ""
    label: str = ""


def rerun(result: Result) -> dict[str, Any]:
    """The knowledge so far, the name of the file to save, the command as words, and what to know about it."""
    earlier = re.search(r"corrections(?:-(\d{1,4}))?\.toml$", str(result.options.get("knowledge")))
    suffix = f"-{int(earlier[1] or 1) + 1}" if earlier else ""
    # Each table's files have names of their own, so that correcting one graph replaces nothing of another's.
    stem = re.sub(r"\W+", "-", PureWindowsPath(result.table or "").stem).strip("-")[:40]
    prefix = f"{stem or ('study' if result.batches else 'graph')}-"
    name = f"{prefix}corrections{suffix}.toml"
    ending = [*_flags(result), *map(Word, ("--knowledge", name, "--out", f"{prefix}corrected{suffix}"))]
    program = Word("causalweave")
    if result.batches:
        study, batch = Word("", "STUDY", "The study's folder"), Word("", result.batches[-1].name, "The last batch")
        command = [program, Word("update"), study, batch, Word("--redo"), *ending]
    else:
        command = [program, Word("discover"), Word("", _shareable(result.table or "TABLE.csv"), "Table"), *ending]
    return {"knowledge": vars(result.knowledge), "file": name, "command": command, "notes": list(_notes(result))}


def _flags(result: Result) -> Iterator[Word]:
    """The run's options that are not defaults. A study remembers all but those that came with the last batch."""
    options = dict(result.options)
    if result.series:  # the knowledge may name a lagged column, which must exist again
        options["lags"] = result.series.lags
    later_batch = len(result.batches) > 1
    for option in fields(StudyOptions if result.batches else Options):
        flag, value = f"--{option.name.replace('_', '-')}", options.get(option.name, option.default)
        wanted = flag in result.batches[-1].settings if later_batch else value != option.default
        if option.name == "knowledge" or not option.metadata["stored"] or not wanted:
            continue
        if value is None or value is False:
            yield from [] if option.name == "model" and result.expert else [Word("--unset"), Word(flag[2:])]
        elif value is True:
            yield Word(flag)
        else:
            for one in model_specs(value) if option.name == "model" else [value]:
                yield from (Word(flag), _value(option.name, str(one)))


def _value(option: str, value: str) -> Word:
    kind, colon, path = value.partition(":")
    if option == "model" and path and (kind == "table" or (kind == "local" and _shareable(path) != path)):
        label = f"The answers in {PureWindowsPath(path).name}" if kind == "table" else "The model's folder"
        return Word(kind + colon, _shareable(path), label)
    return Word("", _shareable(value), _FILE_OPTIONS[option]) if option in _FILE_OPTIONS else Word(value)


def _shareable(path: str) -> str:
    """A path as it was typed, unless it would show the folders of the analyst's machine."""
    parsed = PureWindowsPath(path)  # it knows both kinds of separator
    return parsed.name if parsed.anchor or path.startswith("~") else path


def _notes(result: Result) -> Iterator[str]:
    if result.batches:
        yield (
            "This analyses the last batch again, so have its file at hand. "
            "Or give the same --knowledge with the next batch."
        )
    model = result.options.get("model")
    if (result.expert and model is None) or not (result.table or result.batches):
        yield "If the graph was found from Python, repeat that call with the saved file as its knowledge."
    if isinstance(model, str) and any(x.partition(":")[0] in _NEED_ADDRESS for x in model_specs(model)):
        yield "Add the model's address with --base-url, which a result never stores."
