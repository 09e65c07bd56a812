"""Running many tests of independence, correcting them for multiple testing, and sizing what they find."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from causalweave.arrays import Floats, Ints


def run_queries(run: Callable[[Ints], Floats | Ints], queries: Sequence[Sequence[int]]) -> Floats:
    """Run queries of any lengths through a function that takes those of one length."""
    by_length, found = defaultdict(list), np.empty(len(queries))
    for position, query in enumerate(queries):
        by_length[len(query)].append(position)
    for positions in by_length.values():
        found[positions] = run(np.array([queries[position] for position in positions], np.int16))
    return found


def holm(log_p: Floats) -> Floats:
    """Holm's (1979) adjusted log p-values. They hold however the tests depend on each other."""
    order, adjusted = np.argsort(log_p), np.empty(len(log_p))
    adjusted[order] = np.maximum.accumulate(log_p[order] + np.log(np.arange(len(log_p), 0, -1)))
    return np.minimum(adjusted, 0)


def effect_size(log_p: float, rows: int, given: int) -> float:
    """The size of the partial correlation to which Fisher's z would give this p-value on as many rows."""
    from scipy.special import ndtri_exp

    return math.tanh(-ndtri_exp(log_p - math.log(2)) / math.sqrt(max(rows - given - 3, 1)))
