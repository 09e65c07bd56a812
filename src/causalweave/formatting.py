"""Numbers as the terminal, the report and `print` all write them."""

from collections.abc import Sequence
from pathlib import PureWindowsPath


def counted(number: int, noun: str, plural: str = "s") -> str:
    return f"{number:,} {noun}{plural * (number != 1)}"


def two_decimals(value: float | None) -> str:
    """Rounded down, so that 0.797 does not pass for the 0.8 that makes an arrow."""
    return "" if value is None else f"{_hundredths(value) / 100:.2f}"


def percent(probability: float | None) -> str:
    """Rounded down, as `two_decimals` is."""
    return "" if probability is None else f"{_hundredths(probability)}%"


def _hundredths(value: float) -> int:
    return int(value * 100 + 1e-9)


def first_few(items: Sequence[str], most: int, between: str = ", ") -> str:
    """The first few, and a count of the rest."""
    return between.join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def model_name(spec: str) -> str:
    """Without the folders of a file on this machine, since a page is passed around."""
    kind, _, rest = spec.partition(":")
    path = PureWindowsPath(rest)  # it knows both kinds of separator
    on_disk = kind == "table" or (kind == "local" and (path.anchor or rest.startswith(("~", "."))))
    return f"{kind}:{path.name}" if on_disk and path.name else spec
