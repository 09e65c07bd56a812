"""Writes a graph as text: an adjacency table, DAGitty, DOT, GML, GraphML or Tetrad.

Each writer changes the column names that its format cannot hold, and returns a note that lists them.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import networkx as nx

from causalweave.graph.exports.networks import SYMMETRIC, NodeAttributes, as_digraph, edge_attributes, unused_name
from causalweave.graph.graph import Edge, Graph
from causalweave.output import as_cell, as_csv


class ExportedText(NamedTuple):
    text: str
    notes: tuple[str, ...] = ()
    """Warnings on where the text differs from the graph."""


def _legal_names(
    names: Sequence[str], make_legal: Callable[[str], str], reason: str
) -> tuple[dict[str, str], tuple[str, ...]]:
    """How each name is written, and a note on any changes. A legal name never changes, and no two become the same."""
    spelt = {name: name for name in names if make_legal(name) == name}
    taken = set(spelt)
    for name in sorted(set(names) - taken):
        spelt[name] = unused_name(make_legal(name), taken)
        taken.add(spelt[name])
    changed = ", ".join(f"{name!r} as {spelt[name]!r}" for name in names if spelt[name] != name)
    notes = (f"{reason}, so these are written differently: {changed}.",) if changed else ()
    return {name: spelt[name] for name in names}, notes


_ADJACENCY_CODES = {"-->": 1, "---": 2, "<->": 3, "o->": 4, "o-o": 5}
"""With these codes, a DAG's table is its usual adjacency matrix, and a PDAG's is the one that gadjid takes."""


def write_adjacency(graph: Graph) -> ExportedText:
    """A labelled table, as CSV. The corner cell states the convention, so that a reader has no line to skip."""
    reason = "A spreadsheet would take some names for a formula or the end of a row"
    spelt, notes = _legal_names(graph.nodes, lambda name: as_cell(re.sub(r"[\x00\r]", "_", name)), reason)
    cells = {(edge.a, edge.b): _ADJACENCY_CODES[edge.mark] for edge in graph.edges}
    cells |= {(edge.b, edge.a): _ADJACENCY_CODES[edge.mark] for edge in graph.edges if edge.mark in SYMMETRIC}
    legend = " | ".join(f"{code} is {mark}" for mark, code in _ADJACENCY_CODES.items())
    rows = ([spelt[row], *(cells.get((row, column), 0) for column in graph.nodes)] for row in graph.nodes)
    return ExportedText(as_csv([[f"from row to column ({legend} | 0 otherwise)", *spelt.values()], *rows]), notes)


_DAGITTY_EDGES = {"-->": "->", "---": "--", "<->": "<->", "o->": "@->", "o-o": "@-@"}
_NOT_DAGITTY = re.compile(r"\\\Z|[\x00-\x1f\x7f]")
_DAGITTY_RESERVED = (
    *("graph", "node", "constructor", "hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable", "toLocaleString"),
    *(
        "toString",
        "valueOf",
        "__proto__",
        "__defineGetter__",
        "__defineSetter__",
        "__lookupGetter__",
        "__lookupSetter__",
    ),
)
"""DAGitty's two keywords, and the properties that its JavaScript finds on every object."""


def write_dagitty(graph: Graph, pag: bool, beside: Sequence[Edge] = ()) -> ExportedText:
    """DAGitty's model code. Edges carry no attributes, since pgmpy's reader of this format refuses them."""
    reason = "DAGitty takes no name that is one of its reserved words, ends in a backslash or has a control character"
    spelt, notes = _legal_names(
        graph.nodes, lambda name: f"{name}_" if name in _DAGITTY_RESERVED else _NOT_DAGITTY.sub("_", name), reason
    )
    quoted = {name: _quoted(written) for name, written in spelt.items()}
    kind = "pag" if pag else "pdag" if any(edge.mark == "---" for edge in graph.edges) else "dag"
    edges = [f"{quoted[edge.a]} {_DAGITTY_EDGES[edge.mark]} {quoted[edge.b]}" for edge in (*graph.edges, *beside)]
    return ExportedText("\n".join([f"{kind} {{", *quoted.values(), *edges, "}", ""]), notes)


_DOT_ARROWS = {"-": "none", "<": "normal", ">": "normal", "o": "odot"}
_CONTROL = r"[\x00-\x1f\x7f]"
_NOT_DOT = re.compile(rf'^%|\\(?=\\*("|\Z))|{_CONTROL}')
"""Graphviz renumbers a node whose name starts with %, and has no escape for a backslash before a quote."""


def write_dot(graph: Graph, beside: Sequence[Edge] = ()) -> ExportedText:
    """Graphviz's DOT language."""
    reason = "DOT's labels show the names, but its identifiers cannot hold every one"
    spelt, notes = _legal_names(graph.nodes, lambda name: _NOT_DOT.sub("_", name), reason)
    nodes = [f"  {_quoted(written)} [label={_dot_label(name)}];" for name, written in spelt.items()]
    drawn = (*graph.edges, *beside)
    edges = [f"  {_quoted(spelt[x.a])} -> {_quoted(spelt[x.b])} [{_dot_attributes(x)}];" for x in drawn]
    return ExportedText("\n".join(["digraph {", *nodes, *edges, "}", ""]), notes)


