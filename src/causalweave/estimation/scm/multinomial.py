"""Multinomial logistic regression, with quick refits for the jackknife."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import block_diag, cho_factor, cho_solve
from scipy.sparse import csr_array
from scipy.special import softmax

from causalweave.arrays import Bools, Floats, Ints

_PRIOR_VARIANCE = 20.0
"""The prior variance of a standardised coefficient. It only keeps the fit finite."""
_MOST_COEFFICIENTS = 4000
"""With more, their information matrix is too large to hold, and a refit starts afresh."""
_BLOCK = 2000


@dataclass(frozen=True)
class Multinomial:
    design: Floats
    """Its first column is the intercept."""
    chosen: Bools
    """[row, category] indicators, of three categories or more."""
    coefficients: Floats
    """[category, feature]"""

    @classmethod
    def of(cls, design: Floats, codes: Ints, classes: Ints) -> "Multinomial":
        """`classes` lists the codes that occur, in the order that the probabilities take."""
        chosen = codes[:, None] == classes
        return cls(design, chosen, _fitted(design, chosen))

    def probabilities(self, design: Floats) -> Floats:
        return softmax(design @ self.coefficients.T, axis=1)

    def on_rows(self, kept: Bools) -> "Multinomial":
        """Without a small share of the rows: one Newton step from the whole fit (Pregibon, 1981)."""
        design, chosen, dropped = self.design[kept], self.chosen[kept], self.design[~kept]
        if self.coefficients.size > _MOST_COEFFICIENTS:
            return Multinomial(
                design, chosen, _fitted(design, chosen) if chosen.any(axis=0).all() else self.coefficients
            )
        score = (self.chosen[~kept] - self.probabilities(dropped)).T @ dropped
        step = cho_solve(self._information, score.ravel(), check_finite=False).reshape(score.shape) / kept.mean()
        return Multinomial(design, chosen, self.coefficients - step)

    @cached_property
    def _information(self) -> Any:
        """Its Cholesky factor."""
        design, chances = self.design, self.probabilities(self.design)
        matrix = block_diag(*(design.T * own @ design for own in chances.T))
        for rows in (slice(start, start + _BLOCK) for start in range(0, len(design), _BLOCK)):
            products = (chances[rows, :, None] * design[rows, None, :]).reshape(-1, len(matrix))
            matrix -= products.T @ products
        return cho_factor(matrix + np.eye(len(matrix)) / _PRIOR_VARIANCE)


def _fitted(design: Floats, chosen: Bools) -> Floats:
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(C=_PRIOR_VARIANCE, fit_intercept=False, tol=1e-5, max_iter=5000)
    return model.fit(csr_array(design) if np.mean(design != 0) < 0.25 else design, chosen.argmax(axis=1)).coef_
