from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import multivariate_normal

from causalweave.estimation.latent_sem.em import LatentPosterior, e_step, iterate, m_step
from causalweave.estimation.latent_sem.likelihood import BlockParameters, LatentBlock, information, objective, score

# Children a, b and c, with z -> a -> b. One latent is on a and b, and another on b and c.
FREE = np.array([[0, 0, 0, 1, 1, 0], [1, 0, 0, 0, 1, 1], [0, 0, 0, 0, 0, 1]], bool)
TARGETS = np.array([[0.6, np.nan], [-0.2, 0.3], [np.nan, np.nan]])


def unpacked(vector):
    weights = np.zeros(FREE.shape)
    weights[FREE] = vector[:-3]
    return BlockParameters(weights[:, :4], weights[:, 4:], vector[-3:])


def packed(at):
    return np.append(at.weights[FREE], at.noise)


def joint_covariance(at):
    """Of a, b, c, z and the latents, from the whole graph's equations."""
    total = np.linalg.inv(np.eye(6) - np.vstack([at.weights, np.zeros((3, 6))]))
    return total @ np.diag([*at.noise, 1, 1, 1]) @ total.T


def case(seed, penalty=0.0, count=60):
    random = np.random.default_rng(seed)
    true, at = (unpacked(np.append(random.uniform(-1, 1, 6), random.uniform(0.3, 1, 3))) for _ in range(2))
    rows = random.multivariate_normal(np.zeros(4), joint_covariance(true)[:4, :4], count)
    rows = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    return rows, LatentBlock(count, rows.T @ rows / count, FREE, TARGETS, penalty, np.full(3, 1e-3)), at


def slopes(function, vector):
    return np.array([(function(vector + step) - function(vector - step)) / 2e-6 for step in 1e-6 * np.eye(len(vector))])


def test_eq_10_gives_the_posterior_worked_out_by_hand():
    # Precision 1 + 2²/2 + 1²/0.5 = 5. The residuals are 3 and 2.5 - 0.5 x 3 = 1, so the mean is (2x3/2 + 1x1/0.5) / 5.
    posterior = e_step(BlockParameters(np.array([[0, 0], [0.5, 0]]), np.array([[2.0], [1.0]]), np.array([2, 0.5])))
    assert posterior.covariance.item() == pytest.approx(0.2)
    assert (posterior.gain @ [3, 2.5]).item() == pytest.approx(1)


def test_eq_10_for_two_latents_equals_conditioning_the_whole_graph():
    *_, at = case(0)
    joint = joint_covariance(at)
    gain = joint[4:, :4] @ np.linalg.inv(joint[:4, :4])
    assert e_step(at).gain == pytest.approx(gain)
    assert e_step(at).covariance == pytest.approx(joint[4:, 4:] - gain @ joint[:4, 4:])


@pytest.mark.parametrize(("penalty", "expected"), [(0, (0.8, 0.6)), (25, (0.65, 0.4)), (60, (0.5, 0.2))])
def test_eq_11_moves_loadings_a_fixed_way_towards_their_targets_and_no_further(penalty, expected):
    # The latent is seen exactly, as the third feature. Least squares is (0.8, 0.6), which is (0.3, 0.4) from the
    # targets, or 0.5 in all. The norm takes penalty x noise / count off that distance.
    correlation = np.array([[1, 0.48, 0.8], [0.48, 1, 0.6], [0.8, 0.6, 1]])
    block = LatentBlock(
        100, correlation, np.array([[0, 0, 0, 1]] * 2, bool), np.array([[0.5], [0.2]]), penalty, np.zeros(2)
    )
    seen = LatentPosterior(gain=np.array([[0.0, 0, 1]]), covariance=np.zeros((1, 1)))
    at = m_step(block, seen, np.ones(2))
    assert at.loadings[:, 0] == pytest.approx(expected)
    assert at.noise == pytest.approx([1 - 2 * w * r + w**2 for w, r in zip(expected, (0.8, 0.6), strict=True)])


@pytest.mark.parametrize("penalty", [0, 5, 20])
def test_eq_11_equals_a_general_optimiser_on_the_rows(penalty):
    rows, block, at = case(1, penalty)
    posterior = e_step(at)
    means = rows @ posterior.gain.T

    def loss(vector):
        new = unpacked(vector)
        errors = rows[:, :3] - rows @ new.coefficients.T - means @ new.loadings.T
        squares = errors**2 + np.diag(new.loadings @ posterior.covariance @ new.loadings.T)
        gaps = new.loadings[[0, 1, 1], [0, 0, 1]] - [0.6, -0.2, 0.3]
        return np.sum(np.log(new.noise) + squares / new.noise) / 2 + penalty * np.linalg.norm(gaps)

    weights = minimize(lambda w: loss(np.append(w, at.noise)), np.zeros(6)).x
    noise = np.exp(minimize(lambda v: loss(np.append(weights, np.exp(v))), np.zeros(3)).x)
    assert packed(m_step(block, posterior, at.noise)) == pytest.approx(np.append(weights, noise), abs=1e-4)


def test_the_objective_is_the_rows_log_likelihood_less_the_norm():
    rows, block, at = case(2, penalty=3)
    whole = multivariate_normal(cov=joint_covariance(at)[:4, :4]).logpdf(rows).sum()
    given_z = whole - multivariate_normal().logpdf(rows[:, 3]).sum() + 60 * 3 / 2 * np.log(2 * np.pi)
    gaps = at.loadings[[0, 1, 1], [0, 0, 1]] - [0.6, -0.2, 0.3]
    assert objective(block, at) == pytest.approx(given_z - 3 * np.linalg.norm(gaps))


@pytest.mark.parametrize("penalty", [0, 1, 30, 1e4])
def test_no_em_step_lowers_the_objective(penalty):
    for seed in range(4):
        _, block, at = case(seed, penalty)
        heights = [objective(block, at)]
        for _ in range(30):
            at = m_step(block, e_step(at), at.noise)
            heights.append(objective(block, at))
        assert np.diff(heights).min() > -1e-8
        assert heights[-1] > heights[0] + 1


def test_the_loop_never_falls_and_settles_higher_than_many_more_plain_steps():
    _, block, at = case(3, penalty=1, count=20_000)
    rounds = list(iterate(block, at))
    assert np.diff([objective(block, one.at) for one in rounds]).min() >= 0
    assert rounds[-1].converged
    for _ in range(300):
        at = m_step(block, e_step(at), at.noise)
    assert rounds[-1].objective > objective(block, at) + 0.01


def test_the_score_and_the_information_equal_finite_differences():
    _, block, at = case(4)
    assert score(block, at) == pytest.approx(slopes(lambda v: objective(block, unpacked(v)), packed(at)), rel=1e-5)
    exact = replace(block, count=1, correlation=joint_covariance(at)[:4, :4])
    curvature = -slopes(lambda v: score(exact, unpacked(v)), packed(at))
    assert information(exact.correlation, FREE, at) == pytest.approx(curvature, abs=1e-6)
