"""The graph as LLM-CD edits it, over the variables that passed screening."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from causalweave.graph.graph import Edge, by_pair
from causalweave.graph.knowledge import Knowledge
from causalweave.graph.orientation.extension import extend_to_dag


class EditableGraph:
    """A mutable graph of `-->` and `---` edges. In checks for cycles, the knowledge's order counts as arrows too."""

    def __init__(self, names: list[str], knowledge: Knowledge, edges: Iterable[Edge] = ()) -> None:
        self._names, self._index = names, {name: at for at, name in enumerate(names)}
        self._constraints = knowledge.for_search().constraints(names)
        self._edges = by_pair(edges)

    def __iter__(self) -> Iterator[Edge]:
        return iter(sorted(self._edges.values(), key=lambda edge: sorted((edge.a, edge.b))))

    def __len__(self) -> int:
        return len(self._edges)

    def get(self, a: str, b: str) -> Edge | None:
        return self._edges.get(frozenset((a, b)))

    def put(self, edge: Edge) -> None:
        self._edges[frozenset((edge.a, edge.b))] = edge

    def remove(self, a: str, b: str) -> None:
        del self._edges[frozenset((a, b))]

    def allows(self, a: str, b: str) -> bool:
        return bool(self._constraints.allowed[self._index[a], self._index[b]])

    def requires(self, a: str, b: str) -> bool:
        return bool(self._constraints.required[self._index[a], self._index[b]])

    def precedes(self, a: str, b: str) -> bool:
        return bool(self._constraints.precedes[self._index[a], self._index[b]])

    def has_path(self, a: str, b: str) -> bool:
        """Whether a directed path leads from a to b, so that b → a would close a cycle."""
        import networkx as nx

        return nx.has_path(self._order(), a, b)

    def shortest_cycle(self) -> list[str] | None:
        """A shortest directed cycle, found by a breadth-first search from each arrow's head back to its tail."""
        order, paths = self._order(), []
        import networkx as nx

        for members in nx.strongly_connected_components(order):
            for edge in self:
                if edge.mark == "-->" and {edge.a, edge.b} <= members:
                    path = nx.shortest_path(order, edge.b, edge.a)
                    first = path.index(min(path))
                    paths.append(path[first:] + path[:first])
        return min(paths, key=lambda path: (len(path), path), default=None)

    def dag_edges(self) -> list[Edge]:
        """Every edge, with each undirected one's ends in the order of one consistent DAG. There must be no cycle."""
        adjacent, arrows = np.zeros((2, len(self._names), len(self._names)), np.bool_)
        for edge in self:
            a, b = self._index[edge.a], self._index[edge.b]
            adjacent[a, b], adjacent[b, a], arrows[a, b] = True, True, edge.mark == "-->"
        dag = extend_to_dag(adjacent, arrows, self._constraints.precedes)
        return [
            edge if dag[self._index[edge.a], self._index[edge.b]] else replace(edge, a=edge.b, b=edge.a)
            for edge in self
        ]

    def _order(self) -> Any:
        import networkx as nx

        order = nx.DiGraph([(edge.a, edge.b) for edge in self if edge.mark == "-->"])
        order.add_nodes_from(self._names)
        order.add_edges_from(
            (self._names[a], self._names[b]) for a, b in np.argwhere(self._constraints.precedes).tolist()
        )
        return order
