"""Linear and logistic regression, with standard errors that allow for uneven noise."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, expit

from causalweave.arrays import Floats
from causalweave.estimation.design import inverse

_RIDGE = 0.05
"""Keeps a logistic fit finite where a column separates the outcome. It is a normal prior with an sd of about 4.5."""
_STEPS = 100
_LACKING = 0.001
"""Further columns are called for below this p-value."""
ROWS_PER_TERM = 10


@dataclass(frozen=True)
class GlmFit:
    design: Floats
    response: Floats
    logistic: bool
    coefficients: Floats
    bread: Floats
    """The inverse of the information, for a noise variance of 1."""

    def mean(self, design: Floats) -> Floats:
        return expit(design @ self.coefficients) if self.logistic else design @ self.coefficients

    def steepness(self, design: Floats) -> Floats:
        """Of the mean in the linear predictor."""
        mean = self.mean(design)
        return mean * (1 - mean) if self.logistic else np.ones(len(design))

    @property
    def residuals(self) -> Floats:
        """Each enlarged by as much as the fit has shrunk it (HC2)."""
        leverage = ((self.design @ self.bread) * self.design).sum(axis=1) * self.steepness(self.design)
        return (self.response - self.mean(self.design)) / np.sqrt(np.maximum(1 - leverage, 1e-3))

    def variance(self, gradient: Floats) -> float:
        """Of a function of the coefficients. Under separation the residuals vanish, and the information takes over."""
        robust = float(((self.design @ (self.bread @ gradient) * self.residuals) ** 2).sum())
        return max(robust, float(gradient @ self.bread @ gradient)) if self.logistic else robust

    def lacks(self, columns: Floats) -> bool:
        """Rao's score test for further columns, where there are rows enough to fit them."""
        rows, terms = self.design.shape
        if not columns.size or rows < ROWS_PER_TERM * (terms + columns.shape[1]) or not np.ptp(self.response):
            return False
        weights, residuals = self.steepness(self.design), self.response - self.mean(self.design)
        new = columns - self.design @ (self.bread @ (self.design.T * weights @ columns))
        new, noise = new[:, new.var(axis=0) > 1e-10], 1.0 if self.logistic else float(residuals.var())
        if not new.size or noise <= 1e-16 * self.response.var():
            return False
        score = new.T @ residuals
        return bool(chdtrc(new.shape[1], score @ inverse(new.T * weights @ new) @ score / noise) < _LACKING)


def fit_glm(design: Floats, response: Floats, logistic: bool) -> GlmFit:
    """The design's first column is of ones."""
    if not logistic:
        bread = inverse(design.T @ design)
        return GlmFit(design, response, False, bread @ (design.T @ response), bread)
    ridge, coefficients = np.r_[_RIDGE / 100, np.full(design.shape[1] - 1, _RIDGE)], np.zeros(design.shape[1])
    for _ in range(_STEPS):
        mean = expit(design @ coefficients)
        bread = np.linalg.inv(design.T * (mean * (1 - mean)) @ design + np.diag(ridge)).astype(float)
        step = bread @ (design.T @ (response - mean) - ridge * coefficients)
        coefficients += step / max(1, np.abs(step).max() / 2)
        if np.abs(step).max() < 1e-7:
            break
    return GlmFit(design, response, True, coefficients, bread)
