"""The six steps of LLM-CD, in order. The sixth, the uncertainty gate, stands on every answer, in `inquiry`."""

from collections.abc import Sequence

from causalweave.graph.graph import Edge, Graph
from causalweave.methods.by_tests import Search, search_by_tests
from causalweave.methods.disputes import disagreements
from causalweave.methods.hearing import PairAnswer
from causalweave.methods.llm_cd.draft import Draft
from causalweave.methods.llm_cd.inquiry import Inquiry
from causalweave.methods.llm_cd.rounds import missed_rows, new_edges, reason_to_stop, unite
from causalweave.methods.llm_cd.steps import ModelReferee, orient, remove_cycles, screen
from causalweave.methods.llm_cd.summary import cautions, expert_report
from causalweave.methods.problem import Problem
from causalweave.methods.record import Record, Round
from causalweave.methods.result import Result
from causalweave.methods.targeting import possible_parents
from causalweave.progress import Progress


def llm_cd(problem: Problem, progress: Progress) -> Result:
    """Run the method."""
    options, target = problem.options, str(problem.options.target)
    session = problem.session(options.budget, progress) if problem.expert else None
    inquiry = Inquiry(session, options)
    dropped = screen(problem, target, inquiry)
    screened = problem.without(dropped)
    first = search_by_tests(screened, progress, ModelReferee(screened, inquiry))
    edges, rounds, stopped = _run_rounds(screened, target, first, inquiry, progress)
    record = Record(
        dropped=tuple(dropped), rounds=tuple(rounds), stopped=stopped, decisions=inquiry.decisions, usage=inquiry.usage
    )
    alone = search_by_tests(screened, progress) if _overturned(record) else first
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
    problem: Problem, target: str, first: Search, inquiry: Inquiry, progress: Progress
) -> tuple[list[Edge], list[Round], str | None]:
    """Steps 3 to 5, from the first round's PC. Returns the union, the rounds, and any reason for stopping early."""
    union, rounds, settled = Draft(problem.names, problem.knowledge), list[Round](), set[frozenset[str]]()
    search, fresh = first, first.edges
    while True:
        draft = Draft(problem.names, problem.knowledge, fresh)
        settled.update(frozenset((edge.a, edge.b)) for edge in fresh)
        turned = orient(draft, problem.subject, inquiry)
        broken = remove_cycles(draft, turned, search.weakness, problem.subject, inquiry)
        refused = unite(union, draft, inquiry.round, search.weakness)
        edges = union.directed()
        parents = possible_parents(Graph(problem.table.names, tuple(edges)), target)
        counts = search.rows, len(search.edges), len(draft) - len(refused)
        rounds.append(Round(inquiry.round, *counts, tuple(broken), tuple(refused), tuple(parents)))
        if inquiry.round == problem.options.rounds or not problem.options.runs("rounds"):
            return edges, rounds, None
        if len(rounds) > 1 and rounds[-1].parents == rounds[-2].parents:
            return edges, rounds, "the target gained no parent, so another round would repeat the last"
        missed = missed_rows(problem, target, parents)
        if stopped := reason_to_stop(problem, target, missed):
            return edges, rounds, stopped
        inquiry.round += 1
        later = problem.on_rows(missed)
        search = search_by_tests(later, progress, ModelReferee(later, inquiry))
        fresh = list(new_edges(search, first, settled))


def _past_the_gate(answers: Sequence[PairAnswer], record: Record) -> list[PairAnswer]:
    unsure = {said.about for said in record.decisions if said.step == "orientation" and said.reason == "uncertain"}
    return [answer for answer in answers if (answer.a, answer.b) not in unsure]


def _overturned(record: Record) -> bool:
    """Whether the model bore on the first round's skeleton."""
    return any(said.round == 1 and said.step == "skeleton" and said.change for said in record.decisions)
