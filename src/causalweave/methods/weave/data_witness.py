"""Step 1: what the data says, and how far it has earned trust."""

from dataclasses import dataclass

import numpy as np

from causalweave.arrays import Bools, Floats
from causalweave.graph.knowledge import Constraints
from causalweave.methods.assumptions import Assumption
from causalweave.methods.problem import Problem
from causalweave.methods.weave.capping import Reading, capped
from causalweave.methods.weave.checks import Checks, Measures
from causalweave.methods.weave.dependent_rows import repair
from causalweave.methods.weave.evidence import Evidence, Fit, fit, sketched
from causalweave.methods.weave.summary import SHOWN
from causalweave.progress import Progress
from causalweave.search.posterior import Posterior


@dataclass(frozen=True)
class View:
    """The data under one set of constraints."""

    exact: Fit
    """With the likelihood taken at its word."""
    posterior: Posterior
    """With its say limited by how badly the table failed its checks."""
    reading: Reading | None = None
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
class DataWitness:
    free: View
    """Without the user's knowledge. It shows what the knowledge decided, and where the data objects."""
    known: View
    weight: float
    assumptions: tuple[Assumption, ...]
    measures: Measures
    dependence: float


def hear_data(
    problem: Problem, evidence: Evidence, earlier: Measures | None, rng: np.random.Generator, progress: Progress
) -> DataWitness:
    """`earlier` is for a study: the measures of the batches before the one in the evidence's sample."""
    count, trust = len(problem.columns), problem.options.trust
    limits = [Constraints.none(count), *([problem.knowledge.constraints(problem.names)] if problem.knowledge else [])]
    fits = [fit(evidence, limit, rng, progress) for limit in limits]
    progress("Checking the table", 0, None)
    measures = (earlier or Measures.none(count)).adding(evidence.sample, fits[0].modes[0].arrows)
    linked = fits[0].posterior.adjacency >= SHOWN
    checks = Checks.of(problem.columns, measures, linked, problem.options.hidden)
    weight, on_rows = 1.0 if trust == "data" else checks.weight, ""
    views = [View(exact, exact.posterior) for exact in fits]
    if weight < 1:
        readings = [Reading.of(exact, evidence.score, evidence.rows) for exact in fits]
        if checks.dependence:
            mended, blind, on_rows = repair(evidence, linked, checks.autocorrelation, whole=earlier is None)
            again = sketched(mended, rng, progress)
            readings = [
                Reading.of(fit(again, limit, rng, progress), again.score, again.rows).but_for(blind, plain)
                for limit, plain in zip(limits, readings, strict=True)
            ]
        weights = checks.pair_weights
        views = [
            View(exact, capped(exact, reading, weights, checks.dependence, rng, progress), reading, weights)
            for exact, reading in zip(fits, readings, strict=True)
        ]
    action = "The data's say on each link and direction was limited."
    if trust == "data":
        action = "The data was taken at its word all the same, as --trust data asks."
    return DataWitness(views[0], views[-1], weight, checks.assumptions(action, on_rows), measures, checks.dependence)
