"""Fitted linear equations in the user's units, each number with its basis: the data or a prior."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

Basis: TypeAlias = Literal["data", "scale", "prior", "collinear"]

BASES: Mapping[Basis, str] = {
    "data": "data",
    "scale": "data, on the prior's scale",
    "prior": "prior",
    "collinear": "not identified",
}


@dataclass(frozen=True)
class Latent:
    """A hidden common cause, and what is believed of it before the data is seen."""

    name: str
    children: tuple[str, ...]
    mean: float = 0.0
    sd: float = 1.0
    correlations: tuple[float | None, ...] = ()
    """Empty, or one for each child."""
    source: Literal["expert", "knowledge", "default"] = "default"
    """Who gave the mean and sd."""

    def __str__(self) -> str:
        giver = {"expert": "from the expert", "knowledge": "from your knowledge", "default": "by default"}[self.source]
        children = " and ".join(self.children)
        return f"{self.name} (hidden cause of {children}; mean {self.mean:.4g} and sd {self.sd:.4g} {giver})"


@dataclass(frozen=True)
class ParameterEstimate:
    """A number and its 95% interval, which is None where the data does not identify it."""

    value: float
    low: float | None
    high: float | None
    basis: Basis

    @property
    def interval(self) -> str:
        return "" if self.low is None else f"{self.low:.4g} to {self.high:.4g}"

    def __str__(self) -> str:
        return f"{self.value:.4g} ({'; '.join(filter(None, [self.interval, BASES[self.basis]]))})"


@dataclass(frozen=True)
class EquationTerm:
    parent: str
    category: str | None
    coefficient: ParameterEstimate
    assumed: bool = False
    """The coefficient is an effect only if the arrow points this way and is free of confounding."""

    @property
    def label(self) -> str:
        return self.parent if self.category is None else f"{self.parent}={self.category}"


@dataclass(frozen=True)
class Equation:
    """With a `category`, a linear model of its probability. The latents' terms are in `Equations.latents`."""

    child: str
    category: str | None
    intercept: ParameterEstimate
    terms: tuple[EquationTerm, ...]
    noise_variance: ParameterEstimate

    @property
    def label(self) -> str:
        return self.child if self.category is None else f"P({self.child}={self.category})"


@dataclass(frozen=True)
class FittedLatent:
    prior: Latent
    loadings: tuple[ParameterEstimate, ...]
    """The latent's coefficient in each child's equation."""


@dataclass(frozen=True)
class LatentCovariance:
    """Loading x loading x variance, summed over the latents that two children share: the covariance they add."""

    children: tuple[str, str]
    latents: tuple[str, ...]
    covariance: ParameterEstimate

    def __str__(self) -> str:
        return f"Covariance of {' and '.join(self.children)} through {', '.join(self.latents)}: {self.covariance}"


@dataclass(frozen=True)
class Equations:
    rows: int
    equations: tuple[Equation, ...] = ()
    latents: tuple[FittedLatent, ...] = ()
    products: tuple[LatentCovariance, ...] = ()
    notes: tuple[str, ...] = ()

    def loadings(self, child: str) -> dict[str, ParameterEstimate]:
        """The latents' terms in one equation."""
        return {
            latent.prior.name: latent.loadings[latent.prior.children.index(child)]
            for latent in self.latents
            if child in latent.prior.children
        }

    def __str__(self) -> str:
        lines = [f"Linear equations from {self.rows:,} rows: value (95% interval; what it rests on)"]
        for equation in self.equations:
            lines += [equation.label, f"  intercept: {equation.intercept}"]
            lines += [
                f"  {term.label}: {term.coefficient}{', arrow assumed' * term.assumed}" for term in equation.terms
            ]
            lines += [f"  {name} (hidden): {loading}" for name, loading in self.loadings(equation.child).items()]
            lines.append(f"  noise variance: {equation.noise_variance}")
        lines += [str(latent.prior) for latent in self.latents]
        return "\n".join([*lines, *map(str, self.products), *self.notes])


def linked_groups(latents: Sequence[Latent]) -> Iterator[list[Latent]]:
    """The groups of latents that are connected through shared children."""
    left = list(latents)
    while left:
        group = [left.pop(0)]
        for member in group:
            group += [latent for latent in left if set(latent.children) & set(member.children)]
            left = [latent for latent in left if latent not in group]
        yield group
