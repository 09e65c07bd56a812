"""Regression with an intercept for each unit (fixed effects), and variances that allow for the units."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from causalweave.arrays import Floats
from causalweave.estimation.curves import STEPS, CurveTerms
from causalweave.estimation.design import Coding, design_matrix
from causalweave.estimation.glm import GlmFit, fit_glm, gram_inverse
from causalweave.stats.splines import Spline
from causalweave.table.table import Column
from causalweave.table.units import UnitIndex

_MOST_LEFT_OUT = 500
"""With more units than this, no unit sways the fit, and the plain sandwich variance is as good as the jackknife."""


def clustered_variance(fit: GlmFit, gradient: Floats, units: UnitIndex) -> float:
    """The variance of a function of the coefficients that has this gradient, if only the units are independent.

    It is the jackknife that leaves out one unit at a time (CR3), which holds with few or uneven units.
    """
    scores = units.sums(fit.design.T * (fit.response - fit.mean(fit.design))).T
    if units.count > _MOST_LEFT_OUT:
        return float(np.square(scores @ fit.bread @ gradient).sum())
    weighted = fit.design * np.sqrt(fit.derivative(fit.design))[:, None]
    grams = np.array([own.T @ own for own in np.split(weighted[units.order], units.sizes.cumsum()[:-1])])
    whole = np.linalg.inv(fit.bread) if fit.logistic else grams.sum(axis=0)
    moves = (gradient @ gram_inverse(whole - grams) * scores).sum(axis=1)
    return float(moves @ moves) * (units.count - 1) / units.count


@dataclass(frozen=True)
class UnitRegression:
    """A response as its unit's level plus a line or a curve of each column that changes within units.

    The levels are in turn regressed on the columns that are constant within each unit.
    """

    changing: Mapping[str, Coding]
    curves: CurveTerms
    fit: GlmFit
    """On the deviations from each unit's mean, with no intercept."""
    constant: Mapping[str, Coding]
    level_slopes: Floats

    @classmethod
    def of(cls, response: Floats, columns: Sequence[Column], units: UnitIndex, curved: bool = True) -> "UnitRegression":
        """The columns have no missing values, and at least one changes within units."""
        constant = [column for column in columns if units.is_constant(column)]
        changing = [column for column in columns if not units.is_constant(column)]
        values, lines = {x.variable.name: x.values for x in columns}, design_matrix(changing, len(response))[:, 1:]
        codings, curves = {x.variable.name: Coding.fitted(x) for x in changing}, CurveTerms()

        def fitted(curves: CurveTerms) -> GlmFit:
            centred = units.deviations(np.vstack([response, np.hstack([lines, *curves(values)]).T]))
            return fit_glm(centred[1:].T, centred[0], logistic=False, units=units)

        fit = fitted(curves)
        for name, coding in [(name, coding) for name, coding in codings.items() if curved and coding.codes is None] * 2:
            spline = Spline.fitted(name, scaled := coding(values[name])[:, 0])
            for step, more in zip(STEPS, (*STEPS[1:], STEPS[-1]), strict=True):
                if fit.lacks(units.deviations(spline(scaled)[:step]).T, within=True):
                    fit = fitted(curves := CurveTerms({**curves.curves, name: (coding, spline, more)}))
        levels = response - np.hstack([lines, *curves(values)]) @ fit.coefficients
        slopes = fit_glm(design_matrix(constant, len(response)), levels, logistic=False).coefficients[1:]
        return cls(codings, curves, fit, {x.variable.name: Coding.fitted(x) for x in constant}, slopes)

    def terms(self, values: Mapping[str, NDArray[Any]]) -> Floats:
        """[row, feature] of the columns that change, as `fit` has them."""
        return np.hstack([*(coding(values[name]) for name, coding in self.changing.items()), *self.curves(values)])

    def respond(
        self, own: NDArray[Any], before: Mapping[str, NDArray[Any]], after: Mapping[str, NDArray[Any]]
    ) -> Floats:
        """As a `Mechanism`: each row keeps its own noise, and its unit's."""
        moves = [coding(after[name]) - coding(before[name]) for name, coding in self.constant.items()]
        within = (self.terms(after) - self.terms(before)) @ self.fit.coefficients
        return own + within + (np.hstack(moves) @ self.level_slopes if moves else 0)
