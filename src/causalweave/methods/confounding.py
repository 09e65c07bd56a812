"""What the knowledge's `confounded` pairs change in a graph that a search found.

During the search an edge may stand in for the hidden cause, so that the association does not spill onto other pairs.
Afterwards that edge becomes <->, unless something other than the association speaks for an arrow.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.errors import listing
from causalweave.formatting import first_few
from causalweave.graph.draws import Draws
from causalweave.graph.graph import Edge, Graph, by_pair
from causalweave.graph.marks import ARROW, NONE, bidirected, directed, marks_of, matrix_of, pairs_in, possible_arrows
from causalweave.graph.orientation.extension import extend_to_dag, representative_arrows
from causalweave.graph.paths import add_unless_cyclic, reachable_from, reachable_or_same
from causalweave.methods.copies import bar_copies
from causalweave.methods.independence_tests import open_tester
from causalweave.methods.problem import Problem
from causalweave.notices import Notice
from causalweave.progress import silent
from causalweave.result.result import Result
from causalweave.stats.scores.curved import Curved

_MOST_NAMED = 8
_ALPHA_OF_A_SCORE = 0.01
"""weave's score draws no edge on weaker evidence than this, so no weaker evidence keeps one."""
_Dependence = Callable[[int, int, Bools], bool | None]
"""Whether two variables are dependent given those in a mask. None if the rows cannot tell."""


def explained_by_confounding(problem: Problem, arrows: Bools) -> Bools:
    """The pairs that a declared hidden cause can make look linked: a cause of x and y too, if x <-> y. Symmetric."""
    confounded = problem.knowledge.shares_a_cause(problem.names)
    if not confounded.any():
        return confounded
    district = reachable_or_same(confounded) & ~np.eye(len(arrows), dtype=np.bool_)
    explained = district | (arrows.astype(np.float32) @ district > 0)
    return explained | explained.T


def with_confounding(problem: Problem, result: Result, curved: Curved | None = None) -> Result:
    """The result with each declared pair drawn as <->, and without the edges that only made up for one."""
    if not problem.knowledge.confounded:
        return result
    dependent = _dependence(problem, curved)
    graph, dag = _redrawn(problem, result.graph, result.dag, dependent)
    same = result.data_only == result.graph
    data_only = graph if same else _redrawn(problem, result.data_only, None, dependent, result.dag is None)[0]
    hidden = set(by_pair(edge for edge in graph.edges if edge.mark == "<->"))
    hidden &= set(map(frozenset, problem.knowledge.confounded))
    unchanged = {x for x in result.edges if frozenset((x.a, x.b)) not in hidden} <= set(graph.edges)
    draws = result.draws if unchanged else None
    return replace(
        result,
        graph=graph,
        dag=None if result.dag is None else dag,
        data_only=data_only,
        draws=draws and Draws(draws.count, tuple(x for x in draws.arrows if frozenset(x[:2]) not in hidden)),
        doubtful=tuple(x for x in result.doubtful if frozenset((x.a, x.b)) not in hidden),
        associations=tuple(x for x in result.associations if frozenset((x.a, x.b)) not in hidden),
        disagreements=tuple(x for x in result.disagreements if frozenset((x.a, x.b)) not in hidden),
        warnings=(*result.warnings, *confounding_warnings(problem, graph)),
    )


def pag_with_confounding(problem: Problem, graph: Graph) -> Graph:
    """As `with_confounding`, for a method that goes on working with its PAG."""
    return _redrawn(problem, graph, None, _dependence(problem, None))[0] if problem.knowledge.confounded else graph


def confounding_warnings(problem: Problem, graph: Graph) -> Iterator[Notice]:
    """What the data can no longer decide, given the declared hidden causes."""
    if not problem.knowledge.confounded:
        return
    names = sorted(graph.nodes)
    marks, known = marks_of(graph, names), problem.knowledge.constraints(names)
    confounded, possible = problem.knowledge.shares_a_cause(names), possible_arrows(marks)
    undecided = pairs_in(confounded & bidirected(marks) & (known.allowed | known.allowed.T))
    if pairs := [f"{names[a]!r} and {names[b]!r}" for a, b in undecided]:
        yield Notice(
            f"By your knowledge these share a hidden cause, so their association is no evidence of an arrow: "
            f"{first_few(pairs, _MOST_NAMED, '; ')}. One may cause the other as well. "
            "If you know, add it to required or forbidden.",
            "confounded",
        )
    # No set separates a from y where a → x <-> y and x may lead to y: that is an inducing path.
    induced = (
        possible.astype(np.float32) @ (confounded & (reachable_or_same(possible) | known.allowed & ~possible.T)) > 0
    )
    doubted = np.argwhere(induced & possible & ~known.required & ~confounded)
    if edges := list(dict.fromkeys(str(graph.edge(names[a], names[b])) for a, b in doubted)):
        yield Notice(
            f"A hidden cause in your knowledge could give these links with no direct effect: {listing(edges)}. "
            "The data cannot tell. If you know that there is none, as for an instrument, forbid the edge.",
            "confounded",
        )


def _dependence(problem: Problem, curved: Curved | None) -> _Dependence:
    copies, options = bar_copies(problem.statistics), replace(problem.options, test="auto")
    test = copies.guarded(open_tester(copies.testable, options, silent, curved, problem.dependence)[0].test)
    alpha = _ALPHA_OF_A_SCORE if problem.traits.gives_probabilities and not options.hidden else options.alpha

    def dependent(a: int, b: int, given: Bools) -> bool | None:
        log_p = test.log_p(np.array([[a, b, *np.flatnonzero(given)]], np.int16))[0]
        return None if log_p > 0 else bool(log_p <= math.log(alpha))

    return dependent


