"""How every method treats a column that is a copy of another, or an exact sum of others."""

from typing import NamedTuple

import numpy as np

from causalweave.arrays import Bools
from causalweave.errors import listing
from causalweave.notices import Notice
from causalweave.stats.protocols import Statistics


class Copies(NamedTuple):
    barred: Bools
    """The pairs that may not be joined."""
    warnings: list[str]
    testable: Statistics
    """Each copy is replaced by its original. Given a rounded copy, a test would separate the original from all."""


def bar_copies(statistics: Statistics) -> Copies:
    """A rescaled copy is the same quantity, so it may join only its original. Equal categories may be two things."""
    columns, names = statistics.columns, [column.variable.name for column in statistics.columns]
    barred, originals = np.zeros((len(columns), len(columns)), np.bool_), {}
    warnings: list[str] = []
    for column, terms in sorted(statistics.redundant.items()):
        if len(terms) == 1 and columns[column].categorical and columns[terms[0]].categorical:
            finding = (
                f"matches {names[terms[0]]!r} in every row. Both were kept, and the data cannot tell whose their "
                "other edges are. If they are the same thing, ignore one."
            )
        elif len(terms) == 1:
            barred[column] |= np.arange(len(columns)) != terms[0]
            originals[column] = terms[0]
            finding = f"is a rescaled copy of {names[terms[0]]!r}, so it was joined to that column alone."
        else:
            finding = (
                f"is an exact weighted sum of {listing(names[term] for term in terms)}. "
                "All were kept, but their edges may show arithmetic and not cause: consider ignoring one."
            )
        warnings.append(Notice(f"Column {names[column]!r} {finding}", "redundant", [names[column]]))
    return Copies(barred | barred.T, warnings, statistics.with_originals(originals))
