"""The graphs that a report can show: the final one, the data's own, what the model changed, and each batch's."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from causalweave.graph.graph import Edge, Pair, by_pair
from causalweave.queries.summary import doubtful_edges, shown_edges
from causalweave.result.records import edge_changes
from causalweave.result.result import Result


@dataclass(frozen=True)
class StyledEdge:
    """An edge as one view draws it."""

    edge: Edge
    style: str
    """A key of `drawing.STYLES`: the source of the direction, or the kind of change."""
    doubtful: bool = False

    @property
    def model_only(self) -> bool:
        return self.edge.support == "expert"


def graph_views(result: Result) -> dict[str, list[StyledEdge]]:
    """The views by name: "final"; "data" and "changes" if a language model was asked; and each batch's number."""
    views = {"final": [*by_source(doubtful_edges(result), doubtful=True), *by_source(result.edges)]}
    if result.expert:
        views["data"] = by_source(result.data_only.edges)
        data_only = by_pair(edge_changes(None, result.data_only)["added"])
        views["changes"] = _apply_changes(data_only, edge_changes(result.data_only, result.graph))
    current: dict[Pair, Edge] = {}
    for batch in result.batches:
        views[str(batch.number)] = _apply_changes(current, vars(batch))
    # Changes are stored without their support. The views that end in the final graph must still mark model-only links.
    model_only = {(edge.a, edge.b) for edge in result.edges if edge.support == "expert"}
    for name in views.keys() & {"changes", str(len(result.batches))}:
        for at, shown in enumerate(views[name]):
            if model_only & {(shown.edge.a, shown.edge.b), (shown.edge.b, shown.edge.a)}:
                views[name][at] = replace(shown, edge=replace(shown.edge, support="expert"))
    drawn = set(shown_edges(result, every_edge(views)))
    return {name: [shown for shown in view if shown.edge in drawn] for name, view in views.items()}


def by_source(edges: Iterable[Edge], doubtful: bool = False) -> list[StyledEdge]:
    return [StyledEdge(edge, edge.source or "open", doubtful) for edge in edges]


def every_edge(views: Mapping[str, list[StyledEdge]]) -> Iterator[Edge]:
    return (shown.edge for view in views.values() for shown in view)


def _apply_changes(current: dict[Pair, Edge], changes: Mapping[str, Sequence[Edge]]) -> list[StyledEdge]:
    """Update `current` in place, and return a view of it in which the changes are highlighted."""
    kinds = ("removed", "changed", "added")
    highlighted = {pair: StyledEdge(edge, kind) for kind in kinds for pair, edge in by_pair(changes[kind]).items()}
    kept = [StyledEdge(edge, "kept") for pair, edge in current.items() if pair not in highlighted]
    for pair, shown in highlighted.items():
        if shown.style == "removed":
            current.pop(pair, None)
        else:
            current[pair] = shown.edge
    return [*kept, *highlighted.values()]
