"""The structural intervention distance (Peters and Bühlmann, 2015), with bounds for a partly directed graph."""

from collections.abc import Iterator
from itertools import islice

import networkx as nx
import numpy as np

from causalweave.arrays import Bools
from causalweave.errors import InputError
from causalweave.graph.extension import extend_to_dag
from causalweave.graph.graph import Graph
from causalweave.graph.marks import ARROW, CIRCLE, TAIL, directed, marks_of
from causalweave.graph.separation import reachable

MOST_DAGS = 5000


def sid_bounds(found: Graph, true: Graph) -> tuple[int, int] | None:
    """The least and the most SID among the DAGs that `found` stands for.

    SID is a sum over variables of a function of their parents, so each connected group of open edges is varied alone.
    A group that cannot be directed without a new collider keeps one best guess. None for a PAG, for arrows in a cycle,
    and past `MOST_DAGS` ways to direct one group.
    """
    try:
        import gadjid
    except ImportError:
        raise InputError("SID needs gadjid. Add the bench extra; in a clone: pip install '.[bench]'") from None
    marks, truth = (marks_of(graph, list(true.nodes)) for graph in (found, true))
    arrows, undirected = directed(marks), (marks == TAIL) & (marks.T == TAIL)
    if (marks == CIRCLE).any() or ((marks == ARROW) & ~arrows).any() or reachable(arrows).diagonal().any():
        return None

    def sid(dag: Bools) -> int:
        return gadjid.sid(directed(truth).astype(np.int8), dag.astype(np.int8), edge_direction="from row to column")[1]

    guess = extend_to_dag(marks > 0, arrows, np.zeros_like(arrows))
    low = high = start = sid(guess)
    groups = nx.Graph(np.argwhere(undirected).tolist())
    for members in nx.connected_components(groups):
        edges, rest = list(nx.edge_bfs(groups, min(members))), guess.copy()
        for a, b in edges:
            rest[a, b] = rest[b, a] = False
        distances = [sid(dag) for dag in islice(_directions(rest, marks > 0, edges), MOST_DAGS + 1)] or [start]
        if len(distances) > MOST_DAGS:
            return None
        low, high = low + min(distances) - start, high + max(distances) - start
    return low, high


def _directions(rest: Bools, adjacent: Bools, edges: list[tuple[int, int]]) -> Iterator[Bools]:
    """Each way to add the edges with no cycle and no new collider."""
    waiting = [(rest, 0)]
    while waiting:
        dag, done = waiting.pop()
        if done == len(edges):
            yield dag
            continue
        reach = reachable(dag)
        for a, b in (edges[done], edges[done][::-1]):
            if not reach[b, a] and not (dag[:, b] & ~adjacent[a]).any():
                waiting.append((dag.copy(), done + 1))
                waiting[-1][0][a, b] = True
