import numpy as np
import pytest
from ancestral_truth import project, random_latent_dag
from searching import LETTERS

from causalweave import InputError
from causalweave.bench.sources.networks import GaussianNode, Network, choose_hidden, true_graph
from causalweave.graph.marks import marks_of


def network(arrows):
    parents = [tuple(LETTERS[parent] for parent in np.flatnonzero(column)) for column in arrows.T]
    return Network("small", {LETTERS[v]: GaussianNode(own, 0, (1,) * len(own), 1) for v, own in enumerate(parents)})


def test_the_true_graph_is_the_mag_by_its_definition():
    rng = np.random.default_rng(0)
    for _ in range(30):
        arrows, _ = random_latent_dag(6, 7, 3, 0, rng)
        assert (marks_of(true_graph(network(arrows), "ghi"), list("abcdef")) == project(arrows, 6)).all()


def test_only_common_causes_are_hidden():
    arrows, _ = random_latent_dag(5, 1, 2, 0, np.random.default_rng(0))
    assert sorted(choose_hidden(network(arrows), 2, seed=0)) == ["f", "g"]
    with pytest.raises(InputError, match="only 2 common causes"):
        choose_hidden(network(arrows), 3, seed=0)
