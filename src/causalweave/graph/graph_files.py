"""Reads a graph that the user drew: DAGitty's model code, a table of edges, or lines such as `a -> b`."""

import csv
import io
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations, product

import networkx as nx

from causalweave.errors import InputError, listing
from causalweave.graph.graph import Edge, Graph, Mark, by_pair
from causalweave.graph.knowledge_files import read_text

_MOST_EDGES = 200_000
_FORWARD: dict[str, Mark] = {
    **dict.fromkeys(("->", "-->", "→"), "-->"),
    **dict.fromkeys(("--", "---"), "---"),
    **dict.fromkeys(("<->", "<-->", "↔"), "<->"),
    **dict.fromkeys(("@->", "o->"), "o->"),
    **dict.fromkeys(("@-@", "o-o", "--@", "@--"), "o-o"),
}
_BACKWARD: dict[str, Mark] = {"<-": "-->", "<--": "-->", "←": "-->", "<-@": "o->", "<-o": "o->"}
_ARROW = r"<-->|<->|(?<=\s)(?:o->|o-o|<-o)(?=\s)|<-[-@]?|@-[>@-]|--[->@]?|->|[→←↔]"
_QUOTED = r'"(?:\\"|[^"])*+"'
_TOKEN = re.compile(rf"(?://|#)[^\n]*|({_QUOTED}|{_ARROW}|-?[\w.]+|[^\s;,])")
_NAME = re.compile(rf"{_QUOTED}|-?[\w.]+")
_HEADER = re.compile(r"\A(?:\s|(?://|#)[^\n]*\n)*+(?:strict\s+)?(dag|pdag|mag|pag|graph|digraph)\b[^{\n]*\s*(?=\{)")
_LATENT = {"latent", "unobserved", "l", "u"}
_COLUMNS = (("from", "to"), ("cause", "effect"), ("source", "target"), ("parent", "child"))
_FORMATS = "Give DAGitty's model code, lines such as a -> b, or a CSV with the columns from and to."


@dataclass
class Diagram:
    """A graph as it was written. It may have latent nodes, cycles, and several edges between two nodes."""

    nodes: dict[str, None] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)
    latent: set[str] = field(default_factory=set)
    pag: bool = False
    """Whether it says that it is an ancestral graph, in which any arrow may also hide a common cause."""

    def add(self, a: str, arrow: str, b: str) -> None:
        """An edge from a node to itself, as a series' graph may have, is left out."""
        if arrow not in _FORWARD and arrow not in _BACKWARD:
            raise InputError(f"{arrow[:40]!r} is not a mark. Choose from -->, ---, <->, o-> and o-o.")
        if len(self.edges) >= _MOST_EDGES:
            raise InputError(f"It has more than {_MOST_EDGES:,} edges, the limit. Check that it is the right file.")
        self.nodes |= {a: None, b: None}
        if a != b:
            self.edges.append(Edge(a, b, _FORWARD[arrow]) if arrow in _FORWARD else Edge(b, a, _BACKWARD[arrow]))

    def projected(self) -> tuple[Graph, list[tuple[str, str]]]:
        """The latent projection (Verma and Pearl, 1990), and the pairs that share a hidden cause.

        Such a pair is drawn as <-> if it has no other edge. An arrow each way is drawn as ---.
        """
        measured, steps = [x for x in self.nodes if x not in self.latent], nx.DiGraph()
        for edge in self.edges:
            if edge.mark == "<->":
                steps.add_edges_from([(edge, edge.a), (edge, edge.b)])
            elif edge.mark == "-->":
                steps.add_edge(edge.a, edge.b)
            elif {edge.a, edge.b} & self.latent:
                raise InputError(f"The edge {edge} at a latent node has no direction. Write it with ->.")
        hidden = steps.subgraph(set(steps) - set(measured))

        def reached(start: object) -> list[str]:
            """The measured nodes that it leads to through latent ones alone."""
            firsts = [x for x in steps[start] if x in hidden]
            passed = {start, *firsts}.union(*(nx.descendants(hidden, x) for x in firsts))
            return sorted({x for node in passed for x in steps[node] if x not in hidden} - {start})

        arrows = dict.fromkeys((a, b) for a in measured if a in steps for b in reached(a))
        confounded = sorted({pair for node in hidden for pair in combinations(reached(node), 2)})
        edges = by_pair(Edge(a, b, "<->") for a, b in confounded)
        edges |= by_pair(edge for edge in self.edges if edge.mark not in ("-->", "<->"))
        edges |= by_pair(Edge(a, b, "---" if (b, a) in arrows else "-->") for a, b in arrows)
        return Graph(tuple(measured), tuple(edges.values())), confounded


def read_graph(path: str | os.PathLike[str]) -> Graph:
    """The file's graph over its measured nodes, as `Diagram.projected` draws it."""
    return read_diagram(path).projected()[0]


def read_diagram(path: str | os.PathLike[str]) -> Diagram:
    text = read_text(path, "a graph")
    try:
        diagram = _from_code(text) if _HEADER.match(text) else _from_table(text) or _from_lines(text)
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None
    except RecursionError:
        raise InputError(f"{path}: Its braces are nested too deeply. {_FORMATS}") from None
    if not diagram.nodes:
        raise InputError(f"{path} holds no graph. {_FORMATS}")
    return diagram


