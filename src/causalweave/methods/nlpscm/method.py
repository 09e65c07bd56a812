"""One batch of NLPSCM: Alg. 1 for the structure, then Alg. 2 for the parameters."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from causalweave.errors import listing
from causalweave.estimation.latent_sem.equations import Equations, Latent
from causalweave.estimation.latent_sem.fitting import fit_equations
from causalweave.expert.questions import Verdict
from causalweave.expert.questions.edge_type import TYPE_OF, EdgeType
from causalweave.expert.session import Session
from causalweave.graph.graph import Graph
from causalweave.graph.marks import NONE, directed, marks_of
from causalweave.graph.orientation.extension import representative_arrows
from causalweave.methods.batch_step import BatchOutcome, BatchStep
from causalweave.methods.confounding import confounding_warnings, pag_with_confounding
from causalweave.methods.constraint_based import run_constraint_search
from causalweave.methods.copies import bar_copies
from causalweave.methods.disagreements import pag_disagreements
from causalweave.methods.nlpscm.confounders import ConfounderNaming, latents
from causalweave.methods.nlpscm.edge_sampling import EdgeSampler, entropy
from causalweave.methods.nlpscm.structure import BackgroundKnowledge, structure_under
from causalweave.options import QUESTIONS_PER_VARIABLE
from causalweave.progress import Progress
from causalweave.result.expert_report import ExpertReport, PairAnswer, agreement_report
from causalweave.result.records import Beliefs, Confounder, Histogram
from causalweave.stats.moments import Scatter, StoredArrays, dump_moments, embed, features_of, load_moments

_VERDICTS: dict[EdgeType | None, Verdict | None] = {None: None, **{kind: verdict for verdict, kind in TYPE_OF.items()}}
"""Any other type of edge leaves the cause open, and counts as `unsure`."""


def nlpscm(step: BatchStep, progress: Progress) -> BatchOutcome:
    options, problem = step.options, step.problem
    names = sorted(problem.table.names)
    beliefs = step.previous.beliefs if step.previous and step.previous.beliefs else Beliefs()

    unaided, barred = run_constraint_search(problem, progress), bar_copies(problem.statistics).barred
    data_only = pag_with_confounding(problem, problem.graph(unaided.edges))
    all_names = [column.variable.name for column in step.columns()]
    links = step.summaries.get("links", 0) + (marks_of(data_only, all_names) != NONE)
    support = links[np.ix_(*[[all_names.index(name) for name in names]] * 2)] / step.number
    background = BackgroundKnowledge(problem.knowledge.for_search().constraints(names))
    sampler = EdgeSampler(names, options, step.number, support, background)
    sampler.restore(beliefs.histograms)
    structure = structure_under(background, unaided, names, barred, options.colliders)

    session, questions = None, 0
    if problem.expert is not None:
        session = problem.session(progress=progress)
        budget = QUESTIONS_PER_VARIABLE * len(names) if options.budget is None else options.budget
        questions = sampler.ask(problem, session, structure, budget, progress)
        structure = structure_under(background, unaided, names, barred, options.colliders)
    graph = problem.graph(x for x in structure.edges if {(x.a, x.b), (x.b, x.a)}.isdisjoint(problem.imposed))
    graph = pag_with_confounding(problem, graph)

    known = {(x.a, x.b): x for x in beliefs.confounders}
    hidden = [known.get((x.a, x.b), Confounder(x.a, x.b)) for x in graph.edges if x.mark == "<->"]
    if session is not None and options.budget != 0:
        progress("Naming hidden causes", 0, None)
        naming = ConfounderNaming(problem, options, session, graph.edges)
        hidden, questions = naming.ask(hidden), questions + naming.questions
    known |= {(x.a, x.b): x for x in hidden if x.names or x.abstained}

    progress("Fitting the equations", 0, None)
    equations, moments = _fit_parameters(step, graph, latents(hidden, problem, options.confounders or ()))

    histograms = tuple(sampler.histograms.values())
    report = session and _report(step, session, histograms, data_only)
    warnings = [
        *_batch_warnings(step),
        *unaided.warnings,
        *structure.warnings,
        *confounding_warnings(problem, graph),
        *(session.notices if session else ()),
        *_refusal_warnings(histograms),
    ]
    result = problem.result(
        graph,
        warnings,
        data_only=data_only,
        expert=report,
        disagreements=tuple(pag_disagreements(report.answers if report else (), data_only, graph)),
        tests=unaided.tests,
        beliefs=Beliefs(histograms, tuple(known.values())),
        equations=equations,
    )
    entropies = [entropy(x.counts.values()) for x in histograms if x.counts]
    return BatchOutcome(
        result, {**moments, "links": links}, questions, round(fmean(entropies), 4) if entropies else None
    )


def _report(step: BatchStep, session: Session, histograms: Sequence[Histogram], data_only: Graph) -> ExpertReport:
    """The report on the expert. A pair's answer is the commonest in its histogram."""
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


def _batch_warnings(step: BatchStep) -> Iterator[str]:
    if constant := sorted(set(step.problem.table.names) - set(step.problem.names)):
        yield f"These columns do not vary in this batch, so they have only promoted edges: {listing(constant)}."
    if step.previous and (rows := step.problem.table.rows) < step.previous.batches[-1].rows / 4:
        yield f"NLPSCM tests each batch alone, and this one has only {rows:,} rows, so it may drop true edges."


def _refusal_warnings(histograms: Sequence[Histogram]) -> Iterator[str]:
    if refused := [f"{x.a} {x.top} {x.b}" for x in histograms if x.status == "refused"]:
        yield f"These answers contradict the knowledge or close a cycle, so they were refused: {listing(refused, 6)}."


def _fit_parameters(step: BatchStep, graph: Graph, latents: Sequence[Latent]) -> tuple[Equations, StoredArrays]:
    """Alg. 2: add the batch to the stored moments, and fit the equations on the complete rows of all batches."""
    columns = sorted(step.problem.table.columns, key=lambda column: column.variable.name)
    columns = [column for column in columns if column.present.any()]
    features = features_of([column.variable for column in columns])
    moments = Scatter.of(embed(columns, np.logical_and.reduce([column.present for column in columns])))
    if step.summaries:
        known, earlier = load_moments(step.summaries)
        earlier = earlier.over(known, features)
        # A numeric column's value from before it first varied is not stored, so this batch's mean stands in.
        new = [feature.category is None and feature not in known for feature in features]
        moments = replace(earlier, mean=np.where(new, moments.mean, earlier.mean)) + moments
    arrows, assumed = _one_dag(step, graph)
    previous = step.previous.equations if step.previous else None
    equations = fit_equations(moments, features, arrows, latents, assumed=assumed, previous=previous)
    if any(variable.missing for variable in step.layout.variables):
        equations = replace(equations, notes=(*equations.notes, "Rows with an empty cell were left out of the fit."))
    return equations, dump_moments(features, moments)


def _one_dag(step: BatchStep, graph: Graph) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
    """One DAG that the PAG allows, and those of its arrows that the PAG leaves open. A <-> gets no arrow."""
    names = sorted(graph.nodes)
    marks, precedes = marks_of(graph, names), step.problem.knowledge.constraints(names).precedes
    dag, sure = representative_arrows(marks, precedes), directed(marks)
    every, open_ = ([(names[a], names[b]) for a, b in np.argwhere(x).tolist()] for x in (dag, dag & ~sure))
    return every, open_
