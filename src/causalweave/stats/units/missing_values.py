"""Imputes missing values in rows that come in units. A drawn value keeps its unit's level."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.stats.memory.missing_values import refill
from causalweave.stats.moments import embed
from causalweave.table.table import Column
from causalweave.table.units import UnitIndex

_SWEEPS = 8
_RIDGE = 1e-3
_LEAST_CHANCE = 0.01


def refill_in_units(
    filled: Sequence[Column],
    present: Sequence[Bools],
    arrows: Bools,
    rng: np.random.Generator,
    units: UnitIndex,
    unit_level: Bools,
) -> list[Column]:
    """As `refill`. A unit-level column gets one draw for each unit that lacks it."""
    columns, first = [replace(column, values=column.values.copy()) for column in filled], units.first_rows
    incomplete = np.array([not own.all() for own in present])
    if (incomplete & unit_level).any():
        means = [
            replace(x, values=x.values[first] if fixed or x.categorical else units.means(x.values[None])[0])
            for x, fixed in zip(columns, unit_level, strict=True)
        ]
        drawn = refill(
            means, [own[first] | ~fixed for own, fixed in zip(present, unit_level, strict=True)], arrows, rng
        )
        for at in np.flatnonzero(incomplete & unit_level).tolist():
            columns[at].values[~present[at]] = drawn[at].values[units.codes[~present[at]]]
    for _ in range(_SWEEPS):
        for at in np.flatnonzero(incomplete & ~unit_level).tolist():
            blanket = (arrows[:, at] | arrows[at] | arrows[:, arrows[at]].any(axis=1)) & ~unit_level
            others = [columns[other] for other in np.flatnonzero(blanket).tolist() if other != at]
            columns[at].values[~present[at]] = _draw(columns[at], others, present[at], units, rng)
    return columns


def _draw(
    column: Column, blanket: Sequence[Column], seen: Bools, units: UnitIndex, rng: np.random.Generator
) -> Floats | Ints:
    """By regression with an intercept for each unit. A category's indicator is regressed too, for its probability."""
    values = column.values[None].astype(np.float64)
    if column.categorical:
        values = (values == np.arange(len(column.variable.categories))[:, None]).astype(np.float64)
    terms, observed = embed(blanket) if blanket else values[:0], units.on_rows(seen)
    known, wanted = observed.deviations(terms[:, seen]), observed.deviations(values[:, seen])
    explained = np.linalg.solve(known @ known.T + _RIDGE * np.eye(len(known)), known @ wanted.T).T @ terms
    left, counts, owners = (values - explained)[:, seen], np.bincount(units.codes[seen], None, units.count), units.codes
    levels = np.empty((len(values), units.count))
    levels[:, counts > 0] = observed.means(left)
    levels[:, counts == 0] = levels[:, rng.choice(np.flatnonzero(counts), (counts == 0).sum())]
    expected = explained[:, ~seen] + levels[:, owners[~seen]]
    if column.categorical:
        chances = expected.clip(_LEAST_CHANCE / len(values))
        return np.argmax(np.log(chances) + rng.gumbel(size=chances.shape), axis=0)
    noise = observed.contrasts(left)[0] if observed.freedom else np.zeros(1)
    # A unit's level is itself uncertain, by as much as the mean of its observed values is.
    doubt = rng.choice(noise, units.count) / np.sqrt(np.maximum(counts, 1))
    return expected[0] + doubt[owners[~seen]] + rng.choice(noise, expected.shape[1])
