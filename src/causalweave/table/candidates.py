"""The user's candidates for hidden causes."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from causalweave.errors import InputError
from causalweave.table.files import read_records


@dataclass(frozen=True)
class Candidate:
    name: str
    description: str = ""
    mean: float | None = None
    sd: float | None = None


def read_candidates(source: Any) -> tuple[Candidate, ...]:
    """From a file of `name` and optionally `description`, `mean` and `sd`, or a list of names or of such records."""
    if isinstance(source, str | os.PathLike):
        records = list(read_records(source, ["name"], fewest_columns=1))
    elif isinstance(source, list | tuple):
        listed = (item if isinstance(item, Mapping) else {"name": item} for item in source)
        records = [
            (f"confounders[{at}]", {key: "" if x is None else str(x).strip() for key, x in item.items()})
            for at, item in enumerate(listed)
        ]
    else:
        raise InputError(f"confounders must be a path or a list of names, not {type(source).__name__}.")
    candidates: dict[str, Candidate] = {}
    for place, record in records:
        if not (name := record.get("name")) or name in candidates:
            raise InputError(f"{place}: the name is empty or was given before. Give each candidate once.")
        candidates[name] = Candidate(name, " ".join(record.get("description", "").split()), *_prior(place, record))
    return tuple(candidates.values())


def _prior(place: str, record: Mapping[str, str]) -> tuple[float, float] | tuple[None, None]:
    texts = [record.get(key, "") for key in ("mean", "sd")]
    if not any(texts):
        return None, None
    try:
        mean, sd = (float(text.replace(",", ".")) for text in texts)
    except ValueError:
        mean = sd = math.nan
    if not (math.isfinite(mean) and 0 < sd < math.inf):
        raise InputError(f"{place}: give a number as the mean and a positive one as the sd, or leave both empty.")
    return mean, sd
