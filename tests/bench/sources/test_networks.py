import numpy as np
import pytest
from ancestral_truth import project, random_latent_dag
from searching import LETTERS

from causalweave import InputError
from causalweave.bench.sources.networks import (
    TILTED,
    CategoricalNode,
    GaussianNode,
    Network,
    choose_hidden,
    draw_batches,
    load_network,
    true_graph,
)
from causalweave.graph.marks import marks_of

COINS = Network("coins", dict.fromkeys("abcdef", CategoricalNode((), ("no", "yes"), np.array([0.5, 0.5]))))
NORMALS = Network("normals", dict.fromkeys("abcdef", GaussianNode((), 100, (), 25)))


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


@pytest.mark.parametrize("network", [COINS, NORMALS])
@pytest.mark.parametrize("bias", [0, 1, 1e6])
def test_batches_have_exactly_their_rows_and_depend_on_the_seed_alone(network, bias):
    first, second = draw_batches(network, 2, 37, seed=0, bias=bias)
    assert first.shape == second.shape == (37, 6)
    assert first.equals(draw_batches(network, 3, 37, seed=0, bias=bias)[0])
    assert not first.equals(second)
    assert not second.equals(draw_batches(network, 1, 37, seed=1, bias=bias)[0])


@pytest.mark.parametrize("bias", [0, 1])
def test_the_bias_is_the_log_odds_that_a_few_variables_gain_and_they_change_with_the_batch(bias):
    shares = np.array([(batch == "yes").mean() for batch in draw_batches(COINS, 4, 4000, seed=0, bias=bias)])
    gains = np.abs(np.log(shares / (1 - shares)))
    np.testing.assert_allclose(np.sort(gains), [[0] * (6 - TILTED) + [bias] * TILTED] * 4, atol=0.15)
    assert (len(np.unique(gains > 0.5, axis=0)) > 1) == bool(bias)


def test_a_continuous_variable_is_narrowed_whatever_its_units():
    (batch,) = draw_batches(NORMALS, 1, 4000, seed=0, bias=1)
    np.testing.assert_allclose(np.sort(batch.var() / 25), [0.5] * TILTED + [1] * (6 - TILTED), atol=0.1)


@pytest.mark.parametrize("bias", [-1, float("nan"), float("inf")])
def test_a_bias_that_is_no_strength_is_refused(bias):
    with pytest.raises(InputError, match="bias must be"):
        draw_batches(COINS, 1, 10, seed=0, bias=bias)
