"""Asks for a list of columns with a probability for each, and reads it. A list that is partly unclear is unread."""

import re
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

from causalweave.expert.question import Subject
from causalweave.expert.replies import json_values, plain_keys, unfenced, words

_LEAST = 0.1
"""A column less likely than this need not be named, so an unknown name with less can be passed over."""
_NAME_KEYS = ("label", "column", "name", "variable", "cause", "effect", "id")
_PROBABILITY_KEYS = ("probability", "prob", "p", "confidence")
_NOTHING = re.compile(
    r"((answer|causes|effects|columns) )?(none( of (them|these( columns)?))?|no (direct )?(causes|effects))"
)
_WHOLE = re.compile(r"{[^{}]*}|\[.*\]", re.DOTALL)
_LINE = re.compile(r"(?:[-*] |\d+[.)] )?(.{1,200}?)(?:[*\s]*[:=(][*\s]*([\d.]+ ?%?)[*)]*)?\.?")


def numbered(shown: Sequence[Subject], *also: Subject) -> dict[str, Subject]:
    """Labels V1, V2 and so on, with more Vs if a column has such a name, since a reply may use either."""
    names = {words(subject.name) for subject in (*shown, *also)}
    prefix = next(x for x in ("V" * n for n in count(1)) if not any(re.fullmatch(rf"{x.lower()}\d+", y) for y in names))
    return {f"{prefix}{number}": subject for number, subject in enumerate(shown, start=1)}


def list_form(key: str) -> str:
    return (
        f'Reply with one JSON object and nothing else, in this form: {{"{key}": {{"LABEL": PROBABILITY, ...}}}}. '
        f"Give the label of each column to which you give a probability of {_LEAST} or more, and your probability for "
        "it. Leave the inner object empty if there is no such column."
    )


def read_columns(
    text: str, key: str, shown: Mapping[str, Subject], asked: Subject | None = None
) -> dict[str, float] | None:
    """The probability of each column named, by its name. A mention of the column that was `asked` about is skipped."""
    if (entries := _entries(text, key, shown)) is None:
        return None
    numbers: dict[str, float] = {}
    for written, stated in entries:
        column, number = _column(written, shown), _number(stated)
        itself = asked and _column(written, {"X": asked}) and not (column and column.name == written)
        if column is None and (itself or (number is not None and number < _LEAST)):
            continue
        if itself or column is None or number is None:
            return None
        numbers[column.name] = number
    if (top := max(numbers.values(), default=0)) <= 1:
        return numbers if numbers or not entries else None
    # Bare percentages are scaled down. Numbers up to 10 could as well be ratings, and a mix of scales is unclear.
    percentages = top > 10 and not any(0 < number < 1 for number in numbers.values())
    return {name: number / 100 for name, number in numbers.items()} if percentages else None


def _entries(text: str, key: str, shown: Mapping[str, Subject]) -> list[tuple[Any, Any]] | None:
    """Each column as it is written, with its probability as it is written."""
    values, bare = list(json_values(text)), unfenced(text)
    for value in values:
        if isinstance(value, dict) and isinstance(held := _field(value, (key, f"direct{key}", "answer")), dict | list):
            return _items(held)
    if bare in ("{}", "[]") or _NOTHING.fullmatch(words(bare)):
        return None if "none" in bare.casefold() and _column("none", shown) else []
    if values:  # Without a heading, a list may be only a part of the answer, or an aside.
        return _items(values[0]) or None if _WHOLE.fullmatch(bare) and all(x == values[0] for x in values) else None
    listed = re.sub(rf"^\W*(?:(?:the|direct) )*(?:{key}|answer)(?: of X)?(?: are)?\W*:", "", bare, flags=re.IGNORECASE)
    found = [_LINE.fullmatch(line.strip()) for line in re.split(r"[\n,]", listed.strip("{}[] \n")) if line.strip()]
    return [(x[1], x[2] or 1) for x in found if x] if found and all(found) else None


def _items(value: dict[str, Any] | list[Any]) -> list[tuple[Any, Any]]:
    if isinstance(value, dict):
        return [(key, _field(x, _PROBABILITY_KEYS) if isinstance(x, dict) else x) for key, x in value.items()]
    items: list[tuple[Any, Any]] = []
    for item in value:
        if isinstance(item, dict) and isinstance(name := _field(item, _NAME_KEYS), str):
            items.append((name, _field(item, _PROBABILITY_KEYS) if len(item) > 1 else 1))
        elif isinstance(item, dict):
            items += _items(item)
        else:
            items.append((item[0], item[1]) if isinstance(item, list) and len(item) == 2 else (item, 1))
    return items


def _field(record: dict[str, Any], keys: Sequence[str]) -> Any:
    fields = plain_keys(record)
    return next((fields[key] for key in keys if key in fields), None)


def _column(written: Any, shown: Mapping[str, Subject]) -> Subject | None:
    """The one column that fits, by its exact name or else by its label, name or description in any case."""
    if exact := [x for x in shown.values() if x.name == written]:
        return exact[0]
    if not isinstance(written, str) or not (said := words(written)):
        return None
    fitting = [x for label, x in shown.items() if said in (label.lower(), words(x.name), words(f"{label} {x.name}"))]
    fitting = fitting or [x for x in shown.values() if said == words(x.description)]
    return fitting[0] if len(fitting) == 1 else None


def _number(stated: Any) -> float | None:
    try:
        number = float(stated[:-1]) / 100 if isinstance(stated, str) and stated.endswith("%") else float(stated)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if 0 <= number <= 100 else None
