"""From the user's options to a test, and from what a search by tests found to edges, a record and warnings."""

from collections.abc import Iterator, Sequence

import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.errors import listing
from causalweave.graph.graph import Edge, Source
from causalweave.graph.knowledge import Constraints
from causalweave.graph.marks import ARROW, directed, written
from causalweave.methods.problem import Problem
from causalweave.methods.separations import PairTests, Separations
from causalweave.options import Options
from causalweave.progress import Progress
from causalweave.search.conditioning import Tester
from causalweave.search.fci import DISTANT_DEPTH
from causalweave.search.pc import Findings
from causalweave.stats.chunked.summaries import Summaries
from causalweave.stats.independence import choose_test
from causalweave.stats.overlap import Overlap, RowsShared
from causalweave.table.table import Column


def open_tester(columns: Sequence[Column], options: Options, progress: Progress) -> tuple[Tester, list[str]]:
    """The test that the options ask for, and the columns that it ranks for being skewed."""
    test, name, skewed = (
        columns.test(options.test) if isinstance(columns, Summaries) else choose_test(columns, options.test)
    )
    together = isinstance(columns, Summaries)
    return Tester(test, options.alpha, options.depth, options.max_tests, progress, name, together), skewed


def found_edges(names: list[str], found: Findings, constraints: Constraints, pag: bool) -> Iterator[Edge]:
    """Each edge, with what oriented it."""
    marks = found.orientation.marks
    known = (marks != found.unaided) | ((marks == ARROW) & ~constraints.allowed.T)
    for a, b, mark in written(marks):
        source: Source = "knowledge" if known[a, b] or known[b, a] else "data"
        yield Edge(names[a], names[b], mark, source=None if mark == ("o-o" if pag else "---") else source)


def record(
    problem: Problem, found: Findings, tester: Tester, listed: Bools, rows: RowsShared | None = None
) -> Separations:
    """`listed` marks the pairs whose tests to keep. `rows` is for tests that did not run on the problem's own."""
    names, skeleton = problem.names, found.skeleton
    rows = rows or Overlap.of(problem.columns)._replace(rows=problem.table.rows)

    def named(rows: Ints) -> tuple[tuple[str, ...], ...]:
        return tuple(tuple(names[variable] for variable in row) for row in rows.tolist())

    return Separations(
        test=tester.name,
        alpha=tester.alpha,
        count=skeleton.tests,
        limits_hit=tuple(skeleton.limits),
        conflicts=named(np.argwhere(np.triu(found.orientation.conflicts))),
        ambiguous=named(found.triples.ambiguous),
        pairs=PairTests(names, listed, skeleton.separated, skeleton.log_p, skeleton.given, rows),
    )


def cautions(separations: Separations, tester: Tester) -> Iterator[str]:
    """The limits that were hit, and the edges on which the tests conflict."""
    for limit, setting, flag in (
        ("depth", f"{DISTANT_DEPTH if tester.depth is None else tester.depth} given variables", "--depth"),
        ("tests", f"{tester.most_tests:,} tests of a pair for each size of set", "--max-tests"),
    ):
        if phases := [phase for hit, phase in separations.limits_hit if hit == limit]:
            yield (
                f"The search stopped at its limit of {setting} (in: {', '.join(phases)}), so the graph may hold "
                f"edges or marks that further tests would change. {flag} raises the limit."
            )
    if separations.conflicts:
        pairs = listing((f"{a} and {b}" for a, b in separations.conflicts), most=6)
        yield f"The tests contradict each other on these edges, so one mark or both were left open: {pairs}."


def objections(names: list[str], found: Findings, constraints: Constraints) -> Iterator[str]:
    """Warnings on the constraints that the tests, left to themselves, would break."""
    unsupported = constraints.required & found.skeleton.separated
    for a, b in np.argwhere(unsupported):
        yield f"The data shows no sign of the required edge {names[a]!r} -> {names[b]!r}. It was kept."
    against = directed(found.unaided) & ~constraints.allowed | (found.unaided == ARROW) & constraints.required.T
    if arrows := [f"{names[a]} -> {names[b]}" for a, b in np.argwhere(against & ~unsupported.T)]:
        yield f"The knowledge was followed, though the data points to {listing(arrows, most=20)}."
    if pairs := [f"{names[a]} and {names[b]}" for a, b in found.dropped]:
        yield f"The knowledge was followed, though the data links {listing(pairs, most=20)}."
