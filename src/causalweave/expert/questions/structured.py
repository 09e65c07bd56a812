"""Finds JSON in a reply, through the fences, prose and slips that models put around it."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

_FENCE = re.compile(r"```(?:\w*\n|json)?(.*?)```", re.DOTALL)
_SLIPS = re.compile(r",(?=\s*[}\]])|(?<=[\s:])\+(?=\d)")
"""A trailing comma and a plus sign, which JSON does not allow."""
_MOST_OPENINGS = 100


def unfenced(text: str) -> str:
    fenced = _FENCE.findall(text)
    return (fenced[-1] if fenced else text).strip()


def json_values(text: str) -> Iterator[Any]:
    """The objects and lists in the text, the last one first. One inside another is not given again."""
    for written in (text, _SLIPS.sub("", text).replace("'", '"')):
        values, end = [], 0
        for opening in islice(re.finditer(r"[{\[]", written), _MOST_OPENINGS):
            if opening.start() >= end:
                try:
                    value, end = json.JSONDecoder().raw_decode(written, opening.start())
                except (ValueError, RecursionError):
                    continue
                values.append(value)
        yield from reversed(values)


def plain_keys(fields: dict[str, Any]) -> dict[str, Any]:
    return {re.sub(r"[\W_]", "", key.casefold()): value for key, value in fields.items()}


def words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold())).removeprefix("the ")
