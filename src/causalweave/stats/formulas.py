"""Finds columns that are, or nearly are, functions of others: copies, sums, products and thresholds.

Each search screens all columns by one matrix product on a sample of the rows, and looks closely at few.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, product
from typing import Literal, NamedTuple

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.parallel import thread_map
from causalweave.spelling import name_words
from causalweave.stats.transforms import standardised
from causalweave.table.rows import on_rows, spread_runs
from causalweave.table.table import Column

NEARLY = 1e-3
"""A formula leaves less than this share of a column's variance: an error of 3% of its spread."""
_EXACT, _ROUNDING = 1e-9, 1e-7
_CLEAR = 4.5
_SPARE_ROWS, _SAMPLE_ROWS, _SCREENING_ROWS = 30, 1000, 256
_MOST_TERMS, _MOST_BINS = 40, 12
_LEAST_GAIN = 0.15
"""Each term of a formula explains this share of what the others leave."""
_LEAST_TERM = 1e-5
_FEWEST_IN_A_BIN, _NEIGHBOURS = 10, 10
_DERIVED = {"total", "sum", "mean", "avg", "average", "ratio", "rate", "per", "index", "bmi", "share", "pct", "percent"}
_DERIVED |= {"diff", "difference", "net", "product", "density"}


class Formula(NamedTuple):
    """`column` follows from `terms`. A copy may be on another scale, such as a logarithm."""

    kind: Literal["copy", "sum", "product", "threshold"]
    column: int
    terms: tuple[int, ...]
    exact: bool = False


