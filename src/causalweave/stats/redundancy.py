"""Finds columns that are arithmetic on other columns."""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np
import pandas as pd

from causalweave.stats.moments import standardised
from causalweave.table.table import Column

_EXACT = 1e-9
"""The share of a column's variance that may be left unexplained by an exact relation, for rounding."""
_SPARE_ROWS = 20
"""With fewer rows than this beyond the number of columns, an exact fit may be chance."""


def redundant_columns(columns: Sequence[Column]) -> dict[int, list[int]]:
    """For each column that earlier ones determine, those columns: one for a copy, several for a sum."""
    if len(columns[0].values) < _SPARE_ROWS:
        return {}
    return _linear_relations(columns) | _relabelled_copies(columns)


def _relabelled_copies(columns: Sequence[Column]) -> dict[int, list[int]]:
    originals: dict[bytes, int] = {}
    copies = {}
    for index, column in enumerate(columns):
        if column.categorical:
            pattern = np.where(column.present, pd.factorize(column.values)[0], -1).astype(np.int16)
            original = originals.setdefault(blake2b(pattern.tobytes()).digest(), index)
            if original != index:
                copies[index] = [original]
    return copies


def _linear_relations(columns: Sequence[Column]) -> dict[int, list[int]]:
    """Among the continuous and two-valued columns, on the rows that have them all."""
    numeric = [index for index, column in enumerate(columns) if len(column.variable.categories) <= 2]
    if len(numeric) < 2:
        return {}
    complete = np.logical_and.reduce([columns[index].present for index in numeric])
    if complete.sum() < len(numeric) + _SPARE_ROWS:
        return {}
    numeric = [index for index in numeric if np.ptp(columns[index].values[complete]) > 0]
    values = np.empty((len(numeric), complete.sum()))
    for row, index in zip(values, numeric, strict=True):
        row[:] = standardised(columns[index].values[complete].astype(np.float64))
    correlation = values @ values.T / values.shape[1]
    # Gram-Schmidt: each row of `basis` is a unit-variance combination of the columns seen so far.
    basis, relations = np.zeros_like(correlation), {}
    for position, index in enumerate(numeric):
        loadings = basis @ correlation[position]
        weights, residual = loadings @ basis, 1.0 - loadings @ loadings
        if residual < _EXACT:
            relations[index] = [numeric[term] for term in np.flatnonzero(np.abs(weights) > 1e-4)]
        else:
            weights[position] = -1.0
            basis[position] = -weights / np.sqrt(residual)
    return relations
