"""Sets of variables to adjust for, so that what is left of an association is a total effect.

In every matrix, [a, b] is about a → b.
"""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.graph.marks import ARROW, NONE, TAIL, bidirected, directed, possible_arrows
from causalweave.graph.orientation.extension import representative_arrows
from causalweave.graph.paths import causal_nodes, reachable_from
from causalweave.graph.separation import d_separated


class AdjustmentSets(NamedTuple):
    """Two valid sets."""

    efficient: tuple[int, ...]
    """With the causes of the outcome, which take noise out of the estimate."""
    minimal: tuple[int, ...]
    """A part of it from which nothing more can go, for rows too few or too incomplete for the whole."""


def dag_adjustment(arrows: Bools, cause: int, outcome: int) -> AdjustmentSets | None:
    """The optimal set of Henckel, Perković and Maathuis (2022). None if the outcome is no descendant of the cause."""
    affected = causal_nodes(arrows, [cause], outcome)
    if not affected.any():
        return None
    optimal = arrows[:, affected].any(axis=1) & ~reachable_from(arrows, [cause])
    return pruned(back_doors(arrows, cause, affected), cause, outcome, optimal)


def back_doors(arrows: Bools, cause: int, affected: Bools) -> Bools:
    """The DAG without the first arrow of each causal path."""
    rest = arrows.copy()
    rest[cause, np.flatnonzero(affected)] = False
    return rest


def pruned(doors: Bools, cause: int, outcome: int, candidates: Bools) -> AdjustmentSets | None:
    """The candidates without those that say nothing more of the outcome. None if they leave a back door open."""

    def separated(variable: int, given: Sequence[int]) -> bool:
        return bool(d_separated(doors, np.array([[variable, outcome, *given]]))[0])

    members = np.flatnonzero(candidates).tolist()
    if not separated(cause, members):
        return None
    efficient = _without(members, lambda member, rest: separated(member, [cause, *rest]) and separated(cause, rest))
    return AdjustmentSets(efficient, _without(efficient, lambda _, rest: separated(cause, rest)))


def _without(members: Sequence[int], spare: Callable[[int, Sequence[int]], bool]) -> tuple[int, ...]:
    kept = list(members)
    for member in members:
        if spare(member, rest := [other for other in kept if other != member]):
            kept = rest
    return tuple(kept)


# JOINED: Adjustment where causes may be hidden: the generalised criterion of Perković, Textor, Kalisch and Maathuis (2018).


class AdjustmentObstacle(NamedTuple):
    """Why no set will do."""

    kind: Literal["open", "invisible", "selection", "back door"]
    edge: tuple[int, int] | None = None


def visible(marks: Ints, a: int, b: int) -> bool:
    """Whether a → b cannot hide a common cause (Zhang, 2008).

    Some variable that is not adjacent to b must point into a, or into a chain of ↔ through b's parents to a.
    """
    parents = directed(marks)[:, b]
    chain, apart = reachable_from(bidirected(marks) & parents, [a]), marks[:, b] == NONE
    apart[b] = False
    return bool(parents[a] and (marks[np.ix_(apart, chain)] == ARROW).any())


def pag_adjustment(
    marks: Ints, cause: int, outcome: int, direct: bool = False
) -> AdjustmentSets | AdjustmentObstacle | None:
    """A set that is valid in every graph that the PAG stands for. None if the outcome is a descendant in none.

    With `direct`, each → is known to hide no common cause, as in a DAG to which someone has added ↔.
    """
    steps = possible_arrows(marks)
    affected, ancestors = causal_nodes(steps, [cause], outcome), reachable_from(steps.T, [cause, outcome])
    if not affected.any():
        return None
    if not direct and len(selected := np.argwhere((marks == TAIL) & (marks.T == TAIL) & ancestors)):
        return AdjustmentObstacle("selection", (int(selected[0, 0]), int(selected[0, 1])))
    for first in sorted(np.flatnonzero(steps[cause] & affected).tolist(), key=lambda other: other != outcome):
        if not directed(marks)[cause, first]:
            return AdjustmentObstacle("open", (cause, first))
        if not (direct or visible(marks, cause, first)):
            return AdjustmentObstacle("invisible", (cause, first))
    allowed = ancestors & ~reachable_from(steps, affected)
    allowed[cause] = False
    return pruned(back_doors(_with_latents(marks), cause, affected), cause, outcome, allowed) or AdjustmentObstacle(
        "back door"
    )


def _with_latents(marks: Ints) -> Bools:
    """One DAG that the marks allow, with a further variable for each ↔. Its separations are those of all."""
    arrows = representative_arrows(marks, np.zeros(marks.shape, np.bool_))
    pairs = np.argwhere(np.triu(marks != NONE) & ~(arrows | arrows.T))
    dag = np.pad(arrows, (0, len(pairs)))
    dag[len(marks) + np.arange(len(pairs))[:, None], pairs] = True
    return dag
