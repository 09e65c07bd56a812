"""Graphs as networkx objects."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import networkx as nx

from causalweave.graph.graph import Edge, Graph

Attributes: TypeAlias = Mapping[str, Mapping[str, str]]
"""Of each node."""
SYMMETRIC = ("---", "<->", "o-o")


def edge_attributes(edge: Edge) -> dict[str, str | float]:
    """Those that it has. Most graph formats keep the word `source` for the node at which an edge starts."""
    known = {
        "mark": edge.mark,
        "probability": None if edge.probability is None else float(edge.probability),
        "direction": None if edge.direction is None else float(edge.direction),
        "oriented_by": edge.source,
        "support": edge.support,
    }
    return {key: value for key, value in known.items() if isinstance(value, str | float)}


def turned(edge: Edge) -> Edge:
    """An edge with a symmetric mark, read from its other end."""
    direction = None if edge.direction is None else round(1 - edge.direction, 12)
    return replace(edge, a=edge.b, b=edge.a, direction=direction)


def as_digraph(graph: Graph, attributes: Attributes) -> Any:
    """An edge with a symmetric mark is an arc each way, so that no tool takes it for an arrow."""
    network = nx.DiGraph()
    network.add_nodes_from((node, attributes.get(node, {})) for node in graph.nodes)
    for edge in graph.edges:
        for arc in (edge, turned(edge)) if edge.mark in SYMMETRIC else (edge,):
            network.add_edge(arc.a, arc.b, **edge_attributes(arc))
    return network
