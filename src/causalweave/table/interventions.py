"""Reads `--interventions`: the columns that each experimental condition set."""

import json
import os
import reprlib
from collections.abc import Mapping
from pathlib import Path

from causalweave.errors import InputError, listing, suggestion
from causalweave.spelling import respellings
from causalweave.table.cells import label
from causalweave.table.conform import category_codes
from causalweave.table.table import Grouping, Table

_MOST_BYTES = 10**7
_SHAPE = 'It must map each condition to the columns that it set, as in {"control": [], "drug": ["dose"]}.'


def read_interventions(source: object, table: Table, conditions: Grouping) -> dict[str, tuple[str, ...]]:
    """The targets of each condition that a JSON file or a mapping lists, spelt as in the table."""
    if isinstance(source, str | os.PathLike):
        listed = _read(source)
        try:
            return read_interventions(listed, table, conditions)
        except InputError as error:
            raise InputError(f"{source}: {error}") from None
    if not isinstance(source, Mapping):
        raise InputError(f"--interventions holds {reprlib.repr(source)}. {_SHAPE}")
    written, targets = [label(key).strip() for key in source], {}
    for text, code, names in zip(written, category_codes(conditions.labels, written), source.values(), strict=True):
        if code < 0:
            raise InputError(
                f"The interventions name the condition {text[:200]!r}, which no row has in {conditions.name!r}. "
                f"{suggestion(text[:200], conditions.labels)}"
            )
        if conditions.labels[code] in targets:
            raise InputError(f"The interventions list the condition {conditions.labels[code]!r} twice. Keep one.")
        targets[conditions.labels[code]] = _columns(names, text, table)
    return targets


def _read(path: str | os.PathLike[str]) -> Mapping[str, object]:
    try:
        with Path(path).expanduser().open("rb") as file:
            listed = json.loads(file.read(_MOST_BYTES), object_pairs_hook=_without_repeats)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path} could not be read ({error.strerror}). Give the path of a JSON file.") from None
    except (ValueError, RuntimeError) as error:
        raise InputError(f"{path} is not JSON ({error}). {_SHAPE}") from None
    if not isinstance(listed, Mapping):
        raise InputError(f"{path} holds {reprlib.repr(listed)}. {_SHAPE}")
    return listed


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    found: dict[str, object] = {}
    for key, value in pairs:
        if key in found:
            raise InputError(f"The interventions list the condition {key[:200]!r} twice. Keep one.")
        found[key] = value
    return found


def _columns(given: object, condition: str, table: Table) -> tuple[str, ...]:
    """One name may stand alone, and null is no target."""
    given = [given] if isinstance(given, str) else () if given is None else given
    if not isinstance(given, list | tuple | set | frozenset) or not all(isinstance(x, str | int) for x in given):
        raise InputError(f"The interventions give {reprlib.repr(given)} for the condition {condition!r}. {_SHAPE}")
    respelt = respellings(map(str, given), [*table.names, *table.set_aside])
    names = sorted({respelt.get(name, name) for name in map(str, given)})
    if aside := [name for name in names if name in table.set_aside]:
        raise InputError(
            f"The interventions say that {condition!r} set {listing(aside)}, which is not a variable. "
            "Give it a type in the variables file, or take it off the list."
        )
    for name in names:
        if name not in table.names:
            raise InputError(
                f"The interventions say that {condition!r} set {name[:200]!r}, which is not a column. "
                f"{suggestion(name[:200], table.names)}"
            )
    return tuple(names)
