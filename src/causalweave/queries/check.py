"""A check without ground truth: do the rows bear out the independences that the graph implies?"""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from causalweave.arrays import Floats
from causalweave.errors import InputError, listing
from causalweave.formatting import first_few
from causalweave.notices import behind_factors
from causalweave.options import ReadOptions
from causalweave.queries.check_independences import (
    CheckedRows,
    TestedIndependences,
    Violation,
    check_implications,
    diagnose,
)
from causalweave.queries.own_graph import as_result
from causalweave.queries.rows import QueryRows
from causalweave.queries.series import unrolled
from causalweave.result.result import Result
from causalweave.result.storage import dumps
from causalweave.stats.experiments.statistics import ExperimentStatistics
from causalweave.stats.independence.choice import require_suitable
from causalweave.stats.independence.multiple_testing import effect_size, holm
from causalweave.stats.memory.statistics import MemoryStatistics
from causalweave.stats.protocols import UNDECIDABLE, Statistics
from causalweave.stats.row_review import RowReview
from causalweave.stats.series import within_bias
from causalweave.stats.units.statistics import UnitStatistics
from causalweave.table.duplicates import without_duplicates
from causalweave.table.limits import FEWEST_ROWS
from causalweave.table.order import as_scored
from causalweave.table.reading import as_source
from causalweave.table.rows import filled_rows, take_rows
from causalweave.table.table import Column, Table
from causalweave.table.units import UnitIndex

SHOWN = 10
"""The most violations that are printed."""


