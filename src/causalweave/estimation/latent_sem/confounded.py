"""Fits equations that share latents: builds a standardised block for EM, and returns to the user's units."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from causalweave.errors import listing
from causalweave.estimation.latent_sem.em import maximise
from causalweave.estimation.latent_sem.equations import (
    Basis,
    Equation,
    Equations,
    FittedLatent,
    Latent,
    LatentCovariance,
    ParameterEstimate,
)
from causalweave.estimation.latent_sem.least_squares import (
    LeastSquaresFit,
    StandardisedMoments,
    estimate,
    intercept_of,
    terms_of,
)
from causalweave.estimation.latent_sem.likelihood import BlockParameters, LatentBlock, standard_errors

_LEAST_NOISE = 1e-3
"""As a share of the noise variance without latents."""


class ConfoundedEquations:
    """Latents that are linked through their children, and those children's equations."""

    def __init__(
        self, data: StandardisedMoments, fits: Mapping[str, LeastSquaresFit], latents: Sequence[Latent], penalty: float
    ):
        self.data, self.latents = data, latents
        self.children = list(dict.fromkeys(child for latent in latents for child in latent.children))
        self.fits = [fits[child] for child in self.children]
        own = [fit.child for fit in self.fits]
        self.columns = list(dict.fromkeys(own + [parent for fit in self.fits for parent in fit.parents]))
        self.places = [[self.columns.index(parent) for parent in fit.parents] for fit in self.fits]
        self.sd = data.sd[own]

        coefficients = np.zeros((len(own), len(self.columns)))
        arrows, targets = np.zeros(coefficients.shape, bool), np.full((len(own), len(latents)), np.nan)
        for row, fit in enumerate(self.fits):
            coefficients[row, self.places[row]], arrows[row, self.places[row]] = fit.coefficients, True
        for column, latent in enumerate(latents):
            targets[self._rows(latent), column] = np.array(latent.correlations or np.nan, float)
        free = np.hstack([arrows, [[child in latent.children for latent in latents] for child in self.children]])
        self.plain = BlockParameters(coefficients, np.zeros(targets.shape), np.array([fit.noise for fit in self.fits]))
        correlation = data.correlation[np.ix_(self.columns, self.columns)]
        self.block = LatentBlock(data.count, correlation, free, targets, penalty, _LEAST_NOISE * self.plain.noise)

    def fit(self, assumed: Collection[tuple[str, str]], previous: Equations | None, iterations: int) -> Equations:
        block, count = self.block, self.data.count
        at, _, converged = maximise(block, self.plain, self._warm_start(previous) if previous else None, iterations)
        pairs = sorted({pair for latent in self.latents for pair in combinations(sorted(self._rows(latent)), 2)})
        errors, identified = standard_errors(block, at, pairs)
        place = np.cumsum(block.free).reshape(block.free.shape) - 1
        first_noise = int(block.free.sum())

        def number(value: float, index: int, unit: float, freedom: int, basis: Basis = "data") -> ParameterEstimate:
            error = errors[index] * unit * np.sqrt(count / freedom)
            return estimate(value * unit, error, freedom, basis if identified[index] else "prior")

        equations = []
        for row, plain in enumerate(self.fits):
            fit, own = replace(plain, coefficients=at.coefficients[row, self.places[row]]), place[row, self.places[row]]
            shift = self.sd[row] * at.loadings[row] @ [latent.mean / latent.sd for latent in self.latents]
            intercept = ParameterEstimate(float(intercept_of(self.data, fit) - shift), None, None, "prior")
            terms = terms_of(self.data, fit, errors[own] * np.sqrt(count / fit.freedom), identified[own], assumed)
            noise = number(at.noise[row], first_noise + row, self.sd[row] ** 2, fit.freedom)
            noise = noise if noise.low is None else replace(noise, low=max(noise.low, 0.0))
            equations.append(Equation(*self.data.features[fit.child], intercept, terms, noise))

        freedom, latents, products = min(fit.freedom for fit in self.fits), [], []
        for column, latent in enumerate(self.latents):
            values, own, units = at.loadings[:, column], place[:, block.features + column], self.sd / latent.sd
            loadings = (number(values[row], own[row], units[row], freedom, "scale") for row in self._rows(latent))
            latents.append(FittedLatent(latent, tuple(loadings)))
        for index, (one, other) in enumerate(pairs, first_noise + len(self.fits)):
            names = self.children[one], self.children[other]
            shared = tuple(latent.name for latent in self.latents if set(names) <= set(latent.children))
            covariance = number(at.loadings[one] @ at.loadings[other], index, self.sd[one] * self.sd[other], freedom)
            products.append(LatentCovariance(names, shared, covariance))
        return Equations(count, tuple(equations), tuple(latents), tuple(products), self._notes(at, converged))

    def _rows(self, latent: Latent) -> list[int]:
        return [self.children.index(child) for child in latent.children]

    def _warm_start(self, previous: Equations) -> BlockParameters | None:
        """The last batch's fit, if it had these latents on these children, whatever their names and priors."""
        coefficients, loadings, noise = (np.copy(part) for part in self.plain)
        unused = list(previous.latents)
        for column, latent in enumerate(self.latents):
            last = next((old for old in unused if set(old.prior.children) == set(latent.children)), None)
            if last is None:
                return None
            unused.remove(last)
            rows = self._rows(last.prior)
            loadings[rows, column] = np.array([old.value for old in last.loadings]) * last.prior.sd / self.sd[rows]
        for equation in previous.equations:
            if equation.child not in self.children:
                continue
            row = self.children.index(equation.child)
            values = {(term.parent, term.category): term.coefficient.value for term in equation.terms}
            parents = [self.data.features[parent] for parent in self.fits[row].parents]
            if set(parents) == set(values):
                units = self.data.sd[self.fits[row].parents] / self.sd[row]
                coefficients[row, self.places[row]] = units * [values[parent] for parent in parents]
            noise[row] = max(equation.noise_variance.value / self.sd[row] ** 2, self.block.least_noise[row])
        return BlockParameters(coefficients, loadings, noise)

    def _notes(self, at: BlockParameters, converged: bool) -> tuple[str, ...]:
        notes = []
        if spent := [self.children[row] for row in np.flatnonzero(at.noise < 2 * self.block.least_noise)]:
            notes.append(
                f"The fit leaves almost no noise in {listing(spent)}. The latents or their correlations may be wrong, "
                "and the intervals there are rough."
            )
        if not converged:
            names = listing(latent.name for latent in self.latents)
            notes.append(f"EM was still improving the fit of {names} when it reached its last round.")
        return tuple(notes)
