"""Line 2 of Alg. 1: FCI on one batch, under the background knowledge B that the promoted answers form."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.errors import listing
from causalweave.expert.questions.edge_type import EdgeType
from causalweave.graph.graph import Edge, Source
from causalweave.graph.knowledge import Constraints
from causalweave.graph.marks import ARROW, CIRCLE, NONE, TAIL, directed, marked_edges
from causalweave.graph.orientation.pag import orient_pag
from causalweave.graph.paths import has_cycle, reachable
from causalweave.methods.constraint_based import ConstraintSearch
from causalweave.methods.independence_tests import found_edges
from causalweave.search.constraint.fci import fci
from causalweave.search.constraint.pc import SearchOutcome

_ENDS = {"-": TAIL, "<": ARROW, ">": ARROW, "o": CIRCLE}


@dataclass
class BackgroundKnowledge:
    """The promoted answers, kept consistent with each other and with the user's knowledge."""

    user: Constraints
    marks: Ints = field(init=False)
    """The marks of the promoted edges."""
    non_adjacent: Bools = field(init=False)
    """The pairs for which "no edge" was promoted."""

    def __post_init__(self) -> None:
        self.marks, self.non_adjacent = np.zeros(self.user.allowed.shape, np.int8), np.zeros_like(self.user.allowed)

    def promote(self, a: int, b: int, kind: EdgeType) -> bool:
        """Add the edge, or return False if it contradicts the user or closes a directed or almost directed cycle."""
        if self.user.required[a, b] or self.user.required[b, a]:
            return False
        if kind == "none":
            self.non_adjacent[a, b] = self.non_adjacent[b, a] = True
            return True
        marks = self.marks.copy()
        marks[b, a], marks[a, b] = _ENDS[kind[0]], _ENDS[kind[-1]]
        arrows = directed(marks) | self.user.required
        if (
            not (self.user.allowed[a, b] or self.user.allowed[b, a])
            or (arrows & ~self.user.allowed).any()
            or has_cycle(arrows | self.user.precedes)
            or (reachable(arrows) & (marks.T == ARROW)).any()
        ):
            return False
        self.marks = marks
        return True

    def constraints(self) -> Constraints:
        """The user's constraints with the promoted ones. An arrowhead at b says only that b does not cause a."""
        required = self.user.required | directed(self.marks)
        precedes = reachable(self.user.precedes | required)
        return Constraints(
            self.user.allowed & ~(precedes.T | (self.marks.T == ARROW) | self.non_adjacent), required, precedes
        )

    @property
    def joined(self) -> Bools:
        return self.marks != NONE


@dataclass(frozen=True)
class BatchPag:
    """A PAG over all of the study's variables. Those that are constant in the batch have only promoted edges."""

    marks: Ints
    log_p: Floats
    """The log p-value of the test that separated each pair, or came nearest."""
    edges: list[Edge]
    found: SearchOutcome
    warnings: list[str]


def structure_under(
    background: BackgroundKnowledge, unaided: ConstraintSearch, names: list[str], barred: Bools, rule: str
) -> BatchPag:
    """The batch's PAG under the background knowledge. `unaided` is FCI's under the user's knowledge only."""
    among = np.ix_(*[[names.index(name) for name in unaided.names]] * 2)
    user, known = (
        Constraints(*(x[among] for x in vars(c).values())) for c in (background.user, background.constraints())
    )
    found = unaided.found
    if background.joined.any() or background.non_adjacent.any():
        found = fci(unaided.tester, known, rule, barred, background.joined[among])
    marks, log_p = background.marks.copy(), np.zeros(background.marks.shape)
    marks[among] = found.orientation.marks
    log_p[among] = np.triu(found.skeleton.log_p, 1) + np.triu(found.skeleton.log_p, 1).T
    marks[_undirected(background.marks, marks)] = TAIL
    sources = {(edge.a, edge.b, edge.mark): edge.source for edge in _without_the_model(unaided.names, found, user)}
    sources |= {(edge.a, edge.b, edge.mark): edge.source for edge in unaided.edges}
    edges = []
    for a, b, mark in marked_edges(marks):
        source: Source | None = None if mark == "o-o" else sources.get((names[a], names[b], mark), "expert")
        edges.append(Edge(names[a], names[b], mark, source=source))
    return BatchPag(marks, log_p, edges, found, list(_overruled_warnings(unaided, names, background)))


def _undirected(promoted: Ints, marks: Ints) -> Bools:
    """A promoted --- holds where no arrowhead meets either end."""
    headed, tails, circles = (marks == ARROW).any(axis=0), promoted == TAIL, marks == CIRCLE
    return tails & tails.T & circles & circles.T & ~(headed | headed[:, None])


def _without_the_model(names: list[str], found: SearchOutcome, user: Constraints) -> list[Edge]:
    """The edges that need no answer from the model: the same skeleton, oriented by the tests and the user alone."""
    skeleton = found.skeleton
    oriented = orient_pag(skeleton.adjacent, found.triples, skeleton.separating_set, user)
    kept = skeleton.separated & ~(user.required | user.required.T)
    edges = found_edges(names, replace(found, orientation=oriented), user, True)
    return [edge for edge in edges if not kept[names.index(edge.a), names.index(edge.b)]]


def _overruled_warnings(unaided: ConstraintSearch, names: list[str], background: BackgroundKnowledge) -> Iterator[str]:
    dropped = [edge for edge in unaided.edges if background.non_adjacent[names.index(edge.a), names.index(edge.b)]]
    if dropped:
        pairs = listing((f"{edge.a} and {edge.b}" for edge in dropped), most=6)
        yield f"This batch links {pairs}, but the model's answer of no edge was promoted and followed."
