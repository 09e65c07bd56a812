import networkx as nx
import numpy as np
from ancestral_truth import equivalent_mags, project, random_latent_dag, shared_marks
from searching import knowing, oracle

from causalweave.search.constraint.boss_fci import boss_fci


def sparsest_dag_in_a_true_order(arrows, observed):
    """What a score finds with endless rows: each variable's parents are those before it that the rest do not screen."""
    dag, found = nx.DiGraph(arrows), np.zeros((observed, observed), bool)
    order = [v for v in nx.topological_sort(dag) if v < observed]
    for at, b in enumerate(order):
        for a in order[:at]:
            found[a, b] = not nx.is_d_separator(dag, a, b, set(order[:at]) - {a})
    return found


def test_the_tests_take_a_dag_with_spurious_edges_to_the_true_pag():
    rng, extra = np.random.default_rng(0), 0
    for _ in range(60):
        arrows, _ = random_latent_dag(6, 4, 3, 0, rng)
        dag, mag = sparsest_dag_in_a_true_order(arrows, 6), project(arrows, 6)
        extra += (dag & (mag == 0)).sum()
        found, _ = boss_fci(dag, np.zeros_like(dag), oracle(arrows, 6), knowing(6))
        assert (found.orientation.marks == shared_marks(equivalent_mags(mag, selection=False))).all()
    assert extra > 10
