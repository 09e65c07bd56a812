"""Graphviz's DOT language."""

import re

from causalweave.graph.exports.names import Written, changes, respell
from causalweave.graph.exports.networks import edge_attributes
from causalweave.graph.graph import Edge, Graph

_ENDS = {"-": "none", "<": "normal", ">": "normal", "o": "odot"}
_CONTROL = r"[\x00-\x1f\x7f]"
_UNFIT = re.compile(rf'^%|\\(?=\\*("|\Z))|{_CONTROL}')
"""Graphviz numbers a node whose name starts with % afresh, and has no escape for a backslash before a quote."""


def write_dot(graph: Graph) -> Written:
    spelt = respell(graph.nodes, lambda name: _UNFIT.sub("_", name))
    nodes = [f"  {_quoted(written)} [label={_label(name)}];" for name, written in spelt.items()]
    edges = [f"  {_quoted(spelt[x.a])} -> {_quoted(spelt[x.b])} [{_attributes(x)}];" for x in graph.edges]
    why = "DOT's labels show the names, but its identifiers cannot hold every one"
    return Written("\n".join(["digraph {", *nodes, *edges, "}", ""]), changes(spelt, why))


def _quoted(text: object) -> str:
    return '"' + str(text).replace('"', r"\"") + '"'


def _label(name: str) -> str:
    """In a label, unlike an identifier, backslashes and entities are commands."""
    literal = name.replace("\\", "\\\\").replace("&", "&amp;")
    return _quoted(re.sub(_CONTROL, " ", re.sub(r"\r?\n", r"\\n", literal)))


def _attributes(edge: Edge) -> str:
    ends = {"dir": "both", "arrowtail": _ENDS[edge.mark[0]], "arrowhead": _ENDS[edge.mark[-1]]}
    attributes = edge_attributes(edge) | ({} if edge.mark == "-->" else ends)
    attributes |= {"style": "dashed"} if edge.support == "expert" else {}
    return ", ".join(f"{key}={_quoted(value)}" for key, value in attributes.items())
