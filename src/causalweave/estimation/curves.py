"""Curves for a regression: a spline of each continuous column, with as many basis columns as the rows call for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from causalweave.arrays import Floats
from causalweave.estimation.design import Coding
from causalweave.estimation.glm import GlmFit
from causalweave.stats.splines import Spline
from causalweave.table.table import Column

STEPS = (2, 5, 9, 13)
"""The numbers of basis columns that a curve may have."""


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

    def __call__(self, values: Mapping[str, Floats]) -> list[Floats]:
        """[row, feature] for each curve."""
        return [spline(coding(values[name])[:, 0])[:width].T for name, (coding, spline, width) in self.curves.items()]
