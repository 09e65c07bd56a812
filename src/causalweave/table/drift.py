"""Detects drift between a study's batches, such as a changed unit, that would spoil its running statistics for good."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from causalweave.notices import Notice
from causalweave.table.notices import ColumnNotice
from causalweave.table.table import Column

_OUTLIER_SPREADS = 20
"""A value this many spreads from its batch's median is an outlier, unless the column has had one half as far."""
_RESCALED_RATIO = 8
"""A column seems to have a new unit if both its spread and its standard deviation change by this factor."""
_SHIFT_SDS = 4
"""A mean that moves by this many standard deviations gets a warning."""
_FEWEST_VALUES = 20
"""A batch with fewer values does not update a column's spread."""
_NORMAL_QUARTILES = 1.349


@dataclass(frozen=True)
class ColumnProfile:
    """What a study remembers of a column, to compare the next batch with."""

    name: str
    filled: float
    """The share of the last batch's rows that had a value."""
    spread: float = 0.0
    """`robust_spread` in the last batch that had enough values. `sd` and `mean` come from the same batch."""
    sd: float = 0.0
    mean: float = 0.0
    long_tailed: bool = False
    """Whether any batch has had a value at half the distance of an outlier."""


def robust_spread(values: np.ndarray) -> float:
    """The standard deviation of a normal distribution with the same quartiles."""
    return float(np.subtract(*np.percentile(values, [75, 25])) / _NORMAL_QUARTILES)


def check_drift(
    columns: Sequence[Column], profiles: Sequence[ColumnProfile]
) -> tuple[list[Notice], tuple[ColumnProfile, ...]]:
    """The changes that look like mistakes in the batch, and the columns' profiles after it."""
    before, suspect, after = {profile.name: profile for profile in profiles}, list[Notice](), []
    for column in columns:
        earlier = before.get(column.variable.name)
        after.append(_updated_profile(column, earlier))
        if earlier:
            suspect += _suspect_changes(column, earlier, after[-1])
    return suspect, tuple(after)


def mean_shifts(before: Sequence[ColumnProfile], after: Sequence[ColumnProfile]) -> Iterator[Notice]:
    """Warnings about means that moved far. That may be a true shift, so it is no reason to refuse the batch."""
    earlier = {profile.name: profile for profile in before if profile.sd}
    for now in after:
        if (then := earlier.get(now.name)) and abs(now.mean - then.mean) > _SHIFT_SDS * min(now.sd, then.sd):
            yield ColumnNotice.MEAN_SHIFT.of(now.name, now=now.mean, before=then.mean)


def _updated_profile(column: Column, earlier: ColumnProfile | None) -> ColumnProfile:
    name, filled, values = column.variable.name, float(column.present.mean()), column.values[column.present]
    earlier = earlier or ColumnProfile(name, filled)
    if column.categorical or len(values) < _FEWEST_VALUES or not column.varies:
        return replace(earlier, filled=filled)
    spread, distances = robust_spread(values), np.abs(values - np.median(values))
    sd = float(np.std(values / distances.max()) * distances.max())
    long_tailed = earlier.long_tailed or bool(distances.max() > _OUTLIER_SPREADS / 2 * spread)
    return ColumnProfile(name, filled, spread, sd, float(values.mean()), long_tailed)


def _suspect_changes(column: Column, earlier: ColumnProfile, now: ColumnProfile) -> Iterator[Notice]:
    if now.filled < 0.1 and earlier.filled > 0.5:
        yield ColumnNotice.MOSTLY_MISSING.of(now.name, now=now.filled, before=earlier.filled)
    if column.categorical or not (earlier.spread and now.spread and now.filled):
        return
    ratios = now.spread / earlier.spread, now.sd / earlier.sd
    if min(ratios) > _RESCALED_RATIO or max(ratios) < 1 / _RESCALED_RATIO:
        yield ColumnNotice.RESCALED.of(now.name, now=now.spread, before=earlier.spread)
    median = np.nanmedian(column.values)
    farthest = column.values[np.nanargmax(np.abs(column.values - median))]
    if not earlier.long_tailed and abs(farthest - median) > _OUTLIER_SPREADS * max(now.spread, earlier.spread):
        yield ColumnNotice.OUTLIER.of(now.name, value=farthest, reach=2 * now.spread, median=median)
