"""What every method and `check` notice about a table's rows without being told, and the flag that would do better."""

from collections.abc import Sequence
from dataclasses import dataclass

from causalweave.errors import listing
from causalweave.formatting import counted
from causalweave.notices import Notice
from causalweave.stats.dependent_rows import RowDependence, row_dependence
from causalweave.stats.protocols import Statistics
from causalweave.table.likely_keys import likely_time, possible_units
from causalweave.table.sample import RowSample
from causalweave.table.table import Column, Grouping, Table
from causalweave.table.units import UnitIndex


@dataclass(frozen=True)
class RowReview:
    rows: int
    dependence: RowDependence | None
    time: str | None
    """The column that is likeliest to hold the rows' times."""
    grouped: bool
    """Whether `--group` was given already."""
    duplicates: int = 0
    """The number of duplicated rows that were left out before the review."""

    @classmethod
    def of(cls, table: Table, statistics: Statistics, duplicates: int = 0) -> "RowReview":
        """The statistics are those of the table's columns that vary."""
        units, in_memory = statistics.sample_units(), not statistics.makes_passes
        sample = RowSample(statistics.columns) if in_memory and not units else statistics.sample()
        dependence = sample.run(_dependence, table.identifiers, units)
        return cls(table.rows, dependence, likely_time(table), units is not None, duplicates)

    @property
    def unit(self) -> str | None:
        return self.dependence.unit if self.dependence else None

    @property
    def finding(self) -> str:
        columns = [name for name in (self.dependence.columns if self.dependence else ()) if name != self.unit]
        where = f" in {listing(columns, most=4)}" if columns else ""
        if self.unit:
            return f"Rows with the same {self.unit!r} are alike{where}, as repeated measures are."
        if self.grouped:
            return f"Neighbouring rows of a unit are alike{where}, as in a time series."
        return f"Neighbouring rows, or rows a fixed distance apart, are alike{where}, as in a series or stacked groups."

    @property
    def discount(self) -> str:
        effective = max(1, round(self.rows / (self.dependence.worst if self.dependence else 1)))
        counted_as = counted(effective, "independent one")
        return f"For the worst pair of columns, the {self.rows:,} rows count as about {counted_as}."

    @property
    def advice(self) -> str:
        time = f"--time {_quoted(self.time or 'COLUMN')}"
        if self.unit and self.unit != self.time:
            panel = f", adding {time} if each unit's rows are a series" if self.time else ""
            return f"To find the relations within units, use --group {_quoted(self.unit)}{panel}."
        if self.unit:
            return f"If the rows are units followed over time, use --group COLUMN with {time}."
        if self.grouped:
            return f"If each unit's rows are a series, add {time}."
        groups = "If they are stacked groups, name the groups' column with --group."
        return f"If the rows are a series, use {time}. {groups}"

    @property
    def about_duplicates(self) -> tuple[str, str]:
        """What was found, and what was done."""
        finding = f"{self.duplicates:,} rows are duplicates of others, far more than would be equal by chance."
        return finding, "The duplicates were left out, so that each row counts once."

    def duplicates_warning(self) -> list[Notice]:
        text = " ".join(["The rows are not independent.", *self.about_duplicates, "Check how the table was joined."])
        return [Notice(text, "duplicated_rows")] if self.duplicates else []

    def warning(self, done: str) -> Notice:
        """`done` says what was done about it."""
        text = " ".join(filter(None, ["The rows are not independent.", self.finding, done, self.advice]))
        return Notice(text, "dependent_rows", self.dependence.columns if self.dependence else ())


def _quoted(name: str) -> str:
    """As it would be typed."""
    return name if name.replace("_", "").isalnum() else repr(name)


def _dependence(
    columns: Sequence[Column], identifiers: Sequence[Grouping], units: UnitIndex | None
) -> RowDependence | None:
    return row_dependence(columns, () if units else (*identifiers, *possible_units(columns)), units)
