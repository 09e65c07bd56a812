"""The regression of a variable on its parents. It starts plain, and gains only the terms that the rows call for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from causalweave.arrays import Bools, Floats
from causalweave.estimation.curves import CurveTerms, fine_spline
from causalweave.estimation.design import Coding, pairwise_products, strata
from causalweave.estimation.glm import ROWS_PER_TERM, GlmFit, fit_glm, fit_log_linear, gram_inverse
from causalweave.estimation.steps import as_function, lacking_steps
from causalweave.table.rows import complete_rows, on_rows
from causalweave.table.table import Column

Values: TypeAlias = Mapping[str, NDArray[Any]]
"""Each variable's value in some rows, by name."""
ROW = ""
"""The key in `Values`, which no column can have, of each row's position in the table."""
Terms: TypeAlias = Callable[[Values], Floats]
"""[row, feature] for the parents' values."""
_ROWS_PER_STRATUM = 5
_CONFIRMED = 0.01
_TAIL = 0.05
"""Beyond the data a curve goes on straight, at its mean slope over this share of the rows at that end."""


@dataclass(frozen=True)
class Family:
    """A variable and its parents, on all of the table's rows."""

    child: Column
    parents: Sequence[Column]
    moving: frozenset[str]
    """The variables that the intervention changes, directly or through others."""

    @cached_property
    def complete(self) -> Bools:
        return complete_rows([self.child, *self.parents])

    @cached_property
    def seen(self) -> list[Column]:
        """The child and then the parents, on the complete rows."""
        return on_rows([self.child, *self.parents], self.complete)

    @cached_property
    def values(self) -> Values:
        """On the complete rows."""
        return {ROW: np.flatnonzero(self.complete)} | {x.variable.name: x.values for x in self.seen}

    @cached_property
    def well_filled(self) -> bool:
        """Whether the parents are categorical, and their combinations have enough rows to go by each one's own."""
        parents, rows = self.seen[1:], int(self.complete.sum())
        if not all(parent.categorical for parent in parents):
            return False
        return len(parents) == 1 or rows >= _ROWS_PER_STRATUM * (
            int(strata([x.values for x in parents], rows).max()) + 1
        )

    @cached_property
    def _codings(self) -> dict[str, Coding]:
        return {x.variable.name: Coding.fitted(x) for x in self.seen[1:]}

    def lines(self, values: Values) -> Floats:
        """The intercept and each parent's own features."""
        return np.hstack([np.ones((len(values[ROW]), 1)), *(code(values[x]) for x, code in self._codings.items())])

    def products(self, values: Values) -> Floats:
        return pairwise_products([code(values[x]) for x, code in self._codings.items()], len(values[ROW]))

    def modifiers(self, values: Values) -> Floats:
        """The products of the moving parents with the others, which let an effect vary from row to row."""
        none = np.empty((len(values[ROW]), 0))
        sides = [
            np.hstack([none, *(code(values[x]) for x, code in self._codings.items() if (x in self.moving) == side)])
            for side in (True, False)
        ]
        return pairwise_products(sides, len(none))


