"""Reads the column of `--time`, and counts the steps between its rows."""

import warnings
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from causalweave.arrays import Floats, Ints
from causalweave.errors import InputError
from causalweave.formatting import counted
from causalweave.table.conform import as_numbers
from causalweave.table.table import Grouping, RowKeys

Scale: TypeAlias = Literal["number", "seconds", "working days"]

_DAY = 86_400
_DURATIONS = {"year": 365.25 * _DAY, "month": 30.44 * _DAY, "week": 7 * _DAY, "day": _DAY, "hour": 3600, "minute": 60}
_COMPACT_DATES = {8: "%Y%m%d", 6: "%Y%m"}
"""The formats of dates that are written as one whole number, by their digits."""
_FEWEST_WORKING_DAYS = 10


@dataclass(frozen=True)
class Clock:
    """Turns times into steps. The first time of the table that it was fitted to is step 0."""

    scale: Scale
    origin: float
    step: float

    @classmethod
    def of(cls, keys: RowKeys) -> "Clock":
        """The step is the usual interval between a unit's rows. Daily rows with no weekends count working days."""
        assert keys.time is not None
        times, dated = _parsed(keys.time)
        times, scale = times[keys.time.codes], "seconds" if dated else "number"
        intervals = _intervals(times, keys)[1]
        if not len(intervals := intervals[intervals > 0]):
            within = f" within any unit of {keys.unit.name!r}" if keys.unit else ""
            raise InputError(f"The column {keys.time.name!r} never changes{within}, so it cannot serve as --time.")
        usual = float(np.quantile(intervals, 0.5, method="lower"))
        if dated and round(usual / _DAY, 1) == 1 and len(times) >= _FEWEST_WORKING_DAYS:
            weekdays = np.unique(np.floor(times / _DAY).astype("datetime64[D]"))
            if np.is_busday(weekdays).all() and np.ptp(times) > 7 * _DAY:
                return cls("working days", float(_working_days(times).min()), 1.0)
        step = float(intervals[np.round(intervals / usual) == 1].mean())  # months are of several lengths
        return cls("seconds" if scale == "seconds" else "number", float(times.min()), step)

    def steps(self, time: Grouping) -> Floats:
        """Each row's time, in steps from the origin. NaN where it has none."""
        times, dated = _parsed(time)
        if dated != (self.scale != "number"):
            kind = "numbers" if dated else "dates"
            raise InputError(f"The column {time.name!r} held {kind} when the graph was found. Write it the same way.")
        times = _working_days(times) if self.scale == "working days" else times
        return np.append((times - self.origin) / self.step, np.nan)[time.codes]

    @property
    def natural_periods(self) -> list[float]:
        """A day, a week and a year, in steps."""
        if self.scale != "seconds":
            return [] if self.scale == "number" else [5, 260.9]
        return [_DURATIONS[unit] / self.step for unit in ("day", "week", "year")]

    def after(self, steps: int) -> str:
        """A lag in words: "2 days", or "2 steps" where the times are plain numbers."""
        return counted(steps, "step") if self.scale == "number" else self.describe(steps)

    def describe(self, steps: float = 1) -> str:
        """The length of this many steps, such as "5 minutes"."""
        length = steps * self.step
        if self.scale != "seconds":
            return f"{length:.4g}" if self.scale == "number" else counted(round(length), "working day")
        for unit, seconds in _DURATIONS.items():
            if (count := round(length / seconds)) and abs(length / seconds - count) < 0.03 * count:
                return counted(count, unit)
        return f"{length:.4g} seconds" if length != 1 else "1 second"


