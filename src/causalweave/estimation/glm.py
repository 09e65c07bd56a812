"""Linear, logistic and log-linear regression, with robust standard errors and a test for omitted terms."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc, expit, stdtrit

from causalweave.arrays import Floats
from causalweave.table.units import UnitIndex

ROWS_PER_TERM = 10
"""A term is only added to a regression that then has this many rows for each."""
TAIL = 0.025
"""The probability on each side of a 95% interval."""
_RIDGE = 0.05
"""Keeps a logistic fit finite where a column separates the outcome. It is a normal prior with an sd of about 4.5."""
_NEWTON_STEPS = 100
_LARGEST = 300.0
"""A logarithm is cut off here, so that its square stays finite."""
_OMITTED_TERMS_ALPHA = 0.001
_ROBUST_SLACK = 20
"""The test that allows for uneven noise has little power, so its level is this many times as high."""
_PLAIN_ALPHA, _MANY_UNITS = 1e-9, 100
"""Within fewer units than this, a term that is so plain in the rows counts, though the units are too few to show it."""


@dataclass(frozen=True)
class GlmFit:
    """A fitted linear, logistic or log-linear regression."""

    design: Floats
    response: Floats
    logistic: bool
    coefficients: Floats
    bread: Floats
    """The outer factor of the sandwich variance: the inverse of the information, for a noise variance of 1."""
    units: UnitIndex | None = None
    """The rows' units, if only those are independent. The test for omitted terms allows for them."""
    log: bool = False
    """Whether the terms multiply the mean. Such a fit is by Poisson quasi-likelihood, so it needs no whole numbers."""

    @property
    def linear(self) -> bool:
        return not (self.logistic or self.log)

    def mean(self, design: Floats) -> Floats:
        predictor = design @ self.coefficients
        return expit(predictor) if self.logistic else np.exp(predictor.clip(max=_LARGEST)) if self.log else predictor

    def derivative(self, design: Floats) -> Floats:
        """The derivative of each row's mean with respect to its linear predictor."""
        if self.linear:
            return np.ones(len(design))
        mean = self.mean(design)
        return mean if self.log else mean * (1 - mean)

    @property
    def residuals(self) -> Floats:
        return self.response - self.mean(self.design)

    @property
    def deviance(self) -> float:
        """Of a logistic fit."""
        return float(2 * np.logaddexp(0, (1 - 2 * self.response) * (self.design @ self.coefficients)).sum())

    def cost(self, per_term: float, weights: Floats | float = 1.0) -> float:
        """An information criterion, from the weighted squares of the residuals."""
        rows, terms = self.design.shape
        return float(rows * np.log(np.sum(weights * self.residuals**2) + 1e-300) + per_term * terms)

    def enlarged_residuals(self, power: float = 0.5) -> Floats:
        """Allowing for each row's pull on the fit: HC2, or HC3 with a power of 1."""
        leverage = ((self.design @ self.bread) * self.design).sum(axis=1) * self.derivative(self.design)
        return self.residuals / np.maximum(1 - leverage, 1e-3) ** power

    def row_weights(self, gradient: Floats) -> Floats:
        """How much a function of the coefficients that has this gradient changes with each row's response."""
        return self.design @ (self.bread @ gradient)

    def with_terms(self, columns: Floats) -> "GlmFit":
        """The fit with these further terms."""
        design = np.hstack([self.design, columns])
        if self.linear:
            return fit_glm(design, self.response, False, self.units)
        return _converged(replace(self, design=design, coefficients=np.pad(self.coefficients, (0, columns.shape[1]))))

    def lacks(self, columns: Floats, within: bool = False, alpha: float = _OMITTED_TERMS_ALPHA) -> bool:
        """Whether Rao's score test calls for these further terms. False if the rows are too few to fit them.

        `within` says that the units' means were removed, so that their levels cannot pass for a curve.
        """
        rows, terms = self.design.shape
        if not columns.size or rows < ROWS_PER_TERM * (terms + columns.shape[1]) or not np.ptp(self.response):
            return False
        weights, residuals = self.derivative(self.design), self.residuals
        new = columns - self.design @ (self.bread @ (self.design.T @ (columns * weights[:, None])))
        new, noise = new[:, new.var(axis=0) > 1e-10], 1.0 if self.logistic else float(residuals.var())
        if not new.size or noise <= 1e-16 * self.response.var():
            return False
        score = new.T @ residuals
        variances = residuals**2 if self.log else weights * noise
        by_row = chdtrc(new.shape[1], score @ gram_inverse(new.T * variances @ new) @ score)
        if self.linear and _PLAIN_ALPHA < by_row < alpha:  # uneven noise can pass for a weak term
            robust = chdtrc(new.shape[1], score @ gram_inverse(new.T * residuals**2 @ new) @ score)
            by_row = max(by_row, robust / _ROBUST_SLACK)
        if self.logistic and by_row < alpha:  # one surprising row can inflate a score test, but not a likelihood ratio
            by_row = max(by_row, chdtrc(new.shape[1], max(self.deviance - self.with_terms(columns).deviance, 0)))
        if not self.units:
            return bool(by_row < alpha)
        own = self.units.sums(new.T * residuals)
        by_unit = chdtrc(new.shape[1], score @ gram_inverse(own @ own.T) @ score)
        # That statistic cannot exceed the number of units, so with few of them it passes over the plainest curve.
        plain = within and by_row < _PLAIN_ALPHA and self.units.count < _MANY_UNITS
        return bool(by_unit < alpha or plain)


def fit_glm(design: Floats, response: Floats, logistic: bool, units: UnitIndex | None = None) -> GlmFit:
    """Least squares, or logistic regression by Newton's method. The design's first column must be the intercept."""
    if not logistic:
        bread = gram_inverse(design.T @ design)
        return GlmFit(design, response, False, bread @ (design.T @ response), bread, units)
    return _converged(GlmFit(design, response, True, np.zeros(design.shape[1]), np.empty(0), units))


def fit_log_linear(design: Floats, response: Floats, units: UnitIndex | None = None) -> GlmFit:
    """For a response whose mean is positive. The design's first column must be the intercept."""
    start = np.pad([np.log(response.mean())], (0, design.shape[1] - 1))
    return _converged(GlmFit(design, response, False, start, np.empty(0), units, log=True))


def _converged(fit: GlmFit) -> GlmFit:
    """Newton's method from the fit's coefficients."""
    design, ridge = fit.design, np.r_[_RIDGE / 100, np.full(fit.design.shape[1] - 1, _RIDGE)]
    if fit.log:  # so that the response's unit cannot matter
        ridge = np.r_[0, ridge[1:] * fit.response.mean()]
    for _ in range(_NEWTON_STEPS):
        weighted = design * np.sqrt(fit.derivative(design))[:, None]
        bread = np.linalg.inv(weighted.T @ weighted + np.diag(ridge)).astype(float)
        step = bread @ (design.T @ fit.residuals - ridge * fit.coefficients)
        longest = max(np.abs(step).max(), np.abs(design @ step).max() * fit.log)
        fit = replace(fit, coefficients=fit.coefficients + step / max(1, longest / 2), bread=bread)
        if longest < 1e-6:
            break
    return fit


def gram_inverse(gram: Floats) -> Floats:
    """The pseudo-inverse of a Gram matrix, which ignores the directions in which columns are collinear."""
    return np.linalg.pinv(gram, rtol=1e-11, hermitian=True).astype(float)


def margin_of_error(standard_error: float, degrees_of_freedom: float) -> float:
    """Half the width of Student's 95% interval."""
    return float(standard_error * stdtrit(degrees_of_freedom, 1 - TAIL))