@dataclass(frozen=True)
class Regression:
    family: Family
    terms: tuple[Terms, ...]
    fit: GlmFit
    shapes: tuple[str, ...] = ()
    """The kinds of term that it has gained, in words."""
    sharp: frozenset[str] = frozenset()
    """The unmoved parents in which it has a sharp curve."""

    @classmethod
    def plain(cls, family: Family, response: Floats, logistic: bool) -> "Regression":
        """`response` is on the family's complete rows."""
        return cls(family, (family.lines,), fit_glm(family.lines(family.values), response, logistic))

    def design(self, values: Values) -> Floats:
        return np.hstack([terms(values) for terms in self.terms])

    def mean(self, values: Values) -> Floats:
        return self.fit.mean(self.design(values))

    def on_rows(self, kept: Bools) -> "Regression":
        """The same terms, fitted to those of the table's rows that are kept."""
        fit, own = self.fit, kept[self.family.complete]
        rows = fit.design[own], fit.response[own]
        return replace(self, fit=fit_log_linear(*rows) if fit.log else fit_glm(*rows, fit.logistic))

    @property
    def can_grow(self) -> bool:
        family = self.family
        return not all(x.categorical for x in family.parents) or bool(family.modifiers(family.values).size)

    def grown(self) -> "Regression":
        """With the curves, products and steps that the tests for omitted terms call for.

        Each kind can mimic the others, so each is tried first, and Schwarz's criterion chooses.
        """
        kinds, found = [Regression._with_curves, Regression._with_products, Regression._with_steps], [self]
        for first in kinds:
            if (grown := first(self)) is not self:
                found.append(reduce(lambda one, kind: kind(one), (x for x in kinds if x is not first), grown))
        return min(found[1:] or found, key=lambda one: one.fit.cost(np.log(len(self.fit.response))))._with_jumps()

    def with_shapes_of_the_causes(self) -> "Regression":
        """With the terms by which the other parents act on a moving one, since that one hides them in the child.

        This is double selection (Belloni, Chernozhukov and Hansen, 2014).
        """
        family, grown = self.family, self
        still = [x for x in family.parents if x.variable.name not in family.moving]
        for cause in (x for x in family.parents if still and x.variable.name in family.moving and not x.categorical):
            own = Family(cause, still, frozenset())
            found = Regression.plain(own, own.seen[0].values, logistic=False).grown()
            if found.shapes and found.fit.residuals.var() > 1e-10 * found.fit.response.var():
                terms = replace(found, terms=found.terms[1:]).design
                features = terms(family.values)
                if len(features) >= ROWS_PER_TERM / 2 * (grown.fit.design.shape[1] + features.shape[1]):
                    shapes = tuple(dict.fromkeys([*grown.shapes, *found.shapes]))
                    fit, sharp = grown.fit.with_terms(features), grown.sharp | found.sharp
                    grown = Regression(family, (*grown.terms, terms), fit, shapes, sharp)
        return grown

    def with_fine_splines(self) -> "Regression":
        grown = self
        for name in sorted(self.sharp):
            if spline := fine_spline(grown.fit, seen := self.family.values[name]):
                grown = grown._gaining("curves", _of_column(spline, name), grown.fit.with_terms(spline(seen)))
        return grown

    def _with_curves(self) -> "Regression":
        """A false curve in a moving parent makes the answer wild, so uneven noise must not account for it."""
        family, grown = self.family, self
        curves = CurveTerms.lacking(self.fit, family.seen[1:])[0].curves
        for name in sorted(curves, key=lambda name: name in family.moving):
            terms = _straight_beyond(CurveTerms({name: curves[name]}), name, family.values[name])
            features = terms(family.values)
            if name not in family.moving or any(_robustly_lacks(grown.fit, x) for x in (features[:, :2], features)):
                grown = grown._gaining("curves", terms, grown.fit.with_terms(features))
        if sharp := CurveTerms(curves).sharp - family.moving:
            return replace(grown, sharp=grown.sharp | sharp)
        return grown

    def _with_products(self) -> "Regression":
        grown = self
        for terms in (self.family.modifiers, self.family.products):
            if grown.fit.lacks(features := terms(self.family.values)):
                grown = grown._gaining("products", terms, grown.fit.with_terms(features))
        return grown

    def _with_steps(self) -> "Regression":
        """Only in parents that stay as they are, so each row keeps its side of a step."""
        family, grown = self.family, self
        still = [x.values for x in family.parents if not x.categorical and x.variable.name not in family.moving]
        for step, fit in lacking_steps(self.fit, np.column_stack(still), family.complete) if still else ():
            grown = grown._gaining("steps", _by_row(step), fit)
        return grown

    def _with_jumps(self) -> "Regression":
        """Steps in the moving parents. They come last, or a staircase would stand in for a smooth curve."""
        family, grown = self.family, self
        for name in (x.variable.name for x in family.parents if not x.categorical and x.variable.name in family.moving):
            seen = family.values[name]
            for step, fit in lacking_steps(grown.fit, seen[:, None], np.ones(len(seen), np.bool_)):
                grown = grown._gaining("steps", _of_column(as_function(step, seen), name), fit)
        return grown

    def _gaining(self, shape: str, terms: Terms, fit: GlmFit) -> "Regression":
        return replace(self, terms=(*self.terms, terms), fit=fit, shapes=tuple(dict.fromkeys([*self.shapes, shape])))


def _of_column(function: Callable[[Floats], Floats], name: str) -> Terms:
    return lambda values: function(values[name])


def _by_row(features: Floats) -> Terms:
    return lambda values: features[values[ROW]]


def _straight_beyond(curve: CurveTerms, name: str, seen: Floats) -> Terms:
    ends = np.quantile(seen, [0, _TAIL, 1 - _TAIL, 1])
    steps = np.diff(ends)[::2, None]
    slopes = np.diff(curve({name: ends})[0], axis=0)[::2] / np.where(steps > 0, steps, np.inf)

    def terms(values: Values) -> Floats:
        beyond = values[name] - (inside := values[name].clip(ends[0], ends[-1]))
        return curve({name: inside})[0] + beyond[:, None] * slopes[(beyond > 0).astype(int)]

    return terms


def _robustly_lacks(fit: GlmFit, features: Floats) -> bool:
    """The score test with a sandwich variance (Wooldridge, 1990)."""
    weighted = features * fit.derivative(fit.design)[:, None]
    scores = (features - fit.design @ (fit.bread @ (fit.design.T @ weighted))) * fit.residuals[:, None]
    total = scores.sum(axis=0)
    return bool(chdtrc(features.shape[1], total @ gram_inverse(scores.T @ scores) @ total) < _CONFIRMED)
