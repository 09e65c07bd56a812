"""What PC and FCI need from a table: a test of conditional independence, chosen to suit the columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.errors import InputError, listing
from causalweave.graph.separation import d_separated
from causalweave.stats.independence.contingency import ContingencyTest, Statistic
from causalweave.stats.independence.partial_correlation import PartialCorrelationTest
from causalweave.stats.memory.count_test import Categories
from causalweave.stats.memory.shared_rows import SharedRows
from causalweave.stats.protocols import UNDECIDABLE, IndependenceTest
from causalweave.stats.transforms import near_normal, normal_scores, standardised
from causalweave.table.table import Column

STATISTICS: dict[str, Statistic] = {"g2": "g2", "chi2": "chi2", "g2+chi2": "g2+chi2"}
"""The tests on counts, by name."""
_LEAST_SHARE = 0.1


@dataclass(frozen=True)
class Oracle:
    """d-separation in a known DAG ([a, b] means a → b) as a test. Queries number the `observed` variables."""

    arrows: Bools
    observed: Sequence[int]
    selected: Sequence[int] = ()
    """Variables by which the rows were chosen, and so are always given."""

    def log_p(self, queries: Ints, enough: float = 0.0) -> Floats:
        always = np.tile(np.array(self.selected, np.int64), (len(queries), 1))
        return np.where(d_separated(self.arrows, np.hstack([np.array(self.observed)[queries], always])), 0.0, -1e9)


@dataclass(frozen=True)
class MixedTest:
    """Counts where all of a query's variables are categorical, since they show interactions too."""

    linear: PartialCorrelationTest
    counted: IndependenceTest
    position: Ints  # [variable] its place among the categorical ones, or -1

    def log_p(self, queries: Ints, enough: float = 0.0) -> Floats:
        log_p, renumbered = np.empty(len(queries)), self.position.astype(queries.dtype)[queries]
        countable = (renumbered >= 0).all(axis=1)
        log_p[countable] = self.counted.log_p(renumbered[countable], enough)
        log_p[~countable] = self.linear.log_p(queries[~countable], enough)
        return log_p


@dataclass(frozen=True)
class _OnEnoughRows:
    """Undecidable where what is given takes most of a pair's rows, or one nearly empty column would part any pair."""

    test: IndependenceTest
    overlap: SharedRows

    def log_p(self, queries: Ints, enough: float = 0.0) -> Floats:
        log_p = np.full(len(queries), UNDECIDABLE)
        ample = self.overlap.shared(queries) >= _LEAST_SHARE * self.overlap.shared(queries[:, :2])
        log_p[ample] = self.test.log_p(queries[ample], enough)
        return log_p


def choose_test(columns: Sequence[Column], name: str) -> tuple[IndependenceTest, str, list[str]]:
    """The named test, or for "auto" the one that suits; its name; and the columns that it ranked for being skewed."""
    (test, name, skewed), overlap = _by_types(columns, name), SharedRows.of(columns)
    return _OnEnoughRows(test, overlap) if len(overlap.filled) else test, name, skewed


def suited_test(columns: Sequence[Column], name: str) -> str:
    """The name of the test that the option stands for on these columns. One that cannot take them is refused."""
    categorical = [column.categorical for column in columns]
    if name in STATISTICS:
        _refuse(name, "continuous", [column for column in columns if not column.categorical])
    elif name in ("fisher-z", "rank"):
        _refuse(name, "categorical", [column for column in columns if len(column.variable.categories) > 2])
    else:
        return "g2+chi2" if all(categorical) else "mixed" if any(categorical) else "fisher-z"
    return name


def _by_types(columns: Sequence[Column], name: str) -> tuple[IndependenceTest, str, list[str]]:
    categorical, suited = np.array([column.categorical for column in columns]), suited_test(columns, name)
    if suited in STATISTICS:
        return ContingencyTest(Categories.of(columns), STATISTICS[suited]), suited, []
    if name in ("fisher-z", "rank"):
        scale = normal_scores if name == "rank" else standardised
        scaled = [column if column.categorical else replace(column, values=scale(column.values)) for column in columns]
        return PartialCorrelationTest.of(scaled), name, []
    scaled, skewed = near_normal(columns)
    linear = PartialCorrelationTest.of(scaled)
    if not categorical.any():
        return linear, suited, skewed
    counted = ContingencyTest(Categories.of([column for column in columns if column.categorical]), "g2+chi2")
    return MixedTest(linear, counted, np.where(categorical, categorical.cumsum() - 1, -1)), suited, skewed


def _refuse(name: str, kind: str, columns: Sequence[Column]) -> None:
    if columns:
        raise InputError(
            f"The {name} test cannot take the {kind} columns {listing(column.variable.name for column in columns)}. "
            "Leave --test at auto, or change their type in the variables file."
        )
