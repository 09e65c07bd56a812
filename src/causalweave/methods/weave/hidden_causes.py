"""Step 4 when hidden causes are allowed: from the best DAG to a PAG, whose circles the expert may settle."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.graph.graph import Edge
from causalweave.graph.knowledge import Constraints
from causalweave.graph.marks import ARROW, TAIL, marked_edges
from causalweave.graph.orientation.pag import MarkProposal, orient_circles
from causalweave.graph.paths import reachable
from causalweave.methods.independence_tests import found_edges, record_tests
from causalweave.methods.intervention_marks import with_interventions
from causalweave.methods.problem import Problem
from causalweave.methods.weave.edges import DIGITS, Stages, best_guess
from causalweave.result.independence_tests import IndependenceTests
from causalweave.result.records import SHOWN
from causalweave.search.constraint.boss_fci import boss_fci
from causalweave.search.constraint.conditioning import IndependenceTester
from causalweave.search.score.posterior import Posterior

SETTLED = 0.7
"""An answer orients a circle if its probability of being right is at least this."""


@dataclass(frozen=True)
class ExpertClaims:
    """The expert's answers that counted. In `arrows`, [a, b] means a → b."""

    arrows: Bools
    hidden: Sequence[tuple[int, int, float]] = ()
    """Pairs said to share a hidden cause, each with the accuracy of answers as strong."""
    weighs_hidden: bool = True
    """False for an expert that only compares the two directions: it cannot rule out a hidden cause, or give a tail."""
    outrank_tests: bool = False
    """Whether its likely arrows override the tests, as they do when the table failed its checks."""


def describe_pag(
    problem: Problem,
    stages: Stages,
    searched: Constraints,
    claims: ExpertClaims,
    tester: IndependenceTester,
    constraints: Constraints,
) -> tuple[list[Edge], list[Edge], IndependenceTests]:
    """The PAG's edges without the expert, its edges with the expert, and the tests.

    `searched` holds the `constraints`, and also forbids the pairs about which the table holds no information. An edge
    keeps its probability among DAGs. It has no `direction`, which would assume that no cause is hidden.
    """
    names, ruled_out = problem.names, ~(searched.allowed | searched.allowed.T)
    unknown = ruled_out & (constraints.allowed | constraints.allowed.T | (stages.data.adjacency >= SHOWN))
    found, tested = boss_fci(best_guess(stages.with_knowledge, constraints), unknown, tester, constraints)
    found = with_interventions(problem, found, constraints, pag=True)
    sources = {(edge.a, edge.b, edge.mark): edge.source for edge in found_edges(names, found, constraints, pag=True)}

    def edges(marks: Ints, posterior: Posterior) -> list[Edge]:
        adjacency, listed = posterior.adjacency.round(DIGITS), []
        for a, b, mark in marked_edges(marks):
            source = None if mark == "o-o" else sources.get((names[a], names[b], mark), "expert")
            listed.append(Edge(names[a], names[b], mark, float(adjacency[a, b]), None, source))
        return sorted(listed, key=lambda edge: -round(edge.probability or 0, 2))

    before, final = edges(found.orientation.marks, stages.with_knowledge), stages.with_expert
    if final is not stages.with_knowledge:
        dag = best_guess(final, constraints)
        held = claims.arrows & dag & (final.direction >= SETTLED) & claims.outrank_tests
        found, tested = boss_fci(dag, unknown, tester, _holding(constraints, held, claims.weighs_hidden))
        found = with_interventions(problem, found, constraints, pag=True)
    weighed = sorted(_opinions(found.skeleton.adjacent, final, claims), key=lambda item: -round(item[0], 2))
    opinions = [opinion for chance, opinion in weighed if chance >= SETTLED]
    marks = orient_circles(
        found.orientation, found.triples, found.skeleton.separating_set, constraints.precedes, opinions
    )
    return before, edges(marks, final), record_tests(problem, found, tester, tested)


def _holding(constraints: Constraints, arrows: Bools, tails: bool) -> Constraints:
    """The constraints with these arrows' heads added as knowledge, and their tails too if `tails` is true."""
    precedes = reachable(constraints.precedes | arrows)
    return Constraints(constraints.allowed & ~precedes.T, constraints.required | (arrows & tails), precedes)


def _opinions(adjacent: Bools, posterior: Posterior, claims: ExpertClaims) -> Iterator[tuple[float, MarkProposal]]:
    """The marks that the expert proposes, each with its posterior probability of being right."""
    direction = posterior.direction
    for a, b in np.argwhere(claims.arrows & adjacent).tolist():
        yield direction[a, b], [(a, b, ARROW), (b, a, TAIL)] if claims.weighs_hidden else [(a, b, ARROW)]
    for a, b, accuracy in claims.hidden:
        if adjacent[a, b]:
            yield accuracy, [(a, b, ARROW), (b, a, ARROW)]
