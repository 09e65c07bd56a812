"""Which count tables a categorical study keeps: those that a change of one edge to a likely graph would need."""

from collections.abc import Iterable
from itertools import combinations
from typing import TypeAlias

import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.errors import InputError
from causalweave.stats.online.count_tables import CountTables, as_members
from causalweave.stats.online.score_and_test import MOST_CELLS, OnlineDirichlet
from causalweave.stats.protocols import LocalScore

LikelyFamilies: TypeAlias = tuple[Ints, Bools]
"""Children, and for each a row that marks its parents."""

CELLS_PER_VARIABLE = 100_000
"""Past this many cells for each variable, the tables that have gone unwanted for longest are dropped."""
PATIENCE = 10
"""A table is also dropped once it has not been wanted for this many batches."""
_ALL_TRIPLES_UP_TO = 40
_FURTHER_PARENTS = 40
_LARGEST_REQUIRED = 2**22


def standing_sets(tables: CountTables) -> Iterable[Ints]:
    """Every pair and, among few variables, every triple."""
    count = len(tables.levels)
    yield np.argwhere(np.triu(np.ones((count, count), np.bool_), 1))
    if 3 <= count <= _ALL_TRIPLES_UP_TO:
        triples = np.array(list(combinations(range(count), 3)))
        yield triples[tables.cells(triples) <= MOST_CELLS / 16]


def required_sets(tables: CountTables, required: Bools, variables: Ints, names: list[str]) -> Ints:
    """Each variable with the parents that the knowledge gives it."""
    sets = _members(required.T | np.eye(len(required), dtype=np.bool_), variables)
    if len(large := np.flatnonzero(tables.cells(sets) > _LARGEST_REQUIRED)):
        raise InputError(
            f"The knowledge requires so many parents of {names[large[0]]!r} that a study cannot count their table. "
            "Require fewer."
        )
    return sets


def likely_sets(tables: CountTables, likely: LikelyFamilies, score: LocalScore, variables: Ints) -> Ints:
    """The likely families, each also with its most promising further parents.

    A further parent is promising if it raises the latest batch's `score`, or if the whole study links it to the child.
    """
    (children, parents), count = likely, len(variables)
    affinity = OnlineDirichlet.of(tables, variables).extend(np.arange(count), np.zeros((count, count), np.bool_))
    own = np.arange(len(children)), children
    family = parents.copy()
    family[own] = True
    gains = (np.where(family, -np.inf, x) for x in (score.extend(children, parents), affinity[children]))
    rank = np.minimum(*(np.argsort(np.argsort(-gain, kind="stable")) for gain in gains))
    chosen = np.argsort(rank + family * count, kind="stable")[:, :_FURTHER_PARENTS]
    base = _members(family, variables)
    row, place = np.nonzero(~np.take_along_axis(family, chosen, axis=1))
    larger = np.column_stack([base[row], variables[chosen[row, place]]])
    sets = np.concatenate([as_members(base, larger.shape[1]), larger])
    cells = tables.cells(sets)
    by_size = np.argsort(cells, kind="stable")
    affordable = cells[by_size].cumsum() <= CELLS_PER_VARIABLE * len(tables.levels) / 3
    return sets[by_size[affordable & (cells[by_size] <= MOST_CELLS)]]


def _members(sets: Bools, variables: Ints) -> Ints:
    return as_members(np.where(sets, variables, -1))[:, : sets.sum(axis=1).max()]
