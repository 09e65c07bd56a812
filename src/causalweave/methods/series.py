"""What `--time` adds to a run: the table with its lagged copies, and the user's knowledge at every lag."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.errors import InputError, listing
from causalweave.formatting import counted
from causalweave.graph.knowledge import Knowledge
from causalweave.notices import Notice
from causalweave.options import Options
from causalweave.stats.moments import embed
from causalweave.stats.series import Autoregression, within_bias
from causalweave.stats.transforms import STANDARDISED
from causalweave.table.calendar import calendar_columns
from causalweave.table.limits import FEWEST_ROWS, check_width
from causalweave.table.notices import TableNotice
from causalweave.table.rows import reordered, table_rows
from causalweave.table.series import Series, Window, lagged_name, steps_before
from causalweave.table.table import RowKeys, Table
from causalweave.table.times import Clock, uneven_share

_UNEVEN = 0.1
"""Times are called uneven if this share of their intervals are not near a whole number of steps."""
_FEWEST_UNITS, _MOST_TIMES = 10, 60
"""A panel with this many units, and no more than this many times, may give each time a level of its own."""
_SHORT_PANEL = 10
"""With fewer rows in each unit than this, removing the units' means biases lagged links (Nickell, 1981)."""
_FORMULAS = ("threshold", "redundant")


def with_lags(table: Table, options: Options) -> tuple[Table, Series]:
    """The rows that have all their lags, in order of time, with the series' derived variables as further columns."""
    assert table.keys.time is not None
    time, clock = table.keys.time.name, Clock.of(table.keys)
    series = Series(time=time, clock=clock, columns=table.names, lags=1, span=0.0)
    order = np.argsort(Window(series, table.keys, table.column).positions)  # so that the file's order cannot matter
    table = replace(table, columns=tuple(reordered(table.columns, order)), keys=table.keys.on_rows(order))
    window = Window(series, table.keys, table.column)
    _require_rows(window.with_past(options.lags or 1), series, options.lags or 1)
    steady = tuple(_steady(table, window.earlier(1)))
    timed = {*calendar_columns(table.columns), *_clocks(table, window.earlier(1))} - {*steady, options.target}
    dated = tuple(name for name in table.names if name in timed)
    series = _fitted(replace(series, steady=steady, dated=dated), table, options)
    if taken := sorted(set(series.derived) & {*table.names, *table.set_aside}):
        raise InputError(f"--time names its own variables like the column {taken[0]!r}. Rename that column.")
    check_width(f"The table with {series.lags} lags", len(table.names) + len(series.derived))
    window = Window(series, table.keys, table.column)
    kept, notices = window.with_past(series.lags), list(table.notices)
    if table.keys.unit and kept.sum() - len(np.unique(table.keys.unit.codes[kept])) < FEWEST_ROWS:
        raise InputError(
            f"The units of {table.keys.unit.name!r} are too short for --time. The first {counted(series.lags, 'row')} "
            "of each can only serve as the past, which leaves too little to compare within units. Leave out --time."
        )
    if (uneven := uneven_share(window.steps, table.keys)) > _UNEVEN:
        notices.append(TableNotice.UNEVEN_TIMES.of(time=time, share=uneven, step=clock.describe()))
    if table.keys.unit and (length := kept.sum() / len(np.unique(table.keys.unit.codes[kept]))) < _SHORT_PANEL:
        notices.append(TableNotice.SHORT_PANEL.of(length=length))
    columns = (*table.columns, *map(window.column, series.derived))
    return table_rows(replace(table, columns=columns, notices=tuple(notices)), kept), series


