"""The score for categorical tables: a quotient of Dirichlet marginal likelihoods.

A family's score is the evidence of the table of child and parents, less that of the parents' table. Each cell of a
table with q cells has the prior count `strength / q ** DECAY`. DECAY = 1 is BDeu (Heckerman, Geiger and Chickering,
1995), whose prior grows so thin in large tables that it rewards needless parents; DECAY = 0 is Suzuki's (2017)
quotient score. Equivalent graphs tie at any value.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.parallel import in_slices, inlined, kernel
from causalweave.stats.counts import RowCounts, group_rows, tally_cell

DECAY = 2 / 3
STRENGTHS = (0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0)
_TABULATED = 24
"""Counts below this are looked up; from here on Stirling's series is good to 1e-10."""


@dataclass(frozen=True)
class Dirichlet:
    """See `LocalScore`."""

    counts: RowCounts
    strength: float = 2.0
    decay: float = DECAY

    def extend(self, children: Ints, parents: Bools) -> Floats:
        scores = np.zeros(parents.shape)
        sizes, size_of = np.unique(np.append(self.counts.levels, 1), return_inverse=True)

        def fill(part: slice) -> None:
            _extend(self.counts, sizes, size_of, self.strength, self.decay, children[part], parents[part], scores[part])

        in_slices(fill, len(children))
        return scores

    def variants(self) -> list["Dirichlet"]:
        """Near-deterministic tables suit a weak prior, and noisy ones a strong one."""
        return [replace(self, strength=strength) for strength in STRENGTHS]


@kernel
def _rising_table(cells: float, sizes: Ints, strength: float, decay: float) -> Floats:
    """Per size s, with a the prior count in cells * s cells: log Γ(n + a) - log Γ(a) for small n, a and log Γ(a)."""
    table = np.zeros((len(sizes), _TABULATED + 2))
    for row in range(len(sizes)):
        prior = strength / (cells * sizes[row]) ** decay
        for count in range(1, _TABULATED):
            table[row, count] = table[row, count - 1] + math.log(prior + (count - 1))
        table[row, _TABULATED] = prior
        table[row, _TABULATED + 1] = math.lgamma(prior)
    return table


@inlined
def _log_rising(table: Floats, row: np.uint64, count: np.uint64) -> float:
    if count < _TABULATED:
        return table[row, count]
    z = count + table[row, _TABULATED]
    inverse = 1.0 / z
    series = inverse * (1.0 / 12.0 - inverse * inverse / 360.0)
    return (z - 0.5) * math.log(z) - z + 0.9189385332046728 + series - table[row, _TABULATED + 1]


@inlined
def _add_cell(table: Floats, size_of: Ints, offsets: Ints, tally: Ints, size: int, sums: Floats) -> None:
    """Add one cell's terms: split by each column's categories, and in the last place unsplit."""
    sums[-1] += _log_rising(table, np.uint64(size_of[-1]), np.uint64(size))
    for column in range(len(offsets) - 1):
        total = 0.0
        for slot in range(np.uint64(offsets[column]), np.uint64(offsets[column + 1])):
            total += _log_rising(table, np.uint64(size_of[column]), np.uint64(tally[slot]))
        sums[column] += total


@kernel
def _normaliser(table: Floats, cells: float, sizes: Ints, rows: int) -> Floats:
    """Per size, log Γ(rows + A) - log Γ(A), where A is the whole table's prior count."""
    terms = np.empty(len(sizes))
    for row in range(len(sizes)):
        prior = table[row, _TABULATED] * cells * sizes[row]
        # Far beyond the rows the two log-gammas would cancel to noise.
        huge = prior > 1e6 * rows
        terms[row] = rows * math.log(prior + rows / 2) if huge else math.lgamma(rows + prior) - math.lgamma(prior)
    return terms


@kernel
def _extend(
    counts: RowCounts,
    sizes: Ints,
    size_of: Ints,
    strength: float,
    decay: float,
    children: Ints,
    parents: Bools,
    out: Floats,
) -> None:
    """One pass over the rows scores a family with each further parent."""
    offsets = counts.offsets
    in_cell, in_stratum = np.zeros(offsets[-1], np.int64), np.zeros(offsets[-1], np.int64)
    for item, child in enumerate(children):
        given_columns, levels, strata, total = parents[item], counts.levels[child], 1.0, 0
        for column in range(parents.shape[1]):
            strata *= counts.levels[column] if given_columns[column] else 1
        joint_table = _rising_table(strata * levels, sizes, strength, decay)
        given_table = _rising_table(strata, sizes, strength, decay)
        joint, given = np.zeros(len(size_of)), np.zeros(len(size_of))
        rows, starts = group_rows(counts, given_columns, child)
        for first in range(0, len(starts) - 1, levels):
            stratum_size = 0
            for cell in range(first, first + levels):
                if starts[cell] < starts[cell + 1]:
                    size = tally_cell(counts, given_columns, child, rows[starts[cell] : starts[cell + 1]], in_cell)
                    _add_cell(joint_table, size_of, offsets, in_cell, size, joint)
                    for slot in range(len(in_cell)):
                        in_stratum[slot] += in_cell[slot]
                    stratum_size += size
            if stratum_size:
                _add_cell(given_table, size_of, offsets, in_stratum, stratum_size, given)
                in_stratum[:] = 0
                total += stratum_size
        joint_norm = _normaliser(joint_table, strata * levels, sizes, total)
        given_norm = _normaliser(given_table, strata, sizes, total)
        for column in range(parents.shape[1]):
            at = -1 if column == child else column
            out[item, column] = joint[at] - joint_norm[size_of[at]] - given[at] + given_norm[size_of[at]]
