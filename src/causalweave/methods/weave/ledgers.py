"""What weave keeps of a study's rows: count tables or, where any column is a measurement, moments."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from itertools import compress
from typing import Protocol

import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.errors import listing
from causalweave.methods.batch_step import StoredArrays, dump_moments, load_moments
from causalweave.methods.problem import Problem
from causalweave.methods.weave import tracking
from causalweave.methods.weave.edges import Stages
from causalweave.methods.weave.hidden_causes import PagTests
from causalweave.methods.weave.scoring import ScoredTable, fit, with_quick_search
from causalweave.progress import Progress
from causalweave.search.constraint.conditioning import IndependenceTester
from causalweave.search.score.posterior import Posterior
from causalweave.stats.independence.partial_correlation import PartialCorrelationTest
from causalweave.stats.memory.count_score import MemoryDirichlet, count_rows
from causalweave.stats.memory.shared_rows import SharedRows
from causalweave.stats.online.count_tables import CodedBatch, CountTables
from causalweave.stats.online.regimes import Regimes
from causalweave.stats.online.score_and_test import OnlineContingencyTest, OnlineDirichlet, shift_evidence
from causalweave.stats.protocols import IndependenceTest, LocalScore
from causalweave.stats.scores.bge import BGe
from causalweave.table.table import Column

_SCOUTS = 0.2
"""A batch that holds this share of the study's rows is searched on its own too, for families worth counting."""
_SHIFT_ODDS = 200
"""Against a false report of a shift, over all the variables."""
_VETO_ROUNDS = 5


class OnlineStatistics(Protocol):
    """A study's summaries with the latest batch added. Variables are numbered as the problem's."""

    @property
    def evidence(self) -> ScoredTable: ...

    def tests(self, progress: Progress) -> PagTests: ...

    def shifting(self, dag: Bools) -> Bools:
        """The variables whose distribution, given their parents, changes between batches."""

    def close(self, stages: Stages) -> StoredArrays:
        """What the next batch needs, now that the likely graphs are known."""


@dataclass(frozen=True)
class Entry:
    """A batch, ready to be summarised."""

    number: int
    columns: Sequence[Column]
    """Every variable's, with no empty cell."""
    share: float
    """Of the study's rows."""
    problem: Problem
    """Over the variables that have ever varied."""
    searched: Ints
    """Their places in `columns`."""
    unscored: ScoredTable
    """All but the score and the sketch."""


@dataclass(frozen=True)
class CountLedger:
    entry: Entry
    tallies: CountTables
    own_score: LocalScore
    """Of the batch alone."""
    test: OnlineContingencyTest
    evidence: ScoredTable

    @classmethod
    def open(cls, stored: StoredArrays, entry: Entry, rng: np.random.Generator, progress: Progress) -> "CountLedger":
        problem, searched = entry.problem, entry.searched
        levels = np.array([max(len(column.variable.categories), 1) for column in entry.columns])
        tallies = CountTables.empty(levels)
        if stored:
            tallies = CountTables(**{x.name: stored[x.name] for x in fields(CountTables)})
        own = MemoryDirichlet(count_rows([entry.columns[at].values for at in searched]))
        alone = with_quick_search(replace(entry.unscored, score=own), rng, progress)
        assert isinstance(alone.score, MemoryDirichlet)
        rows = CodedBatch.of([column.values for column in entry.columns], entry.number, alone.score.strength)
        progress("Counting", 0, None)
        tallies, constraints = tallies.widened(levels).adding(rows), problem.knowledge.constraints(problem.names)
        required = tracking.required_sets(tallies, constraints.required, searched, problem.names)
        for sets in (*tracking.standing_sets(tallies), required):
            tallies = tallies.tracking(sets, rows)
        if entry.share >= _SCOUTS:
            limits = [constraints.unconstrained(), constraints] if constraints else [constraints]
            scouted = [fit(alone, limit, problem.effort, rng, progress).posterior for limit in limits]
            tallies = _tracking_likely(
                tallies, rows, scouted, alone.score, OnlineDirichlet.of(tallies, searched), searched
            )
        evidence = with_quick_search(
            replace(entry.unscored, score=OnlineDirichlet.of(tallies, searched)), rng, progress
        )
        return cls(entry, tallies, alone.score, OnlineContingencyTest(tallies, rows, searched), evidence)

    def tests(self, progress: Progress) -> PagTests:
        return PagTests(_tester(self.test, "g2+chi2", self.entry.problem, progress), self.test)

    def shifting(self, dag: Bools) -> Bools:
        searched = self.entry.searched
        families = [(child, searched[parents]) for child, parents in zip(searched.tolist(), dag.T, strict=True)]
        return shift_evidence(self.tallies, families) > np.log(_SHIFT_ODDS * len(searched))

    def close(self, stages: Stages) -> StoredArrays:
        rows, posteriors = self.test.latest, list(vars(stages).values())
        tallies = _tracking_likely(
            self.tallies, rows, posteriors, self.own_score, self.evidence.score, self.entry.searched
        )
        for sets in self.test.wanted():
            tallies = tallies.tracking(sets, rows)
        most = tracking.CELLS_PER_VARIABLE * len(tallies.levels)
        tallies = tallies.within(most, rows.number - tracking.PATIENCE, rows.number)
        return {x.name: getattr(tallies, x.name) for x in fields(CountTables)}


