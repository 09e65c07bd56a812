"""The public `effect`. It joins the answer from `queries/` to the page from `report/`, a higher layer."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from causalweave.estimation.effects.estimand import Population
from causalweave.options import ReadOptions
from causalweave.queries.effect import Asked, answer_effect
from causalweave.queries.effect_answer import EffectAnswer
from causalweave.queries.named_estimands import Names, mentioned
from causalweave.queries.own_graph import as_result
from causalweave.result.result import Result
from causalweave.table.reading import as_source


@dataclass(frozen=True, kw_only=True, repr=False)
class Effect(EffectAnswer):
    """The total effect of one variable on another, with the checks behind it."""

    _result: Result = field(compare=False)

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML page: the question, the part of the graph that bears on it, the estimate and its checks."""
        from causalweave.report.effect_page import save_effect_page

        save_effect_page(self, self._result, path)


def effect(
    result: Any,
    data: Any,
    *,
    cause: str,
    outcome: str,
    baseline: str | float | None = None,
    treatment: str | float | None = None,
    category: str | float | None = None,
    group: str | None = None,
    over: Population = "all",
    adjust: Names = None,
    instrument: Names = None,
    front_door: Names = None,
    through: Names = None,
    placebo: str | None = None,
    sheet: str | None = None,
    header: int | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    missing: str | Sequence[str | float] | None = None,
) -> Effect:
    """How much `outcome` changes on average when `cause` is set to `treatment` instead of `baseline`.

    `result` is a `Result`, or your own graph as a DAGitty or edge file. `data` is a path or a frame with its columns.
    By default a continuous cause's effect is per unit, and a categorical one goes from its first category to its last,
    as from no to yes. For a categorical outcome, the effect is on the probability of `category`, by default its last.
    `group` names the column of the rows' units, such as patients or firms, and by default is that of the result.

    `over` says whose effect it is. `adjust`, `instrument` and `front_door` name your own way to identify it, each by a
    list of columns. `through` names the mediators of the indirect effect, and `placebo` a column that the cause cannot
    affect, on which the same analysis ought to find nothing.

    `sheet`, `header`, `encoding`, `decimal` and `missing` are as for `discover`, and by default follow its reading.
    """
    data = as_source(data, ReadOptions(sheet=sheet, header=header, encoding=encoding, decimal=decimal, missing=missing))
    named = {
        "adjust": adjust,
        "instrument": instrument,
        "front_door": front_door,
        "through": through,
        "placebo": placebo,
    }
    asked = Asked(cause, outcome, baseline, treatment, category, group, over, named)
    answer, used = answer_effect(as_result(result, data, mentioned(named.values())), data, asked)
    return Effect(**vars(answer), _result=used)
