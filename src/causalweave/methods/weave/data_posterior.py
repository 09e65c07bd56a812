"""Step 1 of weave: the posterior over graphs from the data alone, recalibrated if the table fails its checks."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.graph.knowledge import Constraints
from causalweave.methods.problem import Problem
from causalweave.methods.weave.assumption_checks import AssumptionChecks, DepartureTotals
from causalweave.methods.weave.curve_arrows import CurveArrows
from causalweave.methods.weave.recalibration import GAIN_ROWS, LinkEvidence, recalibrated
from causalweave.methods.weave.scoring import PosteriorFit, ScoredTable, edge_log_prior, fit, with_quick_search
from causalweave.progress import Progress
from causalweave.result.records import SHOWN, Assumption
from causalweave.search.score.posterior import Posterior
from causalweave.stats.diagnostics import differenced, effective_share, held_in_levels
from causalweave.stats.experiments.statistics import ExperimentStatistics
from causalweave.stats.moments import offsets_of
from causalweave.stats.protocols import LocalScore
from causalweave.stats.scores.bge import BGe
from causalweave.table.units import UnitIndex

_STACKED = 0.3
"""Units are taken to be stacked, so that differences remove their levels, above this autocorrelation."""
_PERSISTENT = 0.8
"""From this autocorrelation up, even a categorical table is scored on its first differences."""


@dataclass(frozen=True)
class DataPosterior:
    """The data's posterior under one set of constraints."""

    exact: PosteriorFit
    """With the likelihood trusted fully."""
    posterior: Posterior
    """Recalibrated by how badly the table failed its checks. If it passed, this is the exact one."""
    link_evidence: LinkEvidence | None = None
    """The input to the recalibration, or None if there was none."""
    weights: Floats | float = 1.0
    """The exact posterior's share in `posterior`, for each pair."""

    @property
    def constraints(self) -> Constraints:
        """The knowledge, with the edges about which the table holds no information forbidden too."""
        return self.exact.store.constraints

    @property
    def linked(self) -> Bools:
        """The pairs between which the rows show a link, whether or not it is causal."""
        shown = self.link_evidence or self.exact.posterior
        return (shown.adjacency >= SHOWN) | (self.posterior.adjacency >= SHOWN)


@dataclass(frozen=True)
class DataAssessment:
    free: DataPosterior
    """Without the user's knowledge. It shows what the knowledge decided, and where the data objects."""
    known: DataPosterior
    weight: float
    assumptions: tuple[Assumption, ...]
    departures: DepartureTotals
    dependence: float
    curve_arrows: CurveArrows


def assess_data(
    problem: Problem, scored: ScoredTable, earlier: DepartureTotals | None, rng: np.random.Generator, progress: Progress
) -> DataAssessment:
    """Sample the posterior and check the table. In a study, `earlier` holds the checks of the earlier batches."""
    count, trust = len(problem.columns), problem.options.trust
    limits = [problem.time_order, *([problem.constraints] if problem.knowledge else [])]
    fits = [fit(scored, limit, problem.effort, rng, progress) for limit in limits]
    progress("Checking the table", 0, None)
    units = problem.statistics.sample_units()
    past = problem.is_exogenous if problem.series else None
    totals = (earlier or DepartureTotals.none(count)).adding(
        scored.sample, fits[0].modes[0].arrows, past, units, scored.curved
    )
    totals = totals.excusing(problem.statistics.formulas, fits[0].modes[0].arrows)
    linked = fits[0].posterior.adjacency >= SHOWN
    checks = AssumptionChecks.of(
        problem.columns, totals, linked, problem.options.hidden, past, units is not None, bool(scored.curved)
    )
    tested = np.zeros_like(linked)
    if isinstance(experiments := problem.statistics, ExperimentStatistics):
        checks, tested = checks.with_conditions(experiments.instability), experiments.put_to_the_test
    neighbours, inflation = checks.autocorrelation if checks.dependence else 0.0, None
    if dependence := problem.dependence:
        checks = checks.with_inflation(inflation := dependence.among(problem.columns))
    weight, on_rows = 1.0 if trust == "data" else checks.weight, ""
    views = [DataPosterior(exact, exact.posterior) for exact in fits]
    if weight < 1:
        evidence, weights = [LinkEvidence.of(exact, scored) for exact in fits], checks.pair_weights
        if dependence and inflation is not None and neighbours <= (_STACKED if dependence.unit else 0):
            evidence = [_discounted(links, scored, inflation) for links in evidence]
            on_rows = "Each link's evidence was discounted to its effective number of rows."
        elif checks.dependence:
            whole = earlier is None and past is None
            rescored, blind, on_rows = _for_dependent_rows(scored, linked, checks.autocorrelation, whole, units)
            rescored = with_quick_search(rescored, rng, progress)
            evidence = [
                LinkEvidence.of(fit(rescored, limit, problem.effort, rng, progress), rescored).but_for(blind, plain)
                for limit, plain in zip(limits, evidence, strict=True)
            ]
        views = [
            DataPosterior(
                exact,
                recalibrated(exact, links, weights, checks.dependence, rng, progress, past, tested),
                links,
                weights,
            )
            for exact, links in zip(fits, evidence, strict=True)
        ]
    by_curves = CurveArrows.of(scored.curved, problem.names, fits[0].posterior)
    views = [replace(x, posterior=by_curves.limited(x.posterior, x.constraints)) for x in views]
    action = "The data's say on each link and direction was limited."
    if trust == "data":
        action = "The data was taken at its word all the same, as --trust data asks."
    return DataAssessment(
        views[0], views[-1], weight, checks.assumptions(action, on_rows), totals, checks.dependence, by_curves
    )


