import numpy as np
import pytest

from causalweave import InputError
from causalweave.bench.sources.networks import load_network


def test_a_sample_of_asia_has_the_published_probabilities():
    rows = load_network("asia").sample(100_000, seed=0) == "yes"
    assert rows.lung[rows.smoke].mean() == pytest.approx(0.1, abs=0.005)
    assert rows.dysp[rows.bronc & ~rows.either].mean() == pytest.approx(0.8, abs=0.01)
    assert rows.dysp[~rows.bronc & rows.either].mean() == pytest.approx(0.7, abs=0.03)
    assert rows.either.equals(rows.lung | rows.tub)


def test_a_gaussian_sample_follows_its_equations():
    network = load_network("ecoli70")
    rows = network.sample(20_000, seed=0)
    name, node = max(network.nodes.items(), key=lambda item: len(item[1].parents))
    fitted = np.linalg.lstsq(rows[list(node.parents)].assign(one=1), rows[name])[0]
    assert (len(network.nodes), len(network.edges)) == (46, 70)
    np.testing.assert_allclose(fitted, [*node.slopes, node.intercept], atol=0.05)


def test_states_with_signs_in_their_names_and_several_parents_are_read():
    child = load_network("child")
    assert (len(child.nodes), len(child.edges)) == (20, 25)
    assert child.nodes["LowerBodyO2"].states == ("<5", "5-12", "12+")
    assert all(np.allclose(node.probabilities.sum(axis=0), 1) for node in child.nodes.values())


def test_a_misspelt_network_gets_the_nearest_name():
    with pytest.raises(InputError, match="Did you mean 'alarm'"):
        load_network("alram")
