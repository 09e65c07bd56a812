"""In plain words, which of the fitted numbers the data identifies and which come from the prior."""

from collections.abc import Iterator

from causalweave.effects.equations import Equations, FittedLatent
from causalweave.errors import listing


def statement(fitted: Equations) -> Iterator[str]:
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
        yield _about(latent, fitted)


def _about(latent: FittedLatent, fitted: Equations) -> str:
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
