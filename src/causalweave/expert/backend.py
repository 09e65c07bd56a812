"""The interface to a model, which takes requests and returns raw replies, and the record of what those cost."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

Json: TypeAlias = dict[str, Any]
Deliver: TypeAlias = Callable[[int, Json], None]


@dataclass(frozen=True)
class Usage:
    """Calls, tokens and money. A reply from the cache uses none."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    dollars: float = 0.0
    """The cost of the calls whose price is known."""
    unpriced: int = 0
    """The number of calls whose price is unknown."""

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: value + vars(other)[name] for name, value in vars(self).items()})

    def __sub__(self, other: "Usage") -> "Usage":
        return Usage(**{name: value - vars(other)[name] for name, value in vars(self).items()})

    @property
    def cost(self) -> float | None:
        """In US dollars, or None if any call's price is unknown."""
        return None if self.unpriced else round(self.dollars, 8)


class Backend(Protocol):
    identity: object
    """A JSON value that tells this endpoint and model from any other. It is part of every cache key."""
    usage: Usage
    """The total so far. A failed request adds what it was billed, but is not a call."""

    def send(self, requests: Sequence[Json], deliver: Deliver) -> None:
        """Deliver each reply, with its request's position, the moment it arrives."""
