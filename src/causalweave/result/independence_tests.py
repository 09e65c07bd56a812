"""A result's record of the conditional independence tests that were run."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.errors import listing
from causalweave.stats.protocols import UsableRows

_OUTCOMES: tuple[Literal["dependent"], Literal["independent"]] = ("dependent", "independent")


@dataclass(frozen=True)
class PairTest:
    """The test that separated a pair or, where none did, the one that came nearest."""

    a: str
    b: str
    outcome: Literal["independent", "dependent", "undecidable"]
    given: tuple[str, ...]
    p_value: float | None
    rows: int
    """The number of rows with no missing value in a, b or `given`."""

    def __str__(self) -> str:
        if self.p_value is None:
            return f"The {self.rows:,} rows that hold both cannot tell whether they are linked."
        test = f"given {listing(self.given) or 'nothing'} (p = {self.p_value:.3g}, {self.rows:,} rows)"
        if self.outcome == "independent":
            return f"They test as independent {test}."
        return f"No test found them independent. The nearest was {test}."


@dataclass(frozen=True)
class IndependenceTests:
    """The tests of one search."""

    test: str
    alpha: float
    count: int
    limits_hit: tuple[tuple[str, str], ...]
    """Each (limit, phase) that left a conditioning set untried."""
    conflicts: tuple[tuple[str, ...], ...]
    """Pairs whose edge was left open because the tests contradict each other."""
    ambiguous: tuple[tuple[str, ...], ...]
    """Triples whose middle may or may not be a collider."""
    pairs: Mapping[tuple[str, str], PairTest]
    """One test for each pair, keyed by the two names in sorted order."""


class PairTests(Mapping[tuple[str, str], PairTest]):
    """A search's arrays, turned into `PairTest`s only on demand, since a wide table has a million pairs."""

    def __init__(
        self, names: Sequence[str], listed: Bools, separated: Bools, log_p: Floats, given: Ints, overlap: UsableRows
    ) -> None:
        """The names are sorted, and the arrays are read at [a, b] with a < b."""
        self._names, self._index = names, {name: at for at, name in enumerate(names)}
        self._listed, self._separated, self._log_p, self._given = np.triu(listed, 1), separated, log_p, given
        self._overlap = overlap

    def __len__(self) -> int:
        return int(self._listed.sum())

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return ((self._names[a], self._names[b]) for a, b in np.argwhere(self._listed).tolist())

    def stored(self) -> list[dict[str, Any]]:
        """Every test's fields as JSON values, without making its record."""
        pairs, names = np.argwhere(self._listed), np.array(self._names, object)
        log_p, separated = self._log_p[self._listed], self._separated[self._listed]
        members = np.sort(self._given[self._listed], axis=1)
        sizes = (members >= 0).sum(axis=1)
        rows, given = np.empty(len(pairs), np.int64), [list[str]()] * len(pairs)
        for size in np.unique(sizes).tolist():
            own = np.flatnonzero(sizes == size)
            sets = members[own, members.shape[1] - size :]
            rows[own] = self._overlap.shared(np.hstack([pairs[own], sets]))
            for at, named in zip(own.tolist(), names[sets].tolist(), strict=True):
                given[at] = named
        fields = *names[pairs.T].tolist(), separated.tolist(), given, log_p.tolist(), rows.tolist()
        return [
            {"a": a, "b": b, "outcome": "undecidable", "given": [], "p_value": None, "rows": shared}
            if log > 0
            else {"a": a, "b": b, "outcome": _OUTCOMES[apart], "given": held, "p_value": _p_value(log), "rows": shared}
            for a, b, apart, held, log, shared in zip(*fields, strict=True)
        ]

    def __getitem__(self, pair: tuple[str, str]) -> PairTest:
        at = self._index[pair[0]], self._index[pair[1]]
        if not self._listed[at]:
            raise KeyError(pair)
        members = sorted(member for member in self._given[at].tolist() if member >= 0)
        rows = int(self._overlap.shared(np.array([[*at, *members]]))[0])
        if self._log_p[at] > 0:
            return PairTest(*pair, "undecidable", (), None, rows)
        given = tuple(self._names[member] for member in members)
        return PairTest(*pair, _OUTCOMES[int(self._separated[at])], given, _p_value(self._log_p[at]), rows)


def _p_value(log_p: float) -> float:
    return float(f"{math.exp(log_p):.6g}")
