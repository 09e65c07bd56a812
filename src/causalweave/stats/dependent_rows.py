"""Measures how much dependent rows overstate the evidence for a link.

Between two unrelated columns, the variance of a correlation is 1 / rows only if the rows of one are independent. The
factor by which it is larger is the pair's inflation, and rows / inflation is its effective number of rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from causalweave.arrays import Bools, Floats
from causalweave.stats.diagnostics import evenly_spaced, net_of_sorting, sort_keys, within
from causalweave.table.table import Column, Grouping
from causalweave.table.units import UnitIndex

FEWEST_ROWS = 30
HARMLESS = 1.1
"""A smaller inflation is ignored."""
_CATEGORIES = 3
"""A categorical column is judged by the indicators of this many of its commonest categories."""
_CLIPPED = 3.0
_SCREENED_ROWS = 1024
_SPANS = (1, 4, 16, 64)
"""The autocorrelations up to each of these lags are also tested together, which finds weak dependence that lasts."""
_AT_A_LAG, _OVER_A_SPAN = 5.0, 3.5
"""The standard errors from 0 at which autocorrelation is beyond chance: at any one lag, and over one of `_SPANS`."""
_SUGGESTIVE = 2.5
"""Once the rows are known to be dependent, this many standard errors are enough for a further column."""
_LEAST_SHARE = 0.05
"""A smaller intraclass correlation is ignored."""
_NEGLIGIBLE = 1e-6


@dataclass(frozen=True)
class RowDependence:
    """How a table's rows depend on each other."""

    names: Sequence[str]
    inflation: Floats  # [a, b] at least 1. The diagonal is for a pair of columns that are each like this one.
    unit: str | None = None
    """The column whose values mark rows that are alike, if one does."""

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns in which the rows are alike, worst first."""
        own = self.inflation.diagonal().round(6)
        return tuple(self.names[at] for at in np.argsort(-own, kind="stable") if own[at] > HARMLESS)

    @property
    def worst(self) -> float:
        """The largest inflation of any pair."""
        return float(np.triu(self.inflation, 1).max(initial=1))

    def among(self, columns: Sequence[Column]) -> Floats:
        """The inflation of each pair of these columns."""
        places = [self.names.index(column.variable.name) for column in columns]
        return self.inflation[np.ix_(places, places)]


def row_dependence(
    columns: Sequence[Column], groupings: Sequence[Grouping] = (), units: UnitIndex | None = None
) -> RowDependence | None:
    """The dependence along the rows, or within the groups of one of the `groupings`. None if it makes no false links.

    With `units`, the rows come unit by unit, and only dependence within those counts.
    """
    names = [column.variable.name for column in columns]
    if (units.freedom if units else len(columns[0].values)) < FEWEST_ROWS:
        return None
    serial = RowDependence(names, _serial_inflation(columns, units))
    grouped = [RowDependence(names, _grouped_inflation(columns, x), x.name) for x in groupings]
    # Stacked groups are alike along the rows too, so a grouping is named if it explains a fair share of that.
    best = max([x for x in grouped if x.worst > max(HARMLESS, serial.worst / 5)], key=lambda x: x.worst, default=serial)
    found = RowDependence(names, np.max([x.inflation for x in (serial, *grouped)], axis=0), best.unit)
    return found if found.worst > HARMLESS else None


def autocorrelation_of(inflation: Floats | float) -> Floats:
    """The autocorrelation of two AR(1) series that have this inflation."""
    return np.sqrt((inflation - 1) / (inflation + 1))


def _features(columns: Sequence[Column]) -> tuple[Floats, list[int]]:
    """[feature, row] standardised and clipped, with 0 for a missing value, and where each column's features start."""
    blocks = []
    for column in columns:
        values = column.values[None]
        if column.categorical:
            block = values == np.arange(np.clip(len(column.variable.categories) - 1, 1, _CATEGORIES))[:, None]
            values = np.where(values < 0, np.nan, block) if column.variable.missing else block
        blocks.append(values)
    values = _standardised(np.concatenate(blocks, dtype=np.float64))
    measured = np.repeat([not column.categorical for column in columns], list(map(len, blocks)))
    values[measured] = _standardised(values[measured].clip(-_CLIPPED, _CLIPPED))
    return values, np.cumsum([0, *map(len, blocks[:-1])]).tolist()


