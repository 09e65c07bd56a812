"""The callback through which slow work reports its progress. The library never prints."""

import threading
from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, int, int | None], None]
"""Called with a stage's name, the steps done, and the steps in all (None when not known)."""

COMPILING = threading.Event()
"""Set while a kernel is being compiled, which only a first run does. A display may then say so."""


def silent(stage: str, done: int, total: int | None) -> None:
    """The default `Progress`, which reports nothing."""
