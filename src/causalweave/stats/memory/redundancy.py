"""Finds redundant columns: relabelled or rescaled copies of another, and exact weighted sums of others."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import compress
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
RANK_AGREEMENT = 0.9
"""A copy's ranks must correlate this well too, since one shared outlier makes any two columns correlate."""
ROUNDING_STEPS = 1.5
"""The residuals of a rounded copy span no more than this times the two columns' smallest steps together."""


def redundant_columns(columns: Sequence[Column]) -> dict[int, list[int]]:
    """For each column that others determine, those columns: one for a copy, several for a sum."""
    if len(columns[0].values) < SPARE_ROWS:
        return {}
    return _linear_relations(columns) | _relabelled_copies(columns)


def _relabelled_copies(columns: Sequence[Column]) -> dict[int, list[int]]:
    """Categorical copies. Only columns that change at the same places in a sample of the rows are compared in full."""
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
    """Sums and rescaled copies among continuous and binary columns, confirmed on all rows that have them."""
    numeric = [index for index, column in enumerate(columns) if len(column.variable.categories) <= 2]
    complete = [index for index in numeric if not columns[index].variable.missing]
    if len(numeric) < 2 or (complete == numeric and _plainly_unrelated([columns[index].values for index in complete])):
        return {}
    sums, correlation = _sums(columns, numeric)
    if complete != numeric:
        sums = {at: terms for at, terms in sums.items() if at in _sums(columns, [*terms, at])[0]}
        sums |= _sums(columns, complete)[0]
    if complete != numeric or len(correlation) < len(numeric):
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
    return not (_gram_schmidt(correlation)[0].any() or np.triu(np.abs(correlation) > 0.99, 1).any())


def _sums(columns: Sequence[Column], chosen: list[int]) -> tuple[dict[int, list[int]], Floats]:
    """`exact_sums` among the chosen columns, on the rows that have them all, and the varying ones' correlations."""
    values = {index: columns[index].values for index in chosen}
    if present := [columns[index].present for index in chosen if columns[index].variable.missing]:
        rows = np.logical_and.reduce(present)
        values = {index: cells[rows] for index, cells in values.items()}
    values = {i: cells for i, cells in values.items() if len(cells) >= len(chosen) + SPARE_ROWS and np.ptp(cells) > 0}
    if not values:
        return {}, np.empty((0, 0))
    correlation = _correlation(list(values.values()))
    return exact_sums(correlation, list(values)), correlation


def exact_sums(correlation: Floats, numbers: list[int]) -> dict[int, list[int]]:
    """Each column that is a weighted sum of several earlier ones, with those. `numbers` names the matrix's columns."""
    exact, weights = _gram_schmidt(correlation)
    sums = {numbers[at]: list(compress(numbers, np.abs(weights[at]) > 1e-4)) for at in np.flatnonzero(exact)}
    return {at: terms for at, terms in sums.items() if len(terms) > 1}


def _is_copy(first: Column, second: Column) -> bool:
    """Whether they differ by no more than rounding, as kilograms and pounds to one decimal do."""
    shared = first.present & second.present
    if (first.categorical and second.categorical) or shared.sum() < SPARE_ROWS:
        return False
    x, y = (column.values[shared].astype(np.float64) for column in (first, second))
    if not (np.ptp(x) and np.ptp(y)) or abs(np.mean(normal_scores(x) * normal_scores(y))) < RANK_AGREEMENT:
        return False
    x, y = standardised(x), standardised(y)
    steps = np.diff(np.unique(x)).min() + np.diff(np.unique(y)).min()
    left = y - np.mean(x * y) * x
    return bool(np.mean(left**2) < EXACT or np.ptp(left) <= ROUNDING_STEPS * steps)


def _pairwise_correlation(columns: Sequence[Column]) -> Floats:
    """Each pair's correlation on the rows that have both; 0 where one of them does not vary there."""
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
        exact[at] = row[0] < EXACT
        row *= 0.0 if exact[at] else 1 / np.sqrt(row[0])
        for term in range(at - 1 if exact[at] else -1, -1, -1):
            left = factor[term, at]
            for later in range(term + 1, at):
                left -= factor[term, later] * weights[at, later]
            weights[at, term] = 0.0 if exact[term] else left / factor[term, term]
    return exact, weights
