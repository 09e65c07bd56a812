import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import dirichlet, entropy

from causalweave.expert.uncertainty import black_box, single_reply, stability, white_box
from causalweave.options import Options


@pytest.mark.parametrize(("evidence", "u"), [([8, 0], 2 / 10), ([1, 0, 0], 3 / 4), ([10, 4, 1, 0, 0], 5 / 20)])
def test_eq_12_has_the_plus_one_inside_the_sum(evidence, u):
    judgement = white_box(evidence)
    assert judgement.uncertainty == pytest.approx(u)
    assert judgement.confidence == pytest.approx(dirichlet.mean(np.add(evidence, 1))[0])


@pytest.mark.parametrize("evidence", [[0, 0], [3, 3, 1], [math.nan, 1], [math.inf, 1]])
def test_tied_or_broken_evidence_is_an_abstention(evidence):
    assert white_box(evidence) is None


def test_eq_13_by_hand():
    # The mean is (0.5, 0.5), so C = 0.5, and each KL is 0.5 ln(0.5 / 0.8) + 0.5 ln(0.5 / 0.2) = ln 1.25.
    assert stability(np.array([[0.8, 0.2], [0.2, 0.8]])) == pytest.approx(2 * 0.5 / math.log(1.25))


def test_eq_13_takes_the_divergence_from_the_mean_to_each_reply():
    replies = np.array([[0.8, 0.08, 0.12], [0.1, 0.85, 0.05], [0.9, 0.02, 0.08]])
    assert stability(replies) == pytest.approx(sum(0.6 / entropy(replies.mean(axis=0), reply) for reply in replies))


def test_replies_that_agree_have_a_finite_stability_and_only_their_own_doubt():
    judgement = black_box([[0.0, 1.0]] * 3)
    assert (judgement.choice, judgement.stability, judgement.uncertainty) == (1, pytest.approx(30), pytest.approx(0))
    assert vars(black_box([[0.7, 0.3]])) == pytest.approx(vars(single_reply(0, 0.7)))


@pytest.mark.parametrize(
    ("replies", "passes"),
    [
        ([(0.8, 0.2), (0.2, 0.8)], False),
        ([(0.9, 0.1), (0.8, 0.2)], True),
        ([(0.9, 0.1), (0.2, 0.8)], False),
        ([(0.9, 0.1), (0.1, 0.9), (0.9, 0.1)], False),
        ([(0.8, 0.2), (0.2, 0.8), (0.52, 0.48)], False),
        ([(1.0, 0.0), (0.9, 0.1)], True),
        ([(0.4, 0.3, 0.3)] * 3, False),
    ],
)
def test_the_gate_passes_only_replies_that_agree_with_confidence(replies, passes):
    judgement = black_box(replies)
    assert (judgement is not None and judgement.uncertainty <= Options.omega) == passes


@given(st.lists(st.lists(st.floats(0, 1), min_size=3, max_size=3), min_size=4, max_size=4))
def test_the_gates_figure_runs_from_0_to_1_and_falls_as_stability_rises(cells):
    replies = np.array(cells) + 1e-6
    replies /= replies.sum(axis=1, keepdims=True)
    judgements = sorted(filter(None, [black_box(replies[:2]), black_box(replies[2:])]), key=lambda x: x.stability)
    doubts = [judgement.uncertainty for judgement in judgements]
    assert all(0 <= doubt <= 1 for doubt in doubts)
    assert doubts == sorted(doubts, reverse=True)
