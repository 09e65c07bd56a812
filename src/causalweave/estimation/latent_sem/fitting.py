"""NLPSCM's parameter estimation (Alg. 2): linear equations for a graph, with latents where it has them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import permutations

from causalweave.errors import listing
from causalweave.estimation.latent_sem.confounded import ConfoundedEquations
from causalweave.estimation.latent_sem.em import MOST_ITERATIONS
from causalweave.estimation.latent_sem.equations import Equations, FittedLatent, Latent, linked_groups
from causalweave.estimation.latent_sem.least_squares import (
    LeastSquaresFit,
    StandardisedMoments,
    least_squares,
    plain_equation,
)
from causalweave.stats.moments import Feature, Scatter

PENALTY = 1.0
"""Eq. 11's lambda, against the log-likelihood of all rows. It settles what the data leaves open, and little else."""

_SPARE_ROWS = 10
"""The rows that a latent's child needs beyond its number of coefficients, since its intervals are asymptotic."""


def fit_equations(
    moments: Scatter,
    features: Sequence[Feature],
    arrows: Sequence[tuple[str, str]],
    latents: Sequence[Latent] = (),
    *,
    assumed: Sequence[tuple[str, str]] = (),
    previous: Equations | None = None,
    penalty: float = PENALTY,
    iterations: int = MOST_ITERATIONS,
) -> Equations:
    """Fit the DAG `arrows` to the `moments` of all rows so far. Whatever cannot be fitted is left out, with a note.

    `assumed` are the arrows that the graph leaves open. `previous`, the last batch's fit, is a start for EM.
    """
    if moments.count < 2:
        return Equations(int(moments.count), notes=("There are too few rows to fit any equation.",))
    data = StandardisedMoments.of(moments, features)
    fits, notes = _regressions(data, arrows)
    kept, uncertain = [], set(assumed)
    for latent in latents:
        if reason := _why_unfit(latent, fits):
            notes.append(f"The latent {latent.name!r} is left out, and nothing is adjusted for it: {reason}.")
            uncertain.update((one, other) for one, other in permutations(latent.children, 2))
        else:
            kept.append(latent)
    blocks = (ConfoundedEquations(data, fits, group, penalty) for group in linked_groups(kept))
    parts = [block.fit(uncertain, previous, iterations) for block in blocks]
    equations = {equation.child: equation for part in parts for equation in part.equations}
    by_name = {latent.prior.name: latent for part in parts for latent in part.latents}
    fitted = Equations(
        data.count,
        tuple(equations.get(name) or plain_equation(data, fit, uncertain) for name, fit in fits.items()),
        tuple(by_name[latent.name] for latent in kept),
        tuple(product for part in parts for product in part.products),
    )
    return replace(
        fitted, notes=(*notes, *(note for part in parts for note in part.notes), *_identification_notes(fitted))
    )


def _regressions(
    data: StandardisedMoments, arrows: Sequence[tuple[str, str]]
) -> tuple[dict[str, LeastSquaresFit], list[str]]:
    """Alg. 2, line 2: the fit without latents, and notes on what it leaves out."""
    own: dict[str, list[int]] = {}
    for index, feature in enumerate(data.features):
        own.setdefault(feature.variable, []).append(index)
    parents: dict[str, set[int]] = {name: set() for name in own}
    for parent, child in arrows:
        parents.setdefault(child, set()).update(index for index in own.get(parent, ()) if data.varies[index])
    tried = {
        name: least_squares(data, indices[0], sorted(parents[name]))
        for name, indices in own.items()
        if len(indices) == 1 and data.varies[indices[0]]
    }
    fits = {name: fit for name, fit in tried.items() if fit.freedom > 0}
    labels = [name if category is None else f"{name}={category}" for name, category in data.features]
    omissions = {
        "Left out, with no numbers to fit": sorted({name for arrow in arrows for name in arrow} - set(own)),
        "Left out, as constant so far": [
            label for label, varies in zip(labels, data.varies, strict=True) if not varies
        ],
        "No equation, with more than two categories": [name for name, indices in own.items() if len(indices) > 1],
        "No equation, with too few rows for their parents": [name for name in tried if name not in fits],
        "Left out as collinear with other parents, whose coefficients then include theirs": [
            f"{labels[parent]} -> {name}" for name, fit in fits.items() for parent in fit.redundant
        ],
        "Exact linear functions of their parents": [name for name, fit in fits.items() if not fit.noise],
    }
    return fits, [f"{what}: {listing(names)}." for what, names in omissions.items() if names]


