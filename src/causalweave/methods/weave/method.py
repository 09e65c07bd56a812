"""The four steps of weave: assess the data, question the expert, weigh its answers, and describe the edges.

p(graph, rates | data, answers) ∝ p(data | graph) p(graph) p(answers | graph, rates) p(rates)
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from causalweave.arrays import Bools
from causalweave.errors import listing
from causalweave.expert.model_spec import Panel
from causalweave.graph.graph import Edge
from causalweave.graph.knowledge import Constraints
from causalweave.methods.confounding import explained_by_confounding, with_confounding
from causalweave.methods.copies import bar_copies
from causalweave.methods.disagreements import disagreements, pag_disagreements
from causalweave.methods.experiments import with_shifts
from causalweave.methods.independence_tests import open_tester, search_warnings
from causalweave.methods.problem import Problem
from causalweave.methods.series import short_panel_penalty
from causalweave.methods.weave.assumption_checks import DepartureTotals
from causalweave.methods.weave.attribution import associations, knowledge_conflicts, with_forcing_answers, with_support
from causalweave.methods.weave.data_posterior import DataAssessment, assess_data
from causalweave.methods.weave.edges import Stages, describe_edges, kept_draws
from causalweave.methods.weave.expert_witness import ExpertContribution, consult_expert
from causalweave.methods.weave.hidden_causes import describe_pag
from causalweave.methods.weave.lagged_answers import ColumnPairs
from causalweave.methods.weave.panel import consult_panel
from causalweave.methods.weave.questioning import preview_questions
from causalweave.methods.weave.scoring import ScoredTable, score_table
from causalweave.methods.weave.shift_search import with_proposed_shifts
from causalweave.progress import Progress
from causalweave.result.expert_report import ExpertReport
from causalweave.result.records import DOUBTFUL
from causalweave.result.result import Result
from causalweave.result.summary_graph import summary_graph
from causalweave.search.constraint.conditioning import IndependenceTester
from causalweave.search.score.posterior import Posterior

_MAX_STANDARD_ERROR = 0.12
"""An edge whose probability has a larger standard error than this is named in a warning."""


class EarlierBatches(NamedTuple):
    """What a study holds from its earlier batches. The answers count with the new ones, and are not asked again."""

    answers: ExpertReport | None
    departures: DepartureTotals


class WeaveRun(NamedTuple):
    result: Result
    exact: Stages
    """The posteriors before any recalibration. A study reads from them which count tables it must keep."""
    departures: DepartureTotals


def weave(problem: Problem, progress: Progress) -> Result:
    """Run weave on one table."""
    rng, tester = np.random.default_rng(problem.options.seed), None
    problem, scored = _scored(problem, rng, progress)
    if problem.options.hidden:
        copies = bar_copies(problem.statistics)
        tester, _ = open_tester(copies.testable, problem.options, progress, scored.curved, problem.dependence)
        tester = replace(tester, test=copies.guarded(tester.test))
    return with_shifts(problem, weave_scored(problem, scored, tester, None, rng, progress).result)


def weave_scored(
    problem: Problem,
    scored: ScoredTable,
    tester: IndependenceTester | None,
    earlier: EarlierBatches | None,
    rng: np.random.Generator,
    progress: Progress,
) -> WeaveRun:
    """Run weave on a table, or a study's statistics, whose score is already chosen. With a `tester`, find a PAG."""
    names, constraints = problem.names, problem.constraints
    data = assess_data(problem, scored, earlier.departures if earlier else None, rng, progress)
    known, scored = data.known, data.scored
    expert = no_expert = ExpertContribution.absent(known.posterior)
    if problem.expert is not None:
        consult = consult_panel if isinstance(problem.expert, Panel) else consult_expert
        expert = consult(problem, known, earlier.answers if earlier else None, rng, progress)
    final = expert.posterior
    likelihood_trusted = known.link_evidence is None and problem.options.trust != "model"
    if likelihood_trusted and final is not known.posterior:  # sampled afresh, so without the limits on curves
        final = data.curve_arrows.limited(final, constraints, expert.log_weights)
    stages = Stages(data.free.posterior, known.posterior, final)
    after, doubtful = describe_edges(names, stages, constraints, expert.claims.arrows)
    explained = explained_by_confounding(problem, known.posterior.arrow >= DOUBTFUL)
    warnings = [
        *scored.warnings,
        *knowledge_conflicts(names, stages, data.free.exact.posterior, constraints, explained),
        *expert.warnings,
        *_convergence_warnings(names, expert.posterior),
        *_effort_warnings(problem.options.effort, data),
    ]
    if tester is None:
        alone = Stages(stages.data, known.posterior, known.posterior)
        before, tests = describe_edges(names, alone, constraints, no_expert.claims.arrows)[0], None
        after = with_forcing_answers(after, names, known.posterior, expert)
        before, after = (data.curve_arrows.labelled(edges, names) for edges in (before, after))
    else:
        before, after, tests = describe_pag(problem, stages, known.constraints, expert.claims, tester, constraints)
        doubtful = [Edge(edge.a, edge.b, "o-o", edge.probability) for edge in doubtful]
        warnings += search_warnings(tests, tester)
    data_only = problem.graph(with_support(before, names, known, no_expert))
    graph = problem.graph(with_support(after, names, known, expert))
    answers = expert.report.answers if expert.report else ()
    over_columns = summary_graph(problem.series, data_only), summary_graph(problem.series, graph)
    result = problem.result(
        graph,
        warnings,
        dag=None if tester else tuple((edge.a, edge.b) for edge in graph.edges),
        doubtful=tuple(with_support(doubtful, names, known, expert)),
        associations=associations(graph, names, known, expert),
        unjudged=_unjudged(problem, scored.barred),
        assumptions=data.assumptions,
        data_weight=data.weight,
        draws=None if tester else kept_draws(expert.posterior, names, problem.imposed),
        data_only=data_only,
        expert=expert.report,
        disagreements=tuple((pag_disagreements if tester else disagreements)(answers, *over_columns)),
        tests=tests,
        score="curved" if scored.curved else "linear",
    )
    result = with_confounding(problem, result, scored.curved)
    final = expert.posterior if likelihood_trusted else known.exact.posterior
    return WeaveRun(result, Stages(data.free.exact.posterior, known.exact.posterior, final), data.departures)


