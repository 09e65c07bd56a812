"""LLM-CD's two measures of how far an answer can be trusted (Du et al., 2025, section 3.3.2)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from causalweave.arrays import Floats

KL_FLOOR = 0.1
"""Replies with a smaller KL divergence from their mean count as agreeing. Without a floor, û would be infinite."""
_LEAST_PROBABILITY = 0.01
"""A floor inside the KL divergence only, so that a probability of 0 does not make it infinite."""
_TIE = 1e-9
MAX_MARGIN = 20.0
"""The cap on the difference between two logits when it is turned into evidence, which could otherwise overflow."""


@dataclass(frozen=True)
class Judgement:
    choice: int
    """The index of the chosen option."""
    confidence: float
    uncertainty: float
    """From 0 to 1. LLM-CD's gate compares it with ω."""
    stability: float | None = None
    """The û of Eq. 13. None where the uncertainty comes from logits rather than from repeated replies."""


def vacuity(evidence: Floats) -> Floats:
    """Eq. 12: u = K / Σ (eₖ + 1), over the last axis."""
    return evidence.shape[-1] / (evidence + 1).sum(axis=-1)


def white_box(evidence: ArrayLike) -> Judgement | None:
    """The judgement from each option's evidence (Eq. 12). The confidence is the mean of the Dirichlet distribution."""
    each = np.asarray(evidence, np.float64)
    if not np.isfinite(each).all() or (choice := _argmax(each)) is None:
        return None
    return Judgement(choice, float((each[choice] + 1) / (each + 1).sum()), float(vacuity(each)))


def stability(replies: Floats) -> float:
    """Eq. 13: û = Σⱼ C / KL(mean, replyⱼ), over [reply, option] probabilities. C is the mean's highest."""
    raised = np.maximum(replies, _LEAST_PROBABILITY)
    raised /= raised.sum(axis=1, keepdims=True)
    mean = raised.mean(axis=0)
    divergences = (mean * np.log(mean / raised)).sum(axis=1)
    return float((replies.mean(axis=0).max() / np.maximum(divergences, KL_FLOOR)).sum())


def black_box(replies: ArrayLike) -> Judgement | None:
    """The judgement from [reply, option] probabilities. Its uncertainty is 1 - û / (the largest û for n replies).

    It falls as û rises, and for replies that agree it is one minus their confidence.
    """
    probabilities = np.asarray(replies, np.float64)
    mean = probabilities.mean(axis=0)
    if (choice := _argmax(mean)) is None:
        return None
    stable = stability(probabilities)
    return Judgement(choice, float(mean[choice]), max(0.0, 1 - stable * KL_FLOOR / len(probabilities)), stable)


def single_reply(choice: int, probability: float) -> Judgement:
    """The judgement from one answer. A single reply agrees with itself, so Eq. 13 reduces to its probability."""
    return Judgement(choice, probability, 1 - probability, probability / KL_FLOOR)


def _argmax(mean: Floats) -> int | None:
    """The index of the largest value, or None for a tie, which counts as an abstention."""
    leaders = np.flatnonzero(mean > mean.max() - _TIE)
    return int(leaders[0]) if len(leaders) == 1 else None
