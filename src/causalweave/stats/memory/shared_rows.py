"""How many rows a test of independence can use where cells are empty."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Ints
from causalweave.parallel import kernel
from causalweave.stats.bitsets import bit_count, pack
from causalweave.table.table import Column


class SharedRows(NamedTuple):
    rows: int
    filled: Ints  # [variable, word] bitsets over the rows; empty for a table with no empty cell

    @classmethod
    def of(cls, columns: Sequence[Column]) -> "SharedRows":
        gapped = any(column.variable.missing for column in columns)
        filled = np.array([pack(column.present) for column in columns]) if gapped else np.empty((0, 0), np.int64)
        return cls(len(columns[0].values), filled)

    def shared(self, queries: Ints) -> Ints:
        """For each query, the rows in which all of its variables are filled."""
        if not len(self.filled):
            return np.full(len(queries), self.rows)
        return _count(self.filled, np.ascontiguousarray(queries, np.int16))


@kernel
def _count(filled: Ints, queries: Ints) -> Ints:
    counts, shared = np.zeros(len(queries), np.int64), np.empty(filled.shape[1], np.int64)
    for item in range(len(queries)):
        shared[:] = -1
        for position in range(queries.shape[1]):
            variable = np.uint64(queries[item, position])
            for word in range(len(shared)):
                shared[word] &= filled[variable, word]
        for word in range(len(shared)):
            counts[item] += bit_count(shared[word])
    return counts
