"""`Statistics` for columns that are held in memory."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.stats.independence.choice import Renumbered
from causalweave.stats.independence.curved import along_curves
from causalweave.stats.independence.partial_correlation import PartialCorrelationTest
from causalweave.stats.memory.count_score import MemoryDirichlet, count_rows
from causalweave.stats.memory.count_test import CodedColumns, ContingencyTest
from causalweave.stats.memory.curved_imputation import refill_along_curves
from causalweave.stats.memory.missing_values import Refill, SharedRows, refill
from causalweave.stats.memory.redundancy import redundant_columns
from causalweave.stats.moments import Moments
from causalweave.stats.protocols import CountStatistic, IndependenceTest, Statistics, UsableRows
from causalweave.stats.scores.curved import Curved
from causalweave.stats.transforms import Transform, near_normal
from causalweave.table.rows import spread_runs, take_rows
from causalweave.table.sample import RowSample
from causalweave.table.table import Column

_SAMPLE_CELLS, _SAMPLE_ROWS = 2_000_000, (2_000, 20_000)


class MemoryStatistics(Statistics):
    """Each test uses the rows in which none of its own variables is missing."""

    def __init__(self, columns: Sequence[Column], transformed: bool = False) -> None:
        """`transformed` is for columns that a score's transform was applied to already, as imputed ones are."""
        self.columns, self._transformed = columns, transformed
        self.rows = len(columns[0].values) if columns else 0
        self.counted = np.array([column.categorical for column in columns], np.bool_)

    @cached_property
    def redundant(self) -> dict[int, list[int]]:
        return redundant_columns(self.columns)

    @cached_property
    def skewed(self) -> list[str]:
        return self._near_normal[1]

    @cached_property
    def usable_rows(self) -> UsableRows:
        return SharedRows.of(self.columns)

    def moments(self, transform: Transform) -> Moments:
        return Moments.of(self.scaled(transform), transform.basis)

    def count_score(self) -> MemoryDirichlet:
        return MemoryDirichlet(count_rows([column.values for column in self.columns]))

    def linear_test(self, transform: Transform) -> IndependenceTest:
        return along_curves(PartialCorrelationTest.of(self.scaled(transform), transform.basis), self.columns, transform)

    def count_test(self, statistic: CountStatistic) -> IndependenceTest:
        test = ContingencyTest(self._coded, statistic)
        return test if self.counted.all() else Renumbered(test, self.counted.cumsum() - 1)

    def sample(self) -> RowSample:
        return RowSample(sampled(self.columns))

    def plain_sample(self) -> RowSample:
        return RowSample(self.columns)

    def with_originals(self, originals: dict[int, int]) -> Statistics:
        return MemoryStatistics(replace_copies(self.columns, originals)) if originals else self

    def imputed(self, columns: Sequence[Column], order: Ints) -> "MemoryStatistics":
        """The statistics of this table once it is transformed and imputed. Row i of `columns` is row `order[i]`."""
        return MemoryStatistics(columns, transformed=True)

    def refill(
        self, filled: Sequence[Column], present: Sequence[Bools], arrows: Bools, rng: np.random.Generator
    ) -> list[Column]:
        """Redraw the imputed values of these rows to agree with a graph."""
        return refill(filled, present, arrows, rng)

    def redraw(self, curved: Curved | None) -> Refill:
        """The way to refill that suits the score."""
        return partial(self.refill_curved, curved) if curved else self.refill

    def refill_curved(
        self,
        curved: Curved,
        filled: Sequence[Column],
        present: Sequence[Bools],
        arrows: Bools,
        rng: np.random.Generator,
    ) -> list[Column]:
        """As `refill`, along the curves."""
        return refill_along_curves(curved, filled, present, arrows, rng)

    @cached_property
    def _near_normal(self) -> tuple[list[Column], list[str]]:
        return near_normal(self.columns)

    @cached_property
    def _coded(self) -> CodedColumns:
        return CodedColumns.of([column for column in self.columns if column.categorical])

    def scaled(self, transform: Transform) -> Sequence[Column]:
        """The transformed columns, before any basis expansion."""
        if self._transformed:
            return self.columns
        return self._near_normal[0] if transform.ranks == "skewed" else transform.apply(self.columns)


def sampled(columns: Sequence[Column]) -> list[Column]:
    """As many of these rows as the checks of assumptions need."""
    chosen = spread_runs(len(columns[0].values) if columns else 0, sample_rows(len(columns)))
    return [take_rows(column, chosen) for column in columns]


def sample_rows(columns: int) -> int:
    """The most rows in the sample of a table with this many columns."""
    return int(np.clip(_SAMPLE_CELLS // columns, *_SAMPLE_ROWS))


def replace_copies(columns: Sequence[Column], originals: dict[int, int]) -> list[Column]:
    """With each copy replaced by its original, under the copy's name."""
    replaced = list(columns)
    for copy, at in originals.items():
        replaced[copy] = Column(replace(columns[at].variable, name=columns[copy].variable.name), columns[at].values)
    return replaced
