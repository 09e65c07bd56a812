import numpy as np
import pytest

from causalweave import InputError
from causalweave.bench.sources.networks import TILTED, CategoricalNode, GaussianNode, Network, draw_batches

COINS = Network("coins", dict.fromkeys("abcdef", CategoricalNode((), ("no", "yes"), np.array([0.5, 0.5]))))
NORMALS = Network("normals", dict.fromkeys("abcdef", GaussianNode((), 100, (), 25)))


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