def _from_table(text: str) -> Diagram | None:
    """None if the first line is not the header of a table of edges."""
    for delimiter in ",;\t":
        rows = csv.reader(io.StringIO(text.lstrip()), delimiter=delimiter, skipinitialspace=True)
        header = [cell.strip().casefold() for cell in next(rows, [])]
        own = [("a", "b")] if "mark" in header or len(header) == 2 else []
        if ends := next((pair for pair in (*own, *_COLUMNS) if set(pair) <= set(header)), None):
            break
    else:
        return None
    diagram = Diagram()
    for cells in (cells for cells in rows if "".join(cells).strip()):
        record = dict(zip(header, map(str.strip, cells), strict=False))
        a, b = (re.sub(r"\A'(?=[-=+@])", "", record.get(end, "")) for end in ends)  # as `as_cell` escaped it
        if not (a and b):
            raise InputError(f"Line {rows.line_num} needs a name under both of {listing(ends)}.")
        diagram.add(a, record.get("mark") or "->", b)
    return diagram


def _from_lines(text: str) -> Diagram:
    """A name may hold spaces. A line with braces is read as DAGitty's code, and one with no arrow names a node."""
    diagram, loose = Diagram(), []
    for number, line in enumerate(map(str.strip, text.splitlines()), start=1):
        if re.search(r'[{};"]', line) or re.search(r"\[\s*(latent|unobserved|exposure|outcome|pos)\b", line):
            _Parser(line, diagram, number).read()
        elif line and not line.startswith(("#", "//")):
            parts = [part.strip() for part in re.split(f"({_ARROW})", re.sub(r"\s+#\s.*", "", line))]
            if not all(parts):
                raise InputError(f"Line {number} ({line[:80]!r}) needs a name on each side of its arrow.")
            for at in range(0, len(parts) - 2, 2):
                diagram.add(*parts[at : at + 3])
            loose += parts if len(parts) == 1 else []
    diagram.nodes |= dict.fromkeys(loose)
    return diagram if diagram.edges else Diagram()


def _from_code(text: str) -> Diagram:
    header = _HEADER.match(text)
    assert header is not None
    diagram = Diagram(pag=header[1] in ("pag", "mag"))
    _Parser(text[header.end() :], diagram, header[0].count("\n") + 1).read()
    return diagram


class _Parser:
    """DAGitty's grammar, which is DOT's with more kinds of edge. What it reads is added to the diagram."""

    def __init__(self, text: str, diagram: Diagram, first_line: int) -> None:
        self._text, self._diagram, self._first_line = text, diagram, first_line
        self._left = [(found[1], found.start()) for found in _TOKEN.finditer(text) if found[1]][::-1]

    def read(self) -> None:
        while self._left:
            self._statement()

    def _statement(self) -> list[str]:
        """Reads a node, a chain of edges or a setting, and returns the nodes in it."""
        if self._next(1) == "=":
            self._name(), self._takes("="), self._name()
            return []
        if self._next() in ("graph", "node", "edge") and self._next(1) == "[" and self._name():
            dict(self._attributes())
            return []
        groups, arrows = [self._group()], []
        while self._next() in _FORWARD or self._next() in _BACKWARD:
            arrows.append(self._left.pop()[0])
            groups.append(self._group())
        attributes = dict(self._attributes())
        if not arrows and any(attributes.get(key, "0") not in ("0", "false") for key in _LATENT):
            self._diagram.latent.update(groups[0])
        for tails, arrow, heads in zip(groups, arrows, groups[1:], strict=False):
            for a, b in product(tails, heads):
                self._diagram.add(a, attributes.get("mark", arrow), b)  # our DOT files give the mark as an attribute
        return [name for group in groups for name in group]

    def _group(self) -> list[str]:
        if not self._takes("{"):
            self._diagram.nodes.setdefault(name := self._name())
            return [name]
        names: list[str] = []
        while not self._takes("}"):
            names += self._statement()
        return list(dict.fromkeys(names))

    def _attributes(self) -> Iterator[tuple[str, str]]:
        while self._takes("["):
            while not self._takes("]"):
                yield self._name().casefold(), self._name() if self._takes("=") else ""

    def _name(self) -> str:
        if not self._left:
            raise InputError("It ends too soon. Close each { and [, and give each arrow a name on both sides.")
        token, at = self._left.pop()
        if not _NAME.fullmatch(token):
            line = self._first_line + self._text.count("\n", 0, at)
            raise InputError(
                f"Line {line} has {token!r} where a name should be. Put double quotes around a name that holds "
                "spaces or signs."
            )
        return token[1:-1].replace(r"\"", '"') if token.startswith('"') else token

    def _next(self, skipped: int = 0) -> str | None:
        return self._left[-1 - skipped][0] if len(self._left) > skipped else None

    def _takes(self, token: str) -> bool:
        if found := self._next() == token:
            self._left.pop()
        return found
