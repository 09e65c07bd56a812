"""The answer that `what_if` gives."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causalweave.estimation.scm.counterfactuals import Branches
from causalweave.queries.formatting import level, number, quantity, span
from causalweave.queries.rows import natural_order
from causalweave.table.table import Column

_UNSETTLED = "Not identified: this rests on assumptions that the data leaves open."


@dataclass(frozen=True)
class Distribution:
    """The outcome's distribution: the share of the rows in each category, or in each bin between two `edges`."""

    categories: tuple[str, ...]
    edges: tuple[float, ...]
    observed: tuple[float, ...]
    counterfactual: tuple[float, ...]

    @classmethod
    def of(cls, branches: Branches, outcome: Column) -> "Distribution":
        """Over the rows in which it was observed."""
        seen = outcome.present[branches.row]
        old, new = outcome.values[branches.row[seen]], branches.values[outcome.variable.name][seen]
        weights = branches.weight[seen] / branches.weight[seen].sum()
        if outcome.categorical:
            order, labels = natural_order(outcome.variable), outcome.variable.categories
            shares: tuple[NDArray[Any], ...] = np.bincount(old, weights, len(order))[order], (weights @ new)[order]
            return cls(tuple(labels[code] for code in order), (), *(tuple(x.tolist()) for x in shares))
        bins = int(np.clip(np.sqrt(branches.weight[seen].sum()), 8, 50))
        edges = np.histogram_bin_edges(np.concatenate([old, new]), bins)
        shares = tuple(np.histogram(values, edges, weights=weights)[0] for values in (old, new))
        return cls((), tuple(edges.tolist()), *(tuple(x.tolist()) for x in shares))


@dataclass(frozen=True, kw_only=True)
class WhatIfAnswer:
    """What an outcome would have been under an intervention, for each row and over them all."""

    outcome: str
    category: str | None
    """For a categorical outcome, the category whose probability is `observed` and `counterfactual`. None for a mean."""
    set: Mapping[str, str | float]
    shift: Mapping[str, float]
    observed: float
    counterfactual: float
    change: float
    interval: tuple[float, float] | None
    """The change's 95% interval, given the DAG. None if the graph leaves it in doubt, or equations are stored."""
    identified: bool
    """False if another graph that the result allows, or another prior for a latent, gives another change."""
    rows: int
    distribution: Distribution
    assumed: tuple[tuple[str, str], ...]
    """The (cause, effect) arrows that bear on the answer, and that the result leaves open."""
    assumptions: tuple[str, ...]
    warnings: tuple[str, ...]
    by_row: pd.DataFrame = field(compare=False)
    """`observed`, then `counterfactual`, a P(label) for each category, or both. Empty where a row has no answer."""

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values, without `by_row`: what `--json` prints."""
        return json.loads(json.dumps({key: x for key, x in vars(self).items() if key != "by_row"}, default=vars))

    def __repr__(self) -> str:
        return (
            f"<WhatIf: {quantity(self.outcome, self.category)} goes from {span((self.observed, self.counterfactual))}>"
        )

    def __str__(self) -> str:
        lines = [self._question(), self._answer(), *self._shares(), *(f"Assumed: {x}" for x in self.assumptions)]
        return "\n".join([*lines, *(f"Warning: {warning}" for warning in self.warnings)])

    def _question(self) -> str:
        parts = [f"{name} had been {level(value)}" for name, value in self.set.items()]
        parts += [f"{name} had been {level(abs(x))} {'lower' if x < 0 else 'higher'}" for name, x in self.shift.items()]
        return f"What if {' and '.join(parts)}, in each of {self.rows:,} rows?"

    def _answer(self) -> str:
        subject, change = quantity(self.outcome, self.category), number(self.change, signed=True)
        doubt = f" (95% interval {span(self.interval)})" if self.interval and any(self.interval) else ""
        answer = f"goes from {span((self.observed, self.counterfactual))}, a change of {change}{doubt}."
        return f"{subject[0].upper()}{subject[1:]} {answer}" + ("" if self.identified else f"\n{_UNSETTLED}")

    def _shares(self) -> Iterator[str]:
        shares = self.distribution
        if len(shares.categories) > 2:
            width = max(map(len, shares.categories))
            yield f"  {'':<{width}}  observed  counterfactual"
            for label, old, new in zip(shares.categories, shares.observed, shares.counterfactual, strict=True):
                yield f"  {label:<{width}}  {old:8.3f}  {new:14.3f}"
