"""The methods `pc` and `fci`: the data and the user's knowledge, with no model."""

from collections.abc import Iterator

import numpy as np

from causalweave.arrays import Bools
from causalweave.errors import listing
from causalweave.graph.extension import extend_to_dag
from causalweave.graph.marks import directed
from causalweave.methods.copies import bar_copies
from causalweave.methods.findings import cautions, found_edges, objections, open_tester, record
from causalweave.methods.problem import Problem
from causalweave.methods.result import Result
from causalweave.progress import Progress
from causalweave.search.fci import fci
from causalweave.search.pc import pc
from causalweave.stats.tails import UNDECIDABLE


def discover_by_tests(problem: Problem, progress: Progress) -> Result:
    """Run the one that the options name."""
    names, pag = problem.names, problem.options.method == "fci"
    constraints = problem.knowledge.constraints(names)
    barred, warnings, testable = bar_copies(problem.columns)
    tester, skewed = open_tester(testable, problem.options, progress)
    found = (fci if pag else pc)(tester, constraints, problem.options.colliders, barred)
    graph, dag = problem.graph(found_edges(names, found, constraints, pag)), None
    if not pag:
        arrows = extend_to_dag(found.skeleton.adjacent, directed(found.orientation.marks), constraints.precedes)
        dag = (*((names[a], names[b]) for a, b in np.argwhere(arrows).tolist()), *problem.imposed)
    separations = record(problem, found, tester, ~barred)
    if skewed:
        warnings.append(f"Skewed or heavy-tailed columns were tested by their ranks: {listing(skewed)}.")
    warnings += [
        *_gaps(problem, (found.skeleton.marginal == UNDECIDABLE) & ~found.skeleton.adjacent),
        *objections(names, found, constraints),
        *cautions(separations, tester),
    ]
    return problem.result(graph, warnings, dag=dag, tests=separations)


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
