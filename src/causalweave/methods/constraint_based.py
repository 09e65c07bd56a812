"""The constraint-based methods `pc` and `fci`. They use the data and the user's knowledge, and no language model."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from causalweave.arrays import Bools
from causalweave.errors import listing
from causalweave.graph.graph import Edge
from causalweave.graph.marks import directed, possible_arrows
from causalweave.graph.orientation.extension import extend_to_dag
from causalweave.graph.orientation.meek import orient_pdag
from causalweave.graph.orientation.pag import orient_pag
from causalweave.graph.paths import has_cycle
from causalweave.methods.confounding import explained_by_confounding, with_confounding
from causalweave.methods.copies import bar_copies
from causalweave.methods.experiments import with_shifts
from causalweave.methods.hidden_factors import FEWEST_COLUMNS, find_hidden_factors, moments_of_sample
from causalweave.methods.independence_tests import (
    found_edges,
    knowledge_warnings,
    open_tester,
    record_tests,
    search_warnings,
)
from causalweave.methods.intervention_marks import with_interventions
from causalweave.methods.problem import Problem
from causalweave.progress import Progress
from causalweave.result.independence_tests import IndependenceTests
from causalweave.result.result import Result
from causalweave.search.constraint.conditioning import IndependenceTester
from causalweave.search.constraint.fci import fci
from causalweave.search.constraint.pc import SearchOutcome, pc
from causalweave.search.constraint.skeleton import Referee
from causalweave.search.score.effort import DEFAULT_EFFORT
from causalweave.stats.independence.given_the_past import GivenThePast
from causalweave.stats.protocols import UNDECIDABLE
from causalweave.stats.scores.curved import Curved

_CLEARLY, _MANY_PAIRS = 0.001, 0.15


@dataclass(frozen=True)
class ConstraintSearch:
    """What PC or FCI found, by column name. LLM-CD and NLPSCM start from it too."""

    names: list[str]
    rows: int
    tester: IndependenceTester
    found: SearchOutcome
    edges: list[Edge]
    tests: IndependenceTests
    warnings: list[str]

    def max_log_p(self, a: str, b: str) -> float:
        """The log p-value of the test that came nearest to separating the pair. The higher, the weaker its edge."""
        return float(self.found.skeleton.log_p[tuple(sorted(map(self.names.index, (a, b))))])

    def dependent(self, a: str, b: str, given: Iterable[str]) -> bool:
        """Run one more test. A given column that is constant in these rows is in effect given, and is skipped."""
        query = [self.names.index(name) for name in (a, b, *given) if name in self.names]
        return bool(self.tester.test.log_p(np.array([query], np.int16))[0] <= math.log(self.tester.alpha))


def discover_constraint_based(problem: Problem, progress: Progress) -> Result:
    """Run PC or FCI. PC's result also holds one DAG of its equivalence class."""
    curved = problem.curved
    search, names, dag = run_constraint_search(problem, progress, curved=curved), problem.names, None
    if problem.traits.hidden_causes != "always":
        adjacent, marks = search.found.skeleton.adjacent, search.found.orientation.marks
        arrows = extend_to_dag(adjacent, directed(marks), problem.constraints.precedes)
        if curved:  # the best guess at an open edge is the way that its curve fits
            places, known = curved.transform.places(problem.columns), directed(marks)
            guess = known | (adjacent & ~known.T & (places[:, None] < places))
            whole = ((guess | guess.T) == adjacent).all()
            arrows = guess if whole and not has_cycle(guess | problem.constraints.precedes) else arrows
        dag = (*((names[a], names[b]) for a, b in np.argwhere(arrows).tolist()), *problem.imposed)
    score = "curved" if curved else "linear"
    warnings = [*([] if curved else _factor_warnings(problem, search, progress)), *search.warnings]
    result = problem.result(problem.graph(search.edges), warnings, dag=dag, tests=search.tests, score=score)
    return with_shifts(problem, with_confounding(problem, result, curved))


