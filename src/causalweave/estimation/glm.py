"""Linear and logistic regression, with heteroscedasticity-robust standard errors and a test for omitted terms."""

from dataclasses import dataclass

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
_OMITTED_TERMS_ALPHA = 0.001
_PLAIN_ALPHA, _MANY_UNITS = 1e-9, 100
"""Within fewer units than this, a term that is so plain in the rows counts, though the units are too few to show it."""


@dataclass(frozen=True)
class GlmFit:
    """A fitted linear or logistic regression."""

    design: Floats
    response: Floats
    logistic: bool
    coefficients: Floats
    bread: Floats
    """The outer factor of the sandwich variance: the inverse of the information, for a noise variance of 1."""
    units: UnitIndex | None = None
    """The rows' units, if only those are independent. The test for omitted terms allows for them."""

    def mean(self, design: Floats) -> Floats:
        return expit(design @ self.coefficients) if self.logistic else design @ self.coefficients

    def derivative(self, design: Floats) -> Floats:
        """The derivative of each row's mean with respect to its linear predictor."""
        mean = self.mean(design)
        return mean * (1 - mean) if self.logistic else np.ones(len(design))

    def variance(self, gradient: Floats) -> float:
        """The sandwich (HC2) variance of a function of the coefficients that has this gradient.

        Where a column separates a logistic outcome the residuals vanish, so the model-based variance is a floor.
        """
        leverage = ((self.design @ self.bread) * self.design).sum(axis=1) * self.derivative(self.design)
        residuals = (self.response - self.mean(self.design)) / np.sqrt(np.maximum(1 - leverage, 1e-3))
        robust = float(((self.design @ (self.bread @ gradient) * residuals) ** 2).sum())
        return max(robust, float(gradient @ self.bread @ gradient)) if self.logistic else robust

    def lacks(self, columns: Floats, within: bool = False) -> bool:
        """Whether Rao's score test calls for these further terms. False if the rows are too few to fit them.

        `within` says that the units' means were removed, so that their levels cannot pass for a curve.
        """
        rows, terms = self.design.shape
        if not columns.size or rows < ROWS_PER_TERM * (terms + columns.shape[1]) or not np.ptp(self.response):
            return False
        weights, residuals = self.derivative(self.design), self.response - self.mean(self.design)
        new = columns - self.design @ (self.bread @ (self.design.T * weights @ columns))
        new, noise = new[:, new.var(axis=0) > 1e-10], 1.0 if self.logistic else float(residuals.var())
        if not new.size or noise <= 1e-16 * self.response.var():
            return False
        score = new.T @ residuals
        by_row = chdtrc(new.shape[1], score @ gram_inverse(new.T * weights @ new) @ score / noise)
        if not self.units:
            return bool(by_row < _OMITTED_TERMS_ALPHA)
        own = self.units.sums(new.T * residuals)
        by_unit = chdtrc(new.shape[1], score @ gram_inverse(own @ own.T) @ score)
        # That statistic cannot exceed the number of units, so with few of them it passes over the plainest curve.
        plain = within and by_row < _PLAIN_ALPHA and self.units.count < _MANY_UNITS
        return bool(by_unit < _OMITTED_TERMS_ALPHA or plain)


def fit_glm(design: Floats, response: Floats, logistic: bool, units: UnitIndex | None = None) -> GlmFit:
    """Least squares, or logistic regression by Newton's method. The design's first column must be the intercept."""
    if not logistic:
        bread = gram_inverse(design.T @ design)
        return GlmFit(design, response, False, bread @ (design.T @ response), bread, units)
    ridge, coefficients = np.r_[_RIDGE / 100, np.full(design.shape[1] - 1, _RIDGE)], np.zeros(design.shape[1])
    for _ in range(_NEWTON_STEPS):
        mean = expit(design @ coefficients)
        bread = np.linalg.inv(design.T * (mean * (1 - mean)) @ design + np.diag(ridge)).astype(float)
        step = bread @ (design.T @ (response - mean) - ridge * coefficients)
        coefficients += step / max(1, np.abs(step).max() / 2)
        if np.abs(step).max() < 1e-7:
            break
    return GlmFit(design, response, True, coefficients, bread, units)


def gram_inverse(gram: Floats) -> Floats:
    """The pseudo-inverse of a Gram matrix, which ignores the directions in which columns are collinear."""
    return np.linalg.pinv(gram, rtol=1e-11, hermitian=True).astype(float)


def margin_of_error(standard_error: float, degrees_of_freedom: float) -> float:
    """Half the width of Student's 95% interval."""
    return float(standard_error * stdtrit(degrees_of_freedom, 1 - TAIL))
