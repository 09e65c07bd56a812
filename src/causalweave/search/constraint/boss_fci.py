"""A PAG from a high-scoring DAG, as in BOSS-FCI (Ramsey, Andrews and Spirtes, 2025).

A DAG that fits data with hidden causes has every true edge, and some spurious ones. Each spurious edge makes up for a
path through a collider, and so lies in a triangle. Only such edges are tested: the score judges the others better.
"""

from dataclasses import dataclass, replace

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.graph.knowledge import Constraints
from causalweave.graph.marks import pairs_in
from causalweave.graph.paths import reachable
from causalweave.search.constraint.colliders import by_separating_set
from causalweave.search.constraint.conditioning import IndependenceTester
from causalweave.search.constraint.fci import orient_skeleton, separate_by_possible_d_sep
from causalweave.search.constraint.pc import SearchOutcome
from causalweave.search.constraint.skeleton import AdjacencySearch, Skeleton, complete_skeleton
from causalweave.stats.protocols import IndependenceTest


@dataclass(frozen=True)
class _SkipScoredQueries:
    """Wraps a test, and reports a → b as dependent without testing if all of b's other parents are given.

    The score has already answered that question. A set that removes a spurious edge omits a parent: the collider.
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
    _start_from_dag(skeleton, dag, unknown)
    tester = replace(tester, test=_SkipScoredQueries(tester.test, dag))
    linked = skeleton.adjacent.astype(np.float32)
    into_collider = dag & (dag.sum(axis=0) > 1)
    tested = (into_collider | into_collider.T) & (linked @ linked > 0)
    AdjacencySearch(skeleton, tester, constraints).separate(pairs_in(tested))
    separate_by_possible_d_sep(skeleton, tester, constraints, pairs_in(tested & ~skeleton.separated))
    none_dropped = np.empty((0, 2), np.int64)
    return orient_skeleton(skeleton, by_separating_set(skeleton), constraints, none_dropped, selection=False), tested


def _start_from_dag(skeleton: Skeleton, dag: Bools, unknown: Bools) -> None:
    """Take the DAG's edges. Two variables that are not adjacent in it are separated by the later one's parents."""
    skeleton.adjacent = dag | dag.T
    skeleton.separated = ~(skeleton.adjacent | unknown | np.eye(len(dag), dtype=np.bool_))
    parents = np.sort(np.where(dag.T, np.arange(len(dag), dtype=np.int16), -1), axis=1)[:, ::-1]
    parents = parents[:, : dag.sum(axis=0).max()]
    later = np.where(reachable(dag)[:, :, None], parents[None], parents[:, None])
    skeleton.given = np.where(skeleton.separated[:, :, None], later, -1)
