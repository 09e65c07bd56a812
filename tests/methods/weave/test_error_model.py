import numpy as np
import pytest
from scipy.special import gammaln
from truth import (
    all_dags,
    all_log_weights,
    arrow_probabilities,
    categorical_table,
    linear_table,
    score_of,
    statistics_of,
)

from causalweave.expert.questions import Answer
from causalweave.graph.knowledge import Constraints
from causalweave.methods.weave.error_model import DIRECTION_PRIOR, OUTCOME_PRIOR, ErrorModel
from causalweave.search.score.boss import find_modes
from causalweave.search.score.families import FamilyStore
from causalweave.search.score.posterior import sample_posterior

ANSWERS = {
    (0, 1): (Answer("a->b"), 0),
    (0, 2): (Answer("none"), 2),
    (0, 3): (Answer("unsure"), 4),
    (1, 2): (Answer("b->a", 0.6), 1),
    (1, 3): (Answer("hidden", 0.5), 3),
    (2, 3): (Answer("a->b", 0.9), 0),
}


def log_likelihood_of_answers(arrows):
    """With the error rates integrated out, which the sampler never does."""
    outcomes, directions, total = np.zeros((2, 5)), np.zeros((2, 2)), 0.0
    for (a, b), (answer, outcome) in ANSWERS.items():
        adjacent = arrows[a, b] or arrows[b, a]
        outcomes[int(adjacent), outcome] += 1
        if outcome < 2 and adjacent:
            directions[outcome, int(arrows[a, b] == (answer.verdict == "a->b"))] += 1
        elif outcome < 2:
            total += np.log(0.5)
    for counts in (*(outcomes + OUTCOME_PRIOR), *(directions + DIRECTION_PRIOR)):
        total += gammaln(counts).sum() - gammaln(counts.sum())
    return total


@pytest.mark.parametrize(
    "frame",
    [linear_table("ab bc cd", 40, slope=0.4), linear_table("ab bc cd", 3000), categorical_table("ac bc cd", 120)],
    ids=["weak chain", "strong chain", "collider"],
)
def test_the_posterior_with_answers_equals_full_enumeration(frame):
    score, log_prior, rng = score_of(statistics_of(frame)), np.full((4, 4), -0.3), np.random.default_rng(0)
    unheard = all_log_weights(score, log_prior)
    exact = arrow_probabilities(unheard + [log_likelihood_of_answers(arrows) for arrows in all_dags(4)], 4)
    errors = ErrorModel.of(list(ANSWERS), [answer for answer, _ in ANSWERS.values()])
    store = FamilyStore(score, Constraints.none(4), log_prior)
    found = sample_posterior(store, find_modes(store, rng), rng, errors.draw_log_weights).arrow
    assert np.abs(exact - arrow_probabilities(unheard, 4)).max() > 0.1
    np.testing.assert_allclose(found, exact, atol=0.03)


def test_given_the_graph_reliability_is_the_share_right_pulled_towards_the_prior():
    chain = np.eye(11, k=1, dtype=bool)
    errors = ErrorModel.of([(a, a + 1) for a in range(10)], [Answer("a->b")] * 6 + [Answer("b->a")] * 3 + [None])
    trust = errors.reliability([chain] * 50, np.random.default_rng(0))
    assert trust.reliability == pytest.approx((6 + 1.8) / (9 + 2.4))
    assert trust.interval[0] < 0.5 < trust.reliability < trust.interval[1]
