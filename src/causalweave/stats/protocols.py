"""JOINED: write a docstring."""

from collections.abc import Sequence
from typing import Protocol

from causalweave.arrays import Bools, Floats, Ints


class LocalScore(Protocol):
    """A graph's log marginal likelihood is the sum of its families' scores. Equivalent graphs tie."""

    def extend(self, children: Ints, parents: Bools) -> Floats:
        """Score a batch of families, each also with every possible further parent.

        `parents[i]` marks the parents of `children[i]`. In the result, [i, x] is the score with x added to
        them, and [i, children[i]] is the score with nothing added. Entries at the parents mean nothing.
        """

    def variants(self) -> Sequence["LocalScore"]:
        """The same score under each strength of prior that is worth trying."""


class IndependenceTest(Protocol):
    """Each test uses the rows in which all of its own variables are filled."""

    def log_p(self, queries: Ints, enough: float = 0.0) -> Floats:
        """For each row (x, y, given...), the log p-value of x ⫫ y | given, or `UNDECIDABLE`.

        After a log p-value above `enough`, the rows that follow with the same x and y may be `SKIPPED`.
        """


UNDECIDABLE = 1.0
"""In place of a log p-value, which is never positive: the rows cannot tell."""
SKIPPED = 2.0
"""Likewise: the test was not run, because an earlier one had separated the pair."""


class UsableRows(Protocol):
    def shared(self, queries: Ints) -> Ints:
        """For each query, the rows that a test of its variables can use."""
