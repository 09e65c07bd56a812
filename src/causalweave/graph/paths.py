"""Reachability, cycles and open paths. In each boolean matrix, [a, b] stands for the arrow a → b."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np

from causalweave.arrays import Bools
from causalweave.graph.graph import Graph
from causalweave.parallel import kernel

NodePath: TypeAlias = tuple[str, ...]


def reachable(arrows: Bools) -> Bools:
    """The transitive closure: [a, b] says whether a directed path of one edge or more leads from a to b."""
    return _transitive_closure(np.array(arrows, order="C"))


def reachable_or_same(arrows: Bools) -> Bools:
    """[a, b] says whether a is b or one of its ancestors."""
    return reachable(arrows) | np.eye(len(arrows), dtype=np.bool_)


def reachable_from(arrows: Bools, starts: Sequence[int] | Bools, avoiding: Sequence[int] = ()) -> Bools:
    """A mask of the starts and their descendants, along paths that enter no variable in `avoiding`."""
    found, avoided = np.zeros((2, len(arrows)), np.bool_)
    found[np.asarray(starts)], avoided[list(avoiding)] = True, True
    newest = found.copy()
    while newest.any():
        newest = arrows[newest].any(axis=0) & ~found & ~avoided
        found |= newest
    return found


def causal_nodes(arrows: Bools, causes: Sequence[int], outcome: int) -> Bools:
    """A mask of the mediators and the outcome, without the causes. It is empty if no path leads to the outcome."""
    found = reachable_from(arrows, causes) & reachable_from(arrows.T, [outcome], avoiding=causes)
    found[list(causes)] = False
    return found


def arrows_on_paths(arrows: Bools, ends: Bools) -> Bools:
    """The arrows that lie on a directed path from a to b, for any [a, b] that is set in `ends`."""
    leads, found = reachable_or_same(arrows), np.zeros_like(arrows)
    for start, end in np.argwhere(leads & ends):
        on_path = leads[start] & leads[:, end]
        found |= arrows & on_path & on_path[:, None]
    return found


def has_cycle(arrows: Bools) -> bool:
    return bool(reachable(arrows).diagonal().any())


def add_unless_cyclic(dag: Bools, candidates: Iterable[Sequence[int]], precedes: Bools) -> Bools:
    """A copy of the DAG with each candidate arrow (a, b) added in turn, unless b is by then an ancestor of a.

    The pairs in `precedes` count as ancestors too.
    """
    grown, reaches = dag.copy(), reachable_or_same(dag | precedes)
    for a, b in candidates:
        if not (grown[a, b] or reaches[b, a]):
            grown[a, b] = True
            reaches[reaches[:, a]] |= reaches[b]
    return grown


@kernel
def _transitive_closure(reach: Bools) -> Bools:
    """Warshall's algorithm, in place."""
    for via in range(len(reach)):
        onward = reach[via].copy()
        for start in range(len(reach)):
            if reach[start, via]:
                for end in range(len(reach)):
                    reach[start, end] |= onward[end]
    return reach


class OpenPathFinder:
    """Finds the paths along which two variables can be associated when nothing is conditioned on.

    A path is open if its undecided marks can be oriented so that it has no collider.
    """

    def __init__(self, graph: Graph) -> None:
        self.marks: dict[str, dict[str, str]] = defaultdict(dict)
        """[a][b] is the mark of their edge, read from a to b."""
        for edge in sorted(graph.edges, key=lambda edge: (-(edge.probability or 0), edge.a, edge.b)):
            self.marks[edge.a][edge.b] = edge.mark
            self.marks[edge.b][edge.a] = edge.mark[::-1].translate(str.maketrans("<>", "><"))

    def open_paths(self, a: str, b: str, most: int) -> list[NodePath]:
        """Up to `most` open paths between two non-adjacent variables, shortest first, that share no inner variable."""
        paths, used = list[NodePath](), set[str]()
        while len(paths) < most and (path := self._shortest(a, b, used)):
            paths.append(path)
            used.update(path[1:-1])
        return paths

    def _shortest(self, start: str, end: str, avoided: set[str]) -> NodePath | None:
        """Breadth-first search. Once a path has followed an arrowhead, an opposing one would make a collider."""
        waiting: deque[tuple[NodePath, bool]] = deque([((start,), False)])
        seen = {(start, False)}
        while waiting:
            path, descending = waiting.popleft()
            for other, mark in self.marks[path[-1]].items():
                if other in avoided or other in path or (descending and mark[0] == "<"):
                    continue
                if other == end:
                    return (*path, end)
                if (state := (other, descending or mark[-1] == ">")) not in seen:
                    seen.add(state)
                    waiting.append(((*path, other), state[1]))
        return None
