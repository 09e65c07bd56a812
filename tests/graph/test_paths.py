from itertools import pairwise

import networkx as nx
import numpy as np
from truth import random_dag

from causalweave.graph.paths import add_unless_cyclic, arrows_on_paths, has_cycle, reachable


def test_reach_equals_networkxs_and_a_cycle_reaches_itself():
    arrows = np.random.default_rng(1).random((70, 70)) < 0.02
    closure = nx.to_numpy_array(nx.transitive_closure(nx.DiGraph(arrows)), range(70)) > 0
    assert (reachable(arrows) == closure).all()
    assert np.triu(closure & closure.T, 1).any()
    assert (has_cycle(arrows), has_cycle(np.triu(arrows, 1))) == (True, False)


def test_an_arrow_is_added_exactly_if_it_closes_no_cycle_with_those_before_it():
    rng = np.random.default_rng(0)
    arrows = random_dag(9, 8, rng)
    dag = arrows & (rng.random(arrows.shape) < 0.5)
    precedes, expected = arrows & ~dag, dag.copy()
    candidates = [rng.choice(9, 2, replace=False).tolist() for _ in range(40)]
    for a, b in candidates:
        expected[a, b] = not nx.has_path(nx.DiGraph(expected | precedes), b, a)
    assert (add_unless_cyclic(dag, candidates, precedes) == expected).all()
    assert dag.sum() < expected.sum() < 30


def test_the_arrows_on_paths_are_those_of_every_directed_path_between_the_ends():
    rng = np.random.default_rng(0)
    arrows, ends = random_dag(9, 18, rng), rng.random((9, 9)) < 0.1
    paths = [path for a, b in np.argwhere(ends) for path in nx.all_simple_paths(nx.DiGraph(arrows), a, b)]
    expected = {step for path in paths for step in pairwise(path)}
    assert set(map(tuple, np.argwhere(arrows_on_paths(arrows, ends)))) == expected
    assert 0 < len(expected) < arrows.sum()
