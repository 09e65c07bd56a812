"""The structural intervention distance (Peters and Bühlmann, 2015), with bounds for a partly directed graph."""

import networkx as nx
import numpy as np

from causalweave.arrays import Bools
from causalweave.errors import InputError
from causalweave.graph.graph import Edge, Graph
from causalweave.graph.marks import ARROW, CIRCLE, directed, marks_of, possible_arrows, undirected
from causalweave.graph.orientation.extension import extend_to_dag
from causalweave.graph.paths import has_cycle, reachable

MOST_DAGS = 5000
_MOST_STEPS = 200_000
"""Limits the search for a group's DAGs: a dense group may have few or none, and very many dead ends."""


def sid_bounds(found: Graph, true: Graph) -> tuple[int, int] | None:
    """The least and the most SID among the DAGs that `found` stands for.

    SID is a sum over variables of a function of their parents, so each connected group of open edges is varied alone.
    A group that cannot be directed without a new collider keeps one best guess. None for a PAG, for a cycle in either
    graph, and past `MOST_DAGS` ways to direct one group.
    """
    try:
        import gadjid
    except ImportError:
        raise InputError("SID needs gadjid. Add the bench extra; in a clone: pip install '.[bench]'") from None
    marks, truth = (marks_of(graph, list(true.nodes)) for graph in (found, true))
    arrows = directed(marks)
    cyclic = has_cycle(arrows) or has_cycle(possible_arrows(truth))
    if cyclic or (marks == CIRCLE).any() or ((marks == ARROW) & ~arrows).any():
        return None

    def sid(dag: Bools) -> int:
        return gadjid.sid(directed(truth).astype(np.int8), dag.astype(np.int8), edge_direction="from row to column")[1]

    guess = extend_to_dag(marks > 0, arrows, np.zeros_like(arrows))
    low = high = start = sid(guess)
    groups = nx.Graph(np.argwhere(undirected(marks)).tolist())
    for members in nx.connected_components(groups):
        edges, rest = list(nx.edge_bfs(groups, min(members))), guess.copy()
        for a, b in edges:
            rest[a, b] = rest[b, a] = False
        if (dags := _orientations(rest, marks > 0, edges)) is None:
            return None
        distances = [sid(dag) for dag in dags] or [start]
        low, high = low + min(distances) - start, high + max(distances) - start
    return low, high


def without_hidden_causes(pag: Graph) -> Graph:
    """The partly directed graph of a PAG's DAGs: `o->` is an arrow, and `o-o` is open. `<->` makes neither a parent."""
    linked = (edge for edge in pag.edges if edge.mark != "<->")
    return Graph(pag.nodes, tuple(Edge(edge.a, edge.b, "-->" if ">" in edge.mark else "---") for edge in linked))


def _orientations(rest: Bools, adjacent: Bools, edges: list[tuple[int, int]]) -> list[Bools] | None:
    """Each way to add the edges with no cycle and no new collider, or None if they are too many to list."""
    waiting, dags = [(rest, 0)], list[Bools]()
    for _ in range(_MOST_STEPS):
        if len(dags) > MOST_DAGS:
            break
        if not waiting:
            return dags
        dag, done = waiting.pop()
        if done == len(edges):
            dags.append(dag)
            continue
        reach = reachable(dag)
        for a, b in (edges[done], edges[done][::-1]):
            if not reach[b, a] and not (dag[:, b] & ~adjacent[a]).any():
                waiting.append((dag.copy(), done + 1))
                waiting[-1][0][a, b] = True
    return None
