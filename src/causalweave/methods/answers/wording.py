"""Numbers and names as the answers write them."""

from collections.abc import Iterator, Sequence

import numpy as np

from causalweave.table.table import Column


def number(value: float, signed: bool = False) -> str:
    """Three significant digits, and whole numbers in full."""
    sign = "+" if signed and value else ""
    return f"{value + 0.0:{sign},.0f}" if 1000 <= abs(value) < 1e15 or not value else f"{value:{sign}.3g}"


def percent(share: float) -> str:
    return "<1%" if 0 < share <= 0.005 else f"{share:.0%}"


def span(ends: Sequence[float]) -> str:
    return f"{number(ends[0])} to {number(ends[1])}"


def quantity(outcome: str, category: str | None) -> str:
    return f"the mean of {outcome}" if category is None else f"P({outcome} = {category})"


def shown(column: Column, value: float) -> str | float:
    """A category's label for its code, or the number."""
    return column.variable.categories[int(value)] if column.categorical else value


def level(value: str | float) -> str:
    return value if isinstance(value, str) else f"{value:.12g}"


def beyond_the_data(column: Column, values: Sequence[float]) -> Iterator[str]:
    low, high = np.nanmin(column.values), np.nanmax(column.values)
    for value in () if column.categorical else values:
        if not low <= value <= high:
            yield (
                f"{level(value)} is outside the range of {column.variable.name!r} in the data, {span((low, high))}, "
                "so the answer is an extrapolation."
            )
