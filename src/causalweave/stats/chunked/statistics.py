"""What the methods need of a table in chunks. Each part takes its passes once, when it is first wanted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from causalweave.arrays import Floats, Ints
from causalweave.errors import listing
from causalweave.stats.chunked.counting import ChunkCounter
from causalweave.stats.chunked.moments import KNOTS, Ranking, Scaling, moments_of, rankings, scalings, skewed_columns
from causalweave.stats.chunked.redundancy import linear_relations, relabelled_copies
from causalweave.stats.chunked.score_and_test import ChunkedContingencyTest, ChunkedDirichlet
from causalweave.stats.independence.choice import STATISTICS, MixedTest, suited_test
from causalweave.stats.independence.partial_correlation import PartialCorrelationTest
from causalweave.stats.moments import Moments
from causalweave.stats.protocols import IndependenceTest, LocalScore
from causalweave.stats.scores.bge import BGe
from causalweave.table.chunked.table import Chunk, ChunkedTable
from causalweave.table.rows import spread_runs
from causalweave.table.table import Column


@dataclass(frozen=True)
class _Renumbered:
    """A test in which some variables stand for others."""

    test: IndependenceTest
    numbers: Ints

    def log_p(self, queries: Ints, enough: float = 0.0) -> Floats:
        return self.test.log_p(self.numbers.astype(queries.dtype)[queries], enough)


class ChunkedStatistics(Sequence[Column]):
    """Stands in for columns that are complete and all vary. As a sequence it gives their headings, with no cells."""

    def __init__(self, table: ChunkedTable) -> None:
        self._table, self.rows = table, table.rows
        self._categorical = np.array([column.categorical for column in table.columns])
        self._rankings: dict[int, Ranking] = {}
        self._moments: dict[tuple[int, ...], Moments] = {}

    def __len__(self) -> int:
        return len(self._table.columns)

    def __getitem__(self, at: Any) -> Any:
        return self._table.columns[at]

    @cached_property
    def redundant(self) -> dict[int, list[int]]:
        """For each column that others determine, those columns: one for a copy, several for a sum."""
        places = np.flatnonzero(self._categorical).tolist()
        copies = relabelled_copies(self._counter) if len(places) > 1 else {}
        return linear_relations(self._table, self._centred) | {places[a]: [places[b]] for a, b in copies.items()}

    @property
    def skewed(self) -> list[str]:
        """The columns that the score takes by their ranks."""
        return [self._table.names[at] for at in self._skewed]

    def score(self) -> LocalScore:
        """As `score_for`."""
        return ChunkedDirichlet(self._counter) if self._categorical.all() else BGe(self._ranked(self._skewed))

    def test(self, name: str) -> tuple[IndependenceTest, str, list[str]]:
        """As `choose_test`, with each rescaled copy replaced by its original."""
        numbers = np.arange(len(self))
        for at, terms in self.redundant.items():
            if len(terms) == 1 and not self._categorical[[at, *terms]].all():
                numbers[at] = terms[0]
        suited = suited_test([self._table.columns[at] for at in numbers], name)
        position = np.where(self._categorical, self._categorical.cumsum() - 1, -1)
        if suited in STATISTICS:
            return _Renumbered(ChunkedContingencyTest(self._counter, STATISTICS[suited]), position[numbers]), suited, []
        skewed = [] if name in ("fisher-z", "rank") else self._skewed
        test: IndependenceTest
        test = linear = PartialCorrelationTest.on(self._ranked(list(self._centred) if name == "rank" else skewed))
        if suited == "mixed":
            test = MixedTest(linear, ChunkedContingencyTest(self._counter, "g2+chi2"), position)
        names = [self._table.names[at] for at, original in enumerate(numbers) if original in skewed]
        return _Renumbered(test, numbers), suited, names

    def sample(self, most: int) -> list[Column]:
        """About this many rows, or all, in runs from all over the table."""
        parts = self._table.chunks.total(partial(_sampled, most / self._table.rows))
        return [Column(column.variable, np.concatenate(x)) for column, x in zip(self, parts, strict=True)]

    def warnings(self) -> Iterator[str]:
        """Where the work so far has departed from what is done in memory."""
        if rough := [self._table.names[at] for at, ranking in sorted(self._rankings.items()) if not ranking.exact]:
            yield (
                f"The table was read in chunks, so the ranks of {listing(rough)} were counted at up to {KNOTS:,} "
                "values and interpolated between them."
            )
        if "_counter" in vars(self) and (sets := self._counter.uncounted):
            smallest = listing(min(sets, key=lambda names: (len(names), names)))
            yield (
                f"The table was read in chunks, and some sets of columns, such as {smallest}, "
                "have too many combinations of categories to count that way. Larger families and tests that hold such "
                "a set were not tried, so edges among them may be wrong. Merging rare categories would help."
            )

    @cached_property
    def _counter(self) -> ChunkCounter:
        return ChunkCounter(
            self._table.only([column.variable.name for column in self._table.columns if column.categorical])
        )

    @cached_property
    def _centred(self) -> dict[int, Scaling]:
        return scalings(self._table)

    @cached_property
    def _skewed(self) -> list[int]:
        return skewed_columns(self._table, self._centred)

    def _ranked(self, columns: list[int]) -> Moments:
        """The moments with these columns replaced by their normal scores."""
        if (key := tuple(columns)) not in self._moments:
            table = self._table
            self._rankings |= rankings(table.chunks, [at for at in columns if at not in self._rankings])
            self._moments[key] = moments_of(table, {**self._centred, **{at: self._rankings[at] for at in columns}})
        return self._moments[key]


def _sampled(share: float, chunk: Chunk) -> list[list[np.ndarray]]:
    rows = len(chunk[0].values)
    chosen = spread_runs(rows, round(share * rows))
    return [[column.values[chosen]] for column in chunk]
