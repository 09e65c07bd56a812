import numpy as np
import pytest
from truth import categorical_table, columns_of, linear_table

from causalweave.stats.diagnostics import departures
from causalweave.stats.transforms import near_normal

CHAIN = np.eye(3, k=1, dtype=bool)


def measured(frame, dag=CHAIN):
    return departures(near_normal(columns_of(frame))[0], dag)


@pytest.mark.parametrize("table", [linear_table, categorical_table])
@pytest.mark.parametrize("rows", [30, 300, 20_000])
def test_a_sample_of_the_graph_departs_from_nothing_at_any_size(table, rows):
    assert not np.any(measured(table("ab bc", rows)))


def test_a_curve_explains_its_true_share_of_what_a_line_leaves():
    frame = linear_table("", 20_000, alone="abc")
    frame["a"] = np.random.default_rng(1).uniform(-1, 1, len(frame))
    frame["b"] += frame["a"] + 2 * frame["a"] ** 2
    bend = 4 * 4 / 45  # the variance of 2a²
    np.testing.assert_allclose(measured(frame).curves, [0, bend / (1 + bend), 0], atol=0.015)


def test_noise_that_grows_with_a_parent_is_found_at_that_column_alone():
    frame = linear_table("ab", 3000, alone="c")
    frame["c"] = frame["b"] + frame["c"] * (1.1 + np.tanh(frame["b"]))
    found = measured(frame).uneven_noise
    assert found[2] > 0.2
    assert not found[:2].any()


@pytest.mark.parametrize("table", [linear_table, categorical_table])
def test_an_edge_that_the_graph_lacks_is_found_at_both_its_ends(table):
    found = measured(table("ab bc", 3000), CHAIN & (np.arange(3) == 1)).unlinked
    assert min(found[1:]) > 0.2


def test_an_exact_formula_leaves_nothing_to_judge():
    frame = linear_table("ab", 500, alone="c")
    frame["c"] = 2 * frame["b"]
    assert not np.any(measured(frame))
