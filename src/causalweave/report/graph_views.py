"""The graphs that a result holds: the final one, the data's own, what the model changed, and each batch's."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from causalweave.graph.graph import Edge
from causalweave.queries.explain import doubtful_edges
from causalweave.result.records import edge_changes
from causalweave.result.result import Result

Pair: TypeAlias = frozenset[str]


@dataclass(frozen=True)
class StyledEdge:
    """An edge as some view draws it."""

    edge: Edge
    tone: str
    doubtful: bool = False

    @property
    def model_only(self) -> bool:
        return self.edge.support == "expert"


def pair_of(edge: Edge) -> Pair:
    return frozenset((edge.a, edge.b))


def views(result: Result) -> dict[str, list[StyledEdge]]:
    """By name: `final`; `data` and `edge_changes` where a model was asked; and each batch's number."""
    found = {"final": [*by_source(doubtful_edges(result), doubtful=True), *by_source(result.edges)]}
    if result.expert:
        alone = edge_changes(None, result.data_only)["added"]
        found["data"] = by_source(result.data_only.edges)
        found["changes"] = _step({pair_of(edge): edge for edge in alone}, edge_changes(result.data_only, result.graph))
    standing: dict[Pair, Edge] = {}
    for batch in result.batches:
        found[str(batch.number)] = _step(standing, vars(batch))
    # A list of changes has bare edges. Where it ends in the final graph, a link from the model alone must still show.
    model_only = {pair_of(edge) for edge in result.edges if edge.support == "expert"}
    for name in found.keys() & {"changes", str(len(result.batches))}:
        found[name] = [
            replace(x, edge=replace(x.edge, support="expert")) if pair_of(x.edge) in model_only else x
            for x in found[name]
        ]
    return found


def by_source(edges: Iterable[Edge], doubtful: bool = False) -> list[StyledEdge]:
    return [StyledEdge(edge, edge.source or "open", doubtful) for edge in edges]


def every_edge(found: Mapping[str, list[StyledEdge]]) -> Iterator[Edge]:
    return (shown.edge for view in found.values() for shown in view)


def _step(standing: dict[Pair, Edge], made: Mapping[str, Sequence[Edge]]) -> list[StyledEdge]:
    """The graph after some changes, with those picked out. `standing` is brought up to date."""
    picked = {pair_of(edge): StyledEdge(edge, tone) for tone in ("removed", "changed", "added") for edge in made[tone]}
    kept = [StyledEdge(edge, "kept") for pair, edge in standing.items() if pair not in picked]
    for pair, shown in picked.items():
        if shown.tone == "removed":
            standing.pop(pair, None)
        else:
            standing[pair] = shown.edge
    return [*kept, *picked.values()]
