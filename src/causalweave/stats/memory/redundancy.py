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
from causalweave.stats.transforms import normal_scores, standardised
from causalweave.table.table import Column

EXACT = 1e-9
"""The share of a column's variance that may be left unexplained by an exact relation, in floating point."""
SPARE_ROWS = 20
"""With fewer rows than this beyond the number of columns, an exact fit may be chance."""
_SAMPLE = 1024
NEARLY = 0.999
"""Columns with a higher correlation than this may be copies that were rounded."""


def redundant_columns(columns: Sequence[Column]) -> dict[int, list[int]]:
    """For each column that others determine, those columns: one for a copy, several for a sum."""
    if len(columns[0].values) < SPARE_ROWS:
        return {}
    return _linear_relations(columns) | _relabelled_copies(columns)


def _relabelled_copies(columns: Sequence[Column]) -> dict[int, list[int]]:
    """Only columns that change at the same places in a sample of the rows are compared in full."""
    alike, copies = defaultdict(list), {}
    for index, column in enumerate(columns):
        if column.categorical:
            sample = column.values[:: 1 + len(column.values) // _SAMPLE]
            alike[(sample[1:] == sample[:-1]).tobytes()].append(index)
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
    """Among the continuous and two-valued columns. Each is confirmed on all the rows that hold its own columns."""
    numeric = [index for index, column in enumerate(columns) if len(column.variable.categories) <= 2]
    whole = [index for index in numeric if not columns[index].variable.missing]
    if len(numeric) < 2 or (whole == numeric and _plainly_unrelated([columns[index].values for index in whole])):
        return {}
    sums, correlation = _sums(columns, numeric)
    if whole != numeric:
        sums = {at: terms for at, terms in sums.items() if at in _sums(columns, [*terms, at])[0]}
        sums |= _sums(columns, whole)[0]
    if whole != numeric or len(correlation) < len(numeric):
        correlation = _pairwise_correlation([columns[index] for index in numeric])
    copies: dict[int, list[int]] = {}
    close = np.array(numeric)[np.argwhere(np.triu(np.abs(correlation) > NEARLY, 1))].tolist()
    fullest_first = [sorted((columns[index].variable.missing, index) for index in pair) for pair in close]
    for (_, original), (_, copy) in sorted(fullest_first):
        if not {original, copy} & copies.keys() and _is_copy(columns[original], columns[copy]):
            copies[copy] = [original]
    return sums | copies


def _plainly_unrelated(columns: Sequence[NDArray[Any]]) -> bool:
    """Whether a sample of the rows already rules every relation out, which is the usual case."""
    step = len(columns[0]) // (len(columns) + _SAMPLE // 2)
    if step < 2 or not all(map(np.ptp, sample := [column[::step] for column in columns])):
        return False
    correlation = _correlation(sample)
    return not (gram_schmidt(correlation)[0].any() or np.triu(np.abs(correlation) > 0.99, 1).any())


def _sums(columns: Sequence[Column], chosen: list[int]) -> tuple[dict[int, list[int]], Floats]:
    """Those that several earlier ones add up to, on the rows that hold them all, and the varying ones' correlation."""
    values = {index: columns[index].values for index in chosen}
    if gapped := [columns[index].present for index in chosen if columns[index].variable.missing]:
        complete = np.logical_and.reduce(gapped)
        values = {index: cells[complete] for index, cells in values.items()}
    values = {i: cells for i, cells in values.items() if len(cells) >= len(chosen) + SPARE_ROWS and np.ptp(cells) > 0}
    if not values:
        return {}, np.empty((0, 0))
    indices, correlation = np.array(list(values)), _correlation(list(values.values()))
    exact, weights = gram_schmidt(correlation)
    found = {int(indices[at]): indices[np.abs(weights[at]) > 1e-4].tolist() for at in np.flatnonzero(exact)}
    return {at: terms for at, terms in found.items() if len(terms) > 1}, correlation


def _is_copy(first: Column, second: Column) -> bool:
    """Whether they differ by no more than rounding, as kilograms and pounds to one decimal do."""
    shared = first.present & second.present
    if (first.categorical and second.categorical) or shared.sum() < SPARE_ROWS:
        return False
    x, y = (column.values[shared].astype(np.float64) for column in (first, second))
    # The ranks must agree too: one wild row that they share makes any two columns correlate.
    if not (np.ptp(x) and np.ptp(y)) or abs(np.mean(normal_scores(x) * normal_scores(y))) < 0.9:
        return False
    x, y = standardised(x), standardised(y)
    steps = np.diff(np.unique(x)).min() + np.diff(np.unique(y)).min()
    left = y - np.mean(x * y) * x
    return bool(np.mean(left**2) < EXACT or np.ptp(left) <= 1.5 * steps)


def _pairwise_correlation(columns: Sequence[Column]) -> Floats:
    """Each pair's, on the rows that hold both; 0 where one of them does not vary there."""
    present = np.array([column.present for column in columns], np.float64)
    values = np.nan_to_num([standardised(np.where(column.present, column.values, np.nan)) for column in columns])
    shared = np.maximum(present @ present.T, 1)
    means = values @ present.T / shared
    variances = np.maximum(values**2 @ present.T / shared - means**2, EXACT)
    return (values @ values.T / shared - means * means.T) / np.sqrt(variances * variances.T)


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
def gram_schmidt(correlation: Floats) -> tuple[Bools, Floats]:
    """Which columns the earlier ones determine, and for those [column, earlier one] its weight in their sum."""
    count = len(correlation)
    factor, exact, weights = correlation.copy(), np.zeros(count, np.bool_), np.zeros((count, count))
    for at in range(count):
        row = factor[at, at:]
        for earlier in range(at):
            other, loading = factor[earlier, at:], factor[earlier, at]
            for column in range(len(row)):
                row[column] -= loading * other[column]
        exact[at] = row[0] < EXACT
        row *= 0.0 if exact[at] else 1 / np.sqrt(row[0])
        for term in range(at - 1 if exact[at] else -1, -1, -1):
            left = factor[term, at]
            for later in range(term + 1, at):
                left -= factor[term, later] * weights[at, later]
            weights[at, term] = 0.0 if exact[term] else left / factor[term, term]
    return exact, weights