@dataclass(frozen=True, kw_only=True)
class Check:
    """How a graph's implied independences fared on a table."""

    rows: int
    test: str
    alpha: float
    """The family-wise error rate: a bound on the probability of any false violation."""
    tested: int
    """The number of pairs with no edge whose test was decidable."""
    violations: tuple[Violation, ...]
    """Strongest first."""
    undecidable: tuple[tuple[str, str], ...]
    """Pairs on which the rows cannot tell."""
    unsettled: tuple[tuple[str, str], ...]
    """Pairs with no edge for which the marks imply no independence."""
    warnings: tuple[str, ...]

    @property
    def passed(self) -> bool | None:
        """Whether no test faulted the graph. None if there was none to do so."""
        return not self.violations if self.tested else None

    @property
    def summary(self) -> str:
        if not self.tested:
            reason = "these rows decide none" if self.undecidable else "it implies none"
            return f"No independence of this graph was tested: {reason}."
        return (
            f"The {self.rows:,} rows deny {len(self.violations) or 'none'} of the {self.tested:,} implied "
            f"independence{'s' * (self.tested > 1)} tested, at a level of {self.alpha:g} for all tests together."
        )

    @property
    def surprises(self) -> tuple[Violation, ...]:
        """The violations that the result does not already report as associations."""
        return tuple(violation for violation in self.violations if violation.kind != "association")

    @property
    def expected(self) -> str:
        """A sentence on the other violations. Empty if there are none."""
        pairs = [f"{x.a} and {x.b}" for x in self.violations if x.kind == "association"]
        if not pairs:
            return ""
        share = f"{len(pairs):,} of these" if self.surprises else "all of these" if len(pairs) > 1 else "this one"
        return (
            f"The result already reports {share} as associated without a direct link, so that is no surprise: "
            f"{first_few(pairs, SHOWN, '; ')}."
        )

    def __repr__(self) -> str:
        return f"<Check: {len(self.violations)} of {self.tested} independences denied>"

    def __str__(self) -> str:
        lines = [self.summary, *filter(None, [self.expected])]
        lines += [f"{violation}\n  {violation.suggestion}" for violation in self.surprises[:SHOWN]]
        if len(self.surprises) > SHOWN:
            lines.append(f"`violations` has {len(self.surprises) - SHOWN:,} more.")
        return "\n".join([*lines, *(f"Warning: {warning}" for warning in self.warnings)])

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values: what `--json` prints."""
        return json.loads(dumps({"passed": self.passed, **vars(self)}))


def check(
    result: Any,
    data: Any,
    *,
    alpha: float = 0.05,
    sheet: str | None = None,
    header: int | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    missing: str | Sequence[str | float] | None = None,
) -> Check:
    """Test one implied independence for each pair with no edge, on a path or frame with the result's columns.

    `alpha` bounds the chance that a right graph is faulted at all. New rows make a sterner check than its own.
    In place of a `Result`, `result` may be your own graph: a networkx DiGraph, or the path of a DAGitty or edge file.
    `sheet`, `header`, `encoding`, `decimal` and `missing` are as for `discover`, and by default follow its reading.
    """
    if not isinstance(alpha, Real) or not 0 < alpha < 1:
        raise InputError(f"alpha must be a number between 0 and 1, such as 0.05, not {alpha!r}.")
    data = as_source(data, ReadOptions(sheet=sheet, header=header, encoding=encoding, decimal=decimal, missing=missing))
    result = unrolled(as_result(result, data))
    table, notices = _read(result, data)
    table, duplicates = (table, 0) if table.keys else without_duplicates(table)
    columns, count, statistics = table.columns, table.rows, _statistics(result, table)
    form = "curved" if result.score == "curved" else "auto"
    review = None if table.keys.time or table.keys.condition else RowReview.of(table, statistics, duplicates)
    sample = CheckedRows.of(columns, statistics, _test_for(result, columns), form, review and review.dependence)
    found = check_implications(result, [column.variable.name for column in columns], sample)
    undecidable = [(x.a, x.b) for x, log_p in zip(found.statements, found.log_p, strict=True) if log_p == UNDECIDABLE]
    judged = _beyond_bias(found, result, table)
    violations = diagnose(_rejected(found, judged, sample, float(alpha)), result, sample)
    cautions = (*_about_the_rows(result, count, bool(violations)), *_untested(result, undecidable, found.unsettled))
    return Check(
        rows=count,
        test=sample.test_name,
        alpha=float(alpha),
        tested=len(found.statements) - len(undecidable),
        violations=violations,
        undecidable=tuple(undecidable),
        unsettled=tuple(found.unsettled),
        warnings=(*notices, *_about_dependence(result, review), *cautions),
    )


def _read(result: Result, data: Any) -> tuple[Table, list[str]]:
    """The columns that the graph speaks of, sorted by name, without blank rows or absent categories."""
    dropped = result.record.dropped if result.record else ()
    rows = QueryRows(result, data)
    names = sorted(x.name for x in result.variables if x.name not in dropped and x.missing < result.rows)
    columns = [as_scored(rows[name]) for name in names]
    filled = filled_rows(columns) & rows.with_past
    columns = [take_rows(column, filled) for column in columns]
    fixed = [column.variable.name for column in columns if not column.varies]
    if len(fixed) == len(columns):
        raise InputError("None of the graph's columns varies in these rows, so nothing can be tested. Check the file.")
    notices = [*rows.notices, *([f"These columns never vary in these rows: {listing(fixed)}."] if fixed else [])]
    keys, identifiers = rows.keys.on_rows(filled), rows.identifiers(filled)
    return Table(tuple(columns), result.set_aside, (), keys=keys, identifiers=identifiers), notices


def _statistics(result: Result, table: Table) -> Statistics:
    """Of the columns that vary: within units or conditions, if the graph was found so."""
    columns = [column for column in table.columns if column.varies]
    if condition := table.keys.condition:
        return ExperimentStatistics(columns, np.unique(condition.codes, return_inverse=True)[1])
    if unit := table.keys.unit:
        if (units := UnitIndex.of(unit.codes)).freedom < FEWEST_ROWS:
            raise InputError(f"The graph was found within units, and these rows hardly repeat a {unit.name!r}.")
        precedes = result.knowledge.constraints([column.variable.name for column in columns]).precedes
        return UnitStatistics.of(columns, units, precedes, result.options.get("target"))
    return MemoryStatistics(columns)


def _about_dependence(result: Result, review: RowReview | None) -> Iterator[str]:
    if units := result.units:
        yield f"The independences were tested within the units of {units.column!r}, as the graph was found."
    if review:
        yield from review.duplicates_warning()
    if review and review.dependence:
        yield review.warning(f"{review.discount} So a pass says less, and the graph's own edges may be chance.")


def _test_for(result: Result, columns: Sequence[Column]) -> str:
    """The run's own test, if it ran one that suits these columns. weave accepts a --test and ignores it."""
    name = result.options.get("test", "auto") if result.tests else "auto"
    try:
        require_suitable([column for column in columns if column.varies], name)
    except InputError:
        return "auto"
    return name


