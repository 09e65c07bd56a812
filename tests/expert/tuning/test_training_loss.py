import math

import pytest
from scipy import integrate, stats

from causalweave.expert.local.model import evidence
from causalweave.expert.tuning import training

pytestmark = pytest.mark.model
CASES = [([3.0, 0.5], 0), ([0.0, 7.0], 0), ([2.0, 5.0, 1.0], 2), ([0.0, 0.0, 0.0], 1)]


def tensors(values, true):
    import torch

    return torch.tensor([values], dtype=torch.float64), torch.eye(len(values), dtype=torch.float64)[[true]]


def integral(alpha, function):
    """Of a function of the probabilities, under a Dirichlet."""

    def weighted(*free):
        point = [*free, max(1 - sum(free), 1e-300)]
        return function(point) * stats.dirichlet.pdf(point, alpha)

    if len(alpha) == 2:
        return integrate.quad(weighted, 0, 1)[0]
    return integrate.dblquad(lambda y, x: weighted(x, y), 0, 1, 0, lambda x: 1 - x, epsabs=1e-6)[0]


@pytest.mark.parametrize(("values", "true"), CASES)
def test_eq_10_is_minus_the_log_of_the_integral(values, true):
    expected = -math.log(integral([value + 1 for value in values], lambda point: point[true]))
    assert training.negative_log_likelihood(*tensors(values, true)).item() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("values", "true"), CASES)
def test_the_kl_term_matches_torch_and_numerical_integration(values, true):
    import torch
    from torch.distributions import Dirichlet, kl_divergence

    alpha = [1.0 if option == true else value + 1 for option, value in enumerate(values)]
    found = training.misleading_evidence(*tensors(values, true)).item()
    assert found == pytest.approx(
        kl_divergence(Dirichlet(torch.tensor(alpha)), Dirichlet(torch.ones(len(alpha)))).item(), abs=1e-5
    )
    flat = math.lgamma(len(alpha))
    assert found == pytest.approx(integral(alpha, lambda point: stats.dirichlet.logpdf(point, alpha) - flat), abs=1e-4)


@pytest.mark.parametrize(("epoch", "weight"), [(1, 0.1), (5, 0.5), (10, 1), (30, 1)])
def test_eq_11_by_hand(epoch, weight):
    # α = (4, 2), so the first term is ln(6 / 4). The KL of Beta(1, 2) from the flat one is ln 2 - 1/2.
    expected = math.log(6 / 4) + weight * (math.log(2) - 0.5)
    assert training.evidential_loss(*tensors([3.0, 1.0], 0), epoch).item() == pytest.approx(expected)


def test_only_the_leading_answer_has_evidence_and_it_never_overflows():
    import torch

    found = evidence(torch.tensor([3.0, 2 - math.log(4), 1e4]), 2.0)
    assert found[:2].flatten().tolist() == pytest.approx([math.e - 1, 0, 0, 3], abs=1e-5)
    assert training.evidential_loss(found, torch.tensor([[0, 1]] * 3), 10).isfinite().all()


@pytest.mark.parametrize("margin", [-15, -1, -0.001, 0.001, 1])
def test_the_loss_pulls_towards_the_true_answer_however_little_evidence_there_is_for_it(margin):
    import torch

    margins = torch.tensor([float(margin)], requires_grad=True)
    training.evidential_loss(evidence(margins, 0.0), torch.tensor([[1, 0]]), 10).sum().backward()
    assert margins.grad.item() < -0.25
