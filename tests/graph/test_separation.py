from itertools import combinations

import networkx as nx
import numpy as np
from truth import random_dag

from causalweave.graph.paths import reachable
from causalweave.graph.separation import d_separated


def test_d_separation_equals_networkxs():
    rng = np.random.default_rng(0)
    for size in range(5):
        arrows = random_dag(9, 12, rng)
        queries = np.array([rng.permutation(9)[: 2 + size] for _ in range(80)])
        expected = [nx.is_d_separator(nx.DiGraph(arrows), x, y, set(given)) for x, y, *given in queries.tolist()]
        assert d_separated(arrows, queries).tolist() == expected


def test_reach_equals_networkxs_and_a_cycle_reaches_itself():
    arrows = np.random.default_rng(1).random((70, 70)) < 0.02
    closure = nx.to_numpy_array(nx.transitive_closure(nx.DiGraph(arrows)), range(70)) > 0
    assert (reachable(arrows) == closure).all()
    assert any(closure[a, b] and closure[b, a] for a, b in combinations(range(70), 2))