def _beyond_bias(found: TestedIndependences, result: Result, table: Table) -> Floats:
    """The log p-values. In a panel, those of a lagged link count only what removing the units' means cannot explain."""
    if result.series is None or table.keys.unit is None:
        return found.log_p
    from scipy.special import log_ndtr, ndtri_exp

    series, units = result.series, UnitIndex.of(table.keys.unit.codes)
    ends = [(x.a, x.b) for x in found.statements]
    lagged = np.array([any(series.split(x)[1] for x in pair) and not {*pair} & {*series.steady} for pair in ends], bool)
    z = -ndtri_exp(found.log_p.clip(max=0) - math.log(2)) - within_bias(table.rows / units.count) * units.freedom**0.5
    return np.where(lagged & (found.log_p < 0), math.log(2) + log_ndtr(-z.clip(0)), found.log_p)


def _rejected(found: TestedIndependences, judged: Floats, sample: CheckedRows, alpha: float) -> list[Violation]:
    """The independences that Holm's procedure rejects by the `judged` log p-values, strongest first."""
    decided = np.flatnonzero(found.log_p != UNDECIDABLE)
    adjusted = {at: x for at, x in zip(decided, holm(judged[decided]), strict=True) if x <= math.log(alpha)}
    violations = [
        Violation(
            **found.statements[at]._asdict(),
            strength=effect_size(found.log_p[at], used, len(found.statements[at].given)),
            p_value=math.exp(found.log_p[at]),
            adjusted_p_value=math.exp(adjusted[at]),
            rows=used,
        )
        for at, used in zip(adjusted, sample.rows_used([found.statements[at] for at in adjusted]), strict=True)
    ]
    return sorted(violations, key=lambda violation: -violation.strength)


def _about_the_rows(result: Result, count: int, faulted: bool) -> Iterator[str]:
    """A result keeps no rows, so the rows that it was learned from can only be recognised by their number."""
    held_out = result.prediction.test_rows if result.prediction else 0
    sizes = (result.rows, result.rows + held_out, *(batch.rows for batch in result.batches))
    if count in sizes and not result.traits.user_graph:
        yield (
            "By their number, these may be rows that the graph was learned from. If so the check flatters it, since "
            "it was chosen to fit them: a violation counts, but a pass says little. New rows are a sterner test."
        )
    if faulted and result.shifting and not result.conditions:
        yield (
            f"The study found shifts between its batches in {listing(result.shifting)}. "
            "Rows pooled from several batches make those look dependent: check one batch at a time."
        )


def _untested(
    result: Result, undecidable: Sequence[tuple[str, str]], unsettled: Sequence[tuple[str, str]]
) -> Iterator[str]:
    if undecidable:
        yield f"These rows cannot decide {_pairs(undecidable)}. That counts neither for the graph nor against it."
    if unsettled:
        what = "The marks and the hidden causes" if result.knowledge.confounded else "The marks"
        yield f"{what} leave too much open to imply an independence for {_pairs(unsettled)}."
    if items := sorted(behind_factors(result.warnings)):
        yield f"Hidden factors stand behind these columns, so they were not checked: {listing(items)}."
    if result.record and result.record.dropped:
        yield f"Screening left these out of the graph, so they were not checked: {listing(result.record.dropped)}."


def _pairs(pairs: Sequence[tuple[str, str]]) -> str:
    (a, b), count = pairs[0], len(pairs)
    return f"{count:,} pairs, such as {a!r} and {b!r}" if count > 1 else f"the pair {a!r} and {b!r}"
