"""The user's own graph in place of a result: its nodes become variables, typed from the table's columns."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np

from causalweave.errors import InputError, suggestion
from causalweave.examples import find_example
from causalweave.graph.graph import Graph
from causalweave.graph.graph_files import Diagram, read_diagram, read_graph
from causalweave.graph.knowledge import Knowledge
from causalweave.graph.marks import directed, marks_of, undirected
from causalweave.graph.orientation.extension import extend_to_dag
from causalweave.method_traits import OWN_GRAPH
from causalweave.notices import notices_about
from causalweave.result.result import Result
from causalweave.spelling import respellings
from causalweave.table.load import open_table, typed_table
from causalweave.table.order import listed_in_order
from causalweave.table.reading import as_source, with_example
from causalweave.table.table import Table
from causalweave.table.variables_file import read_declarations


def as_result(given: Any, data: Any, also: Sequence[str] = ()) -> Result:
    """From a `Result` or its path, the path of a graph file, a `Graph` or a networkx DiGraph.

    The table's columns that the user's graph does not name are not variables, but for those in `also`.
    """
    if isinstance(given, Result):
        return given
    if isinstance(given, str | os.PathLike):
        if not is_graph_file(given):
            return Result.load(given)
        return _from_diagram(read_diagram(given), data, os.fspath(given), also)
    if isinstance(given, Graph):
        return _from_diagram(Diagram(dict.fromkeys(given.nodes), list(given.edges)), data, "The graph", also)
    if isinstance(given, nx.DiGraph):
        return _from_diagram(_from_network(given), data, "The graph", also)
    raise InputError(
        f"Expected a Result, a networkx DiGraph or the path of a result or a graph file, not {type(given).__name__}. "
        "The graph comes first, and the table second."
    )


def as_graph(given: Any) -> Result | Graph:
    """As `as_result`, where there is no table: the user's own graph stays a graph."""
    if isinstance(given, Result | Graph):
        return given
    if isinstance(given, str | os.PathLike):
        return read_graph(given) if is_graph_file(given) else Result.load(given)
    if isinstance(given, nx.DiGraph):
        return _from_network(given).projected()[0]
    raise InputError(
        f"Expected a Result, a networkx DiGraph or the path of a result or a graph file, not {type(given).__name__}."
    )


def is_graph_file(path: str | os.PathLike[str]) -> bool:
    """Whether the path is that of a file, and not of a stored result, which is a JSON object."""
    try:
        with Path(path).expanduser().open("rb") as file:
            return Path(path).suffix != ".json" and not b"".join(file.read(200).split()).startswith(b'{"format"')
    except (OSError, RuntimeError, ValueError):
        return False


def _from_network(network: Any) -> Diagram:
    """Reads the attributes that our own exports, DoWhy and pgmpy give to marks and latent nodes."""
    latent = {x for x, own in network.nodes(data=True) if own.get("latent") or own.get("observed") in ("no", False)}
    latent |= {*network.graph.get("latents", ()), *getattr(network, "latents", ())}
    diagram = Diagram(dict.fromkeys(map(str, network)), latent=set(map(str, latent)))
    for a, b, own in network.edges(data=True):
        at_latent = a in latent or "arbitrary" in own  # there the mark is that of the edge which the arrow replaced
        diagram.add(str(a), "->" if at_latent else own.get("mark", "->"), str(b))
        if own.get("confounded"):
            diagram.add(str(a), "<->", str(b))
    return diagram


def _from_diagram(diagram: Diagram, data: Any, origin: str, also: Sequence[str]) -> Result:
    arrows = nx.DiGraph([(edge.a, edge.b) for edge in diagram.edges if edge.mark == "-->"])
    if not nx.is_directed_acyclic_graph(arrows):
        cycle = [a for a, _ in nx.find_cycle(arrows)]
        raise InputError(f"{origin} has a cycle: {' -> '.join(map(repr, [*cycle, cycle[0]]))}. Remove an arrow.")
    drawn, confounded = diagram.projected()
    table, column = _typed(drawn.nodes, data, origin, also)
    edges = (
        replace(x, a=column[x.a], b=column[x.b], source=None if x.mark in ("---", "o-o") else "knowledge")
        for x in drawn.edges
    )
    graph = Graph(table.names, tuple(replace(edge, support="knowledge") for edge in edges))
    pag = diagram.pag or any("o" in edge.mark for edge in graph.edges)
    return Result(
        method=OWN_GRAPH.name,
        variables=tuple(listed_in_order(x.variable) for x in table.columns),
        rows=table.rows,
        graph=graph,
        dag=None if pag else _one_dag(graph),
        data_only=graph,
        warnings=table.notices,
        set_aside=(),
        knowledge=Knowledge(confounded=[(column[a], column[b]) for a, b in confounded]),
        options={},
    )


def _typed(nodes: tuple[str, ...], data: Any, origin: str, also: Sequence[str]) -> tuple[Table, dict[str, str]]:
    """The columns that the nodes name, and each node's column. Letter case and spacing may differ."""
    example, raw = find_example(as_source(data).data), open_table(with_example(data))
    header = raw.header
    column = dict(zip(nodes, nodes, strict=True)) | respellings(nodes, header)
    for name in (name for name in nodes if column[name] not in header):
        raise InputError(
            f"{origin} names {name[:200]!r}, which is not a column. {suggestion(name[:200], header)} "
            "If it was not measured, mark it as latent: [latent] after its name in a file, or latent=True in networkx."
        )
    if len(named := set(column.values())) < max(len(nodes), 2):
        fault = "spells one column in two ways" if len(named) < len(nodes) else "has fewer than two measured nodes"
        raise InputError(f"{origin} {fault}. Give it one node for each column that the question involves.")
    declared = read_declarations(example.variables if example else None, header)
    table = typed_table(replace(raw, frame=raw.frame[[x for x in header if x in named or x in also]]), *declared)
    if table.set_aside:
        reasons = " ".join(notices_about(table.notices, table.set_aside[:1]))
        raise InputError(f"{origin} names {table.set_aside[0]!r}, which cannot be a variable. {reasons}".strip())
    return table, column


def _one_dag(graph: Graph) -> tuple[tuple[str, str], ...]:
    marks = marks_of(graph, names := sorted(graph.nodes))
    arrows = directed(marks)
    dag = extend_to_dag(arrows | arrows.T | undirected(marks), arrows, np.zeros_like(arrows))
    return tuple((names[a], names[b]) for a, b in np.argwhere(dag).tolist())
