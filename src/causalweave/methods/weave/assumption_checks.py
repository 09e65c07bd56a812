"""Checks the table against the score's assumptions, and says how far its likelihood can be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Bools, Floats
from causalweave.errors import listing
from causalweave.methods.dependent_rows import HARMLESS, INDEPENDENT_ROWS, SEVERE
from causalweave.methods.hidden_factors import HiddenFactors
from causalweave.result.records import Assumption
from causalweave.stats.dependent_rows import autocorrelation_of
from causalweave.stats.diagnostics import Departures, autocorrelations, departures, innovations
from causalweave.stats.experiments.statistics import UNSTABLE
from causalweave.stats.formulas import Formula
from causalweave.stats.scores.curved import Curved
from causalweave.stats.transforms import near_normal
from causalweave.stats.units.statistics import near_normal_in_units
from causalweave.table.table import Column
from causalweave.table.units import UnitIndex

FEWEST_ROWS = 30
_WIDESPREAD = 1 / 3
"""A table fails a check outright once this share of its columns do."""


class _Check(NamedTuple):
    name: str
    harmless: float
    """A column passes up to this size of departure."""
    severe: float
    """A column fails outright from this size up."""
    passed: str
    failed: str
    """A template with a place for the `columns`, and for the largest departure as `size`."""


_CURVES = _Check(
    "linear relations",
    0.03,
    0.15,
    "No relation is clearly curved.",
    "Relations are curved at {columns}: a curve explains up to {size:.0%} of what a line leaves.",
)
_ADDITIVE = _CURVES._replace(
    name="additive curves",
    passed="Some relations may be curved. Each column fits a sum of one curve or line for each of its causes.",
    failed="A sum of curves does not fit {columns}, as where causes multiply. Other terms explain up to {size:.0%} "
    "of what it leaves.",
)
_NOISE = _Check(
    "even noise",
    0.04,
    0.2,
    "The noise is of about the same size throughout.",
    "The noise in {columns} grows or shrinks with other columns.",
)
_UNLINKED = _Check(
    "implied independences",
    0.05,
    0.15,
    "Columns that the best-fitting graph separates look independent.",
    "The graph misses a dependence at {columns}, as it does where a relation is U-shaped.",
)
_UNLINKED_CATEGORIES = _UNLINKED._replace(
    harmless=0.002,
    severe=0.01,
    failed="The best-fitting graph leaves dependence unexplained at {columns}, as it does where categories are bins "
    "of measurements, or are too many for the rows.",
)
"""Count tables capture any curve, so with categories a far smaller departure shows that no sparse graph fits."""
_ROWS = _Check(
    INDEPENDENT_ROWS,
    HARMLESS,
    SEVERE,
    "Neighbouring rows are no more alike than others, apart from any sorting.",
    "Neighbouring rows are alike in {columns} (autocorrelation up to {size:.2f}), as in a time series or in stacked "
    "groups.",
)
_LAGS_TOO_FEW = (
    "The lags leave neighbouring rows alike in {columns} (autocorrelation up to {size:.2f}). A larger --lags may help."
)
_HIDDEN = _Check(
    "no hidden causes",
    1.3,
    2.6,
    "No group of columns is so densely linked as to suggest a hidden cause. One behind a single pair cannot be seen.",
    "The links among {columns} are so dense as to suggest hidden causes, pooled groups or measurement noise.",
)
_MECHANISMS = _Check(
    "stable mechanisms",
    0.25,
    UNSTABLE,
    "Most variables depend on their causes in the same way in most conditions.",
    "The way that {columns} depend on their causes changes in {size:.0%} of the conditions, which suggests that the "
    "experiments also act through something unmeasured.",
)


@dataclass(frozen=True)
class DepartureTotals:
    """The size of each column's departure from the assumptions. A study's batches add up, weighted by their rows."""

    sums: Floats  # [each of `Departures` and then the autocorrelation, variable] times the rows
    rows: Floats  # [variable]

    @classmethod
    def none(cls, count: int) -> "DepartureTotals":
        return cls(np.zeros((len(Departures._fields) + 1, count)), np.zeros(count))

    def excusing(self, formulas: Sequence[Formula], dag: Bools) -> "DepartureTotals":
        """Without the curve and the uneven noise of a column whose parents give it by a formula: it has no noise."""
        sums = self.sums.copy()
        for members in ([formula.column, *formula.terms] for formula in formulas):
            sums[:2, [at for at in members if dag[members, at].sum() == len(members) - 1]] = 0
        return DepartureTotals(sums, self.rows)

    def adding(
        self,
        sample: Sequence[Column],
        dag: Bools,
        past: Bools | None = None,
        units: UnitIndex | None = None,
        curved: Curved | None = None,
    ) -> "DepartureTotals":
        """With these complete rows, whose best-fitting graph is `dag`. On a series, `past` marks the derived columns.

        With `units`, the rows are judged within those.
        """
        varying, rows = [at for at, column in enumerate(sample) if column.varies], len(sample[0].values)
        if units:
            varying, rows = [at for at in varying if not units.is_constant(sample[at])], units.freedom
        if rows < FEWEST_ROWS or not varying:
            return self
        columns, sums, counted = [sample[at] for at in varying], self.sums.copy(), self.rows.copy()
        scaled, _ = near_normal_in_units(columns, units) if units else near_normal(columns)
        if curved:
            scaled, dag = curved.transform.apply(columns), curved.in_order(dag, sample)
        dag = dag[np.ix_(varying, varying)]
        if past is None:
            sizes = *departures(scaled, dag, None, units, curved), autocorrelations(columns, units)
        else:  # the rows of a series are alike by design, but what its lags leave of them must not be
            past, serial = past[varying], np.zeros(len(varying))
            serial[~past] = autocorrelations(innovations(scaled, dag, past, units, curved)) if not past.all() else 0
            sizes = *departures(scaled, dag, past, units, curved), serial
        sums[:, varying] += rows * np.array(sizes)
        counted[varying] += rows
        return DepartureTotals(sums, counted)


@dataclass(frozen=True)
class AssumptionChecks:
    """The outcome of every check on one table."""

    names: Sequence[str]
    sizes: dict[_Check, Floats | None]
    """Each column's departure, or None where there were too few rows to tell."""
    judged: Bools
    """The columns that count towards a check's severity: all but a series' lagged copies."""

    @classmethod
    def of(
        cls,
        columns: Sequence[Column],
        totals: DepartureTotals,
        linked: Bools,
        hidden: bool,
        past: Bools | None = None,
        in_units: bool = False,
        curved: bool = False,
    ) -> "AssumptionChecks":
        """`linked` holds the pairs that the score links. Only the assumptions that this run makes are checked."""
        means = totals.sums / np.maximum(totals.rows, 1)
        curves, noise, unlinked, serial = means
        found = {_ADDITIVE if curved else _CURVES: curves, _NOISE: noise, _UNLINKED: unlinked}
        if not in_units and all(column.categorical for column in columns):
            found = {_UNLINKED_CATEGORIES: _shared_by(3, unlinked)}  # a lone pair is a weak edge that was missed
        found[_ROWS] = _shared_by(2, serial)  # rows that are alike in one column alone make no false links
        sizes = {check: x if totals.rows.any() else None for check, x in found.items()}
        judged = np.ones(len(columns), np.bool_) if past is None else ~past
        if not hidden:
            sizes[_HIDDEN] = crowding = np.zeros(len(columns))
            crowding[judged] = _crowding(linked[np.ix_(judged, judged)])
        sizes = {check: None if x is None else x * judged for check, x in sizes.items()}
        return cls([x.variable.name for x in columns], sizes, judged)

    def with_conditions(self, instability: Floats) -> "AssumptionChecks":
        """With the further check on a table of several experiments."""
        return replace(self, sizes=self.sizes | {_MECHANISMS: instability})

    def with_factors(self, factors: HiddenFactors) -> "AssumptionChecks":
        """With the factors as the finding on hidden causes. They account for any dependence that the graph misses."""
        sizes = {check: x for check, x in self.sizes.items() if check not in (_UNLINKED, _UNLINKED_CATEGORIES, _HIDDEN)}
        ranked = factors.loaded * (_HIDDEN.severe + factors.shares.sum(axis=1))
        return replace(self, sizes=sizes | {_HIDDEN._replace(failed=factors.finding): ranked})

    def with_inflation(self, inflation: Floats) -> "AssumptionChecks":
        """With any dependence that is worse than neighbouring rows show, as the autocorrelation that equals it."""
        sizes, own = self.sizes[_ROWS], autocorrelation_of(np.where(np.eye(len(inflation)), 1, inflation).max(axis=0))
        return replace(self, sizes=self.sizes | {_ROWS: own if sizes is None else np.maximum(sizes, own)})

    @property
    def weight(self) -> float:
        """How far the likelihood is trusted: 1 for a table that passes every check, down to 0."""
        return round(float(np.prod([1 - self._severity(check) for check in self.sizes])), 2)

    @property
    def pair_weights(self) -> Floats:
        """The weight of each pair, which is no more than that of the worse of its two columns."""
        own = 1 - np.max([self._by_column(check) for check in self.sizes], axis=0)
        return np.minimum(np.minimum.outer(own, own), self.weight)

    @property
    def dependence(self) -> float:
        """How badly the check on independent rows failed."""
        return self._severity(_ROWS)

    @property
    def autocorrelation(self) -> float:
        sizes = self.sizes[_ROWS]
        return 0.0 if sizes is None else float(sizes.max())

    def assumptions(self, action: str, on_rows: str) -> tuple[Assumption, ...]:
        """`action` says what a failure led to, and `on_rows` what more was done about dependent rows."""
        return tuple(self._report(x, f"{on_rows} {action}".lstrip() if x is _ROWS else action) for x in self.sizes)

    def _by_column(self, check: _Check) -> Floats:
        if (sizes := self.sizes[check]) is None:
            return np.zeros(len(self.names))
        return np.interp(sizes, [check.harmless, check.severe], [0, 1])

    def _severity(self, check: _Check) -> float:
        """The root mean square, so that a few bad columns count for more than their share."""
        failures = self._by_column(check)[self.judged]
        return round(min(float(np.sqrt(np.square(failures).mean() / _WIDESPREAD)), float(failures.max())), 2)

    def _report(self, check: _Check, action: str) -> Assumption:
        if (sizes := self.sizes[check]) is None:
            return Assumption(check.name, None, 0.0, f"It takes {FEWEST_ROWS} rows to check this.", "It was assumed.")
        if not (severity := self._severity(check)):
            return Assumption(check.name, True, 0.0, check.passed, "Nothing was needed.")
        worst = tuple(self.names[at] for at in np.argsort(-sizes.round(6), kind="stable") if sizes[at] > check.harmless)
        wording = _LAGS_TOO_FEW if check is _ROWS and not self.judged.all() else check.failed
        finding = wording.format(columns=listing(worst, most=4), size=sizes.max())
        return Assumption(check.name, False, severity, finding, action, worst)


def _shared_by(count: int, sizes: Floats) -> Floats:
    """The sizes, capped at the largest that this many columns reach."""
    return np.minimum(sizes, np.sort(np.append(sizes, np.zeros(count)))[-count])


def shared_neighbours(linked: Bools) -> Floats:
    links = linked.astype(np.float32)
    return (links @ links).astype(np.float64)


def _crowding(linked: Bools) -> Floats:
    """The mean number of triangles on each column's links. A hidden cause links all of its effects to each other.

    Known networks have a few dense corners, so a column counts beyond the table's own mean only if it stands far out.
    """
    narrowness = 2 / len(linked)  # among a few columns, links can hardly avoid making triangles
    triangles = (shared_neighbours(linked) * linked).sum(axis=1) * (1 - narrowness)
    own = triangles / np.maximum(linked.sum(axis=1), 1)
    return np.clip(triangles.sum() / max(linked.sum(), 1), own - _HIDDEN.harmless, own)
