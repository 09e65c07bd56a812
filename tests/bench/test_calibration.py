from causalweave import Edge
from causalweave.bench.calibration import Band, adjacency_claims, calibration, direction_claims

TRUE = ["ab", "bc", "cd"]


def test_calibration_sets_claims_beside_what_was_true():
    edges = [Edge("a", "b", "-->", 1.0, 0.9), Edge("a", "c", "-->", 0.9, 1.0), Edge("c", "b", "---", 0.6, 0.55)]
    assert calibration(adjacency_claims(edges, TRUE)) == [Band(0.9, 2, 0.95, 0.5), Band(0.5, 1, 0.6, 1.0)]
    assert direction_claims(edges, TRUE) == [(0.9, True), (0.55, False)]
