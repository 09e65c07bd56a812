"""What an estimator is asked for: an estimand, a contrast, and the columns to compute them from."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from causalweave.arrays import Floats
from causalweave.table.rows import complete_rows, on_rows
from causalweave.table.table import Column
from causalweave.table.units import UnitIndex


@dataclass(frozen=True)
class Estimand:
    """What identifies an effect in a graph. Each way of identifying one is a subclass."""

    covariates: tuple[str, ...] = ()
    """The variables that are adjusted for."""
    optional: tuple[str, ...] = ()
    """Those of the covariates that only reduce the variance. The estimand is also valid with all of them left out."""

    @property
    def variables(self) -> tuple[str, ...]:
        """All that an estimator reads besides the cause and the outcome. A subclass adds its own."""
        return self.covariates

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
    curved: bool = False
    """Whether the graph was found with curves, so that the outcome's model may need splines."""


@dataclass(frozen=True)
class EffectData:
    """One estimand and one contrast, with the columns that they need."""

    estimand: Estimand
    contrast: CausalContrast
    cause: Column
    outcome: Column
    columns: Mapping[str, Column]
    """The estimand's `variables`, by name."""
    units: UnitIndex | None = None
    """The rows' units, if only those are independent."""

    @property
    def within_units(self) -> bool:
        """Whether the rows come in units within which the cause changes."""
        return self.units is not None and not self.units.is_constant(self.cause)

    @property
    def rows(self) -> int:
        return len(self.cause.values)

    @property
    def covariates(self) -> list[Column]:
        return [self.columns[name] for name in self.estimand.covariates]

    @property
    def response(self) -> Floats:
        """The outcome as numbers: its own values, or 1 in the rows that have the contrast's event and 0 in others."""
        values = self.outcome.values
        return (values == self.contrast.event if self.outcome.categorical else values).astype(float)

    @property
    def compared_categories(self) -> tuple[float, ...]:
        """The codes of the two categories of the cause that are compared. Empty for a continuous cause."""
        return (self.contrast.levels or ()) if self.cause.categorical else ()

    @property
    def all_categorical(self) -> bool:
        """Whether the cause and every covariate are categorical."""
        return all(column.categorical for column in (self.cause, *self.covariates))

    def complete_cases(self) -> "EffectData":
        """Without the rows that have a missing value in any of the columns."""
        columns = [self.cause, self.outcome, *self.columns.values()]
        cause, outcome, *others = on_rows(columns, rows := complete_rows(columns))
        units = self.units and self.units.on_rows(rows)
        return replace(
            self, cause=cause, outcome=outcome, columns=dict(zip(self.columns, others, strict=True)), units=units
        )
