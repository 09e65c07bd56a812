"""The interfaces between a table and the searches.

`Statistics` summarises a table, whether it is in memory/, chunked/ or online/ in a study. From those summaries,
scores/choice.py builds a `LocalScore` and independence/choice.py an `IndependenceTest`. The searches see only those.
Variables are numbered by their place in `Statistics.columns`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Literal, Protocol, Self, TypeAlias

from causalweave.arrays import Bools, Floats, Ints
from causalweave.graph.orientation.cpdag import compelled_arrows
from causalweave.stats.formulas import Formula, find_formulas
from causalweave.stats.moments import Moments
from causalweave.stats.transforms import Transform
from causalweave.table.sample import RowSample
from causalweave.table.table import Column
from causalweave.table.units import UnitIndex

UNDECIDABLE = 1.0
"""In place of a log p-value, which is never positive: the rows cannot decide the test."""
SKIPPED = 2.0
"""In place of a log p-value: the test was not run, because an earlier one had separated the pair."""

CountStatistic: TypeAlias = Literal["g2", "chi2", "g2+chi2"]
"""A test statistic for a contingency table. See independence/chi_square.py."""


class LocalScore(ABC):
    """A decomposable score: a graph's log marginal likelihood is a sum over its families (a child and its parents)."""

    @abstractmethod
    def extend(self, children: Ints, parents: Bools) -> Floats:
        """Score a batch of families, each also with every possible further parent.

        `parents[i]` marks the parents of `children[i]`. In the result, [i, x] is the score with x added to
        them, and [i, children[i]] is the score with nothing added. Entries at the parents mean nothing.
        """

    def variants(self) -> Sequence[Self]:
        """The same score under each strength of prior that is worth trying."""
        return [self]

    def identified_arrows(self, dag: Bools) -> Bools:
        """The arrows of this DAG whose direction the score can tell. Only those are credited to the data.

        Unless a score says otherwise, Markov-equivalent graphs tie, so these are the arrows that all of them share.
        """
        return compelled_arrows(dag)


class IndependenceTest(Protocol):
    """A test of conditional independence. A query is a row of variable numbers: (x, y, given...)."""

    def log_p(self, queries: Ints, enough: float = 0.0) -> Floats:
        """For each query, the log p-value of x ⫫ y | given, or `UNDECIDABLE`.

        After a log p-value above `enough`, the queries that follow with the same x and y may be `SKIPPED`.
        """


class UsableRows(Protocol):
    def shared(self, queries: Ints) -> Ints:
        """For each query, the number of rows that its test can use."""


class Statistics(Protocol):
    """The summaries of a table from which scores and tests are built. Every column varies."""

    columns: Sequence[Column]
    """In chunks they have no values, and in a study only the latest batch's. Read rows through `sample`."""
    rows: int
    counted: Bools
    """The variables for which `count_test` has contingency tables. `count_score` needs them for all."""
    makes_passes: bool = False
    """Whether each call of a test may read the whole table, so that queries are best sent together."""

    @property
    def redundant(self) -> dict[int, list[int]]:
        """For each variable that others determine, those others: one for a copy, several for a sum."""

    @cached_property
    def formulas(self) -> list[Formula]:
        """The variables, other than the `redundant` copies, that are or nearly are functions of others."""
        copies = [at for at, terms in self.redundant.items() if len(terms) == 1]
        return [] if self.counted.all() else self.plain_sample().run(find_formulas, copies)

    def plain_sample(self) -> RowSample:
        """A sample of the rows as they were given, whatever units or conditions they are in."""
        return self.sample()

    @property
    def skewed(self) -> list[str]:
        """The columns that `NEAR_NORMAL` replaces by their normal scores."""

    @property
    def usable_rows(self) -> UsableRows:
        """How many rows each test can use."""

    def moments(self, transform: Transform) -> Moments:
        """The correlation (Gram) matrix of the transformed columns, which must have no missing values."""

    def score(self, kind: "Score") -> LocalScore:
        """The score of this kind. Rows in units or in experiments put theirs together from several."""
        return kind.of(self)

    def count_score(self) -> LocalScore:
        """The score of scores/dirichlet.py, from this implementation's own way of counting."""

    def linear_test(self, transform: Transform) -> IndependenceTest:
        """The test of partial correlation on the transformed columns."""

    def count_test(self, statistic: CountStatistic) -> IndependenceTest:
        """The test on contingency tables, for queries whose variables are all `counted`."""

    def sample(self) -> RowSample:
        """As many rows as the checks of assumptions need, in the file's order. On most tables that is all of them."""

    def sample_units(self) -> UnitIndex | None:
        """The units of the rows in `sample`, if relations are found within units."""
        return None

    def with_originals(self, originals: dict[int, int]) -> "Statistics":
        """Statistics for tests in which each of these copies has the values of its original."""
        return self

    def warnings(self) -> Iterable[str]:
        """Where the summaries computed so far are only approximate."""
        return ()


class Score(Protocol):
    """A kind of score, as scores/choice.py registers it: usually a `LocalScore` class with these class members."""

    @property
    def transform(self) -> Transform:
        """What it does to the continuous columns. Missing values are imputed on that scale."""

    def suits(self, statistics: Statistics) -> bool:
        """Whether it is to be used for this table."""

    def of(self, statistics: Statistics) -> LocalScore:
        """The score of a table with no missing values."""