def find_formulas(sample: Sequence[Column], skipped: Collection[int]) -> list[Formula]:
    """The formulas among these columns, whose rows are in the file's order. The `skipped` ones are known copies."""
    rows = len(sample[0].values)
    sample = on_rows(sample, spread_runs(rows, max(_SAMPLE_ROWS, len(sample) + _SAMPLE_ROWS // 4)))
    columns = {at: x for at, x in enumerate(sample) if at not in skipped and x.varies}
    measured = {at: x.values for at, x in columns.items() if not x.categorical}
    if rows < _SPARE_ROWS or not measured:
        return []
    names = {at: column.variable.name for at, column in columns.items()}
    copies = _copies(measured, names)
    measured = {at: x for at, x in measured.items() if at not in {copy.column for copy in copies}}
    binary = {at: np.where(x.present, x.values, np.nan) for at, x in columns.items() if len(x.variable.categories) == 2}
    logs = {at: np.log(np.abs(np.where(x == 0, np.nan, x))) for at, x in measured.items() if np.mean(x == 0) < 0.1}
    searches = _relations("sum", measured | binary), _relations("product", logs)
    relations = chain.from_iterable(thread_map(list, searches))
    found: list[Formula] = []
    for relation in sorted(relations, key=lambda x: (len(x.weights), x.left)):
        known, members = [{x.column, *x.terms} for x in found], set(relation.weights)
        new = not members <= set().union(*known) and not any(members >= earlier for earlier in known)
        if new and members & measured.keys():  # a set of indicators is exact, and `redundant` has it
            found.append(relation.formula(names))
    graded = {at: x for at, x in columns.items() if at in measured or x.categorical}
    return [*copies, *found, *_thresholds(graded, measured)]


def _scaled(columns: Collection[Floats]) -> Floats:
    """[column, row] standardised, with 0 for a missing value."""
    return np.nan_to_num(np.array(list(map(standardised, columns))), copy=False)


def _copies(measured: dict[int, Floats], names: dict[int, str]) -> list[Formula]:
    """Pairs are screened by rank. Unless other columns show otherwise, the copy is the emptier or longer named."""
    measured = dict(sorted(measured.items(), key=lambda x: (np.isnan(x[1]).sum(), len(names[x[0]]), x[0])))
    places, step = list(measured), 1 + len(next(iter(measured.values()))) // _SCREENING_ROWS
    values = np.array([x[::step] for x in measured.values()])
    present = ~np.isnan(values)
    ranks = values.argsort(axis=1, kind="stable").argsort(axis=1) + 0.5
    ranks = (ranks / present.sum(axis=1, keepdims=True).clip(1) - 0.5) * present
    shared = present.shape[1] if present.all() else (present @ present.T.astype(np.float32)).clip(1)
    agreement = 12 * np.abs(ranks @ ranks.T) / shared
    copies: dict[int, Formula] = {}
    scaled = cache(lambda: _scaled(measured.values()))
    for i, j in np.argwhere(np.triu(agreement > (0.93 if present.all() else 0.8), 1)).tolist():
        a, b = places[i], places[j]
        if {a, b} & copies.keys() or (left := _disagreement(measured[a], measured[b])) is None:
            continue
        # A column that tells something of a third, beyond what its twin does, is no mere copy.
        pairs = ((a, b), (b, a))
        own = [_clearest_link(scaled(), places.index(copy), places.index(original)) for original, copy in pairs]
        own[0] *= not np.isnan(measured[a] + measured[b]).any()  # filled-in values would tell them apart
        original, copy = pairs[int(own[0] > _CLEAR and own[1] < own[0])]
        if (min(own) <= _CLEAR or left < _ROUNDING) and not any(x.terms == (copy,) for x in copies.values()):
            copies[copy] = Formula("copy", copy, (original,))
    return list(copies.values())


def _disagreement(x: Floats, y: Floats) -> float | None:
    """The share of variance that a line leaves between them or their logarithms, if that makes them near copies."""
    rows = ~np.isnan(x + y)
    x, y = x[rows], y[rows]
    if len(x) < _SPARE_ROWS or not (np.ptp(x) and np.ptp(y)):
        return None
    found = []
    for pair in map(_scaled, product(*([z, np.log(z)] if z.min() > 0 else [z] for z in (x, y)))):
        if _holds(pair, np.array([1, -(slope := np.mean(pair[0] * pair[1]))])):
            found.append(float(1 - slope**2))
    return min(found, default=None)


def _clearest_link(scaled: Floats, column: int, given: int) -> float:
    """In standard errors, the column's largest partial correlation with another that is not a copy too."""
    rows = scaled.shape[1]
    with_given, with_column = scaled[[given, column]] @ scaled.T / rows
    left, covariances = 1 - with_given**2, with_column - with_given[column] * with_given
    squares = np.delete(covariances**2 / left.clip(_EXACT) * (left > _ROUNDING), [column, given]) / max(
        left[column], _EXACT
    )
    return float(np.sqrt(rows * squares.max(initial=0)))


def _holds(values: Floats, weights: Floats) -> bool:
    """Whether this weighted sum of standardised columns is nearly 0, and not only for an outlier or a shared trend."""
    residuals, parts = weights @ values, weights[:, None] * values
    if (left := residuals.var()) < _EXACT or left > NEARLY * parts.var(axis=1).max():
        return bool(left < _EXACT)
    steps = np.diff(both := np.vstack([residuals, parts]))
    spreads = np.subtract(*np.quantile(both, [0.9, 0.1], axis=1))
    small, usual = np.quantile(np.abs(steps), [0.5, 0.8], axis=1)
    # A column by which the rows were sorted hardly changes either, but its steps are uneven where a clock's are not.
    rising = (steps[1:] >= 0).all(axis=1) | (steps[1:] <= 0).all(axis=1)
    by_sort_key = rising.sum() == 1 and 0 < 1.5 * small[1:][rising][0] < usual[1:][rising][0] and usual[0] ** 2 > left
    in_changes = usual[0] ** 2 <= 10 * NEARLY * usual[1:].max() ** 2
    return bool(spreads[0] ** 2 < 2 * NEARLY * spreads[1:].max() ** 2 and (in_changes or by_sort_key))


@dataclass(frozen=True)
class _Relation:
    """A weighted sum of standardised columns, or of their logarithms, that is nearly 0."""

    kind: Literal["sum", "product"]
    weights: dict[int, float]
    left: float

    def formula(self, names: dict[int, str]) -> Formula:
        """Any member follows from the rest. The one named like a derived column is taken, or else the weightiest."""
        words = {at: set(name_words(names[at])) for at in self.weights}

        def derived(at: int) -> tuple[bool, float]:
            hint = bool(_DERIVED & words[at]) or sum(own < words[at] for own in words.values()) > 1
            return hint, round(abs(self.weights[at]), 6)

        column = max(self.weights, key=derived)
        return Formula(self.kind, column, tuple(sorted(self.weights.keys() - {column})), self.left < _EXACT)


def _relations(kind: Literal["sum", "product"], columns: dict[int, Floats]) -> Iterator[_Relation]:
    """A column can be in a relation only if all the others together nearly determine it."""
    columns = _complete(columns)
    if len(columns) < 3:
        return
    places, values = list(columns), _scaled(columns.values())
    count, rows = values.shape
    correlation = values @ values.T / rows
    left = rows / (rows - count) / np.linalg.inv(correlation + _EXACT / 10 * np.eye(count)).diagonal()
    covered = np.zeros(count, np.int64)
    for at in np.flatnonzero(left < 2 * NEARLY).tolist():
        if covered[at] < 2 and len(members := _members(correlation, at, rows)) > 2:
            weights = np.linalg.eigh(correlation[np.ix_(members, members)])[1][:, 0]
            weights /= np.abs(weights).max()
            if _holds(values[members], weights):
                covered[members] += 1
                own = dict(zip((places[x] for x in members), weights.tolist(), strict=True))
                yield _Relation(kind, own, float(np.var(weights @ values[members])))


def _complete(columns: dict[int, Floats]) -> dict[int, Floats]:
    """The fullest columns that share enough rows to show a relation, on those rows."""
    kept, rows = list[int](), np.array(True)
    for at in sorted(columns, key=lambda at: np.isnan(columns[at]).sum()):
        if (shared := rows & ~np.isnan(columns[at])).sum() < len(kept) + _SPARE_ROWS:
            if shared.all():  # with more columns than rows, which columns are searched would hang on their names
                return {}
            break
        kept, rows = [*kept, at], shared
    return {at: values for at in sorted(kept) if np.ptp(values := columns[at][rows]) > 0}


def _members(correlation: Floats, column: int, rows: int) -> list[int]:
    """The column and the few that nearly determine it, by forward selection and backward elimination, or none."""
    variances, covariances = correlation.diagonal().copy(), correlation[column].copy()
    members, factor = [column], np.empty((0, len(correlation)))
    while len(members) <= _MOST_TERMS and variances[column] > _EXACT:
        gains = covariances**2 / np.maximum(variances, _EXACT) * (variances > _EXACT) / variances[column]
        gains[members] = 0
        if gains[best := int(gains.argmax())] < max(_LEAST_GAIN * (variances[column] < NEARLY), min(10 / rows, 0.1)):
            break
        row = (correlation[best] - factor[:, best] @ factor) / np.sqrt(variances[best])
        members, factor = [*members, best], np.vstack([factor, row])
        variances, covariances = variances - row**2, covariances - row[column] * row
    while variances[column] < NEARLY and len(members) > 1:
        precision = np.linalg.inv(correlation[np.ix_(members, members)] + _EXACT * np.eye(len(members)))
        shares = precision[0, 1:] ** 2 / precision[0, 0] / precision.diagonal()[1:]
        if variances[column] > _EXACT:  # a tiny term may only follow the rounding
            shares *= shares / (1 - shares) / precision[0, 0] > _LEAST_TERM
        if shares.min() >= max(_LEAST_GAIN, min(20 / rows, 0.5)):
            return members
        del members[1 + int(shares.argmin())]
    return []


def _thresholds(columns: dict[int, Column], measured: dict[int, Floats]) -> Iterator[Formula]:
    """Columns of a few values that are bins of another. Each is tried against the three that it explains best."""
    places, scaled = list(measured), None
    for at, column in columns.items():
        if not column.categorical and len(np.unique(column.values[: 4 * _MOST_BINS])) > _MOST_BINS + 1:
            continue
        present = column.present
        _, bins, sizes = np.unique(column.values[present], return_inverse=True, return_counts=True)
        if len(sizes) > _MOST_BINS or np.sort(sizes)[-2] < _FEWEST_IN_A_BIN:
            continue
        scaled = _scaled(measured.values()) if scaled is None else scaled
        inside = np.zeros((len(present), len(sizes)))
        inside[present, bins] = 1
        explained = (np.square(scaled @ inside) / sizes).sum(axis=1) / len(present)
        for source in (places[x] for x in np.argsort(-explained, kind="stable")[:4] if explained[x] > 0.03):
            values = measured[source][present]
            if source != at and _are_bins(bins[~np.isnan(values)], values[~np.isnan(values)]):
                yield Formula("threshold", at, (source,))
                break


def _are_bins(bins: Ints, values: Floats) -> bool:
    """Whether the bin seldom changes along the sorted values, and with no gap there.

    A gap shows that the categories set the values, and not the other way round.
    """
    order = np.lexsort([bins, values])
    changes, sizes = np.flatnonzero(np.diff(bins[order])), np.bincount(bins)
    if not 0 < len(changes) <= min(len(sizes) + len(bins) / 250, (len(bins) - sizes.max()) / 4):
        return False
    distinct, counts = np.unique(values, return_counts=True)
    below, above = (distinct.searchsorted(values[order[changes + side]]) for side in (0, 1))
    if len(distinct) <= len(sizes) or counts[np.unique(below[below == above])].sum() > 0.03 * len(bins):
        return False
    lower, upper = distinct[(below - _NEIGHBOURS).clip(0)], distinct[(above + _NEIGHBOURS).clip(max=len(distinct) - 1)]
    gapless: Bools = distinct[above] - distinct[below] <= np.maximum(distinct[below] - lower, upper - distinct[above])
    return bool(gapless.all())
