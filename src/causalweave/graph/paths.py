"""The paths along which a graph lets two variables be associated when nothing is held fixed."""

from collections import defaultdict, deque
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from causalweave.arrays import Bools
from causalweave.graph.graph import Graph
from causalweave.parallel import kernel

NodePath: TypeAlias = tuple[str, ...]


class OpenPathFinder:
    """Open paths are those that can be free of colliders, whichever way their open edges run."""

    def __init__(self, graph: Graph) -> None:
        self.marks: dict[str, dict[str, str]] = defaultdict(dict)
        """[a][b] is the mark of their edge, read from a to b."""
        for edge in sorted(graph.edges, key=lambda edge: (-(edge.probability or 0), edge.a, edge.b)):
            self.marks[edge.a][edge.b] = edge.mark
            self.marks[edge.b][edge.a] = edge.mark[::-1].translate(str.maketrans("<>", "><"))

    def open_paths(self, a: str, b: str, most: int) -> list[NodePath]:
        """Shortest first, between two variables with no edge. No two of them pass through the same variable."""
        paths, used = list[NodePath](), set[str]()
        while len(paths) < most and (path := self._shortest(a, b, used)):
            paths.append(path)
            used.update(path[1:-1])
        return paths

    def _shortest(self, start: str, end: str, avoided: set[str]) -> NodePath | None:
        """Once a path has followed an arrowhead, an arrowhead that points back at it would make a collider."""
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


def reachable(arrows: Bools) -> Bools:
    """[a, b] says whether a directed path of one edge or more leads from a to b."""
    return _transitive_closure(np.array(arrows, order="C"))


@kernel
def _transitive_closure(reach: Bools) -> Bools:
    for via in range(len(reach)):
        onward = reach[via].copy()
        for start in range(len(reach)):
            if reach[start, via]:
                for end in range(len(reach)):
                    reach[start, end] |= onward[end]
    return reach


def reachable_from(steps: Bools, starts: Sequence[int] | Bools, avoiding: Sequence[int] = ()) -> Bools:
    """The starts, and wherever steps lead from them without entering what is to be avoided."""
    found, barred = np.zeros((2, len(steps)), np.bool_)
    found[np.asarray(starts)], barred[list(avoiding)] = True, True
    newest = found.copy()
    while newest.any():
        newest = steps[newest].any(axis=0) & ~found & ~barred
        found |= newest
    return found


def causal_nodes(steps: Bools, causes: Sequence[int], outcome: int) -> Bools:
    """The outcome and the mediators, or nothing if no path leads there. The causes are not among them."""
    found = reachable_from(steps, causes) & reachable_from(steps.T, [outcome], avoiding=causes)
    found[list(causes)] = False
    return found
