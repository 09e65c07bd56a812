"""The EM loop of NLPSCM's Alg. 2 for one block of equations, with its E-step (Eq. 10) and M-step (Eq. 11).

It needs only the number of rows and their correlations, never the rows.
"""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Floats
from causalweave.estimation.latent_sem.likelihood import (
    BlockParameters,
    LatentBlock,
    distance_to_targets,
    information,
    objective,
    score,
)

MOST_ITERATIONS = 300
_TOLERANCE, _PATIENCE = 1e-6, 4
"""EM has converged after this many iterations in a row that each gain less than that much log-likelihood."""
_LEAST_GAIN = 1e-2
"""What a later start must gain over an earlier one, so that rounding does not choose among equal fits."""


class EmIterate(NamedTuple):
    at: BlockParameters
    objective: float
    converged: bool


class LatentPosterior(NamedTuple):
    """Given a row x, the latents are N(gain @ x, covariance)."""

    gain: Floats
    covariance: Floats


def maximise(block: LatentBlock, plain: BlockParameters, last: BlockParameters | None, iterations: int) -> EmIterate:
    """The best end point from up to three starts: the prior's correlations (line 5), the residuals, and `last`.

    `plain` is the fit without latents (line 2), and `last` is the previous batch's fit.
    """
    guess = _with_signs_fixed(block, _loadings_from_residuals(block, plain))
    believed = [] if np.isnan(block.targets).all() else [np.where(np.isnan(block.targets), guess, block.targets)]
    starts = [_with_loadings(plain, loadings) for loadings in [*believed, guess]] + ([last] if last else [])
    best, *others = (deque(iterate(block, start, iterations), maxlen=1)[0] for start in starts)
    for end in others:
        best = end if end.objective > best.objective + _LEAST_GAIN else best
    return best


def iterate(block: LatentBlock, at: BlockParameters, iterations: int = MOST_ITERATIONS) -> Iterator[EmIterate]:
    """Lines 7 to 10. The objective never falls from one iteration to the next.

    Where only the penalty tells fits apart, an EM step covers about penalty / count of the way. So each iteration first
    tries a damped step of Fisher scoring, and keeps it only if the iteration then ends higher.
    """
    at, damping, idle = _em_step(block, at), 1e-2, 0
    height = objective(block, at)
    for _ in range(iterations):
        after = _em_step(block, _scoring_step(block, at, damping))
        if (reached := objective(block, after)) > height:
            damping = max(damping / 5, 1e-11)
        else:
            after, damping = _em_step(block, at), damping * 8
            reached = objective(block, after)
        idle = idle + 1 if reached - height < _TOLERANCE else 0
        # Rounding can undo a step where features are nearly collinear.
        if reached > height:
            at, height = after, reached
        yield EmIterate(at, height, idle == _PATIENCE)
        if idle == _PATIENCE:
            return


def e_step(at: BlockParameters) -> LatentPosterior:
    """Eq. 10."""
    weighted = at.loadings.T / at.noise
    covariance = np.linalg.inv(np.eye(len(weighted)) + weighted @ at.loadings).astype(float)
    return LatentPosterior(covariance @ weighted @ at.to_residuals, covariance)


def m_step(block: LatentBlock, posterior: LatentPosterior, noise: Floats) -> BlockParameters:
    """Eq. 11, maximised exactly over the weights at the given noise, then over the noise. Neither can lower it."""
    cross = posterior.gain @ block.correlation
    moments = np.block([[block.correlation, cross.T], [cross, cross @ posterior.gain.T + posterior.covariance]])
    child, cause = np.nonzero(block.free)
    inverse = np.zeros((len(child), len(child)))
    for own in (np.flatnonzero(child == index) for index in range(len(noise))):
        inverse[own[:, None], own] = np.linalg.inv(moments[cause[own, None], cause[own]])
    weights, unpenalised = np.zeros(block.free.shape), inverse @ moments[child, cause]
    weights[block.free] = _shrink(unpenalised, inverse * noise[child] / block.count, block.free_targets, block.penalty)
    left = np.eye(len(noise), len(moments)) - weights
    return block.parameters(weights, np.maximum(np.sum(left @ moments * left, axis=1), block.least_noise))


