"""Finds columns that are arithmetic on other columns."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causalweave.arrays import Bools, Floats, Ints
from causalweave.parallel import kernel
from causalweave.stats.bitsets import pack
from causalweave.stats.moments import standardised
from causalweave.table.table import Column

_EXACT = 1e-9
"""The share of a column's variance that may be left unexplained by an exact relation, for rounding."""
_SPARE_ROWS = 20
"""With fewer rows than this beyond the number of columns, an exact fit may be chance."""
_SAMPLE = 1024
_NEARLY = 0.999
"""Columns with a higher correlation than this may be copies that were rounded."""


def redundant_columns(columns: Sequence[Column]) -> dict[int, list[int]]:
    """For each column that earlier ones determine, those columns: one for a copy, several for a sum."""
    if len(columns[0].values) < _SPARE_ROWS:
        return {}
    return _linear_relations(columns) | _relabelled_copies(columns)


def _relabelled_copies(columns: Sequence[Column]) -> dict[int, list[int]]:
    """Only columns that agree on a sample of the rows are compared in full."""
    alike, copies = defaultdict(list), {}
    for index, column in enumerate(columns):
        if column.categorical:
            alike[_pattern(column.values[:: 1 + len(column.values) // _SAMPLE])].append(index)
    for group in alike.values():
        originals: dict[bytes, int] = {}
        for index in group if len(group) > 1 else ():
            if (original := originals.setdefault(_pattern(columns[index].values), index)) != index:
                copies[index] = [original]
    return copies


def _pattern(codes: Ints) -> bytes:
    """Equal for columns that differ only in their labels."""
    return np.where(codes >= 0, pd.factorize(codes)[0], -1).astype(np.int16).tobytes()


def _linear_relations(columns: Sequence[Column]) -> dict[int, list[int]]:
    """Among the continuous and two-valued columns, on the rows that have them all."""
    numeric = {index: column for index, column in enumerate(columns) if len(column.variable.categories) <= 2}
    values = {index: column.values for index, column in numeric.items()}
    if gapped := [column.present for column in numeric.values() if column.variable.missing]:
        complete = np.logical_and.reduce(gapped)
        values = {index: cells[complete] for index, cells in values.items()}
    values = {i: cells for i, cells in values.items() if len(cells) >= len(numeric) + _SPARE_ROWS and np.ptp(cells) > 0}
    if len(values) < 2:
        return {}
    indices = np.array(list(values))
    correlation = _correlation(list(values.values()))
    exact, weights = _gram_schmidt(correlation)
    found = {int(indices[at]): indices[:at][np.abs(weights[at, :at]) > 1e-4].tolist() for at in np.flatnonzero(exact)}
    for a, b in indices[np.argwhere(np.triu(np.abs(correlation) > _NEARLY, 1))].tolist():
        continuous = not (columns[a].categorical or columns[b].categorical)
        if continuous and a not in found and b not in found and _differ_by_rounding(values[a], values[b]):
            found[b] = [a]
    return found


def _differ_by_rounding(first: Floats, second: Floats) -> bool:
    """As kilograms and pounds to one decimal do: by no more than the steps between their own values."""
    first, second = standardised(first), standardised(second)
    steps = sum(np.diff(np.unique(values)).min() for values in (first, second))
    return bool(np.ptp(second - np.mean(first * second) * first) <= 1.5 * steps)


def _correlation(columns: Sequence[NDArray[Any]]) -> Floats:
    rows = len(columns[0])
    if any(column.dtype.kind == "f" for column in columns):
        scaled = np.empty((len(columns), rows))
        for row, column in zip(scaled, columns, strict=True):
            row[:] = standardised(np.asarray(column, np.float64))
        return scaled @ scaled.T / rows
    bitsets = np.array([pack(column > 0) for column in columns]).view(np.uint64)
    both = np.array([np.bitwise_count(bitsets & own).sum(axis=1) for own in bitsets]) / rows
    covariance = both - np.outer(both.diagonal(), both.diagonal())
    return covariance / np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))


@kernel
def _gram_schmidt(correlation: Floats) -> tuple[Bools, Floats]:
    """Which columns the earlier ones determine, and for those [column, earlier one] its weight in their sum."""
    count = len(correlation)
    factor, exact, weights = correlation.copy(), np.zeros(count, np.bool_), np.zeros((count, count))
    for at in range(count):
        row = factor[at, at:]
        for earlier in range(at):
            other, loading = factor[earlier, at:], factor[earlier, at]
            for column in range(len(row)):
                row[column] -= loading * other[column]
        exact[at] = row[0] < _EXACT
        row *= 0.0 if exact[at] else 1 / np.sqrt(row[0])
        for term in range(at - 1 if exact[at] else -1, -1, -1):
            left = factor[term, at]
            for later in range(term + 1, at):
                left -= factor[term, later] * weights[at, later]
            weights[at, term] = 0.0 if exact[term] else left / factor[term, term]
    return exact, weights
