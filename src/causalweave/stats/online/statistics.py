"""`Statistics` for a study: count tables if every variable is categorical, and otherwise moments."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from itertools import compress
from typing import NoReturn, TypeAlias

import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.progress import Progress
from causalweave.stats.independence.curved import along_curves
from causalweave.stats.independence.partial_correlation import PartialCorrelationTest
from causalweave.stats.memory.missing_values import SharedRows
from causalweave.stats.memory.statistics import MemoryStatistics
from causalweave.stats.moments import (
    Moments,
    Scatter,
    StoredArrays,
    dump_moments,
    embed,
    features_of,
    load_moments,
    offsets_of,
)
from causalweave.stats.online import tracking
from causalweave.stats.online.count_tables import CodedBatch, CountTables
from causalweave.stats.online.regimes import Regimes
from causalweave.stats.online.score_and_test import OnlineContingencyTest, OnlineDirichlet, shift_evidence
from causalweave.stats.online.tracking import LikelyFamilies
from causalweave.stats.protocols import CountStatistic, IndependenceTest, LocalScore, Statistics
from causalweave.stats.scores.choice import best_variant
from causalweave.stats.transforms import NEAR_NORMAL, Transform
from causalweave.table.rows import reordered
from causalweave.table.sample import RowSample
from causalweave.table.table import Column

_SHIFT_ODDS = 200
"""The odds against a false report of a shift, over all the variables."""

BatchSearch: TypeAlias = Callable[[LocalScore], tuple[Bools, LikelyFamilies | None]]
"""Searches the latest batch alone. It gives the best graph and, for a large batch, the families worth counting."""


@dataclass(frozen=True)
class LatestBatch:
    number: int
    columns: Sequence[Column]
    """One for every variable that the study ever had, with no missing values."""
    searched: Ints
    """The places of the columns that take part in the search."""
    file_order: Ints
    """Puts the rows back in the order of their file."""
    study_rows: int
    """The rows of all batches, this one included."""
    required: Bools
    """The edges among the searched columns that the user's knowledge requires."""


class OnlineStatistics(Statistics):
    """A study's summaries with its latest batch added."""

    def __init__(self, stored: StoredArrays, batch: LatestBatch) -> None:
        self.columns, self.rows = [batch.columns[at] for at in batch.searched], batch.study_rows
        self.counted = np.zeros(len(self.columns), np.bool_)
        self._stored, self._batch = stored, batch
        self._names = [column.variable.name for column in self.columns]
        self._pooled: StoredArrays = {}

    @property
    def redundant(self) -> dict[int, list[int]]:
        """None here: copies are looked for in each batch's own rows."""
        return {}

    def moments(self, transform: Transform) -> Moments:
        """Each batch is transformed and centred on its own. They are pooled from the first that was asked for."""
        varying, basis, prefix = [x for x in self.columns if x.varies], transform.basis, f"{transform.name}_"
        own, features = (features_of([x.variable for x in columns], basis) for columns in (varying, self.columns))
        batch = Scatter.of(embed(transform.apply(varying), basis=basis))
        pooled = Scatter(batch.count - 1, 0 * batch.mean, batch.products).over(own, features)
        if f"{prefix}features" in self._stored:
            known, earlier = load_moments(self._stored, prefix)
            pooled += earlier.over(known, features)
        self._pooled = {**self._pooled, **dump_moments(features, pooled, prefix)}
        offsets = offsets_of(self.columns, basis)
        return Moments.whitened(pooled.count + 1, offsets, pooled.products / pooled.count, ridge=True)

    def linear_test(self, transform: Transform) -> IndependenceTest:
        return along_curves(PartialCorrelationTest.on(self.moments(transform)), self.columns, transform)

    def sample(self) -> RowSample:
        """Rows of the latest batch."""
        return MemoryStatistics(reordered(self.columns, self._batch.file_order)).sample()

    def made_by_shifts(self, dag: Bools) -> Bools:
        """The graph's edges that the score shows only because the batches differ."""
        return np.zeros_like(dag)

    @abstractmethod
    def shifting(self, dag: Bools) -> Bools:
        """The variables whose distribution, given their parents, changes between batches."""

    def to_store(self, likely: LikelyFamilies) -> StoredArrays:
        """What the next batch needs, now that the likely families are known."""
        return self._pooled


def add_batch(stored: StoredArrays, batch: LatestBatch, search: BatchSearch, progress: Progress) -> OnlineStatistics:
    """`stored` is what `to_store` gave after the batch before, and is empty at the first."""
    if all(column.categorical for column in batch.columns):
        return _OnlineCounts(stored, batch, search, progress)
    return _OnlineMoments(stored, batch)


