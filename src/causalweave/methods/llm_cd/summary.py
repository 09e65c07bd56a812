"""From the record of a run to the report on its expert, and to warnings."""

from collections.abc import Iterator
from dataclasses import replace

from causalweave.errors import listing
from causalweave.expert.questions import Verdict
from causalweave.expert.questions.orientation import Amendment, Direction
from causalweave.expert.session import Session
from causalweave.graph.graph import Graph
from causalweave.methods.hearing import ExpertReport, PairAnswer, agreement_report
from causalweave.methods.llm_cd.inquiry import Inquiry
from causalweave.methods.record import Record
from causalweave.options import Options

_VERDICTS: dict[type, tuple[Verdict, ...]] = {Amendment: ("a->b", "none", "b->a"), Direction: ("a->b", "b->a")}


def expert_report(model: str, session: Session, inquiry: Inquiry, data_only: Graph) -> ExpertReport:
    """Its first answer on each edge."""
    answers: dict[frozenset[str], PairAnswer] = {}
    for question, said in inquiry.heard.items():
        if isinstance(question, Amendment | Direction):
            a, b = question.a.name, question.b.name
            answer = (_VERDICTS[type(question)][said.choice], round(said.confidence, 3)) if said else ()
            answers.setdefault(frozenset((a, b)), PairAnswer(a, b, *answer))
    report = agreement_report(model, session.usage, session.way, list(answers.values()), data_only)
    return replace(report, pairs_asked=len({frozenset(x.about) for x in inquiry.decisions if x.step != "cycles"}))


def cautions(options: Options, record: Record, graph: Graph, report: ExpertReport | None) -> Iterator[str]:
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
