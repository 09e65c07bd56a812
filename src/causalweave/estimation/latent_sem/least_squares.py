"""One equation without latents, by maximum likelihood, with exact intervals for normal noise."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from causalweave.arrays import Bools, Floats
from causalweave.estimation.latent_sem.equations import Basis, Equation, EquationTerm, ParameterEstimate
from causalweave.stats.moments import Feature, Scatter

_EXPLAINED = 1e-10
"""A feature with less than this share of its variance left is a linear function of the others."""


@dataclass(frozen=True)
class StandardisedMoments:
    features: Sequence[Feature]
    count: int
    mean: Floats
    sd: Floats
    varies: Bools
    correlation: Floats

    @classmethod
    def of(cls, moments: Scatter, features: Sequence[Feature]) -> "StandardisedMoments":
        sd = np.sqrt(np.diag(moments.products) / moments.count)
        varies = np.isfinite(sd) & (sd > 1e-12 * np.abs(moments.mean))
        sd = np.where(varies, sd, 1.0)
        covariance = np.where(np.outer(varies, varies), moments.products, 0) / moments.count
        return cls(features, int(moments.count), moments.mean, sd, varies, covariance / np.outer(sd, sd))


@dataclass(frozen=True)
class LeastSquaresFit:
    """In standardised units. The child and its parents are indices of features."""

    child: int
    parents: list[int]
    coefficients: Floats
    noise: float
    freedom: int
    redundant: list[int]
    """Parents left out, as linear functions of those kept."""
    entangled: Bools
    """The kept parents that also stand for a redundant one."""


def least_squares(data: StandardisedMoments, child: int, candidates: Sequence[int]) -> LeastSquaresFit:
    among = [*candidates, child]
    left, parents, redundant = data.correlation[np.ix_(among, among)], [], []
    for place, candidate in enumerate(candidates):
        if left[place, place] > _EXPLAINED:
            left = left - np.outer(left[place], left[place]) / left[place, place]
            parents.append(candidate)
        else:
            redundant.append(candidate)
    rows = data.correlation[parents]
    slopes = np.linalg.solve(rows[:, parents], rows[:, [child, *redundant]]).astype(float)
    noise = float(left[-1, -1]) if left[-1, -1] > _EXPLAINED else 0.0
    entangled = (np.abs(slopes[:, 1:]) > _EXPLAINED**0.5).any(axis=1)
    return LeastSquaresFit(child, parents, slopes[:, 0], noise, data.count - len(parents) - 1, redundant, entangled)


def estimate(value: float, error: float, freedom: int, basis: Basis = "data") -> ParameterEstimate:
    """The value with Student's 95% interval, or with none if the data does not identify it."""
    from scipy.special import stdtrit

    if basis in ("prior", "collinear"):
        return ParameterEstimate(float(value), None, None, basis)
    margin = stdtrit(freedom, 0.975) * error
    return ParameterEstimate(float(value), float(value - margin), float(value + margin), basis)


def terms_of(
    data: StandardisedMoments,
    fit: LeastSquaresFit,
    errors: Floats,
    identified: Bools,
    assumed: Collection[tuple[str, str]],
) -> tuple[EquationTerm, ...]:
    """The equation's terms, in the user's units."""
    terms = []
    for place, parent in enumerate(fit.parents):
        feature, unit = data.features[parent], data.sd[fit.child] / data.sd[parent]
        basis: Basis = "collinear" if fit.entangled[place] else "data" if identified[place] else "prior"
        coefficient = estimate(fit.coefficients[place] * unit, errors[place] * unit, fit.freedom, basis)
        terms.append(
            EquationTerm(*feature, coefficient, (feature.variable, data.features[fit.child].variable) in assumed)
        )
    return tuple(terms)


def intercept_of(data: StandardisedMoments, fit: LeastSquaresFit) -> float:
    return float(data.mean[fit.child] - data.sd[fit.child] * fit.coefficients @ (data.mean / data.sd)[fit.parents])


def plain_equation(data: StandardisedMoments, fit: LeastSquaresFit, assumed: Collection[tuple[str, str]]) -> Equation:
    from scipy.special import chdtri

    inverse = np.linalg.inv(data.correlation[np.ix_(fit.parents, fit.parents)])
    sd, origin, spread = data.sd[fit.child], (data.mean / data.sd)[fit.parents], fit.noise / fit.freedom
    error = sd * np.sqrt(spread * (1 + origin @ inverse @ origin))
    low, high = fit.noise * sd**2 * data.count / chdtri(fit.freedom, [0.025, 0.975])
    return Equation(
        *data.features[fit.child],
        estimate(intercept_of(data, fit), error, fit.freedom, "collinear" if fit.redundant else "data"),
        terms_of(data, fit, np.sqrt(spread * np.diag(inverse)), np.ones(len(inverse), bool), assumed),
        ParameterEstimate(float(fit.noise * sd**2), float(low), float(high), "data"),
    )
