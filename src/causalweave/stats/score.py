"""What the search needs from a table: a score for each family."""

from collections.abc import Sequence
from typing import Protocol

from causalweave.arrays import Bools, Floats, Ints
from causalweave.stats.bdeu import BDeu
from causalweave.stats.bge import BGe
from causalweave.stats.counts import count_rows
from causalweave.stats.moments import summarise
from causalweave.table.table import Column


class LocalScore(Protocol):
    """A graph's log marginal likelihood is the sum of its families' scores. Equivalent graphs tie."""

    def extend(self, children: Ints, parents: Bools) -> Floats:
        """Score a batch of families, each also with every possible further parent.

        `parents[i]` marks the parents of `children[i]`. In the result, [i, x] is the score with x added to
        them, and [i, children[i]] is the score with nothing added. Entries at the parents mean nothing.
        """


def score_for(columns: Sequence[Column]) -> LocalScore:
    """The score that suits these complete columns."""
    if all(column.categorical for column in columns):
        return BDeu(count_rows([column.values for column in columns]), 1.0)
    return BGe(summarise(columns))
