"""`Statistics` for rows from several conditions."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.stats.experiments import changes
from causalweave.stats.experiments.changes import CUT, LEVEL, OWN, USUAL, Changes
from causalweave.stats.experiments.independence import WithinConditions, contrast_test
from causalweave.stats.experiments.score import experiment_score
from causalweave.stats.memory.curved_imputation import refill_along_curves
from causalweave.stats.memory.missing_values import refill
from causalweave.stats.memory.statistics import MemoryStatistics, replace_copies, sample_rows
from causalweave.stats.protocols import CountStatistic, IndependenceTest, LocalScore, Score
from causalweave.stats.scores.curved import Curved
from causalweave.stats.transforms import NEAR_NORMAL, Transform, near_normal, normal_scores, standardised
from causalweave.table.rows import spread_runs, take_rows
from causalweave.table.sample import RowSample
from causalweave.table.table import Column, Variable
from causalweave.table.units import UnitIndex

_AMPLE_ROWS = 100
"""A condition with this many rows is enough to check the score's assumptions on, or to impute from."""
UNSTABLE = 0.4
"""With this much `instability`, changes are the rule, and which end of a link changes says nothing."""
_FEWEST_UNSTABLE = 4
"""Fewer variables than this may all have been aimed at."""


class ExperimentStatistics(MemoryStatistics):
    """Columns are transformed on all the rows together, so that a mechanism can be the same in several conditions."""

    def __init__(
        self, columns: Sequence[Column], conditions: Ints, targets: Bools | None = None, transformed: bool = False
    ) -> None:
        """Every condition from 0 up has rows. `targets` [condition, variable] marks what each is known to have set."""
        super().__init__(columns, transformed)
        self.conditions, self.sizes = conditions, np.bincount(conditions)
        self.targets = np.zeros((len(self.sizes), len(columns)), np.bool_) if targets is None else targets
        self.changes: Ints = CUT * self.targets
        """[condition, variable] under the best graph so far."""
        self.instability: Floats = np.zeros(len(columns))
        """[variable] how often, over all variables and conditions, the dependence on causes is not the usual one.
        It is 0 for a variable that takes no part in that."""
        self._proposed: dict[tuple[int, frozenset[int]], Changes] = {}
        self.curved: Curved | None = None
        """The curves that every mechanism may have."""

    def with_curves(self, curved: Curved | None) -> "ExperimentStatistics":
        """In which a curve is no change of mechanism, wherever a condition moves its cause."""
        curving = copy(self)
        curving.curved = curved
        return curving

    def changes_under(self, dag: Bools) -> Ints:
        """[condition, variable] the likeliest changes, if [a, b] marks each arrow a → b."""
        families = [(child, frozenset(np.flatnonzero(parents).tolist())) for child, parents in enumerate(dag.T)]
        return np.array([self._proposed.get(family) or self._likeliest(*family) for family in families]).T

    def around(self, dags: Sequence[Bools]) -> "ExperimentStatistics":
        """With the changes that suit these graphs, the best first, proposed to the score.

        So are those for the best graph with any edge reversed, or else its directions would have no fair rivals.
        """
        wider, best = copy(self), dags[0]
        families = {(child, frozenset(np.flatnonzero(x).tolist())) for dag in dags for child, x in enumerate(dag.T)}
        for child, column in enumerate(best.T):
            parents = frozenset(np.flatnonzero(column).tolist())
            families |= {(child, parents ^ {x}) for x in np.flatnonzero(column | best[child]).tolist()}
            families.add((child, frozenset()))
        wider._proposed = self._proposed | {x: self._likeliest(*x) for x in families - self._proposed.keys()}
        wider.changes = wider.changes_under(best)
        return wider

    def judged(self, dag: Bools) -> "ExperimentStatistics":
        """With the `instability` of the best graph. A variable with no causes, or a known target, does not count."""
        judged = copy(self)
        unstable, counted = self.changes >= OWN, ~self.targets & dag.any(axis=0)
        for child in np.flatnonzero(~self.counted & (unstable & counted).any(axis=0)).tolist():
            family = self._family(child, np.flatnonzero(dag[:, child]).tolist())
            unstable[:, child] &= changes.slopes_change(*family, self.conditions, self.targets[:, child])
        unstable &= counted
        if unstable.any(axis=0).sum() >= _FEWEST_UNSTABLE:
            judged.instability = unstable.any(axis=0) * unstable.sum() / counted.sum()
        return judged

    @property
    def proposals(self) -> list[set[Changes]]:
        """For each variable: the proposed changes, and those that treat all its targeted and other conditions alike.

        Where changes are the rule, the targets are taken at their word, and no mechanism is shared between conditions.
        """
        found, stable = [], self._stable
        for column, targeted in zip(self.columns, self.targets.T, strict=True):
            possible = changes.possible_changes(self.sizes, targeted, not self.counted.all())
            plain = [(change, USUAL) for change in (LEVEL, OWN, CUT)] + [(CUT, LEVEL), (LEVEL, LEVEL), (OWN, OWN)]
            plain = plain if stable else [(CUT, OWN)]
            fallback = np.where(possible[:, LEVEL], LEVEL, OWN)
            # A level would explain a constant without error, and so distort the choice of the prior's strength.
            constant = possible[:, CUT] & self.constant_in(column)
            possible[constant, LEVEL], fallback[constant] = False, CUT
            each = (np.where(targeted, at_targets, elsewhere) for at_targets, elsewhere in plain)
            found.append({tuple(np.where(possible[np.arange(len(x)), x], x, fallback).tolist()) for x in each})
        for (child, _), proposal in self._proposed.items() if stable else ():
            found[child].add(proposal)
        return found

    @property
    def put_to_the_test(self) -> Bools:
        """[a, b] whether some condition set one of the two, and the other kept its mechanism there."""
        kept = ~self.targets & (self.changes == USUAL) & self._stable
        tested = self.targets.T @ kept
        return tested | tested.T

    def score(self, kind: Score) -> LocalScore:
        changed = self.targets | (self.changes != USUAL) & self._stable
        return experiment_score(
            kind, self.scaled(kind.transform), self.conditions, self.targets, self.proposals, changed
        )

    def linear_test(self, transform: Transform) -> IndependenceTest:
        return WithinConditions.of(self.scaled(transform), self.conditions, lambda x: x.linear_test(transform), False)

    def count_test(self, statistic: CountStatistic) -> IndependenceTest:
        return WithinConditions.of(self.columns, self.conditions, lambda x: x.count_test(statistic), True)

    def control_for(self, spared: Sequence[int]) -> int | None:
        """The least disturbed condition that set none of these variables, if there is one."""
        controls = np.flatnonzero(~self.targets[:, spared].any(axis=1)).tolist()
        return min(controls, key=lambda at: (self.targets[at].sum(), -self.sizes[at]), default=None)

    def contrast_test(self, condition: int, control: int) -> IndependenceTest:
        """A test on the rows of two conditions, in which the variable after the last tells them apart."""
        return contrast_test(self.scaled(NEAR_NORMAL), self.conditions == condition, self.conditions == control)

    def sample(self) -> RowSample:
        """Rows that share their mechanisms: those of the conditions that change nothing, or else of the largest one.

        Where that is too few, the conditions that only move levels are used too, each less its own means.
        """
        columns, unchanged = self.columns, ~(self.targets | (self.changes != USUAL)).any(axis=1)
        largest = np.arange(len(self.sizes)) == np.argmax(self.sizes / (1 + self.targets.any(axis=1)))
        unchanged &= bool(self._proposed)  # before any search for shifts, no two conditions are known to be alike
        chosen = max(unchanged, largest, key=lambda among: self.sizes[among].sum())
        moved = (self.changes <= LEVEL).all(axis=1) & (self.changes[:, self.counted] == USUAL).all(axis=1)
        if self.sizes[chosen].sum() < min(_AMPLE_ROWS, self.sizes[moved].sum()):
            chosen = moved
            columns = [
                x if x.categorical else replace(x, values=self._centred(x.values) * ~self.constant_in(x).all())
                for x in self.scaled(NEAR_NORMAL)
            ]
        rows = chosen[self.conditions]
        rows[rows] = spread_runs(int(rows.sum()), sample_rows(len(columns)))
        return RowSample([take_rows(column, rows) for column in columns])

    def with_originals(self, originals: dict[int, int]) -> "ExperimentStatistics":
        return ExperimentStatistics(replace_copies(self.columns, originals), self.conditions) if originals else self

    def imputed(self, columns: Sequence[Column], order: Ints) -> "ExperimentStatistics":
        filled = ExperimentStatistics(columns, self.conditions[order], self.targets, transformed=True)
        filled._proposed, filled.changes, filled.instability = self._proposed, self.changes, self.instability
        return filled

    def refill(
        self, filled: Sequence[Column], present: Sequence[Bools], arrows: Bools, rng: np.random.Generator
    ) -> list[Column]:
        """With the condition as a parent of every variable, and then within each condition that has values enough."""
        labels = tuple(map(str, range(len(self.sizes))))
        key, extended = Column(Variable("", "categorical", categories=labels), self.conditions), np.pad(arrows, (0, 1))
        extended[-1, :-1] = True
        *columns, _ = refill([*filled, key], [*present, key.present], extended, rng)
        for condition in np.flatnonzero(self.sizes >= _AMPLE_ROWS).tolist() if not self.counted.all() else ():
            rows = self.conditions == condition
            own = [Column(column.variable, column.values[rows]) for column in columns]
            seen = [
                x[rows] | (y.categorical or 2 * x[rows].sum() < _AMPLE_ROWS) for x, y in zip(present, own, strict=True)
            ]
            for column, drawn in zip(columns, refill(own, seen, arrows, rng), strict=True):
                column.values[rows] = drawn.values
        return columns

    def refill_curved(
        self,
        curved: Curved,
        filled: Sequence[Column],
        present: Sequence[Bools],
        arrows: Bools,
        rng: np.random.Generator,
    ) -> list[Column]:
        return refill_along_curves(curved, filled, present, arrows, rng, UnitIndex.of(self.conditions))

    def _family(self, child: int, parents: Iterable[int]) -> tuple[Column, list[Column]]:
        """The transformed child and its parents, with the basis columns of any curves among those."""
        columns = self.scaled(self.curved.transform if self.curved else NEAR_NORMAL)
        given = [columns[parent] for parent in sorted(parents)]
        return columns[child], given + (self.curved.terms(columns[child], given) if self.curved else [])

    @property
    def _stable(self) -> bool:
        return bool(self.instability.max() < UNSTABLE)

    def constant_in(self, column: Column) -> Bools:
        """The conditions in which a column has one value at most."""
        values = np.where(column.present, column.values, np.nan)
        parts = (values[self.conditions == at] for at in range(len(self.sizes)))
        return np.array([len(np.unique(part[~np.isnan(part)])) < 2 for part in parts])

    def _likeliest(self, child: int, parents: frozenset[int]) -> Changes:
        return changes.likeliest_changes(*self._family(child, parents), self.conditions, self.targets[:, child])

    def _centred(self, values: Floats) -> Floats:
        """Less each condition's mean. NaN stays NaN."""
        counts = np.bincount(self.conditions, ~np.isnan(values))
        return values - (np.bincount(self.conditions, np.nan_to_num(values)) / np.maximum(counts, 1))[self.conditions]

    @cached_property
    def _near_normal(self) -> tuple[list[Column], list[str]]:
        """Skewness is judged within conditions. An intervention skews a column, and ranks would bend its links."""
        columns, skewed = list(self.columns), []
        for at, column in enumerate(columns):
            if not column.categorical:
                values = standardised(column.values)
                centred = self._centred(values)
                spread = np.sqrt(np.square(centred) - self._centred(np.square(centred)))
                shape = Column(column.variable, (centred / spread.clip(1e-9))[spread > 1e-9])
                if len(shape.values) and near_normal([shape])[1]:
                    values = normal_scores(column.values)
                    skewed.append(column.variable.name)
                columns[at] = replace(column, values=values)
        return columns, skewed
