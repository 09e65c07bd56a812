"""Counts, probabilities, prices and lists, written the same way in every message and view, and numbers read back."""

import json
import math
import re
from collections.abc import Sequence
from pathlib import PureWindowsPath
from typing import Any

AND = " + "
"""It joins the `--model` values of several experts into one."""
_LONGEST_INDENTED = 2_000_000


def counted(number: int, noun: str, plural: str = "s") -> str:
    """Such as "1 row", "2,000 rows" or, with the ending given, "2 batches"."""
    return f"{number:,} {noun}{plural * (number != 1)}"


def two_decimals(value: float | None) -> str:
    """Rounded down, so that a direction of 0.797 is not shown as the 0.80 that makes an arrow. Empty for None."""
    return "" if value is None else f"{_hundredths(value) / 100:.2f}"


def percent(probability: float | None) -> str:
    """Rounded down, as `two_decimals` is. Empty for None."""
    return "" if probability is None else f"{_hundredths(probability)}%"


def _hundredths(value: float) -> int:
    return int(value * 100 + 1e-9)


def as_number(value: Any) -> float:
    """Text or a JSON value as a number, or NaN, which fails every check of a range."""
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def json_text(value: Any) -> str:
    """Indented, unless it is too long for a person to read. Indenting takes Python several times as long."""
    compact = json.dumps(value)
    return compact if len(compact) > _LONGEST_INDENTED else json.dumps(value, indent=1)


def dollars(cost: float | None) -> str:
    """A small price is never rounded to nothing."""
    if cost is None:
        return "unknown"
    if 0 < cost < 0.0001:
        return "under $0.0001"
    return f"${cost:.4f}" if 0 < cost < 1 else f"${cost:,.2f}"


def first_few(items: Sequence[str], most: int, between: str = ", ") -> str:
    """At most `most` items, and a count of the rest."""
    return between.join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def model_specs(joined: str) -> list[str]:
    """The `--model` values that `AND` has joined. A file's name may have a plus sign of its own."""
    return re.split(rf"{re.escape(AND)}(?=[a-z-]{{2,}}:|local(?:$| ))", joined)


def model_name(spec: str) -> str:
    """A `--model` value without the folders of a local path, which should not appear in a report that is shared."""
    return AND.join(map(_without_folders, model_specs(spec)))


def _without_folders(spec: str) -> str:
    kind, _, rest = spec.partition(":")
    path = PureWindowsPath(rest)  # it knows both kinds of separator
    on_disk = kind == "table" or (kind == "local" and (path.anchor or rest.startswith(("~", "."))))
    return f"{kind}:{path.name}" if on_disk and path.name else spec
