"""Lets the data choose which columns are scored by their order, and which as unordered categories.

A column's order fits if its scores show its strongest associations about as well as the best scoring of its categories
would, which is the first canonical variate of a contingency table (Hirschfeld, 1935).
"""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import chain, compress, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from causalweave.arrays import Floats
from causalweave.table.binned_normals import like_binned_normals
from causalweave.table.order import as_scored, by_number, with_scores
from causalweave.table.sample import RowSample
from causalweave.table.table import Column, Variable

SAMPLE_ROWS = 1000
_UNEVEN = 0.9871
_FEWEST_IN_A_CATEGORY, _RARE, _MOST_CATEGORIES = 5, 0.04, 30
_PARTNERS = 3
_CLEAR, _DOUBTFUL = 3.3, 2.7
"""In standard errors: an association that is clear, and a loss that is beyond chance."""
_SMALL_LOSS, _LOSS_OF_A_COUNT = 0.12, 0.4
"""The loss that a column may have. A count may have more, since its rare high values would each cost a parameter."""
_TRIAL, _BATCH = 24, 12
"""A table's numbers are taken for codes, or not, by this many columns. They are judged a batch at a time."""
_MANY_MISFITS = 5
_FEWEST_SCORED = 0.4
"""In a table of categories alone, this share of the columns must be scored by their order, or none is."""
_CLIPPED, _NEARLY_ALL = 3.0, 0.99


class _Verdict(NamedTuple):
    name: str
    loss: float
    """The share of its associations' log likelihood ratio that its scores miss, or 0 if that may be chance."""
    fits: bool
    closest: str
    """The column with which its association is clearest."""


def with_scored_orders(columns: Sequence[Column], numbered: Collection[str]) -> list[Column]:
    """`scored_variables`, for columns in memory."""

    def sample() -> RowSample:
        return RowSample(evenly_spaced(SAMPLE_ROWS / len(columns[0].values), columns))

    variables = scored_variables([column.variable for column in columns], numbered, sample)
    return [Column(variable, column.values) for variable, column in zip(variables, columns, strict=True)]


def evenly_spaced(share: float, columns: Sequence[Column]) -> list[Column]:
    """About this share of the rows. The step is seldom whole, so it does not lock on to one wave of a panel."""
    rows = np.arange(0, len(columns[0].values) - 0.5, max(1, _UNEVEN / share)).astype(np.int64)
    return [Column(column.variable, column.values[rows]) for column in columns]


def scored_variables(
    variables: Sequence[Variable], numbered: Collection[str], sample: Callable[[], RowSample]
) -> list[Variable]:
    """The variables, with `scores` for those that are to be scored by their order.

    The candidates are the ordered variables, and those named in `numbered` whose categories are numbers. The `sample`
    of rows is drawn only if there are any.
    """
    graded = [variable for variable in variables if len(variable.categories) > 2]
    ordered = {x.name: x for x in graded if x.ordered}
    bare = {x.name: x for x in graded if not x.ordered and x.name in numbered and by_number(x.categories)}
    if not (ordered or bare):
        return list(variables)
    chosen = sample().run(_fitting_orders, ordered, bare)
    return [with_scores(variable) if variable.name in chosen else variable for variable in variables]


def _fitting_orders(sample: Sequence[Column], ordered: dict[str, Variable], bare: dict[str, Variable]) -> set[str]:
    columns = sorted((x for x in sample if x.varies), key=lambda column: column.variable.name)
    return (bare and _chosen(columns, ordered | bare)) or (ordered and _chosen(columns, ordered)) or set()


def _chosen(sample: Sequence[Column], candidates: Mapping[str, Variable]) -> set[str]:
    """The candidates whose order fits, or none if they look like codes.

    A table of categories alone has a score and a test that see interactions, and one scored column would end that. So
    there the orders must fit widely and closely.
    """
    only_categories = all(column.categorical for column in sample)
    if len(candidates) < (fewest := _FEWEST_SCORED * len(sample) * only_categories):
        return set()
    columns = {column.variable.name: column for column in sample}
    columns |= {name: Column(with_scores(x), columns[name].values) for name, x in candidates.items() if name in columns}
    remaining, trial = _verdicts(columns), list[_Verdict]()
    for verdict in islice(remaining, _TRIAL):
        trial.append(verdict)
        if only_categories and sum(not x.fits for x in trial) >= _MANY_MISFITS:
            return set()
    misfits, lossy = sum(not x.fits for x in trial), sum(x.loss > _SMALL_LOSS for x in trial)
    if (only_categories and 3 * misfits > len(trial)) or lossy > max(len(trial) / 3, _MANY_MISFITS):
        return set()
    pairs = sorted({(min(x.name, x.closest), max(x.name, x.closest)) for x in trial if x.fits})
    tables = (_contingency_table(columns[a], columns[b]) for a, b in pairs if {a, b} <= candidates.keys())
    if only_categories and not like_binned_normals(tables):
        return set()
    # A column with no clear association keeps an order that it is known to have, or else follows the others.
    fits = {name: x.ordered or len(trial) > 2 * misfits for name, x in candidates.items()}
    fits |= {verdict.name: verdict.fits for verdict in chain(trial, remaining)}
    chosen = set(compress(fits, fits.values()))
    many_misfit = only_categories and len(fits) - len(chosen) >= max(_MANY_MISFITS, len(fits) / 5)
    return set() if many_misfit or len(chosen) < fewest else chosen


