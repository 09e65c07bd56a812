"""A result's implied independences, tested on a table."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Floats
from causalweave.graph.implied import Separator
from causalweave.graph.marks import NONE, marks_of
from causalweave.methods.result import Result
from causalweave.stats.independence import IndependenceTest
from causalweave.stats.overlap import Overlap
from causalweave.stats.tails import UNDECIDABLE
from causalweave.stats.verdicts import cautious_test, for_each
from causalweave.table.table import Column

_ROWS_PER_CELL = 5
"""A table of counts with fewer rows than this for each cell has little power, so its test is given fewer variables."""


class Statement(NamedTuple):
    """That a and b are independent, given these."""

    a: str
    b: str
    given: tuple[str, ...]


@dataclass(frozen=True)
class Sample:
    """The table that statements are tested on."""

    columns: Sequence[Column]
    """Those that vary."""
    constant: frozenset[str]
    """Those with one value, which are as good as given in every test."""
    test: IndependenceTest
    test_name: str

    @classmethod
    def of(cls, columns: Sequence[Column], test: str) -> "Sample":
        varying = [column for column in columns if column.varies]
        fixed = (column for column in columns if not column.varies and not column.variable.missing)
        return cls(varying, frozenset(column.variable.name for column in fixed), *cautious_test(varying, test))

    @cached_property
    def _at(self) -> Mapping[str, int]:
        return {column.variable.name: position for position, column in enumerate(self.columns)}

    def log_p(self, statements: Sequence[Statement]) -> Floats:
        queries, log_p = list(map(self._query, statements)), np.full(len(statements), UNDECIDABLE)
        log_p[[bool(query) for query in queries]] = for_each(self.test.log_p, list(filter(None, queries)))
        return log_p

    def used(self, statements: Sequence[Statement]) -> list[int]:
        """The rows behind each of these decidable tests."""
        return for_each(Overlap.of(self.columns).shared, list(map(self._query, statements))).astype(int).tolist()

    def crowded(self, statement: Statement) -> bool:
        cells = math.prod(len(self.columns[at].variable.categories) for at in self._query(statement))
        return cells * _ROWS_PER_CELL > len(self.columns[0].values)

    def _query(self, statement: Statement) -> list[int]:
        """Empty where a column has nothing to test."""
        names = [statement.a, statement.b, *(name for name in statement.given if name not in self.constant)]
        return [self._at[name] for name in names] if all(name in self._at for name in names) else []


class Tested(NamedTuple):
    statements: list[Statement]
    log_p: Floats
    unsettled: list[tuple[str, str]]
    """The pairs with no edge and no statement."""


def try_implications(result: Result, names: list[str], sample: Sample) -> Tested:
    """One statement for each pair of these variables with no edge. The others have no edges."""
    every = sorted(result.graph.nodes)
    at, marks = {name: position for position, name in enumerate(every)}, marks_of(result.graph, every)
    separator = Separator.of(marks, result.dag is None, ((at[a], at[b]) for a, b in _unsettled_edges(result)))
    pairs = [(a, b) for a, b in combinations(sorted(at[name] for name in names), 2) if marks[a, b] == NONE]
    sets = {pair: given for pair in pairs if (given := separator.nearest(*pair)) is not None}

    def stated(a: int, b: int, given: frozenset[int]) -> Statement:
        return Statement(every[a], every[b], tuple(every[x] for x in sorted(given)))

    statements = [stated(*pair, given) for pair, given in sets.items()]
    roomy = np.array([not sample.crowded(statement) for statement in statements], np.bool_)
    log_p = np.full(len(statements), UNDECIDABLE)
    log_p[roomy] = sample.log_p([statements[x] for x in np.flatnonzero(roomy)])
    again, listed = np.flatnonzero(log_p == UNDECIDABLE), list(sets)
    for position in again:
        pair = listed[position]
        statements[position] = stated(*pair, separator.minimal(*pair, sets[pair]))
    log_p[again] = sample.log_p([statements[x] for x in again])
    return Tested(statements, log_p, [(every[a], every[b]) for a, b in pairs if (a, b) not in sets])


def _unsettled_edges(result: Result) -> Iterator[tuple[str, str]]:
    """Those that the method left open for want of agreement, or that meet in a collider of its best guess."""
    graph = result.graph
    triples = [*(result.tests.ambiguous if result.tests else ())]
    for b in graph.nodes:
        parents = [cause for cause, effect in result.dag or () if effect == b]
        triples += [(a, b, c) for a, c in combinations(parents, 2) if not graph.edge(a, c)]
    yield from ((end, b) for a, b, c in triples for end in (a, c))
    yield from ((a, b) for a, b in (result.tests.conflicts if result.tests else ()))
