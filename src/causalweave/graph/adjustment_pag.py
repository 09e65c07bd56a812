"""Adjustment where causes may be hidden: the generalised criterion of Perković, Textor, Kalisch and Maathuis (2018)."""

from typing import Literal, NamedTuple

import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.graph.adjustment import Adjustment, back_doors, on_paths, pruned, reached
from causalweave.graph.extension import extend_to_dag
from causalweave.graph.marks import ARROW, NONE, TAIL, directed
from causalweave.graph.separation import reachable


class Obstacle(NamedTuple):
    """Why no set will do."""

    kind: Literal["open", "invisible", "selection", "back door"]
    edge: tuple[int, int] | None = None


def possible_arrows(marks: Ints) -> Bools:
    """[a, b] says whether the edge may be a → b."""
    return (marks != NONE) & (marks.T != ARROW)


def bidirected(marks: Ints) -> Bools:
    return (marks == ARROW) & (marks.T == ARROW)


def visible(marks: Ints, a: int, b: int) -> bool:
    """Whether a → b cannot hide a common cause (Zhang, 2008).

    Some variable that is not adjacent to b must point into a, or into a chain of ↔ through b's parents to a.
    """
    parents = directed(marks)[:, b]
    chain, apart = reached(bidirected(marks) & parents, [a]), marks[:, b] == NONE
    apart[b] = False
    return bool(parents[a] and (marks[np.ix_(apart, chain)] == ARROW).any())


def example_arrows(marks: Ints, precedes: Bools) -> Bools:
    """The arrows of one graph that the marks allow: o→ becomes → unless that closes a cycle, and ↔ stays out."""
    sure, headed = directed(marks), (marks == ARROW) & (marks.T != ARROW)
    leaning = headed & (sure | ~reachable(headed | precedes).T)
    unheaded = (marks != NONE) & (marks != ARROW) & (marks.T != ARROW)
    return extend_to_dag(unheaded | leaning | leaning.T, leaning, precedes)


def pag_adjustment(marks: Ints, cause: int, outcome: int, direct: bool = False) -> Adjustment | Obstacle | None:
    """A set that is valid in every graph that the PAG stands for. None if the outcome is a descendant in none.

    With `direct`, each → is known to hide no common cause, as in a DAG to which someone has added ↔.
    """
    steps = possible_arrows(marks)
    affected, ancestors = on_paths(steps, [cause], outcome), reached(steps.T, [cause, outcome])
    if not affected.any():
        return None
    if not direct and len(selected := np.argwhere((marks == TAIL) & (marks.T == TAIL) & ancestors)):
        return Obstacle("selection", (int(selected[0, 0]), int(selected[0, 1])))
    for first in sorted(np.flatnonzero(steps[cause] & affected).tolist(), key=lambda other: other != outcome):
        if not directed(marks)[cause, first]:
            return Obstacle("open", (cause, first))
        if not (direct or visible(marks, cause, first)):
            return Obstacle("invisible", (cause, first))
    allowed = ancestors & ~reached(steps, affected)
    allowed[cause] = False
    return pruned(back_doors(_with_latents(marks), cause, affected), cause, outcome, allowed) or Obstacle("back door")


def _with_latents(marks: Ints) -> Bools:
    """One DAG that the marks allow, with a further variable for each ↔. Its separations are those of all."""
    arrows = example_arrows(marks, np.zeros(marks.shape, np.bool_))
    pairs = np.argwhere(np.triu(marks != NONE) & ~(arrows | arrows.T))
    dag = np.pad(arrows, (0, len(pairs)))
    dag[len(marks) + np.arange(len(pairs))[:, None], pairs] = True
    return dag
