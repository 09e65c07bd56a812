"""A model as a session sees it: requests in, raw replies out."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeAlias

from causalweave.expert.usage import Usage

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
