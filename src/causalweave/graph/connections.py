"""The paths along which a graph lets two variables be associated when nothing is held fixed."""

from collections import defaultdict, deque
from typing import TypeAlias

from causalweave.graph.graph import Graph

Path: TypeAlias = tuple[str, ...]


class Connections:
    """Open paths are those that can be free of colliders, whichever way their open edges run."""

    def __init__(self, graph: Graph) -> None:
        self.marks: dict[str, dict[str, str]] = defaultdict(dict)
        """[a][b] is the mark of their edge, read from a to b."""
        for edge in sorted(graph.edges, key=lambda edge: (-(edge.probability or 0), edge.a, edge.b)):
            self.marks[edge.a][edge.b] = edge.mark
            self.marks[edge.b][edge.a] = edge.mark[::-1].translate(str.maketrans("<>", "><"))

    def open_paths(self, a: str, b: str, most: int) -> list[Path]:
        """Shortest first, between two variables with no edge. No two of them pass through the same variable."""
        paths, used = list[Path](), set[str]()
        while len(paths) < most and (path := self._shortest(a, b, used)):
            paths.append(path)
            used.update(path[1:-1])
        return paths

    def _shortest(self, start: str, end: str, avoided: set[str]) -> Path | None:
        """Once a path has followed an arrowhead, an arrowhead that points back at it would make a collider."""
        waiting: deque[tuple[Path, bool]] = deque([((start,), False)])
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
