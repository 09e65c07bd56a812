"""Curves for a regression: a spline of each continuous column, with as many basis columns as the rows call for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.interpolate import BSpline

from causalweave.arrays import Floats
from causalweave.estimation.design import Coding
from causalweave.estimation.glm import ROWS_PER_TERM, GlmFit
from causalweave.stats.splines import Spline
from causalweave.table.table import Column

STEPS = (2, 5, 9, 13)
"""The numbers of basis columns that a curve may have."""
_FINE_KNOTS = 16


@dataclass(frozen=True)
class CurveTerms:
    """By column: its coding, its spline, and how many of the basis columns are terms."""

    curves: Mapping[str, tuple[Coding, Spline, int]] = field(default_factory=dict)

    @classmethod
    def lacking(cls, fit: GlmFit, columns: Sequence[Column]) -> tuple["CurveTerms", GlmFit]:
        """The curves that a fit lacks, and the fit with their terms appended.

        A curve that the test for omitted terms calls for gets one step more, since a stiff one biases an estimate.
        """
        curving = [column for column in columns if not column.categorical and np.ptp(column.values)]
        values, terms = {x.variable.name: x.values for x in curving}, cls()
        codings = {x.variable.name: Coding.fitted(x) for x in curving}
        splines = {name: Spline.fitted(name, codings[name](x)[:, 0]) for name, x in values.items()}
        bases, plain = {name: splines[name](codings[name](x)[:, 0]).T for name, x in values.items()}, fit
        for name in [*splines] * 2:  # a weak curve may show only once a strong one is fitted
            for step, more in zip(STEPS, (*STEPS[1:], STEPS[-1]), strict=True):
                width = terms.curves[name][2] if name in terms.curves else 0
                if fit.lacks(bases[name][:, width:step]):
                    terms = cls({**terms.curves, name: (codings[name], splines[name], more)})
                    fit = fit.with_terms(bases[name][:, width:more])
        if len(terms.curves) > 1:  # each curve's terms must stand together
            fit = plain.with_terms(np.hstack(terms(values)))
        return terms, fit

    @property
    def sharp(self) -> frozenset[str]:
        """The columns whose curves needed many terms."""
        return frozenset(name for name, (_, _, width) in self.curves.items() if width >= STEPS[-2])

    def __call__(self, values: Mapping[str, Floats]) -> list[Floats]:
        """[row, feature] for each curve."""
        return [spline(coding(values[name])[:, 0])[:width].T for name, (coding, spline, width) in self.curves.items()]


def fine_spline(fit: GlmFit, seen: Floats) -> Callable[[Floats], Floats] | None:
    """Terms with close knots, to follow a sharp bend in a covariate with these values. None if the rows are too few.

    They are added untested, since a misfit too small to show still biases an estimate. They must come last, or they
    use up the rows that a step or a product needs.
    """
    rows, terms = fit.design.shape
    knots = np.unique(np.quantile(seen, np.linspace(0, 1, _FINE_KNOTS + 2)))
    if not fit.linear or rows < ROWS_PER_TERM * (terms + len(knots)):
        return None
    basis = BSpline(np.pad(knots, 3, "edge"), np.eye(len(knots) + 2), 3)
    return lambda values: basis(values.clip(knots[0], knots[-1]))[:, 2:-2]
