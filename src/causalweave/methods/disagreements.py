"""The expert's answers that conflict with the data-only graph or with the final graph."""

from collections.abc import Sequence

from causalweave.graph.graph import Graph
from causalweave.result.expert_report import Disagreement, Kind, PairAnswer

_ARROWS = ("a->b", "b->a")
_ENDS = {"a->b": ("tail", "arrow"), "b->a": ("arrow", "tail"), "hidden": ("arrow", "arrow"), "none": (None, None)}


def disagreements(answers: Sequence[PairAnswer], data_only: Graph, final: Graph) -> list[Disagreement]:
    """The disagreements in a graph without hidden causes. An arrow never conflicts with an undirected edge."""
    if not answers:
        return []
    import networkx as nx

    steps = nx.DiGraph([(edge.a, edge.b) for edge in final.edges])
    steps.add_edges_from((edge.b, edge.a) for edge in final.edges if edge.mark == "---")
    steps.add_nodes_from(final.nodes)
    found = []
    for answer in answers:
        a, b, said = answer.a, answer.b, answer.answer
        before, after = _state(data_only, a, b), _state(final, a, b)
        if said and answer.arrow and after != "open":
            if any(state in _ARROWS and state != said for state in (before, after)):
                found.append(Disagreement(a, b, "direction", said, before, after, after != said))
            elif not nx.has_path(steps, *answer.arrow) or (after == said and not _shown(data_only, final, a, b)):
                found.append(Disagreement(a, b, "unsupported", said, before, after, after != said))
        elif said in ("none", "hidden") and (before, after) != ("none", "none"):
            found.append(Disagreement(a, b, "denied", said, before, after, after != "none"))
    return found


def pag_disagreements(answers: Sequence[PairAnswer], data_only: Graph, final: Graph) -> list[Disagreement]:
    """The answers that a mark or a missing edge contradicts, in the data-only PAG or the final one.

    Only a denial goes against an edge that ends as o-o.
    """
    found = []
    for answer in answers:
        a, b, said = answer.a, answer.b, answer.answer
        if said != "none" and (edge := final.edge(a, b)) and edge.mark == "o-o":
            continue
        if said not in _ENDS:
            continue
        against = [_contradicts(graph, a, b, said) for graph in (data_only, final)]
        against[0] &= bool(data_only.edge(a, b)) or not _shown(data_only, final, a, b)
        if any(against):
            linked = final.edge(a, b) and _shown(data_only, final, a, b)
            kind: Kind = "denied" if said == "none" else "direction" if linked else "unsupported"
            found.append(Disagreement(a, b, kind, said, _state(data_only, a, b), _state(final, a, b), against[1]))
    return found


def _shown(data_only: Graph, final: Graph, a: str, b: str) -> bool:
    """Whether the data shows a link. After failed checks it may do so too weakly for an edge in the data-only graph."""
    edge = final.edge(a, b)
    return data_only.edge(a, b) is not None or (edge is not None and edge.support == "both")


def _contradicts(graph: Graph, a: str, b: str, said: str) -> bool:
    ends = graph.endpoint(b, at=a), graph.endpoint(a, at=b)
    if None in ends or said == "none":
        return ends != _ENDS[said]
    return any(end not in (wanted, "circle") for end, wanted in zip(ends, _ENDS[said], strict=True))


def _state(graph: Graph, a: str, b: str) -> str:
    edge = graph.edge(a, b)
    if edge is None:
        return "none"
    return {"-->": _ARROWS[edge.a != a], "o->": f"not {_ARROWS[edge.a == a]}", "<->": "hidden"}.get(edge.mark, "open")
