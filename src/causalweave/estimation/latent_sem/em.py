"""NLPSCM's E-step (Eq. 10) and M-step (Eq. 11), on count and scatter alone.

Features are centred and have variance 1, and each latent is N(0, 1). Eq. 11's target for a loading is then the
correlation itself, and the penalty has no units. The means return in the intercepts, which fit them exactly.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Bools, Floats


@dataclass(frozen=True)
class LatentBlock:
    """The equations that latents tie together. Their likelihood is a factor of the whole graph's."""

    count: int
    correlation: Floats
    """Of the features: the children first, then their other parents."""
    free: Bools
    """[child, feature then latent]: which weights the graph allows."""
    targets: Floats
    """[child, latent]: the correlations believed beforehand, or NaN."""
    penalty: float
    least_noise: Floats
    """A floor for each child's noise variance, without which the likelihood may have no maximum."""

    @property
    def features(self) -> int:
        return len(self.correlation)

    @property
    def aims(self) -> Floats:
        """The target of each free weight, or NaN."""
        return np.hstack([np.full((len(self.free), self.features), np.nan), self.targets])[self.free]


class BlockParameters(NamedTuple):
    coefficients: Floats
    """[child, feature]"""
    loadings: Floats
    """[child, latent]"""
    noise: Floats

    @property
    def weights(self) -> Floats:
        return np.hstack([self.coefficients, self.loadings])

    @property
    def to_residuals(self) -> Floats:
        """[child, feature]: takes a row to what the observed parents leave of each child."""
        return np.eye(*self.coefficients.shape) - self.coefficients

    @property
    def residual_covariance(self) -> Floats:
        return self.loadings @ self.loadings.T + np.diag(self.noise)


class LatentPosterior(NamedTuple):
    """Given a row x, the latents are N(gain @ x, covariance)."""

    gain: Floats
    covariance: Floats


def objective(block: LatentBlock, at: BlockParameters) -> float:
    """What EM raises: the log-likelihood with the latents integrated out, less Eq. 11's penalty, up to a constant."""
    implied, seen = at.residual_covariance, at.to_residuals @ block.correlation @ at.to_residuals.T
    misfit = np.linalg.slogdet(implied)[1] + np.trace(np.linalg.solve(implied, seen))
    return float(-block.count / 2 * misfit - block.penalty * distance(block, at))


def distance(block: LatentBlock, at: BlockParameters) -> float:
    """Eq. 11's norm, over the loadings that have a target."""
    return float(np.sqrt(np.nansum((at.loadings - block.targets) ** 2)))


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
    weights = np.zeros(block.free.shape)
    unpenalised = inverse @ moments[child, cause]
    weights[block.free] = _shrink(unpenalised, inverse * noise[child] / block.count, block.aims, block.penalty)
    left = np.eye(len(noise), len(moments)) - weights
    noise = np.maximum(np.sum(left @ moments * left, axis=1), block.least_noise)
    return BlockParameters(weights[:, : block.features], weights[:, block.features :], noise)


def _shrink(peak: Floats, spread: Floats, aims: Floats, penalty: float) -> Floats:
    """The w that minimises (w - peak)' inv(spread) (w - peak) / 2 + penalty |w - aims|.

    The norm pulls with a force no longer than `penalty`. Either that holds w at its aims, or one root finds the force.
    """
    from scipy.optimize import brentq

    aimed = np.flatnonzero(~np.isnan(aims))
    if not penalty or not len(aimed):
        return peak
    variances, axes = np.linalg.eigh(spread[aimed[:, None], aimed])
    gap = axes.T @ (peak - aims)[aimed]

    def excess(slack: float) -> float:
        return float(np.linalg.norm(gap / (variances + slack))) - penalty

    slack = brentq(excess, 0, 2 * np.linalg.norm(gap) / penalty, xtol=1e-12 * variances[0]) if excess(0) > 0 else 0
    return peak - spread[:, aimed] @ axes @ (gap / (variances + slack))
