"""The answer that `compare` gives."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal, TypeAlias

from causalweave.formatting import counted, first_few, percent
from causalweave.graph.graph import Edge

Kind: TypeAlias = Literal["reversed", "mark", "removed", "added", "probability"]
KINDS: dict[Kind, str] = {
    "reversed": "Reversed",
    "mark": "Open in one, or marked otherwise",
    "removed": "Only in {first}",
    "added": "Only in {second}",
    "probability": "Drawn alike, with another probability",
}
_MOST_NAMED = 8


@dataclass(frozen=True)
class Difference:
    """A pair of variables on which the two graphs differ."""

    a: str
    b: str
    kind: Kind
    first: Edge | None
    second: Edge | None
    first_probability: float | None
    second_probability: float | None
    """The probability of a link, also where it is too low to be drawn. None if the graph gives none."""
    path: tuple[str, ...] = ()
    """For an edge in one graph alone: the other graph's chain of arrows between its ends, if it has one."""
    notes: tuple[str, str] = ("", "")
    """Who decided each graph's edge, in words."""

    @property
    def cells(self) -> tuple[str, str]:
        """What each graph has, in words."""
        return (
            self._words(self.first, self.first_probability, self.notes[0]),
            self._words(self.second, self.second_probability, self.notes[1]),
        )

    def _words(self, edge: Edge | None, probability: float | None, note: str) -> str:
        notes = [x for x in (percent(probability), note) if x]
        if edge is None:
            notes += [f"a path through {', '.join(self.path[1:-1])}"] * bool(self.path)
        return f"{edge or 'no edge'}" + f" ({', '.join(notes)})" * bool(notes)


@dataclass(frozen=True)
class Setting:
    """Something that differs between two runs, in words."""

    name: str
    first: str
    second: str


@dataclass(frozen=True, kw_only=True)
class GraphComparison:
    """Two graphs side by side, on the variables that both have."""

    first: str
    second: str
    """What the two are called."""
    same: tuple[Edge, ...]
    """The edges that both draw alike, as the first has them."""
    differences: tuple[Difference, ...]
    only_in_first: tuple[str, ...]
    only_in_second: tuple[str, ...]
    """The variables that the other lacks. Their edges are not compared."""
    settings: tuple[Setting, ...]
    warnings: tuple[str, ...]

    @property
    def distance(self) -> int:
        """The pairs that are drawn differently: the structural Hamming distance."""
        return sum(x.kind != "probability" for x in self.differences)

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values: what `--json` prints."""
        own = GraphComparison(**{x.name: getattr(self, x.name) for x in fields(GraphComparison)})
        return json.loads(json.dumps({"format": 1, "distance": self.distance, **asdict(own)}))

    def __repr__(self) -> str:
        return f"<Comparison: {self._headline()}>"

    def __str__(self) -> str:
        lines = [self._headline(), *self._notes()]
        for title, own in self._groups():
            lines += [f"{title}:", *(f"  {'  |  '.join(x.cells)}" for x in own)]
        return "\n".join(lines)

    def _headline(self) -> str:
        both, alike = f"{self.first} and {self.second}", counted(len(self.same), "edge")
        if not self.distance:
            return f"{both} draw the same {alike}."
        return f"{both} differ on {counted(self.distance, 'pair')}, and draw {alike} alike."

    def _notes(self) -> Iterator[str]:
        if self.settings:
            yield f"The runs differ in {'; '.join(f'{x.name} ({x.first}, then {x.second})' for x in self.settings)}."
        for name, own in ((self.first, self.only_in_first), (self.second, self.only_in_second)):
            if own:
                yield f"Only {name} has {first_few(own, _MOST_NAMED)}, so no edge there is compared."
        yield from self.warnings

    def _groups(self) -> Iterator[tuple[str, list[Difference]]]:
        for kind, title in KINDS.items():
            if own := [x for x in self.differences if x.kind == kind]:
                yield title.format(first=self.first, second=self.second), own
