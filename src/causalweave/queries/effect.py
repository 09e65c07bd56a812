"""The total effect of one variable on another, in every graph that a result allows."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from causalweave.errors import InputError, listing
from causalweave.estimation.effects.estimand import CausalContrast, EffectData, Estimand, NoPath
from causalweave.estimation.effects.estimate import EffectEstimate, InestimableError, mixture_interval
from causalweave.estimation.effects.estimators import estimate_effect, supports_optional_covariates
from causalweave.queries.discovery_warnings import discovery_warnings
from causalweave.queries.effect_answer import Case, Comparison, Effect, Interval
from causalweave.queries.equivalence_class import EquivalenceClass
from causalweave.queries.experiment_rows import rows_for
from causalweave.queries.formatting import beyond_the_data, percent, shown
from causalweave.queries.identification import Identification, identify
from causalweave.queries.rows import QueryRows, categories_seen, value_of, variable_of
from causalweave.queries.series import for_question
from causalweave.result.result import Result
from causalweave.table.conform import as_numbers
from causalweave.table.table import Column

_MOST_LEVELS = 12
"""A cause or an outcome with more categories gets only the comparison asked for."""
_POOR_OVERLAP = 0.02
"""Poor overlap is reported if it affects at least this share of the rows."""
_FEW_ROWS = 10
"""A compared category with fewer rows is reported."""
_NEGLIGIBLE = 0.05
"""Graphs in which the rows cannot give the effect are left out, up to this total probability."""
_NO_PATH = (
    "No causal path leads from {} to {} in any of the likely graphs. "
    "This 0 is the graph's, and no measurement: a link too weak to be found would not show."
)


@dataclass(frozen=True)
class _Question:
    identification: Identification
    rows: QueryRows
    cause: Column
    outcome: Column
    contrast: CausalContrast

    def data(self, estimand: Estimand) -> EffectData:
        columns = {name: self.rows[name] for name in estimand.variables}
        return EffectData(estimand, self.contrast, self.cause, self.outcome, columns, self.rows.units)

    def affordable(self, estimand: Estimand) -> Estimand:
        """The estimand with its optional covariates if the rows support them, and otherwise without."""
        if estimand != NoPath():
            estimand = replace(estimand, covariates=(*estimand.covariates, *self.rows.strata))
        if (group := self.rows.group) in estimand.covariates:  # the estimator allows for the units themselves
            covariates, optional = (
                tuple(x for x in names if x != group) for names in (estimand.covariates, estimand.optional)
            )
            estimand = replace(estimand, covariates=covariates, optional=optional)
        present = estimand.optional and all(map(self.rows.has, estimand.variables))
        keep = present and supports_optional_covariates(self.data(estimand.efficient), self.data(estimand.minimal))
        return estimand.efficient if keep else estimand.minimal


class _WeightedEstimate(NamedTuple):
    estimand: Estimand
    weight: float
    estimate: EffectEstimate


def effect(
    result: Result,
    data: Any,
    *,
    cause: str,
    outcome: str,
    baseline: str | float | None = None,
    treatment: str | float | None = None,
    category: str | float | None = None,
    group: str | None = None,
) -> Effect:
    """How much `outcome` changes on average when `cause` is set to `treatment` instead of `baseline`.

    `data` is a path or a frame with the result's columns. By default a continuous cause's effect is per unit, and a
    categorical one goes from its first category to its last, as from no to yes. For a categorical outcome, the effect
    is on the probability of `category`, by default its last. `group` names the column of the rows' units, such as
    patients or firms, and by default is that of the result.
    """
    result, (cause,), about_lags = for_question(result, [cause], outcome)
    graph = EquivalenceClass.of(result)
    if variable_of(result, cause) is variable_of(result, outcome):
        raise InputError(f"The cause and the outcome are both {cause!r}. Name two different variables.")
    if group is not None and (group := str(group).strip()) in (cause, outcome):
        raise InputError(f"{group!r} names the units, so it cannot be the cause or the outcome too. Leave out --group.")
    rows = rows_for(result, data, graph, [cause], outcome, group)
    x, y = rows[cause], rows[outcome]
    contrast = CausalContrast(
        _levels(rows, cause, baseline, treatment), rows.event(outcome, category), result.score == "curved"
    )
    question = _Question(identify(result, graph, cause, outcome), rows, x, y, contrast)
    found = _answer(question)
    about_lags = [*about_lags, *_unit_warnings(result, question, found)]
    found = replace(
        found, warnings=(*about_lags, *found.warnings, *discovery_warnings(result, graph, [cause, outcome]))
    )
    if found.status in ("no path", "not identified"):
        return replace(found, warnings=(*found.warnings, *rows.notices))
    others = (_answer(replace(question, contrast=other)) for other in _other_contrasts(x, y, contrast))
    return replace(
        found,
        others=tuple(Comparison(one.treatment, one.category, one.estimate, one.interval) for one in others),
        warnings=(*found.warnings, *beyond_the_data(x, contrast.levels or ()), *_numeric_labels(x, y), *rows.notices),
    )


def _unit_warnings(result: Result, question: _Question, found: Effect) -> Iterator[str]:
    if (units := question.rows.units) is None:
        return
    if question.rows.group != result.options.get("group"):
        yield (
            f"The graph was found without --group {question.rows.group}, so its paths and what is adjusted for may "
            "rest on differences between units. Find it again with that flag."
        )
    if found.model and units.is_constant(question.cause):
        yield (
            f"{found.cause!r} is constant within each unit, so this compares one unit with another. Unless it was "
            "assigned at random, a hidden difference between the units may account for it."
        )


def _levels(rows: QueryRows, name: str, baseline: object, treatment: object) -> tuple[float, float] | None:
    cause = rows[name]
    before, after = (None if value is None else value_of(cause.variable, value) for value in (baseline, treatment))
    if cause.categorical:
        seen = rows.default_categories(name)
        before = next((code for code in seen if code != after), None) if before is None else before
        after = next((code for code in seen[::-1] if code != before), None) if after is None else after
        if before is None or after is None:
            raise InputError(f"{name!r} has one category in these rows, so there is nothing to compare. Add rows.")
    if before is None and after is None:
        return None
    if before is None or after is None:
        raise InputError(f"{name!r} is continuous. Give both --baseline and --treatment, or neither for a slope.")
    if before == after:
        raise InputError(f"--baseline and --treatment are the same value of {name!r}. Give two different ones.")
    return before, after


def _other_contrasts(cause: Column, outcome: Column, asked: CausalContrast) -> Iterator[CausalContrast]:
    if cause.categorical and asked.levels and len(levels := categories_seen(cause)) <= _MOST_LEVELS:
        yield from (replace(asked, levels=(asked.levels[0], code)) for code in levels if code not in asked.levels)
    if outcome.categorical and 2 < len(events := categories_seen(outcome)) <= _MOST_LEVELS:
        yield from (replace(asked, event=code) for code in events if code != asked.event)


def _numeric_labels(*columns: Column) -> Iterator[str]:
    for variable in (column.variable for column in columns):
        if len(variable.categories) > 2 and not np.isnan(as_numbers(variable.categories)).any():
            yield (
                f"{variable.name!r} is read as {len(variable.categories)} categories. If it is a count or a measure, "
                "give it the type continuous in the variables file and find the graph again."
            )


def _answer(question: _Question) -> Effect:
    cause, outcome, identification = question.cause, question.outcome, question.identification
    levels, event = question.contrast.levels, question.contrast.event
    unidentified = Effect(
        cause=cause.variable.name,
        outcome=outcome.variable.name,
        baseline=levels and shown(cause, levels[0]),
        treatment=levels and shown(cause, levels[1]),
        category=None if event is None else outcome.variable.categories[event],
        status="not identified",
        reason=identification.obstacle,
        warnings=identification.warnings,
    )
    if identification.obstacle:
        return unidentified
    try:
        cases, left_out = _estimates(question)
    except InestimableError as error:
        return replace(unidentified, reason=str(error))
    weighted = None not in identification.estimands.values()
    found = _pooled(unidentified, cases, weighted, bound=1.0 if outcome.categorical and levels else np.inf)
    if (lead := next((case for case in cases if case.estimand != NoPath()), None)) is None:
        return replace(found, status="no path", reason=_NO_PATH.format(found.cause, found.outcome))
    data = question.data(lead.estimand).complete_cases()
    warnings = (
        *found.warnings,
        *left_out,
        *_support_warnings(data, lead.estimate, len(question.rows) - question.rows.excluded),
    )
    return replace(
        found, adjusted_for=lead.estimand.covariates, model=lead.estimate.model, rows=data.rows, warnings=warnings
    )


def _estimates(question: _Question) -> tuple[list[_WeightedEstimate], list[str]]:
    """An estimate for each distinct estimand, likeliest first, and a warning if any had to be left out."""
    weights: dict[Estimand, float] = defaultdict(float)
    for estimand, weight in question.identification.estimands.items():
        weights[question.affordable(estimand)] += weight or 1
    cases, lost = [], 0.0
    for estimand, weight in sorted(weights.items(), key=lambda item: -item[1]):
        try:
            cases.append(_WeightedEstimate(estimand, weight, estimate_effect(question.data(estimand))))
        except InestimableError:
            if (lost := lost + weight) > _NEGLIGIBLE:
                raise
    notice = f"Graphs with {percent(lost)} of the probability are left out: these rows cannot give the effect in them."
    return cases, [notice] if lost else []


def _pooled(effect: Effect, cases: list[_WeightedEstimate], weighted: bool, bound: float) -> Effect:
    """A posterior gives a mean. Without one, graphs that disagree give only a range. Intervals stop at ±`bound`."""

    def clipped(ends: Interval) -> Interval:
        return max(ends[0], -bound), min(ends[1], bound)

    estimands, weights, parts = zip(*cases, strict=True)
    values, ends = [part.value for part in parts], [clipped(part.interval) for part in parts]
    adjusted_for = [None if estimand == NoPath() else estimand.covariates for estimand in estimands]
    listed = map(Case, adjusted_for, weights if weighted else repeat(None), values, ends)
    effect = replace(effect, range=(min(values), max(values)), cases=tuple(listed))
    if len(cases) == 1:
        return replace(effect, status="identified", estimate=values[0], interval=ends[0], means=parts[0].means)
    if not weighted:
        reason = "Some directions are open, and the effect depends on them. Settle them with --knowledge."
        widest = min(low for low, _ in ends), max(high for _, high in ends)
        return replace(effect, status="bounded", interval=widest, reason=reason)
    means = np.average([part.means or (0, 0) for part in parts], axis=0, weights=weights).tolist()
    return replace(
        effect,
        status="averaged",
        estimate=float(np.average(values, weights=weights)),
        interval=clipped(mixture_interval(parts, weights)),
        means=parts[0].means and (means[0], means[1]),
    )


def _support_warnings(data: EffectData, estimate: EffectEstimate, total: int) -> Iterator[str]:
    """Missing values, poor overlap and rare categories in the complete rows of the estimand that the answer names."""
    if data.rows < total:
        yield f"{total - data.rows:,} of {total:,} rows have an empty cell in a needed column, and are left out."
    if estimate.slopes:
        yield (
            f"The effect is not a straight line, and this is only its mean slope over the rows. Most rows' own slopes "
            f"lie between {estimate.slopes[0]:.3g} and {estimate.slopes[1]:.3g}. To compare two values of "
            f"{data.cause.variable.name!r}, give --baseline and --treatment."
        )
    if estimate.poor_overlap >= _POOR_OVERLAP:
        yield (
            f"Overlap is poor: rows like {estimate.poor_overlap:.0%} of these in {listing(data.estimand.covariates)} "
            f"were hardly or never seen at one of the two levels of {data.cause.variable.name!r}. For them the model "
            "extrapolates, which the interval does not cover."
        )
    levels, event = [(data.cause, code) for code in data.compared_categories], data.contrast.event
    for column, code in levels if event is None else [*levels, (data.outcome, event)]:
        if (count := int((column.values == code).sum())) < _FEW_ROWS:
            yield f"Few rows ({count}) have {column.variable.name!r} at {shown(column, code)!r}: the interval is rough."
