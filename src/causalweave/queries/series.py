"""Questions about a time series: its graph unrolled into the past, and the lag that a plain name stands for."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import networkx as nx
import numpy as np

from causalweave.errors import InputError, listing
from causalweave.graph.draws import Draws
from causalweave.graph.graph import Edge, Graph
from causalweave.result.result import Result
from causalweave.table.series import Series, lagged_name

_LONGEST_LAG = 24
"""The most steps by which a cause in a question may come before its outcome."""


def for_question(result: Result, causes: Sequence[str], outcome: str) -> tuple[Result, list[str], list[str]]:
    """The result to answer from, the causes as its variables, and warnings about the lags that the answer leaves out.

    A cause that reaches the outcome only later, and is named without a lag, stands for its shortest lag that does.
    """
    if not isinstance(result, Result) or (series := result.series) is None:
        return result, list(causes), []
    for name in (*causes, outcome):
        if name == series.time or series.split(name)[0] in series.calendar:
            raise InputError(f"{name!r} is time itself, which can be neither changed nor caused. Name a column.")
    if series.split(outcome)[1]:
        raise InputError(f"The outcome {outcome!r} lies in the past. Name it without a lag, and give the cause one.")
    named, warnings = [], list[str]()
    for cause in causes:
        column, lag = series.split(cause)
        if lag > _LONGEST_LAG:
            raise InputError(f"{cause!r} lies too far back. The longest lag that can be asked about is {_LONGEST_LAG}.")
        changes = cause in series.columns and cause not in series.steady
        acting = _acting_lags(result, series, column, outcome) if changes else []
        if cause in series.dated and series.calendar and not acting:
            raise InputError(
                f"{cause!r} follows from the time, so its effect cannot be told from that of "
                f"{listing(series.calendar, 2)}, which the graph allows for."
            )
        named.append(lagged_name(cause, acting[0]) if acting else cause)
        warnings += _about_lags(series, cause, outcome, acting)
    if len(set(named)) < len(named):
        raise InputError(f"{listing(causes)} name one variable twice, since a plain name acts after a lag. Keep one.")
    return unrolled(result, max(series.split(name)[1] for name in named) if named else 0), named, warnings


def _acting_lags(result: Result, series: Series, cause: str, outcome: str) -> list[int]:
    """The lags at which a path leads from the cause to the outcome: the shortest, and those soon after it."""
    steps = nx.MultiDiGraph()
    for edge in (edge for edge in result.edges if edge.mark != "<->"):
        column, lag = series.split(edge.a)
        steps.add_edges_from([(column, edge.b), *([(edge.b, column)] if edge.mark == "---" else [])], lag=lag)
    steps.add_nodes_from((cause, outcome))
    if cause == outcome or not nx.has_path(steps, cause, outcome):
        return []
    shortest = nx.shortest_path_length(steps, cause, outcome, weight="lag")
    reached, frontier = set[tuple[str, int]](), {(cause, 0)}
    while frontier := {(name, lag) for name, lag in frontier if lag <= shortest + series.lags} - reached:
        reached |= frontier
        frontier = {(b, lag + more) for a, lag in frontier for _, b, more in steps.out_edges(a, data="lag")}
    return sorted(lag for name, lag in reached if name == outcome and lag <= _LONGEST_LAG)


def _about_lags(series: Series, cause: str, outcome: str, acting: Sequence[int]) -> Iterator[str]:
    if not acting or acting == [0]:
        return
    step = "in the same step" if acting[0] == 0 else f"{series.clock.after(acting[0])} later, the first that it reaches"
    others = [lagged_name(cause, lag) for lag in acting[1:]]
    further = f" It goes on acting after that: ask about {listing(others, 3)}." if others else ""
    yield f"This is the effect of a change in {cause!r} at one time on {outcome!r} {step}.{further}"


def unrolled(result: Result, depth: int = 0) -> Result:
    """The graph with its edges repeated at each of `depth` earlier steps. Any other result is returned as it is.

    The earliest variables have causes that lie beyond the graph. They are all joined to each other, so that the graph
    implies no independence among them.
    """
    if not isinstance(result, Result) or (series := result.series) is None:
        return result
    steps = range(depth + 1)

    def back(name: str, step: int) -> str:
        base, lag = series.split(name)
        return name if name in series.steady else lagged_name(base, lag + step)

    def repeated(edges: Sequence[Edge]) -> list[Edge]:
        moved = (replace(edge, a=back(edge.a, step), b=back(edge.b, step)) for step in steps for edge in edges)
        return list(dict.fromkeys(moved))

    def repeated_pairs(pairs: Sequence[Sequence[str]]) -> tuple[tuple[str, str], ...]:
        return tuple(dict.fromkeys((back(a, step), back(b, step)) for step in steps for a, b in pairs))

    variables = {back(x.name, step): replace(x, name=back(x.name, step)) for step in steps for x in result.variables}
    uncaused = set(series.dated) - {b for _, b in result.dag or ()}
    explained = {back(name, step) for step in steps for name in series.columns if name not in uncaused}
    earliest = sorted(variables.keys() - explained, key=lambda name: (-series.split(name)[1], name))
    own = set(repeated_pairs([(edge.a, edge.b) for edge in result.edges]))
    joined = [*combinations(earliest, 2), *(x for x in _lasting_links(result, series, earliest) if x not in own)]
    sure = 1.0 if result.traits.gives_probabilities else None
    edges = (*repeated(result.edges), *(Edge(a, b, "-->", sure, sure, "data", support="data") for a, b in joined))
    if draws := result.draws:
        arrows = [(back(a, step), back(b, step), bits) for step in steps for a, b, bits in draws.arrows]
        draws = Draws(draws.count, (*arrows, *Draws.of(np.zeros((draws.count, 0, 0), np.bool_), [], joined).arrows))
    # A hidden cause may last, or act after a lag, so it joins its two columns at all steps.
    shared = {frozenset(series.split(name)[0] for name in pair) for pair in result.knowledge.confounded}
    pairs = combinations(variables if shared else (), 2)
    confounded = [pair for pair in pairs if frozenset(series.split(name)[0] for name in pair) in shared]
    return replace(
        result,
        variables=tuple(variables.values()),
        graph=Graph(tuple(variables), edges),
        dag=(*repeated_pairs(result.dag or ()), *joined),
        doubtful=tuple(repeated(result.doubtful)),
        draws=draws,
        knowledge=replace(
            result.knowledge, forbidden=repeated_pairs(result.knowledge.forbidden), confounded=confounded
        ),
    )


def _lasting_links(result: Result, series: Series, earliest: Sequence[str]) -> Iterator[tuple[str, str]]:
    """A steady column acted before the earliest step too, and a steady outcome sums up those steps as well."""
    arrows = nx.DiGraph((series.split(a)[0], b) for a, b in result.dag or ())
    for steady in filter(arrows.has_node, series.steady):
        if effects := nx.descendants(arrows, steady):
            if nx.ancestors(arrows, steady) <= set(series.steady):
                yield from ((steady, name) for name in earliest if series.split(name)[0] in effects)
        else:
            causes = nx.ancestors(arrows, steady)
            yield from ((name, steady) for name in earliest if series.split(name)[0] in causes)
