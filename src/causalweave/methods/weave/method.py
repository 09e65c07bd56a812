"""The four steps of weave, in order.

p(graph, rates | data, answers) ∝ p(data | graph) p(graph) p(answers | graph, rates) p(rates)
"""

from typing import Any, NamedTuple

import numpy as np

from causalweave.arrays import Bools
from causalweave.errors import listing
from causalweave.graph.graph import Edge
from causalweave.methods.copies import bar_copies
from causalweave.methods.disagreements import disagreements, pag_disagreements
from causalweave.methods.independence_tests import open_tester, search_warnings
from causalweave.methods.problem import Problem
from causalweave.methods.weave.assumption_checks import DepartureTotals
from causalweave.methods.weave.attribution import associations, knowledge_conflicts, with_forcing_answers, with_support
from causalweave.methods.weave.data_posterior import assess_data
from causalweave.methods.weave.edges import Stages, describe_edges, kept_draws
from causalweave.methods.weave.expert_witness import ExpertWitness, consult_expert
from causalweave.methods.weave.hidden_causes import PagTests, describe_pag
from causalweave.methods.weave.questioning import open_to_question, preview_questions
from causalweave.methods.weave.scoring import ScoredTable, score_table
from causalweave.progress import Progress
from causalweave.result.expert_report import ExpertReport
from causalweave.result.result import Result
from causalweave.search.score.posterior import Posterior

_UNSETTLED = 0.12
"""An edge whose probability has a larger standard error than this is named in a warning."""


class EarlierBatches(NamedTuple):
    """What a study holds from its earlier batches. The answers count with the new ones, and are not asked again."""

    answers: ExpertReport | None
    measures: DepartureTotals


class WeaveRun(NamedTuple):
    result: Result
    exact: Stages
    """The posteriors that take the likelihood at its word, which show what a study must go on counting."""
    measures: DepartureTotals


def weave(problem: Problem, progress: Progress) -> Result:
    """Run the method."""
    rng, tests = np.random.default_rng(problem.options.seed), None
    if problem.options.hidden:
        tests = PagTests(open_tester(bar_copies(problem.columns).testable, problem.options, progress)[0])
    return weave_scored(problem, score_table(problem.columns, rng, progress), tests, None, rng, progress).result


def weave_scored(
    problem: Problem,
    evidence: ScoredTable,
    testing: PagTests | None,
    earlier: EarlierBatches | None,
    rng: np.random.Generator,
    progress: Progress,
) -> WeaveRun:
    """The same from evidence that is ready."""
    names, constraints = problem.names, problem.knowledge.constraints(problem.names)
    data = assess_data(problem, evidence, earlier.measures if earlier else None, rng, progress)
    known = data.known
    expert = unheard = ExpertWitness.absent(known.posterior)
    if problem.expert is not None:
        expert = consult_expert(problem, known, earlier.answers if earlier else None, rng, progress)
    stages = Stages(data.free.posterior, known.posterior, expert.posterior)
    after, doubtful = describe_edges(names, stages, constraints, expert.claims.arrows)
    warnings = [
        *evidence.warnings,
        *knowledge_conflicts(names, stages, data.free.exact.posterior, constraints),
        *expert.warnings,
        *_unsettled(names, expert.posterior),
    ]
    if testing is None:
        alone = Stages(stages.data, known.posterior, known.posterior)
        before, tests = describe_edges(names, alone, constraints, unheard.claims.arrows)[0], None
        after = with_forcing_answers(after, names, known.posterior, expert)
    else:
        before, after, tests = describe_pag(problem, stages, known.constraints, expert.claims, testing, constraints)
        doubtful = [Edge(edge.a, edge.b, "o-o", edge.probability) for edge in doubtful]
        warnings += search_warnings(tests, testing.tester)
    data_only = problem.graph(with_support(before, names, known, unheard))
    graph = problem.graph(with_support(after, names, known, expert))
    answers = expert.report.answers if expert.report else ()
    result = problem.result(
        graph,
        warnings,
        dag=None if testing else tuple((edge.a, edge.b) for edge in graph.edges),
        doubtful=tuple(with_support(doubtful, names, known, expert)),
        associations=associations(graph, names, known, expert),
        unjudged=_unjudged(problem, evidence.barred),
        assumptions=data.assumptions,
        data_weight=data.weight,
        draws=None if testing else kept_draws(expert.posterior, names, problem.imposed),
        data_only=data_only,
        expert=expert.report,
        disagreements=tuple((pag_disagreements if testing else disagreements)(answers, data_only, graph)),
        tests=tests,
    )
    at_its_word = known.reading is None and problem.options.trust != "model"
    final = expert.posterior if at_its_word else known.exact.posterior
    return WeaveRun(result, Stages(data.free.exact.posterior, known.exact.posterior, final), data.measures)


def planned_questions(problem: Problem, progress: Progress) -> dict[str, Any]:
    """What `weave` would ask: its first two steps alone."""
    rng = np.random.default_rng(problem.options.seed)
    known = assess_data(problem, score_table(problem.columns, rng, progress), None, rng, progress).known
    return preview_questions(problem, known.posterior, open_to_question(problem, known))


def _unjudged(problem: Problem, barred: Bools) -> tuple[tuple[str, str], ...]:
    """The pairs on which the table can say nothing, so that no edge there is not mistaken for a finding."""
    names, idle = problem.names, set(problem.table.names) - set(problem.names)
    pairs = {(names[a], names[b]) for a, b in np.argwhere(np.triu(barred, 1)).tolist()}
    return tuple(sorted(pairs | {(min(a, b), max(a, b)) for a in idle for b in problem.table.names if a != b}))


def _unsettled(names: list[str], posterior: Posterior) -> list[str]:
    noisy = posterior.standard_error > _UNSETTLED
    pairs = [f"{names[a]} and {names[b]}" for a, b in np.argwhere(np.triu(noisy | noisy.T))]
    return (
        [f"The sampler's chains disagree on {listing(pairs, most=4)}; those figures may change with the seed."]
        if pairs
        else []
    )
