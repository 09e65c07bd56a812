"""NLPSCM's stored equations as mechanisms, with their latents as further columns."""

from collections.abc import Callable, Sequence

import numpy as np

from causalweave.arrays import Floats
from causalweave.errors import InputError
from causalweave.estimation.latent_sem.equations import Equation, Equations
from causalweave.estimation.scm.mechanisms import LinearMechanism, LinearProbabilityMechanism, Mechanism
from causalweave.table.table import Column, Variable

Reader = Callable[[str], Column]


def stored_mechanism(equation: Equation, fitted: Equations, column: Reader) -> Mechanism:
    measured = _terms(equation, column)
    loadings = {name: loading.value for name, loading in fitted.loadings(equation.child).items()}
    whole = LinearMechanism({**measured.slopes, **loadings})
    if equation.category is None:
        return whole
    categories = column(equation.child).variable.categories
    if len(categories) != 2:
        raise InputError(f"The stored equation of {equation.child!r} is for two categories, and the rows have more.")
    return LinearProbabilityMechanism(
        categories.index(equation.category), _intercept(equation, fitted), measured, whole
    )


def latent_column(name: str, fitted: Equations, column: Reader, rows: int, inferred: bool) -> Column:
    """The prior's mean or, if `inferred`, the latent's expected value given each row."""
    values = np.full(rows, next(latent.prior.mean for latent in fitted.latents if latent.prior.name == name))
    return Column(Variable(name, "continuous"), values + _surprise(name, fitted, column) if inferred else values)


def _surprise(name: str, fitted: Equations, column: Reader) -> Floats:
    """The normal posterior's mean, less the prior's, from the residuals of every equation that latents link to it."""
    linked = [latent.prior for latent in fitted.latents if latent.prior.name == name]
    for member in linked:
        shared = (x.prior for x in fitted.latents if set(x.prior.children) & set(member.children))
        linked += [prior for prior in shared if prior not in linked]
    equations = [x for x in fitted.equations if any(x.child in prior.children for prior in linked)]
    loadings = np.array([_loadings(fitted, x.child, [prior.name for prior in linked]) for x in equations])
    spread = loadings * [prior.sd**2 for prior in linked]
    covariance = spread @ loadings.T + np.diag([x.noise_variance.value for x in equations])
    return np.linalg.solve(covariance, spread[:, 0]) @ np.array([_residuals(x, fitted, column) for x in equations])


def _loadings(fitted: Equations, child: str, latents: Sequence[str]) -> list[float]:
    own = fitted.loadings(child)
    return [own[name].value if name in own else 0.0 for name in latents]


def _residuals(equation: Equation, fitted: Equations, column: Reader) -> Floats:
    """NaN where a cell is empty."""
    child, terms = column(equation.child), _terms(equation, column)
    event = None if equation.category is None else child.variable.categories.index(equation.category)
    own = child.values if event is None else child.values == event
    residuals = own - _intercept(equation, fitted) - terms.total({name: column(name).values for name in terms.slopes})
    return np.where(np.all([column(name).present for name in (equation.child, *terms.slopes)], 0), residuals, np.nan)


def _intercept(equation: Equation, fitted: Equations) -> float:
    """With the latents at their means."""
    means = {latent.prior.name: latent.prior.mean for latent in fitted.latents}
    return equation.intercept.value + sum(x.value * means[name] for name, x in fitted.loadings(equation.child).items())


def _terms(equation: Equation, column: Reader) -> LinearMechanism:
    slopes: dict[str, float | Floats] = {}
    for term in equation.terms:
        if term.category is None:
            slopes[term.parent] = term.coefficient.value
        else:
            is_it = np.array(column(term.parent).variable.categories) == term.category
            slopes[term.parent] = slopes.get(term.parent, 0.0) + is_it * term.coefficient.value
    return LinearMechanism(slopes)
