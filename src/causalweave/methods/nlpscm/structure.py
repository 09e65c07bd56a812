"""Line 2 of Alg. 1: FCI on one batch, under the background knowledge."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.errors import listing
from causalweave.graph.ancestral import orient_pag
from causalweave.graph.graph import Edge, Source
from causalweave.graph.knowledge import Constraints
from causalweave.graph.marks import ARROW, CIRCLE, TAIL, written
from causalweave.methods.by_tests import Search
from causalweave.methods.findings import found_edges
from causalweave.methods.nlpscm.background import Background
from causalweave.search.fci import fci
from causalweave.search.pc import Findings


@dataclass(frozen=True)
class Structure:
    """Over all of the study's variables. Those that do not vary in the batch have only their promoted edges."""

    marks: Ints
    log_p: Floats
    """Of the test that separated each pair, or came nearest."""
    edges: list[Edge]
    found: Findings
    warnings: list[str]


def structure_under(background: Background, alone: Search, names: list[str], barred: Bools, rule: str) -> Structure:
    """`alone` is FCI on the batch under the user's knowledge only."""
    among = np.ix_(*[[names.index(name) for name in alone.names]] * 2)
    user, known = (
        Constraints(*(x[among] for x in vars(c).values())) for c in (background.user, background.constraints())
    )
    found = alone.found
    if background.joined.any() or background.apart.any():
        found = fci(alone.tester, known, rule, barred, background.joined[among])
    marks, log_p = background.marks.copy(), np.zeros(background.marks.shape)
    marks[among] = found.orientation.marks
    log_p[among] = np.triu(found.skeleton.log_p, 1) + np.triu(found.skeleton.log_p, 1).T
    marks[_undirected(background.marks, marks)] = TAIL
    sources = {(edge.a, edge.b, edge.mark): edge.source for edge in _without_the_model(alone.names, found, user)}
    sources |= {(edge.a, edge.b, edge.mark): edge.source for edge in alone.edges}
    edges = []
    for a, b, mark in written(marks):
        source: Source | None = None if mark == "o-o" else sources.get((names[a], names[b], mark), "expert")
        edges.append(Edge(names[a], names[b], mark, source=source))
    return Structure(marks, log_p, edges, found, list(_overruled(alone, names, background)))


def _undirected(promoted: Ints, marks: Ints) -> Bools:
    """A promoted --- holds where no arrowhead meets either end."""
    headed, tails, circles = (marks == ARROW).any(axis=0), promoted == TAIL, marks == CIRCLE
    return tails & tails.T & circles & circles.T & ~(headed | headed[:, None])


def _without_the_model(names: list[str], found: Findings, user: Constraints) -> Iterator[Edge]:
    """The edges that the user requires or the tests support, as these orient the same skeleton."""
    skeleton = found.skeleton
    oriented = orient_pag(skeleton.adjacent, found.triples, skeleton.separating_set, user)
    kept = skeleton.separated & ~(user.required | user.required.T)
    for edge in found_edges(
        names, Findings(skeleton, found.triples, oriented, found.unaided, found.dropped), user, True
    ):
        if not kept[names.index(edge.a), names.index(edge.b)]:
            yield edge


def _overruled(alone: Search, names: list[str], background: Background) -> Iterator[str]:
    dropped = [edge for edge in alone.edges if background.apart[names.index(edge.a), names.index(edge.b)]]
    if dropped:
        pairs = listing((f"{edge.a} and {edge.b}" for edge in dropped), most=6)
        yield f"This batch links {pairs}, but the model's answer of no edge was promoted and followed."
