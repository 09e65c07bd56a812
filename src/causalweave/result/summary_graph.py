"""A time series' graph in the table's own names: the summary graph, over all lags."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from causalweave.graph.graph import Edge, Graph, Pair
from causalweave.table.series import Series


def between_columns(series: Series, a: str, b: str) -> tuple[str, str] | None:
    """The two columns that a pair of variables belongs to. None for a column's own past, a trend or a cycle."""
    first, second = series.split(a)[0], series.split(b)[0]
    return (first, second) if first != second and {first, second} <= set(series.columns) else None


def summary_pairs(series: Series, arrows: Iterable[tuple[str, str]]) -> tuple[tuple[str, str], ...]:
    """Each (cause, effect) pair of columns once. Two columns may cause each other, at different lags."""
    return tuple(dict.fromkeys(filter(None, (between_columns(series, a, b) for a, b in arrows))))


def summary_graph(series: Series | None, graph: Graph) -> Graph:
    """One edge for each linked pair of columns. It is open unless all of its lags with a direction agree."""
    if series is None:
        return graph
    found: dict[Pair, list[Edge]] = defaultdict(list)
    for edge in graph.edges:
        if ends := between_columns(series, edge.a, edge.b):
            found[frozenset(ends)].append(replace(edge, a=ends[0], b=ends[1]))
    edges = []
    for lags in found.values():
        arrows = {edge.a: edge for edge in reversed(lags) if edge.mark == "-->"}
        edges.append(arrows.popitem()[1] if len(arrows) == 1 else replace(lags[0], mark="---", source=None))
    return Graph(series.columns, tuple(edges))