class _Rescored(NamedTuple):
    scored: ScoredTable
    blind: Bools
    """The pairs that the new score cannot judge. They keep the evidence of the first one."""
    action: str


@dataclass(frozen=True)
class _DiscountedScore(LocalScore):
    """A score in which each row counts as this `share` of a row (Miller and Dunson's coarsened posterior, 2019)."""

    score: LocalScore
    share: float

    def extend(self, children: Ints, parents: Bools) -> Floats:
        return self.share * self.score.extend(children, parents)

    def identified_arrows(self, dag: Bools) -> Bools:
        return self.score.identified_arrows(dag)


def _discounted(evidence: LinkEvidence, scored: ScoredTable, inflation: Floats) -> LinkEvidence:
    """With each link's log likelihood ratio divided by its pair's inflation. Its parameters' penalty stays."""
    widths, rows = np.diff(offsets_of(scored.sample)).clip(1), max(scored.rows, GAIN_ROWS)
    penalty, gain = np.log(scored.rows) * np.outer(widths, widths) / 2, evidence.gain * rows
    before, after = (x + edge_log_prior(len(widths)) for x in (gain, (gain + penalty) / inflation - penalty))
    kept = np.exp(np.logaddexp(0, -before) - np.logaddexp(0, -after))
    return replace(evidence, arrow=evidence.arrow * kept, compelled=evidence.compelled * kept)


def _for_dependent_rows(
    scored: ScoredTable, linked: Bools, autocorrelation: float, whole: bool, units: UnitIndex | None
) -> _Rescored:
    """Score the first differences of the rows, or else discount the rows. `linked` holds the first score's links.

    Differences need a sample of the `whole` table, which a study lacks. They hide how categories act together, so a
    categorical table takes them only where its rows are too alike for a discount to be safe.
    """
    sample = scored.sample
    suited = autocorrelation >= _PERSISTENT or not all(column.categorical for column in sample)
    whole = whole and not scored.curved  # curves do not hold among differences
    if whole and units:
        moments, fixed = differenced(sample, units), np.array([units.is_constant(column) for column in sample])
        action = "Links were judged on the changes from each row to its unit's next."
        return _Rescored(replace(scored, score=BGe(moments), rows=moments.rows), fixed | fixed[:, None], action)
    if whole and suited and all(column.varies for column in sample):
        moments = differenced(sample)
        changes = replace(scored, score=BGe(moments), rows=moments.rows)
        action = "Links were judged on the changes from each row to the next."
        return _Rescored(changes, held_in_levels(sample, linked), action)
    share, widths = effective_share(autocorrelation), np.diff(offsets_of(sample)).clip(1)
    # Discounting the score would discount each parameter's penalty too. The penalty is doubled instead, since the share
    # is too large wherever the rows have a long memory.
    penalties = (1 - share) * np.log(scored.rows) * np.outer(widths, widths)
    rows, score = max(1, round(share * scored.rows)), _DiscountedScore(scored.score, share)
    discounted = replace(scored, score=score, log_prior=scored.log_prior - penalties, rows=rows)
    action = f"The {scored.rows:,} rows were counted as {rows:,} independent ones."
    return _Rescored(discounted, np.zeros_like(scored.barred), action)