def _why_unfit(latent: Latent, fits: Mapping[str, LeastSquaresFit]) -> str | None:
    if len(set(latent.children)) < max(2, len(latent.children)):
        return "it needs two or more children, each named once"
    if not (math.isfinite(latent.mean) and 0 < latent.sd < math.inf):
        return "it needs a finite mean and a positive sd"
    given = latent.correlations
    if len(given) not in (0, len(latent.children)) or not all(one is None or -1 <= one <= 1 for one in given):
        return "it needs no correlations, or one from -1 to 1 for each child"
    if lacking := [child for child in latent.children if child not in fits]:
        return f"there is no equation for {listing(lacking)}"
    if short := [child for child in latent.children if fits[child].freedom < _SPARE_ROWS]:
        return f"there are too few rows for {listing(short)}"
    if exact := [child for child in latent.children if not fits[child].noise]:
        return f"nothing is left to explain in {listing(exact)}"
    return None


def _identification_notes(fitted: Equations) -> Iterator[str]:
    """Which of the fitted numbers the data identifies, and which come from the prior."""
    terms = {f"{term.label} -> {one.child}": term for one in fitted.equations for term in one.terms}
    if fitted.latents:
        yield (
            "The data cannot tell a latent's mean, sd or sign, so its loadings and its children's intercepts depend on "
            "the prior. Numbers marked 'prior' have no interval, and other values of them may fit the data as well."
        )
    elif any(term.coefficient.basis == "data" for term in terms.values()):
        yield "No latent is fitted, so no number comes from a prior."
    if resting := [arrow for arrow, term in terms.items() if term.coefficient.basis == "prior"]:
        yield f"The data cannot tell these effects from a latent's, so they rest on the prior: {listing(resting)}."
    if assumed := [arrow for arrow, term in terms.items() if term.assumed]:
        yield (
            "These coefficients are effects only if the arrow points this way and has no hidden common cause, which "
            f"the graph leaves open: {listing(assumed)}."
        )
    if binary := [one.child for one in fitted.equations if one.category is not None]:
        yield f"Read as 0 or 1, each with a linear probability whose intervals are approximate: {listing(binary)}."
    for latent in fitted.latents:
        yield _latent_note(latent, fitted)


def _latent_note(latent: FittedLatent, fitted: Equations) -> str:
    prior = latent.prior
    products = [product for product in fitted.products if prior.name in product.latents]
    known = [product for product in products if product.covariance.basis == "data"]
    if not known:
        told = "the data does not fix the covariance that it gives its children"
    else:
        pairs = "its children" if len(known) == len(products) else f"{len(known)} of {len(products)} pairs of children"
        told = f"the data fixes the covariance that it gives {pairs} (loading x loading x variance)"
        if any(len(product.latents) > 1 for product in known):
            told += ", summed with that of any other latent on the same pair"
    open_ = [child for child, loading in zip(prior.children, latent.loadings, strict=True) if loading.basis == "prior"]
    if not open_:
        return f"For {prior.name!r}, {told}, and each loading once the prior gives the scale and sign."
    guided = any(correlation is not None for correlation in prior.correlations)
    source = "the prior's correlations" if guided else "where EM started, as no correlations were given"
    return f"For {prior.name!r}, {told}. Its loadings on {listing(open_)} rest on {source}."
