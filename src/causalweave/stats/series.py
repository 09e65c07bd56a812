"""Chooses a time series' trend, its cycles and its number of lags, by what each adds to an autoregression.

Each choice errs towards too much. A needless term costs the search a little time, and a missing one makes false links.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.stats.moments import embed, offsets_of
from causalweave.stats.transforms import near_normal
from causalweave.table.table import Column
from causalweave.table.times import earlier_rows

_FALSE_ALARMS = 0.01
"""The chance that a table with no need of it gains a lag, a degree of trend or a cycle."""
_ANY_SIGN = 0.1
_OWN_LAGS = 2
"""A trend or cycle must add to this many of a column's own past values."""
_HIGHEST_DEGREE, _MOST_CYCLES, _FEWEST_REPEATS, _MANY_REPEATS = 4, 4, 3, 11
_OVERSAMPLING, _NEIGHBOURS, _SHARP = 16, 31, 22.0
"""A cycle's peak in the periodogram is this many times the median of the neighbouring frequencies."""
_SMALLEST_SHARE = 0.004
"""A lag counts only if one of its variables explains this share of what the shorter lags leave of some column."""
_MOST_LAGS, _MOST_VARIABLES, _ROWS_PER_TERM = 5, 120, 4
"""Without `--lags`, the limits on the lags, on the columns with their lagged copies, and on the rows for each copy."""
_CLIPPED = 2.5
_SPENT = 1e-10
"""A column with less variance left than this is among the terms that it was regressed on."""


