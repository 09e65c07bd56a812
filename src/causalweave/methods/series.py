"""What `--time` adds to a run: the table with its lagged copies, and the user's knowledge at every lag."""

from dataclasses import replace
from itertools import product

import numpy as np

from causalweave.arrays import Bools, Floats
from causalweave.errors import InputError, listing
from causalweave.graph.knowledge import Knowledge
from causalweave.options import Options
from causalweave.stats.series import Autoregression
from causalweave.table.limits import FEWEST_ROWS, check_width
from causalweave.table.notices import TableNotice
from causalweave.table.rows import reordered, table_rows
from causalweave.table.series import Series, Window, lagged_name
from causalweave.table.table import Table
from causalweave.table.times import Clock, uneven_share

_UNEVEN = 0.1
"""Times are called uneven if this share of their intervals are not near a whole number of steps."""
_FEWEST_UNITS, _MOST_TIMES = 10, 60
"""A panel with this many units, and no more than this many times, may give each time a level of its own."""
_SHORT_PANEL = 10
"""With fewer rows in each unit than this, removing the units' means biases lagged links (Nickell, 1981)."""


def with_lags(table: Table, options: Options) -> tuple[Table, Series]:
    """The rows that have all their lags, in order of time, with the series' derived variables as further columns."""
    assert table.keys.time is not None
    time, clock = table.keys.time.name, Clock.of(table.keys)
    series = Series(time=time, clock=clock, columns=table.names, lags=1, span=0.0)
    order = np.argsort(Window(series, table.keys, table.column).positions)  # so that the file's order cannot matter
    table = replace(table, columns=tuple(reordered(table.columns, order)), keys=table.keys.on_rows(order))
    window = Window(series, table.keys, table.column)
    _require_rows(window.with_past(options.lags or 1), series, options.lags or 1)
    series = _fitted(replace(series, span=float(window.steps.max())), table, window, options)
    if taken := sorted(set(series.derived) & {*table.names, *table.set_aside}):
        raise InputError(f"--time names its own variables like the column {taken[0]!r}. Rename that column.")
    check_width(f"The table with {series.lags} lags", len(table.names) + len(series.derived))
    window = Window(series, table.keys, table.column)
    kept, notices = window.with_past(series.lags), list(table.notices)
    if (uneven := uneven_share(window.steps, table.keys)) > _UNEVEN:
        notices.append(TableNotice.UNEVEN_TIMES.of(time=time, share=uneven, step=clock.describe()))
    columns = (*table.columns, *map(window.column, series.derived))
    return table_rows(replace(table, columns=columns, notices=tuple(notices)), kept), series


def _fitted(series: Series, table: Table, window: Window, options: Options) -> Series:
    """With the trend, the cycles and the number of lags that the rows call for."""
    if not any(column.varies for column in table.columns) or window.with_past(2).sum() < FEWEST_ROWS:
        return replace(series, lags=options.lags or 1)
    units = table.keys.unit.codes if table.keys.unit else None
    model = Autoregression(table.columns, window.positions, window.steps, units)

    def terms() -> Floats:
        return np.array([x(window.steps) for x in series.calendar.values()]).reshape(-1, table.rows)

    times = np.unique(np.round(window.steps))
    many_units = units is not None and len(np.unique(units)) >= _FEWEST_UNITS
    # A predictor could not know the level of a time to come.
    if many_units and len(times) <= _MOST_TIMES and options.target is None and model.has_time_effects():
        lags = options.lags or model.lags(1.0 * (np.round(window.steps) == times[:, None]))
        return replace(series, time_effects=True, lags=lags)
    series = replace(series, trend=model.trend())
    series = replace(series, periods=tuple(model.periods(terms())))
    return replace(series, lags=options.lags or model.lags(terms()))


def _require_rows(kept: Bools, series: Series, lags: int) -> None:
    if kept.sum() < FEWEST_ROWS:
        raise InputError(
            f"Only {kept.sum():,} of the {len(kept):,} rows have a row at each of the {lags} steps before them, where "
            f"a step of {series.time!r} is {series.clock.describe()}. "
            f"{'Lower --lags, or give' if lags > 1 else 'Give'} a longer series with even steps."
        )


def at_every_lag(knowledge: Knowledge, series: Series) -> Knowledge:
    """An arrow that the tiers or `forbidden` rule out between two columns is also forbidden from the cause's past."""
    derived = set(series.derived)
    if backwards := [b for _, b in knowledge.required if b in derived]:
        raise InputError(f"The knowledge requires an edge into {backwards[0]!r}, which lies in the past. Remove it.")
    if tiered := [name for tier in knowledge.tiers for name in tier if name in derived]:
        raise InputError(f"The knowledge's tiers name {listing(tiered)}. Give tiers in the table's own names.")
    names, required = series.columns, set(knowledge.required)
    ruled_out = ~replace(knowledge, required=()).constraints(names).allowed
    ruled_out[np.diag_indices(len(names))] = [(name, name) in knowledge.forbidden for name in names]
    pairs = product(np.argwhere(ruled_out).tolist(), range(1, series.lags + 1))
    lagged = [(lagged_name(names[a], lag), names[b]) for (a, b), lag in pairs]
    forbidden = dict.fromkeys([*knowledge.forbidden, *(pair for pair in lagged if pair not in required)])
    return replace(knowledge, forbidden=tuple(forbidden))


def latest_rows(table: Table, series: Series, target: str, share: float) -> Bools:
    """The rows to hold out: that share of those with a target, all later than any other."""
    assert table.keys.time is not None
    steps, present = series.clock.steps(table.keys.time), table.column(target).present
    return steps > np.quantile(steps[present], 1 - share, method="higher" if share == 0 else "lower")
