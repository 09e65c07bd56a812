"""Step 4: what supports each link, which answers forced an arrow, and where the witnesses conflict."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from causalweave.arrays import Bools
from causalweave.graph.graph import Edge, Graph, Support
from causalweave.graph.knowledge import Constraints
from causalweave.methods.independence_tests import objections
from causalweave.methods.weave.data_posterior import DataPosterior
from causalweave.methods.weave.edges import DIGITS, Stages, compelled
from causalweave.methods.weave.expert_witness import ExpertContribution
from causalweave.result.records import DOUBTFUL, SHOWN, Association
from causalweave.search.score.posterior import Posterior

_MOST_FORCING = 3
"""At most this many answers are named as forcing one arrow."""
_SURE = 0.9


def with_support(
    edges: Sequence[Edge], names: list[str], data: DataPosterior, expert: ExpertContribution
) -> list[Edge]:
    """The edges with their `support`, which is None for a doubtful edge that no witness points to."""
    index, required, linked = {name: at for at, name in enumerate(names)}, data.constraints.required, data.linked
    hinted = linked | (data.exact.posterior.adjacency >= DOUBTFUL)

    def support(edge: Edge) -> Support | None:
        a, b = index[edge.a], index[edge.b]
        if required[a, b] or required[b, a]:
            return "knowledge"
        if expert.affirmed[a, b]:
            return "both" if linked[a, b] else "expert"
        if hinted[a, b]:
            return "data"
        return "expert" if (edge.probability or 0) >= SHOWN else None

    return [replace(edge, support=support(edge)) for edge in edges]


def associations(
    graph: Graph, names: list[str], data: DataPosterior, expert: ExpertContribution
) -> tuple[Association, ...]:
    """The pairs that the data links and the expert denies, where the graph has no edge; likeliest first."""
    adjacency = expert.posterior.adjacency.round(DIGITS)
    pairs = np.argwhere(np.triu(data.linked & expert.denied)).tolist()
    found = [Association(names[a], names[b], float(adjacency[a, b])) for a, b in pairs]
    return tuple(sorted((x for x in found if not graph.edge(x.a, x.b)), key=lambda x: -round(x.probability, 2)))


def with_forcing_answers(
    edges: Sequence[Edge], names: list[str], unaided: Posterior, expert: ExpertContribution
) -> list[Edge]:
    """Fill in `follows_from` for each arrow that is credited to the expert but that it did not give.

    To first order, an answer moves an arrow's probability by their covariance over the graphs drawn without the expert.
    """
    index, weights = {name: at for at, name in enumerate(names)}, expert.log_weights
    derived = [x for x in edges if x.source == "expert" and not expert.claims.arrows[index[x.a], index[x.b]]]
    if not derived:
        return list(edges)
    first, second = np.nonzero(np.triu((weights != 0) | (weights.T != 0)))
    tails, heads = np.array([(index[x.a], index[x.b]) for x in derived]).T
    said, leans = [], []
    for dag in unaided.dags():
        said.append(weights[first, second] * dag[first, second] + weights[second, first] * dag[second, first])
        leans.append(1.0 * dag[tails, heads] - dag[heads, tails])
    pulls = (np.array(leans) - np.mean(leans, axis=0)).T @ np.array(said) / len(said)
    final, forcing = expert.posterior.arrow, {}
    in_force = weights[first, second] * final[first, second] + weights[second, first] * final[second, first]
    for edge, a, b, pull in zip(derived, tails, heads, pulls, strict=True):
        shared = np.isin(first, (a, b)).astype(np.int64) + np.isin(second, (a, b))
        # Where the data alone never draws the arrow, the answers on neighbouring edges decide.
        pull = np.where(shared == 2, -np.inf, pull + 1e-3 * shared * in_force.clip(0))
        best = [at for at in np.argsort(-pull, kind="stable")[:_MOST_FORCING] if pull[at] > max(pull.max(), 0) / 2]
        forcing[edge] = tuple((names[first[at]], names[second[at]]) for at in best)
    return [_forced(edge, forcing[edge]) if edge in forcing else edge for edge in edges]


def _forced(edge: Edge, answers: tuple[tuple[str, str], ...]) -> Edge:
    """The edge with the answers that forced it. If none did, the prior over graphs oriented it."""
    return replace(edge, follows_from=answers) if answers else replace(edge, source="prior")


def knowledge_conflicts(
    names: list[str], stages: Stages, exact: Posterior, constraints: Constraints, explained: Bools
) -> list[str]:
    """Warnings on the constraints that the data alone would clearly break, but for the `explained` pairs.

    `exact` is the posterior before recalibration, since recalibration leaves every unseen link some probability.
    """
    free, held = stages.data, stages.with_knowledge
    unseen = constraints.required & (exact.adjacency < 1 - _SURE)
    against = ~constraints.allowed & compelled(free) & (free.arrow >= _SURE) & ~explained
    dropped = (free.adjacency >= _SURE) & (held.adjacency == 0) & ~(constraints.allowed & constraints.allowed.T)
    apart = np.argwhere(np.triu(dropped & ~(against | against.T | explained), 1)).tolist()
    return list(objections(names, np.argwhere(unseen).tolist(), np.argwhere(against).tolist(), apart))
