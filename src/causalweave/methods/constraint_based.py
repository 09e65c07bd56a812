"""The methods `pc` and `fci`: the data and the user's knowledge, with no model."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from causalweave.arrays import Bools
from causalweave.errors import listing
from causalweave.graph.graph import Edge
from causalweave.graph.marks import directed
from causalweave.graph.orientation.extension import extend_to_dag
from causalweave.methods.copies import bar_copies
from causalweave.methods.independence_tests import (
    found_edges,
    knowledge_warnings,
    open_tester,
    record_tests,
    search_warnings,
)
from causalweave.methods.problem import Problem
from causalweave.progress import Progress
from causalweave.result.independence_tests import IndependenceTests
from causalweave.result.result import Result
from causalweave.search.constraint.conditioning import IndependenceTester
from causalweave.search.constraint.fci import fci
from causalweave.search.constraint.pc import SearchOutcome, pc
from causalweave.search.constraint.skeleton import Referee
from causalweave.stats.protocols import UNDECIDABLE


@dataclass(frozen=True)
class ConstraintSearch:
    """What PC or FCI found among the columns that take part."""

    names: list[str]
    rows: int
    tester: IndependenceTester
    found: SearchOutcome
    edges: list[Edge]
    tests: IndependenceTests
    warnings: list[str]

    def max_log_p(self, a: str, b: str) -> float:
        """The log p-value of the test that came nearest to parting the pair."""
        return float(self.found.skeleton.log_p[tuple(sorted(map(self.names.index, (a, b))))])

    def dependent(self, a: str, b: str, given: Iterable[str]) -> bool:
        """By one more test. What is given but does not vary in these rows is held fixed already."""
        query = [self.names.index(name) for name in (a, b, *given) if name in self.names]
        return bool(self.tester.test.log_p(np.array([query], np.int16))[0] <= math.log(self.tester.alpha))


def discover_constraint_based(problem: Problem, progress: Progress) -> Result:
    """Run the one that the options name."""
    search, names, dag = run_constraint_search(problem, progress), problem.names, None
    if problem.traits.hidden_causes != "always":
        adjacent, marks = search.found.skeleton.adjacent, search.found.orientation.marks
        arrows = extend_to_dag(adjacent, directed(marks), problem.knowledge.constraints(names).precedes)
        dag = (*((names[a], names[b]) for a, b in np.argwhere(arrows).tolist()), *problem.imposed)
    return problem.result(problem.graph(search.edges), search.warnings, dag=dag, tests=search.tests)


def run_constraint_search(problem: Problem, progress: Progress, referee: Referee | None = None) -> ConstraintSearch:
    """FCI if the options name it, and otherwise PC, whose borderline tests a referee may decide."""
    names, pag, rule = problem.names, problem.traits.hidden_causes == "always", problem.options.colliders
    constraints = problem.knowledge.constraints(names)
    barred, warnings, testable = bar_copies(problem.columns)
    tester, skewed = open_tester(testable, problem.options, progress)
    found = fci(tester, constraints, rule, barred) if pag else pc(tester, constraints, rule, barred, referee)
    separations = record_tests(problem, found, tester, ~barred)
    if skewed:
        warnings.append(f"Skewed or heavy-tailed columns were tested by their ranks: {listing(skewed)}.")
    warnings += [
        *_gaps(problem, (found.skeleton.marginal == UNDECIDABLE) & ~found.skeleton.adjacent),
        *knowledge_warnings(names, found, constraints),
        *search_warnings(separations, tester),
    ]
    edges = list(found_edges(names, found, constraints, pag))
    return ConstraintSearch(names, problem.table.rows, tester, found, edges, separations, warnings)


def _gaps(problem: Problem, unknown: Bools) -> Iterator[str]:
    if gapped := [column.variable for column in problem.columns if column.variable.missing]:
        emptiest = max(gapped, key=lambda variable: variable.missing)
        yield (
            f"Each test used the rows in which its own columns are filled, since there are empty cells in "
            f"{listing(variable.name for variable in gapped)}. The emptiest, {emptiest.name!r}, "
            f"has {problem.table.rows - emptiest.missing:,} values in {problem.table.rows:,} rows."
        )
    names = problem.names
    if pairs := [f"{names[a]} and {names[b]}" for a, b in np.argwhere(np.triu(unknown, 1)).tolist()]:
        yield (
            "These columns cannot be tested, so it is unknown whether they are linked, and no edge is shown: "
            f"{listing(pairs)}. Either they are seldom filled together, or one never varies where both are, "
            "or they have too many categories for the rows, in which case merge some."
        )