def planned_questions(problem: Problem, progress: Progress) -> dict[str, Any]:
    """The questions that weave would ask, found by running only its first two steps."""
    return preview_questions(*before_questions(problem, progress))


def before_questions(problem: Problem, progress: Progress) -> tuple[Problem, Posterior, Constraints]:
    """Step 1 alone: the problem, the data's posterior and the constraints, over the columns to ask about."""
    rng = np.random.default_rng(problem.options.seed)
    problem, scored = _scored(problem, rng, progress)
    return ColumnPairs.of(problem).to_ask(problem, assess_data(problem, scored, None, rng, progress).known)


def _scored(problem: Problem, rng: np.random.Generator, progress: Progress) -> tuple[Problem, ScoredTable]:
    progress("Preparing the columns", 0, None)
    curved = problem.curved
    problem = with_proposed_shifts(problem, curved, rng, progress)
    scored = score_table(problem.statistics, rng, progress, problem.is_exogenous, curved, problem.effort)
    if problem.series is None:
        return problem, scored
    penalty = short_panel_penalty(problem.table.rows, problem.table.keys)
    return problem, replace(scored, log_prior=scored.log_prior - penalty)


def _unjudged(problem: Problem, barred: Bools) -> tuple[tuple[str, str], ...]:
    """The pairs about which the table holds no information. A missing edge there is not a finding."""
    names, constant = problem.names, set(problem.table.names) - set(problem.names)
    pairs = {(names[a], names[b]) for a, b in np.argwhere(np.triu(barred & barred.T, 1)).tolist()}
    pairs = {pair for pair in pairs if not problem.exogenous.issuperset(pair)}
    return tuple(sorted(pairs | {(min(a, b), max(a, b)) for a in constant for b in problem.table.names if a != b}))


def _effort_warnings(effort: str, data: DataAssessment) -> list[str]:
    if not (data.free.exact.store.cut_short or data.known.exact.store.cut_short):
        return []
    more = {"low": "Use --effort normal", "normal": "Use --effort high"}.get(effort)
    return [
        f"The search reached the limit of --effort {effort}, since many graphs fit this table about equally well. "
        "It may have missed a better graph, and the probabilities may be too sure. "
        f"{f'{more} to search longer, or leave' if more else 'Leave'} out columns that you do not need."
    ]


def _convergence_warnings(names: list[str], posterior: Posterior) -> list[str]:
    """A warning about the edges on which the sampler's chains disagree."""
    noisy = posterior.standard_error > _MAX_STANDARD_ERROR
    pairs = [f"{names[a]} and {names[b]}" for a, b in np.argwhere(np.triu(noisy | noisy.T))]
    warning = f"The probabilities of {listing(pairs, most=4)} are rough. Run with another --seed to see if they hold."
    return [warning] if pairs else []
