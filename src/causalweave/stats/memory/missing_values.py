"""Missing values. A test uses the rows that have all of its variables; a score needs them imputed.

Imputed values are drawn to agree with a graph, so that every family is scored on the same rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.parallel import kernel
from causalweave.stats.bitsets import bit_count, pack
from causalweave.stats.moments import embed, offsets_of
from causalweave.stats.protocols import LocalScore
from causalweave.table.table import Column

Refill: TypeAlias = Callable[[Sequence[Column], Sequence[Bools], Bools, np.random.Generator], list[Column]]
"""A function like `refill`."""

_SWEEPS = 8
_RIDGE = 1e-3


@dataclass(frozen=True)
class SharedRows:
    """`UsableRows` for tests that use every row in which none of their variables is missing."""

    rows: int
    present: Ints | None = None  # [variable, word] bitsets over the rows, if any value is missing

    @classmethod
    def of(cls, columns: Sequence[Column]) -> "SharedRows":
        has_missing = any(column.variable.missing for column in columns)
        return cls(len(columns[0].values), np.array([pack(x.present) for x in columns]) if has_missing else None)

    def shared(self, queries: Ints) -> Ints:
        if self.present is None:
            return np.full(len(queries), self.rows)
        return _count_shared(self.present, np.ascontiguousarray(queries, np.int16))


@kernel
def _count_shared(present: Ints, queries: Ints) -> Ints:
    counts, shared = np.zeros(len(queries), np.int64), np.empty(present.shape[1], np.int64)
    for item in range(len(queries)):
        shared[:] = -1
        for position in range(queries.shape[1]):
            variable = np.uint64(queries[item, position])
            for word in range(len(shared)):
                shared[word] &= present[variable, word]
        for word in range(len(shared)):
            counts[item] += bit_count(shared[word])
    return counts


@dataclass(frozen=True)
class MeanScore(LocalScore):
    """The mean of one score over several imputations of a table."""

    scores: Sequence[LocalScore]

    def extend(self, children: Ints, parents: Bools) -> Floats:
        return np.mean([score.extend(children, parents) for score in self.scores], axis=0)

    def variants(self) -> list[Self]:
        return [replace(self, scores=x) for x in zip(*(score.variants() for score in self.scores), strict=True)]

    def identified_arrows(self, dag: Bools) -> Bools:
        return self.scores[0].identified_arrows(dag)


def fill_at_random(columns: Sequence[Column], rng: np.random.Generator) -> list[Column]:
    """Replace each missing value by a random observed value of its column."""
    filled = []
    for column in columns:
        values, present = column.values.copy(), column.present
        values[~present] = rng.choice(values[present], (~present).sum())
        filled.append(replace(column, values=values))
    return filled


def refill(filled: Sequence[Column], present: Sequence[Bools], arrows: Bools, rng: np.random.Generator) -> list[Column]:
    """Gibbs sampling: redraw the imputed values, a column at a time, given the rest of their rows and the graph."""
    columns = [replace(column, values=column.values.copy()) for column in filled]
    draw = _draw_from_tables if all(column.categorical for column in columns) else _Blankets(columns)
    for _ in range(_SWEEPS):
        for index, column in enumerate(columns):
            if not present[index].all():
                column.values[~present[index]] = draw(columns, index, ~present[index], arrows, rng)
    return columns


def _draw_from_tables(
    columns: list[Column], index: int, missing: Bools, arrows: Bools, rng: np.random.Generator
) -> Ints:
    """By the conditional probability tables of the column and of its children."""
    levels = np.arange(len(columns[index].variable.categories))
    log_odds = np.zeros((missing.sum(), len(levels)))
    for child in [index, *np.flatnonzero(arrows[index])]:
        # Number the cells of the child's table, with the child as the last digit.
        cells, stride, own_stride = np.zeros(len(missing), np.int64), 1, 1
        for member in [child, *np.flatnonzero(arrows[:, child])]:
            cells += stride * columns[member].values.astype(np.int64)
            own_stride = stride if member == index else own_stride
            stride *= len(columns[member].variable.categories)
        options = cells[missing, None] + own_stride * (levels - columns[index].values[missing, None])
        size = len(columns[child].variable.categories)
        # Counting only the rows where the column was observed keeps earlier draws from confirming themselves.
        in_cell, in_stratum = _counter(cells[~missing]), _counter(cells[~missing] // size)
        log_odds += np.log((in_cell(options) + 0.1 / size) / (in_stratum(options // size) + 0.1))
    return _choose(log_odds, rng)


def _counter(keys: Ints) -> Callable[[Ints], Ints]:
    distinct, counts = np.unique(keys, return_counts=True)

    def count(wanted: Ints) -> Ints:
        position = np.minimum(np.searchsorted(distinct, wanted), len(distinct) - 1)
        return counts[position] * (distinct[position] == wanted)

    return count


class _Blankets:
    """Draws by linear regression, or linear discriminants for a category, on a column's Markov blanket.

    It keeps the products of all features up to date, so a draw reads only the rows in which the column is missing.
    """

    def __init__(self, columns: Sequence[Column]) -> None:
        self._offsets = offsets_of(columns)
        self._features = np.ones((len(columns[0].values), self._offsets[-1] + 1))  # the last is a constant
        for at, column in enumerate(columns):
            self._features[:, self._offsets[at] : self._offsets[at + 1]] = embed([column]).T
        self._products = self._features.T @ self._features

    def __call__(
        self, columns: list[Column], index: int, missing: Bools, arrows: Bools, rng: np.random.Generator
    ) -> Floats | Ints:
        column, own = columns[index], slice(*self._offsets[index : index + 2])
        blanket = arrows[:, index] | arrows[index] | arrows[:, arrows[index]].any(axis=1)
        blanket[index] = False
        terms, rows = np.flatnonzero(np.repeat(blanket, np.diff(self._offsets))), self._features[missing]
        if len(terms):
            drawn = self._regressed(column, own, terms, rows, missing, rng)
        else:
            drawn = rng.choice(column.values[~missing], len(rows))
        block, before = embed([replace(column, values=drawn)]).T, rows[:, own].copy()
        change = (block - before).T @ rows
        change[:, own] = block.T @ block - before.T @ before
        self._products[own] += change
        self._products[:, own] = self._products[own].T.copy()
        self._features[missing, own] = block
        return drawn

    def _regressed(
        self, column: Column, own: slice, terms: Ints, rows: Floats, missing: Bools, rng: np.random.Generator
    ) -> Floats | Ints:
        count, places = len(terms), np.r_[terms, own, -1]
        rows = rows[:, places]
        products = self._products[np.ix_(places, places)] - rows.T @ rows  # over the rows in which it was observed
        seen, means = products[-1, -1], products[-1, :-1] / products[-1, -1]
        scatter = products[:-1, :-1] - seen * np.outer(means, means)
        among, with_own = scatter[:count, :count] + _RIDGE * np.eye(count), scatter[:count, count:]
        wanted = rows[:, :count] - means[:count]
        if column.categorical:
            sizes = np.append(seen - products[-1, count:-1].sum(), products[-1, count:-1])
            centres = np.column_stack([-with_own.sum(axis=1), with_own]) / sizes
            slopes = np.linalg.solve((among - (centres * sizes) @ centres.T) / seen, centres)
            return _choose(wanted @ slopes - 0.5 * (centres * slopes).sum(axis=0) + np.log(sizes), rng)
        slopes, donors = np.linalg.solve(among, with_own[:, 0]), rng.choice(np.flatnonzero(~missing), len(rows))
        return column.values[donors] + (wanted + means[:count] - self._features[np.ix_(donors, terms)]) @ slopes


def _choose(log_odds: Floats, rng: np.random.Generator) -> Ints:
    return np.argmax(log_odds + rng.gumbel(size=log_odds.shape), axis=1)