def _verdicts(columns: Mapping[str, Column]) -> Iterator[_Verdict]:
    """For the columns with scores that have a clear association."""
    blocks = {name: block for name, column in columns.items() if len(block := _features(column)) > column.categorical}
    if len(blocks) < 2:
        return
    names, features = list(blocks), np.concatenate(list(blocks.values()))
    ends, rows = np.cumsum([0, *map(len, blocks.values())]), features.shape[1]
    widths, waiting = np.maximum(np.diff(ends) - 1, 1), (at for at, x in enumerate(names) if columns[x].variable.scores)
    while batch := list(islice(waiting, _BATCH)):
        own = [blocks[names[at]] for at in batch]
        starts = np.cumsum([0, *map(len, own)])
        correlations = (np.concatenate(own) @ features.T / rows).astype(np.float64)
        squares = np.add.reduceat(np.add.reduceat(correlations**2, starts[:-1]), ends[:-1], axis=1)
        squares[np.arange(len(batch)), batch] = 0
        clarity = _standard_errors(rows * squares, np.outer(widths[batch], widths))
        for place, at in enumerate(batch):
            strongest = np.argsort(-clarity[place], kind="stable")[:_PARTNERS]
            if partners := strongest[clarity[place, strongest] > _CLEAR].tolist():
                tables = [correlations[starts[place] : starts[place + 1], ends[x] : ends[x + 1]] for x in partners]
                loss = _loss(columns[names[at]], own[place], tables)
                tolerated = _LOSS_OF_A_COUNT if _has_a_tail(columns[names[at]].variable) else _SMALL_LOSS
                yield _Verdict(names[at], loss, loss < tolerated, names[partners[0]])


def _has_a_tail(variable: Variable) -> bool:
    """Whether it has many levels, and its highest two are in the rarer half. Categories stand commonest first."""
    return len(variable.categories) > 5 and {*variable.order[-2:]} <= {*variable.categories[len(variable.order) // 2 :]}


def _features(column: Column) -> NDArray[Any]:
    """[feature, row] scaled so that their products give canonical correlations. A missing value is 0."""
    if not column.categorical:
        values = column.values / np.nanmax(np.abs(column.values))
        values = np.clip((values - np.nanmean(values)) / np.nanstd(values), -_CLIPPED, _CLIPPED)
        return np.nan_to_num((values - np.nanmean(values)) / np.nanstd(values))[None].astype(np.float32)
    counts = column.category_counts().tolist()
    groups = _groups(column.variable, counts)
    sizes = [sum(counts[code] for code in group) for group in groups]
    by_code = [[0.0] * (len(counts) + 1) for _ in groups]
    for feature, group, size in zip(by_code, groups, sizes, strict=True):
        root = math.sqrt(size / sum(sizes))
        for code in chain(*groups):
            feature[code] = (code in group) / root - root
    return np.array(by_code, np.float32).reshape(-1, len(counts) + 1).take(column.values, axis=1)


def _groups(variable: Variable, counts: Sequence[int]) -> list[list[int]]:
    """The codes behind each feature. Two rare categories in one row would look like a strong association.

    So a rare category joins its neighbour in the order or, where there is none, counts as missing.
    """
    if not variable.scores:
        return [[code] for code, count in enumerate(counts[:_MOST_CATEGORIES]) if count >= _FEWEST_IN_A_CATEGORY]
    groups, waiting, fewest = list[list[int]](), [], max(_FEWEST_IN_A_CATEGORY, _RARE * sum(counts))
    for code in (variable.categories.index(text) for text in variable.order if text in variable.categories):
        waiting.append(code)
        if sum(counts[member] for member in waiting) >= fewest:
            groups, waiting = [*groups, waiting], []
    return [*groups[:-1], groups[-1] + waiting] if groups else []


def _loss(column: Column, features: Floats, tables: Sequence[Floats]) -> float:
    """Each table holds the correlations of the column's features with a partner's."""
    rows, scores = len(column.values), features @ np.nan_to_num(as_scored(column).values)
    scores /= np.linalg.norm(scores)
    best = np.linalg.eigvalsh(np.array([table @ table.T for table in tables]))[:, -1]
    by_order = np.array([np.square(scores @ table).sum() for table in tables])
    possible, found = (-rows * np.log(1 - shares.clip(max=_NEARLY_ALL)).sum() for shares in (best, by_order))
    loss, freedom = max(possible - found, 0), max(len(scores) - 2, 1) * len(tables)
    return float((loss - freedom) / possible) if _standard_errors(loss, freedom) > _DOUBTFUL else 0.0


def _contingency_table(*pair: Column) -> Floats:
    """The categories stand in their order, with the rare ones merged."""
    a, b = (
        np.array([np.isin(x.values, group) for group in _groups(x.variable, x.category_counts().tolist())], np.float64)
        for x in pair
    )
    counts = a @ b.T
    return counts[np.ix_(counts.any(axis=1), counts.any(axis=0))]


def _standard_errors(chi_square: Any, freedom: Any) -> Any:
    """The normal deviate of a χ² statistic (Wilson and Hilferty, 1931)."""
    return (np.cbrt(chi_square / freedom) - 1 + 2 / (9 * freedom)) / np.sqrt(2 / (9 * freedom))
