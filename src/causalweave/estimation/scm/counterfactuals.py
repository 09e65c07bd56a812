"""Carries an intervention down a DAG, row by row: abduction, action and prediction (Pearl, 2009)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from causalweave.arrays import Bools, Floats, Ints
from causalweave.estimation.design import complete, on_rows
from causalweave.estimation.effects.estimand import natural_order
from causalweave.estimation.effects.estimate import TAIL
from causalweave.estimation.scm.mechanisms import Mechanism, Values, fit_mechanism
from causalweave.table.table import Column

MOST_BRANCHES = 400_000
_GROUPS = 20
"""Of rows, each left out in turn for the jackknife."""


@dataclass(frozen=True)
class Branches:
    """The ways that the rows could have gone. A row branches at each categorical mediator."""

    row: Ints
    weight: Floats
    values: Values
    """Of the variables that have changed. A categorical outcome's are [branch, category], with its chances."""
    sampled: bool = False

    def by_row(self, values: Floats, rows: int) -> Floats:
        """Each row's expected value; NaN for those that took no part."""
        total = np.bincount(self.row, self.weight, rows)
        return np.bincount(self.row, self.weight * values, rows) / np.where(total > 0, total, np.nan)


@dataclass(frozen=True)
class StructuralModel:
    columns: Mapping[str, Column]
    families: Mapping[str, Sequence[str]]
    """The parents of each variable that the intervention reaches, in causal order. The outcome is last."""
    stored: Mapping[str, Mechanism] = field(default_factory=dict)
    """Those that are not fitted to these rows."""

    @property
    def usable(self) -> Bools:
        return complete(list(self.columns.values()))

    def family(self, name: str, kept: Bools) -> list[Column]:
        """A variable and then its parents, on those of the kept rows that have them all."""
        columns = [self.columns[member] for member in (name, *self.families[name])]
        return on_rows(columns, kept & complete(columns))

    def mechanism(self, name: str, kept: Bools) -> Mechanism:
        child, *parents = self.family(name, kept)
        return self.stored.get(name) or fit_mechanism(child, parents)

    def run(self, action: Values, kept: Bools, seed: int) -> Branches:
        """`action` holds the new value of each variable that is set, for every row."""
        row, rng = np.flatnonzero(kept & self.usable), np.random.default_rng(seed)
        branches = Branches(row, np.ones(len(row)), {name: values[row] for name, values in action.items()})
        for position, (name, parents) in enumerate(self.families.items(), start=1):
            before = {parent: self.columns[parent].values[branches.row] for parent in parents}
            own = self.columns[name].values[branches.row]
            response = self.mechanism(name, kept).respond(own, before, {**before, **branches.values})
            if response.ndim == 1 or position == len(self.families):
                branches = Branches(
                    branches.row, branches.weight, {**branches.values, name: response}, branches.sampled
                )
            else:
                branches = _split(branches, name, response, rng.random(len(kept)))
        return branches


def _split(branches: Branches, name: str, chances: Floats, luck: Floats) -> Branches:
    """Follow every category while the branches are few, and after that one drawn at random."""
    sampled = bool(np.count_nonzero(chances) > max(MOST_BRANCHES, len(chances)))
    if sampled:
        source, share = np.arange(len(chances)), np.ones(len(chances))
        codes = (chances.cumsum(axis=1)[:, :-1] <= luck[branches.row, None]).sum(axis=1)
    else:
        source, codes = np.nonzero(chances)
        share = chances[source, codes]
    values = {other: x[source] for other, x in branches.values.items()} | {name: codes}
    return Branches(branches.row[source], branches.weight[source] * share, values, branches.sampled or sampled)


def mean_change(branches: Branches, outcome: Column, event: int | None) -> float:
    new, old = branches.values[outcome.variable.name], outcome.values[branches.row]
    change: NDArray[Any] = new - old if event is None else new[:, event] - (old == event)
    return float(np.average(change, weights=branches.weight))


def margin(model: StructuralModel, action: Values, outcome: Column, event: int | None, seed: int) -> float:
    """Half the 95% interval of the mean change, by refitting without each of some random groups of rows."""
    usable = model.usable
    count, order = min(_GROUPS, int(usable.sum())), np.random.default_rng(seed).permutation(len(usable))
    group = np.empty(len(usable), np.int64)
    group[order[np.argsort(usable[order], kind="stable")]] = np.arange(len(usable)) % count
    changes = [mean_change(model.run(action, group != left, seed), outcome, event) for left in range(count)]
    return float(np.sqrt((count - 1) * np.var(changes)) * stdtrit(count - 1, 1 - TAIL))


@dataclass(frozen=True)
class Distribution:
    """Shares of the rows, in each category or between each two edges."""

    categories: tuple[str, ...]
    edges: tuple[float, ...]
    observed: tuple[float, ...]
    counterfactual: tuple[float, ...]

    @classmethod
    def of(cls, branches: Branches, outcome: Column) -> "Distribution":
        old, new = outcome.values[branches.row], branches.values[outcome.variable.name]
        weights = branches.weight / branches.weight.sum()
        if outcome.categorical:
            order, labels = natural_order(outcome.variable), outcome.variable.categories
            shares: tuple[NDArray[Any], ...] = np.bincount(old, weights, len(order))[order], (weights @ new)[order]
            return cls(tuple(labels[code] for code in order), (), *(tuple(x.tolist()) for x in shares))
        bins = int(np.clip(np.sqrt(branches.weight.sum()), 8, 50))
        edges = np.histogram_bin_edges(np.concatenate([old, new]), bins)
        shares = tuple(np.histogram(values, edges, weights=weights)[0] for values in (old, new))
        return cls((), tuple(edges.tolist()), *(tuple(x.tolist()) for x in shares))