def run_constraint_search(
    problem: Problem, progress: Progress, referee: Referee | None = None, curved: Curved | None = None
) -> ConstraintSearch:
    """Run FCI if the method allows for hidden causes, and otherwise PC, whose borderline tests a referee may decide."""
    names, pag, rule = problem.names, problem.traits.hidden_causes == "always", problem.options.colliders
    constraints = problem.constraints
    barred, warnings, testable, _ = copies = bar_copies(problem.statistics)
    both_first = np.outer(problem.is_exogenous, problem.is_exogenous)
    barred |= both_first
    tester, skewed = open_tester(testable, problem.options, progress, curved, problem.dependence)
    tester = replace(tester, test=copies.guarded(tester.test))
    if problem.series:
        tester = replace(tester, test=GivenThePast.of(tester.test, problem.series, names))
    found = fci(tester, constraints, rule, barred) if pag else pc(tester, constraints, rule, barred, referee)
    if problem.time_order:
        shape, order = (found.skeleton.adjacent, found.triples), problem.time_order
        in_order = orient_pag(*shape, found.skeleton.separating_set, order, True) if pag else orient_pdag(*shape, order)
        found = replace(found, unaided=in_order.marks)
    found = with_interventions(problem, found, constraints, pag)
    conflicts = found.orientation.conflicts & ~problem.knowledge.shares_a_cause(names)  # a collider at both ends
    found = replace(found, orientation=replace(found.orientation, conflicts=conflicts))
    explained = explained_by_confounding(problem, possible_arrows(found.orientation.marks))
    separations = record_tests(problem, found, tester, ~barred)
    if skewed := [name for name in skewed if name not in problem.exogenous]:
        warnings.append(
            f"Skewed or heavy-tailed columns were tested by their ranks: {listing(skewed)}. No action is needed."
        )
    warnings += [
        *_missing_value_warnings(
            problem, (found.skeleton.marginal == UNDECIDABLE) & ~found.skeleton.adjacent & ~both_first
        ),
        *knowledge_warnings(
            names, found, replace(constraints, required=constraints.required & ~problem.time_order.required), explained
        ),
        *search_warnings(separations, tester),
    ]
    edges = list(found_edges(names, found, constraints, pag))
    return ConstraintSearch(names, problem.table.rows, tester, found, edges, separations, warnings)


def _factor_warnings(problem: Problem, search: ConstraintSearch, progress: Progress) -> list[str]:
    """Only a table of numbers in which many pairs are dependent is worth a look for hidden factors."""
    marginal = search.found.skeleton.marginal
    if problem.options.row_keys or problem.statistics.counted.all() or len(marginal) < FEWEST_COLUMNS:
        return []
    if np.mean(marginal[np.triu_indices(len(marginal), 1)] < math.log(_CLEARLY)) < _MANY_PAIRS:
        return []
    sample = problem.statistics.sample()
    if (moments := sample.run(moments_of_sample)) is None:
        return []
    factors = find_hidden_factors(problem.statistics, moments, sample, None, DEFAULT_EFFORT, progress)
    return [factors.notice(allowed_for=False)] if factors else []


def _missing_value_warnings(problem: Problem, unknown: Bools) -> Iterator[str]:
    if incomplete := [column.variable for column in problem.columns if column.variable.missing]:
        worst = max(incomplete, key=lambda variable: variable.missing)
        yield (
            f"Each test used the rows that are complete in its own columns, since there are empty cells in "
            f"{listing(variable.name for variable in incomplete)}. The least complete, {worst.name!r}, "
            f"has {problem.table.rows - worst.missing:,} values in {problem.table.rows:,} rows."
        )
    names = problem.names
    if pairs := [f"{names[a]} and {names[b]}" for a, b in np.argwhere(np.triu(unknown, 1)).tolist()]:
        yield (
            "These pairs of columns cannot be tested, so it is unknown whether they are linked, and no edge is shown: "
            f"{listing(pairs)}. Either few rows have values in both, or one is constant in those rows, "
            "or they have too many categories for the rows, in which case merge some categories."
        )