def _tracking_likely(
    tallies: CountTables,
    rows: CodedBatch,
    posteriors: list[Posterior],
    own: LocalScore,
    whole: LocalScore,
    searched: Ints,
) -> CountTables:
    alone = whole.extend(np.arange(len(searched)), np.zeros((len(searched), len(searched)), np.bool_))
    return tallies.tracking(tracking.likely_sets(tallies, posteriors, own, searched, alone), rows)


@dataclass(frozen=True)
class MomentLedger:
    entry: Entry
    regimes: Regimes
    evidence: ScoredTable

    @classmethod
    def open(cls, stored: StoredArrays, entry: Entry, rng: np.random.Generator, progress: Progress) -> "MomentLedger":
        regimes, names = Regimes.empty(), entry.problem.names
        if stored:
            features, total = load_moments(stored)
            others = (stored[name] for name in ("within", "freedom", "regimes"))
            regimes = Regimes(features, stored["units"], stored["ranked"], total, *others)
        regimes = regimes.adding(entry.columns)
        evidence = replace(entry.unscored, score=BGe(regimes.moments(names)))
        if skewed := [x.variable for x, ranked in zip(regimes.features, regimes.ranked, strict=True) if ranked]:
            warning = f"Skewed or heavy-tailed columns were scored by their ranks within each batch: {listing(skewed)}."
            evidence = replace(evidence, warnings=(*evidence.warnings, warning))
        for _ in range(_VETO_ROUNDS):
            evidence = with_quick_search(evidence, rng, progress)
            if not (artefacts := _made_by_shifts(regimes, names, evidence.sketch[0].arrows)).any():
                break
            evidence = replace(evidence, barred=evidence.barred | artefacts | artefacts.T)
        return cls(entry, regimes, evidence)

    def tests(self, progress: Progress) -> PagTests:
        problem, moments = self.entry.problem, self.regimes.moments(self.entry.problem.names)
        name = "mixed" if any(column.categorical for column in problem.columns) else "fisher-z"
        rows = SharedRows(self.regimes.total.count, np.empty((0, 0), np.int64))
        return PagTests(_tester(PartialCorrelationTest.on(moments), name, problem, progress), rows)

    def shifting(self, dag: Bools) -> Bools:
        names, log_alpha = self.entry.problem.names, -np.log(_SHIFT_ODDS * len(dag))
        parents = (list(compress(names, column)) for column in dag.T)
        return np.array([self.regimes.shifts(*family, log_alpha) for family in zip(names, parents, strict=True)])

    def close(self, stages: Stages) -> StoredArrays:
        regimes = self.regimes
        kept = {name: getattr(regimes, name) for name in ("units", "ranked", "within", "freedom")}
        return {**dump_moments(regimes.features, regimes.total), **kept, "regimes": regimes.products}


def _made_by_shifts(regimes: Regimes, names: list[str], arrows: Bools) -> Bools:
    """Such a link closes a triangle, which leaves its directions open, so the ends' shared neighbours are tried too."""
    made, adjacent = np.zeros_like(arrows), arrows | arrows.T
    for a, b in np.argwhere(arrows):
        parents = arrows[:, b] & (np.arange(len(names)) != a)
        tried = {tuple(compress(names, others)) for others in (parents, parents | (adjacent[a] & adjacent[b]))}
        made[a, b] = any(regimes.explained_by_shifts(names[a], names[b], others) for others in tried)
    return made


def _tester(test: IndependenceTest, name: str, problem: Problem, progress: Progress) -> IndependenceTester:
    return IndependenceTester(
        test, problem.options.alpha, problem.options.depth, problem.options.max_tests, progress, name
    )
