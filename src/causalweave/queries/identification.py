"""Identification: the estimand of an effect in each graph that a result allows, or why it has none."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from causalweave.arrays import Bools
from causalweave.estimation.effects.estimand import Adjustment, Estimand, FrontDoor, Instrumental, NoPath
from causalweave.graph.identification.adjustment import (
    AdjustmentObstacle,
    AdjustmentSets,
    dag_adjustment,
    latent_adjustment,
    pag_adjustment,
    with_latents,
)
from causalweave.graph.identification.hidden_causes import find_front_door, find_instruments
from causalweave.graph.marks import NONE, TAIL, bidirected
from causalweave.graph.paths import reachable_from
from causalweave.notices import behind_factors
from causalweave.queries.equivalence_class import EquivalenceClass, conflicts
from causalweave.queries.formatting import percent
from causalweave.queries.possible_graphs import PossibleDag, PossibleGraphs
from causalweave.result.result import Result

NEGLIGIBLE = 0.05
"""Graphs that cannot give the effect are left out, up to this total probability."""
_REMEDY = "If some column moves {0!r} and has no other way to {1!r}, name it with --instrument."
_SHARED_CAUSE = (
    "The edge {0} <-> {1} says that a hidden common cause joins the two. The graph shows no effect "
    "besides, and if there is one, these rows cannot tell it from that cause. " + _REMEDY
)
_BACK_DOOR = (
    "A path between {0!r} and {1!r} runs through a hidden common cause, and no set of measured variables blocks it. "
    "The graph has no instrument or front door either. " + _REMEDY
)
_FACTORS = (
    "Hidden factors stand behind both {0!r} and {1!r}, and no column adjusts for them. If {0!r} came first, as a "
    "treatment does, put it in an earlier tier and find the graph again. Otherwise combine each scale into one score."
)
_CONTRADICTION = (
    "A path from {!r} to {!r} needs an edge on which the tests contradict each other, and the other "
    "arrows rule that direction out. Some arrow is wrong. Give what you know with --knowledge, or use weave."
)
_UNSEEN_LINK = (
    "The search allowed for hidden causes, and found no path from {!r} to {!r}. This estimate allows a weak one, but "
    "cannot tell it from a weak hidden cause of both."
)


@dataclass(frozen=True)
class Identification:
    estimands: dict[Estimand, float | None]
    """Each with its posterior probability, or None if the result has no posterior."""
    obstacle: str | None = None
    """Why there is no estimand."""
    warnings: tuple[str, ...] = ()
    dags: dict[Estimand, list[PossibleDag]] = field(default_factory=dict)
    """The graphs behind each estimand, likeliest first. Empty if the user named it."""

    @property
    def agreement(self) -> float:
        """The greatest share of the graphs in which one estimand is valid. Without a posterior it is 0 or 1."""
        shares: dict[Estimand, float] = defaultdict(float)
        for estimand, weight in self.estimands.items():
            shares[estimand.minimal] += weight or 0
        return 1.0 if len(shares) == 1 else max(shares.values())


def identify(result: Result, graph: EquivalenceClass, cause: str, outcome: str) -> Identification:
    return identify_in(PossibleGraphs(result, graph, cause, outcome))


def identify_in(graphs: PossibleGraphs) -> Identification:
    """By adjustment if that is possible, or else by an instrument, or else by the front door."""
    result, graph, names = graphs.result, graphs.graph, (graphs.cause, graphs.outcome)
    for name in names:
        if result.record and name in result.record.dropped and not result.graph.neighbours(name):
            return Identification({}, f"Screening left {name!r} out of the search, so the graph says nothing of it.")
    if behind_factors(result.warnings).issuperset(names) and not graph.precedes[graphs.x, graphs.y]:
        return Identification({}, _FACTORS.format(*names))
    found = _in_a_pag(graphs) if graph.hidden else _in_each_dag(graphs)
    with_disputed = graph.arrows | (conflicts(result, graph) & ~graph.precedes.T)
    if list(found.estimands) == [NoPath()] and reachable_from(with_disputed, [graphs.x])[graphs.y]:
        found = Identification({}, _CONTRADICTION.format(*names))
    return replace(found, warnings=(*graphs.warnings, *found.warnings))


def _in_each_dag(graphs: PossibleGraphs) -> Identification:
    behind: dict[Estimand | None, list[PossibleDag]] = defaultdict(list)
    for dag in graphs.dags:
        behind[_in_a_dag(graphs, dag.arrows) if dag.linked else NoPath()].append(dag)
    lost, weighted = sum(dag.share for dag in behind.get(None, ())), graphs.draws is not None
    if lost > NEGLIGIBLE * weighted:
        return Identification({}, _BACK_DOOR.format(graphs.cause, graphs.outcome))
    dags = {estimand: own for estimand, own in behind.items() if estimand is not None}
    shares = {estimand: sum(dag.share for dag in own) if weighted else None for estimand, own in dags.items()}
    warning = (
        f"Graphs with {percent(lost)} of the probability are left out: a hidden cause confounds the effect in them."
    )
    return Identification(shares, None, (warning,) if lost else (), dags)


def _in_a_dag(graphs: PossibleGraphs, dag: Bools) -> Estimand | None:
    measured, x, y = len(graphs.names), graphs.x, graphs.y
    if sets := dag_adjustment(dag, x, y) if len(dag) == measured else latent_adjustment(dag, measured, x, y):
        return _adjustment(sets, graphs.names)
    return _despite_confounding(graphs, dag, np.ones(measured, np.bool_))


def _despite_confounding(graphs: PossibleGraphs, dag: Bools, candidates: Bools) -> Estimand | None:
    """A search can miss a weak link from a would-be instrument to the outcome, so one that is ruled out comes first."""
    measured, x, y = len(graphs.names), graphs.x, graphs.y
    declared = candidates & ~graphs.known.allowed[:, y]
    if route := find_instruments(dag, measured, x, y, declared) or find_instruments(dag, measured, x, y, candidates):
        return Instrumental(graphs.named(route.given), instruments=graphs.named(route.through))
    if route := find_front_door(dag, measured, x, y):
        return FrontDoor(graphs.named(route.given), mediators=graphs.named(route.through))
    return None


def _in_a_pag(graphs: PossibleGraphs) -> Identification:
    graph, x, y, (dag,), names = graphs.graph, graphs.x, graphs.y, graphs.dags, (graphs.cause, graphs.outcome)
    found = pag_adjustment(graph.marks, x, y, direct=not graph.pag, known=graphs.known)
    warnings: tuple[str, ...] = ()
    estimand: Estimand | None = None
    if found is None and not dag.linked:
        estimand = NoPath()
    elif found is None:
        estimand, warnings = _in_a_dag(graphs, dag.arrows), (_UNSEEN_LINK.format(*names),) * graph.pag
    elif isinstance(found, AdjustmentSets):
        declared = graphs.confounded.any() or not graph.pag
        estimand = _in_a_dag(graphs, dag.arrows) if declared else _adjustment(found, graphs.names)
    elif found.kind != "selection":
        estimand = _despite_an_obstacle(graphs, dag)
    if graph.pag and found is None and not isinstance(estimand, Adjustment | NoPath):
        estimand, warnings = _despite_an_obstacle(graphs, dag), ()
    if estimand is not None:
        return Identification({estimand: None}, None, warnings, {estimand: [dag]})
    if isinstance(found, AdjustmentObstacle) and found.edge and not graphs.confounded[x, y]:
        return Identification({}, _reason(graphs, found.kind, found.edge))
    shared = bidirected(graph.marks)[x, y] and not graphs.confounded[x, y]
    return Identification({}, (_SHARED_CAUSE if shared else _BACK_DOOR).format(*names))


def _despite_an_obstacle(graphs: PossibleGraphs, dag: PossibleDag) -> Estimand | None:
    """In a PAG only the user's word makes an instrument or a front door, since the tests cannot show either."""
    graph, x, y, measured = graphs.graph, graphs.x, graphs.y, len(graphs.names)
    if not dag.linked:
        return None
    doubtful = (graph.marks != NONE) & (graph.marks != TAIL) & (graph.marks.T != TAIL) & ~graph.open
    doubtful[x, y] = True
    worst = with_latents(dag.arrows, np.pad(doubtful, (0, len(dag.arrows) - measured)))
    found = _despite_confounding(graphs, worst, ~graphs.known.allowed[:, y] | (not graph.pag))
    return None if isinstance(found, FrontDoor) and graph.pag and not graphs.confounded[x, y] else found


def _adjustment(sets: AdjustmentSets, names: Sequence[str]) -> Adjustment:
    optional = tuple(names[at] for at in sets.efficient if at not in sets.minimal)
    return Adjustment(tuple(names[at] for at in sets.efficient), optional)


def _reason(graphs: PossibleGraphs, kind: str, ends: tuple[int, int]) -> str:
    edge = graphs.result.graph.edge(*graphs.named(ends))
    if kind == "selection":
        return f"The edge {edge} says that the rows were selected, which adjustment cannot undo."
    doubt = "may stand for" if kind == "open" else "is causal, but its ends may also share"
    return (
        f"The effect would start along the edge {edge}, which {doubt} a hidden common cause. "
        "If you know that no common cause is unmeasured, find the graph with weave, without --hidden. "
        + _REMEDY.format(graphs.cause, graphs.outcome)
    )