@dataclass
class _Revision:
    """The changes to one graph. In each matrix, [a, b] stands for the arrow a → b."""

    marks: Ints
    guess: Bools
    """One DAG that the marks allow. It loses each arrow that is dropped."""
    vouched: Bools
    """The arrows that the user or the language model gave."""
    allowed: Bools
    dependent: _Dependence
    wanted: Bools
    """The arrows that an arrowhead from a hidden cause calls for."""

    def unshield(self, end: int, other: int) -> None:
        """Drop each edge c → other that only makes up for the collider c → end <-> other, however the guess runs."""
        for c in np.flatnonzero(self.guess[:, other] & ~self.vouched[:, other] & (self.marks[:, end] != NONE)).tolist():
            given = self.guess[:, other] & ~reachable_from(self.guess, [end])
            given[c] = False
            if self.marks[end, c] != ARROW and self.allowed[c, end] and self.dependent(c, other, given) is False:
                self.guess[c, other], self.wanted[c, end] = False, True
                self.marks[c, other] = self.marks[other, c] = NONE

    def settle(self, x: int, y: int) -> None:
        """Drop the stand-in x → y, unless a cause of x reaches y and has no other way there."""
        self.guess[x, y] = False
        indirect = bool(reachable_from(self.guess, [x])[y])
        passes_through = self._test_neighbours(x, y, prune=not indirect)
        self._test_neighbours(y, x, prune=False)
        self.guess[x, y] = passes_through and not indirect and self.allowed[x, y]

    def _test_neighbours(self, end: int, other: int, prune: bool) -> bool:
        """If c → end <-> other, c is independent of `other` given that one's parents. Returns whether some c is not."""
        found, later = False, reachable_from(self.guess, [other])
        for c in np.flatnonzero(possible_arrows(self.marks)[:, end] & ~later).tolist():
            given = self.guess[:, other].copy()
            given[c] = False
            dependent = self.dependent(c, other, given)
            if dependent is False and prune and self.guess[c, other] and not self.vouched[c, other]:
                self.guess[c, other], self.wanted[c, end] = False, True
                self.marks[c, other] = self.marks[other, c] = NONE
            elif dependent and self.marks[c, other] == NONE:
                found |= bool(self.marks[c, end] == ARROW)
                self.wanted[end, c] = self.allowed[c, other] or self.allowed[other, c]
        return found


def _redrawn(
    problem: Problem, graph: Graph, dag: tuple[tuple[str, str], ...] | None, dependent: _Dependence, pag: bool = True
) -> tuple[Graph, tuple[tuple[str, str], ...]]:
    """The graph and its best guess. Without a `dag`, `pag` says what its marks mean."""
    names, known = problem.names, problem.knowledge.constraints(problem.names)
    at = {name: position for position, name in enumerate(names)}
    searched = [edge for edge in graph.edges if {edge.a, edge.b} <= at.keys()]
    marks, precedes = marks_of(Graph(graph.nodes, tuple(searched)), names), problem.constraints.precedes
    guess = representative_arrows(marks, precedes) if dag is None else matrix_of(dag, names)
    vouched = known.required | known.allowed & matrix_of(((x.a, x.b) for x in searched if _asserted(x)), names)
    revision = _Revision(marks, guess, vouched, known.allowed, dependent, np.zeros_like(guess))
    confounded = problem.knowledge.shares_a_cause(names)
    for end, other in np.argwhere(confounded & (guess | guess.T) & ~(vouched | vouched.T)).tolist():
        revision.unshield(end, other)
    for x, y in np.argwhere(confounded & guess & ~vouched).tolist():
        revision.settle(x, y)
    hidden = confounded & ~(guess | guess.T)
    marks[hidden] = NONE
    arrows, turned = directed(marks), np.zeros_like(guess)
    if not (pag and dag is None):
        wanted = np.argwhere(revision.wanted & known.allowed & (marks != NONE))
        if (turned := add_unless_cyclic(arrows, wanted.tolist(), precedes) & ~arrows).any():
            guess = extend_to_dag(marks != NONE, arrows | turned, precedes)
    sure = 1.0 if problem.traits.gives_probabilities else None

    def revised(edge: Edge) -> Edge:
        a, b = at[edge.a], at[edge.b]
        if edge.mark == "---" and guess[b, a]:
            a, b, edge = b, a, replace(edge, a=edge.b, b=edge.a, direction=edge.direction and 1 - edge.direction)
        if turned[a, b]:
            return replace(edge, mark="-->", direction=sure, source="knowledge")
        return replace(edge, support="expert") if confounded[a, b] and edge.support == "both" else edge

    edges = [revised(edge) for edge in searched if marks[at[edge.a], at[edge.b]] != NONE]
    edges += [edge for edge in graph.edges if not {edge.a, edge.b} <= at.keys()]
    best_guess = tuple((edge.a, edge.b) for edge in edges)
    first, drawn = 1 if problem.traits.has_rounds else None, by_pair(edges)
    for a, b in map(sorted, problem.knowledge.confounded):
        if {a, b} <= set(graph.nodes) and frozenset((a, b)) not in drawn:
            edges.append(Edge(a, b, "<->", sure, None, "knowledge", first, "knowledge"))
    return Graph(graph.nodes, tuple(edges)), best_guess


def _asserted(edge: Edge) -> bool:
    """Whether the language model gave this arrow. Only weave has filled in `support` by now."""
    return edge.mark == "-->" and (edge.support in ("both", "expert") if edge.support else edge.source == "expert")
