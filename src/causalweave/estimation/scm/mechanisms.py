"""Mechanisms: how a variable responds to a change in its parents, while each row keeps its own noise.

Some are fitted to the rows. Others come from NLPSCM's stored equations, whose latents act as further columns.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.stats import skew

from causalweave.arrays import Bools, Floats, Ints
from causalweave.errors import InputError
from causalweave.estimation.design import strata
from causalweave.estimation.glm import fit_glm, fit_log_linear
from causalweave.estimation.latent_sem.equations import Equation, Equations, linked_groups
from causalweave.estimation.scm.multinomial import Multinomial
from causalweave.estimation.scm.regression import ROW, Family, Regression, Values
from causalweave.table.conform import as_numbers
from causalweave.table.rows import complete_rows, on_rows
from causalweave.table.table import Column, Variable

_MOST_TESTED = 6
"""The form of a categorical variable's equation is tested on this many of its commonest categories."""
_SKEWED = 1.0


class Mechanism(Protocol):
    def respond(self, own: NDArray[Any], before: Values, after: Values) -> Floats:
        """Each row's new value when the parents go from `before` to `after`, given its `own` observed value.

        For a categorical variable the result is [row, category] probabilities.
        """


@dataclass(frozen=True)
class RegressionMechanism:
    """A row keeps its residual, so it moves as far as its fitted value does."""

    regression: Regression

    @classmethod
    def of(cls, family: Family) -> "RegressionMechanism":
        """For a skewed variable that is not linear in its parents, they may multiply its mean instead."""
        response = family.seen[0].values
        plain = Regression.plain(family, response, logistic=False).with_shapes_of_the_causes()
        grown = plain.grown()
        if not (grown.shapes and response.mean() > 0 and skew(response) > _SKEWED):
            return cls(grown.with_fine_splines())
        log = replace(plain, fit=fit_log_linear(plain.fit.design, response)).grown()
        weights = 1 / log.fit.mean(log.fit.design).clip(response.mean() / 10)
        return cls(min(grown, log, key=lambda one: one.fit.cost(2, weights)).with_fine_splines())

    @property
    def shapes(self) -> tuple[str, ...]:
        return self.regression.shapes

    @cached_property
    def scales(self) -> bool:
        """Whether a row keeps its ratio to the fitted value instead, so that it stays positive."""
        return self.regression.fit.log and bool(self.regression.family.seen[0].values.min() >= 0)

    def on_rows(self, kept: Bools) -> "RegressionMechanism":
        return RegressionMechanism(self.regression.on_rows(kept))

    def expected(self, values: Values) -> Floats:
        return self.regression.mean(values)

    def respond(self, own: NDArray[Any], before: Values, after: Values) -> Floats:
        old, new = self.expected(before), self.expected(after)
        return own * (new / old.clip(1e-300)) if self.scales else own + (new - old)


