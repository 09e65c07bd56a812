import numpy as np
import pytest
from ancestral_truth import is_ancestral
from truth import linear_table, named_edges, random_dag

from causalweave import SimulatedExpert, discover
from causalweave.graph.marks import marks_of

SEEN = "ab dc be ef fg gi ij kl"


@pytest.fixture(scope="module")
def frame():
    """Hidden causes join b and c, which the data can show, and m and n, which it cannot."""
    return linear_table(f"{SEEN} hb hc zm zn", 3000, seed=1).drop(columns=["h", "z"])


def sources(result):
    return {str(edge): edge.source for edge in result.edges}


def test_the_data_alone_shows_a_hidden_cause_and_leaves_the_rest_in_circles(frame):
    result = discover(frame, hidden=True)
    expected = {"b <-> c": "data", "a o-> b": "data", "b --> e": "data", "k o-o l": None, "m o-o n": None}
    assert expected.items() <= sources(result).items()
    assert (len(result.edges), result.dag) == (10, None)
    assert all(edge.probability > 0.5 and edge.direction is None for edge in result.edges)


def test_a_good_expert_settles_the_circles_with_arrows_and_hidden_causes(frame):
    expert = SimulatedExpert(SEEN.split(), accuracy=1, confounded=["bc", "mn"])
    result = discover(frame, hidden=True, model=expert, budget=100)
    expected = {"b <-> c": "data", "a --> b": "expert", "k --> l": "expert", "m <-> n": "expert"}
    assert expected.items() <= sources(result).items()
    assert result.data_only == discover(frame, hidden=True).graph


@pytest.mark.usefixtures("short_chains")
def test_the_graph_stays_ancestral_where_noisy_tests_conflict_and_an_expert_speaks():
    conflicted = 0
    for seed in range(12):
        edges = named_edges(random_dag(12, 24, np.random.default_rng(seed)))
        frame = linear_table(edges, 300, seed).iloc[:, 3:]
        result = discover(frame, hidden=True, model=SimulatedExpert(edges, accuracy=0.9))
        assert is_ancestral(marks_of(result.graph, list(frame)))
        assert all("o" in result.graph.edge(a, b).mark for a, b in result.tests.conflicts)
        conflicted += bool(result.tests.conflicts)
    assert conflicted >= 2


def test_an_expert_that_the_data_shows_up_settles_nothing():
    edges = "ac bc cd de ef fg gh hi kl"
    result = discover(linear_table(edges, 3000), hidden=True, model=SimulatedExpert(edges.split(), accuracy=0))
    assert result.expert.set_aside
    assert result.graph == result.data_only
