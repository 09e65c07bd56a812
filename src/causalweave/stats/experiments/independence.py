"""A test of independence within conditions, which holds however the mechanisms differ between them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.stats.independence.chi_square import log_chi_square_tail
from causalweave.stats.independence.choice import choose_test
from causalweave.stats.memory.statistics import MemoryStatistics
from causalweave.stats.protocols import UNDECIDABLE, IndependenceTest
from causalweave.table.rows import take_rows
from causalweave.table.table import Column, Variable

_FEWEST_ROWS = 50
"""Smaller conditions are tested together, given the condition. One by one they would have little power."""


@dataclass(frozen=True)
class _Stratum:
    test: IndependenceTest
    numbers: Ints  # [variable] its number in `test`, or -1 if it does not vary here
    empty: Bools  # [variable] whether it has no value here
    always: tuple[int, ...]  # what every query is given

    def log_p(self, queries: Ints, enough: float = 0.0) -> Floats:
        """A given variable that is constant here is in effect given, and is left out."""
        log_p, own = np.full(len(queries), UNDECIDABLE), self.numbers[queries]
        widths = (own >= 0).sum(axis=1) * ((own[:, :2] >= 0).all(axis=1) & ~self.empty[queries].any(axis=1))
        for width in np.unique(widths[widths > 0]).tolist():
            chosen = own[widths == width]
            always = np.tile(np.array(self.always, np.int64), (len(chosen), 1))
            asked = np.hstack([chosen[chosen >= 0].reshape(-1, width), always])
            log_p[widths == width] = self.test.log_p(asked.astype(queries.dtype))
        return log_p


def contrast_test(columns: Sequence[Column], here: Bools, there: Bools) -> IndependenceTest:
    """A test on two sets of rows, in which one further variable says which set a row is in."""
    rows, side = here | there, Column(Variable("", "categorical", categories=("there", "here")), here.astype(np.int16))
    taken = [take_rows(column, rows) for column in (*columns, side)]
    kept, empty = np.array([x.varies for x in taken]), np.array([not x.present.any() for x in taken])
    test = choose_test(MemoryStatistics([taken[at] for at in np.flatnonzero(kept)], transformed=True), "auto").test
    return _Stratum(test, np.where(kept, kept.cumsum() - 1, -1), empty, ())


@dataclass(frozen=True)
class WithinConditions:
    """An ordinary test in each condition, with the p-values combined by Fisher's method."""

    strata: Sequence[_Stratum]

    @classmethod
    def of(
        cls,
        columns: Sequence[Column],
        conditions: Ints,
        test: Callable[[MemoryStatistics], IndependenceTest],
        counts: bool,
    ) -> "WithinConditions":
        """The columns are transformed already. A test on `counts` is for the categorical ones."""
        sizes, strata = np.bincount(conditions), []
        groups = np.where(sizes < _FEWEST_ROWS, -1, np.arange(len(sizes)))[conditions]
        labelled = Column(Variable("", "categorical", categories=tuple(map(str, range(len(sizes))))), conditions)
        for group in np.unique(groups):
            taken = [take_rows(column, groups == group) for column in (*columns, labelled)]
            kept = np.array([column.varies and (column.categorical or not counts) for column in taken])
            if kept[:-1].sum() > 1:
                statistics = MemoryStatistics([taken[at] for at in np.flatnonzero(kept)], transformed=True)
                numbers, empty = np.where(kept, kept.cumsum() - 1, -1), np.array([not x.present.any() for x in taken])
                strata.append(_Stratum(test(statistics), numbers, empty, (int(numbers[-1]),) * bool(kept[-1])))
        return cls(strata)

    def log_p(self, queries: Ints, enough: float = 0.0) -> Floats:
        each = np.array([np.full(len(queries), UNDECIDABLE), *(stratum.log_p(queries) for stratum in self.strata)])
        totals, decided = -2 * each.clip(None, 0).sum(axis=0), (each <= 0).sum(axis=0)
        pairs = zip(totals.tolist(), decided.tolist(), strict=True)
        return np.array([min(log_chi_square_tail(x, 2 * count), 0.0) if count else UNDECIDABLE for x, count in pairs])
