"""NLPSCM's Alg. 2 for one block: where EM starts, and its loop."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Floats
from causalweave.estimation.latent_sem.em import BlockParameters, LatentBlock, distance, e_step, m_step, objective
from causalweave.estimation.latent_sem.likelihood import information, score

_ROUNDS = 300
_IDLE, _PATIENCE = 1e-6, 4
"""EM has settled after this many rounds in a row that each gain less than that much log-likelihood."""
_BETTER = 1e-2
"""What a later start must gain over an earlier one, so that rounding does not choose among equal fits."""


class EmIterate(NamedTuple):
    at: BlockParameters
    objective: float
    settled: bool


def maximise(block: LatentBlock, plain: BlockParameters, last: BlockParameters | None) -> EmIterate:
    """The best end from the correlations (line 5), from the residuals, and from the last batch's fit.

    `plain` is the fit without latents (line 2).
    """
    guess = _oriented(block, _from_residuals(block, plain))
    believed = [] if np.isnan(block.targets).all() else [np.where(np.isnan(block.targets), guess, block.targets)]
    starts = [_with_loadings(plain, loadings) for loadings in [*believed, guess]] + ([last] if last else [])
    best, *others = (deque(climb(block, start), maxlen=1)[0] for start in starts)
    for end in others:
        best = end if end.objective > best.objective + _BETTER else best
    return best


def climb(block: LatentBlock, at: BlockParameters) -> Iterator[EmIterate]:
    """Lines 7 to 10. The objective never falls from one round to the next.

    Where only the penalty tells fits apart, an EM step covers about penalty / count of the way. So each round first
    tries a damped step of Fisher scoring, and keeps it only if the round then ends higher.
    """
    at, damping, idle = _em(block, at), 1e-2, 0
    height = objective(block, at)
    for _ in range(_ROUNDS):
        after = _em(block, _scoring_step(block, at, damping))
        if (reached := objective(block, after)) > height:
            damping = max(damping / 5, 1e-11)
        else:
            after, damping = _em(block, at), damping * 8
            reached = objective(block, after)
        idle = idle + 1 if reached - height < _IDLE else 0
        # Rounding can undo a step where features are nearly collinear.
        if reached > height:
            at, height = after, reached
        yield EmIterate(at, height, idle == _PATIENCE)
        if idle == _PATIENCE:
            return


def _em(block: LatentBlock, at: BlockParameters) -> BlockParameters:
    at = at._replace(loadings=_oriented(block, at.loadings))
    return m_step(block, e_step(at), at.noise)


def _scoring_step(block: LatentBlock, at: BlockParameters, damping: float) -> BlockParameters:
    """A parabola that touches the norm from above stands for it."""
    weights, variances = at.weights, np.diag(at.residual_covariance)
    gaps = np.append(weights[block.free] - block.aims, np.full(len(at.noise), np.nan))
    stiffness = ~np.isnan(gaps) * block.penalty / max(distance(block, at), 1e-9)
    slope = score(block, at) - stiffness * np.nan_to_num(gaps)
    brake = damping * np.append(1 / variances[np.nonzero(block.free)[0]], variances**-2.0)
    curvature = block.count * (information(block.correlation, block.free, at) + np.diag(brake)) + np.diag(stiffness)
    count = int(block.free.sum())
    moving = np.append(np.ones(count, bool), (at.noise > 1.01 * block.least_noise) | (slope[count:] > 0))
    step = np.zeros(len(slope))
    step[moving] = np.linalg.solve(curvature[np.ix_(moving, moving)], slope[moving])
    weights[block.free] += step[:count]
    noise = np.maximum(at.noise + step[count:], block.least_noise)
    return BlockParameters(weights[:, : block.features], weights[:, block.features :], noise)


def _oriented(block: LatentBlock, loadings: Floats) -> Floats:
    """The likelihood ignores a latent's sign. Take the one nearer its correlations, or else raise its first child."""
    agreement = np.nansum(loadings * block.targets, axis=0)
    first = loadings[block.free[:, block.features :].argmax(axis=0), np.arange(loadings.shape[1])]
    return loadings * np.where(np.where(agreement == 0, first, agreement) < 0, -1, 1)


def _from_residuals(block: LatentBlock, plain: BlockParameters) -> Floats:
    """Each latent in turn takes the leading component of the correlation left among its children's residuals."""
    sd, loads = np.sqrt(plain.noise), block.free[:, block.features :]
    left = plain.to_residuals @ block.correlation @ plain.to_residuals.T / np.outer(sd, sd)
    loadings = np.zeros(loads.shape)
    for latent in range(loads.shape[1]):
        own = np.flatnonzero(loads[:, latent])
        sharers = loads[own, latent:].astype(float) @ loads[own, latent:].T
        values, axes = np.linalg.eigh(left[own[:, None], own] / sharers * (1 - np.eye(len(own))))
        # EM cannot leave loadings of exactly zero.
        loadings[own, latent] = axes[:, -1] * np.sqrt(values[-1].clip(0) * len(own) / (len(own) - 1)) + 1e-3
        left -= np.outer(loadings[:, latent], loadings[:, latent])
    return loadings * sd[:, None]


def _with_loadings(plain: BlockParameters, loadings: Floats) -> BlockParameters:
    noise = np.maximum(plain.noise - np.sum(loadings**2, axis=1), plain.noise / 10)
    return BlockParameters(plain.coefficients, loadings, noise)
