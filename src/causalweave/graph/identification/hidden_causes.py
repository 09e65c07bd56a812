"""Instruments and front doors: the ways to identify an effect whose cause and outcome share a hidden cause.

Each function takes a DAG with a causal path, whose first `measured` variables are columns and the rest latent.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Bools
from causalweave.graph.identification.adjustment import drop_each, separated, without_arrows
from causalweave.graph.paths import causal_nodes, reachable_from


class Route(NamedTuple):
    through: tuple[int, ...]
    """The instruments, or the mediators."""
    given: tuple[int, ...]


def find_instruments(dag: Bools, measured: int, cause: int, outcome: int, candidates: Bools) -> Route | None:
    """Those candidates that are instruments given some earlier variables (Brito and Pearl, 2002), nearest first."""
    earlier, cut = ~reachable_from(dag, [cause])[:measured], without_arrows(dag, [cause])

    def route(instruments: Sequence[int]) -> Route | None:
        behind = reachable_from(cut.T, [outcome, *instruments])[:measured] & earlier
        given = [at for at in np.flatnonzero(behind).tolist() if at not in instruments]

        def valid(given: Sequence[int]) -> bool:
            return all(separated(cut, z, outcome, given) and not separated(dag, z, cause, given) for z in instruments)

        if not valid(given):
            return None
        return Route(tuple(instruments), drop_each(given, lambda at, rest: not dag[at, outcome] and valid(rest)))

    found = [z for z in np.flatnonzero(candidates & earlier).tolist() if route([z])]
    nearest = [z for z in found if dag[z, cause]] or found[:1]
    return (route(nearest) or route(nearest[:1])) if found else None


def find_front_door(dag: Bools, measured: int, cause: int, outcome: int) -> Route | None:
    """The cause's children on the way to the outcome, or else the outcome's parents, if they meet Pearl's criterion."""
    between = causal_nodes(dag, [cause], outcome)
    for mediators in (np.flatnonzero(between & side).tolist() for side in (dag[cause], dag[:, outcome])):
        behind = reachable_from(dag.T, [outcome]) & ~reachable_from(dag, [cause])
        for given in (np.flatnonzero(behind[:measured]).tolist(), []):
            if is_front_door(dag, cause, outcome, mediators, given):
                return Route(tuple(mediators), tuple(given))
    return None


def is_front_door(dag: Bools, cause: int, outcome: int, mediators: Sequence[int], given: Sequence[int]) -> bool:
    """The mediators carry the whole effect, and neither of its two steps is confounded."""
    if not mediators or outcome in mediators or reachable_from(dag, [cause], avoiding=mediators)[outcome]:
        return False
    return both_steps_identified(dag, cause, outcome, mediators, given)


def both_steps_identified(dag: Bools, cause: int, outcome: int, mediators: Sequence[int], given: Sequence[int]) -> bool:
    """Whether the covariates leave neither the mediators' effects, nor the cause's effect on them, confounded."""
    first, second = without_arrows(dag, [cause]), without_arrows(dag, mediators)
    return all(
        separated(first, cause, at, given) and separated(second, at, outcome, [cause, *given]) for at in mediators
    )
