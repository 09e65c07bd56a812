"""Reads the user's list of candidate hidden confounders (`--confounders`)."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

from causalweave.errors import InputError, listing
from causalweave.table.cells import EMPTY
from causalweave.table.non_data_rows import is_totals_label
from causalweave.table.numbers import read_numbers
from causalweave.table.readers.files import read_records

MOST_CANDIDATES = 1000


@dataclass(frozen=True)
class Candidate:
    """A possible hidden cause, with the mean and standard deviation of its prior if the user gave them."""

    name: str
    description: str = ""
    mean: float | None = None
    sd: float | None = None


def read_candidates(source: Any) -> tuple[Candidate, ...]:
    """Read a file of `name` and optionally `description`, `mean` and `sd`, or a list of names or of such records."""
    if isinstance(source, str | os.PathLike):
        records = _read_file(source)
    elif isinstance(source, list | tuple):
        listed = (item if isinstance(item, Mapping) else {"name": item} for item in source)
        records = [
            (f"confounders[{at}]", {key: "" if x is None else str(x).strip() for key, x in item.items()})
            for at, item in enumerate(listed)
        ]
    else:
        raise InputError(f"confounders must be a path or a list of names, not {type(source).__name__}.")
    if len(records) > MOST_CANDIDATES:
        raise InputError(
            f"{records[MOST_CANDIDATES][0]}: the limit is {MOST_CANDIDATES:,} candidates. Keep the likeliest."
        )
    candidates: dict[str, Candidate] = {}
    for place, record in records:
        if not (name := normalize("NFC", record.get("name", ""))) or name in candidates:
            raise InputError(f"{place}: the name is empty or was given before. Give each candidate once.")
        candidates[name] = Candidate(name, " ".join(record.get("description", "").split()), *_prior(place, record))
    return tuple(candidates.values())


def _read_file(path: str | os.PathLike[str]) -> list[tuple[str, dict[str, str]]]:
    records = list(read_records(path, ["name"], fewest_columns=1, optional=("description", "mean", "sd")))
    if not records:
        raise InputError(f"{path} names no candidate. Put each on a row of its own, below the header.")
    place, last = records[-1]
    if is_totals_label(last["name"]):
        raise InputError(f"{place} ({last['name']!r}) looks like totals. Delete that row.")
    return records


def _prior(place: str, record: Mapping[str, str]) -> tuple[float, float] | tuple[None, None]:
    texts = [record.get(key, "") for key in ("mean", "sd")]
    if all(text.casefold() in EMPTY for text in texts):
        return None, None
    mean, sd = read_numbers(texts)
    if not (math.isfinite(mean) and 0 < sd < math.inf):
        raise InputError(
            f"{place}: give a number as the mean and a positive one as the sd, not {listing(texts)}, or leave both "
            "empty. Write numbers like -1234.5."
        )
    return mean, sd