def _fitted(series: Series, table: Table, options: Options) -> Series:
    """With the trend, the cycles and the number of lags that the rows call for. Held-out rows have no say."""
    if options.target in table.names and table.column(options.target).present.any():
        table = table_rows(table, ~latest_rows(table, series, options.target, options.holdout))
    window, units = Window(series, table.keys, table.column), table.keys.unit.codes if table.keys.unit else None
    changing = [x for x in table.columns if x.variable.name not in (*series.steady, *series.dated) and x.varies]
    series = replace(series, span=max(float(window.steps.max()), 1.0), lags=options.lags or 1)
    if not changing or window.with_past(2).sum() < FEWEST_ROWS:
        return series
    model, times = Autoregression(changing, window.positions, window.steps, units), np.unique(np.round(window.steps))

    def terms(of: Series) -> dict[str, Floats]:
        each = 1.0 * (np.round(window.steps) == times[1:, None]) if of.time_effects else None
        return {name: x(window.steps)[None] if each is None else each for name, x in of.calendar.items()}

    dated = [np.nan_to_num(embed(STANDARDISED.apply([x]))) for x in map(table.column, series.dated) if x.varies]

    def stacked(blocks: Iterable[Floats], known: Iterable[Floats] = dated) -> Floats:
        """With the table's own calendar columns, so that a cycle which one of them explains is not added again."""
        return np.vstack([np.empty((0, table.rows)), *known, *blocks])

    # A predictor could not know the level of a time to come, and a curved trend would carry it far astray.
    many_units = units is not None and len(np.unique(units)) >= _FEWEST_UNITS
    if many_units and len(times) <= _MOST_TIMES and options.target is None and model.has_time_effects(stacked(())):
        parts = [series := replace(series, time_effects=True)]
    else:
        parts = [replace(series, trend=model.trend() if options.target is None else model.trend(highest=1))]
        periods = tuple(model.periods(stacked(terms(parts[0]).values()), series.clock.natural_periods))
        parts += [replace(series, periods=(period,)) for period in periods]
        series = replace(parts[0], periods=periods)
    every, follows = terms(series), list[tuple[str, str]]()
    for own in filter(None, map(terms, parts)):
        others = stacked((block for name, block in every.items() if name not in own), ())
        follows += product(own, model.followers(others, stacked(own.values(), ())))
    return replace(series, follows=tuple(follows), lags=options.lags or model.lags(stacked(every.values())))


def _steady(table: Table, earlier: Ints) -> Iterator[str]:
    """The columns that never change from one step to the next. `earlier` holds each row's previous one, or -1."""
    for column in table.columns:
        both = (earlier >= 0) & column.present & column.present[earlier]
        if (column.values == column.values[earlier])[both].all():
            yield column.variable.name


def _clocks(table: Table, earlier: Ints) -> Iterator[str]:
    """The columns that move by the same amount at every step, as an age or a counter does."""
    for column in (x for x in table.columns if not x.categorical):
        moves = (column.values - column.values[earlier])[(earlier >= 0) & column.present & column.present[earlier]]
        if len(moves) >= FEWEST_ROWS and np.allclose(moves, moves[0], rtol=1e-6, atol=0):
            yield column.variable.name


def short_panel_penalty(rows: int, keys: RowKeys) -> float:
    """The log-likelihood that a link in a panel must gain beyond the usual, to be more than a bias."""
    return 0.0 if keys.unit is None else rows / 2 * within_bias(rows / len(np.unique(keys.unit.codes))) ** 2


def _require_rows(kept: Bools, series: Series, lags: int) -> None:
    if kept.sum() < FEWEST_ROWS:
        raise InputError(
            f"Only {kept.sum():,} of the {len(kept):,} rows have a row at {steps_before(lags)} before them, where "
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
    forbidden = dict.fromkeys([*knowledge.forbidden, *(x for x in lagged if x[0] in derived and x not in required)])
    return replace(knowledge, forbidden=tuple(forbidden))


def once_for_all_lags(warnings: tuple[str, ...], series: Series | None) -> tuple[str, ...]:
    """Without the notices that name a column's formula again for its lagged copies, or that of a trend's term."""
    if series is None:
        return warnings
    formulas = {(x.kind, *x.columns): x for x in warnings if isinstance(x, Notice) and x.kind in _FORMULAS}
    bases = {key: (key[0], *(series.split(name)[0] for name in key[1:])) for key in formulas}
    repeated = {formulas[key] for key, base in bases.items() if base != key and base in formulas}
    repeated |= {x for x in formulas.values() if set(x.columns) <= series.calendar.keys()}
    return tuple(x for x in warnings if x not in repeated)


def latest_rows(table: Table, series: Series, target: str, share: float) -> Bools:
    """The rows to hold out: that share of those with a target, all later than any other."""
    assert table.keys.time is not None
    steps, present = series.clock.steps(table.keys.time), table.column(target).present
    return steps > np.quantile(steps[present], 1 - share, method="higher" if share == 0 else "lower")
