"""Sets of variables to adjust for, so that what is left of an association is a total effect.

In every matrix, [a, b] is about a → b.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Bools
from causalweave.graph.separation import d_separated


class Adjustment(NamedTuple):
    """Two valid sets."""

    efficient: tuple[int, ...]
    """With the causes of the outcome, which take noise out of the estimate."""
    minimal: tuple[int, ...]
    """A part of it from which nothing more can go, for rows too few or too incomplete for the whole."""


def reached(steps: Bools, starts: Sequence[int] | Bools, avoiding: Sequence[int] = ()) -> Bools:
    """The starts, and wherever steps lead from them without entering what is to be avoided."""
    found, barred = np.zeros((2, len(steps)), np.bool_)
    found[np.asarray(starts)], barred[list(avoiding)] = True, True
    newest = found.copy()
    while newest.any():
        newest = steps[newest].any(axis=0) & ~found & ~barred
        found |= newest
    return found


def on_paths(steps: Bools, causes: Sequence[int], outcome: int) -> Bools:
    """The outcome and the mediators, or nothing if no path leads there. The causes are not among them."""
    found = reached(steps, causes) & reached(steps.T, [outcome], avoiding=causes)
    found[list(causes)] = False
    return found


def dag_adjustment(arrows: Bools, cause: int, outcome: int) -> Adjustment | None:
    """The optimal set of Henckel, Perković and Maathuis (2022). None if the outcome is no descendant of the cause."""
    affected = on_paths(arrows, [cause], outcome)
    if not affected.any():
        return None
    optimal = arrows[:, affected].any(axis=1) & ~reached(arrows, [cause])
    return pruned(back_doors(arrows, cause, affected), cause, outcome, optimal)


def back_doors(arrows: Bools, cause: int, affected: Bools) -> Bools:
    """The DAG without the first arrow of each causal path."""
    rest = arrows.copy()
    rest[cause, np.flatnonzero(affected)] = False
    return rest


def pruned(doors: Bools, cause: int, outcome: int, candidates: Bools) -> Adjustment | None:
    """The candidates without those that say nothing more of the outcome. None if they leave a back door open."""

    def separated(variable: int, given: Sequence[int]) -> bool:
        return bool(d_separated(doors, np.array([[variable, outcome, *given]]))[0])

    members = np.flatnonzero(candidates).tolist()
    if not separated(cause, members):
        return None
    efficient = _without(members, lambda member, rest: separated(member, [cause, *rest]) and separated(cause, rest))
    return Adjustment(efficient, _without(efficient, lambda _, rest: separated(cause, rest)))


def _without(members: Sequence[int], spare: Callable[[int, Sequence[int]], bool]) -> tuple[int, ...]:
    kept = list(members)
    for member in members:
        if spare(member, rest := [other for other in kept if other != member]):
            kept = rest
    return tuple(kept)
