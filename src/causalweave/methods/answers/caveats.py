"""What a what-if rests on, in sentences."""

from collections.abc import Iterator, Sequence

import numpy as np

from causalweave.effects.design import coded
from causalweave.effects.equations import Equations, Estimate
from causalweave.effects.glm import regress
from causalweave.effects.structural.mechanisms import Categorical
from causalweave.effects.structural.model import Branches, Model
from causalweave.errors import listing
from causalweave.methods.answers.structure import Structure

_UNSEEN = 0.02
"""Parents' combinations that were never seen are reported from this share of the rows up."""


def assumptions(model: Model, chosen: Structure) -> Iterator[str]:
    kinds = {name: model.columns[name].categorical for name in model.families}
    if linear := [name for name, categorical in kinds.items() if not categorical]:
        yield f"Each row keeps its own noise, added to a linear function of the parents ({', '.join(linear)})."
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
        if child.categorical and all(parent.categorical for parent in parents):
            after = {x: model.columns[x].values[branches.row] for x in model.families[name]} | dict(branches.values)
            unseen = np.average(~Categorical(child, parents).counts(after).any(axis=1), weights=branches.weight)
            if unseen >= _UNSEEN:
                yield (
                    f"In {unseen:.0%} of the rows the parents of {name!r} take a combination that was never seen. "
                    "There a logistic model extrapolates."
                )
            continue
        design, measured = coded(parents, len(child.values)), [x for x in parents if not x.categorical]
        powers = coded(measured, len(design))[:, 1:]
        if np.linalg.matrix_rank(design.T @ design, hermitian=True, rtol=1e-11) < design.shape[1]:
            yield (
                f"The parents of {name!r}, {listing(model.families[name])}, are constant or collinear in these rows, "
                "so their coefficients are arbitrary."
            )
        elif not child.categorical and regress(design, child.values, False).lacks(np.hstack([powers**2, powers**3])):
            yield f"{name!r} is a curved function of its parents, so its linear equation is only an approximation."
