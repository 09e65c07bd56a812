"""LLM-CD's steps in order, and the report and warnings of a run. Every answer passes the sixth step, the gate."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from causalweave.errors import listing
from causalweave.expert.questions.orientation import ArrowQuestion, DirectionQuestion
from causalweave.expert.session import Session
from causalweave.graph.graph import Edge, Graph
from causalweave.methods.confounding import with_confounding
from causalweave.methods.constraint_based import ConstraintSearch, run_constraint_search
from causalweave.methods.disagreements import disagreements
from causalweave.methods.llm_cd import steps
from causalweave.methods.llm_cd.editable_graph import EditableGraph
from causalweave.methods.llm_cd.gate import UncertaintyGate
from causalweave.methods.problem import Problem
from causalweave.methods.targeting import possible_parents
from causalweave.options import Options
from causalweave.progress import Progress
from causalweave.result.expert_report import ExpertReport, PairAnswer, agreement_report
from causalweave.result.records import LlmCdRecord, RoundRecord
from causalweave.result.result import Result


def llm_cd(problem: Problem, progress: Progress) -> Result:
    """Run LLM-CD: screening, then rounds of PC with the model's help."""
    options, target = problem.options, str(problem.options.target)
    session = problem.session(options.budget, progress) if problem.expert else None
    gate = UncertaintyGate(session, options)
    dropped = steps.screen(problem, target, gate)
    screened = problem.without(dropped)
    first = run_constraint_search(screened, progress, steps.ModelReferee(screened, gate))
    edges, rounds, stopped = _run_rounds(screened, target, first, gate, progress)
    record = LlmCdRecord(
        dropped=tuple(dropped), rounds=tuple(rounds), stopped=stopped, decisions=gate.decisions, usage=gate.usage
    )
    unaided = run_constraint_search(screened, progress) if _overturned(record) else first
    graph, data_only = problem.graph(edges), problem.graph(unaided.edges)
    report = _report(problem.expert.name, session, gate, data_only) if problem.expert and session else None
    result = problem.result(
        graph,
        [*first.warnings, *gate.notices, *_warnings(options, record, graph, report)],
        dag=tuple((edge.a, edge.b) for edge in graph.edges),
        data_only=data_only,
        expert=report,
        disagreements=tuple(disagreements(_past_the_gate(report.answers, record), data_only, graph)) if report else (),
        tests=first.tests,
        record=record,
    )
    return with_confounding(screened, result)


def _run_rounds(
    problem: Problem, target: str, first: ConstraintSearch, gate: UncertaintyGate, progress: Progress
) -> tuple[list[Edge], list[RoundRecord], str | None]:
    """Steps 3 to 5, from the first round's PC. Returns the union, the rounds, and any reason for stopping early."""
    union, rounds, settled = EditableGraph(problem.names, problem.knowledge), list[RoundRecord](), set[frozenset[str]]()
    search, fresh = first, first.edges
    while True:
        draft = EditableGraph(problem.names, problem.knowledge, fresh)
        settled.update(frozenset((edge.a, edge.b)) for edge in fresh)
        flipped = steps.orient(draft, problem.subject, gate)
        broken = steps.remove_cycles(draft, flipped, search.max_log_p, problem.subject, gate)
        refused = steps.unite(union, draft, gate.round, search.max_log_p)
        edges = union.dag_edges()
        parents = possible_parents(Graph(problem.table.names, tuple(edges)), target)
        counts = search.rows, len(search.edges), len(draft) - len(refused)
        rounds.append(RoundRecord(gate.round, *counts, tuple(broken), tuple(refused), tuple(parents)))
        if gate.round == problem.options.rounds or not problem.options.runs("rounds"):
            return edges, rounds, None
        if len(rounds) > 1 and rounds[-1].parents == rounds[-2].parents:
            return edges, rounds, "the target gained no parent, so another round would repeat the last"
        missed = steps.missed_rows(problem, target, parents)
        if stopped := steps.reason_to_stop(problem, target, missed):
            return edges, rounds, stopped
        gate.round += 1
        later = problem.on_rows(missed)
        search = run_constraint_search(later, progress, steps.ModelReferee(later, gate))
        fresh = list(steps.new_edges(search, first, settled))


def _past_the_gate(answers: Sequence[PairAnswer], record: LlmCdRecord) -> list[PairAnswer]:
    unsure = {x.about for x in record.decisions if x.step == "orientation" and x.reason == "uncertain"}
    return [answer for answer in answers if (answer.a, answer.b) not in unsure]


def _overturned(record: LlmCdRecord) -> bool:
    """Whether the model overturned a test of the first round's skeleton."""
    return any(decision.round == 1 and decision.step == "skeleton" and decision.change for decision in record.decisions)


def _report(model: str, session: Session, gate: UncertaintyGate, data_only: Graph) -> ExpertReport:
    """The report on the expert, from its first answer on each edge."""
    answers: dict[frozenset[str], PairAnswer] = {}
    for question, judgement in gate.judgements.items():
        if isinstance(question, ArrowQuestion | DirectionQuestion):
            a, b = question.a.name, question.b.name
            verdicts = {option: verdict for verdict, option in question.option_of.items() if verdict != "hidden"}
            answer = (verdicts[judgement.choice], round(judgement.confidence, 3)) if judgement else ()
            answers.setdefault(frozenset((a, b)), PairAnswer(a, b, *answer))
    report = agreement_report(model, session.usage, session.way, list(answers.values()), data_only)
    return replace(report, pairs_asked=len({frozenset(x.about) for x in gate.decisions if x.step != "cycles"}))


def _warnings(options: Options, record: LlmCdRecord, graph: Graph, report: ExpertReport | None) -> Iterator[str]:
    if report and options.runs("skeleton") and options.sigma >= options.alpha:
        yield (
            f"--sigma ({options.sigma:g}) is not below --alpha ({options.alpha:g}), so even tests that clearly show "
            "dependence count as borderline and go to the model. Lower --sigma to leave those to the data."
        )
    if len(record.dropped) == len(graph.nodes) - 1:
        yield (
            "Screening dropped every variable but the target. Describe them with --variables and --context, "
            "lower --relevance, or use --skip screening."
        )
    elif record.dropped:
        yield (
            f"Screening dropped {len(record.dropped):,} of {len(graph.nodes):,} variables: {listing(record.dropped)}. "
            "If one of them causes two that stayed, those may have a false edge. --skip screening keeps them all."
        )
    if late := [str(edge) for edge in graph.edges if (edge.round or 1) > 1]:
        yield (
            f"These edges were found only among the rows that the predictor missed: {listing(late, most=6)}. "
            "Choosing rows by their outcome can create false edges. --skip rounds leaves them out."
        )
    if lost := [arrow for one in record.rounds for arrow in one.weakest]:
        yield f"The model's arrows closed cycles, each of which lost its weakest edge: {listing(lost)}."
    if report and not any(decision.accepted for decision in record.decisions):
        yield "No answer of the model's was used, so the graph comes from the data alone."
    elif report and report.reliability < 0.5:
        yield (
            f"The model went against the data on {report.tested - report.agreed} of {report.tested} directions, and "
            "llm-cd follows it wherever it is confident. --method weave trusts a model only as far as it proves right."
        )