def _standardised(values: Floats) -> Floats:
    """A feature that does not vary becomes 0."""
    if (missing := np.isnan(values)).any():
        means = np.nansum(values, axis=1, keepdims=True) / (~missing).sum(axis=1, keepdims=True).clip(1)
        values = np.where(missing, means, values)
    values = values / np.abs(values).max(axis=1, keepdims=True).clip(1e-300)
    values -= values.mean(axis=1, keepdims=True)
    spread = np.sqrt(np.einsum("ij,ij->i", values, values) / values.shape[1])[:, None]
    return values * np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-12)


def _lagged_products(values: NDArray[np.floating], lags: int) -> Floats:
    """[feature, lag] the sum of each value times the one that many rows before it, from lag 1 to `lags`."""
    size = 3 * 2 ** int(np.ceil(np.log2((values.shape[1] + lags) / 3)))
    spectrum = np.fft.rfft(values, size)
    return np.fft.irfft(spectrum.real**2 + spectrum.imag**2, size)[:, 1 : lags + 1].astype(np.float64)


def _serial_evidence(values: Floats, starts: list[int]) -> Floats:
    """For each column, its autocorrelation in standard errors. A single far lag is scaled down to that of a span."""
    rows = values.shape[1]
    products = _lagged_products(values.astype(np.float32), rows // 2)
    variances = np.broadcast_to(rows - 1.0 - np.arange(rows // 2), products.shape).copy()
    # A rare category that happens to come twice is no evidence, so where it matters the variance comes from the rows.
    doubtful = np.abs(products).max(axis=1) > _SUGGESTIVE * np.sqrt(rows)
    doubtful &= (np.abs(products) > _AT_A_LAG * np.sqrt(variances)).any(axis=1) | (np.abs(values).max(axis=1) > 4)
    squares = np.square(values[doubtful], dtype=np.float32)
    variances[doubtful] = np.maximum(variances[doubtful], _lagged_products(squares, rows // 2))
    evidence = (np.abs(products) / np.sqrt(variances)).max(axis=1) * _OVER_A_SPAN / _AT_A_LAG
    evidence[evidence < _OVER_A_SPAN] = 0
    for span in (span for span in _SPANS if span <= rows // 8):
        errors = products[:, :span].sum(axis=1) / np.sqrt(variances[:, :span].sum(axis=1))
        # Long spans are skewed: their sum is a weighted χ² with about rows / span degrees of freedom.
        skewed = errors / np.sqrt(1 + np.abs(errors) * np.sqrt(span / rows))
        evidence = np.maximum(evidence, np.abs(errors) if span == 1 else skewed)
    return np.maximum.reduceat(evidence, starts)


def _alike(evidence: Floats) -> Bools:
    """The columns whose rows are dependent. It takes two to make a false link, and more among many columns."""
    clear = (evidence > _OVER_A_SPAN + 0.2 * np.log(max(len(evidence) / 10, 1))).sum() >= 2
    return (evidence > _SUGGESTIVE) & (clear or (evidence > _SUGGESTIVE).sum() >= max(4, len(evidence) / 3))


def _serial_inflation(columns: Sequence[Column], units: UnitIndex | None) -> Floats:
    independent = np.ones((len(columns), len(columns)))
    if not units and not _may_be_serial(columns):
        return independent
    values, starts = _features(columns)
    keys = sort_keys(columns, units)
    left = net_of_sorting(values, columns, keys, units) if keys else within(values, units)
    is_key = np.isin(np.arange(len(columns)), keys)
    of_key = np.repeat(is_key, np.diff([*starts, len(values)]))
    left[of_key | (left.var(axis=1) < _NEGLIGIBLE)] = 0
    if not (alike := _alike(_serial_evidence(_standardised(left), starts))).any():
        return independent
    # A trend over a time is part of the dependence. What any other key explains is only the sorting.
    timed = any(not columns[at].categorical and evenly_spaced(columns[at].values) for at in keys[:1])
    series = np.where(of_key[:, None] | timed, within(values, units), left)
    return np.where(np.outer(is_key, is_key), 1, _bartlett(_standardised(series), starts, alike | is_key))


def _may_be_serial(columns: Sequence[Column]) -> bool:
    """A quick look. In a long table it is at the first rows for short memory, and at means of blocks for long."""
    rows = len(columns[0].values)
    if rows <= 2 * _SCREENED_ROWS:
        return bool(_alike(_serial_evidence(*_features(columns))).any())
    head = [Column(column.variable, column.values[:_SCREENED_ROWS]) for column in columns]
    size, sums = rows // _SCREENED_ROWS, []
    for column in columns:
        values = column.values[: size * _SCREENED_ROWS]
        values = values == 0 if column.categorical else values
        sums.append(values.reshape(-1, size) @ np.full(size, 1 / size))
    spread = _standardised(np.array(sums)), list(range(len(columns)))
    return any(_alike(_serial_evidence(*series)).any() for series in (_features(head), spread))


def _bartlett(values: Floats, starts: list[int], alike: Bools) -> Floats:
    """1 + 2 Σ over the lags of the product of two columns' autocorrelations (Bartlett, 1935).

    The sum is taken 3 times and not 2, which is exact for stacked groups, whose columns all change in the same rows.
    A sample understates a long memory. So it is at least the value for two AR(1) series, with that bias made good.
    """
    rows = values.shape[1]
    products = np.add.reduceat(_lagged_products(values, rows - 1), starts)
    lagged = products / np.add.reduceat(np.square(values).sum(axis=1), starts).clip(_NEGLIGIBLE)[:, None]
    lagged[~alike] = 0
    summed, first = 1 + 3 * lagged @ lagged.T, (lagged[:, 0] * (1 + 3 / rows)).clip(-1, 1)
    both = np.outer(first, first).clip(max=1 - 2 / rows)
    # The noise in two columns' autocorrelations is alike if they are correlated, and then adds to the sum.
    shared = np.add.reduceat(np.add.reduceat(np.square(values @ values.T), starts), starts, axis=1)
    noise = 1 + shared / np.outer(*[np.sqrt(shared.diagonal()).clip(_NEGLIGIBLE)] * 2)
    return np.maximum(summed / noise, (1 + both) / (1 - both)).clip(1, rows)


def _grouped_inflation(columns: Sequence[Column], grouping: Grouping) -> Floats:
    """1 + (the rows in a row's group - 1) times the product of two columns' intraclass correlations (Kish, 1965)."""
    groups, rows = UnitIndex.of(grouping.codes), len(grouping.codes)
    values, starts = _features(columns)
    own = np.array([column.variable.name == grouping.name for column in columns])
    sums, size = groups.sums(values), float(groups.sizes @ groups.sizes) / rows
    between = np.square(sums) / groups.sizes
    if own.any() and not columns[int(own.argmax())].categorical:
        # A number such as an age explains its groups too, but smoothly. An ID's neighbours have nothing in common.
        steps = np.square(np.diff(sums / groups.sizes)) / (1 / groups.sizes[1:] + 1 / groups.sizes[:-1])
        mean_between, freedom = np.median(steps, axis=1) / 0.455, groups.count / 4
    else:
        mean_between, freedom = between.sum(axis=1) / (groups.count - 1), groups.count - 1
    mean_within = ((rows - between.sum(axis=1)) / max(groups.freedom, 1)).clip(_NEGLIGIBLE)
    variance = (mean_between - mean_within).clip(0) * (groups.count - 1) / max(rows - size, 1)
    # The cube root of an F ratio is nearly normal. A rare category's ratio varies more, by its kurtosis.
    spread = np.sqrt((2 / freedom + 2 / max(groups.freedom, 1) + np.mean(values**4, axis=1) / rows) / 9)
    evidence = np.maximum.reduceat((np.cbrt(mean_between / mean_within) - 1) / spread, starts) * ~own
    shares = np.maximum.reduceat(variance / (variance + mean_within), starts) * _alike(evidence)
    shares[shares < _LEAST_SHARE] = 0
    shares[own] = (shares > 0).sum() > 1
    return 1 + (size - 1) * np.outer(shares, shares)
