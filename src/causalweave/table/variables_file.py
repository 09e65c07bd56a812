"""Reads the variables file, in which the user declares a description and a type for any column."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

from causalweave.errors import InputError, listing, suggestion
from causalweave.notices import Notice
from causalweave.output import from_cell
from causalweave.spelling import folded, respellings
from causalweave.table.notices import TableNotice
from causalweave.table.readers.files import read_records, refuse_misspelt
from causalweave.table.reading import Reading, as_source

TYPES = ("categorical", "ordinal", "continuous", "ignore")
_FIELDS = ("description", "type")
_HEADERS = {
    "name": (
        "variable",
        "variable name",
        "variable_name",
        "varname",
        "var",
        "column",
        "column name",
        "column_name",
        "field",
        "field name",
        "variable / field name",
    ),
    "description": ("label", "variable label", "variable_label", "field label", "meaning", "definition", "question"),
    "type": ("data type", "data_type", "dtype", "measure", "measurement level"),
}
"""What a codebook may call each header."""
_OTHER_TYPES = {
    "continuous": "numeric number float double real decimal scale interval ratio quantitative float32 float64 num dbl",
    "categorical": "binary boolean bool logical factor nominal category dichotomous dummy",
    "ordinal": "ordered likert",
    "ignore": "id identifier drop exclude skip",
    "": "int integer int32 int64 long byte count discrete string str text character chr varchar object date time",
}
"""What other programs call each type. The last say only how a column is stored, so its type is still inferred."""
_TYPE_OF = {word: kind for kind, words in _OTHER_TYPES.items() for word in words.split()}
_CHECKED_NAMES = 200
"""At most this many unknown names are checked for misspellings, since the comparison is slow."""


@dataclass(frozen=True)
class Declaration:
    description: str = ""
    type: str = ""
    """One of TYPES, or empty to have it inferred."""
    order: tuple[str, ...] = ()
    """An ordinal column's categories, lowest first, if the user listed them."""

    @property
    def categorical(self) -> bool:
        return self.type in ("categorical", "ordinal")


class Declarations(dict[str, Declaration]):
    """The declarations by column. A column that the user did not mention has an empty one."""

    def __missing__(self, name: str) -> Declaration:
        return Declaration()

    def described(self, descriptions: Mapping[str, str]) -> "Declarations":
        """With the data file's own descriptions where the user gave none."""
        own = {name: replace(self[name], description=self[name].description or x) for name, x in descriptions.items()}
        return Declarations(self | own)

    def not_ignored(self, header: Iterable[str]) -> list[str]:
        """The columns to read: those that have a name, and not the type ignore."""
        return [name for name in header if name and self[name].type != "ignore"]


def read_declarations(
    source: Any, columns: Sequence[str], reading: Reading | None = None
) -> tuple[Declarations, list[Notice]]:
    """Read a file or frame with the header `name,description,type,order`, or a mapping keyed by name.

    A file that is not Unicode is taken to have the encoding in the table's `reading`.
    """
    declarations = Declarations()
    if source is None:
        return declarations, []
    if isinstance(source, Mapping):
        records = list(map(_as_record, source.items()))
    else:
        file = as_source(source, earlier=Reading(encoding=reading.encoding if reading else None))
        records = [
            (
                place,
                {key: cell if key == "name" and cell in columns else from_cell(cell) for key, cell in record.items()},
            )
            for place, record in read_records(file, ["name"], optional=_FIELDS, synonyms=_HEADERS)
        ]
    written = {record["name"] for _, record in records}
    respelt = {text: name for text, name in respellings(written, columns).items() if name not in written}
    for place, record in records:
        _check_fields(place, record)
        name, declared = respelt.get(record["name"], record["name"]), folded(_field(record, "type"))
        declared = _TYPE_OF.get(declared, declared)
        if name in declarations:
            raise InputError(f"{place}: {name!r} is described twice. Keep one row.")
        if declared and declared not in TYPES:
            raise InputError(f"{place}: {declared!r} is not a type. {suggestion(declared, TYPES)}")
        declarations[name] = Declaration(_field(record, "description"), declared, _order(place, record, declared))
    origin = os.fspath(source) if isinstance(source, str | os.PathLike) else "variables"
    if not declarations and not isinstance(source, Mapping):
        return declarations, [TableNotice.NO_DECLARATIONS.of(origin=origin)]
    return declarations, unknown_names(origin, declarations, columns)


def _field(record: Mapping[str, str], key: str) -> str:
    text = " ".join(record.get(key, "").split())
    return "" if text == "NA" else text  # as R writes an empty cell


def _order(place: str, record: Mapping[str, str], declared: str) -> tuple[str, ...]:
    """Other types ignore the field, which a codebook may have for the order of its questions."""
    if declared != "ordinal" or not (text := _field(record, "order")):
        return ()
    mark = next((mark for mark in ("|", ";", " < ", ",") if mark in text), "<")
    order = tuple(filter(None, map(str.strip, text.split(mark))))
    if len(set(order)) < len(order):
        raise InputError(f"{place}: the order names a category twice. List each once, like low | medium | high.")
    return order if len(order) > 1 else ()


def _check_fields(place: str, record: Mapping[str, str]) -> None:
    if not record.keys() & _FIELDS:
        raise InputError(f"{place}: there is no 'description' or 'type'. Add a column with that header.")
    if not record["name"]:
        raise InputError(f"{place}: the name is empty. Write a column's name there, or delete the row.")


def _as_record(item: tuple[Any, Any]) -> tuple[str, dict[str, str]]:
    name, value = item
    fields = value if isinstance(value, Mapping) else {"description": value}
    texts = {str(key): str(text or "") for key, text in fields.items()}
    if isinstance(order := fields.get("order"), list | tuple | range):
        texts |= {"order": "|".join(map(str, order)), "type": texts.get("type") or "ordinal"}
    refuse_misspelt(f"variables[{name!r}]", list(texts), _FIELDS)
    return f"variables[{name!r}]", texts | {"name": str(name).strip()}


def unknown_names(origin: str, named: Collection[str], columns: Sequence[str]) -> list[Notice]:
    """Names that are not columns get only a warning, so that one file can serve several subsets of a table.

    A name that is close to a column the file never mentions is a misspelling, and is refused.
    """
    known = set(columns)
    unknown = [name for name in named if name not in known]
    unmentioned = [column for column in columns if column not in named]
    for name in unknown[:_CHECKED_NAMES]:
        misspelt = get_close_matches(name.casefold(), [column.casefold() for column in unmentioned], cutoff=0.75)
        if misspelt or len(unknown) == len(named):
            raise InputError(f"{origin} names {name!r}, which is not a column. {suggestion(name, unmentioned)}")
    return [TableNotice.UNKNOWN_NAMES.of(origin=origin, names=listing(unknown))] if unknown else []