@dataclass(frozen=True)
class CategoricalMechanism:
    """Frequencies where the parents are categorical and their combinations well filled; otherwise logistic."""

    family: Family
    kept: Bools | None = None
    """The table's rows that it is fitted to, if not all."""
    whole: "CategoricalMechanism | None" = None
    """Then the one fitted to all, whose form it keeps."""

    @property
    def shapes(self) -> tuple[str, ...]:
        return () if self.family.well_filled else self._regression.shapes

    def on_rows(self, kept: Bools) -> "CategoricalMechanism":
        return CategoricalMechanism(self.family, kept, self)

    def respond(self, own: NDArray[Any], before: Values, after: Values) -> Floats:
        return maximal_coupling(own, self.expected(before), self.expected(after))

    def expected(self, values: Values) -> Floats:
        """[row, category] probabilities."""
        if not self.family.well_filled:
            return self._modelled(values)
        child, *parents = on_rows(self.family.seen, self._rows)
        (fitted, wanted), size = parent_strata(parents, values), len(child.variable.categories)
        cells = np.bincount(fitted * size + child.values, minlength=(max(fitted.max(), wanted.max()) + 1) * size)
        counts = cells.reshape(-1, size).astype(float)[wanted]
        totals = counts.sum(axis=1, keepdims=True)
        probabilities, unseen = counts / np.maximum(totals, 1), totals[:, 0] == 0
        if unseen.any():
            probabilities[unseen] = self._modelled({name: x[unseen] for name, x in values.items()})
        return probabilities

    @cached_property
    def _rows(self) -> Bools:
        """Among the family's complete rows."""
        return (self.family.complete if self.kept is None else self.kept)[self.family.complete]

    @cached_property
    def _classes(self) -> Ints:
        """The categories that occur, commonest first."""
        counts = np.bincount(self.family.seen[0].values)
        return np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]

    def _modelled(self, values: Values) -> Floats:
        found = np.zeros((len(values[ROW]), len(self.family.child.variable.categories)))
        if len(seen := np.unique(self.family.seen[0].values[self._rows])) == 1:
            found[:, seen[0]] = 1
        elif len(self._classes) == 2:
            first = self._regression.mean(values)
            found[:, self._classes] = np.column_stack([first, 1 - first])
        else:
            found[:, self._classes] = self._multinomial.probabilities(self._regression.design(values))
        return found

    @cached_property
    def _regression(self) -> Regression:
        """For two categories, of the commoner. For more, only its terms are used: those that any category calls for."""
        if self.whole and self.kept is not None:
            return self.whole._regression.on_rows(self.kept) if len(self._classes) == 2 else self.whole._regression
        child, tested = self.family.seen[0], self._classes[: _MOST_TESTED if len(self._classes) > 2 else 1]
        responses = [1.0 * (child.values == code) for code in tested]
        numbers = as_numbers(child.variable.categories)[child.values]
        if len(tested) > 1 and not np.isnan(numbers).any():  # a count's shape shows best where it is cut in two
            responses[1:1] = [1.0 * (numbers > cut) for cut in np.unique(np.quantile(numbers, [0.5, 0.8]))]
        found = Regression.plain(self.family, responses[0], logistic=True).with_shapes_of_the_causes().grown()
        for response in responses[1:] if found.can_grow else ():
            found = replace(found, fit=fit_glm(found.fit.design, response, logistic=True)).grown()
        return found

    @cached_property
    def _multinomial(self) -> Multinomial:
        if self.whole:
            return self.whole._multinomial.on_rows(self._rows)
        return Multinomial.of(self._regression.fit.design, self.family.seen[0].values, self._classes)


def fit_mechanism(family: Family) -> RegressionMechanism | CategoricalMechanism:
    return CategoricalMechanism(family) if family.child.categorical else RegressionMechanism.of(family)


def parent_strata(parents: Sequence[Column], values: Values) -> list[Ints]:
    """The strata of categorical parents in their own rows, and then in `values`, under one numbering."""
    joined = [np.concatenate([parent.values, values[parent.variable.name]]) for parent in parents]
    return np.split(strata(joined, len(joined[0])), [len(parents[0].values)])


def maximal_coupling(own: Ints, before: Floats, after: Floats) -> Floats:
    """[row, category]: where each row goes when its probabilities change from `before` to `after`.

    A row keeps its `own` category as often as the two distributions allow, and otherwise moves to one that gained.
    """
    rows = np.arange(len(own))
    stays = np.minimum(1, (after[rows, own] + 1e-300) / (before[rows, own] + 1e-300))
    gains = np.maximum(after - before, 0)
    probabilities = gains * ((1 - stays) / np.maximum(gains.sum(axis=1), 1e-300))[:, None]
    probabilities[rows, own] += np.maximum(0, 1 - probabilities.sum(axis=1))
    return probabilities


