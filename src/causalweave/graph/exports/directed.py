"""A graph as one DAG with latent nodes, for tools that take nothing else, and what had to be assumed."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import networkx as nx

from causalweave.graph.completion import complete, new_colliders
from causalweave.graph.exports.names import unused
from causalweave.graph.exports.networks import Attributes, edge_attributes, turned
from causalweave.graph.graph import Edge, Graph
from causalweave.graph.knowledge import Knowledge
from causalweave.graph.marks import ARROW, TAIL, marks_of


class Directed(NamedTuple):
    network: Any
    notes: tuple[str, ...]


def as_dag(
    graph: Graph,
    attributes: Attributes,
    knowledge: Knowledge,
    guess: Sequence[tuple[str, str]] | None,
    reserved: Collection[str] = (),
) -> Directed:
    """`guess` directs the open edges, and is None for a PAG. No latent takes a `reserved` name."""
    names = sorted(graph.nodes)
    at, marks = {name: position for position, name in enumerate(names)}, marks_of(graph, names)
    guessed = marks.copy()
    for a, b in guess or ():
        if marks[at[a], at[b]] == marks[at[b], at[a]] == TAIL:
            guessed[at[a], at[b]] = ARROW
    completion = complete(guessed, knowledge.constraints(names))
    network = nx.DiGraph(latents=[])
    network.add_nodes_from((node, {"observed": "yes", **attributes.get(node, {})}) for node in graph.nodes)
    for edge in graph.edges:
        if completion.hidden[at[edge.a], at[edge.b]]:
            _add_latent(network, edge, reserved)
        else:
            arc = edge if completion.arrows[at[edge.a], at[edge.b]] else turned(edge)
            network.add_edge(arc.a, arc.b, **edge_attributes(arc), arbitrary=edge.mark != "-->")
    network.graph["arbitrary"] = [(a, b) for a, b, arbitrary in network.edges.data("arbitrary") if arbitrary]
    colliders = [f"{names[a]!r} -> {names[b]!r} <- {names[c]!r}" for a, b, c in new_colliders(marks, completion)]
    return Directed(network, (*_choices(network, colliders), *(_about_a_pag(graph) if guess is None else ())))


def _add_latent(network: Any, edge: Edge, reserved: Collection[str]) -> None:
    latent = unused(f"hidden({edge.a}, {edge.b})", {*network, *reserved})
    network.add_node(latent, observed="no")
    network.add_edges_from([(latent, edge.a), (latent, edge.b)], **edge_attributes(edge), arbitrary=edge.mark != "<->")
    network.graph["latents"].append(latent)


def _choices(network: Any, colliders: list[str]) -> Iterator[str]:
    if arbitrary := network.graph["arbitrary"]:
        arrows = ", ".join(f"{a!r} -> {b!r}" for a, b in arbitrary)
        yield f"The graph leaves these arrows open, so they are arbitrary and an effect may depend on them: {arrows}."
    if colliders:
        yield f"These directions add colliders that the graph lacks: {', '.join(colliders)}."


def _about_a_pag(graph: Graph) -> Iterator[str]:
    if any(edge.mark != "<->" for edge in graph.edges):
        yield "A PAG allows hidden causes beside some of its arrows too. This DAG assumes that there are none."
    if any(edge.mark == "---" for edge in graph.edges):
        yield "In a PAG, --- says that the rows were selected. A DAG cannot say so, and has an arrow there instead."
