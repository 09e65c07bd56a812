"""Evidence that allows for rows which resemble their neighbours, as in a time series or in stacked groups."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Bools, Floats
from causalweave.graph.knowledge import Constraints
from causalweave.methods.problem import Problem
from causalweave.methods.weave.assumption_checks import AssumptionChecks, DepartureTotals
from causalweave.methods.weave.edges import SHOWN
from causalweave.methods.weave.recalibration import LinkEvidence, recalibrated
from causalweave.methods.weave.scoring import PosteriorFit, ScoredTable, fit, with_quick_search
from causalweave.progress import Progress
from causalweave.result.records import Assumption
from causalweave.search.score.posterior import Posterior
from causalweave.stats.diagnostics import differenced, effective_share, held_in_levels
from causalweave.stats.moments import offsets_of
from causalweave.stats.scores.bge import BGe
from causalweave.stats.scores.derived import DiscountedScore

_PERSISTENT = 0.8
"""An autocorrelation."""


class Repair(NamedTuple):
    evidence: ScoredTable
    blind: Bools
    """The pairs on which it can say nothing, where the plain evidence stands."""
    action: str


def repair(evidence: ScoredTable, linked: Bools, autocorrelation: float, whole: bool) -> Repair:
    """Score the changes between rows, or else discount the rows. `linked` holds the plain evidence's links.

    The changes need a sample of the `whole` table, which a study lacks. They hide how categories act together, so a
    categorical table takes them only where its rows are too alike for a discount to be safe.
    """
    sample = evidence.sample
    suited = autocorrelation >= _PERSISTENT or not all(column.categorical for column in sample)
    if whole and suited and all(column.varies for column in sample):
        moments = differenced(sample)
        changes = replace(evidence, score=BGe(moments), rows=moments.rows)
        action = "Links were judged on the changes from each row to the next."
        return Repair(changes, held_in_levels(sample, linked), action)
    share, widths = effective_share(autocorrelation), np.diff(offsets_of(sample)).clip(1)
    # Discounting the score would discount each parameter's price too. That is doubled instead, since the share is
    # too large wherever the rows have a long memory.
    prices = (1 - share) * np.log(evidence.rows) * np.outer(widths, widths)
    rows, score = max(1, round(share * evidence.rows)), DiscountedScore(evidence.score, share)
    discounted = replace(evidence, score=score, log_prior=evidence.log_prior - prices, rows=rows)
    action = f"The {evidence.rows:,} rows were counted as {rows:,} independent ones."
    return Repair(discounted, np.zeros_like(evidence.barred), action)


# JOINED: Step 1: what the data says, and how far it has earned trust.


@dataclass(frozen=True)
class DataPosterior:
    """The data under one set of constraints."""

    exact: PosteriorFit
    """With the likelihood taken at its word."""
    posterior: Posterior
    """With its say limited by how badly the table failed its checks."""
    reading: LinkEvidence | None = None
    """None where the table is taken at its word."""
    weights: Floats | float = 1.0
    """How far it is, on each pair."""

    @property
    def constraints(self) -> Constraints:
        """The knowledge, less the edges on which the table can say nothing."""
        return self.exact.store.constraints

    @property
    def linked(self) -> Bools:
        """The pairs between which the rows show a link, whether or not it is a cause."""
        return ((self.reading or self.exact.posterior).adjacency >= SHOWN) | (self.posterior.adjacency >= SHOWN)


@dataclass(frozen=True)
class DataAssessment:
    free: DataPosterior
    """Without the user's knowledge. It shows what the knowledge decided, and where the data objects."""
    known: DataPosterior
    weight: float
    assumptions: tuple[Assumption, ...]
    measures: DepartureTotals
    dependence: float


def assess_data(
    problem: Problem,
    evidence: ScoredTable,
    earlier: DepartureTotals | None,
    rng: np.random.Generator,
    progress: Progress,
) -> DataAssessment:
    """`earlier` is for a study: the measures of the batches before the one in the evidence's sample."""
    count, trust = len(problem.columns), problem.options.trust
    limits = [Constraints.none(count), *([problem.knowledge.constraints(problem.names)] if problem.knowledge else [])]
    fits = [fit(evidence, limit, problem.effort, rng, progress) for limit in limits]
    progress("Checking the table", 0, None)
    measures = (earlier or DepartureTotals.none(count)).adding(evidence.sample, fits[0].modes[0].arrows)
    linked = fits[0].posterior.adjacency >= SHOWN
    checks = AssumptionChecks.of(problem.columns, measures, linked, problem.options.hidden)
    weight, on_rows = 1.0 if trust == "data" else checks.weight, ""
    views = [DataPosterior(exact, exact.posterior) for exact in fits]
    if weight < 1:
        readings = [LinkEvidence.of(exact, evidence.score, evidence.rows) for exact in fits]
        if checks.dependence:
            mended, blind, on_rows = repair(evidence, linked, checks.autocorrelation, whole=earlier is None)
            again = with_quick_search(mended, rng, progress)
            readings = [
                LinkEvidence.of(fit(again, limit, problem.effort, rng, progress), again.score, again.rows).but_for(
                    blind, plain
                )
                for limit, plain in zip(limits, readings, strict=True)
            ]
        weights = checks.pair_weights
        views = [
            DataPosterior(
                exact, recalibrated(exact, reading, weights, checks.dependence, rng, progress), reading, weights
            )
            for exact, reading in zip(fits, readings, strict=True)
        ]
    action = "The data's say on each link and direction was limited."
    if trust == "data":
        action = "The data was taken at its word all the same, as --trust data asks."
    return DataAssessment(views[0], views[-1], weight, checks.assumptions(action, on_rows), measures, checks.dependence)