def _quoted(text: object) -> str:
    return '"' + str(text).replace('"', r"\"") + '"'


def _dot_label(name: str) -> str:
    """In a label, unlike an identifier, backslashes and entities are commands."""
    literal = name.replace("\\", "\\\\").replace("&", "&amp;")
    return _quoted(re.sub(_CONTROL, " ", re.sub(r"\r?\n", r"\\n", literal)))


def _dot_attributes(edge: Edge) -> str:
    ends = {"dir": "both", "arrowtail": _DOT_ARROWS[edge.mark[0]], "arrowhead": _DOT_ARROWS[edge.mark[-1]]}
    attributes = edge_attributes(edge) | ({} if edge.mark == "-->" else ends)
    attributes |= {"style": "dashed"} if edge.support == "expert" else {}
    return ", ".join(f"{key}={_quoted(value)}" for key, value in attributes.items())


_GML_ESCAPED = re.compile(r'[^ -~]|["&{]|\.(?=txt|dot|gml)')
"""Beyond GML's own rules: DoWhy takes a text for a path or for DOT if it has such a suffix or a brace anywhere."""


def write_gml(network: Any, comment: str) -> ExportedText:
    """GML, the file format that DoWhy prefers, from a networkx graph."""
    reason = "networkx reads () and [] as lists"
    spelt, notes = _legal_names(list(network), lambda name: f"{name}_" if name in ("()", "[]") else name, reason)
    number = {node: position for position, node in enumerate(network)}
    nodes = [_gml_entry("node", {"id": number[x], "label": spelt[x], **own}) for x, own in network.nodes(data=True)]
    edges = [
        _gml_entry("edge", {"source": number[a], "target": number[b], **own}) for a, b, own in network.edges.data()
    ]
    head = ["graph [", "  directed 1", *([f"  comment {_gml_value(comment)}"] if comment else [])]
    return ExportedText("\n".join([*head, *nodes, *edges, "]", ""]), notes)


def _gml_entry(kind: str, attributes: Mapping[str, str | float]) -> str:
    return f"  {kind} [ {' '.join(f'{key} {_gml_value(value)}' for key, value in attributes.items())} ]"


def _gml_value(value: str | float) -> str:
    if isinstance(value, str):
        return '"' + _GML_ESCAPED.sub(lambda found: f"&#{ord(found[0])};", value) + '"'
    return f"{value:.6f}" if isinstance(value, float) else str(int(value))


_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


def write_graphml(graph: Graph, attributes: NodeAttributes, beside: Sequence[Edge] = ()) -> ExportedText:
    """GraphML, for Gephi, Cytoscape, igraph and networkx. Every arc is directed, as networkx refuses a mixture."""
    reason = "XML cannot hold control characters"
    spelt, notes = _legal_names(graph.nodes, lambda name: _NOT_XML.sub("_", name), reason)
    legal = {node: {key: _NOT_XML.sub(" ", text) for key, text in own.items()} for node, own in attributes.items()}
    labelled = {node: {"label": spelt[node], **legal.get(node, {})} for node in graph.nodes}
    lines = nx.generate_graphml(nx.relabel_nodes(as_digraph(graph, labelled, beside), spelt))
    text = "\n".join(['<?xml version="1.0" encoding="UTF-8"?>', *lines, ""])
    return ExportedText(text, notes)


_NOT_TETRAD = re.compile(r"[\s\x00-\x1f\x7f,;:\[\]]|^\((?=.*\)\Z)", re.DOTALL)
"""Tetrad has no quoting. Round brackets mark a latent variable, and square brackets a selection variable."""


def write_tetrad(graph: Graph) -> ExportedText:
    """Tetrad's text format, which causal-learn reads too."""
    reason = "Tetrad's names cannot have spaces, any of , ; : [ ] or round brackets around them"
    spelt, notes = _legal_names(graph.nodes, lambda name: _NOT_TETRAD.sub("_", name), reason)
    edges = [f"{number}. {_tetrad_edge(x, spelt[x.a], spelt[x.b])}" for number, x in enumerate(graph.edges, start=1)]
    text = "\n".join(["Graph Nodes:", ";".join(spelt.values()), "", "Graph Edges:", *edges, ""])
    return ExportedText(text, notes)


def _tetrad_edge(edge: Edge, a: str, b: str) -> str:
    """Probabilities go where Tetrad keeps those of its bootstrap."""
    if edge.probability is None:
        return f"{a} {edge.mark} {b}"
    shares = {"no edge": 1 - edge.probability, "edge": edge.probability}
    if edge.direction is not None:
        forward = edge.probability * edge.direction
        shares = {f"{a} --> {b}": forward, f"{a} <-- {b}": edge.probability - forward} | shares
    return f"{a} {edge.mark} {b} " + ";".join(f"[{kind}]:{share:.4f}" for kind, share in shares.items())
