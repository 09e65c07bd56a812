"""One batch of NLPSCM: Alg. 1 for the structure, then Alg. 2 for the parameters."""

from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np

from causalweave.errors import listing
from causalweave.expert.questions import Verdict
from causalweave.expert.questions.edge_type import EdgeType
from causalweave.expert.session import Session
from causalweave.graph.graph import Graph
from causalweave.graph.marks import NONE, marks_of
from causalweave.methods.batch_step import BatchOutcome, BatchStep
from causalweave.methods.constraint_based import run_constraint_search
from causalweave.methods.copies import bar_copies
from causalweave.methods.disagreements import pag_disagreements
from causalweave.methods.nlpscm.confounders import ConfounderNaming, latents
from causalweave.methods.nlpscm.edge_sampling import EdgeSampler
from causalweave.methods.nlpscm.histograms import entropy
from causalweave.methods.nlpscm.parameters import fitted
from causalweave.methods.nlpscm.structure import BackgroundKnowledge, structure_under
from causalweave.options import QUESTIONS_PER_VARIABLE
from causalweave.progress import Progress
from causalweave.result.expert_report import ExpertReport, PairAnswer, agreement_report
from causalweave.result.records import Beliefs, Confounder, Histogram

_VERDICTS: dict[EdgeType | None, Verdict | None] = {
    "-->": "a->b",
    "<--": "b->a",
    "<->": "hidden",
    "none": "none",
    None: None,
}
"""The other types leave the cause open."""


def nlpscm(step: BatchStep, progress: Progress) -> BatchOutcome:
    options, problem = step.options, step.problem
    names, rng = sorted(problem.table.names), np.random.default_rng([options.seed, step.number])
    beliefs = step.previous.beliefs if step.previous and step.previous.beliefs else Beliefs()

    alone, barred = run_constraint_search(problem, progress), bar_copies(problem.statistics).barred
    data_only = problem.graph(alone.edges)
    everyone = [column.variable.name for column in step.columns()]
    links = step.summaries.get("links", 0) + (marks_of(data_only, everyone) != NONE)
    support = links[np.ix_(*[[everyone.index(name) for name in names]] * 2)] / step.number
    inquiry = EdgeSampler(
        names, options, step.number, support, BackgroundKnowledge(problem.knowledge.constraints(names)), {}
    )
    inquiry.recall(beliefs.histograms)
    structure = structure_under(inquiry.background, alone, names, barred, options.colliders)

    session, questions = None, 0
    if problem.expert is not None:
        session = problem.session(progress=progress)
        budget = QUESTIONS_PER_VARIABLE * len(names) if options.budget is None else options.budget
        questions = inquiry.ask(problem, session, structure, budget, rng, progress)
        structure = structure_under(inquiry.background, alone, names, barred, options.colliders)
    graph = problem.graph(edge for edge in structure.edges if not _is_imposed(problem.imposed, edge.a, edge.b))

    known = {(x.a, x.b): x for x in beliefs.confounders}
    hidden = [known.get((x.a, x.b), Confounder(x.a, x.b)) for x in graph.edges if x.mark == "<->"]
    if session is not None and options.budget != 0:
        progress("Naming hidden causes", 0, None)
        naming = ConfounderNaming(problem, options, session, graph.edges)
        hidden, questions = naming.continued(hidden), questions + naming.questions
    known |= {(x.a, x.b): x for x in hidden if x.names or x.abstained}

    progress("Fitting the equations", 0, None)
    equations, moments = fitted(step, graph, latents(hidden, problem, options.confounders or ()))

    histograms = tuple(inquiry.histograms.values())
    report = session and _report(step, session, histograms, data_only)
    warnings = [
        *_resting(step),
        *alone.warnings,
        *structure.warnings,
        *(session.notices if session else ()),
        *_refusals(histograms),
    ]
    result = problem.result(
        graph,
        warnings,
        data_only=data_only,
        expert=report,
        disagreements=tuple(pag_disagreements(report.answers if report else (), data_only, graph)),
        tests=alone.tests,
        beliefs=Beliefs(histograms, tuple(known.values())),
        equations=equations,
    )
    entropies = [entropy(x.counts.values()) for x in histograms if x.counts]
    return BatchOutcome(
        result, {**moments, "links": links}, questions, round(fmean(entropies), 4) if entropies else None
    )


def _is_imposed(imposed: Sequence[tuple[str, str]], a: str, b: str) -> bool:
    return (a, b) in imposed or (b, a) in imposed


def _report(step: BatchStep, session: Session, histograms: Sequence[Histogram], data_only: Graph) -> ExpertReport:
    """A pair's answer is its top bin."""
    assert step.problem.expert is not None
    answers = [
        PairAnswer(
            x.a, x.b, _VERDICTS.get(x.top, "unsure"), round(max(x.counts.values()) / x.total, 3) if x.counts else None
        )
        for x in histograms
    ]
    earlier = step.previous.expert if step.previous else None
    way = session.way or (earlier.way if earlier else "")
    return agreement_report(step.problem.expert.name, session.usage, way, answers, data_only)


def _resting(step: BatchStep) -> Iterator[str]:
    if constant := sorted(set(step.problem.table.names) - set(step.problem.names)):
        yield f"These columns do not vary in this batch, so they have only promoted edges: {listing(constant)}."
    if step.previous and (rows := step.problem.table.rows) < step.previous.batches[-1].rows / 4:
        yield f"NLPSCM tests each batch alone, and this one has only {rows:,} rows, so it may drop true edges."


def _refusals(histograms: Sequence[Histogram]) -> Iterator[str]:
    if refused := [f"{x.a} {x.top} {x.b}" for x in histograms if x.status == "refused"]:
        yield f"These answers contradict the knowledge or close a cycle, so they were refused: {listing(refused, 6)}."
