"""Names that a format cannot hold, and the note that says what became of them."""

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
    """What the text does not say as the graph did."""


def respell(names: Sequence[str], fit: Callable[[str], str]) -> dict[str, str]:
    """How each name is written. One that fits is never changed, and no two become the same."""
    spelt = {name: name for name in names if fit(name) == name}
    taken = set(spelt)
    for name in sorted(set(names) - taken):
        spelt[name] = unused_name(fit(name), taken)
        taken.add(spelt[name])
    return {name: spelt[name] for name in names}


def changes(spelt: Mapping[str, str], why: str) -> tuple[str, ...]:
    """A note that lists every changed name, if there is one."""
    changed = [f"{name!r} as {written!r}" for name, written in spelt.items() if name != written]
    return (f"{why}, so these are written differently: {', '.join(changed)}.",) if changed else ()


# JOINED: A labelled adjacency table, as CSV.

_CODES = {"-->": 1, "---": 2, "<->": 3, "o->": 4, "o-o": 5}
"""So a DAG's table is its usual matrix, and a partly directed graph's is the one that gadjid takes."""
_CONVENTION = f"from row to column ({' | '.join(f'{code} is {mark}' for mark, code in _CODES.items())} | 0 otherwise)"


def write_adjacency(graph: Graph) -> ExportedText:
    """The corner cell states the convention, so that a reader has no line to skip."""
    spelt = respell(graph.nodes, lambda name: as_cell(re.sub(r"[\x00\r]", "_", name)))
    cells = {(edge.a, edge.b): _CODES[edge.mark] for edge in graph.edges}
    cells |= {(edge.b, edge.a): _CODES[edge.mark] for edge in graph.edges if edge.mark in SYMMETRIC}
    rows = ([spelt[row], *(cells.get((row, column), 0) for column in graph.nodes)] for row in graph.nodes)
    why = "A spreadsheet would take some names for a formula or the end of a row"
    return ExportedText(as_csv([[_CONVENTION, *spelt.values()], *rows]), changes(spelt, why))


# JOINED: DAGitty's model code.

_EDGES = {"-->": "->", "---": "--", "<->": "<->", "o->": "@->", "o-o": "@-@"}
_NOT_DAGITTY = re.compile(r"\\\Z|[\x00-\x1f\x7f]")
_RESERVED = ("graph", "node", "constructor", "hasOwnProperty", "toString", "valueOf", "__proto__")
"""Its own two keywords, and those that its JavaScript finds on every object."""


def write_dagitty(graph: Graph, pag: bool) -> ExportedText:
    """Edges carry no attributes, since pgmpy's reader of this format refuses them."""
    spelt = respell(graph.nodes, lambda name: f"{name}_" if name in _RESERVED else _NOT_DAGITTY.sub("_", name))
    quoted = {name: '"' + written.replace('"', r"\"") + '"' for name, written in spelt.items()}
    kind = "pag" if pag else "pdag" if any(edge.mark == "---" for edge in graph.edges) else "dag"
    edges = [f"{quoted[edge.a]} {_EDGES[edge.mark]} {quoted[edge.b]}" for edge in graph.edges]
    why = "DAGitty takes no name that is one of its reserved words, ends in a backslash or has a control character"
    return ExportedText("\n".join([f"{kind} {{", *quoted.values(), *edges, "}", ""]), changes(spelt, why))


# JOINED: Graphviz's DOT language.

_ENDS = {"-": "none", "<": "normal", ">": "normal", "o": "odot"}
_CONTROL = r"[\x00-\x1f\x7f]"
_NOT_DOT = re.compile(rf'^%|\\(?=\\*("|\Z))|{_CONTROL}')
"""Graphviz numbers a node whose name starts with % afresh, and has no escape for a backslash before a quote."""


def write_dot(graph: Graph) -> ExportedText:
    spelt = respell(graph.nodes, lambda name: _NOT_DOT.sub("_", name))
    nodes = [f"  {_quoted(written)} [label={_label(name)}];" for name, written in spelt.items()]
    edges = [f"  {_quoted(spelt[x.a])} -> {_quoted(spelt[x.b])} [{_attributes(x)}];" for x in graph.edges]
    why = "DOT's labels show the names, but its identifiers cannot hold every one"
    return ExportedText("\n".join(["digraph {", *nodes, *edges, "}", ""]), changes(spelt, why))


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


