"""The rows given to an effect, a what-if or a check, for a result that was found with `--condition`."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from causalweave.arrays import Bools
from causalweave.errors import InputError, listing
from causalweave.graph.marks import possible_arrows
from causalweave.graph.paths import reachable_from
from causalweave.notices import Notice, notices_about
from causalweave.queries.equivalence_class import EquivalenceClass
from causalweave.queries.rows import QueryRows
from causalweave.result.records import Condition
from causalweave.result.result import Result
from causalweave.table.conform import category_codes
from causalweave.table.rows import take_rows
from causalweave.table.table import Column, Variable


def rows_for(
    result: Result, data: Any, graph: EquivalenceClass, causes: Sequence[str], outcome: str, group: str | None = None
) -> QueryRows:
    """The rows on which to answer a question about the causes' effect on the outcome."""
    if result.conditions:
        return ExperimentRows(result, data, graph, causes, outcome, group)
    return QueryRows(result, data, group)


class ExperimentRows(QueryRows):
    """The outcome and the steps on the way to it are missing wherever one was set, since no cause could act there.

    The condition is read as a further variable. Conditions that change nothing else behind the outcome share a
    category, so that an experiment on the cause alone still counts as evidence of its effect.
    """

    def __init__(
        self, result: Result, data: Any, graph: EquivalenceClass, causes: Sequence[str], outcome: str, group: str | None
    ) -> None:
        super().__init__(result, data, group)
        key = self.keys.condition
        assert key is not None
        behind, between = _behind_and_between(graph, causes, outcome)
        _refuse_a_stand_in(result, graph, causes, outcome, behind)
        known = category_codes([condition.label for condition in result.conditions], key.labels)
        conditions = [
            result.conditions[at] if at >= 0 else Condition(label, 0, shifting=tuple(behind))
            for label, at in zip(key.labels, known, strict=True)
        ]
        blocked = np.array([bool(between.intersection(x.targets)) for x in conditions] + [False])
        apart = np.array([bool(behind & {*x.targets, *x.shifting}) for x in conditions] + [False]) & ~blocked
        self._set_in(outcome, blocked[key.codes], between, [x for x, y in zip(conditions, blocked, strict=False) if y])
        self.shifting = frozenset(x for one, y in zip(conditions, apart, strict=False) if y for x in one.shifting)
        codes = np.where(apart, np.arange(len(apart)), len(key.labels))[key.codes]
        codes[blocked[key.codes] | (key.codes < 0)] = -1
        variable = Variable(key.name, "categorical", categories=(*key.labels, "(the other conditions)"))
        column = take_rows(Column(variable, codes), np.ones(len(codes), np.bool_))
        if column.varies:
            self._read[key.name], self.strata = column, (key.name,)
        if unknown := [label for label, at in zip(key.labels, known, strict=True) if at < 0]:
            self._warn(
                f"The graph was found without the conditions {listing(unknown)}. They are allowed for, on the "
                "assumption that they set neither the outcome nor a step on the way to it."
            )
        if moving := sorted(self.shifting & between):
            self._warn(
                f"The mechanism of {listing(moving)} shifts between conditions. If more than its level "
                "changes, the effect differs between them, and this is an average. For one, give its rows alone."
            )

    def setting(self, name: str) -> list[str]:
        """The conditions in which an experiment set this variable."""
        return [condition.label for condition in self._result.conditions if name in condition.targets]

    def within(self, labels: Sequence[str]) -> "ExperimentRows":
        """With the rows of every other condition cut off."""
        key, narrowed = self.keys.condition, copy(self)
        assert key is not None
        outside = ~np.isin(key.codes, category_codes(key.labels, labels)) | (key.codes < 0)
        narrowed.cut_off = outside if self.cut_off is None else outside | self.cut_off
        return narrowed

    def _warn(self, text: str) -> None:
        self.notices.append(Notice(text))

    def _set_in(self, outcome: str, rows: Bools, between: set[str], conditions: Sequence[Condition]) -> None:
        if not rows.any():
            return
        column, names = self[outcome], listing(sorted({x for one in conditions for x in one.targets} & between))
        if not (column.present & ~rows).any():
            raise InputError(
                f"In every row an experiment set the outcome, or a step on the way to it: {names}. "
                "Give rows from a condition that left those alone."
            )
        self.cut_off, self.excluded = rows, int(rows.sum())
        for column in [self[name] for name in sorted(between) if self.has(name)]:
            variable = replace(column.variable, missing=int((rows | ~column.present).sum()))
            self._read[variable.name] = Column(
                variable, np.where(rows, -1 if column.categorical else np.nan, column.values)
            )
        self._warn(
            f"The {self.excluded:,} rows of the condition{'s' * (len(conditions) > 1)} "
            f"{listing(x.label for x in conditions)} are left out. An experiment set {names} there, which cut the way "
            "from cause to outcome."
        )


def _refuse_a_stand_in(
    result: Result, graph: EquivalenceClass, causes: Sequence[str], outcome: str, behind: set[str]
) -> None:
    """The effects of a column with one value in each condition are listed as shifts, so no path does not mean none."""
    for notice in notices_about(result.warnings, causes):
        if notice.kind == "constant within conditions" and behind.intersection(result.shifting):
            reached = reachable_from(possible_arrows(graph.marks), [graph.names.index(cause := notice.columns[0])])
            if not reached[graph.names.index(outcome)]:
                raise InputError(
                    f"{cause!r} has one value in each condition, and {outcome!r} differs between the conditions, so "
                    "its effect cannot be told from theirs. If it is their only difference, leave out --condition."
                )


def _behind_and_between(graph: EquivalenceClass, causes: Sequence[str], outcome: str) -> tuple[set[str], set[str]]:
    """The outcome and whatever may lead to it other than through a cause; and of those, what a cause may lead to."""
    arrows, sources = possible_arrows(graph.marks), [graph.names.index(x) for x in causes if x in graph.names]
    end = graph.names.index(outcome)
    arrows[end] = False
    after = reachable_from(arrows, sources)
    arrows[sources] = False
    behind = reachable_from(np.ascontiguousarray(arrows.T), [end])
    names = np.array(graph.names, object)
    return set(names[behind]), {outcome, *names[behind & after]}
