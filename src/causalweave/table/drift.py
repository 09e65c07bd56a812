"""What a study's columns have been like, and the slips in a new batch that would spoil its summaries for good."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from causalweave.table.table import Column

WILD = 20
"""A cell this many spreads from its batch's median, in a column that has had none half as far."""
RESCALED = 8
"""A spread and a standard deviation that have both changed this many times over."""
JUMP = 4
"""Standard deviations by which a mean has moved."""
_FEWEST = 20
"""Values, for a spread to go by."""
_NORMAL_QUARTILES = 1.349


@dataclass(frozen=True)
class ColumnProfile:
    name: str
    filled: float
    """The share of its cells, in the last batch."""
    spread: float = 0.0
    """`robust_spread` in the last batch that had one to go by."""
    sd: float = 0.0
    mean: float = 0.0
    long_tailed: bool = False
    """In any batch."""


def robust_spread(values: np.ndarray) -> float:
    """The standard deviation of a normal distribution with the same quartiles."""
    return float(np.subtract(*np.percentile(values, [75, 25])) / _NORMAL_QUARTILES)


def check_drift(
    columns: Sequence[Column], habits: Sequence[ColumnProfile]
) -> tuple[list[str], tuple[ColumnProfile, ...]]:
    """What is suspect about the batch, and the habits after it."""
    before, suspect, after = {habit.name: habit for habit in habits}, [], []
    for column in columns:
        earlier = before.get(column.variable.name)
        after.append(_habit(column, earlier))
        if earlier:
            suspect += [f"Column {earlier.name!r} {slip}." for slip in _slips(column, earlier, after[-1])]
    return suspect, tuple(after)


def mean_shifts(before: Sequence[ColumnProfile], after: Sequence[ColumnProfile]) -> Iterator[str]:
    """A level that has moved far. It may be a true shift, or another unit."""
    earlier = {habit.name: habit for habit in before if habit.sd}
    for now in after:
        if (then := earlier.get(now.name)) and abs(now.mean - then.mean) > JUMP * min(now.sd, then.sd):
            yield (
                f"Column {now.name!r} has a mean of {now.mean:.4g}, against {then.mean:.4g} in the last batch. "
                "If its unit has changed, undo this batch and convert it."
            )


def _habit(column: Column, earlier: ColumnProfile | None) -> ColumnProfile:
    name, filled, values = column.variable.name, float(column.present.mean()), column.values[column.present]
    earlier = earlier or ColumnProfile(name, filled)
    if column.categorical or len(values) < _FEWEST or not column.varies:
        return replace(earlier, filled=filled)
    spread, distances = robust_spread(values), np.abs(values - np.median(values))
    sd = float(np.std(values / distances.max()) * distances.max())
    long_tailed = earlier.long_tailed or bool(distances.max() > WILD / 2 * spread)
    return ColumnProfile(name, filled, spread, sd, float(values.mean()), long_tailed)


def _slips(column: Column, earlier: ColumnProfile, now: ColumnProfile) -> Iterator[str]:
    if now.filled < 0.1 and earlier.filled > 0.5:
        yield f"is filled in {now.filled:.0%} of the rows, against {earlier.filled:.0%} in the last batch"
    if column.categorical or not (earlier.spread and now.spread and now.filled):
        return
    ratios = now.spread / earlier.spread, now.sd / earlier.sd
    if min(ratios) > RESCALED or max(ratios) < 1 / RESCALED:
        yield f"has a spread of {now.spread:.3g}, against {earlier.spread:.3g} before, as if its unit had changed"
    middle = np.nanmedian(column.values)
    farthest = column.values[np.nanargmax(np.abs(column.values - middle))]
    if not earlier.long_tailed and abs(farthest - middle) > WILD * max(now.spread, earlier.spread):
        yield f"holds {farthest:.12g}, where most values are within {2 * now.spread:.3g} of {middle:.3g}"
