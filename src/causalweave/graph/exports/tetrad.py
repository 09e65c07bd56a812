"""Tetrad's text format for graphs, which causal-learn reads too."""

import re

from causalweave.graph.exports.names import Written, changes, respell
from causalweave.graph.graph import Edge, Graph

_UNFIT = re.compile(r"[\s\x00-\x1f\x7f,;:\[\]]|^\((?=.*\)\Z)", re.DOTALL)
"""The format has no quotes. A name in round brackets is a latent's, and one in square brackets a selection's."""


def write_tetrad(graph: Graph) -> Written:
    spelt = respell(graph.nodes, lambda name: _UNFIT.sub("_", name))
    edges = [f"{number}. {_edge(x, spelt[x.a], spelt[x.b])}" for number, x in enumerate(graph.edges, start=1)]
    text = "\n".join(["Graph Nodes:", ";".join(spelt.values()), "", "Graph Edges:", *edges, ""])
    why = "Tetrad's names cannot have spaces, any of , ; : [ ] or round brackets around them"
    return Written(text, changes(spelt, why))


def _edge(edge: Edge, a: str, b: str) -> str:
    """Probabilities go where Tetrad keeps those of its bootstrap."""
    if edge.probability is None:
        return f"{a} {edge.mark} {b}"
    shares = {"no edge": 1 - edge.probability, "edge": edge.probability}
    if edge.direction is not None:
        forward = edge.probability * edge.direction
        shares = {f"{a} --> {b}": forward, f"{a} <-- {b}": edge.probability - forward} | shares
    return f"{a} {edge.mark} {b} " + ";".join(f"[{kind}]:{share:.4f}" for kind, share in shares.items())
