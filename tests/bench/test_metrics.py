import pytest

from causalweave import Edge
from causalweave.bench.metrics import Band, adjacency_claims, calibration, direction_claims, f1, shd

TRUE = ["ab", "bc", "cd"]


def test_a_reversed_edge_costs_twice_in_f1_and_once_in_shd():
    assert (f1(["ab", "cb", "cd"], TRUE), shd(["ab", "cb", "cd"], TRUE)) == (pytest.approx(2 / 3), 1)
    assert (f1(["ab", "ad"], TRUE), shd(["ab", "ad"], TRUE)) == (pytest.approx(2 / 5), 3)


def test_calibration_sets_claims_beside_what_was_true():
    edges = [Edge("a", "b", "-->", 1.0, 0.9), Edge("a", "c", "-->", 0.9, 1.0), Edge("c", "b", "---", 0.6, 0.55)]
    assert calibration(adjacency_claims(edges, TRUE)) == [Band(0.9, 2, 0.95, 0.5), Band(0.5, 1, 0.6, 1.0)]
    assert direction_claims(edges, TRUE) == [(0.9, True), (0.55, False)]