class Autoregression:
    """A table's columns as numbers, each about its unit's mean, with the rows' positions in time."""

    def __init__(self, columns: Sequence[Column], positions: Ints, steps: Floats, units: Ints | None) -> None:
        self._count, self._positions, self._steps = len(columns), positions, steps
        self._units = np.zeros(len(steps), np.int64) if units is None else units
        scaled = near_normal([column for column in columns if column.varies])[0]
        self._owners = np.repeat([x.variable.name for x in scaled], np.diff(offsets_of(scaled)))
        self._values = self._centred(np.nan_to_num(embed(scaled)), np.ones(len(steps), np.bool_))

    def trend(self, highest: int = _HIGHEST_DEGREE) -> int:
        """The degree of a polynomial in time to offer the search: 0 if no column follows one beyond its own past."""
        place = 2 * self._steps / max(self._steps.max(), 1) - 1
        highest = min(highest, len(np.unique(self._steps)) // 5)
        powers = np.polynomial.legendre.legvander(place, highest).T
        tests = product(range(1, highest + 1), (powers[:1], self._past()))
        return highest * any(self._adds_to_own_past(known, powers[1 : degree + 1], 1) for degree, known in tests)

    def periods(self, terms: Floats, natural: Sequence[float]) -> list[float]:
        """The cycles that some column follows beyond its own past and these terms, from peaks of the periodogram.

        A persistent column swings slowly by itself. So a cycle with few repeats must add to the past of every column
        too, unless it is near one of the `natural` periods: a day, a week or a year.
        """
        ticks, found = np.round(self._steps).astype(np.int64), list[float]()
        length = int(ticks.max()) + 1
        if not 4 * _FEWEST_REPEATS <= length <= 20 * len(ticks):
            return found
        while len(found) < _MOST_CYCLES:
            series = (np.bincount(ticks[self._with_past(_OWN_LAGS)], x, length) for x in self._beyond_own_past(terms))
            height, frequency = max(_sharpest_peak(x.astype(np.float64)) for x in series)
            if height < _SHARP:
                break
            near = [x for x in natural if abs(frequency - 1 / x) < 0.25 / length]
            period = _rounded(near[0] if near else 1 / frequency, length)
            known = terms if near or length / period >= _MANY_REPEATS else np.vstack([terms, self._past()])
            waves = np.array([shape(2 * np.pi * ticks / period) for shape in (np.cos, np.sin)])
            if period in found or not self._adds_to_own_past(known, waves, tries=length):
                break
            found, terms = [*found, period], np.vstack([terms, waves])
        return found

    def has_time_effects(self, terms: Floats) -> bool:
        """Whether a panel's units move together, in some column, at each time, beyond these terms."""
        ticks = np.round(self._steps)
        return self._adds_to_own_past(terms, 1.0 * (ticks == np.unique(ticks)[1:, None]), tries=1)

    def followers(self, known: Floats, further: Floats) -> list[str]:
        """The columns that show any sign of following the further terms. Allowing for them costs next to nothing.

        A column may show it only given the others' past, if its cause has a trend that it does not share.
        """
        hidden = self._p_values(np.vstack([known, self._past()]), further) < _FALSE_ALARMS
        return sorted(set(self._owners[hidden | (self._p_values(known, further) < _ANY_SIGN)].tolist()))

    def lags(self, terms: Floats) -> int:
        """The longest lag at which a column, or its square, adds to what the terms and shorter lags say of any."""
        from scipy.special import ndtri

        chosen, width = 1, len(self._values)
        per_unit = len(self._units) / len(np.unique(self._units))
        most = min(_MOST_LAGS, _MOST_VARIABLES // self._count - 1, int(per_unit / _ROWS_PER_TERM))
        for lag in range(2, most + 1):
            rows = self._with_past(lag)
            spare = rows.sum() - len(np.unique(self._units[rows]))
            if spare < _ROWS_PER_TERM * lag * width or rows.sum() < self._with_past(1).sum() / 2:
                break
            *shorter, longest = (self._lagged(back) for back in range(1, lag + 1))
            known = np.vstack([terms, *shorter, *map(_squares, shorter)])
            present, past = (
                self._left(x, known, rows) for x in (self._values, np.vstack([longest, _squares(longest)]))
            )
            products = np.square(past @ present.T)
            shares = products / np.maximum(np.outer(np.square(past).sum(axis=1), np.square(present).sum(axis=1)), 1e-9)
            # The larger of two variances: the second holds where the noise is uneven.
            squared_z = np.minimum(shares * spare, products / np.maximum(np.square(past) @ np.square(present).T, 1e-9))
            smallest = max(_SMALLEST_SHARE, (1.25 * within_bias(per_unit - lag)) ** 2)
            if ((squared_z > ndtri(_FALSE_ALARMS / 2 / shares.size) ** 2) & (shares > smallest)).any():
                chosen = lag
        return chosen

    def _adds_to_own_past(self, known: Floats, further: Floats, tries: int) -> bool:
        """Whether the further terms improve the fit of some column, with Bonferroni's correction."""
        return bool(self._p_values(known, further).min() < _FALSE_ALARMS / tries / len(self._values))

    def _p_values(self, known: Floats, further: Floats) -> Floats:
        """For each feature, the F test of the further terms beyond the known ones and its own past."""
        from scipy.special import fdtrc

        before, after = (
            np.square(self._beyond_own_past(terms)).sum(axis=1) for terms in (known, np.vstack([known, further]))
        )
        rows = self._with_past(_OWN_LAGS)
        spare = rows.sum() - len(np.unique(self._units[rows])) - len(known) - len(further) - _OWN_LAGS
        ratios = (before - after) / np.maximum(after, 1e-9 * rows.sum()) * spare / len(further)
        return fdtrc(len(further), spare, ratios.clip(0)) if spare > 0 else np.ones(len(ratios))

    def _beyond_own_past(self, terms: Floats) -> Floats:
        """What each column's own past and the terms leave of it."""
        rows, pasts = self._with_past(_OWN_LAGS), [self._lagged(lag) for lag in range(1, _OWN_LAGS + 1)]
        present, *pasts = (self._left(x, terms, rows) for x in (self._values, *pasts))
        pasts = [x * (x.var(axis=1, keepdims=True) > _SPENT) for x in pasts]
        return np.array([_residuals(now[None], np.array(own))[0] for now, *own in zip(present, *pasts, strict=True)])

    def _left(self, values: Floats, terms: Floats, rows: Bools) -> Floats:
        """What the terms and the units' means leave of the values, in these rows."""
        return _residuals(self._centred(values, rows), self._centred(terms, rows))

    def _centred(self, values: Floats, rows: Bools) -> Floats:
        units = self._units[rows]
        sizes = np.maximum(np.bincount(units), 1)
        return np.array([x - (np.bincount(units, x) / sizes)[units] for x in values[:, rows]]).reshape(
            len(values), len(units)
        )

    def _past(self) -> Floats:
        """The recent past of every column, if there are enough rows to regress on it."""
        past = np.vstack([self._lagged(lag) for lag in range(1, _OWN_LAGS + 1)])
        return past if _ROWS_PER_TERM * len(past) <= self._with_past(_OWN_LAGS).sum() else past[:0]

    def _lagged(self, lag: int) -> Floats:
        return self._values[:, earlier_rows(self._positions, lag)]

    def _with_past(self, lags: int) -> Bools:
        return np.logical_and.reduce([earlier_rows(self._positions, lag) >= 0 for lag in range(1, lags + 1)])


def within_bias(rows_per_unit: float) -> float:
    """The partial correlation that two series may get merely because each unit's mean was removed (Nickell, 1981)."""
    return 1.6 / (rows_per_unit + 2)


def _residuals(values: Floats, terms: Floats) -> Floats:
    if not len(terms):
        return values
    return values - np.linalg.lstsq(terms @ terms.T, terms @ values.T, rcond=1e-10)[0].T @ terms


def _squares(values: Floats) -> Floats:
    return np.square(np.clip(values / np.maximum(values.std(axis=1, keepdims=True), 1e-9), -_CLIPPED, _CLIPPED))


def _sharpest_peak(series: Floats) -> tuple[float, float]:
    """The periodogram's highest ratio to its running median, and the frequency there."""
    from scipy.ndimage import median_filter

    power = np.abs(np.fft.rfft(series, _OVERSAMPLING * len(series))) ** 2
    level = median_filter(power[::_OVERSAMPLING], _NEIGHBOURS, mode="mirror").repeat(_OVERSAMPLING)[: len(power)]
    ratios = power / np.maximum(level, 1e-9 * power.mean() + 1e-300)
    ratios[: _FEWEST_REPEATS * _OVERSAMPLING] = 0
    near = np.abs(np.arange(len(power)) - ratios.argmax()) < _OVERSAMPLING
    return float(ratios.max()), max(int((power * near).argmax()), 1) / _OVERSAMPLING / len(series)


def _rounded(period: float, length: int) -> float:
    """A whole number of steps, if that shifts the wave by under a tenth of a cycle over the whole series."""
    whole = max(round(period), 2)
    return float(whole) if abs(length / period - length / whole) < 0.1 else float(f"{period:.6g}")
