"""From a skeleton and its triples to a partially directed graph (PDAG), by Meek's (1995) rules.

Rules run in rounds and each round's arrows are written together, so the order of the variables cannot matter.
In each boolean matrix, [a, b] stands for the arrow a → b.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.graph.knowledge import Constraints
from causalweave.graph.marks import ARROW, NONE, TAIL, Orientation
from causalweave.graph.orientation.triples import Triples, arrowheads
from causalweave.graph.paths import reachable


class MeekRound(NamedTuple):
    """The graph as a round of the rules finds it."""

    arrows: Bools
    undecided: Bools
    before: Bools  # a directed path or the knowledge puts a before b
    non_colliders: Ints  # rows of (a, b, c), each listed from both ends


def r1(now: MeekRound) -> Bools:
    """a → b - c, and b is no collider between them: b → c."""
    a, b, _ = now.non_colliders.T
    return _orient_onward(now, now.arrows[a, b])


def r2(now: MeekRound) -> Bools:
    """a comes before b: a → b, or there would be a cycle."""
    return now.before


def r3(now: MeekRound) -> Bools:
    """a → d ← c, and b is no collider between a and c: b → d."""
    proposed = np.zeros_like(now.undecided)
    ends, middles = now.non_colliders[:, ::2], now.non_colliders[:, 1]
    for b in np.unique(middles[now.undecided[ends, middles[:, None]].all(axis=1)]):
        a, c = ends[middles == b].T
        proposed[b] = (now.arrows[a] & now.arrows[c]).any(axis=0)
    return proposed


def r4(now: MeekRound) -> Bools:
    """a → d → c, and b is no collider between a and c: b → c. Any other way for a to come before c serves too."""
    a, _, c = now.non_colliders.T
    return _orient_onward(now, now.before[a, c])


def _orient_onward(now: MeekRound, chosen: Bools) -> Bools:
    """b → c for each chosen non-collider (a, b, c)."""
    proposed = np.zeros_like(now.undecided)
    proposed[now.non_colliders[chosen, 1], now.non_colliders[chosen, 2]] = True
    return proposed


RULES: tuple[Callable[[MeekRound], Bools], ...] = (r1, r2, r3, r4)


@dataclass
class _WorkingPdag:
    arrows: Bools
    undecided: Bools
    conflicts: Bools
    precedes: Bools

    def write(self, proposed: Bools) -> bool:
        """Add the proposed arrows, and return whether any edge was decided.

        An edge that is proposed both ways, or would lie on a cycle, is a conflict: it stays undirected for good.
        """
        proposed = proposed & self.undecided
        if not proposed.any():
            return False
        clashing = proposed & proposed.T
        clashing |= proposed & reachable(self.arrows | self.precedes | (proposed & ~clashing)).T
        self.arrows |= proposed & ~clashing
        self.conflicts |= clashing | clashing.T
        self.undecided &= ~(proposed | proposed.T)
        return True


def orient_pdag(adjacent: Bools, triples: Triples, constraints: Constraints) -> Orientation:
    """Apply the knowledge, then the colliders that it allows, then the rules until none applies."""
    arrows = adjacent & ~constraints.allowed.T
    pdag = _WorkingPdag(arrows, adjacent & ~(arrows | arrows.T), np.zeros_like(adjacent), constraints.precedes)
    pdag.write(arrowheads(triples.colliders_allowed_by(arrows), len(adjacent)))
    non_colliders = triples.non_colliders_both_ways
    while True:
        now = MeekRound(pdag.arrows, pdag.undecided, reachable(pdag.arrows | constraints.precedes), non_colliders)
        if not pdag.write(np.logical_or.reduce([rule(now) for rule in RULES])):
            break
    marks = np.where(pdag.arrows, ARROW, np.where(adjacent, TAIL, NONE)).astype(np.int8)
    return Orientation(marks, pdag.conflicts)
