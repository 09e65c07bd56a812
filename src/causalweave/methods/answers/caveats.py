"""What a what-if rests on, in sentences."""

from collections.abc import Iterator, Sequence

import numpy as np

from causalweave.effects.design import Coding, coded, products
from causalweave.effects.equations import Equations, Estimate
from causalweave.effects.glm import regress
from causalweave.effects.structural.mechanisms import Regression, combinations_of
from causalweave.effects.structural.model import Branches, Model
from causalweave.errors import listing
from causalweave.methods.answers.structure import Structure
from causalweave.table.table import Column

_UNSEEN = 0.02
"""Parents' combinations that were never seen are reported from this share of the rows up."""


def assumptions(model: Model, chosen: Structure) -> Iterator[str]:
    kinds = {name: model.columns[name].categorical for name in model.families}
    if linear := [name for name, categorical in kinds.items() if not categorical]:
        yield f"Each row keeps its own noise, added to a linear function of the parents ({', '.join(linear)})."
    fitted = {name: model.mechanism(name, np.ones_like(model.usable)) for name in linear}
    if interacting := [name for name, x in fitted.items() if isinstance(x, Regression) and x.interacting]:
        yield f"That function includes the parents' products where the rows call for them ({', '.join(interacting)})."
    if categorical := [name for name in kinds if name not in linear]:
        yield (
            f"A row changes category no more often than its changed chances require ({', '.join(categorical)}). "
            "No data can test that. It shapes each row's probabilities, and not their average."
        )
    if chosen.assumed:
        arrows = ", ".join(f"{a} --> {b}" for a, b in chosen.assumed)
        yield f"These arrows, which the graph leaves open: {arrows}."


def stored_numbers(fitted: Equations | None, chosen: Structure, causes: Sequence[str]) -> dict[str, Estimate]:
    """The stored coefficients that the change passes through, by arrow."""
    changed, used = {*causes, *chosen.families}, dict[str, Estimate]()
    for child, equation in chosen.equations.items():
        used |= {f"{term.label} --> {child}": term.coefficient for term in equation.terms if term.parent in changed}
        loadings = fitted.loadings(child) if fitted else {}
        used |= {f"{name} (hidden) --> {child}": loading for name, loading in loadings.items() if name in changed}
    return used


def about_latents(fitted: Equations, chosen: Structure, causes: Sequence[str], fixed: Sequence[str]) -> Iterator[str]:
    for latent in (x.prior for x in fitted.latents):
        if latent.name in fixed:
            yield f"{latent}: its value in each row is taken to be the expected one, given the row and that prior."
        elif latent.name in causes:
            yield f"{latent}: its units are that prior's."
        elif set(latent.children) & set(chosen.equations):
            yield f"{latent} stays as it was in each row."
    for arrow, estimate in stored_numbers(fitted, chosen, causes).items():
        yield f"The stored coefficient of {arrow}, {estimate}."


def misfits(model: Model, branches: Branches) -> Iterator[str]:
    """Where the rows speak against a fitted mechanism, or say nothing of it."""
    for name in (name for name in model.families if name not in model.stored):
        child, *parents = model.family(name, np.ones_like(model.usable))
        if (unseen := _unseen(model, branches, [x for x in parents if x.categorical])) >= _UNSEEN:
            yield (
                f"In {unseen:.0%} of the rows the parents of {name!r} take a combination that was never seen. "
                "There a regression extrapolates, which the interval does not cover."
            )
        if not all(column.categorical for column in (child, *parents)):
            yield from _misfit(child, parents)


def _unseen(model: Model, branches: Branches, parents: Sequence[Column]) -> float:
    if not parents:
        return 0.0
    before = {x.variable.name: model.columns[x.variable.name].values[branches.row] for x in parents}
    fitted, asked = combinations_of(parents, {**before, **branches.values})
    return float(np.average(~np.isin(asked, fitted), weights=branches.weight))


def _misfit(child: Column, parents: Sequence[Column]) -> Iterator[str]:
    """The form of a child with three categories or more is not tested."""
    name, design = child.variable.name, coded(parents, len(child.values))
    measured = coded([x for x in parents if not x.categorical], len(design))[:, 1:]
    powers = np.hstack([measured**2, measured**3])
    if np.linalg.matrix_rank(design.T @ design, hermitian=True, rtol=1e-11) < design.shape[1]:
        yield (
            f"The parents of {name!r}, {listing(x.variable.name for x in parents)}, are constant or collinear in "
            "these rows, so their coefficients are arbitrary."
        )
    elif not child.categorical:
        if Regression.of(child, parents).fit.lacks(powers):
            yield f"{name!r} is a curved function of its parents, so its equation is only an approximation."
    elif np.count_nonzero(counts := np.bincount(child.values)) == 2:
        further = np.hstack([powers, products([Coding.of(x)(x.values) for x in parents])])
        if regress(design, (child.values == counts.argmax()).astype(float), logistic=True).lacks(further):
            yield f"The log-odds of {name!r} are not linear in its parents, so its equation is only an approximation."