# JOINED: GML, the file format that DoWhy prefers.

_ESCAPED = re.compile(r'[^ -~]|["&{]|\.(?=txt|dot|gml)')
"""Beyond GML's own rules: DoWhy takes a text for a path or for DOT if it has such a suffix or a brace anywhere."""


def write_gml(network: Any, comment: str) -> ExportedText:
    spelt = respell(list(network), lambda name: f"{name}_" if name in ("()", "[]") else name)
    number = {node: position for position, node in enumerate(network)}
    nodes = [_entry("node", {"id": number[x], "label": spelt[x], **own}) for x, own in network.nodes(data=True)]
    edges = [_entry("edge", {"source": number[a], "target": number[b], **own}) for a, b, own in network.edges.data()]
    head = ["graph [", "  directed 1", *([f"  comment {_value(comment)}"] if comment else [])]
    return ExportedText(
        "\n".join([*head, *nodes, *edges, "]", ""]), changes(spelt, "networkx reads () and [] as lists")
    )


def _entry(kind: str, attributes: Mapping[str, str | float]) -> str:
    return f"  {kind} [ {' '.join(f'{key} {_value(value)}' for key, value in attributes.items())} ]"


def _value(value: str | float) -> str:
    if isinstance(value, str):
        return '"' + _ESCAPED.sub(lambda found: f"&#{ord(found[0])};", value) + '"'
    return f"{value:.6f}" if isinstance(value, float) else str(int(value))


# JOINED: GraphML, which Gephi, Cytoscape, igraph and networkx read.

_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


def write_graphml(graph: Graph, attributes: NodeAttributes) -> ExportedText:
    """Every arc is directed, since networkx refuses a file that mixes the two kinds."""
    spelt = respell(graph.nodes, lambda name: _NOT_XML.sub("_", name))
    legal = {node: {key: _NOT_XML.sub(" ", text) for key, text in own.items()} for node, own in attributes.items()}
    labelled = {node: {"label": spelt[node], **legal.get(node, {})} for node in graph.nodes}
    lines = nx.generate_graphml(nx.relabel_nodes(as_digraph(graph, labelled), spelt))
    text = "\n".join(['<?xml version="1.0" encoding="UTF-8"?>', *lines, ""])
    return ExportedText(text, changes(spelt, "XML cannot hold control characters"))


# JOINED: Tetrad's text format for graphs, which causal-learn reads too.

_NOT_TETRAD = re.compile(r"[\s\x00-\x1f\x7f,;:\[\]]|^\((?=.*\)\Z)", re.DOTALL)
"""The format has no quotes. A name in round brackets is a latent's, and one in square brackets a selection's."""


def write_tetrad(graph: Graph) -> ExportedText:
    spelt = respell(graph.nodes, lambda name: _NOT_TETRAD.sub("_", name))
    edges = [f"{number}. {_edge(x, spelt[x.a], spelt[x.b])}" for number, x in enumerate(graph.edges, start=1)]
    text = "\n".join(["Graph Nodes:", ";".join(spelt.values()), "", "Graph Edges:", *edges, ""])
    why = "Tetrad's names cannot have spaces, any of , ; : [ ] or round brackets around them"
    return ExportedText(text, changes(spelt, why))


def _edge(edge: Edge, a: str, b: str) -> str:
    """Probabilities go where Tetrad keeps those of its bootstrap."""
    if edge.probability is None:
        return f"{a} {edge.mark} {b}"
    shares = {"no edge": 1 - edge.probability, "edge": edge.probability}
    if edge.direction is not None:
        forward = edge.probability * edge.direction
        shares = {f"{a} --> {b}": forward, f"{a} <-- {b}": edge.probability - forward} | shares
    return f"{a} {edge.mark} {b} " + ";".join(f"[{kind}]:{share:.4f}" for kind, share in shares.items())
