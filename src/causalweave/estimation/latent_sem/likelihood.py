"""The likelihood of equations that share latents: its value, score and information, and the standard errors.

Features are centred and have variance 1, and each latent is N(0, 1). Eq. 11's target for a loading is then the
correlation itself, and the penalty has no units. The means return in the intercepts, which fit them exactly.
A vector of parameters holds the free weights, row by row, and then the noise variances.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Bools, Floats

_FLAT = 1e-10
"""An eigenvalue of the information, scaled to a unit diagonal, that is zero but for rounding."""


@dataclass(frozen=True)
class LatentBlock:
    """The equations that latents tie together. Their likelihood is a factor of the whole graph's."""

    count: int
    """The number of rows."""
    correlation: Floats
    """The correlations of the features: the children first, then their other parents."""
    free: Bools
    """[child, feature then latent]: which weights the graph allows."""
    targets: Floats
    """[child, latent]: the prior's correlations, or NaN where it gives none."""
    penalty: float
    least_noise: Floats
    """A floor for each child's noise variance, without which the likelihood may have no maximum."""

    @property
    def features(self) -> int:
        return len(self.correlation)

    @property
    def free_targets(self) -> Floats:
        """The target of each free weight, or NaN."""
        return np.hstack([np.full((len(self.free), self.features), np.nan), self.targets])[self.free]

    def parameters(self, weights: Floats, noise: Floats) -> "BlockParameters":
        """Split [child, feature then latent] weights into coefficients and loadings."""
        return BlockParameters(weights[:, : self.features], weights[:, self.features :], noise)


class BlockParameters(NamedTuple):
    coefficients: Floats
    """[child, feature]"""
    loadings: Floats
    """[child, latent]"""
    noise: Floats
    """Each child's noise variance."""

    @property
    def weights(self) -> Floats:
        return np.hstack([self.coefficients, self.loadings])

    @property
    def to_residuals(self) -> Floats:
        """[child, feature]: maps a row to each child's residual on its measured parents."""
        return np.eye(*self.coefficients.shape) - self.coefficients

    @property
    def residual_covariance(self) -> Floats:
        return self.loadings @ self.loadings.T + np.diag(self.noise)


def objective(block: LatentBlock, at: BlockParameters) -> float:
    """What EM raises: the log-likelihood with the latents integrated out, less Eq. 11's penalty, up to a constant."""
    implied, seen = at.residual_covariance, at.to_residuals @ block.correlation @ at.to_residuals.T
    misfit = np.linalg.slogdet(implied)[1] + np.trace(np.linalg.solve(implied, seen))
    return float(-block.count / 2 * misfit - block.penalty * distance_to_targets(block, at))


def distance_to_targets(block: LatentBlock, at: BlockParameters) -> float:
    """Eq. 11's norm, over the loadings that have a target."""
    return float(np.sqrt(np.nansum((at.loadings - block.targets) ** 2)))


def score(block: LatentBlock, at: BlockParameters) -> Floats:
    """The gradient of the log-likelihood."""
    inverse = np.linalg.inv(at.residual_covariance)
    whitened = inverse @ at.to_residuals
    by_coefficient = whitened @ block.correlation
    surplus = by_coefficient @ whitened.T - inverse
    return block.count * np.append(np.hstack([by_coefficient, surplus @ at.loadings])[block.free], np.diag(surplus) / 2)


def information(correlation: Floats, free: Bools, at: BlockParameters) -> Floats:
    """The Fisher information of one row.

    Each feature is a regression on the children's residuals plus a remainder. A parameter of child i moves the
    residuals' covariance by e_i v' + v e_i' for some vector v, and a coefficient also moves their mean, by a remainder.
    """
    covariance, inverse = at.residual_covariance, np.linalg.inv(at.residual_covariance)
    cross = correlation @ at.to_residuals.T
    slopes = cross @ np.linalg.pinv(at.to_residuals @ cross, hermitian=True)
    children, causes = free.shape
    child, cause = np.nonzero(free)
    child, cause = np.append(child, np.arange(children)), np.append(cause, causes + np.arange(children))
    moves = np.vstack([slopes @ covariance, at.loadings.T, np.eye(children) / 2])
    between = moves @ inverse @ moves.T
    between[: len(correlation), : len(correlation)] += correlation - slopes @ cross.T
    crossed = (moves @ inverse)[cause[:, None], child]
    return inverse[child[:, None], child] * between[cause[:, None], cause] + crossed * crossed.T


def standard_errors(block: LatentBlock, at: BlockParameters, pairs: list[tuple[int, int]]) -> tuple[Floats, Bools]:
    """Delta-method standard errors, and whether the data identifies each quantity.

    The quantities are the parameters, and then the covariance that the latents give each of the `pairs` of children.
    One is identified if it is constant along every direction in which the likelihood is flat. That is judged at generic
    parameters, so it depends on the graph alone. One that the penalty has moved by over a standard error does not count
    as identified.
    """
    generic = _generic_parameters(block)
    values, axes = _spectrum(information(np.eye(block.features), block.free, generic))
    flat = values < _FLAT
    identified = np.abs(_gradients(block, generic, pairs) @ axes[:, flat]).max(axis=1, initial=0) < 1e-6

    # A product of loadings has no gradient where they are zero, so step just away from that.
    least = 1e-3 * np.sqrt(at.noise)[:, None] * np.abs(generic.loadings)
    near = at._replace(loadings=np.where(np.abs(at.loadings) < least, least, at.loadings))
    values, axes = _spectrum(block.count * information(block.correlation, block.free, near))
    root = axes[:, ~flat] / np.sqrt(np.maximum(values[~flat], _FLAT**1.5))
    spread = _gradients(block, near, pairs) @ root
    errors = np.linalg.norm(spread, axis=1)

    targeted = np.flatnonzero(~np.isnan(block.free_targets))
    pull = score(block, at)[targeted]
    pull *= min(1, block.penalty / (np.linalg.norm(pull) or 1))
    return errors, identified & (np.abs(spread @ (pull @ root[targeted])) <= errors)


def _generic_parameters(block: LatentBlock) -> BlockParameters:
    """Random parameters, at which nothing cancels by coincidence. They are the same at every call."""
    random = np.random.default_rng(0)
    weights = block.free * random.uniform(0.4, 1, block.free.shape) * random.choice([-1, 1], block.free.shape)
    weights /= np.sqrt(block.free.sum(axis=1, keepdims=True))
    return block.parameters(weights, random.uniform(0.3, 0.6, len(weights)))


def _spectrum(matrix: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues after scaling to a unit diagonal, smallest first, and their directions among the parameters."""
    scale = np.sqrt(np.diag(matrix))
    values, axes = np.linalg.eigh(matrix / np.outer(scale, scale))
    return values, axes / scale[:, None]


def _gradients(block: LatentBlock, at: BlockParameters, pairs: list[tuple[int, int]]) -> Floats:
    """[quantity, parameter], with the quantities in the order of `standard_errors`."""
    rows = list(np.eye(block.free.sum() + len(at.noise)))
    for one, other in pairs:
        slope = np.zeros(block.free.shape)
        slope[[one, other], block.features :] = at.loadings[[other, one]]
        rows.append(np.append(slope[block.free], np.zeros(len(at.noise))))
    return np.array(rows)
