"""The evidential loss. Tensors are [question, option], and `truth` is one-hot."""

import math
from typing import Any


def annealing(epoch: int) -> float:
    """λ = min(1, t / 10), with epochs counted from 1."""
    return min(1.0, epoch / 10)


def negative_log_likelihood(evidence: Any, truth: Any) -> Any:
    """Eq. 10: Σₖ yₖ (log S - log(eₖ + 1)), where S = Σₖ (eₖ + 1)."""
    alpha = evidence + 1
    return (truth * (alpha.sum(dim=1, keepdim=True).log() - alpha.log())).sum(dim=1)


def misleading_evidence(evidence: Any, truth: Any) -> Any:
    """Eq. B.6: the KL divergence from the flat Dirichlet of one that has only the wrong options' evidence."""
    alpha = truth + (1 - truth) * (evidence + 1)
    strength = alpha.sum(dim=1, keepdim=True)
    normalisers = strength.squeeze(1).lgamma() - alpha.lgamma().sum(dim=1) - math.lgamma(alpha.shape[1])
    return normalisers + ((alpha - 1) * (alpha.digamma() - strength.digamma())).sum(dim=1)


def evidential_loss(evidence: Any, truth: Any, epoch: int) -> Any:
    """Eq. 11 and B.7, for each question. In float64, since the KL is a small difference of large log-gammas."""
    evidence, truth = evidence.cpu().double(), truth.cpu().double()
    return negative_log_likelihood(evidence, truth) + annealing(epoch) * misleading_evidence(evidence, truth)
