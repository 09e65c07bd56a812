"""One immutable graph type for every method: each edge has a mark at both ends."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Protocol, TypeAlias, TypeVar, get_args

from causalweave.errors import InputError, suggestion

Mark: TypeAlias = Literal["-->", "---", "<->", "o->", "o-o"]
Endpoint: TypeAlias = Literal["tail", "arrow", "circle"]
Source: TypeAlias = Literal["data", "expert", "knowledge", "prior"]
Support: TypeAlias = Literal["both", "data", "expert", "knowledge"]

_ENDPOINTS: dict[str, Endpoint] = {"-": "tail", "<": "arrow", ">": "arrow", "o": "circle"}


@dataclass(frozen=True)
class Edge:
    """An edge whose `mark` reads from `a` to `b`."""

    a: str
    b: str
    mark: Mark = "-->"
    probability: float | None = None
    """The probability that a and b are adjacent."""
    direction: float | None = None
    """The probability that the edge is a → b, given that they are adjacent."""
    source: Source | None = None
    """What oriented the edge."""
    round: int | None = None
    """The round of LLM-CD that found it."""
    support: Support | None = None
    """The evidence that the edge exists. None in a result that was stored without this field."""
    follows_from: tuple[tuple[str, str], ...] = ()
    """If the expert is the source but did not give this arrow itself: the pairs whose answers forced it."""
    rests_on: Literal["curve"] | None = None
    """Set if the data gave the arrow by the shape of a curve, and not by a collider. That assumes additive noise."""

    def __str__(self) -> str:
        return f"{self.a} {self.mark} {self.b}"


@dataclass(frozen=True)
class Graph:
    """Named nodes, isolated ones included, with at most one edge between two of them.

    >>> graph = Graph(("smoke", "lung", "xray"), (Edge("smoke", "lung"), Edge("lung", "xray", "o->")))
    >>> graph.parents("lung"), graph.neighbours("lung"), graph.endpoint("xray", at="lung")
    (('smoke',), ('smoke', 'xray'), 'circle')
    """

    nodes: tuple[str, ...]
    edges: tuple[Edge, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "nodes", tuple(self.nodes))
        object.__setattr__(self, "edges", tuple(self.edges))
        nodes = set(self.nodes)
        if len(nodes) < len(self.nodes):
            raise InputError("A graph's nodes must have different names.")
        for edge in self.edges:
            if edge.mark not in get_args(Mark):
                raise InputError(f"{edge.mark!r} is not a mark. {suggestion(edge.mark, get_args(Mark))}")
            if edge.a == edge.b or not {edge.a, edge.b} <= nodes:
                raise InputError(f"The edge {edge} must join two different nodes of the graph.")
        if len(self._by_pair) < len(self.edges):
            raise InputError("A graph has at most one edge between two nodes.")

    @cached_property
    def _by_pair(self) -> dict[frozenset[str], Edge]:
        return by_pair(self.edges)

    def edge(self, a: str, b: str) -> Edge | None:
        """The edge between two nodes, whichever way it is written."""
        edge = self._by_pair.get(frozenset((a, b)))
        for name in () if edge else (a, b):
            if name not in self.nodes:
                raise InputError(f"{name!r} is not a node of the graph. {suggestion(name, self.nodes)}")
        return edge

    def endpoint(self, other: str, *, at: str) -> Endpoint | None:
        """The mark at one end of the edge between `at` and `other`."""
        edge = self.edge(other, at)
        return None if edge is None else _ENDPOINTS[edge.mark[0 if edge.a == at else -1]]

    def neighbours(self, node: str) -> tuple[str, ...]:
        return tuple(other for other in self.nodes if self.edge(other, node))

    def parents(self, node: str) -> tuple[str, ...]:
        """The nodes with a `-->` edge into this one."""
        return tuple(other for other in self.nodes if self._points(other, node))

    def children(self, node: str) -> tuple[str, ...]:
        """The nodes with a `-->` edge from this one."""
        return tuple(other for other in self.nodes if self._points(node, other))

    def _points(self, a: str, b: str) -> bool:
        return self.endpoint(b, at=a) == "tail" and self.endpoint(a, at=b) == "arrow"


Pair: TypeAlias = frozenset[str]


class _OnPair(Protocol):
    @property
    def a(self) -> str: ...
    @property
    def b(self) -> str: ...


_OnPairT = TypeVar("_OnPairT", bound=_OnPair)


def by_pair(items: Iterable[_OnPairT]) -> dict[Pair, _OnPairT]:
    return {frozenset((item.a, item.b)): item for item in items}
