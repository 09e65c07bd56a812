"""What the user says about the columns: a description of each and, optionally, its type."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from causalweave.errors import InputError, listing, suggestion
from causalweave.table.files import read_records

TYPES = ("categorical", "continuous", "ignore")


@dataclass(frozen=True)
class Declaration:
    description: str = ""
    type: str = ""
    """One of TYPES, or empty to have it inferred."""


def read_declarations(source: Any) -> dict[str, Declaration]:
    """From a file or frame of `name,description,type`, or from a mapping keyed by name."""
    if source is None:
        return {}
    records = map(_as_record, source.items()) if isinstance(source, Mapping) else read_records(source, ["name"])
    declarations: dict[str, Declaration] = {}
    for place, record in records:
        name, declared = record["name"], record.get("type", "").casefold()
        if not record.keys() & {"description", "type"}:
            raise InputError(f"{place}: there is no 'description' or 'type'. Add a column with that header.")
        if name in declarations:
            raise InputError(f"{place}: {name!r} is described twice. Keep one row.")
        if declared and declared not in TYPES:
            raise InputError(f"{place}: {declared!r} is not a type. {suggestion(declared, TYPES)}")
        declarations[name] = Declaration(" ".join(record.get("description", "").split()), declared)
    return declarations


def _as_record(item: tuple[Any, Any]) -> tuple[str, dict[str, str]]:
    name, value = item
    fields = value if isinstance(value, Mapping) else {"description": value}
    return f"variables[{name!r}]", {key: str(text or "") for key, text in fields.items()} | {"name": str(name)}


def unknown_names(origin: str, named: Collection[str], columns: Sequence[str]) -> list[str]:
    """A notice for names that are not columns, so that one file can serve several cuts of a table.

    A name that is close to a column the file never mentions is a misspelling, and is refused.
    """
    unknown = [name for name in named if name not in columns]
    unmentioned = [column for column in columns if column not in named]
    for name in unknown:
        misspelt = get_close_matches(name.casefold(), [column.casefold() for column in unmentioned], cutoff=0.75)
        if misspelt or len(unknown) == len(named):
            raise InputError(f"{origin} names {name!r}, which is not a column. {suggestion(name, unmentioned)}")
    return [f"{origin} names {listing(unknown)}, not in the table; those rows were not used."] if unknown else []
