"""Identification: the estimand of an effect in each graph that a result allows, or why it has none."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from causalweave.estimation.effects.estimand import Adjustment, Estimand, NoPath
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

_EDITED = "The edges no longer agree with the stored draws from the posterior, so the edges alone were used."
_SHARED_CAUSE = (
    "The edge {} <-> {} says that a hidden common cause joins the two. The graph shows no effect "
    "besides, and if there is one, these rows cannot tell it from that cause."
)
_CONTRADICTION = (
    "A path from {!r} to {!r} needs an edge on which the tests contradict each other, and the other "
    "arrows rule that direction out. Some arrow is wrong. Give what you know with --knowledge, or use weave."
)


@dataclass(frozen=True)
class Identification:
    estimands: dict[Estimand, float | None]
    """Each with its posterior probability, or None if the result has no posterior."""
    obstacle: str | None = None
    """Why there is no estimand."""
    warnings: tuple[str, ...] = ()

    @property
    def agreement(self) -> float:
        """The greatest share of the graphs in which one estimand is valid. Without a posterior it is 0 or 1."""
        shares: dict[Estimand, float] = defaultdict(float)
        for estimand, weight in self.estimands.items():
            shares[estimand.minimal] += weight or 0
        return 1.0 if len(shares) == 1 else max(shares.values())


def identify(result: Result, graph: EquivalenceClass, cause: str, outcome: str) -> Identification:
    """From the posterior's draws if the edges agree with them. Otherwise from the PAG, or from the CPDAG by IDA."""
    x, y = graph.names.index(cause), graph.names.index(outcome)
    for name in (cause, outcome):
        if result.record and name in result.record.dropped and not result.graph.neighbours(name):
            return Identification({}, f"Screening left {name!r} out of the search, so the graph says nothing of it.")
    if (draws := agreeing_draws(result, graph)) is not None:
        if result.data_weight is not None and result.data_weight < 1:
            draws = with_every_link(draws, result, graph)
        counts = Counter(dag_adjustment(dag, x, y) for dag in draws)
        return Identification({_estimand(sets, graph.names): n / len(draws) for sets, n in counts.most_common()})
    warnings: tuple[str, ...] = (_EDITED,) if result.draws else ()
    if graph.hidden:
        found = pag_adjustment(graph.marks, x, y, direct=not graph.pag)
        # Strictly, <-> also denies any effect. But one wrong arrowhead makes <-> out of -->, so 0 is not the answer.
        if found is None and bidirected(graph.marks)[x, y] and not graph.precedes[y, x]:
            return Identification({}, _SHARED_CAUSE.format(cause, outcome), warnings)
        if isinstance(found, AdjustmentObstacle):
            return Identification({}, _reason(result, graph, found, cause, outcome), warnings)
        return Identification({_estimand(found, graph.names): None}, None, warnings)
    dags, complete = possible_dags(graph.arrows, graph.open, graph.precedes, x, y)
    if not complete:
        warnings += (f"Only {MOST_PARENT_SETS} of the possible sets of parents were tried: the range may be wider.",)
    estimands = dict.fromkeys(_estimand(dag_adjustment(dag, x, y), graph.names) for dag in dags)
    with_disputed = graph.arrows | (conflicts(result, graph) & ~graph.precedes.T)
    if list(estimands) == [NoPath()] and reachable_from(with_disputed, [x])[y]:
        return Identification({}, _CONTRADICTION.format(cause, outcome), warnings)
    return Identification(estimands, None, warnings)


def _estimand(sets: AdjustmentSets | None, names: Sequence[str]) -> Estimand:
    if sets is None:
        return NoPath()
    optional = tuple(names[at] for at in sets.efficient if at not in sets.minimal)
    return Adjustment(tuple(names[at] for at in sets.efficient), optional)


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
