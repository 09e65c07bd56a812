"""What a run's requests took: calls, tokens and money. Replies from the cache take none."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias


@dataclass(frozen=True)
class Usage:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    dollars: float = 0.0
    """Of the calls whose price is known."""
    unpriced: int = 0
    """The calls whose price is not."""

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: value + vars(other)[name] for name, value in vars(self).items()})

    def __sub__(self, other: "Usage") -> "Usage":
        return Usage(**{name: value - vars(other)[name] for name, value in vars(self).items()})

    @property
    def cost(self) -> float | None:
        """In US dollars. An unknown price is not zero."""
        return None if self.unpriced else round(self.dollars, 8)


# JOINED: A model as a session sees it: requests in, raw replies out.

Json: TypeAlias = dict[str, Any]
Deliver: TypeAlias = Callable[[int, Json], None]


class Backend(Protocol):
    """A model that replies to requests."""

    @property
    def identity(self) -> object:
        """JSON that tells this endpoint and model from any other."""

    @property
    def wasted(self) -> Usage:
        """What it has been billed so far for requests that brought no reply."""

    def send(self, requests: Sequence[Json], deliver: Deliver) -> None:
        """Deliver each reply, with its request's position, the moment it arrives."""

    def usage(self, reply: Json) -> Usage:
        """What one call took."""
