"""The slope and curvature of a block's likelihood, and from them what the data identifies and how closely.

A vector of parameters holds the free weights, row by row, and then the noise variances.
"""

from typing import NamedTuple

import numpy as np

from causalweave.arrays import Bools, Floats
from causalweave.estimation.latent_sem.em import BlockParameters, LatentBlock

_FLAT = 1e-10
"""An eigenvalue of the information, scaled to a unit diagonal, that is zero but for rounding."""


class Precision(NamedTuple):
    """Of each parameter, then of the covariance that the latents give each pair of children asked about."""

    errors: Floats
    identified: Bools


def score(block: LatentBlock, at: BlockParameters) -> Floats:
    """The gradient of the log-likelihood."""
    inverse = np.linalg.inv(at.residual_covariance)
    whitened = inverse @ at.to_residuals
    by_coefficient = whitened @ block.correlation
    surplus = by_coefficient @ whitened.T - inverse
    return block.count * np.append(np.hstack([by_coefficient, surplus @ at.loadings])[block.free], np.diag(surplus) / 2)


def information(correlation: Floats, free: Bools, at: BlockParameters) -> Floats:
    """Fisher's, for one row.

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


def precision(block: LatentBlock, at: BlockParameters, pairs: list[tuple[int, int]]) -> Precision:
    """Standard errors by the delta method.

    A number is identified if it is constant along every direction in which the likelihood is flat. That is judged at
    arbitrary parameters, so it depends on the graph alone. One that the penalty has moved by over a standard error
    does not count as identified.
    """
    generic = _arbitrary(block)
    values, axes = _spectrum(information(np.eye(block.features), block.free, generic))
    flat = values < _FLAT
    identified = np.abs(_gradients(block, generic, pairs) @ axes[:, flat]).max(axis=1, initial=0) < 1e-6

    # A product has no slope where its loadings are zero.
    least = 1e-3 * np.sqrt(at.noise)[:, None] * np.abs(generic.loadings)
    near = at._replace(loadings=np.where(np.abs(at.loadings) < least, least, at.loadings))
    values, axes = _spectrum(block.count * information(block.correlation, block.free, near))
    root = axes[:, ~flat] / np.sqrt(np.maximum(values[~flat], _FLAT**1.5))
    spread = _gradients(block, near, pairs) @ root
    errors = np.linalg.norm(spread, axis=1)

    aimed = np.flatnonzero(~np.isnan(block.aims))
    pull = score(block, at)[aimed]
    pull *= min(1, block.penalty / (np.linalg.norm(pull) or 1))
    return Precision(errors, identified & (np.abs(spread @ (pull @ root[aimed])) <= errors))


def _arbitrary(block: LatentBlock) -> BlockParameters:
    """The same at every call, and far from any coincidence."""
    random = np.random.default_rng(0)
    weights = block.free * random.uniform(0.4, 1, block.free.shape) * random.choice([-1, 1], block.free.shape)
    weights /= np.sqrt(block.free.sum(axis=1, keepdims=True))
    noise = random.uniform(0.3, 0.6, len(weights))
    return BlockParameters(weights[:, : block.features], weights[:, block.features :], noise)


def _spectrum(matrix: Floats) -> tuple[Floats, Floats]:
    """Eigenvalues at a unit diagonal, smallest first, and their directions among the parameters."""
    scale = np.sqrt(np.diag(matrix))
    values, axes = np.linalg.eigh(matrix / np.outer(scale, scale))
    return values, axes / scale[:, None]


def _gradients(block: LatentBlock, at: BlockParameters, pairs: list[tuple[int, int]]) -> Floats:
    """[number, parameter], in the order of `Precision`."""
    rows = list(np.eye(block.free.sum() + len(at.noise)))
    for one, other in pairs:
        slope = np.zeros(block.free.shape)
        slope[[one, other], block.features :] = at.loadings[[other, one]]
        rows.append(np.append(slope[block.free], np.zeros(len(at.noise))))
    return np.array(rows)
