"""Numbers and names as the answers write them."""

from collections.abc import Iterator, Sequence

import numpy as np

from causalweave.errors import InputError
from causalweave.table.table import Column

_ABSURD = 100
"""In widths of a column's range."""


def number(value: float, signed: bool = False, digits: int = 3) -> str:
    """To so many significant digits, and whole numbers in full."""
    sign = "+" if signed and value else ""
    whole = 10**digits - 0.5 <= abs(value) < 1e15 or not value
    return f"{value + 0.0:{sign},.0f}" if whole else f"{value:{sign},.{digits}g}"


def percent(share: float) -> str:
    return "<1%" if 0 < share <= 0.005 else f"{share:.0%}"


def span(ends: Sequence[float]) -> str:
    """With up to seven digits, where fewer would make the two ends look the same."""
    digits = next((n for n in range(3, 8) if number(ends[0], digits=n) != number(ends[1], digits=n)), 3)
    return f"{number(ends[0], digits=digits)} to {number(ends[1], digits=digits)}"


def quantity(outcome: str, category: str | None) -> str:
    return f"the mean of {outcome}" if category is None else f"P({outcome} = {category})"


def shown(column: Column, value: float) -> str | float:
    """A category's label for its code, or the number."""
    return column.variable.categories[int(value)] if column.categorical else value


def level(value: str | float) -> str:
    return value if isinstance(value, str) else f"{value:.12g}"


def share(part: float) -> str:
    """A percentage that keeps a decimal while it is small."""
    return percent(part) if part >= 0.0995 or not part else "<0.1%" if part < 0.001 else f"{part:.1%}"


def beyond_the_data(column: Column, values: Sequence[float]) -> Iterator[str]:
    low, high = np.nanmin(column.values), np.nanmax(column.values)
    for value in () if column.categorical else values:
        if not low <= value <= high:
            yield (
                f"{level(value)} is outside the range of {column.variable.name!r} in the data, {span((low, high))}, "
                "so the answer is an extrapolation."
            )


def refuse_absurd(column: Column, values: Sequence[float]) -> None:
    """Refuse a value so far from the data that it can only be a slip."""
    low, high = np.nanmin(column.values), np.nanmax(column.values)
    for value in () if column.categorical or low == high else values:
        if max(low - value, value - high) > _ABSURD * (high - low):
            raise InputError(
                f"{level(value)} is far outside the range of {column.variable.name!r} in the data, "
                f"{span((low, high))}. The rows can say nothing about it. Check its unit."
            )
