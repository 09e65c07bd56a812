"""Adjustment sets for a total effect: the optimal set in a DAG, and the generalised criterion in a PAG.

In each boolean matrix, [a, b] stands for the arrow a → b. In a DAG with latent variables, those come last.
"""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.graph.knowledge import Constraints
from causalweave.graph.marks import ARROW, NONE, bidirected, directed, possible_arrows, undirected
from causalweave.graph.orientation.extension import representative_arrows
from causalweave.graph.paths import causal_nodes, reachable_from
from causalweave.graph.separation import d_separated


class AdjustmentSets(NamedTuple):
    """Two valid adjustment sets for the same effect."""

    efficient: tuple[int, ...]
    """Includes the outcome's other causes, which lower the estimate's variance."""
    minimal: tuple[int, ...]
    """A subset from which no variable can be dropped, for a table with too few complete rows for `efficient`."""


class AdjustmentObstacle(NamedTuple):
    """Why a PAG has no valid adjustment set, and the edge to blame if there is one."""

    kind: Literal["open", "invisible", "selection", "back door"]
    edge: tuple[int, int] | None = None


def dag_adjustment(arrows: Bools, cause: int, outcome: int) -> AdjustmentSets | None:
    """The optimal set of Henckel, Perković and Maathuis (2022). None if the outcome is no descendant of the cause."""
    affected = causal_nodes(arrows, [cause], outcome)
    if not affected.any():
        return None
    optimal = arrows[:, affected].any(axis=1) & ~reachable_from(arrows, [cause])
    return _pruned_sets(arrows, cause, outcome, affected, optimal)


def latent_adjustment(dag: Bools, measured: int, cause: int, outcome: int) -> AdjustmentSets | None:
    """Sets among the first `measured` variables of a DAG that has a causal path. None if no such set is valid."""
    affected = causal_nodes(dag, [cause], outcome)
    allowed = reachable_from(dag.T, [cause, outcome]) & ~reachable_from(dag, affected)
    allowed[cause], allowed[measured:] = False, False
    return _pruned_sets(dag, cause, outcome, affected, allowed)


def is_valid_adjustment(dag: Bools, cause: int, outcome: int, given: Sequence[int]) -> bool:
    """The adjustment criterion (Shpitser, VanderWeele and Robins, 2010), in a DAG that has a causal path."""
    affected = causal_nodes(dag, [cause], outcome)
    if reachable_from(dag, affected)[list(given)].any():
        return False
    return separated(without_arrows(dag, [cause], affected), cause, outcome, given)


def pag_adjustment(
    marks: Ints, cause: int, outcome: int, direct: bool = False, known: Constraints | None = None
) -> AdjustmentSets | AdjustmentObstacle | None:
    """Sets that are valid in every graph that the PAG represents (Perković, Textor, Kalisch and Maathuis, 2018).

    None if the outcome descends from the cause in none of them. With `direct`, each → is known to hide no common
    cause, as in a DAG to which someone has added ↔. `known` is the knowledge that the PAG was found with.
    """
    possible = possible_arrows(marks)
    affected, ancestors = causal_nodes(possible, [cause], outcome), reachable_from(possible.T, [cause, outcome])
    if not affected.any():
        return None
    if not direct and len(selected := np.argwhere(undirected(marks) & ancestors)):
        return AdjustmentObstacle("selection", (int(selected[0, 0]), int(selected[0, 1])))
    for first in sorted(np.flatnonzero(possible[cause] & affected).tolist(), key=lambda other: other != outcome):
        if not directed(marks)[cause, first]:
            return AdjustmentObstacle("open", (cause, first))
        if not (direct or _is_visible(marks, cause, first, known or Constraints.none(len(marks)))):
            return AdjustmentObstacle("invisible", (cause, first))
    allowed = ancestors & ~reachable_from(possible, affected)
    allowed[cause] = False
    return _pruned_sets(canonical_dag(marks), cause, outcome, affected, allowed) or AdjustmentObstacle("back door")


def _is_visible(marks: Ints, a: int, b: int, known: Constraints) -> bool:
    """Whether a → b is visible (Zhang, 2008), which means that it cannot hide a common cause.

    Some variable that is not adjacent to b must point into a, or into a chain of ↔ through b's parents to a.
    Both must be findings. An edge that was required, or a gap that was never tested, is no evidence.
    """
    parents = directed(marks)[:, b]
    chain, non_adjacent = reachable_from(bidirected(marks) & parents, [a]), marks[:, b] == NONE
    witnesses = np.ix_(non_adjacent & known.allowed[:, b], chain)
    return bool(parents[a] and ((marks == ARROW) & ~known.required)[witnesses].any())


def canonical_dag(marks: Ints) -> Bools:
    """One DAG that the marks allow, with a latent variable for each ↔. All such DAGs separate alike."""
    arrows = representative_arrows(marks, np.zeros(marks.shape, np.bool_))
    return with_latents(arrows, (marks != NONE) & ~(arrows | arrows.T))


def with_latents(arrows: Bools, confounded: Bools) -> Bools:
    """The DAG with a latent common cause appended for each of these pairs."""
    pairs = np.argwhere(np.triu(confounded | confounded.T))
    dag = np.pad(arrows, (0, len(pairs)))
    dag[len(arrows) + np.arange(len(pairs))[:, None], pairs] = True
    return dag


def without_arrows(dag: Bools, tails: Sequence[int], heads: Bools | None = None) -> Bools:
    """A copy without the arrows out of these variables: all of them, or those into the `heads`."""
    cut = dag.copy()
    cut[list(tails)] &= False if heads is None else ~np.pad(heads, (0, len(dag) - len(heads)))
    return cut


def separated(dag: Bools, a: int, b: int, given: Sequence[int]) -> bool:
    return bool(d_separated(dag, np.array([[a, b, *given]]))[0])


def _pruned_sets(dag: Bools, cause: int, outcome: int, affected: Bools, candidates: Bools) -> AdjustmentSets | None:
    """Drop the candidates that add nothing about the outcome. None if even all of them leave a back-door path open."""
    back_door_graph = without_arrows(dag, [cause], affected)

    def blocked(variable: int, given: Sequence[int]) -> bool:
        return separated(back_door_graph, variable, outcome, given)

    members = np.flatnonzero(candidates).tolist()
    if not blocked(cause, members):
        return None
    efficient = drop_each(members, lambda member, rest: blocked(member, [cause, *rest]) and blocked(cause, rest))
    return AdjustmentSets(efficient, drop_each(efficient, lambda _, rest: blocked(cause, rest)))


def drop_each(members: Sequence[int], is_redundant: Callable[[int, Sequence[int]], bool]) -> tuple[int, ...]:
    kept = list(members)
    for member in members:
        if is_redundant(member, rest := [other for other in kept if other != member]):
            kept = rest
    return tuple(kept)
