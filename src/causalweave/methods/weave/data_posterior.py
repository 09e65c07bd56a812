"""Step 1 of weave: the posterior over graphs from the data alone, recalibrated if the table fails its checks."""

from dataclasses import dataclass, replace

import numpy as np

from causalweave.arrays import Bools, Floats
from causalweave.graph.knowledge import Constraints
from causalweave.methods.problem import Problem
from causalweave.methods.weave.assumption_checks import AssumptionChecks, DepartureTotals
from causalweave.methods.weave.curve_arrows import CurveArrows
from causalweave.methods.weave.discounting import DependentRows, with_penalty_of
from causalweave.methods.weave.given_factors import given_factors
from causalweave.methods.weave.recalibration import LinkEvidence, recalibrated
from causalweave.methods.weave.scoring import PosteriorFit, ScoredTable, fit, with_quick_search
from causalweave.progress import Progress
from causalweave.result.records import SHOWN, Assumption
from causalweave.search.score.posterior import Posterior
from causalweave.stats.experiments.statistics import ExperimentStatistics

_STACKED = 0.3
"""Units are taken to be stacked, so that differences remove their levels, above this autocorrelation."""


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
    scored: ScoredTable
    """As it was sampled, with the pairs barred that hidden factors explain."""


def assess_data(
    problem: Problem, scored: ScoredTable, earlier: DepartureTotals | None, rng: np.random.Generator, progress: Progress
) -> DataAssessment:
    """Sample the posterior and check the table. In a study, `earlier` holds the checks of the earlier batches."""
    count, trust = len(problem.columns), problem.options.trust
    limits = [problem.time_order, *([problem.constraints] if problem.knowledge else [])]
    scored = with_penalty_of(scored, problem.review.duplicates if problem.review else 0)
    scored, factors = given_factors(problem, scored, earlier is not None, rng, progress)
    fits = [fit(scored, limit, rng, progress) for limit in limits]
    progress("Checking the table", 0, None)
    units = problem.statistics.sample_units()
    past = problem.is_exogenous if problem.series else None
    totals = scored.sample.run(
        (earlier or DepartureTotals.none(count)).adding, fits[0].modes[0].arrows, past, units, scored.curved
    )
    totals = totals.excusing(problem.statistics.formulas, fits[0].modes[0].arrows)
    linked = fits[0].posterior.adjacency >= SHOWN
    checks = AssumptionChecks.of(
        problem.columns, totals, linked, problem.options.hidden, past, units is not None, bool(scored.curved)
    )
    checks, tested = checks.with_factors(factors) if factors else checks, np.zeros_like(linked)
    if isinstance(experiments := problem.statistics, ExperimentStatistics):
        checks, tested = checks.with_conditions(experiments.instability), experiments.put_to_the_test
    neighbours, inflation = checks.autocorrelation if checks.dependence else 0.0, None
    if dependence := problem.dependence:
        checks = checks.with_inflation(inflation := dependence.among(problem.columns))
    weight, on_rows = 1.0 if trust == "data" else checks.weight, ""
    views = [DataPosterior(exact, exact.posterior) for exact in fits]
    if weight < 1:
        evidence, weights = [LinkEvidence.of(exact, scored) for exact in fits], checks.pair_weights
        if checks.dependence:
            rows = DependentRows(scored, units, inflation, whole=earlier is None and past is None)

            def evidence_from(rescored: ScoredTable) -> list[LinkEvidence]:
                rescored = with_quick_search(rescored, rng, progress)
                return [LinkEvidence.of(fit(rescored, x, rng, progress), rescored) for x in limits]

            if dependence and neighbours <= (_STACKED if dependence.unit else 0):
                evidence, on_rows = rows.discounted(evidence)
            else:
                alike = neighbours if all(x.categorical for x in scored.sample.columns) else checks.autocorrelation
                evidence, on_rows = rows.rescored(evidence, linked, alike, evidence_from)
        views = [
            DataPosterior(
                exact,
                recalibrated(exact, links, weights, checks.dependence, rng, progress, past, tested),
                links,
                weights,
            )
            for exact, links in zip(fits, evidence, strict=True)
        ]
    by_curves = CurveArrows.of(scored.curved, problem.names, fits[0].posterior, views[0].constraints)
    views = [replace(x, posterior=by_curves.limited(x.posterior, x.constraints)) for x in views]
    action = "The data's say on each link and direction was limited."
    if trust == "data":
        action = "The data was taken at its word all the same, as --trust data asks."
    assumptions = checks.assumptions(action, on_rows)
    return DataAssessment(views[0], views[-1], weight, assumptions, totals, checks.dependence, by_curves, scored)
