"""How each variable answers a change in its parents, while all else about its row stays as it was."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from causalweave.arrays import Floats, Ints
from causalweave.estimation.design import Coding, coded, products, strata
from causalweave.estimation.glm import GlmFit, fit_glm
from causalweave.table.table import Column

Values: TypeAlias = Mapping[str, NDArray[Any]]
_PRIOR_VARIANCE = 20.0
"""Of a logistic coefficient in standard units. It only keeps the fit finite."""


class Mechanism(Protocol):
    def respond(self, own: NDArray[Any], before: Values, after: Values) -> Floats:
        """Each row's new value, or for a categorical variable [row, category] with its chances."""


@dataclass(frozen=True)
class LinearMechanism:
    """A stored equation. The row keeps its noise, so it moves by the coefficients times its parents' changes."""

    slopes: Mapping[str, float | Floats]
    """For a categorical parent, a term for each category."""

    def total(self, values: Values) -> Floats:
        terms = (x[values[name]] if isinstance(x, np.ndarray) else x * values[name] for name, x in self.slopes.items())
        return np.asarray(sum(terms), float)

    def respond(self, own: NDArray[Any], before: Values, after: Values) -> Floats:
        return own + (self.total(after) - self.total(before))


@dataclass(frozen=True)
class RegressionMechanism:
    """The row keeps its residual, so it moves as far as its fitted value does."""

    codings: Mapping[str, Coding]
    interacting: bool
    """Whether the parents' pairwise products are terms too."""
    fit: GlmFit

    @classmethod
    def of(cls, child: Column, parents: Sequence[Column]) -> "RegressionMechanism":
        """Linear, unless the rows show that one parent's effect varies with another."""
        codings = {parent.variable.name: Coding.of(parent) for parent in parents}
        pairs = products([coding(x.values) for coding, x in zip(codings.values(), parents, strict=True)])
        fit = fit_glm(coded(parents, len(child.values)), child.values, logistic=False)
        if fit.lacks(pairs):
            return cls(codings, True, fit_glm(np.hstack([fit.design, pairs]), child.values, logistic=False))
        return cls(codings, False, fit)

    def respond(self, own: NDArray[Any], before: Values, after: Values) -> Floats:
        return own + (self._terms(after) - self._terms(before)) @ self.fit.coefficients[1:]

    def _terms(self, values: Values) -> Floats:
        blocks = [coding(values[name]) for name, coding in self.codings.items()]
        return np.hstack([*blocks, products(blocks)] if self.interacting else blocks)


def combinations_of(parents: Sequence[Column], values: Values) -> list[Ints]:
    """Categorical parents' combinations in their own rows and in `values`, numbered alike."""
    joined = [np.concatenate([parent.values, values[parent.variable.name]]) for parent in parents]
    return np.split(strata(joined, len(joined[0])), [len(parents[0].values)])


def coupled(own: Ints, before: Floats, after: Floats) -> Floats:
    """A row keeps its category as often as the two sets of chances allow, and otherwise moves to one that gained."""
    rows = np.arange(len(own))
    stays = np.minimum(1, (after[rows, own] + 1e-300) / (before[rows, own] + 1e-300))
    gains = np.maximum(after - before, 0)
    chances = gains * ((1 - stays) / np.maximum(gains.sum(axis=1), 1e-300))[:, None]
    chances[rows, own] += np.maximum(0, 1 - chances.sum(axis=1))
    return chances


@dataclass(frozen=True)
class CategoricalMechanism:
    """Frequencies where the parents are categorical and their combination was seen; otherwise multinomial logistic."""

    child: Column
    parents: Sequence[Column]

    def respond(self, own: NDArray[Any], before: Values, after: Values) -> Floats:
        return coupled(own, self.chances(before), self.chances(after))

    def chances(self, values: Values) -> Floats:
        asked = [values[parent.variable.name] for parent in self.parents]
        if not all(parent.categorical for parent in self.parents):
            return self._modelled(asked)
        counts = self._counts(values)
        totals = counts.sum(axis=1, keepdims=True)
        chances, unseen = counts / np.maximum(totals, 1), totals[:, 0] == 0
        if unseen.any():
            chances[unseen] = self._modelled([codes[unseen] for codes in asked])
        return chances

    def _counts(self, values: Values) -> Floats:
        """[row, category], among the fitted rows that have that row's parents."""
        (fitted, asked), size = combinations_of(self.parents, values), len(self.child.variable.categories)
        cells = np.bincount(fitted * size + self.child.values, minlength=(max(fitted.max(), asked.max()) + 1) * size)
        return cells.reshape(-1, size).astype(float)[asked]

    def _modelled(self, asked: Sequence[NDArray[Any]]) -> Floats:
        chances = np.zeros((len(asked[0]), len(self.child.variable.categories)))
        if not np.ptp(self.child.values):
            chances[:, self.child.values[0]] = 1
            return chances
        blocks = (Coding.of(parent)(values) for parent, values in zip(self.parents, asked, strict=True))
        chances[:, self._model.classes_] = self._model.predict_proba(np.hstack([np.ones((len(chances), 1)), *blocks]))
        return chances

    @cached_property
    def _model(self) -> Any:
        from sklearn.linear_model import LogisticRegression

        design = coded(self.parents, len(self.child.values))
        return LogisticRegression(C=_PRIOR_VARIANCE, tol=1e-6, max_iter=5000).fit(design, self.child.values)


@dataclass(frozen=True)
class LinearProbabilityMechanism:
    """A stored equation for the chance of one of two categories, with its latents at their means."""

    event: int
    intercept: float
    measured: LinearMechanism
    whole: LinearMechanism

    def respond(self, own: NDArray[Any], before: Values, after: Values) -> Floats:
        chance = np.broadcast_to(self.intercept + self.measured.total(before), len(own)).clip(0.001, 0.999)
        moved = (chance + self.whole.total(after) - self.whole.total(before)).clip(0, 1)
        first, second = (np.column_stack([1 - x, x] if self.event else [x, 1 - x]) for x in (chance, moved))
        return coupled(own, first, second)


def fit_mechanism(child: Column, parents: Sequence[Column]) -> Mechanism:
    """From complete rows."""
    return CategoricalMechanism(child, parents) if child.categorical else RegressionMechanism.of(child, parents)