@dataclass(frozen=True)
class StoredMechanism:
    """One of NLPSCM's stored linear equations. That of a variable with two categories gives the probability of one."""

    event: int | None
    """The code of that category. None for a continuous variable."""
    intercept: float
    """The intercept with every latent at its prior mean."""
    slopes: Mapping[str, float | Floats]
    """By measured parent. A categorical parent has a coefficient for each category."""
    loadings: Mapping[str, float]
    """By latent."""

    @classmethod
    def of(cls, equation: Equation, fitted: Equations, column: Callable[[str], Column]) -> "StoredMechanism":
        slopes: dict[str, float | Floats] = {}
        for term in equation.terms:
            if term.category is None:
                slopes[term.parent] = term.coefficient.value
            else:
                indicator = np.array(column(term.parent).variable.categories) == term.category
                slopes[term.parent] = slopes.get(term.parent, 0.0) + indicator * term.coefficient.value
        loadings = {name: loading.value for name, loading in fitted.loadings(equation.child).items()}
        intercept = equation.intercept.value + sum(loadings.get(x.prior.name, 0) * x.prior.mean for x in fitted.latents)
        categories = column(equation.child).variable.categories
        event = None if equation.category is None else categories.index(equation.category)
        return cls(event, intercept, slopes, loadings)

    def expected(self, values: Values) -> Floats:
        """The variable's mean given its measured parents, with every latent at its prior mean."""
        return self.intercept + _linear_sum(self.slopes, values)

    def respond(self, own: NDArray[Any], before: Values, after: Values) -> Floats:
        slopes = {**self.slopes, **self.loadings}
        change = _linear_sum(slopes, after) - _linear_sum(slopes, before)
        if self.event is None:
            return own + change
        probability = np.broadcast_to(self.expected(before), len(own)).clip(0.001, 0.999)
        moved = (probability + change).clip(0, 1)
        first, second = (np.column_stack([1 - x, x] if self.event else [x, 1 - x]) for x in (probability, moved))
        return maximal_coupling(own, first, second)


def stored_mechanism(equation: Equation, fitted: Equations, column: Callable[[str], Column]) -> Mechanism:
    if equation.category is not None and len(column(equation.child).variable.categories) != 2:
        raise InputError(f"The stored equation of {equation.child!r} is for two categories, and the rows have more.")
    return StoredMechanism.of(equation, fitted, column)


def latent_column(name: str, fitted: Equations, column: Callable[[str], Column], rows: int, inferred: bool) -> Column:
    """A latent's value in each row: its prior mean or, if `inferred`, its posterior mean given the row.

    The posterior is normal, and comes from the residuals of every equation that latents link to this one.
    """
    priors = [latent.prior for latent in fitted.latents]
    own = next(prior for prior in priors if prior.name == name)
    values = np.full(rows, own.mean)
    if inferred:
        linked = next(group for group in linked_groups(priors) if own in group)
        equations = [x for x in fitted.equations if any(x.child in prior.children for prior in linked)]
        stored = {x.child: StoredMechanism.of(x, fitted, column) for x in equations}
        loadings = np.array([[x.loadings.get(prior.name, 0.0) for prior in linked] for x in stored.values()])
        spread = loadings * [prior.sd**2 for prior in linked]
        covariance = spread @ loadings.T + np.diag([x.noise_variance.value for x in equations])
        residuals = np.array([_residuals(x, column(child), column) for child, x in stored.items()])
        values = values + np.linalg.solve(covariance, spread[:, linked.index(own)]) @ residuals
    return Column(Variable(name, "continuous"), values)


def _residuals(mechanism: StoredMechanism, child: Column, column: Callable[[str], Column]) -> Floats:
    """NaN in the rows where the child or a parent is missing."""
    parents = {name: column(name) for name in mechanism.slopes}
    observed = child.values if mechanism.event is None else child.values == mechanism.event
    residuals = observed - mechanism.expected({name: parent.values for name, parent in parents.items()})
    return np.where(complete_rows([child, *parents.values()]), residuals, np.nan)


def _linear_sum(slopes: Mapping[str, float | Floats], values: Values) -> Floats:
    terms = (x[values[name]] if isinstance(x, np.ndarray) else x * values[name] for name, x in slopes.items())
    return np.asarray(sum(terms), float)
