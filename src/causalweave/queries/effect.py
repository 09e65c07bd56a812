"""The total effect of one variable on another, in every graph that a result allows."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, get_args

from causalweave.errors import InputError, listing
from causalweave.estimation.effects import defence
from causalweave.estimation.effects.estimand import (
    Adjustment,
    CausalContrast,
    FrontDoor,
    Instrumental,
    NoPath,
    Population,
)
from causalweave.estimation.effects.estimate import EffectEstimate, InestimableError
from causalweave.queries import effect_cautions
from causalweave.queries.discovery_warnings import discovery_warnings
from causalweave.queries.effect_answer import Comparison, EffectAnswer
from causalweave.queries.effect_cases import Weighted, chosen_estimands, estimates, pooled
from causalweave.queries.effect_parts import with_parts
from causalweave.queries.effect_question import EffectQuestion
from causalweave.queries.equivalence_class import EquivalenceClass
from causalweave.queries.experiment_rows import ExperimentRows, rows_for
from causalweave.queries.formatting import beyond_the_data, number, refuse_absurd, shown
from causalweave.queries.identification import Identification
from causalweave.queries.named_estimands import NamedColumns, Names, identify_as_named
from causalweave.queries.possible_graphs import PossibleGraphs
from causalweave.queries.row_dependence import dependence_of
from causalweave.queries.rows import QueryRows, categories_seen, value_of, variable_of
from causalweave.queries.series import for_question
from causalweave.result.result import Result
from causalweave.table.order import WORD_RANKS, evident_order
from causalweave.table.table import Variable

_REFUTED = 1.2
"""An experiment refutes an estimate that lies this many of its 95% margins away."""
_MOST_LEVELS = 12
"""A cause or an outcome with more categories gets only the comparison asked for."""


@dataclass(frozen=True)
class Asked:
    """The arguments of `causalweave.effect`, which documents them."""

    cause: str
    outcome: str
    baseline: str | float | None
    treatment: str | float | None
    category: str | float | None
    group: str | None
    over: Population
    named: dict[str, Names]


def answer_effect(result: Result, data: Any, asked: Asked) -> tuple[EffectAnswer, Result]:
    """The answer, and the result that it was worked out on, which for a series is unrolled."""
    result, (cause,), about_lags = for_question(result, [asked.cause], outcome := asked.outcome)
    graph, group = EquivalenceClass.of(result), None if asked.group is None else str(asked.group).strip()
    if variable_of(result, cause) is variable_of(result, outcome):
        raise InputError(f"The cause and the outcome are both {cause!r}. Name two different variables.")
    if group in (cause, outcome):
        raise InputError(f"{group!r} names the units, so it cannot be the cause or the outcome too. Leave out --group.")
    named, rows = (
        NamedColumns.of(result, cause, outcome, **asked.named),
        rows_for(result, data, graph, [cause], outcome, group),
    )
    contrast = CausalContrast(_levels(rows, cause, asked), rows.event(outcome, asked.category), asked.over)
    dependence, about_rows = dependence_of(result, rows, cause, outcome)
    question = EffectQuestion(PossibleGraphs(result, graph, cause, outcome), rows, contrast, dependence)
    found = _answer(question, named, identify_as_named(question.graphs, named))
    if isinstance(rows, ExperimentRows) and not named.identify:
        found = _preferring_an_experiment(found, question, rows, named)
    warnings = [*about_lags, *effect_cautions.about_the_question(question, found), *found.warnings]
    if found.model:
        warnings += [*about_rows, *beyond_the_data(question.cause, contrast.levels or ())]
    warnings += [*discovery_warnings(result, graph, [cause, outcome], found.adjusted_for), *rows.notices]
    return replace(found, warnings=tuple(dict.fromkeys(warnings))), result


def _levels(rows: QueryRows, name: str, asked: Asked) -> tuple[float, float] | None:
    cause = rows[name]
    before, after = (None if x is None else value_of(cause.variable, x) for x in (asked.baseline, asked.treatment))
    if cause.categorical:
        seen = rows.default_categories(name)
        before = next((code for code in seen if code != after), None) if before is None else before
        after = next((code for code in seen[::-1] if code != before), None) if after is None else after
        if before is None or after is None:
            raise InputError(f"{name!r} has one category in these rows, so there is nothing to compare. Add rows.")
        if asked.over == "treated" and asked.baseline is asked.treatment is None:
            _require_an_order(cause.variable, int(before), int(after))
    if before is None and after is None:
        return None
    if before is None or after is None:
        raise InputError(f"{name!r} is continuous. Give both --baseline and --treatment, or neither for a slope.")
    if before == after:
        raise InputError(f"--baseline and --treatment are the same value of {name!r}. Give two different ones.")
    refuse_absurd(cause, (before, after))
    return before, after


def _require_an_order(cause: Variable, *codes: int) -> None:
    labels = [cause.categories[code] for code in codes]
    if not (cause.ordered or evident_order(labels) or len({WORD_RANKS.get(x.casefold(), 0) for x in labels}) > 1):
        raise InputError(f"Which of {listing(labels)} marks the treated rows cannot be told. Name it with --treatment.")


def _check_population(question: EffectQuestion, cases: list[Weighted]) -> None:
    over, name = question.contrast.over, question.graphs.cause
    if over not in get_args(Population):
        raise InputError(f"--over is {over!r}. Choose from {listing(get_args(Population))}.")
    if over == "all":
        return
    if not question.cause.categorical:
        raise InputError(f"{name!r} is continuous, so no rows are the treated ones. Leave out --over.")
    if any(isinstance(case.estimand, Instrumental) for case in cases):
        raise InputError("An instrument gives the effect in the rows that respond to it. Leave out --over.")
    if question.data(NoPath()).within_units:
        raise InputError(f"With --group the effect is that of the units in which {name!r} changes. Leave out --over.")


def _preferring_an_experiment(
    found: EffectAnswer, question: EffectQuestion, rows: ExperimentRows, named: NamedColumns
) -> EffectAnswer:
    """From the rows in which an experiment set the cause, if all the rows give no estimate or one that they refute."""
    cause, outcome = found.cause, found.outcome
    if found.status == "no path" or not (labels := rows.setting(cause)):
        return found
    given = found.adjusted_for or tuple(filter(rows.has, question.graphs.result.graph.parents(cause)))
    own = _answer(replace(question, rows=rows.within(labels)), named, Identification({Adjustment(given): None}))
    if own.estimate is None or own.interval is None:
        return found
    why = "The other rows cannot identify the effect."
    if found.estimate is not None:
        if abs(found.estimate - own.estimate) <= _REFUTED * (own.interval[1] - own.estimate):
            return found
        why = f"All the rows together give {number(found.estimate, signed=True)}, so a hidden cause may confound them."
    assumption = f"The experiment set {cause} with no regard to anything else that affects {outcome}."
    warning = f"This uses only the rows of {listing(labels)}, in which an experiment set {cause!r}. {why}"
    return replace(own, assumptions=(assumption, *own.assumptions[1:]), warnings=(warning, *own.warnings))


def _answer(question: EffectQuestion, named: NamedColumns, identification: Identification) -> EffectAnswer:
    _check_population(question, cases := chosen_estimands(question, identification))
    weighted = None not in identification.estimands.values()
    blank = replace(_blank(question), warnings=identification.warnings)
    if identification.obstacle:
        return replace(blank, reason=identification.obstacle)
    try:
        found, left_out = estimates(question, cases)
    except InestimableError as error:
        return replace(blank, reason=str(error))
    answer = pooled(replace(blank, warnings=(*blank.warnings, *left_out)), found, weighted)
    if answer.status == "no path":
        return answer
    lead, estimate = next((case, estimate) for case, estimate in found.items() if case.estimand != NoPath())
    answer = with_parts(_defended(answer, question, lead, estimate, named), question, lead, estimate, named.through)
    others = (_other(replace(question, contrast=other), cases, weighted) for other in _other_contrasts(question))
    return replace(answer, others=tuple(others))


def _blank(question: EffectQuestion) -> EffectAnswer:
    cause, outcome, contrast = question.cause, question.outcome, question.contrast
    return EffectAnswer(
        cause=cause.variable.name,
        outcome=outcome.variable.name,
        baseline=contrast.levels and shown(cause, contrast.levels[0]),
        treatment=contrast.levels and shown(cause, contrast.levels[1]),
        category=None if contrast.event is None else outcome.variable.categories[contrast.event],
        over=contrast.over,
        status="not identified",
        link_probability=question.graphs.link_probability,
    )


def _defended(
    answer: EffectAnswer, question: EffectQuestion, lead: Weighted, estimate: EffectEstimate, named: NamedColumns
) -> EffectAnswer:
    """With the likeliest estimand's method, assumptions and checks."""
    estimand, rows, data = lead.estimand, question.rows, question.data(lead.estimand)
    answer = replace(answer, identified_by="adjustment", adjusted_for=estimand.covariates, model=estimate.model)
    if isinstance(estimand, Instrumental):
        answer = replace(answer, identified_by="instrument", instruments=estimand.instruments)
    if isinstance(estimand, FrontDoor):
        answer = replace(answer, identified_by="front door", mediators=estimand.mediators)
    try:
        compared, difference = defence.comparison(data, estimate)
        overlap, balance = defence.overlap_and_balance(compared, difference)
        low, high = answer.interval or (0, 0)
        sensitivity = defence.sensitivity(compared, difference, excludes_zero=low > 0 or high < 0)
        answer = replace(answer, overlap=overlap, balance=balance, sensitivity=sensitivity)
        if not named.placebo:
            answer = replace(answer, placebo=defence.placebo_cause(replace(compared, with_learners=difference.learned)))
    except InestimableError:
        pass  # as with several instruments, whose estimate stands without these checks
    cautions = list(effect_cautions.about_the_rows(data, estimate))
    for name in named.placebo or ():
        event = rows.event(name, None)
        column = question.usable(rows.numeric(name) if event is None else rows[name])
        if (placebo := defence.placebo_outcome(data, column, event)) is None:
            cautions.append(f"These rows cannot give the placebo effect on {name!r}.")
        answer = replace(answer, placebo=placebo)
    answer = replace(answer, rows=data.complete_cases().rows, instrument_strength=estimate.strength)
    warnings = (*answer.warnings, *cautions, *effect_cautions.about_the_checks(answer))
    return replace(answer, assumptions=tuple(effect_cautions.assumptions(data)), warnings=warnings)


def _other_contrasts(question: EffectQuestion) -> Iterator[CausalContrast]:
    cause, outcome, asked = question.cause, question.rows[question.graphs.outcome], question.contrast
    if cause.categorical and asked.levels and len(levels := categories_seen(cause)) <= _MOST_LEVELS:
        yield from (replace(asked, levels=(asked.levels[0], code)) for code in levels if code not in asked.levels)
    if outcome.categorical and 2 < len(events := categories_seen(outcome)) <= _MOST_LEVELS:
        yield from (replace(asked, event=code) for code in events if code != asked.event)


def _other(question: EffectQuestion, cases: list[Weighted], weighted: bool) -> Comparison:
    answer = _blank(question)
    with suppress(InestimableError):
        answer = pooled(answer, estimates(question, cases, with_learners=False)[0], weighted)
    return Comparison(answer.treatment, answer.category, answer.estimate, answer.interval)
