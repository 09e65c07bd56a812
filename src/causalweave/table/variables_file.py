"""What the user says about the columns: a description of each and, optionally, its type."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from causalweave.errors import InputError, listing, suggestion
from causalweave.spelling import respellings
from causalweave.table.readers.files import read_records, refuse_misspelt

TYPES = ("categorical", "continuous", "ignore")
_FIELDS = ("description", "type")
_CHECKED_NAMES = 200
"""So many unknown names are compared with the columns for misspellings, which is slow."""


@dataclass(frozen=True)
class Declaration:
    description: str = ""
    type: str = ""
    """One of TYPES, or empty to have it inferred."""


def read_declarations(source: Any, columns: Sequence[str]) -> tuple[dict[str, Declaration], list[str]]:
    """By column, from a file or frame of `name,description,type` or a mapping keyed by name; and any notices."""
    if source is None:
        return {}, []
    if isinstance(source, Mapping):
        records = list(map(_as_record, source.items()))
    else:
        records = list(read_records(source, ["name"], optional=_FIELDS))
    written = {record["name"] for _, record in records}
    respelt = {text: name for text, name in respellings(written, columns).items() if name not in written}
    declarations: dict[str, Declaration] = {}
    for place, record in records:
        _check_fields(place, record)
        name, declared = respelt.get(record["name"], record["name"]), _field(record, "type").casefold()
        if name in declarations:
            raise InputError(f"{place}: {name!r} is described twice. Keep one row.")
        if declared and declared not in TYPES:
            raise InputError(f"{place}: {declared!r} is not a type. {suggestion(declared, TYPES)}")
        declarations[name] = Declaration(_field(record, "description"), declared)
    origin = os.fspath(source) if isinstance(source, str | os.PathLike) else "variables"
    if not declarations and not isinstance(source, Mapping):
        return {}, [f"{origin} has no rows below its header, so it changed nothing."]
    return declarations, unknown_names(origin, declarations, columns)


def _field(record: Mapping[str, str], key: str) -> str:
    text = " ".join(record.get(key, "").split())
    return "" if text == "NA" else text  # as R writes an empty cell


def _check_fields(place: str, record: Mapping[str, str]) -> None:
    if not record.keys() & _FIELDS:
        raise InputError(f"{place}: there is no 'description' or 'type'. Add a column with that header.")
    if not record["name"]:
        raise InputError(f"{place}: the name is empty. Write a column's name there, or delete the row.")


def _as_record(item: tuple[Any, Any]) -> tuple[str, dict[str, str]]:
    name, value = item
    fields = value if isinstance(value, Mapping) else {"description": value}
    texts = {str(key): str(text or "") for key, text in fields.items()}
    refuse_misspelt(f"variables[{name!r}]", list(texts), _FIELDS)
    return f"variables[{name!r}]", texts | {"name": str(name).strip()}


def unknown_names(origin: str, named: Collection[str], columns: Sequence[str]) -> list[str]:
    """A notice for names that are not columns, so that one file can serve several cuts of a table.

    A name that is close to a column the file never mentions is a misspelling, and is refused.
    """
    known = set(columns)
    unknown = [name for name in named if name not in known]
    unmentioned = [column for column in columns if column not in named]
    for name in unknown[:_CHECKED_NAMES]:
        misspelt = get_close_matches(name.casefold(), [column.casefold() for column in unmentioned], cutoff=0.75)
        if misspelt or len(unknown) == len(named):
            raise InputError(f"{origin} names {name!r}, which is not a column. {suggestion(name, unmentioned)}")
    return [f"{origin} names {listing(unknown)}, not in the table; those rows were not used."] if unknown else []
