"""The graphs that a report can show: the final one, the data's own, what the model changed, and each batch's.

Each edge of a view carries its account in that view, from which it is both drawn and described.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from causalweave.formatting import percent
from causalweave.graph.graph import Edge, Pair, by_pair
from causalweave.queries.accounts import EdgeAccount, EdgeExplainer, data_alone
from causalweave.queries.glossary import UNICODE_MARKS
from causalweave.queries.summary import doubtful_edges, shown_edges
from causalweave.result.provenance import marks_of_edge
from causalweave.result.result import Result

CHANGES = {
    "added": "Added",
    "changed": "Direction changed or settled",
    "confirmed": "Direction confirmed by the language model",
    "removed": "Removed",
    "kept": "The same",
}
"""The styles of the views that compare two graphs."""
_FEWEST_DOUBTFUL = 60
"""The likeliest doubtful edges are drawn: as many as the graph has edges, and at least this many."""
_BY_BATCH = {
    "added": "This batch added the edge.",
    "changed": "This batch changed its direction.",
    "removed": "This batch removed the edge. What follows is what the graph said before.",
    "kept": "This batch left the edge as it was.",
}


@dataclass(frozen=True)
class StyledEdge:
    """An edge as one view draws it."""

    edge: Edge
    style: str
    """A key of `drawing.STYLES`: who decided the direction, or the kind of change."""
    doubtful: bool = False
    account: EdgeAccount | None = None
    """None in an earlier batch's graph, of which a study keeps only the marks."""
    standing: str = ""
    """A sentence on what the view makes of the edge, such as that it was removed."""

    @property
    def model_only(self) -> bool:
        return self.edge.support == "expert"


def graph_views(result: Result) -> dict[str, list[StyledEdge]]:
    """The views by name: "final"; "data" and "changes" if a language model was asked; and each batch's number."""
    final, left_out = final_edges(result), "It is less likely than not, so the final graph leaves it out."
    doubtful = _explained(result, doubtful_edges(result)[: max(_FEWEST_DOUBTFUL, len(final))])
    views = {"final": [*(replace(x, doubtful=True, standing=left_out) for x in doubtful), *final]}
    if result.expert:
        views["data"] = final_edges(data_alone(result))
        views["changes"] = list(_changes(_by_pair(views["data"]), _by_pair(final)))
    current: dict[Pair, Edge] = {}
    for batch in result.batches:
        kinds = {
            pair: (kind, x)
            for kind in ("removed", "changed", "added")
            for pair, x in by_pair(vars(batch)[kind]).items()
        }
        drawn = {pair: ("kept", edge) for pair, edge in current.items()} | kinds
        current = {pair: edge for pair, (kind, edge) in drawn.items() if kind != "removed"}
        known = _by_pair(final) if batch is result.batches[-1] else {}
        views[str(batch.number)] = [
            replace(known.get(pair) or StyledEdge(edge, kind), style=kind, standing=_BY_BATCH[kind])
            for pair, (kind, edge) in drawn.items()
        ]
    return views


def final_edges(result: Result) -> list[StyledEdge]:
    return _explained(result, shown_edges(result))


def by_source(edges: Iterable[Edge], doubtful: bool = False) -> list[StyledEdge]:
    """Edges that belong to no result, and so have no account."""
    return [StyledEdge(edge, edge.source or "open", doubtful) for edge in edges]


def every_edge(views: Mapping[str, list[StyledEdge]]) -> Iterator[Edge]:
    return (shown.edge for view in views.values() for shown in view)


def _explained(result: Result, edges: Iterable[Edge]) -> list[StyledEdge]:
    accounts = map(EdgeExplainer(result, UNICODE_MARKS, percent).account, edges)
    return [StyledEdge(account.edge, account.decider, account=account) for account in accounts]


def _by_pair(view: Iterable[StyledEdge]) -> dict[Pair, StyledEdge]:
    return {frozenset((shown.edge.a, shown.edge.b)): shown for shown in view}


def _changes(before: Mapping[Pair, StyledEdge], after: Mapping[Pair, StyledEdge]) -> Iterator[StyledEdge]:
    """Every edge that the final graph credits to the language model is among those that are not "kept"."""
    for pair, shown in after.items():
        if (earlier := before.get(pair)) is None:
            yield replace(shown, style="added", standing="The data alone does not give this edge.")
        elif marks_of_edge(earlier.edge) != marks_of_edge(shown.edge):
            was = f"{earlier.edge.a} {UNICODE_MARKS[earlier.edge.mark]} {earlier.edge.b}"
            yield replace(shown, style="changed", standing=f"Changed from {was}, which the data alone gives.")
        elif shown.style == "expert":
            yield replace(shown, style="confirmed", standing="The same arrow as from the data alone, but now surer.")
        else:
            yield replace(shown, style="kept", standing="The same as from the data alone.")
    gone = "The final graph does not have this edge. What follows is what the data alone says."
    yield from (replace(shown, style="removed", standing=gone) for pair, shown in before.items() if pair not in after)
