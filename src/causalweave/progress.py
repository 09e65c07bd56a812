"""The callback through which slow work reports its progress. The library never prints."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, int, int | None], None]
"""Called with a stage's name, the steps done, and the steps in all (None when not known)."""


def silent(stage: str, done: int, total: int | None) -> None:
    """The default `Progress`, which reports nothing."""