class _OnlineCounts(OnlineStatistics):
    def __init__(self, stored: StoredArrays, batch: LatestBatch, search: BatchSearch, progress: Progress) -> None:
        super().__init__(stored, batch)
        levels = np.array([max(len(column.variable.categories), 1) for column in batch.columns])
        tables = CountTables.empty(levels)
        if stored:
            tables = CountTables(**{x.name: stored[x.name] for x in fields(CountTables)}).widened(levels)
        required = tracking.required_sets(tables, batch.required, batch.searched, self._names)
        alone = MemoryStatistics(self.columns).count_score()
        best, likely = search(alone)
        self._batch_score = best_variant(alone, best)
        self._coded = CodedBatch.of([x.values for x in batch.columns], batch.number, self._batch_score.strength)
        progress("Counting", 0, None)
        self._tables = tables.adding(self._coded)
        for sets in (*tracking.standing_sets(tables), required):
            self._tables = self._tables.tracking(sets, self._coded)
        if likely is not None:
            self._tables = self._tracking(likely)
        self._test = OnlineContingencyTest(self._tables, self._coded, batch.searched)
        self.counted[:] = True

    @property
    def skewed(self) -> list[str]:
        return []

    @property
    def usable_rows(self) -> OnlineContingencyTest:
        return self._test

    def count_score(self) -> LocalScore:
        return OnlineDirichlet.of(self._tables, self._batch.searched)

    def count_test(self, statistic: CountStatistic) -> IndependenceTest:
        return replace(self._test, statistic=statistic)  # which shares the record of the sets that tests needed

    def shifting(self, dag: Bools) -> Bools:
        searched = self._batch.searched
        families = [(child, searched[parents]) for child, parents in zip(searched.tolist(), dag.T, strict=True)]
        return shift_evidence(self._tables, families) > np.log(_SHIFT_ODDS * len(dag))

    def to_store(self, likely: LikelyFamilies) -> StoredArrays:
        tables, number = self._tracking(likely), self._batch.number
        for sets in self._test.wanted():
            tables = tables.tracking(sets, self._coded)
        tables = tables.within(tracking.CELLS_PER_VARIABLE * len(tables.levels), number - tracking.PATIENCE, number)
        return {**{x.name: getattr(tables, x.name) for x in fields(CountTables)}, **self._pooled}

    def _tracking(self, likely: LikelyFamilies) -> CountTables:
        sets = tracking.likely_sets(self._tables, likely, self._batch_score, self._batch.searched)
        return self._tables.tracking(sets, self._coded)


class _OnlineMoments(OnlineStatistics):
    def __init__(self, stored: StoredArrays, batch: LatestBatch) -> None:
        super().__init__(stored, batch)
        self._regimes = Regimes.load(stored).adding(batch.columns)

    @property
    def usable_rows(self) -> SharedRows:
        return SharedRows(self.rows)

    @property
    def skewed(self) -> list[str]:
        return [feature.variable for feature in compress(self._regimes.features, self._regimes.ranked)]

    def moments(self, transform: Transform) -> Moments:
        return self._regimes.moments(self._names) if transform == NEAR_NORMAL else super().moments(transform)

    def count_test(self, statistic: CountStatistic = "g2") -> NoReturn:
        raise NotImplementedError("A study with a continuous variable keeps no count tables.")

    count_score = count_test

    def made_by_shifts(self, dag: Bools) -> Bools:
        """Such an edge closes a triangle, which leaves its directions open, so shared neighbours are tried too."""
        made, adjacent, names = np.zeros_like(dag), dag | dag.T, self._names
        for a, b in np.argwhere(dag):
            parents = dag[:, b] & (np.arange(len(names)) != a)
            tried = {tuple(compress(names, others)) for others in (parents, parents | (adjacent[a] & adjacent[b]))}
            made[a, b] = any(self._regimes.explained_by_shifts(names[a], names[b], others) for others in tried)
        return made

    def shifting(self, dag: Bools) -> Bools:
        families = zip(self._names, (list(compress(self._names, parents)) for parents in dag.T), strict=True)
        return np.array([self._regimes.shifts(*family, -np.log(_SHIFT_ODDS * len(dag))) for family in families])

    def to_store(self, likely: LikelyFamilies) -> StoredArrays:
        return {**self._regimes.dump(), **self._pooled}
