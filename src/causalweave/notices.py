"""Warnings that later steps can act on without reading their words."""

from collections.abc import Iterable
from typing import Self

HIDDEN_FACTORS = "hidden_factors"
"""The kind of notice whose columns have hidden factors behind them."""


class Notice(str):
    """A warning's sentence, with its kind and the columns that it concerns.

    It is a `str`, so it goes wherever a warning does. Joining or formatting it gives plain text again.
    """

    kind: str
    """A short, stable name for what was noticed, such as "outlier"."""
    columns: tuple[str, ...]
    """A query about one of these columns repeats the warning."""

    def __new__(cls, text: str, kind: str = "", columns: Iterable[str] = ()) -> Self:
        notice = super().__new__(cls, text)
        notice.kind, notice.columns = kind, tuple(columns)
        return notice


def behind_factors(warnings: Iterable[str]) -> frozenset[str]:
    """The columns behind which discovery found hidden factors."""
    return frozenset(name for x in warnings if isinstance(x, Notice) and x.kind == HIDDEN_FACTORS for name in x.columns)


def notices_about(warnings: Iterable[str], columns: Iterable[str]) -> list[Notice]:
    """The warnings that concern any of these columns."""
    wanted = set(columns)
    return [warning for warning in warnings if isinstance(warning, Notice) and wanted.intersection(warning.columns)]