def _shrink(peak: Floats, spread: Floats, targets: Floats, penalty: float) -> Floats:
    """The w that minimises (w - peak)' inv(spread) (w - peak) / 2 + penalty |w - targets|.

    The norm's subgradient is at most `penalty` long. Either that holds w at its targets, or finding one root gives w.
    """
    from scipy.optimize import brentq

    targeted = np.flatnonzero(~np.isnan(targets))
    if not penalty or not len(targeted):
        return peak
    variances, axes = np.linalg.eigh(spread[targeted[:, None], targeted])
    gap = axes.T @ (peak - targets)[targeted]

    def excess(slack: float) -> float:
        return float(np.linalg.norm(gap / (variances + slack))) - penalty

    slack = brentq(excess, 0, 2 * np.linalg.norm(gap) / penalty, xtol=1e-12 * variances[0]) if excess(0) > 0 else 0
    return peak - spread[:, targeted] @ axes @ (gap / (variances + slack))


def _em_step(block: LatentBlock, at: BlockParameters) -> BlockParameters:
    at = at._replace(loadings=_with_signs_fixed(block, at.loadings))
    return m_step(block, e_step(at), at.noise)


def _scoring_step(block: LatentBlock, at: BlockParameters, damping: float) -> BlockParameters:
    """One damped step of Fisher scoring, with the penalty's norm replaced by a quadratic upper bound."""
    weights, variances = at.weights, np.diag(at.residual_covariance)
    gaps = np.append(weights[block.free] - block.free_targets, np.full(len(at.noise), np.nan))
    stiffness = ~np.isnan(gaps) * block.penalty / max(distance_to_targets(block, at), 1e-9)
    slope = score(block, at) - stiffness * np.nan_to_num(gaps)
    brake = damping * np.append(1 / variances[np.nonzero(block.free)[0]], variances**-2.0)
    curvature = block.count * (information(block.correlation, block.free, at) + np.diag(brake)) + np.diag(stiffness)
    count = int(block.free.sum())
    moving = np.append(np.ones(count, bool), (at.noise > 1.01 * block.least_noise) | (slope[count:] > 0))
    step = np.zeros(len(slope))
    step[moving] = np.linalg.solve(curvature[np.ix_(moving, moving)], slope[moving])
    weights[block.free] += step[:count]
    return block.parameters(weights, np.maximum(at.noise + step[count:], block.least_noise))


def _with_signs_fixed(block: LatentBlock, loadings: Floats) -> Floats:
    """The likelihood ignores a latent's sign. Take the one nearer its targets, or else a positive first loading."""
    agreement = np.nansum(loadings * block.targets, axis=0)
    first = loadings[block.free[:, block.features :].argmax(axis=0), np.arange(loadings.shape[1])]
    return loadings * np.where(np.where(agreement == 0, first, agreement) < 0, -1, 1)


def _loadings_from_residuals(block: LatentBlock, plain: BlockParameters) -> Floats:
    """Each latent in turn takes the leading component of the correlation left among its children's residuals."""
    sd, loads = np.sqrt(plain.noise), block.free[:, block.features :]
    left = plain.to_residuals @ block.correlation @ plain.to_residuals.T / np.outer(sd, sd)
    loadings = np.zeros(loads.shape)
    for latent in range(loads.shape[1]):
        own = np.flatnonzero(loads[:, latent])
        sharers = loads[own, latent:].astype(float) @ loads[own, latent:].T
        values, axes = np.linalg.eigh(left[own[:, None], own] / sharers * (1 - np.eye(len(own))))
        # EM cannot move away from loadings of exactly zero.
        loadings[own, latent] = axes[:, -1] * np.sqrt(values[-1].clip(0) * len(own) / (len(own) - 1)) + 1e-3
        left -= np.outer(loadings[:, latent], loadings[:, latent])
    return loadings * sd[:, None]


def _with_loadings(plain: BlockParameters, loadings: Floats) -> BlockParameters:
    noise = np.maximum(plain.noise - np.sum(loadings**2, axis=1), plain.noise / 10)
    return BlockParameters(plain.coefficients, loadings, noise)
