"""Mechanisms: how a variable responds to a change in its parents, while each row keeps its own noise.

Some are fitted to the rows. Others come from NLPSCM's stored equations, whose latents act as further columns.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from causalweave.arrays import Floats, Ints
from causalweave.errors import InputError
from causalweave.estimation.curves import CurveTerms
from causalweave.estimation.design import Coding, design_matrix, feature_blocks, pairwise_products, strata
from causalweave.estimation.glm import GlmFit, fit_glm
from causalweave.estimation.latent_sem.equations import Equation, Equations, linked_groups
from causalweave.table.rows import complete_rows
from causalweave.table.table import Column, Variable

Values: TypeAlias = Mapping[str, NDArray[Any]]
"""Each variable's value in every row, by name."""
_PRIOR_VARIANCE = 20.0
"""The prior variance of a standardised logistic coefficient. It only keeps the fit finite."""


class Mechanism(Protocol):
    def respond(self, own: NDArray[Any], before: Values, after: Values) -> Floats:
        """Each row's new value when the parents go from `before` to `after`, given its `own` observed value.

        For a categorical variable the result is [row, category] probabilities.
        """


def fit_mechanism(child: Column, parents: Sequence[Column], curved: bool = False) -> Mechanism:
    """The columns must have no missing values. If `curved`, a parent gets a spline where the rows call for one."""
    if child.categorical:
        return CategoricalMechanism(child, parents, curved)
    return RegressionMechanism.of(child, parents, curved)


@dataclass(frozen=True)
class RegressionMechanism:
    """A regression with additive noise. A row keeps its residual, so it moves as far as its fitted value does."""

    codings: Mapping[str, Coding]
    interacting: bool
    """Whether the parents' pairwise products are terms too."""
    fit: GlmFit
    curves: CurveTerms

    @classmethod
    def of(cls, child: Column, parents: Sequence[Column], curved: bool = False) -> "RegressionMechanism":
        """Linear, unless the rows show that one parent's effect varies with another."""
        codings, rows = {parent.variable.name: Coding.fitted(parent) for parent in parents}, len(child.values)
        fit = fit_glm(design_matrix(parents, rows), child.values, logistic=False)
        curves, fit = CurveTerms.lacking(fit, parents if curved else ())
        if fit.lacks(products := pairwise_products(feature_blocks(parents), rows)):
            return cls(codings, True, fit_glm(np.hstack([fit.design, products]), child.values, logistic=False), curves)
        return cls(codings, False, fit, curves)

    def respond(self, own: NDArray[Any], before: Values, after: Values) -> Floats:
        return own + (self._terms(after) - self._terms(before)) @ self.fit.coefficients[1:]

    def _terms(self, values: Values) -> Floats:
        blocks = [coding(values[name]) for name, coding in self.codings.items()]
        products = [pairwise_products(blocks, len(blocks[0]))] if self.interacting else []
        return np.hstack([*blocks, *self.curves(values), *products])


@dataclass(frozen=True)
class CategoricalMechanism:
    """Frequencies where the parents are categorical and their combination was seen; otherwise multinomial logistic."""

    child: Column
    parents: Sequence[Column]
    curved: bool = False

    def respond(self, own: NDArray[Any], before: Values, after: Values) -> Floats:
        return maximal_coupling(own, self._probabilities(before), self._probabilities(after))

    def _probabilities(self, values: Values) -> Floats:
        asked = [values[parent.variable.name] for parent in self.parents]
        if not all(parent.categorical for parent in self.parents):
            return self._modelled(asked)
        (fitted, wanted), size = parent_strata(self.parents, values), len(self.child.variable.categories)
        cells = np.bincount(fitted * size + self.child.values, minlength=(max(fitted.max(), wanted.max()) + 1) * size)
        counts = cells.reshape(-1, size).astype(float)[wanted]
        totals = counts.sum(axis=1, keepdims=True)
        probabilities, unseen = counts / np.maximum(totals, 1), totals[:, 0] == 0
        if unseen.any():
            probabilities[unseen] = self._modelled([codes[unseen] for codes in asked])
        return probabilities

    def _modelled(self, asked: Sequence[NDArray[Any]]) -> Floats:
        found = np.zeros((len(asked[0]), len(self.child.variable.categories)))
        if not np.ptp(self.child.values):
            found[:, self.child.values[0]] = 1
            return found
        blocks = (Coding.fitted(parent)(values) for parent, values in zip(self.parents, asked, strict=True))
        curves = self._curves({x.variable.name: values for x, values in zip(self.parents, asked, strict=True)})
        design = np.hstack([np.ones((len(found), 1)), *blocks, *curves])
        found[:, self._model.classes_] = self._model.predict_proba(design)
        return found

    @cached_property
    def _curves(self) -> CurveTerms:
        """Those that the log-odds of any one category call for."""
        design, codes = design_matrix(self.parents, len(self.child.values)), np.unique(self.child.values)
        fits = (fit_glm(design, 1.0 * (self.child.values == code), logistic=True) for code in codes if self.curved)
        each = (CurveTerms.lacking(fit, self.parents)[0] for fit in fits)
        return CurveTerms({name: curve for terms in each for name, curve in terms.curves.items()})

    @cached_property
    def _model(self) -> Any:
        from sklearn.linear_model import LogisticRegression

        curves = self._curves({parent.variable.name: parent.values for parent in self.parents})
        design = np.hstack([design_matrix(self.parents, len(self.child.values)), *curves])
        return LogisticRegression(C=_PRIOR_VARIANCE, tol=1e-6, max_iter=5000).fit(design, self.child.values)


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
