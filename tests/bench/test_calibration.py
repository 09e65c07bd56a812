from types import SimpleNamespace

import pytest

from causalweave import Edge, Graph
from causalweave.bench.calibration import (
    CalibrationBand,
    adjacency_claims,
    brier_score,
    calibration,
    direction_claims,
    pooled,
    rated_pairs,
)
from causalweave.result.records import Association

TRUE = ["ab", "bc", "cd"]


def test_calibration_sets_claims_beside_what_was_true():
    edges = [Edge("a", "b", "-->", 1.0, 0.9), Edge("a", "c", "-->", 0.9, 1.0), Edge("c", "b", "---", 0.6, 0.55)]
    assert calibration(adjacency_claims(edges, TRUE)) == [
        CalibrationBand(0.9, 2, 0.95, 0.5),
        CalibrationBand(0.5, 1, 0.6, 1.0),
    ]
    assert direction_claims(edges, TRUE) == [(0.9, True), (0.55, False)]


def test_the_brier_score_counts_every_pair_and_one_never_mentioned_as_zero():
    true = Graph(tuple("abcd"), tuple(Edge(*pair) for pair in TRUE))
    result = SimpleNamespace(
        edges=[Edge("b", "a", "-->", 0.9)],
        doubtful=[Edge("b", "c", "---", 0.4)],
        associations=[Association("a", "d", 0.2)],
    )
    assert brier_score(rated_pairs(result), true) == pytest.approx((0.1**2 + 0.6**2 + 0.2**2 + 1) / 6)


def test_pooled_bands_are_those_of_all_the_claims_together():
    first, second = [(1.0, True), (0.5, False)], [(0.9375, False)] * 3
    assert pooled(calibration(first) + calibration(second)) == calibration(first + second)
