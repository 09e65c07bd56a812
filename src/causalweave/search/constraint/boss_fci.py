"""A PAG from a well-scoring DAG, as in BOSS-FCI (Ramsey, Andrews and Spirtes, 2025).

A DAG that fits data with hidden causes has every true edge, and some more. Each extra one stands in for a path through
a collider, and so lies in a triangle. Only those edges are tested: the score judges the others better.
"""

from dataclasses import dataclass, replace

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.graph.knowledge import Constraints
from causalweave.graph.paths import reachable
from causalweave.search.constraint.colliders import by_separating_set
from causalweave.search.constraint.conditioning import IndependenceTester
from causalweave.search.constraint.fci import orient, thin_by_possible_d_sep
from causalweave.search.constraint.pc import SearchOutcome
from causalweave.search.constraint.skeleton import Skeleton, complete_skeleton, separate
from causalweave.stats.protocols import IndependenceTest


@dataclass(frozen=True)
class _BeyondTheScore:
    """A test that calls an edge's ends dependent, unasked, given all of its head's other parents.

    The score has weighed that very question, and a set that parts a stand-in leaves out the parent that is a collider.
    """

    test: IndependenceTest
    dag: Bools

    def log_p(self, queries: Ints, enough: float = 0.0) -> Floats:
        heads = np.where(self.dag[queries[:, 0], queries[:, 1]], queries[:, 1], queries[:, 0])
        asked = self.dag[queries, heads[:, None]].sum(axis=1) < self.dag.sum(axis=0)[heads]
        log_p = np.full(len(queries), -np.inf)
        log_p[asked] = self.test.log_p(queries[asked], enough)
        return log_p


def boss_fci(
    dag: Bools, unknown: Bools, tester: IndependenceTester, constraints: Constraints
) -> tuple[SearchOutcome, Bools]:
    """The PAG, and the pairs that were tested. `unknown` pairs lack an edge for some reason other than the data."""
    skeleton = complete_skeleton(tester, constraints)
    _adopt(skeleton, dag, unknown)
    tester = replace(tester, test=_BeyondTheScore(tester.test, dag))
    linked = skeleton.adjacent.astype(np.float32)
    beside = dag & (dag.sum(axis=0) > 1)
    tested = (beside | beside.T) & (linked @ linked > 0)
    separate(skeleton, tester, constraints, np.argwhere(np.triu(tested)).copy())
    thin_by_possible_d_sep(skeleton, tester, constraints, np.argwhere(np.triu(tested & ~skeleton.separated)).copy())
    return orient(skeleton, by_separating_set(skeleton), constraints, np.empty((0, 2), np.int64), False), tested


def _adopt(skeleton: Skeleton, dag: Bools, unknown: Bools) -> None:
    """Take the DAG's edges. A pair that it leaves apart is separated by the parents of the later one."""
    skeleton.adjacent = dag | dag.T
    skeleton.separated = ~(skeleton.adjacent | unknown | np.eye(len(dag), dtype=np.bool_))
    parents = np.sort(np.where(dag.T, np.arange(len(dag), dtype=np.int16), -1), axis=1)[:, ::-1]
    parents = parents[:, : dag.sum(axis=0).max()]
    later = np.where(reachable(dag)[:, :, None], parents[None], parents[:, None])
    skeleton.given = np.where(skeleton.separated[:, :, None], later, -1)
