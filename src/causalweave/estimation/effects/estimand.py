"""What an estimator is asked for: an estimand, a contrast, and the columns to compute them from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self, TypeAlias

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.estimation.dependence import Dependence
from causalweave.estimation.learners import FOLDS
from causalweave.table.rows import complete_rows, on_rows
from causalweave.table.table import Column
from causalweave.table.units import UnitIndex

Population: TypeAlias = Literal["all", "treated", "overlap"]


@dataclass(frozen=True)
class Estimand:
    """What identifies an effect in a graph. Each way of identifying one is a subclass."""

    covariates: tuple[str, ...] = ()
    """The variables that are adjusted for."""
    optional: tuple[str, ...] = ()
    """Those of the covariates that only reduce the variance. The estimand is also valid with all of them left out."""
    auxiliary: tuple[str, ...] = ()
    """Variables that bear on whether the outcome is missing. They help to predict it, and are not adjusted for."""

    @property
    def variables(self) -> tuple[str, ...]:
        """All that an estimator reads besides the cause and the outcome. A subclass adds its own."""
        return (*self.covariates, *self.auxiliary)

    @property
    def efficient(self) -> Self:
        """This estimand with its optional covariates kept."""
        return replace(self, optional=())

    @property
    def minimal(self) -> Self:
        """This estimand with its optional covariates left out."""
        return replace(self, covariates=tuple(x for x in self.covariates if x not in self.optional), optional=())


@dataclass(frozen=True)
class Adjustment(Estimand):
    """The covariates block every back-door path, so the association that remains is the total effect."""


@dataclass(frozen=True, kw_only=True)
class Instrumental(Estimand):
    """Given the covariates, the instruments move the cause, and bear on the outcome in no other way."""

    instruments: tuple[str, ...]

    @property
    def variables(self) -> tuple[str, ...]:
        return (*self.instruments, *self.covariates)


@dataclass(frozen=True, kw_only=True)
class Indirect(Estimand):
    """The part of the effect that passes through the mediators: the natural indirect effect (Pearl, 2001)."""

    mediators: tuple[str, ...]

    @property
    def variables(self) -> tuple[str, ...]:
        return (*self.mediators, *self.covariates)


@dataclass(frozen=True, kw_only=True)
class FrontDoor(Indirect):
    """All of the effect passes through the mediators, on which the hidden cause acts only through the cause."""


@dataclass(frozen=True)
class NoPath(Estimand):
    """No causal path leads from the cause to the outcome, so the effect is 0."""


@dataclass(frozen=True)
class CausalContrast:
    """Which values of the cause are compared, and on what measure of the outcome."""

    levels: tuple[float, float] | None
    """The cause's baseline and treatment values, as numbers or category codes. None for the slope per unit."""
    event: int | None
    """For a categorical outcome, the code of the category whose probability is compared."""
    over: Population = "all"
    """Whose effect it is. Any but "all" needs a categorical cause."""


@dataclass(frozen=True)
class EffectData:
    """One estimand and one contrast, with the columns that they need."""

    estimand: Estimand
    contrast: CausalContrast
    cause: Column
    outcome: Column
    columns: Mapping[str, Column]
    """The estimand's `variables`, by name."""
    dependence: Dependence = field(default_factory=Dependence)
    unit_effects: bool = False
    """Whether the clusters are units that the user named, so that each may have a level of its own."""
    with_learners: bool = True
    """Whether cross-fitted learners may be used, which take the most time."""

    @property
    def units(self) -> UnitIndex | None:
        return self.dependence.clusters

    @property
    def within_units(self) -> bool:
        """Whether the rows come in units within which the cause changes."""
        return self.unit_effects and self.units is not None and not self.units.is_constant(self.cause)

    @property
    def rows(self) -> int:
        return len(self.cause.values)

    @property
    def covariates(self) -> list[Column]:
        return [self.columns[name] for name in self.estimand.covariates]

    @property
    def observed(self) -> Bools:
        """The rows that have the outcome. The others still count among those whose effect is averaged."""
        return self.outcome.present

    @property
    def response(self) -> Floats:
        """The outcome as numbers: its own values, or 1 in the rows that have the contrast's event and 0 in others."""
        values = self.outcome.values
        return np.where(self.observed, values == self.contrast.event if self.outcome.categorical else values, np.nan)

    @property
    def compared_categories(self) -> tuple[float, ...]:
        """The codes of the two categories of the cause that are compared. Empty for a continuous cause."""
        return (self.contrast.levels or ()) if self.cause.categorical else ()

    @property
    def all_categorical(self) -> bool:
        """Whether the cause and every covariate are categorical."""
        return all(column.categorical for column in (self.cause, *self.covariates))

    @property
    def folds(self) -> Ints:
        """For cross-fitting: whole units, or stretches of a series, or else single rows."""
        if self.units:
            return self.units.codes % FOLDS
        if self.dependence.times is not None:
            return self.dependence.times.argsort().argsort() * FOLDS // self.rows
        return self.ranks % FOLDS

    @property
    def ranks(self) -> Ints:
        """Each row's place in an order by their contents, so that a seeded draw cannot depend on the file's order."""
        keys = [self.outcome, *(self.columns[name] for name in sorted(self.columns)), self.cause]
        return np.lexsort([column.values for column in keys]).argsort()

    @property
    def usable(self) -> Bools:
        """The rows that have the cause and all of the estimand's variables."""
        return complete_rows([self.cause, *self.columns.values()])

    def complete_cases(self) -> "EffectData":
        """Without the rows that have a missing value in any of the columns."""
        return self.on_rows(self.usable & self.observed)

    def on_rows(self, rows: Bools) -> "EffectData":
        if rows.all():
            return self
        cause, outcome, *others = on_rows([self.cause, self.outcome, *self.columns.values()], rows)
        columns = dict(zip(self.columns, others, strict=True))
        return replace(self, cause=cause, outcome=outcome, columns=columns, dependence=self.dependence.on_rows(rows))

    def comparing(
        self, cause: Column, covariates: Sequence[Column], levels: tuple[float, float] | None
    ) -> "EffectData":
        """Another question about the same outcome and rows, which is answered by adjustment."""
        columns = {column.variable.name: column for column in covariates}
        contrast = replace(self.contrast, levels=levels)
        return replace(self, estimand=Adjustment(tuple(columns)), contrast=contrast, cause=cause, columns=columns)
