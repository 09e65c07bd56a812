"""Counterfactuals, row by row: abduction, action and prediction on a DAG (Pearl, 2009)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from causalweave.arrays import Bools, Floats, Ints
from causalweave.estimation.glm import margin_of_error
from causalweave.estimation.scm.mechanisms import Mechanism, Values, fit_mechanism
from causalweave.estimation.unit_regression import UnitRegression
from causalweave.table.rows import complete_rows, on_rows
from causalweave.table.table import Column
from causalweave.table.units import UnitIndex

_JACKKNIFE_GROUPS = 20


@dataclass(frozen=True)
class Branches:
    """The counterfactual values of the rows. A row splits into weighted branches at each categorical mediator."""

    row: Ints
    """The row that each branch comes from."""
    weight: Floats
    """The branch's probability within its row."""
    values: Values
    """Of the outcome and each variable that changed. A categorical outcome has [branch, category] probabilities."""
    sampled: bool = False
    """Whether the branches grew too many, so that some mediator's category was drawn at random."""

    def by_row(self, values: Floats, rows: int) -> Floats:
        """Each row's expected value over its branches. NaN for the rows that have none."""
        total = np.bincount(self.row, self.weight, rows)
        return np.bincount(self.row, self.weight * values, rows) / np.where(total > 0, total, np.nan)

    def mean_change(self, outcome: Column, event: int | None) -> float:
        """The change in the outcome's mean, or in the probability of its category `event`."""
        new, old = self.values[outcome.variable.name], outcome.values[self.row]
        change: NDArray[Any] = new - old if event is None else new[:, event] - (old == event)
        return float(np.average(change, weights=self.weight))


@dataclass(frozen=True)
class StructuralModel:
    """The part of a structural causal model that lies between an intervention and an outcome."""

    columns: Mapping[str, Column]
    outcome: Column
    parents: Mapping[str, Sequence[str]]
    """The parents of each mediator and then of the outcome, in causal order. Empty if no path reaches the outcome."""
    stored: Mapping[str, Mechanism] = field(default_factory=dict)
    """The mechanisms that are given. The others are fitted to the columns."""
    most_branches: int = 400_000
    curved: bool = False
    """Whether the fitted mechanisms may have curves."""
    units: UnitIndex | None = None
    """The rows' units, each of which has a level of its own in every mechanism."""

    @property
    def usable(self) -> Bools:
        """The rows that get an answer: those with no missing value."""
        return complete_rows(list(self.columns.values()))

    def family(self, name: str, kept: Bools | bool = True) -> list[Column]:
        """A variable and then its parents, on those of the kept rows that have them all."""
        columns = [self.columns[member] for member in (name, *self.parents[name])]
        return on_rows(columns, kept & complete_rows(columns))

    def within_units(self, name: str) -> bool:
        """Whether the rows come in units within which a parent of this variable changes."""
        return self.units is not None and not all(self.units.is_constant(self.columns[x]) for x in self.parents[name])

    def mechanism(self, name: str, kept: Bools | bool = True) -> Mechanism:
        child, *parents = self.family(name, kept)
        if self.within_units(name):
            assert self.units is not None
            units = self.units.on_rows(kept & complete_rows([self.columns[x] for x in (name, *self.parents[name])]))
            if not all(map(units.is_constant, parents)):
                return UnitRegression.of(child.values, parents, units)
        return self.stored.get(name) or fit_mechanism(child, parents, self.curved)

    def counterfactual(self, intervention: Values, seed: int, kept: Bools | bool = True) -> Branches:
        """Fit the mechanisms to the kept rows, and carry the intervention's new values down to the outcome."""
        row, rng = np.flatnonzero(kept & self.usable), np.random.default_rng(seed)
        if not self.parents:
            own, variable = self.outcome.values[row], self.outcome.variable
            unchanged = np.eye(len(variable.categories))[own] if self.outcome.categorical else own
            return Branches(row, np.ones(len(row)), {variable.name: unchanged})
        branches = Branches(row, np.ones(len(row)), {name: values[row] for name, values in intervention.items()})
        for name, parents in self.parents.items():
            before = {parent: self.columns[parent].values[branches.row] for parent in parents}
            own = self.columns[name].values[branches.row]
            response = self.mechanism(name, kept).respond(own, before, {**before, **branches.values})
            if response.ndim == 1 or name == self.outcome.variable.name:
                branches = replace(branches, values={**branches.values, name: response})
            else:
                branches = self._split(branches, name, response, rng.random(len(self.outcome.values)))
        return branches

    def jackknife_margin(self, intervention: Values, event: int | None, seed: int) -> float:
        """Half the 95% interval of the mean change, from refits that each leave out one random group of rows."""
        if not self.parents:
            return 0.0
        usable = self.usable
        count, order = min(_JACKKNIFE_GROUPS, int(usable.sum())), np.random.default_rng(seed).permutation(len(usable))
        group = np.empty(len(usable), np.int64)
        group[order[np.argsort(usable[order], kind="stable")]] = np.arange(len(usable)) % count
        if self.units:  # whole units are left out
            answered = np.random.default_rng(seed).permutation(np.unique(self.units.codes[usable]))
            count, own = min(_JACKKNIFE_GROUPS, len(answered)), np.full(self.units.count, -1)
            own[answered] = np.arange(len(answered)) % count
            group = own[self.units.codes]
        refits = (self.counterfactual(intervention, seed, group != left_out) for left_out in range(count))
        changes = [branches.mean_change(self.outcome, event) for branches in refits]
        return margin_of_error(np.sqrt((count - 1) * np.var(changes)), count - 1)

    def _split(self, branches: Branches, name: str, probabilities: Floats, uniforms: Floats) -> Branches:
        """Follow every category of a mediator while the branches are few, and after that one drawn at random."""
        sampled = bool(np.count_nonzero(probabilities) > max(self.most_branches, len(probabilities)))
        if sampled:
            source, share = np.arange(len(probabilities)), np.ones(len(probabilities))
            codes = (probabilities.cumsum(axis=1)[:, :-1] <= uniforms[branches.row, None]).sum(axis=1)
        else:
            source, codes = np.nonzero(probabilities)
            share = probabilities[source, codes]
        values = {other: x[source] for other, x in branches.values.items()} | {name: codes}
        return Branches(branches.row[source], branches.weight[source] * share, values, branches.sampled or sampled)
