"""The four steps of weave, in order.

p(graph, rates | data, answers) ∝ p(data | graph) p(graph) p(answers | graph, rates) p(rates)
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from causalweave.errors import listing
from causalweave.graph.graph import Edge, Graph
from causalweave.graph.knowledge import Constraints
from causalweave.methods.copies import bar_copies
from causalweave.methods.disputes import disagreements, pag_disagreements
from causalweave.methods.findings import cautions, open_tester
from causalweave.methods.hearing import ExpertReport, PairAnswer
from causalweave.methods.problem import Problem
from causalweave.methods.result import Result
from causalweave.methods.weave.evidence import Evidence, Fit, fit, gather_evidence
from causalweave.methods.weave.hidden import Claims, Tests, describe_pag
from causalweave.methods.weave.objections import objections
from causalweave.methods.weave.questioning import preview_questions, question_expert
from causalweave.methods.weave.reliability import STRONG, WEAK_ARROW, ErrorModel, Trust
from causalweave.methods.weave.summary import Stages, describe_edges, kept_draws, oriented_by_data
from causalweave.progress import Progress
from causalweave.search.order import find_modes
from causalweave.search.posterior import Posterior, sample_posterior

_FEWEST_TESTS = 5
"""With fewer of its arrows checked against the data, an expert's reliability is called untested."""
_UNSETTLED = 0.12
"""An edge whose probability has a larger standard error than this is named in a warning."""
_CROWDED = 5
"""A graph with more neighbours per variable than this, and over half of all possible edges, gets a warning."""


@dataclass(frozen=True)
class _Hearing:
    """What came of asking the expert."""

    posterior: Posterior
    claims: Claims
    report: ExpertReport | None = None
    warnings: tuple[str, ...] = ()


def weave(problem: Problem, progress: Progress) -> Result:
    """Run the method."""
    rng, tests = np.random.default_rng(problem.options.seed), None
    if problem.options.hidden:
        tests = Tests(open_tester(bar_copies(problem.columns).testable, problem.options, progress)[0])
    return weave_evidence(problem, gather_evidence(problem.columns, rng, progress), tests, None, rng, progress)[0]


def weave_evidence(
    problem: Problem,
    evidence: Evidence,
    testing: Tests | None,
    earlier: ExpertReport | None,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Result, Stages]:
    """The same from evidence that is ready. The `earlier` answers count with the new ones, and are not asked again."""
    names, warnings = problem.names, list(evidence.warnings)
    constraints = problem.knowledge.constraints(names)
    free, known = _hear_data(problem, evidence, rng, progress)
    hearing = unheard = _Hearing(known.posterior, Claims(np.zeros_like(constraints.allowed)))
    if problem.expert is not None:
        hearing = _hear_expert(problem, known, earlier, rng, progress)
    stages, answers = Stages(free, known.posterior, hearing.posterior), hearing.report.answers if hearing.report else ()
    after, doubtful = describe_edges(names, stages, constraints, hearing.claims.arrows)
    warnings += [*objections(names, stages, constraints), *hearing.warnings, *_unsettled(names, hearing.posterior)]
    if testing is None:
        alone = Stages(free, known.posterior, known.posterior)
        before, tests = describe_edges(names, alone, constraints, unheard.claims.arrows)[0], None
    else:
        before, after, tests = describe_pag(
            problem, stages, known.store.constraints, hearing.claims, testing, constraints
        )
        doubtful = [Edge(edge.a, edge.b, "o-o", edge.probability) for edge in doubtful]
        warnings += cautions(tests, testing.tester)
    data_only, graph = problem.graph(before), problem.graph(after)
    result = problem.result(
        graph,
        [*warnings, *_crowded(graph)],
        dag=None if testing else tuple((edge.a, edge.b) for edge in graph.edges),
        doubtful=tuple(doubtful),
        draws=None if testing else kept_draws(hearing.posterior, names, problem.imposed),
        data_only=data_only,
        expert=hearing.report,
        disagreements=tuple((pag_disagreements if testing else disagreements)(answers, data_only, graph)),
        tests=tests,
    )
    return result, stages


def planned_questions(problem: Problem, progress: Progress) -> dict[str, Any]:
    """What `weave` would ask: its first two steps alone."""
    rng = np.random.default_rng(problem.options.seed)
    _, known = _hear_data(problem, gather_evidence(problem.columns, rng, progress), rng, progress)
    return preview_questions(problem, known.posterior, known.store.constraints)


def _hear_data(
    problem: Problem, evidence: Evidence, rng: np.random.Generator, progress: Progress
) -> tuple[Posterior, Fit]:
    """Step 1. The run without the knowledge shows what the knowledge decided, and where the data objects."""
    free = fit(evidence, Constraints.none(len(problem.columns)), rng, progress)
    known = fit(evidence, problem.knowledge.constraints(problem.names), rng, progress) if problem.knowledge else free
    return free.posterior, known


