"""What every method does about columns that are arithmetic on others."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Bools
from causalweave.errors import listing
from causalweave.stats.chunked.statistics import ChunkedStatistics
from causalweave.stats.memory.redundancy import redundant_columns
from causalweave.table.table import Column


class Copies(NamedTuple):
    barred: Bools
    """The pairs that may not be joined."""
    warnings: list[str]
    testable: Sequence[Column]
    """Each copy is replaced by its original. Given a rounded one, a test would part the original from everything."""


def bar_copies(columns: Sequence[Column]) -> Copies:
    """A rescaled copy is the same quantity, so it may join only its original. Equal categories may be two things."""
    names = [column.variable.name for column in columns]
    barred, warnings, testable = np.zeros((len(columns), len(columns)), np.bool_), [], list(columns)
    redundant = columns.redundant if isinstance(columns, ChunkedStatistics) else redundant_columns(columns)
    for column, terms in sorted(redundant.items()):
        if len(terms) == 1 and columns[column].categorical and columns[terms[0]].categorical:
            warnings.append(
                f"Column {names[column]!r} matches {names[terms[0]]!r} in every row. Both were kept, and the data "
                "cannot tell whose their other edges are. If they are the same thing, ignore one."
            )
        elif len(terms) == 1:
            barred[column] |= np.arange(len(columns)) != terms[0]
            original = columns[terms[0]]
            testable[column] = Column(replace(original.variable, name=names[column]), original.values)
            warnings.append(
                f"Column {names[column]!r} is a rescaled copy of {names[terms[0]]!r}, "
                "so it was joined to that column alone."
            )
        else:
            warnings.append(
                f"Column {names[column]!r} is an exact weighted sum of {listing(names[term] for term in terms)}. "
                "All were kept, but their edges may show arithmetic and not cause: consider ignoring one."
            )
    # Summaries put the originals in by themselves.
    return Copies(barred | barred.T, warnings, columns if isinstance(columns, ChunkedStatistics) else testable)
