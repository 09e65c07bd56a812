"""The total effect of one variable on another, in every graph that a result allows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from causalweave.effects.total.contrast import Contrast
from causalweave.errors import InputError
from causalweave.methods.answers.adjustments import plan
from causalweave.methods.answers.effect_record import Comparison, Effect
from causalweave.methods.answers.graphs import Possibilities
from causalweave.methods.answers.inherited import inherited_warnings
from causalweave.methods.answers.pooling import Question, answer
from causalweave.methods.answers.rows import Rows, categories_seen, value_of, variable_of
from causalweave.methods.answers.wording import beyond_the_data
from causalweave.methods.result import Result
from causalweave.table.matching import as_numbers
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
    graph = Possibilities.of(result)
    if variable_of(result, cause) is variable_of(result, outcome):
        raise InputError(f"The cause and the outcome are both {cause!r}. Name two different variables.")
    rows = Rows(result, data)
    x, y = rows[cause], rows[outcome]
    contrast = Contrast(_levels(rows, cause, baseline, treatment), rows.event(outcome, category))
    question = Question(result, graph.names, plan(result, graph, cause, outcome), rows, x, y)
    found = answer(question, contrast)
    found = replace(found, warnings=(*found.warnings, *inherited_warnings(result, graph, [cause, outcome])))
    if found.status in ("no path", "not identified"):
        return replace(found, warnings=(*found.warnings, *rows.notices))
    others = (answer(question, other) for other in _other_contrasts(x, y, contrast))
    return replace(
        found,
        others=tuple(Comparison(one.treatment, one.category, one.estimate, one.interval) for one in others),
        warnings=(*found.warnings, *beyond_the_data(x, contrast.levels or ()), *_counts(x, y), *rows.notices),
    )


def _levels(rows: Rows, name: str, baseline: object, treatment: object) -> tuple[float, float] | None:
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


def _other_contrasts(cause: Column, outcome: Column, asked: Contrast) -> Iterator[Contrast]:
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
