"""The six steps of LLM-CD, in order. The sixth, the uncertainty gate, stands on every answer, in `inquiry`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from causalweave.errors import listing
from causalweave.expert.questions import Verdict
from causalweave.expert.questions.orientation import ArrowQuestion, DirectionQuestion
from causalweave.expert.session import Session
from causalweave.graph.graph import Edge, Graph
from causalweave.methods.constraint_based import ConstraintSearch, run_constraint_search
from causalweave.methods.disagreements import disagreements
from causalweave.methods.llm_cd.editable_graph import EditableGraph
from causalweave.methods.llm_cd.gate import UncertaintyGate
from causalweave.methods.llm_cd.steps import (
    ModelReferee,
    missed_rows,
    new_edges,
    orient,
    reason_to_stop,
    remove_cycles,
    screen,
    unite,
)
from causalweave.methods.problem import Problem
from causalweave.methods.targeting import possible_parents
from causalweave.options import Options
from causalweave.progress import Progress
from causalweave.result.expert_report import ExpertReport, PairAnswer, agreement_report
from causalweave.result.records import LlmCdRecord, RoundRecord
from causalweave.result.result import Result


def llm_cd(problem: Problem, progress: Progress) -> Result:
    """Run the method."""
    options, target = problem.options, str(problem.options.target)
    session = problem.session(options.budget, progress) if problem.expert else None
    inquiry = UncertaintyGate(session, options)
    dropped = screen(problem, target, inquiry)
    screened = problem.without(dropped)
    first = run_constraint_search(screened, progress, ModelReferee(screened, inquiry))
    edges, rounds, stopped = _run_rounds(screened, target, first, inquiry, progress)
    record = LlmCdRecord(
        dropped=tuple(dropped), rounds=tuple(rounds), stopped=stopped, decisions=inquiry.decisions, usage=inquiry.usage
    )
    alone = run_constraint_search(screened, progress) if _overturned(record) else first
    graph, data_only = problem.graph(edges), problem.graph(alone.edges)
    report = expert_report(problem.expert.name, session, inquiry, data_only) if problem.expert and session else None
    return problem.result(
        graph,
        [*first.warnings, *inquiry.notices, *cautions(options, record, graph, report)],
        dag=tuple((edge.a, edge.b) for edge in graph.edges),
        data_only=data_only,
        expert=report,
        disagreements=tuple(disagreements(_past_the_gate(report.answers, record), data_only, graph)) if report else (),
        tests=first.tests,
        record=record,
    )


def _run_rounds(
    problem: Problem, target: str, first: ConstraintSearch, inquiry: UncertaintyGate, progress: Progress
) -> tuple[list[Edge], list[RoundRecord], str | None]:
    """Steps 3 to 5, from the first round's PC. Returns the union, the rounds, and any reason for stopping early."""
    union, rounds, settled = EditableGraph(problem.names, problem.knowledge), list[RoundRecord](), set[frozenset[str]]()
    search, fresh = first, first.edges
    while True:
        draft = EditableGraph(problem.names, problem.knowledge, fresh)
        settled.update(frozenset((edge.a, edge.b)) for edge in fresh)
        turned = orient(draft, problem.subject, inquiry)
        broken = remove_cycles(draft, turned, search.max_log_p, problem.subject, inquiry)
        refused = unite(union, draft, inquiry.round, search.max_log_p)
        edges = union.dag_edges()
        parents = possible_parents(Graph(problem.table.names, tuple(edges)), target)
        counts = search.rows, len(search.edges), len(draft) - len(refused)
        rounds.append(RoundRecord(inquiry.round, *counts, tuple(broken), tuple(refused), tuple(parents)))
        if inquiry.round == problem.options.rounds or not problem.options.runs("rounds"):
            return edges, rounds, None
        if len(rounds) > 1 and rounds[-1].parents == rounds[-2].parents:
            return edges, rounds, "the target gained no parent, so another round would repeat the last"
        missed = missed_rows(problem, target, parents)
        if stopped := reason_to_stop(problem, target, missed):
            return edges, rounds, stopped
        inquiry.round += 1
        later = problem.on_rows(missed)
        search = run_constraint_search(later, progress, ModelReferee(later, inquiry))
        fresh = list(new_edges(search, first, settled))


def _past_the_gate(answers: Sequence[PairAnswer], record: LlmCdRecord) -> list[PairAnswer]:
    unsure = {said.about for said in record.decisions if said.step == "orientation" and said.reason == "uncertain"}
    return [answer for answer in answers if (answer.a, answer.b) not in unsure]


def _overturned(record: LlmCdRecord) -> bool:
    """Whether the model bore on the first round's skeleton."""
    return any(said.round == 1 and said.step == "skeleton" and said.change for said in record.decisions)


# JOINED: From the record of a run to the report on its expert, and to warnings.

_VERDICTS: dict[type, tuple[Verdict, ...]] = {
    ArrowQuestion: ("a->b", "none", "b->a"),
    DirectionQuestion: ("a->b", "b->a"),
}


def expert_report(model: str, session: Session, inquiry: UncertaintyGate, data_only: Graph) -> ExpertReport:
    """Its first answer on each edge."""
    answers: dict[frozenset[str], PairAnswer] = {}
    for question, said in inquiry.heard.items():
        if isinstance(question, ArrowQuestion | DirectionQuestion):
            a, b = question.a.name, question.b.name
            answer = (_VERDICTS[type(question)][said.choice], round(said.confidence, 3)) if said else ()
            answers.setdefault(frozenset((a, b)), PairAnswer(a, b, *answer))
    report = agreement_report(model, session.usage, session.way, list(answers.values()), data_only)
    return replace(report, pairs_asked=len({frozenset(x.about) for x in inquiry.decisions if x.step != "cycles"}))


def cautions(options: Options, record: LlmCdRecord, graph: Graph, report: ExpertReport | None) -> Iterator[str]:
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
    if report and not any(said.accepted for said in record.decisions):
        yield "No answer of the model's was used, so the graph comes from the data alone."
    elif report and report.reliability < 0.5:
        yield (
            f"The model went against the data on {report.tested - report.agreed} of {report.tested} directions, and "
            "llm-cd follows it wherever it is confident. --method weave trusts a model only as far as it proves right."
        )
