"""Which count tables a categorical study keeps: those that a change of one edge to a likely graph would need."""

from collections.abc import Iterable
from itertools import combinations

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.errors import InputError
from causalweave.search.score.posterior import Posterior
from causalweave.stats.bitsets import unpack
from causalweave.stats.online.count_tables import CountTables, as_members
from causalweave.stats.online.score_and_test import MOST_CELLS
from causalweave.stats.protocols import LocalScore

CELLS_PER_VARIABLE = 100_000
"""Past this, the tables that have gone unwanted for longest are dropped."""
PATIENCE = 10
"""And so is any that has not been wanted for this many batches."""
_ALL_TRIPLES_UP_TO = 40
_LIKELY = 0.03
"""A family in this share of the graphs drawn is likely."""
_MOST_FAMILIES = 8
"""Likely ones of each child."""
_FURTHER_PARENTS = 40
_LARGEST_REQUIRED = 2**22


def standing_sets(tallies: CountTables) -> Iterable[Ints]:
    """Every pair and, among few variables, every triple."""
    count = len(tallies.levels)
    yield np.argwhere(np.triu(np.ones((count, count), np.bool_), 1))
    if 3 <= count <= _ALL_TRIPLES_UP_TO:
        triples = np.array(list(combinations(range(count), 3)))
        yield triples[tallies.cells(triples) <= MOST_CELLS / 16]


def required_sets(tallies: CountTables, required: Bools, variables: Ints, names: list[str]) -> Ints:
    """Each variable with the parents that the knowledge gives it."""
    sets = _members(required.T | np.eye(len(required), dtype=np.bool_), variables)
    if len(large := np.flatnonzero(tallies.cells(sets) > _LARGEST_REQUIRED)):
        raise InputError(
            f"The knowledge requires so many parents of {names[large[0]]!r} that a study cannot count their table. "
            "Require fewer."
        )
    return sets


def likely_sets(
    tallies: CountTables, posteriors: Iterable[Posterior], score: LocalScore, variables: Ints, affinity: Floats
) -> Ints:
    """The likely families, each also with its most promising further parents.

    Promise is judged both by `score` and by `affinity`, which holds a strength for each pair.
    """
    children, parents = _likely_families(posteriors)
    own = np.arange(len(children)), children
    family = parents.copy()
    family[own] = True
    gains = (np.where(family, -np.inf, x) for x in (score.extend(children, parents), affinity[children]))
    rank = np.minimum(*(np.argsort(np.argsort(-gain, kind="stable")) for gain in gains))
    chosen = np.argsort(rank + family * len(affinity), kind="stable")[:, :_FURTHER_PARENTS]
    base = _members(family, variables)
    row, place = np.nonzero(~np.take_along_axis(family, chosen, axis=1))
    larger = np.column_stack([base[row], variables[chosen[row, place]]])
    sets = np.concatenate([as_members(base, larger.shape[1]), larger])
    cells = tallies.cells(sets)
    by_size = np.argsort(cells, kind="stable")
    affordable = cells[by_size].cumsum() <= CELLS_PER_VARIABLE * len(tallies.levels) / 3
    return sets[by_size[affordable & (cells[by_size] <= MOST_CELLS)]]


def _likely_families(posteriors: Iterable[Posterior]) -> tuple[Ints, Bools]:
    found = []
    for posterior in posteriors:
        for child, drawn in enumerate(posterior.graphs.T):
            families, times = np.unique(drawn, return_counts=True)
            commonest = np.argsort(-times, kind="stable")[:_MOST_FAMILIES]
            likely = families[commonest[times[commonest] >= min(_LIKELY * len(drawn), times.max())]]
            found += [(child, *words) for words in posterior.families.parents[likely].tolist()]
        count = posterior.graphs.shape[1]
    distinct = np.unique(np.array(found), axis=0)
    return distinct[:, 0].copy(), unpack(np.ascontiguousarray(distinct[:, 1:]), count)


def _members(sets: Bools, variables: Ints) -> Ints:
    return as_members(np.where(sets, variables, -1))[:, : sets.sum(axis=1).max()]
