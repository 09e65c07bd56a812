"""IDA: the DAGs of an equivalence class that can differ on one effect (Maathuis, Kalisch and Bühlmann, 2009)."""

from collections.abc import Iterator
from itertools import islice

import networkx as nx
import numpy as np

from causalweave.arrays import Bools
from causalweave.graph.orientation.extension import extend_to_dag
from causalweave.graph.paths import has_cycle, reachable_from

MOST_PARENT_SETS = 512


def possible_dags(arrows: Bools, open_: Bools, precedes: Bools, cause: int, outcome: int) -> tuple[list[Bools], bool]:
    """One DAG for each set of parents that the cause can have, and whether that list is complete.

    Equivalent DAGs that agree on those parents agree on the effect. `open_` marks the undirected edges. Conflicting
    tests can leave an edge undirected although one direction adds a collider; that direction is listed too.
    Only the possible ancestors of the two variables keep their arrows.
    """
    kept = reachable_from((arrows | open_).T, [cause, outcome])
    among = np.ix_(kept, kept)
    found, complete = _extensions(arrows[among], open_[among], precedes[among], int(kept[:cause].sum()))
    dags = np.zeros((len(found), *arrows.shape), np.bool_)
    for dag, part in zip(dags, found, strict=True):
        dag[among] = part
    return list(dags), complete


def _extensions(arrows: Bools, open_: Bools, precedes: Bools, cause: int) -> tuple[list[Bools], bool]:
    adjacent = arrows | arrows.T | open_

    def extended(choices: Iterator[Bools]) -> list[tuple[int, Bools]]:
        acyclic = (chosen for chosen in choices if not has_cycle(arrows | chosen | precedes))
        dags = (extend_to_dag(adjacent, arrows | chosen, precedes) for chosen in acyclic)
        return [(_collider_count(dag), dag) for dag in dags]

    local = list(islice(_local_orientations(cause, open_, adjacent), MOST_PARENT_SETS + 1))
    at_cause, elsewhere = extended(iter(local[:MOST_PARENT_SETS])), extended(_single_orientations(open_))
    fewest = min(count for count, _ in (*at_cause, *elsewhere))
    dags = [dag for count, dag in at_cause if count == fewest]
    if len(local) > MOST_PARENT_SETS or not dags:
        return dags + [dag for _, dag in elsewhere], len(local) <= MOST_PARENT_SETS
    return dags + [dag for count, dag in elsewhere if count > fewest], True


def _local_orientations(cause: int, open_: Bools, adjacent: Bools) -> Iterator[Bools]:
    """The ways to orient the cause's undirected edges so that its new parents are adjacent to each other."""
    neighbours = np.flatnonzero(open_[cause])
    cliques = nx.enumerate_all_cliques(nx.from_numpy_array(adjacent[np.ix_(neighbours, neighbours)]))
    outward = np.zeros_like(open_)
    outward[cause] = open_[cause]
    yield outward
    for clique in cliques:
        chosen = outward.copy()
        chosen[cause, neighbours[clique]], chosen[neighbours[clique], cause] = False, True
        yield chosen


def _single_orientations(open_: Bools) -> Iterator[Bools]:
    for a, b in np.argwhere(open_):
        chosen = np.zeros_like(open_)
        chosen[a, b] = True
        yield chosen


def _collider_count(dag: Bools) -> int:
    """Twice the number of unshielded colliders."""
    non_adjacent, into = ~(dag | dag.T | np.eye(len(dag), dtype=np.bool_)), dag.astype(np.float32)
    return int((into @ into.T)[non_adjacent].sum())