def _hear_expert(
    problem: Problem,
    known: Fit,
    earlier: ExpertReport | None,
    rng: np.random.Generator,
    progress: Progress,
) -> _Hearing:
    """Ask, weigh and report."""
    heard = question_expert(problem, known.posterior, known.store.constraints, earlier, progress)
    pairs, testimony, names = heard.pairs, heard, problem.names
    # Where hidden causes are allowed, that answer denies no edge: it is kept for the PAG's marks.
    hidden = {
        pair: answer.probability < STRONG
        for pair, answer in zip(pairs, testimony.answers, strict=True)
        if problem.options.hidden and answer and answer.verdict == "hidden"
    }
    errors = ErrorModel.of(
        pairs, [None if pair in hidden else x for pair, x in zip(pairs, testimony.answers, strict=True)]
    )
    posterior, errors, trust = _weigh(errors, known, rng, progress)
    is_arrow = errors.outcomes <= WEAK_ARROW
    tails, heads, oriented = errors.tails[is_arrow], errors.heads[is_arrow], oriented_by_data(known.posterior)
    agreed, opposed = int(oriented[tails, heads].sum()), int(oriented[heads, tails].sum())
    endorsed = np.zeros_like(oriented)
    endorsed[tails, heads] = errors.heeded[errors.outcomes[is_arrow]]
    accuracy = trust.by_strength * errors.heeded
    confounded = [(a, b, float(accuracy[int(weak)])) for (a, b), weak in hidden.items()]
    claims = Claims(endorsed, confounded, weighs_hidden=testimony.way != "statements")
    report = ExpertReport(
        model=heard.model,
        pairs_asked=len(pairs),
        calls=heard.usage.calls,
        reliability=round(trust.reliability, 3),
        interval=(round(trust.interval[0], 3), round(trust.interval[1], 3)),
        tested=agreed + opposed,
        agreed=agreed,
        set_aside=not trust.beats_chance,
        way=testimony.way,
        answers=tuple(
            PairAnswer(names[a], names[b], *((answer.verdict, round(answer.probability, 3)) if answer else ()))
            for (a, b), answer in zip(pairs, testimony.answers, strict=True)
        ),
        input_tokens=heard.usage.input_tokens,
        output_tokens=heard.usage.output_tokens,
        cost=heard.usage.cost,
    )
    return _Hearing(posterior, claims, report, (*testimony.notices, *_cautions(report, errors)))


def _weigh(
    errors: ErrorModel, known: Fit, rng: np.random.Generator, progress: Progress
) -> tuple[Posterior, ErrorModel, Trust]:
    """Step 3. Sample graphs and error rates together, then stop heeding what proved no better than chance."""

    def sample(model: ErrorModel) -> Posterior:
        if not len(model.outcomes):
            return known.posterior
        modes = find_modes(known.store, rng, model.mean_log_weights(known.posterior.arrow), known.modes, progress)
        return sample_posterior(known.store, modes, rng, model.draw_log_weights, progress)

    posterior = sample(errors)
    trust = errors.trust(map(posterior.families.arrows, posterior.graphs), rng)
    if not trust.beats_chance:
        return known.posterior, errors.heeding(np.zeros(2, np.bool_)), trust
    if (trust.by_strength <= 0.5).any():
        errors = errors.heeding(trust.by_strength > 0.5)
        posterior = sample(errors)
    return posterior, errors, trust


def _cautions(report: ExpertReport, errors: ErrorModel) -> list[str]:
    if not report.pairs_asked:
        return ["The model was asked nothing: no pair is open, or the budget is too small for one."]
    if not any(pair.answer for pair in report.answers):
        return ["The model abstained on every pair, so the graph comes from the data alone."]
    found = [
        f"The model's {strength} arrows were no better than chance, so their directions were not used."
        for strength, heeded in zip(("strong", "weak"), errors.heeded, strict=True)
        if not heeded
    ]
    if report.set_aside:
        found = [
            f"The model's directions did not prove better than chance (reliability {report.reliability:.2f}), "
            "so it was set aside and the graph comes from the data alone. If its side of the disagreements looks "
            "right to you, hidden causes or curved relations may be misleading the data: give what you know, such as "
            "the order in time, with --knowledge."
        ]
    if report.tested < _FEWEST_TESTS:
        found.append(
            f"The data orients too few of the edges that the model answered on ({report.tested}) to test it well, "
            "so its reliability rests largely on the starting belief of 0.75."
        )
    return found


def _crowded(graph: Graph) -> list[str]:
    count, edges = len(graph.nodes), len(graph.edges)
    if 2 * edges <= max(_CROWDED * count, count * (count - 1) / 2):
        return []
    return [
        "Most pairs of columns are linked. That is typical of pooled groups, hidden causes or curved relations, "
        "under which the probabilities are too high."
    ]


def _unsettled(names: list[str], posterior: Posterior) -> list[str]:
    noisy = posterior.standard_error > _UNSETTLED
    pairs = [f"{names[a]} and {names[b]}" for a, b in np.argwhere(np.triu(noisy | noisy.T))]
    return (
        [f"The sampler's chains disagree on {listing(pairs, most=4)}; those figures may change with the seed."]
        if pairs
        else []
    )
