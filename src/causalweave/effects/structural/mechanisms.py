"""How each variable answers a change in its parents, while all else about its row stays as it was."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from causalweave.arrays import Floats, Ints
from causalweave.effects.design import Coding, coded, strata
from causalweave.effects.glm import regress
from causalweave.table.table import Column

Values: TypeAlias = Mapping[str, NDArray[Any]]
_PRIOR_VARIANCE = 20.0
"""Of a logistic coefficient in standard units. It only keeps the fit finite."""


class Mechanism(Protocol):
    def respond(self, own: NDArray[Any], before: Values, after: Values) -> Floats:
        """Each row's new value, or for a categorical variable [row, category] with its chances."""


@dataclass(frozen=True)
class Linear:
    """The row keeps its noise, so it moves by the coefficients times its parents' changes."""

    slopes: Mapping[str, float | Floats]
    """For a categorical parent, a term for each category."""

    def total(self, values: Values) -> Floats:
        terms = (x[values[name]] if isinstance(x, np.ndarray) else x * values[name] for name, x in self.slopes.items())
        return np.asarray(sum(terms), float)

    def respond(self, own: NDArray[Any], before: Values, after: Values) -> Floats:
        return own + (self.total(after) - self.total(before))


def fit_linear(child: Column, parents: Sequence[Column]) -> Linear:
    coefficients = regress(coded(parents, len(child.values)), child.values, logistic=False).coefficients[1:].tolist()
    slopes: dict[str, float | Floats] = {}
    for parent in parents:
        coding = Coding.of(parent)
        if coding.categories is None:
            slopes[parent.variable.name] = coefficients.pop(0) / coding.scale
        else:
            terms = slopes[parent.variable.name] = np.zeros(len(parent.variable.categories))
            terms[list(coding.categories)] = [coefficients.pop(0) for _ in coding.categories]
    return Linear(slopes)


def coupled(own: Ints, before: Floats, after: Floats) -> Floats:
    """A row keeps its category as often as the two sets of chances allow, and otherwise moves to one that gained."""
    rows = np.arange(len(own))
    stays = np.minimum(1, (after[rows, own] + 1e-300) / (before[rows, own] + 1e-300))
    gains = np.maximum(after - before, 0)
    chances = gains * ((1 - stays) / np.maximum(gains.sum(axis=1), 1e-300))[:, None]
    chances[rows, own] += np.maximum(0, 1 - chances.sum(axis=1))
    return chances


@dataclass(frozen=True)
class Categorical:
    """Frequencies where the parents are categorical and their combination was seen; otherwise multinomial logistic."""

    child: Column
    parents: Sequence[Column]

    def respond(self, own: NDArray[Any], before: Values, after: Values) -> Floats:
        return coupled(own, self.chances(before), self.chances(after))

    def chances(self, values: Values) -> Floats:
        asked = [values[parent.variable.name] for parent in self.parents]
        if not all(parent.categorical for parent in self.parents):
            return self._modelled(asked)
        counts = self.counts(values)
        totals = counts.sum(axis=1, keepdims=True)
        chances, unseen = counts / np.maximum(totals, 1), totals[:, 0] == 0
        if unseen.any():
            chances[unseen] = self._modelled([codes[unseen] for codes in asked])
        return chances

    def counts(self, values: Values) -> Floats:
        """[row, category], among the fitted rows that have that row's parents."""
        joined = [np.concatenate([parent.values, values[parent.variable.name]]) for parent in self.parents]
        fitted, asked = np.split(strata(joined, len(joined[0])), [len(self.child.values)])
        size = len(self.child.variable.categories)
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
class LinearChance:
    """A stored equation for the chance of one of two categories, with its latents at their means."""

    event: int
    intercept: float
    measured: Linear
    whole: Linear

    def respond(self, own: NDArray[Any], before: Values, after: Values) -> Floats:
        chance = np.broadcast_to(self.intercept + self.measured.total(before), len(own)).clip(0.001, 0.999)
        moved = (chance + self.whole.total(after) - self.whole.total(before)).clip(0, 1)
        first, second = (np.column_stack([1 - x, x] if self.event else [x, 1 - x]) for x in (chance, moved))
        return coupled(own, first, second)


def fit_mechanism(child: Column, parents: Sequence[Column]) -> Mechanism:
    """From complete rows."""
    return Categorical(child, parents) if child.categorical else fit_linear(child, parents)
