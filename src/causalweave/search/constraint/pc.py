"""PC-stable (Spirtes, Glymour and Scheines, 2000; Colombo and Maathuis, 2014)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.graph.knowledge import Constraints
from causalweave.graph.marks import Orientation, pairs_in
from causalweave.graph.orientation.meek import orient_pdag
from causalweave.graph.orientation.triples import Triples
from causalweave.graph.paths import reachable
from causalweave.search.constraint.colliders import decide_triples
from causalweave.search.constraint.conditioning import IndependenceTester
from causalweave.search.constraint.skeleton import Referee, Skeleton, drop_forbidden, find_skeleton


@dataclass(frozen=True)
class SearchOutcome:
    """The graph that PC, FCI or BOSS-FCI found, with the tests behind it."""

    skeleton: Skeleton
    triples: Triples
    orientation: Orientation
    unaided: Ints
    """The marks that the same skeleton gets without the knowledge."""
    dropped: Ints
    """The pairs that no test separated, but whose edge the knowledge removed."""


def pc(
    tester: IndependenceTester,
    constraints: Constraints,
    colliders: str = "majority",
    barred: Bools | None = None,
    referee: Referee | None = None,
) -> SearchOutcome:
    """The equivalence class of DAGs, narrowed by the knowledge. See `find_skeleton` for `barred` and `referee`."""
    skeleton = find_skeleton(tester, constraints, barred, referee)
    dropped = np.vstack([drop_forbidden(skeleton, constraints), *_break_forced_cycles(skeleton, constraints)])
    triples = decide_triples(skeleton, tester, constraints, colliders)
    oriented = orient_pdag(skeleton.adjacent, triples, constraints)
    unaided = orient_pdag(skeleton.adjacent, triples, constraints.unconstrained()) if constraints else oriented
    return SearchOutcome(skeleton, triples, oriented, unaided.marks, dropped)


def _break_forced_cycles(skeleton: Skeleton, constraints: Constraints) -> Iterator[Ints]:
    """An edge forbidden one way must run the other. While such edges form a cycle, drop and yield the weakest."""
    forced = skeleton.adjacent & ~constraints.allowed.T & ~constraints.precedes
    while forced.any() and (cyclic := forced & reachable(forced | constraints.precedes).T).any():
        pairs = pairs_in(cyclic | cyclic.T)
        a, b = weakest = pairs[np.argmax(skeleton.log_p[pairs[:, 0], pairs[:, 1]])]
        skeleton.adjacent[a, b] = skeleton.adjacent[b, a] = forced[a, b] = forced[b, a] = False
        yield weakest
