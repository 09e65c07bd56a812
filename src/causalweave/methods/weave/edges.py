"""Step 4: from edge probabilities to a graph, with what oriented each edge."""

from dataclasses import dataclass

import numpy as np

from causalweave.arrays import Bools
from causalweave.graph.draws import Draws
from causalweave.graph.graph import Edge, Source
from causalweave.graph.knowledge import Constraints
from causalweave.graph.paths import add_unless_cyclic
from causalweave.result.records import DIRECTED, DOUBTFUL, SHOWN
from causalweave.search.score.posterior import Marginals, Posterior

_TOSS_UP = 0.05
"""A `direction` this near 0.5 is within the sampler's noise."""
DIGITS = 3
_THINNING = 2


def directed(posterior: Marginals) -> Bools:
    return posterior.direction.round(DIGITS) >= DIRECTED


def compelled(posterior: Marginals) -> Bools:
    """Arrows that, more often than not where there is an edge, every equivalent graph shares."""
    return directed(posterior) & (posterior.compelled > 0.5 * posterior.adjacency)


def oriented_by_data(posterior: Marginals) -> Bools:
    return compelled(posterior) & (posterior.adjacency >= SHOWN)


def best_guess(posterior: Posterior, constraints: Constraints) -> Bools:
    """A DAG on the likely edges. The surest go in first, each in its likelier direction unless that closes a cycle.

    An edge with no clear direction runs from the end with more neighbours, so that neither the names nor the sampler's
    noise decide it.
    """
    likely = posterior.adjacency.round(DIGITS) >= SHOWN
    better_connected = np.sign(np.subtract.outer(likely.sum(axis=0), likely.sum(axis=0)))
    arrow = (posterior.arrow + _TOSS_UP * posterior.adjacency * better_connected).round(6)
    candidates = np.argwhere(likely & constraints.allowed)
    surest_first = candidates[np.argsort(-arrow[tuple(candidates.T)], kind="stable")]
    return add_unless_cyclic(constraints.required, surest_first, constraints.precedes)


def kept_draws(posterior: Posterior, names: list[str], imposed: list[tuple[str, str]]) -> Draws:
    """A thinned sample of the posterior, for the result to keep."""
    return Draws.of(map(posterior.families.arrows, posterior.graphs[::_THINNING]), names, imposed)


@dataclass(frozen=True)
class Stages:
    """The posterior from the data alone, then with the user's knowledge, then with the expert's answers too."""

    data: Posterior
    with_knowledge: Posterior
    with_expert: Posterior


def describe_edges(
    names: list[str], stages: Stages, constraints: Constraints, endorsed: Bools
) -> tuple[list[Edge], list[Edge]]:
    """The graph's edges, each written the way that the best guess runs, and the doubtful ones; surest first."""
    final = stages.with_expert
    dag, arrows = best_guess(final, constraints), directed(final)
    adjacency, direction = final.adjacency.round(DIGITS), final.direction.round(DIGITS)
    source = _source_of_each_arrow(stages, constraints, endorsed)

    def edges(pairs: Bools) -> list[Edge]:
        listed = [
            Edge(
                names[a],
                names[b],
                "-->" if arrows[a, b] else "---",
                float(adjacency[a, b]),
                float(direction[a, b]),
                source[a, b] if arrows[a, b] else None,
            )
            for a, b in np.argwhere(pairs)
        ]
        return sorted(listed, key=lambda edge: -round(edge.probability or 0, 2))

    likelier = np.triu(direction >= 0.5, 1) | np.triu(direction < 0.5, 1).T
    return edges(dag), edges(likelier & ~(dag | dag.T) & (adjacency >= DOUBTFUL))


def _source_of_each_arrow(stages: Stages, constraints: Constraints, endorsed: Bools) -> np.ndarray:
    """The source that a → b would have as an arrow, at [a, b]. `endorsed` marks the expert's arrows that counted."""
    unaided = directed(stages.with_knowledge)
    rules: list[tuple[Source, Bools]] = [
        ("knowledge", ~constraints.allowed.T),
        ("data", compelled(stages.data)),
        (
            "knowledge",
            unaided & ~directed(stages.data) & (stages.with_knowledge.direction > stages.data.direction + 0.1),
        ),
        ("expert", endorsed | ~unaided),
    ]
    return np.select([holds for _, holds in rules], [np.array(name, object) for name, _ in rules], "prior")
