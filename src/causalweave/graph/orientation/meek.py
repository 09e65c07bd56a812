"""From a skeleton and its triples to a partly directed graph, by Meek's (1995) rules.

Rules run in rounds and each round's arrows are written together, so the order of the variables cannot matter.
In every matrix, [a, b] is about a → b.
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
    arrows: Bools
    open: Bools
    before: Bools  # a directed path or the knowledge puts a before b
    passes: Ints  # non-colliders (a, b, c), read from both ends


def r1(now: MeekRound) -> Bools:
    """a → b - c, and b is no collider between them: b → c."""
    a, b, _ = now.passes.T
    return _onward(now, now.arrows[a, b])


def r2(now: MeekRound) -> Bools:
    """a comes before b: a → b, or there would be a cycle."""
    return now.before


def r3(now: MeekRound) -> Bools:
    """a → d ← c, and b is no collider between a and c: b → d."""
    proposed = np.zeros_like(now.open)
    ends, middles = now.passes[:, ::2], now.passes[:, 1]
    for b in np.unique(middles[now.open[ends, middles[:, None]].all(axis=1)]):
        a, c = ends[middles == b].T
        proposed[b] = (now.arrows[a] & now.arrows[c]).any(axis=0)
    return proposed


def r4(now: MeekRound) -> Bools:
    """a → d → c, and b is no collider between a and c: b → c. Any other way for a to come before c serves too."""
    a, _, c = now.passes.T
    return _onward(now, now.before[a, c])


def _onward(now: MeekRound, chosen: Bools) -> Bools:
    proposed = np.zeros_like(now.open)
    proposed[now.passes[chosen, 1], now.passes[chosen, 2]] = True
    return proposed


RULES: tuple[Callable[[MeekRound], Bools], ...] = (r1, r2, r3, r4)


@dataclass
class _Board:
    arrows: Bools
    open: Bools
    conflicts: Bools
    precedes: Bools

    def write(self, proposed: Bools) -> bool:
        """Add the arrows, except that those on a cycle, or proposed both ways, are left open for good."""
        proposed = proposed & self.open
        if not proposed.any():
            return False
        clashing = proposed & proposed.T
        clashing |= proposed & reachable(self.arrows | self.precedes | (proposed & ~clashing)).T
        self.arrows |= proposed & ~clashing
        self.conflicts |= clashing | clashing.T
        self.open &= ~(proposed | proposed.T)
        return True


def orient_pdag(adjacent: Bools, triples: Triples, constraints: Constraints) -> Orientation:
    """The knowledge first, then the colliders that it allows, then the rules until none applies."""
    arrows = adjacent & ~constraints.allowed.T
    board = _Board(arrows, adjacent & ~(arrows | arrows.T), np.zeros_like(adjacent), constraints.precedes)
    a, b, c = triples.colliders.T
    overruled = arrows[b, a] | arrows[b, c]
    board.write(arrowheads(triples.colliders[~overruled], len(adjacent)))
    passes = triples.passes
    while True:
        now = MeekRound(board.arrows, board.open, reachable(board.arrows | constraints.precedes), passes)
        if not board.write(np.logical_or.reduce([rule(now) for rule in RULES])):
            break
    marks = np.where(board.arrows, ARROW, np.where(adjacent, TAIL, NONE)).astype(np.int8)
    return Orientation(marks, board.conflicts)