def positions(steps: Floats, keys: RowKeys) -> Ints:
    """A whole number for each row, which is 1 more than that of the row one step earlier in the same unit.

    Gaps in time leave gaps in the numbers, and units lie far apart. Two rows of a unit with one time are refused.
    """
    assert keys.time is not None
    order, intervals = _intervals(steps, keys)
    if len(same := np.flatnonzero(intervals == 0)):
        row, remedy = order[same[0]], "If they are of different units, name the units' column with --group."
        where = f" in unit {keys.unit.labels[keys.unit.codes[row]]!r}" if keys.unit else ""
        raise InputError(
            f"Two rows have {keys.time.name!r} at {keys.time.labels[keys.time.codes[row]]}{where}. "
            f"{'' if keys.unit else remedy + ' '}Keep one row for each time{' and unit' * bool(keys.unit)}."
        )
    far = len(steps) + 1  # more steps than any lag can be
    jumps = np.where(np.isnan(intervals), far, np.round(intervals).clip(1, far)).astype(np.int64)
    found = np.empty(len(steps), np.int64)
    found[order] = np.append(0, jumps.cumsum())
    return found


def uneven_share(steps: Floats, keys: RowKeys) -> float:
    """The share of the intervals between rows that are not near a whole number of steps."""
    intervals = _intervals(steps, keys)[1]
    intervals = intervals[~np.isnan(intervals)]
    return float(np.mean(np.abs(intervals - np.round(intervals).clip(1)) > 0.25))


def earlier_rows(position: Ints, lag: int) -> Ints:
    """For each row, the row that is `lag` steps before it, or -1."""
    return pd.Index(position).get_indexer(position - lag)


def _intervals(times: Floats, keys: RowKeys) -> tuple[Ints, Floats]:
    """The rows in order of unit and time, and the interval from each to the next. NaN between units."""
    units = keys.unit.codes if keys.unit else np.zeros(len(times), np.int64)
    order = np.lexsort((times, units))
    return order, np.where(np.diff(units[order]) == 0, np.diff(times[order]), np.nan)


def _working_days(seconds: Floats) -> Floats:
    return np.busday_count("1970-01-01", np.floor(seconds / _DAY).astype("datetime64[D]")).astype(np.float64)


def _parsed(time: Grouping) -> tuple[Floats, bool]:
    """Each label as a number or as seconds since 1970, and whether they are dates."""
    labels, numbers = pd.Index(time.labels), as_numbers(time.labels)
    if np.isfinite(numbers).all():
        form = _COMPACT_DATES.get(len(labels[0]))
        dates = _dates(labels, format=form) if form and numbers.min() >= 18 * 10 ** (len(labels[0]) - 2) else None
        return (numbers, False) if dates is None else (dates, True)
    if labels.str.fullmatch(r"\d{4}[- ]?[Qq][1-4]").all():
        labels = pd.PeriodIndex(labels.str.upper().str.replace(" ", ""), freq="Q").to_timestamp().astype(str)
    if (dates := _dates(labels, format="ISO8601")) is not None:
        return dates, True
    readings = [x for first in (False, True) if (x := _dates(labels, dayfirst=first)) is not None]
    if not readings and (dates := _dates(labels, format="mixed")) is not None:
        readings = [dates]
    if not readings:
        bad = labels[pd.to_datetime(labels, format="mixed", errors="coerce", utc=True).isna()][0]
        raise InputError(
            f"The column {time.name!r} holds {bad[:60]!r}, and --time needs dates or numbers throughout. "
            "Write dates like 2024-01-31, or number the steps."
        )
    # 01/02/2024 may be either of two days. The wrong reading scatters the dates, and so has more kinds of interval.
    return min(readings, key=_irregularity), True


def _irregularity(seconds: Floats) -> float:
    intervals = np.diff(np.sort(seconds))
    return float(np.mean(np.abs(np.log(intervals.clip(1) / max(np.median(intervals), 1))))) if len(intervals) else 0.0


def _dates(labels: pd.Index, **reading: object) -> Floats | None:
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # pandas says which format it inferred
        dates = pd.to_datetime(labels, errors="coerce", utc=True, **reading)
    return None if dates.isna().any() else (dates - pd.Timestamp(0, tz="UTC")).total_seconds().to_numpy()
