"""The public `what_if`. It joins the answer from `queries/` to the plot from `report/`, a higher layer."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from causalweave.options import ReadOptions
from causalweave.queries.own_graph import as_result
from causalweave.queries.what_if import answer_what_if
from causalweave.queries.what_if_answer import WhatIfAnswer
from causalweave.report.distributions import save_picture
from causalweave.table.reading import as_source


@dataclass(frozen=True, kw_only=True, repr=False)
class WhatIf(WhatIfAnswer):
    """What an outcome would have been under an intervention, for each row and over them all."""

    def save_plot(self, path: str | os.PathLike[str]) -> None:
        """Draw the observed and the counterfactual distribution, as PNG, SVG or PDF."""
        means = self.observed, self.counterfactual
        save_picture(path, self.distribution, self.outcome, (self._question(), self._answer()), means)


def what_if(
    result: Any,
    data: Any,
    *,
    outcome: str,
    set: Mapping[str, str | float] | None = None,
    shift: Mapping[str, float] | None = None,
    category: str | float | None = None,
    seed: int = 0,
    sheet: str | None = None,
    header: int | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    missing: str | Sequence[str | float] | None = None,
) -> WhatIf:
    """What `outcome` would have been in each row of `data`, had variables been `set` to values or `shift`ed by amounts.

    The equations are fitted to `data`, a path or a frame, on the result's best-guess DAG. One of NLPSCM's that has a
    latent is used as stored, and a latent can be set or shifted like a column. For a categorical outcome the summary
    is about the probability of `category`, by default its last; a count or a numbered rating gets its mean.
    In place of a `Result`, `result` may be your own graph: a networkx DiGraph, or the path of a DAGitty or edge file.
    `sheet`, `header`, `encoding`, `decimal` and `missing` are as for `discover`, and by default follow its reading.
    """
    data = as_source(data, ReadOptions(sheet=sheet, header=header, encoding=encoding, decimal=decimal, missing=missing))
    return WhatIf(**vars(answer_what_if(as_result(result, data), data, outcome, set, shift, category, seed)))
