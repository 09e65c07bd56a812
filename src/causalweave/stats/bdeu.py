"""The BDeu score for categorical tables (Heckerman, Geiger and Chickering, 1995)."""

import math

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.parallel import in_slices, inlined, kernel
from causalweave.stats.counts import RowCounts, count_levels, group_rows

_TABULATED = 24
"""Counts below this are looked up; from here on Stirling's series is good to 1e-10."""


class BDeu:
    """Log marginal likelihood of a child's column given its parents', under a flat Dirichlet prior."""

    def __init__(self, counts: RowCounts, prior_rows: float) -> None:
        self._counts = counts
        self._prior_rows = prior_rows
        self._sizes, self._size_of = np.unique(counts.levels, return_inverse=True)

    def extend(self, children: Ints, parents: Bools) -> Floats:
        """See `LocalScore.extend`."""
        scores = np.zeros(parents.shape)

        def fill(part: slice) -> None:
            for child, members, out in zip(children[part], parents[part], scores[part], strict=True):
                _extend(self._counts, self._sizes, self._size_of, self._prior_rows, child, members, out)

        in_slices(fill, len(children))
        return scores


@kernel
def _rising_table(prior: float, sizes: Ints) -> Floats:
    """For each size s, with a = prior / s: log Γ(n + a) - log Γ(a) for small n, then a and log Γ(a)."""
    table = np.zeros((len(sizes), _TABULATED + 2))
    for row in range(len(sizes)):
        share = prior / sizes[row]
        for count in range(1, _TABULATED):
            table[row, count] = table[row, count - 1] + math.log(share + (count - 1))
        table[row, _TABULATED] = share
        table[row, _TABULATED + 1] = math.lgamma(share)
    return table


@inlined
def _log_rising(table: Floats, row: int, count: int) -> float:
    if count < _TABULATED:
        return table[row, count]
    z = count + table[row, _TABULATED]
    inverse = 1.0 / z
    series = inverse * (1.0 / 12.0 - inverse * inverse / 360.0)
    return (z - 0.5) * math.log(z) - z + 0.9189385332046728 + series - table[row, _TABULATED + 1]


@kernel
def _add_terms(table: Floats, size_of: Ints, offsets: Ints, tally: Ints, sign: float, out: Floats) -> None:
    for column in range(len(out)):
        total = 0.0
        for slot in range(offsets[column], offsets[column + 1]):
            total += _log_rising(table, size_of[column], tally[slot])
        out[column] += sign * total


@kernel
def _extend(
    counts: RowCounts, sizes: Ints, size_of: Ints, prior_rows: float, child: int, parents: Bools, out: Floats
) -> None:
    """One pass over the rows scores the family with each further parent."""
    prior, child_levels = prior_rows, counts.levels[child]
    for column in range(len(parents)):
        if parents[column]:
            prior /= counts.levels[column]
    stratum_table, cell_table = _rising_table(prior, sizes), _rising_table(prior / child_levels, sizes)
    rows, starts = group_rows(counts, parents, child)
    in_cell, in_stratum = np.zeros(counts.offsets[-1], np.int64), np.zeros(counts.offsets[-1], np.int64)
    unextended = 0.0
    for first in range(0, len(starts) - 1, child_levels):
        stratum_size = 0
        for cell in range(first, first + child_levels):
            if starts[cell] < starts[cell + 1]:
                size = count_levels(counts, rows[starts[cell] : starts[cell + 1]], in_cell)
                _add_terms(cell_table, size_of, counts.offsets, in_cell, 1.0, out)
                for slot in range(len(in_cell)):
                    in_stratum[slot] += in_cell[slot]
                unextended += math.lgamma(size + prior / child_levels) - math.lgamma(prior / child_levels)
                stratum_size += size
        if stratum_size:
            _add_terms(stratum_table, size_of, counts.offsets, in_stratum, -1.0, out)
            unextended -= math.lgamma(stratum_size + prior) - math.lgamma(prior)
            in_stratum[:] = 0
    out[child] = unextended
