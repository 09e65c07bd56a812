"""The total effect of one variable on another, in every graph that a result allows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from causalweave.errors import InputError, listing
from causalweave.estimation.design import complete
from causalweave.estimation.effects.estimand import CausalContrast, EffectEstimate, InestimableError
from causalweave.estimation.effects.estimate import interval, mixed_interval
from causalweave.estimation.effects.estimators import Adjusted, adjust, affordable
from causalweave.graph.identification.adjustment import AdjustmentSets
from causalweave.queries.discovery_warnings import discovery_warnings
from causalweave.queries.effect_answer import Case, Comparison, Effect, Interval
from causalweave.queries.equivalence_class import EquivalenceClass
from causalweave.queries.formatting import beyond_the_data, percent, shown
from causalweave.queries.identification import Identification, identify
from causalweave.queries.rows import QueryRows, categories_seen, value_of, variable_of
from causalweave.result.result import Result
from causalweave.table.conform import as_numbers
from causalweave.table.table import Column

_MOST_LEVELS = 12
"""A cause or an outcome with more categories gets only the comparison asked for."""


def effect(
    result: Result,
    data: Any,
    *,
    cause: str,
    outcome: str,
    baseline: str | float | None = None,
    treatment: str | float | None = None,
    category: str | float | None = None,
) -> Effect:
    """How much `outcome` changes on average when `cause` is set to `treatment` instead of `baseline`.

    `data` is a path or a frame with the result's columns. By default a continuous cause's effect is per unit, and a
    categorical one goes from its first category to its last, as from no to yes. For a categorical outcome, the effect
    is on the probability of `category`, by default its last.
    """
    graph = EquivalenceClass.of(result)
    if variable_of(result, cause) is variable_of(result, outcome):
        raise InputError(f"The cause and the outcome are both {cause!r}. Name two different variables.")
    rows = QueryRows(result, data)
    x, y = rows[cause], rows[outcome]
    contrast = CausalContrast(_levels(rows, cause, baseline, treatment), rows.event(outcome, category))
    question = EffectQuestion(result, graph.names, identify(result, graph, cause, outcome), rows, x, y)
    found = answer(question, contrast)
    found = replace(found, warnings=(*found.warnings, *discovery_warnings(result, graph, [cause, outcome])))
    if found.status in ("no path", "not identified"):
        return replace(found, warnings=(*found.warnings, *rows.notices))
    others = (answer(question, other) for other in _other_contrasts(x, y, contrast))
    return replace(
        found,
        others=tuple(Comparison(one.treatment, one.category, one.estimate, one.interval) for one in others),
        warnings=(*found.warnings, *beyond_the_data(x, contrast.levels or ()), *_counts(x, y), *rows.notices),
    )


def _levels(rows: QueryRows, name: str, baseline: object, treatment: object) -> tuple[float, float] | None:
    cause = rows[name]
    before, after = (None if value is None else value_of(cause.variable, value) for value in (baseline, treatment))
    if cause.categorical:
        seen = rows.usual(name)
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


def _counts(*columns: Column) -> Iterator[str]:
    for variable in (column.variable for column in columns):
        if len(variable.categories) > 2 and not np.isnan(as_numbers(variable.categories)).any():
            yield (
                f"{variable.name!r} is read as {len(variable.categories)} categories. If it is a count or a measure, "
                "give it the type continuous in the variables file and find the graph again."
            )


# JOINED: From an estimate in each possible graph to one answer.

_THIN = 0.02
"""Lack of overlap is reported from this share of the rows up."""
_FEW = 10
"""A level or an event with fewer rows is reported."""
_NEGLIGIBLE = 0.05
"""Graphs in which the rows cannot give the effect are passed over, up to this probability."""


@dataclass(frozen=True)
class EffectQuestion:
    result: Result
    names: list[str]
    plan: Identification
    rows: QueryRows
    cause: Column
    outcome: Column


class _Weighed(NamedTuple):
    names: tuple[str, ...] | None
    weight: float
    found: Adjusted


def answer(question: EffectQuestion, contrast: CausalContrast) -> Effect:
    cause, outcome, levels = question.cause, question.outcome, contrast.levels
    blank = Effect(
        cause=cause.variable.name,
        outcome=outcome.variable.name,
        baseline=levels and shown(cause, levels[0]),
        treatment=levels and shown(cause, levels[1]),
        category=None if contrast.event is None else outcome.variable.categories[contrast.event],
        status="not identified",
        reason=question.plan.obstacle,
        warnings=question.plan.warnings,
    )
    if question.plan.obstacle:
        return blank
    try:
        cases, passed_over = _estimates(question, contrast)
    except InestimableError as error:
        return replace(blank, reason=str(error))
    weighted = None not in question.plan.ways.values()
    found = _pooled(blank, cases, weighted, bound=1.0 if outcome.categorical and levels else np.inf)
    if found.status == "no path":
        return replace(found, reason=_no_path(question))
    return replace(found, warnings=(*found.warnings, *passed_over, *_cautions(question, contrast, cases)))


def _estimates(question: EffectQuestion, contrast: CausalContrast) -> tuple[list[_Weighed], list[str]]:
    """One for each distinct set, likeliest first."""
    weights: dict[tuple[str, ...] | None, float] = {}
    for way, weight in question.plan.ways.items():
        names = None if way is None else _chosen(question, way, contrast)
        weights[names] = weights.get(names, 0) + (weight or 1)
    cases, lost = [], 0.0
    for names, weight in sorted(weights.items(), key=lambda item: -item[1]):
        try:
            cases.append(_Weighed(names, weight, _estimate(question, names, contrast)))
        except InestimableError:
            if (lost := lost + weight) > _NEGLIGIBLE:
                raise
    notice = f"Graphs with {percent(lost)} of the probability are left out: these rows cannot give the effect in them."
    return cases, [notice] if lost else []


def _chosen(question: EffectQuestion, way: AdjustmentSets, contrast: CausalContrast) -> tuple[str, ...]:
    efficient, minimal = (tuple(question.names[at] for at in members) for members in way)
    if efficient == minimal or not all(map(question.rows.has, efficient)):
        return minimal
    sets = question.rows.each(efficient), question.rows.each(minimal)
    return efficient if affordable(question.cause, question.outcome, *sets, contrast) else minimal


def _estimate(question: EffectQuestion, names: tuple[str, ...] | None, contrast: CausalContrast) -> Adjusted:
    if names is not None:
        return adjust(question.cause, question.outcome, question.rows.each(names), contrast)
    response = contrast.response(question.outcome)[question.outcome.present]
    means = contrast.levels and (float(response.mean()), float(response.mean()))
    return Adjusted(EffectEstimate(0.0, 0.0, 1.0, means, ""), (), len(response))


def _pooled(blank: Effect, cases: list[_Weighed], weighted: bool, bound: float) -> Effect:
    """A posterior gives a mean. Without one, graphs that disagree give only a range."""

    def clipped(ends: Interval) -> Interval:
        return max(ends[0], -bound), min(ends[1], bound)

    parts, weights = [case.found.difference for case in cases], [case.weight for case in cases]
    values, ends = [part.value for part in parts], [clipped(interval(part)) for part in parts]
    listed = (Case(x.names, x.weight if weighted else None, values[at], ends[at]) for at, x in enumerate(cases))
    found = replace(blank, range=(min(values), max(values)), cases=tuple(listed))
    if (lead := next((case.found for case in cases if case.names is not None), None)) is None:
        return replace(found, status="no path", estimate=0.0, interval=ends[0], means=parts[0].means)
    found = replace(found, adjusted_for=lead.names, model=lead.difference.model, rows=lead.rows)
    if len(cases) == 1:
        return replace(found, status="identified", estimate=values[0], interval=ends[0], means=parts[0].means)
    if not weighted:
        reason = "Some directions are open, and the effect depends on them. Settle them with --knowledge."
        widest = min(low for low, _ in ends), max(high for _, high in ends)
        return replace(found, status="bounded", interval=widest, reason=reason)
    means = np.average([part.means or (0, 0) for part in parts], axis=0, weights=weights).tolist()
    return replace(
        found,
        status="averaged",
        estimate=float(np.average(values, weights=weights)),
        interval=clipped(mixed_interval(parts, weights)),
        means=parts[0].means and (means[0], means[1]),
    )


def _no_path(question: EffectQuestion) -> str:
    cause, outcome = question.cause.variable.name, question.outcome.variable.name
    return (
        f"No causal path leads from {cause} to {outcome} in any of the likely graphs. "
        "This 0 is the graph's, and no measurement: a link too weak to be found would not show."
    )


def _cautions(question: EffectQuestion, contrast: CausalContrast, cases: list[_Weighed]) -> Iterator[str]:
    """About the estimate that is named."""
    cause, outcome, total = question.cause, question.outcome, len(question.rows)
    lead = next(case.found for case in cases if case.names is not None)
    if lead.rows < total:
        yield f"{total - lead.rows:,} of {total:,} rows have an empty cell in a needed column, and are left out."
    if lead.difference.thin >= _THIN:
        yield (
            f"Overlap is poor: rows like {lead.difference.thin:.0%} of these in {listing(lead.names)} were hardly or "
            f"never seen at one of the two levels of {cause.variable.name!r}. For them the model extrapolates, which "
            "the interval does not cover."
        )
    used = complete([cause, outcome, *question.rows.each(lead.names)])
    levels = [(cause, code) for code in contrast.levels or () if cause.categorical]
    for column, code in levels if contrast.event is None else [*levels, (outcome, contrast.event)]:
        if (count := int((column.values[used] == code).sum())) < _FEW:
            yield f"Few rows ({count}) have {column.variable.name!r} at {shown(column, code)!r}: the interval is rough."
