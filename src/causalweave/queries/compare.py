"""What differs between two graphs: two results, or a result and the user's own."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import networkx as nx

from causalweave.errors import InputError, listing
from causalweave.formatting import model_name
from causalweave.graph.graph import Edge, Graph, Pair, by_pair
from causalweave.queries.accounts import EdgeExplainer
from causalweave.queries.comparison import KINDS, Difference, GraphComparison, Kind, Setting
from causalweave.queries.glossary import DECIDERS
from causalweave.result.result import Result
from causalweave.result.summary_graph import summary_graph
from causalweave.spelling import respellings

_MOVED = 0.2
"""An edge that both graphs draw alike is listed if its probability differs by this much."""
_OPTIONS = ("trust", "hidden", "score", "time", "lags", "group", "condition", "target", "alpha", "budget", "seed")


@dataclass(frozen=True)
class Side:
    """One of the two graphs, with the result that it comes from, if any."""

    name: str
    graph: Graph
    result: Result | None = None
    doubtful: dict[Pair, Edge] = field(default_factory=dict)
    own_names: dict[str, str] = field(default_factory=dict)
    """The result's name for each node, where the graph is spelt as the other is."""

    @classmethod
    def of(cls, name: str, given: Result | Graph) -> "Side":
        return cls(name, given) if isinstance(given, Graph) else cls(name, given.graph, given, by_pair(given.doubtful))

    def column(self, node: str) -> str:
        """The column that a lagged copy belongs to."""
        return self.result.series.split(node)[0] if self.result and self.result.series else node

    def note(self, edge: Edge | None) -> str:
        """Who decided the edge. One of a series' summary stands for those of all its lags."""
        if edge is None or self.result is None:
            return ""
        if edge.support == "expert":
            return "the model's link alone"
        a, b = (self.own_names.get(x, x) for x in (edge.a, edge.b))
        own = [replace(edge, a=a, b=b)]
        if len(self.graph.nodes) < len(self.result.graph.nodes):
            own = [x for x in self.result.graph.edges if {self.column(x.a), self.column(x.b)} == {a, b}]
        own = [x for x in own if x.source]
        if len({self.column(x.a) for x in own if x.mark == "-->"}) > 1:
            return "arrows both ways, at different lags"
        deciders = " and ".join(dict.fromkeys(DECIDERS[self._explainer.account(x).decider].name for x in own))
        return deciders and f"{'decided' if edge.mark == '<->' else 'directed'} by {deciders}"

    @cached_property
    def _explainer(self) -> EdgeExplainer:
        assert self.result is not None
        return EdgeExplainer(self.result)

    def beside(self, other: "Side") -> "Side":
        """A series is compared by its summary, unless the other graph has lags too."""
        series = self.result and self.result.series
        if not series or any(self.column(x) != x or other.column(x) != x for x in other.graph.nodes):
            return self
        return replace(self, graph=summary_graph(series, self.graph), doubtful={})

    def spelt_as(self, other: "Side") -> "Side":
        """Letter case and spacing may differ between the two."""
        spelt = respellings([x for x in self.graph.nodes if x not in other.graph.nodes], other.graph.nodes)
        if self.result:  # Two columns of a table differ, however alike their names.
            spelt = {written: name for written, name in spelt.items() if name not in self.graph.nodes}
        names = {x: spelt.get(x, x) for x in self.graph.nodes}
        if len(set(names.values())) < len(names):
            raise InputError(f"{self.name} spells one variable in two ways. Give it one node for each.")
        edges, doubtful = (
            [replace(x, a=names[x.a], b=names[x.b]) for x in own] for own in (self.graph.edges, self.doubtful.values())
        )
        graph = Graph(tuple(names.values()), tuple(edges))
        return replace(self, graph=graph, doubtful=by_pair(doubtful), own_names={y: x for x, y in names.items()})


def compare_sides(first: Side, second: Side) -> GraphComparison:
    whole, (first, second) = (first.graph, second.graph), (first.beside(second), second.beside(first))
    warnings = ["A series is compared by its summary over all lags."] * (whole != (first.graph, second.graph))
    first, second = (first, second.spelt_as(first)) if first.result else (first.spelt_as(second), second)

    def column(node: str) -> str:
        return first.column(second.column(node))

    own = [dict.fromkeys(map(column, side.graph.nodes)) for side in (first, second)]
    if len(shared := own[0].keys() & own[1].keys()) < 2:
        raise InputError(
            f"{first.name} and {second.name} have fewer than two variables in common, so there is no edge to compare. "
            f"The first has {listing(own[0], most=5)}, and the second {listing(own[1], most=5)}."
        )
    edges = [by_pair(x for x in side.graph.edges if {column(x.a), column(x.b)} <= shared) for side in (first, second)]
    arrows = [nx.DiGraph([(x.a, x.b) for x in side.graph.edges if x.mark == "-->"]) for side in (first, second)]
    same, differences = [], []
    for pair, edge in (edges[1] | edges[0]).items():
        one, other = edges[0].get(pair), edges[1].get(pair)
        chances = [
            found.probability if (found := drawn or side.doubtful.get(pair)) else None
            for drawn, side in ((one, first), (other, second))
        ]
        if (kind := _kind(one, other)) in (None, "probability"):
            same.append(edge)
        if kind:
            path = () if one and other else _path(arrows[one is not None], edge)
            notes = first.note(one), second.note(other)
            differences.append(Difference(edge.a, edge.b, kind, one, other, chances[0], chances[1], path, notes))
    return GraphComparison(
        first=first.name,
        second=second.name,
        same=tuple(same),
        differences=tuple(sorted(differences, key=lambda x: (list(KINDS).index(x.kind), x.a, x.b))),
        only_in_first=tuple(x for x in own[0] if x not in shared),
        only_in_second=tuple(x for x in own[1] if x not in shared),
        settings=tuple(_settings(first.result, second.result)),
        warnings=tuple(warnings),
    )


def _kind(one: Edge | None, other: Edge | None) -> Kind | None:
    if one is None or other is None:
        return "added" if one is None else "removed"
    if one.mark != other.mark or (one.a != other.a and one.mark in ("-->", "o->")):
        return "reversed" if one.a != other.a and {one.mark, other.mark} <= {"-->", "o->"} else "mark"
    if one.probability is None or other.probability is None:
        return None
    return "probability" if abs(one.probability - other.probability) >= _MOVED else None


def _path(arrows: nx.DiGraph, edge: Edge) -> tuple[str, ...]:
    """The variables through which the graph that lacks an edge still leads from one end to the other."""
    for ends in [(edge.a, edge.b), (edge.b, edge.a)][: 1 if edge.mark in ("-->", "o->") else 2]:
        with suppress(nx.NetworkXException):
            return tuple(nx.shortest_path(arrows, *ends))
    return ()


def _settings(first: Result | None, second: Result | None) -> Iterator[Setting]:
    if first and second:
        one, other = map(_described, (first, second))
        yield from (Setting(name, one[name], other[name]) for name in one if one[name] != other[name])
        if first.knowledge != second.knowledge and one["knowledge"] == other["knowledge"]:
            yield Setting("knowledge", one["knowledge"], "as many, but not the same")


def _described(result: Result) -> dict[str, str]:
    known = [f"{len(entries)} {kind}" for kind, entries in result.knowledge.to_dict().items() if entries]
    return {
        "method": result.method,
        "rows": f"{result.rows:,}",
        "model": model_name(result.expert.model) if result.expert else "none",
        "knowledge": ", ".join(known) or "none",
        **{name: "none" if (x := result.options.get(name)) is None else str(x) for name in _OPTIONS},
    }
