"""Batches of rows from a network, each with a selection bias of its own."""

import math

import numpy as np
import pandas as pd

from causalweave.arrays import Floats
from causalweave.bench.networks import Network
from causalweave.errors import InputError

TILTED = 3
"""The variables on which a batch's selection depends."""
CANDIDATES = 20
"""Rows drawn for each one kept."""


def draw_batches(network: Network, batches: int, rows: int, seed: int, bias: float = 0.0) -> list[pd.DataFrame]:
    """Independent batches of exactly `rows` rows. Asking for more leaves the earlier ones as they are."""
    if not 0 <= bias < math.inf:
        raise InputError(f"bias must be a number from 0 up, such as 1, not {bias!r}.")
    return [_batch(network, rows, bias, np.random.default_rng([seed, number])) for number in range(batches)]


def _batch(network: Network, rows: int, bias: float, rng: np.random.Generator) -> pd.DataFrame:
    """Candidates are kept without replacement, with the weight exp(-bias * their distance from random values)."""
    candidates = network.sample(rows * (CANDIDATES if bias else 1), int(rng.integers(2**63)))
    if not bias:
        return candidates
    distance = sum(_distance(candidates[name], rng) for name in rng.permutation(list(candidates))[:TILTED])
    keys = bias * distance - rng.gumbel(size=len(candidates))
    return candidates.iloc[np.sort(np.argsort(keys)[:rows])].reset_index(drop=True)


def _distance(column: pd.Series, rng: np.random.Generator) -> Floats:
    """1 unless a cell has the category chosen, or half its squared standard distance from a random row's value."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return (column.cat.codes.to_numpy() != rng.integers(len(column.cat.categories))).astype(np.float64)
    values = column.to_numpy()
    return ((values - rng.choice(values)) / (values.std() or 1.0)) ** 2 / 2
