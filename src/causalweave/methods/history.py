"""What each batch of a study did, as a result keeps it."""

from dataclasses import dataclass

from causalweave.graph.graph import Edge, Graph


@dataclass(frozen=True, kw_only=True)
class Batch:
    number: int
    name: str
    """Its file's, without the folder."""
    date: str
    rows: int
    edges: int
    """In the graph after it."""
    added: tuple[Edge, ...]
    removed: tuple[Edge, ...]
    changed: tuple[Edge, ...]
    """Edges with other marks than before, as they are now."""
    questions: int
    """Those put to the model: pairs for weave, single samples for NLPSCM."""
    calls: int
    cost: float | None = None
    """Of the calls, in US dollars. None where it is not known."""
    entropy: float | None
    """The mean over NLPSCM's histograms, in nats."""
    shifting: tuple[str, ...]
    """The variables that weave finds to shift, over the batches so far."""
    settings: tuple[str, ...]
    """The flags that were set anew."""


def changes(before: Graph | None, after: Graph) -> dict[str, tuple[Edge, ...]]:
    """A `Batch`'s added, removed and changed edges, with their marks alone."""
    old, new = ({frozenset((x.a, x.b)): _bare(x) for x in (graph.edges if graph else ())} for graph in (before, after))
    return {
        "added": tuple(edge for pair, edge in new.items() if pair not in old),
        "removed": tuple(edge for pair, edge in old.items() if pair not in new),
        "changed": tuple(edge for pair, edge in new.items() if old.get(pair, edge) != edge),
    }


def _bare(edge: Edge) -> Edge:
    a, b = (edge.a, edge.b) if edge.mark in ("-->", "o->") else sorted((edge.a, edge.b))
    return Edge(a, b, edge.mark)
