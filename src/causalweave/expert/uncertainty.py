"""LLM-CD's two measures of how far an answer can be trusted (Du et al., 2025, section 3.3.2)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from causalweave.arrays import Floats

KL_FLOOR = 0.1
"""Replies nearer than this to their mean count as agreeing. Without a floor, û would then be infinite."""
_LEAST_PROBABILITY = 0.01
"""Inside the KL alone, so that a stated 0 does not make it infinite."""
_TIE = 1e-9
LARGEST_LEAD = 20.0
"""Of one logit over another. Beyond it, evidence grows no further, so that it cannot overflow."""


@dataclass(frozen=True)
class Judgement:
    choice: int
    """A position among the question's options."""
    confidence: float
    uncertainty: float
    """From 0 to 1: the figure that the gate compares with ω."""
    stability: float | None = None
    """The û of Eq. 13, where the uncertainty comes from replies and not from logits."""


def vacuity(evidence: Floats) -> Floats:
    """Eq. 12: u = K / Σ (eₖ + 1), over the last axis."""
    return evidence.shape[-1] / (evidence + 1).sum(axis=-1)


def white_box(evidence: ArrayLike) -> Judgement | None:
    """From each option's evidence. The confidence is the Dirichlet's mean."""
    each = np.asarray(evidence, np.float64)
    if not np.isfinite(each).all() or (choice := _leader(each)) is None:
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
    """From [reply, option] probabilities. The uncertainty is 1 - û / (the most that û can be for n replies).

    It falls as û rises, and for replies that agree it is one minus their confidence.
    """
    probabilities = np.asarray(replies, np.float64)
    mean = probabilities.mean(axis=0)
    if (choice := _leader(mean)) is None:
        return None
    stable = stability(probabilities)
    return Judgement(choice, float(mean[choice]), max(0.0, 1 - stable * KL_FLOOR / len(probabilities)), stable)


def stated(choice: int, probability: float) -> Judgement:
    """One answer and its probability. A single reply agrees with itself, so Eq. 13 leaves only its confidence."""
    return Judgement(choice, probability, 1 - probability, probability / KL_FLOOR)


def _leader(mean: Floats) -> int | None:
    """A tie is an abstention."""
    leaders = np.flatnonzero(mean > mean.max() - _TIE)
    return int(leaders[0]) if len(leaders) == 1 else None
