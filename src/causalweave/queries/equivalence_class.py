"""The graphs that a result allows. Its stored DAG and draws are used only if they agree with its edges."""

from dataclasses import dataclass

import networkx as nx
import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.errors import InputError
from causalweave.graph.marks import ARROW, CIRCLE, NONE, bidirected, directed, marks_of, matrix_of
from causalweave.graph.paths import has_cycle, reachable_or_same
from causalweave.result.records import DIRECTED, DOUBTFUL
from causalweave.result.result import Result

OPENING = "Open a saved one with Result.load(path), or a study's with Study(folder).result()."
_SHARE_TOLERANCE = 0.3
"""How far an edge's share of the kept draws may lie from its probability, which comes from more of them."""


@dataclass(frozen=True)
class EquivalenceClass:
    """A result's marks over its variables sorted by name, so that the table's column order cannot matter."""

    names: list[str]
    marks: Ints
    precedes: Bools
    pag: bool
    confounded: Bools
    """The pairs that share a hidden cause by the user's knowledge. Only a PAG's `marks` also show them, as ↔."""

    @classmethod
    def of(cls, result: Result) -> "EquivalenceClass":
        if not isinstance(result, Result):
            raise InputError(f"Expected a Result, not {type(result).__name__}. {OPENING}")
        names = sorted(result.graph.nodes)
        marks, known = marks_of(result.graph, names), result.knowledge.constraints(names)
        arrows = directed(marks)
        _refuse_cycle(arrows, names)
        pag = result.dag is None or result.traits.hidden_causes == "always" or bool(result.options.get("hidden"))
        contradicted = has_cycle(arrows | known.precedes)
        confounded = result.knowledge.shares_a_cause(names)
        marks[confounded & bidirected(marks) & (not pag)] = NONE
        return cls(names, marks, known.precedes & (not contradicted), pag, confounded)

    @property
    def hidden(self) -> bool:
        """Whether some cause may be unmeasured, beyond those of the `confounded` pairs."""
        return self.pag or bool(bidirected(self.marks).any() or (self.marks == CIRCLE).any())

    @property
    def arrows(self) -> Bools:
        return directed(self.marks)

    @property
    def open(self) -> Bools:
        """The edges with no arrowhead. Symmetric."""
        return (self.marks != NONE) & (self.marks != ARROW) & (self.marks.T != ARROW)


def conflicts(result: Result, graph: EquivalenceClass) -> Bools:
    """The edges that are open because the tests contradict each other. Symmetric."""
    found = matrix_of(result.tests.conflicts if result.tests else (), graph.names)
    return (found | found.T) & graph.open


def agreeing_draws(result: Result, graph: EquivalenceClass) -> Bools | None:
    """The posterior's DAGs, unless the edges are no longer its summary."""
    edges = [edge for edge in result.edges if edge.mark != "<->"]
    if result.draws is None or graph.hidden or {(edge.a, edge.b) for edge in edges} != set(result.dag or ()):
        return None
    if not {name for a, b, _ in result.draws.arrows for name in (a, b)} <= set(graph.names):
        return None
    dags, index = result.draws.dags(graph.names), {name: at for at, name in enumerate(graph.names)}
    share = dags.mean(axis=0)
    unlisted = share + share.T
    for edge in (*edges, *result.doubtful):
        a, b = index.get(edge.a), index.get(edge.b)
        if a is None or b is None or edge.probability is None or edge.direction is None:
            return None
        stated = edge.probability * np.array([edge.direction, 1 - edge.direction])
        # In a dense graph the draws may all keep to one direction of an open edge.
        gaps = share[[a, b], [b, a]] - stated
        gap = abs(gaps.sum()) if edge.mark == "---" else np.abs(gaps).max()
        if (edge.mark == "-->") != (edge.direction >= DIRECTED) or gap > _SHARE_TOLERANCE:
            return None
        unlisted[a, b] = unlisted[b, a] = 0
    for pair in result.associations:
        if pair.a in index and pair.b in index:
            unlisted[index[pair.a], index[pair.b]] = unlisted[index[pair.b], index[pair.a]] = 0
    promoted = any(graph.marks[index[edge.a], index[edge.b]] != NONE for edge in result.doubtful)
    return None if promoted or unlisted.max() > DOUBTFUL + _SHARE_TOLERANCE else dags


def with_every_link(dags: Bools, result: Result, graph: EquivalenceClass) -> Bools:
    """Draws for a table that failed its checks, given that no cause is hidden, as an effect assumes.

    For such a table, some draws lack a link of the graph only because it may be a mere association. So it is put back,
    and links with no support of any kind are taken out. The uncertainty about directions stays.
    """
    index, rng = {name: at for at, name in enumerate(graph.names)}, np.random.default_rng(0)
    supported = graph.marks != NONE
    for edge in result.doubtful:
        supported[index[edge.a], index[edge.b]] = edge.support is not None
    dags, allowed = dags & (supported | supported.T), result.knowledge.constraints(graph.names).allowed
    links = sorted((index[edge.a], index[edge.b], edge.direction or 0.0) for edge in result.edges if edge.mark != "<->")
    for dag in dags:
        reaches = reachable_or_same(dag | graph.precedes)
        for a, b, direction in links:
            ways = [(a, b), (b, a)] if rng.random() < direction else [(b, a), (a, b)]
            for x, y in ways:
                if not (dag[a, b] or dag[b, a] or reaches[y, x]) and allowed[x, y]:
                    dag[x, y] = True
                    reaches[reaches[:, x]] |= reaches[y]
    return dags


def _refuse_cycle(arrows: Bools, names: list[str]) -> None:
    if has_cycle(arrows):
        cycle = [names[a] for a, _ in nx.find_cycle(nx.DiGraph(arrows))]
        raise InputError(
            f"The result's edges form a cycle: {' -> '.join(map(repr, [*cycle, cycle[0]]))}. Remove or reverse one."
        )
