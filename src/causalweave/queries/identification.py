"""How each graph that a result allows would have an effect estimated."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from causalweave.graph.identification.adjustment import (
    AdjustmentObstacle,
    AdjustmentSets,
    dag_adjustment,
    pag_adjustment,
)
from causalweave.graph.identification.ida import MOST_PARENT_SETS, possible_dags
from causalweave.graph.marks import bidirected
from causalweave.graph.paths import reachable_from
from causalweave.queries.equivalence_class import EquivalenceClass, agreeing_draws, conflicts, with_every_link
from causalweave.result.result import Result

EDITED = "The edges no longer agree with the stored draws from the posterior, so the edges alone were used."


@dataclass(frozen=True)
class Identification:
    ways: dict[AdjustmentSets | None, float | None]
    """Each with its posterior probability, if any. None stands for the graphs with no causal path."""
    obstacle: str | None = None
    warnings: tuple[str, ...] = ()

    @property
    def agreement(self) -> float:
        """The greatest share of the graphs that have one valid set in common, or no path. Unweighted, it is 0 or 1."""
        shares: dict[tuple[int, ...] | None, float] = defaultdict(float)
        for way, weight in self.ways.items():
            shares[None if way is None else way.minimal] += weight or 0
        return 1.0 if len(shares) == 1 else max(shares.values())


def identify(result: Result, graph: EquivalenceClass, cause: str, outcome: str) -> Identification:
    x, y = graph.names.index(cause), graph.names.index(outcome)
    for name in (cause, outcome):
        if result.record and name in result.record.dropped and not result.graph.neighbours(name):
            return Identification({}, f"Screening left {name!r} out of the search, so the graph says nothing of it.")
    if (draws := agreeing_draws(result, graph)) is not None:
        if result.data_weight is not None and result.data_weight < 1:
            draws = with_every_link(draws, result, graph)
        counts = Counter(dag_adjustment(dag, x, y) for dag in draws)
        return Identification({way: count / len(draws) for way, count in counts.most_common()})
    warnings = [EDITED] if result.draws else []
    if graph.hidden:
        found = pag_adjustment(graph.marks, x, y, direct=not graph.pag)
        if found is None and bidirected(graph.marks)[x, y] and not graph.precedes[y, x]:
            return Identification({}, _shared_cause(cause, outcome), tuple(warnings))
        if isinstance(found, AdjustmentObstacle):
            return Identification({}, _reason(result, graph, found, cause, outcome), tuple(warnings))
        return Identification({found: None}, None, tuple(warnings))
    dags, complete = possible_dags(graph.arrows, graph.open, graph.precedes, x, y)
    if not complete:
        warnings.append(f"Only {MOST_PARENT_SETS} of the possible sets of parents were tried: the range may be wider.")
    ways: dict[AdjustmentSets | None, float | None] = dict.fromkeys(dag_adjustment(dag, x, y) for dag in dags)
    if list(ways) == [None] and reachable_from(graph.arrows | (conflicts(result, graph) & ~graph.precedes.T), [x])[y]:
        return Identification({}, _contradiction(cause, outcome), tuple(warnings))
    return Identification(ways, None, tuple(warnings))


def _contradiction(cause: str, outcome: str) -> str:
    return (
        f"A path from {cause!r} to {outcome!r} needs an edge on which the tests contradict each other, and the other "
        "arrows rule that direction out. Some arrow is wrong. Give what you know with --knowledge, or use weave."
    )


def _shared_cause(cause: str, outcome: str) -> str:
    """To the letter, ↔ also denies any effect. But one wrong arrowhead makes ↔ out of →, so that is not given as 0."""
    return (
        f"The edge {cause} <-> {outcome} says that a hidden common cause joins the two. The graph shows no effect "
        "besides, and if there is one, these rows cannot tell it from that cause."
    )


def _reason(result: Result, graph: EquivalenceClass, obstacle: AdjustmentObstacle, cause: str, outcome: str) -> str:
    if obstacle.edge is None:
        return (
            f"A path between {cause!r} and {outcome!r} runs through a hidden common cause, "
            "and no set of measured variables blocks it."
        )
    edge = result.graph.edge(*(graph.names[end] for end in obstacle.edge))
    if obstacle.kind == "selection":
        return f"The edge {edge} says that the rows were selected, which adjustment cannot undo."
    doubt = "may stand for" if obstacle.kind == "open" else "is causal, but its ends may also share"
    return (
        f"The effect would start along the edge {edge}, which {doubt} a hidden common cause. "
        "If you know that no common cause is unmeasured, find the graph with weave, without --hidden."
    )
