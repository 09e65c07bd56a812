"""DAGitty's model code."""

import re

from causalweave.graph.exports.names import Written, changes, respell
from causalweave.graph.graph import Graph

_EDGES = {"-->": "->", "---": "--", "<->": "<->", "o->": "@->", "o-o": "@-@"}
_UNFIT = re.compile(r"\\\Z|[\x00-\x1f\x7f]")
_RESERVED = ("graph", "node", "constructor", "hasOwnProperty", "toString", "valueOf", "__proto__")
"""Its own two keywords, and those that its JavaScript finds on every object."""


def write_dagitty(graph: Graph, pag: bool) -> Written:
    """Edges carry no attributes, since pgmpy's reader of this format refuses them."""
    spelt = respell(graph.nodes, lambda name: f"{name}_" if name in _RESERVED else _UNFIT.sub("_", name))
    quoted = {name: '"' + written.replace('"', r"\"") + '"' for name, written in spelt.items()}
    kind = "pag" if pag else "pdag" if any(edge.mark == "---" for edge in graph.edges) else "dag"
    edges = [f"{quoted[edge.a]} {_EDGES[edge.mark]} {quoted[edge.b]}" for edge in graph.edges]
    why = "DAGitty takes no name that is one of its reserved words, ends in a backslash or has a control character"
    return Written("\n".join([f"{kind} {{", *quoted.values(), *edges, "}", ""]), changes(spelt, why))
