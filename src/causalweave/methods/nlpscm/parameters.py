"""Alg. 2 on a study: the batch joins the moments, and the equations are fitted to the graph so far."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from causalweave.estimation.latent_sem.equations import Equations, Latent
from causalweave.estimation.latent_sem.fitting import fit_equations
from causalweave.graph.graph import Graph
from causalweave.graph.marks import directed, marks_of
from causalweave.graph.orientation.extension import representative_arrows
from causalweave.methods.batch_step import BatchStep
from causalweave.stats.moments import Scatter, StoredArrays, dump_moments, embed, features_of, load_moments


def fitted(step: BatchStep, graph: Graph, latents: Sequence[Latent]) -> tuple[Equations, StoredArrays]:
    """From the complete rows of all batches."""
    columns = sorted(step.problem.table.columns, key=lambda column: column.variable.name)
    columns = [column for column in columns if column.present.any()]
    features = features_of([column.variable for column in columns])
    moments = Scatter.of(embed(columns, np.logical_and.reduce([column.present for column in columns])))
    if step.summaries:
        known, earlier = load_moments(step.summaries)
        earlier = earlier.over(known, features)
        # What a measurement was before it first varied is not kept.
        new = [feature.category is None and feature not in known for feature in features]
        moments = replace(earlier, mean=np.where(new, moments.mean, earlier.mean)) + moments
    arrows, assumed = _arrows(step, graph)
    previous = step.previous.equations if step.previous else None
    equations = fit_equations(moments, features, arrows, latents, assumed=assumed, previous=previous)
    if any(variable.missing for variable in step.layout.variables):
        equations = replace(equations, notes=(*equations.notes, "Rows with an empty cell were left out of the fit."))
    return equations, dump_moments(features, moments)


def _arrows(step: BatchStep, graph: Graph) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
    """One DAG that the PAG allows, and those of its arrows that the PAG leaves open. A <-> is a latent's."""
    names = sorted(graph.nodes)
    marks, precedes = marks_of(graph, names), step.problem.knowledge.constraints(names).precedes
    dag, sure = representative_arrows(marks, precedes), directed(marks)
    every, open_ = ([(names[a], names[b]) for a, b in np.argwhere(x).tolist()] for x in (dag, dag & ~sure))
    return every, open_
