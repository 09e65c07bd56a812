"""GraphML, which Gephi, Cytoscape, igraph and networkx read."""

import re

import networkx as nx

from causalweave.graph.exports.names import Written, changes, respell
from causalweave.graph.exports.networks import Attributes, as_digraph
from causalweave.graph.graph import Graph

_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


def write_graphml(graph: Graph, attributes: Attributes) -> Written:
    """Every arc is directed, since networkx refuses a file that mixes the two kinds."""
    spelt = respell(graph.nodes, lambda name: _NOT_XML.sub("_", name))
    legal = {node: {key: _NOT_XML.sub(" ", text) for key, text in own.items()} for node, own in attributes.items()}
    labelled = {node: {"label": spelt[node], **legal.get(node, {})} for node in graph.nodes}
    lines = nx.generate_graphml(nx.relabel_nodes(as_digraph(graph, labelled), spelt))
    text = "\n".join(['<?xml version="1.0" encoding="UTF-8"?>', *lines, ""])
    return Written(text, changes(spelt, "XML cannot hold control characters"))
