"""A reader's correction to a graph: what it says of the edge that was drawn, and what it adds to the knowledge."""

from dataclasses import dataclass, replace
from typing import Literal

from causalweave.graph.graph import Edge
from causalweave.graph.knowledge import Knowledge


@dataclass(frozen=True)
class Correction:
    a: str
    b: str
    action: Literal["require", "forbid", "remove", "confounded"]
    """The first two are about the arrow from a to b. The others rule out both arrows."""

    def __str__(self) -> str:
        wording = {
            "require": "{} causes {}",
            "forbid": "{} does not cause {}",
            "remove": "{} and {} have no direct link",
            "confounded": "{} and {} only share an unmeasured cause",
        }
        return wording[self.action].format(self.a, self.b)

    def bears_out(self, edge: Edge) -> bool | None:
        """Whether it makes the edge's claim true. None if it leaves that open."""
        along = self.a == edge.a
        if self.action == "require":
            return edge.mark in ("---", "o-o") or (along and edge.mark != "<->")
        if self.action == "forbid":
            return False if along and edge.mark == "-->" else None
        return self.action == "confounded" and edge.mark not in ("-->", "---")

    def added_to(self, knowledge: Knowledge) -> Knowledge:
        """Raises `InputError` if the two contradict each other."""
        pair = self.a, self.b
        added = {
            "required": [pair] * (self.action == "require"),
            "forbidden": {"require": [], "forbid": [pair]}.get(self.action, [pair, pair[::-1]]),
            "confounded": [pair] * (self.action == "confounded"),
        }
        return replace(knowledge, **{key: [*dict.fromkeys([*getattr(knowledge, key), *added[key]])] for key in added})
