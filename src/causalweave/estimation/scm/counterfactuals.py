"""Counterfactuals, row by row: abduction, action and prediction on a DAG (Pearl, 2009)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from causalweave.arrays import Bools, Floats, Ints
from causalweave.estimation.glm import margin_of_error
from causalweave.estimation.scm.mechanisms import CategoricalMechanism, Mechanism, RegressionMechanism, fit_mechanism
from causalweave.estimation.scm.regression import ROW, Family, Values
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
    before: NDArray[Any] | None = None
    """The outcome as it was, in the same form. Where it is missing, what its equation expects."""
    sampled: bool = False
    """Whether the branches grew too many, so that some mediator's category was drawn at random."""

    def by_row(self, values: Floats, rows: int) -> Floats:
        """Each row's expected value over its branches. NaN for the rows that have none."""
        total = np.bincount(self.row, self.weight, rows)
        return np.bincount(self.row, self.weight * values, rows) / np.where(total > 0, total, np.nan)

    def means(self, outcome: str, scores: Floats | None) -> tuple[float, float]:
        """The outcome's mean as it was, and its change. `scores` holds the number that each category counts as."""
        assert self.before is not None
        both = self.before, self.values[outcome] - self.before
        old, change = (float(np.average(x if scores is None else x @ scores, weights=self.weight)) for x in both)
        return old, change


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
    units: UnitIndex | None = None
    """The rows' units, each of which has a level of its own in every mechanism."""

    times: Floats | None = None
    """Each row's place in a series."""
    changed: frozenset[str] = frozenset()
    """The variables that the intervention sets."""
    cut_off: Bools | None = None
    """The rows that the question cannot use."""

    @cached_property
    def usable(self) -> Bools:
        """The rows that get an answer: those with no missing value, but for an outcome that its equation can supply."""
        name = self.outcome.variable.name
        usable = complete_rows([x for other, x in self.columns.items() if other != name or name not in self.fitted])
        return usable if self.cut_off is None else usable & ~self.cut_off

    @cached_property
    def families(self) -> dict[str, Family]:
        moving, columns = self.changed.union(self.parents), self.columns
        return {x: Family(columns[x], [columns[parent] for parent in own], moving) for x, own in self.parents.items()}

    @cached_property
    def fitted(self) -> dict[str, RegressionMechanism | CategoricalMechanism]:
        """The mechanisms that are neither stored nor within units, fitted to all the rows."""
        names = (name for name in self.parents if name not in self.stored and not self.within_units(name))
        return {name: fit_mechanism(self.families[name]) for name in names}

    def within_units(self, name: str) -> bool:
        """Whether the rows come in units within which a parent of this variable changes."""
        return self.units is not None and not all(self.units.is_constant(self.columns[x]) for x in self.parents[name])

    def mechanism(self, name: str, kept: Bools | None = None) -> Mechanism:
        if name in self.fitted:
            return self.fitted[name] if kept is None else self.fitted[name].on_rows(kept)
        if name in self.stored:
            return self.stored[name]
        assert self.units is not None
        family = self.families[name]
        rows = family.complete if kept is None else family.complete & kept
        (child, *parents), units = on_rows([family.child, *family.parents], rows), self.units.on_rows(rows)
        if all(map(units.is_constant, parents)):
            return fit_mechanism(family).on_rows(rows)
        return UnitRegression.of(child.values, parents, units)

    def counterfactual(self, intervention: Values, seed: int, kept: Bools | None = None) -> Branches:
        """Fit the mechanisms to the kept rows, and carry the intervention's new values down to the outcome."""
        row, rng = np.flatnonzero(self.usable if kept is None else self.usable & kept), np.random.default_rng(seed)
        if not self.parents:
            return Branches(row, np.ones(len(row)), {self.outcome.variable.name: self._own(row)}, self._own(row))
        branches = Branches(row, np.ones(len(row)), {name: values[row] for name, values in intervention.items()})
        for name, parents in self.parents.items():
            before = {ROW: branches.row} | {parent: self.columns[parent].values[branches.row] for parent in parents}
            after, mechanism = {**before, **branches.values}, self.mechanism(name, kept)
            response = mechanism.respond(self.columns[name].values[branches.row], before, after)
            if name == self.outcome.variable.name:
                branches = replace(branches, before=(old := self._own(branches.row)))
                if (missing := ~self.outcome.present[branches.row]).any():
                    assert isinstance(mechanism, RegressionMechanism | CategoricalMechanism)
                    for values, filled in ((before, old), (after, response)):
                        filled[missing] = mechanism.expected({key: x[missing] for key, x in values.items()})
            elif response.ndim > 1:
                branches = self._split(branches, name, response, rng.random(len(self.outcome.values)))
                continue
            branches = replace(branches, values={**branches.values, name: response})
        return branches

    def _own(self, row: Ints) -> Floats:
        """The observed outcome in these rows. A categorical one is [row, category] indicators."""
        own = self.outcome.values[row]
        return np.eye(len(self.outcome.variable.categories))[own] if self.outcome.categorical else own

    def jackknife_margin(self, intervention: Values, scores: Floats | None, seed: int) -> float:
        """Half the 95% interval of the mean change, from refits that each leave out one group of rows."""
        if not self.parents:
            return 0.0
        group, name = self._groups(np.random.default_rng(seed)), self.outcome.variable.name
        refits = (self.counterfactual(intervention, seed, group != left_out) for left_out in range(group.max() + 1))
        changes = [branches.means(name, scores)[1] for branches in refits]
        return margin_of_error(np.sqrt((len(changes) - 1) * np.var(changes)), len(changes) - 1)

    def _groups(self, rng: np.random.Generator) -> Ints:
        """Each row's group: of whole units, or a stretch of a series (Künsch, 1989), or else of random rows."""
        usable = self.usable
        if self.units:
            answered, own = rng.permutation(np.unique(self.units.codes[usable])), np.full(self.units.count, -1)
            own[answered] = np.arange(len(answered)) % _JACKKNIFE_GROUPS
            return own[self.units.codes]
        count, group = min(_JACKKNIFE_GROUPS, int(usable.sum())), np.empty(len(usable), np.int64)
        if self.times is not None:
            starts = np.unique(np.quantile(self.times[usable], np.arange(count) / count, method="higher"))
            return np.searchsorted(starts, self.times, side="right") - 1
        order = rng.permutation(len(usable))
        group[order[np.argsort(usable[order], kind="stable")]] = np.arange(len(usable)) % count
        return group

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
        return Branches(
            branches.row[source], branches.weight[source] * share, values, None, branches.sampled or sampled
        )
