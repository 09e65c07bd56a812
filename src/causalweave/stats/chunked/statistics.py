"""`Statistics` for a table in chunks. Each summary makes its passes over the chunks once, when it is first wanted."""

from collections.abc import Iterator, Sequence
from copy import copy
from functools import cache, cached_property, partial

import numpy as np

from causalweave.errors import listing
from causalweave.stats.chunked.counting import ChunkCounter
from causalweave.stats.chunked.moments import KNOTS, ChunkedMoments
from causalweave.stats.chunked.redundancy import linear_relations, relabelled_copies
from causalweave.stats.chunked.score_and_test import ChunkedContingencyTest, ChunkedDirichlet
from causalweave.stats.independence.choice import Renumbered
from causalweave.stats.independence.curved import along_curves
from causalweave.stats.independence.partial_correlation import PartialCorrelationTest
from causalweave.stats.memory.missing_values import SharedRows
from causalweave.stats.memory.statistics import replace_copies, sample_rows, sampled
from causalweave.stats.moments import Moments
from causalweave.stats.protocols import CountStatistic, IndependenceTest, LocalScore, Statistics
from causalweave.stats.transforms import Transform
from causalweave.table.chunked.sample import ChunkedSample
from causalweave.table.chunked.table import Chunk, ChunkedTable
from causalweave.table.rows import on_rows, spread_runs
from causalweave.table.sample import RowSample
from causalweave.table.table import Column


class ChunkedStatistics(Statistics):
    """The table has no missing values. Scores and tests equal those in memory, but for what `warnings` reports."""

    makes_passes = True

    def __init__(self, table: ChunkedTable) -> None:
        self.columns: Sequence[Column] = table.columns
        self.rows = table.rows
        self.counted = self._categorical = np.array([column.categorical for column in table.columns])
        self._table, self._moments = table, ChunkedMoments(table)
        self._uncounted: set[tuple[str, ...]] = set()
        categorical = [column.variable.name for column in table.columns if column.categorical]
        self._counter = cache(lambda: ChunkCounter(table.only(categorical), self._uncounted))
        share = sample_rows(len(table.columns)) / table.rows
        self._sampled = cache(table.chunks.mapped(partial(_sample_of_chunk, share)).kept)
        self._tested = np.arange(len(table.columns))  # the column that tests read for each variable

    @cached_property
    def redundant(self) -> dict[int, list[int]]:
        places = np.flatnonzero(self._categorical).tolist()
        copies = relabelled_copies(self._counter()) if len(places) > 1 else {}
        relabelled = {places[column]: [places[original]] for column, original in copies.items()}
        return linear_relations(self._table, self._moments.centred) | relabelled

    @property
    def skewed(self) -> list[str]:
        return [name for name, at in zip(self._table.names, self._tested, strict=True) if at in self._moments.skewed]

    @property
    def usable_rows(self) -> SharedRows:
        return SharedRows(self.rows)

    def moments(self, transform: Transform) -> Moments:
        return self._moments.of(transform)

    def count_score(self) -> LocalScore:
        return ChunkedDirichlet(self._counter())

    def linear_test(self, transform: Transform) -> IndependenceTest:
        blocks = PartialCorrelationTest.on(self.moments(transform))
        return Renumbered(along_curves(blocks, self._table.columns, transform), self._tested)

    def count_test(self, statistic: CountStatistic) -> IndependenceTest:
        among_categorical = self._categorical.cumsum() - 1
        return Renumbered(ChunkedContingencyTest(self._counter(), statistic), among_categorical[self._tested])

    def sample(self) -> RowSample:
        return ChunkedSample(self.columns, self._sampled(), sampled)

    def with_originals(self, originals: dict[int, int]) -> Statistics:
        """Shares this one's summaries, so it makes no passes of its own."""
        other = copy(self)
        other._tested = np.array([originals.get(at, at) for at in range(len(self.columns))])
        other.columns, other.counted = replace_copies(self.columns, originals), self._categorical[other._tested]
        return other

    def warnings(self) -> Iterator[str]:
        if interpolated := self._moments.interpolated():
            yield (
                f"The table was read in chunks, so the ranks of {listing(interpolated)} were counted at up to "
                f"{KNOTS:,} values and interpolated between them."
            )
        if self._uncounted:
            smallest = listing(min(self._uncounted, key=lambda names: (len(names), names)))
            yield (
                f"The table was read in chunks, and some sets of columns, such as {smallest}, have too many "
                "combinations of categories to count that way. Parent sets and tests that include such "
                "a set were not tried, so edges among them may be wrong. Merging rare categories would help."
            )


def _sample_of_chunk(share: float, chunk: Chunk) -> Chunk:
    rows = len(chunk[0].values)
    return on_rows(chunk, spread_runs(rows, round(share * rows)))
