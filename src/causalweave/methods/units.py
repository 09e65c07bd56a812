"""What `--group` adds to every method: statistics within units, the order of the two levels, and a record of both."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from causalweave.errors import InputError, listing
from causalweave.graph.graph import Edge
from causalweave.graph.knowledge import Constraints, Knowledge
from causalweave.graph.paths import reachable
from causalweave.notices import Notice
from causalweave.options import Options
from causalweave.result.records import Units
from causalweave.stats.units.statistics import UnitStatistics
from causalweave.table.limits import FEWEST_ROWS
from causalweave.table.table import Column, Grouping
from causalweave.table.units import UnitIndex

_FEW_UNITS = 20
"""With fewer units, the links of a unit-level column are said to be hard to see."""


def unit_statistics(
    columns: Sequence[Column], unit: Grouping, knowledge: Knowledge, options: Options
) -> UnitStatistics:
    """Refuses what cannot be done within units."""
    units, names = UnitIndex.of(unit.codes), [column.variable.name for column in columns]
    if units.freedom < FEWEST_ROWS:
        raise InputError(
            f"Column {unit.name!r} has {units.count:,} different values in {len(unit.codes):,} rows, which leaves too "
            "little to compare within units. Give --group a column that repeats, or leave it out."
        )
    if options.test in ("g2", "chi2") and "--test" not in options.unused():
        raise InputError(f"The {options.test} test counts rows, and cannot work within units. Leave --test at auto.")
    return UnitStatistics.of(columns, units, knowledge.constraints(names).precedes, options.target)


def with_level_order(order: Constraints, statistics: UnitStatistics) -> Constraints:
    """The constraints, with each edge between a unit-level column and one that changes held to one direction."""
    fixed, causes = statistics.unit_level, statistics.level_causes
    barred = causes.T | (np.outer(fixed, ~fixed) & ~causes)
    first = np.outer((causes == ~fixed).all(axis=1) & fixed, ~fixed) & ~order.precedes.T
    return Constraints(order.allowed & ~barred, order.required, reachable(order.precedes | first))


def with_assumed_arrows(edges: Iterable[Edge], statistics: UnitStatistics, knowledge: Knowledge) -> Iterator[Edge]:
    """An arrow between the two levels is assumed, so its source is the prior unless the user's knowledge gave it."""
    names, fixed = [column.variable.name for column in statistics.columns], statistics.unit_level
    unforced = (fixed[:, None] != fixed) & knowledge.constraints(names).allowed.T
    assumed = {(names[a], names[b]) for a, b in np.argwhere(unforced).tolist()}
    return (replace(x, source="prior") if x.source == "knowledge" and (x.a, x.b) in assumed else x for x in edges)


def record_units(statistics: UnitStatistics, column: str) -> Units:
    sizes, names = statistics.units.sizes, [x.variable.name for x in statistics.columns]
    constant = tuple(name for name, fixed in zip(names, statistics.unit_level, strict=True) if fixed)
    return Units(column, len(sizes), int(sizes.min()), int(sizes.max()), int((sizes == 1).sum()), constant)


def unit_warnings(statistics: UnitStatistics, column: str) -> Iterator[str]:
    names, units = [x.variable.name for x in statistics.columns], record_units(statistics, column)
    always_first = statistics.unit_level & (statistics.level_causes == ~statistics.unit_level).all(axis=1)
    if not statistics.unit_level.all() and (first := [names[at] for at in np.flatnonzero(always_first)]):
        text = (
            f"A column that is constant within each unit ({listing(first)}) was taken to come before the columns that "
            "change. If it is an outcome, put it in a later tier with --knowledge. Its links compare one unit with "
            "another, so a hidden difference between units can make them."
        )
        yield Notice(text, "unit_level", first)
    if units.constant and units.count < _FEW_UNITS:
        yield f"With only {units.count} units, only the strongest links of {listing(units.constant)} can be seen."
