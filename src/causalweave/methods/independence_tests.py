"""From the user's options to a test, and from what a search by tests found to edges, a record and warnings."""

from collections.abc import Iterator, Sequence

import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.errors import listing
from causalweave.formatting import first_few
from causalweave.graph.graph import Edge, Source
from causalweave.graph.knowledge import Constraints
from causalweave.graph.marks import ARROW, directed, marked_edges
from causalweave.methods.problem import Problem
from causalweave.options import Options
from causalweave.progress import Progress
from causalweave.result.independence_tests import IndependenceTests, PairTests
from causalweave.search.constraint.conditioning import IndependenceTester
from causalweave.search.constraint.fci import POSSIBLE_D_SEP_DEPTH
from causalweave.search.constraint.pc import SearchOutcome
from causalweave.stats.dependent_rows import RowDependence
from causalweave.stats.independence.choice import choose_test
from causalweave.stats.independence.discounted import DiscountedTest
from causalweave.stats.protocols import Statistics
from causalweave.stats.scores.curved import Curved
from causalweave.stats.units.statistics import UnitStatistics

_Pairs = Sequence[Sequence[int]]
_MOST_OBJECTIONS = 8


def open_tester(
    statistics: Statistics,
    options: Options,
    progress: Progress,
    curved: Curved | None = None,
    dependence: RowDependence | None = None,
) -> tuple[IndependenceTester, Sequence[str]]:
    """The test that the options ask for, and the columns that it replaces by their ranks because they are skewed."""
    test, name, skewed = choose_test(statistics, options.test, curved)
    if dependence:
        test = DiscountedTest(test, statistics, dependence.among(statistics.columns))
    limits = options.alpha, options.depth, options.max_tests
    held_fixed = statistics.unit_level if isinstance(statistics, UnitStatistics) else None
    return IndependenceTester(test, *limits, progress, name, statistics.makes_passes, held_fixed), skewed


def found_edges(names: list[str], found: SearchOutcome, constraints: Constraints, pag: bool) -> Iterator[Edge]:
    """Each edge, with what oriented it."""
    marks = found.orientation.marks
    known = (marks != found.unaided) | ((marks == ARROW) & ~constraints.allowed.T)
    for a, b, mark in marked_edges(marks):
        source: Source = "knowledge" if known[a, b] or known[b, a] else "data"
        yield Edge(names[a], names[b], mark, source=None if mark == ("o-o" if pag else "---") else source)


def record_tests(
    problem: Problem, found: SearchOutcome, tester: IndependenceTester, listed: Bools
) -> IndependenceTests:
    """The record of a search's tests that a result keeps, for the pairs that `listed` marks."""
    names, skeleton, rows = problem.names, found.skeleton, problem.statistics.usable_rows

    def named(rows: Ints) -> tuple[tuple[str, ...], ...]:
        return tuple(tuple(names[variable] for variable in row) for row in rows.tolist())

    return IndependenceTests(
        test=tester.name,
        alpha=tester.alpha,
        count=skeleton.tests,
        limits_hit=tuple(skeleton.limits),
        conflicts=named(np.argwhere(np.triu(found.orientation.conflicts))),
        ambiguous=named(found.triples.ambiguous),
        pairs=PairTests(names, listed, skeleton.separated, skeleton.log_p, skeleton.given, rows),
    )


def search_warnings(separations: IndependenceTests, tester: IndependenceTester) -> Iterator[str]:
    """The limits that were hit, and the edges on which the tests conflict."""
    for limit, setting, flag in (
        ("depth", f"{POSSIBLE_D_SEP_DEPTH if tester.depth is None else tester.depth} given variables", "--depth"),
        ("tests", f"{tester.most_tests:,} tests of a pair for each size of set", "--max-tests"),
    ):
        if any(hit == limit for hit, _ in separations.limits_hit):
            yield (
                f"The search stopped at its limit of {setting}, so the graph may hold "
                f"edges or directions that further tests would change. {flag} raises the limit."
            )
    if separations.conflicts:
        pairs = listing((f"{a} and {b}" for a, b in separations.conflicts), most=6)
        yield (
            f"The tests contradict each other on these edges, so one end or both were left open: {pairs}. "
            "If you know their directions, give them with --knowledge."
        )


def knowledge_warnings(
    names: list[str], found: SearchOutcome, constraints: Constraints, explained: Bools
) -> Iterator[str]:
    """Warnings on the constraints that the tests, left to themselves, would break, but for the `explained` pairs."""
    unsupported = constraints.required & found.skeleton.separated
    against = directed(found.unaided) & ~constraints.allowed | (found.unaided == ARROW) & constraints.required.T
    unseen, against = (np.argwhere(arrows).tolist() for arrows in (unsupported, against & ~unsupported.T & ~explained))
    return objections(names, unseen, against, [(a, b) for a, b in found.dropped if not explained[a, b]])


def objections(names: list[str], unseen: _Pairs, against: _Pairs, apart: _Pairs) -> Iterator[str]:
    """One warning each for the required edges that the data does not show, and the arrows and links that it does."""

    def named(pairs: _Pairs, joint: str) -> str:
        return first_few([f"{names[a]!r} {joint} {names[b]!r}" for a, b in pairs], _MOST_OBJECTIONS, "; ")

    followed = "The knowledge was followed; change it if you are not sure of it."
    if len(unseen):
        yield f"The data shows no sign of the required edge{'s' * (len(unseen) > 1)} {named(unseen, '->')}. {followed}"
    if len(against):
        yield f"The data points to {named(against, '->')}, which the knowledge rules out. {followed}"
    if len(apart):
        yield f"The data links {named(apart, 'and')}, which the knowledge keeps apart. {followed}"
