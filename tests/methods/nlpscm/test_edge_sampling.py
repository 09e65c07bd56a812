"""The expected figures are worked from the paper's formulas, with the steps beside them."""

from typing import get_args

import pytest

from causalweave.expert.questions.edge_type import EdgeType
from causalweave.methods.nlpscm.edge_sampling import dynamic_threshold, entropy, passes, selection_score, with_answer
from causalweave.options import StudyOptions
from causalweave.result.records import Histogram


def test_eq_4_adds_each_answer_to_its_own_bin_of_the_earlier_histogram():
    histogram = Histogram("x", "y", {"-->": 2, "none": 1})
    for answer in ["-->", "<->", None, "-->", "<--"]:
        histogram = with_answer(histogram, answer)
    assert histogram.counts == {"-->": 4, "none": 1, "<->": 1, "<--": 1}
    assert (histogram.total, histogram.top, histogram.abstained) == (7, "-->", 1)


def test_eight_equally_full_bins_have_an_entropy_of_log_8():
    histogram = Histogram("x", "y")
    for answer in get_args(EdgeType):
        histogram = with_answer(histogram, answer)
    assert entropy(histogram.counts.values()) == pytest.approx(2.079442)


# E = -(0.6 ln 0.6 + 0.3 ln 0.3 + 0.1 ln 0.1) = 0.897946, so E T = 8.97946; and sqrt(10 (1 - 10/40)) = 2.738613.
@pytest.mark.parametrize(("balance", "tau"), [(1, 8.97946), (0, 2.738613), (0.5, 5.859036), (0.25, 4.298825)])
def test_eq_5_weighs_entropy_against_sampling_error(balance, tau):
    assert dynamic_threshold([6, 3, 0, 1], 40, balance) == pytest.approx(tau)


# E = 1.5 ln 2 = 1.039721, 1 / TD = 1 / (2.9 - 2) = 1.111111, and sqrt(ln 20 / 4) = 0.865409.
@pytest.mark.parametrize(
    ("weights", "score"), [((1, 0, 0), 1.039721), ((0, 1, 0), 1.111111), ((0, 0, 1), 0.865409), ((1, 2, 3), 5.858170)]
)
def test_eq_9_adds_entropy_nearness_and_exploration(weights, score):
    assert selection_score([2, 1, 1], 20, 2.9, weights) == pytest.approx(score)


@pytest.mark.parametrize(
    ("counts", "options", "outcome"),
    [
        ([2], {}, False),
        ([3], {}, True),
        ([1], {"min_count": 1}, True),
        ([6, 3, 1], {}, True),  # τ is 5.86
        ([6, 3, 1], {"balance": 0.6}, False),  # τ is 6.48
        ([9, 9], {"balance": 0}, False),
        ([5], {"threshold": 5}, False),
        ([6, 5, 5], {"threshold": 5}, True),
    ],
)
def test_a_sole_top_bin_passes_above_both_the_threshold_and_the_least_count(counts, options, outcome):
    assert passes(counts, 40, StudyOptions(**options)) is outcome
