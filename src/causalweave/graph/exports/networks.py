"""A graph as a networkx object: with its marks as attributes, or as one DAG with latent nodes."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple, TypeAlias

import networkx as nx

from causalweave.graph.graph import Edge, Graph, by_pair
from causalweave.graph.knowledge import Knowledge
from causalweave.graph.marks import ARROW, TAIL, marks_of
from causalweave.graph.orientation.extension import extend_marks, new_colliders

NodeAttributes: TypeAlias = Mapping[str, Mapping[str, str]]
SYMMETRIC = ("---", "<->", "o-o")


def unused_name(name: str, taken: Collection[str]) -> str:
    """The name, with a number after it if it is taken."""
    return name if name not in taken else next(x for number in count(2) if (x := f"{name}_{number}") not in taken)


def edge_attributes(edge: Edge) -> dict[str, str | float]:
    """The fields that are set. `source` is renamed, since most formats use it for the node at which an edge starts."""
    known = {
        "mark": edge.mark,
        "probability": None if edge.probability is None else float(edge.probability),
        "direction": None if edge.direction is None else float(edge.direction),
        "oriented_by": edge.source,
        "support": edge.support,
    }
    return {key: value for key, value in known.items() if isinstance(value, str | float)}


def _reversed(edge: Edge) -> Edge:
    """An edge with a symmetric mark, read from its other end."""
    direction = None if edge.direction is None else round(1 - edge.direction, 12)
    return replace(edge, a=edge.b, b=edge.a, direction=direction)


def undrawn_confounding(graph: Graph, knowledge: Knowledge) -> list[Edge]:
    """A <-> for each confounded pair that the graph does not show as one, since it has room for only one edge there."""
    shown = by_pair(edge for edge in graph.edges if edge.mark == "<->")
    pairs = (pair for pair in knowledge.confounded if frozenset(pair) not in shown and set(pair) <= set(graph.nodes))
    return [Edge(a, b, "<->", source="knowledge", support="knowledge") for a, b in pairs]


def as_digraph(graph: Graph, attributes: NodeAttributes, beside: Sequence[Edge] = ()) -> Any:
    """An edge with a symmetric mark is an arc each way, so that no tool takes it for an arrow.

    An arc that has one of the `beside` edges too is marked `confounded`.
    """
    network = nx.DiGraph()
    network.add_nodes_from((node, attributes.get(node, {})) for node in graph.nodes)
    confounded = by_pair(beside)
    for pair, edge in (confounded | by_pair(graph.edges)).items():
        for arc in (edge, _reversed(edge)) if edge.mark in SYMMETRIC else (edge,):
            network.add_edge(arc.a, arc.b, **edge_attributes(arc), **{"confounded": True} if pair in confounded else {})
    return network


class ExportedDag(NamedTuple):
    network: Any
    notes: tuple[str, ...]
    """Warnings on what had to be assumed to make a DAG."""


def as_dag(
    graph: Graph,
    attributes: NodeAttributes,
    knowledge: Knowledge,
    guess: Sequence[tuple[str, str]] | None,
    reserved: Collection[str] = (),
) -> ExportedDag:
    """One DAG that the graph allows, with a latent node for each hidden cause, for tools that take only DAGs.

    `guess` orients the undirected edges, and is None for a PAG. No latent node takes a `reserved` name.
    """
    names = sorted(graph.nodes)
    at, marks = {name: position for position, name in enumerate(names)}, marks_of(graph, names)
    guessed = marks.copy()
    for a, b in guess or ():
        if marks[at[a], at[b]] == marks[at[b], at[a]] == TAIL:
            guessed[at[a], at[b]] = ARROW
    extension = extend_marks(guessed, knowledge.constraints(names))
    network = nx.DiGraph(latents=[])
    network.add_nodes_from((node, {"observed": "yes", **attributes.get(node, {})}) for node in graph.nodes)
    for edge in graph.edges:
        if extension.hidden[at[edge.a], at[edge.b]]:
            _add_latent(network, edge, reserved)
        else:
            arc = edge if extension.arrows[at[edge.a], at[edge.b]] else _reversed(edge)
            network.add_edge(arc.a, arc.b, **edge_attributes(arc), arbitrary=edge.mark != "-->")
    for edge in undrawn_confounding(graph, knowledge):
        if not extension.hidden[at[edge.a], at[edge.b]]:
            _add_latent(network, edge, reserved)
    network.graph["arbitrary"] = [(a, b) for a, b, arbitrary in network.edges.data("arbitrary") if arbitrary]
    colliders = [f"{names[a]!r} -> {names[b]!r} <- {names[c]!r}" for a, b, c in new_colliders(marks, extension)]
    return ExportedDag(
        network, (*_notes_on_choices(network, colliders), *(_notes_on_pag(graph) if guess is None else ()))
    )


def _add_latent(network: Any, edge: Edge, reserved: Collection[str]) -> None:
    latent = unused_name(f"hidden({edge.a}, {edge.b})", {*network, *reserved})
    network.add_node(latent, observed="no")
    network.add_edges_from([(latent, edge.a), (latent, edge.b)], **edge_attributes(edge), arbitrary=edge.mark != "<->")
    network.graph["latents"].append(latent)


def _notes_on_choices(network: Any, colliders: list[str]) -> Iterator[str]:
    if arbitrary := network.graph["arbitrary"]:
        arrows = ", ".join(f"{a!r} -> {b!r}" for a, b in arbitrary)
        yield f"The graph leaves these arrows open, so they are arbitrary and an effect may depend on them: {arrows}."
    if colliders:
        yield f"These directions add colliders that the graph lacks: {', '.join(colliders)}."


def _notes_on_pag(graph: Graph) -> Iterator[str]:
    if any(edge.mark != "<->" for edge in graph.edges):
        yield "A PAG allows hidden causes beside some of its arrows too. This DAG assumes that there are none."
    if any(edge.mark == "---" for edge in graph.edges):
        yield "In a PAG, --- says that the rows were selected. A DAG cannot say so, and has an arrow there instead."
