"""Orients the edges at known targets by tests of independence, for PC, FCI and weave with `--hidden`.

An experiment is one more cause of its target x (Mooij, Magliacane and Claassen, 2020). If every set that separates the
experiment from a neighbour y holds x, then x causes y. If none holds x, the edge has an arrowhead at x. This holds with
hidden causes, and for soft interventions. Where the experiment also acts on y, no set separates them.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import combinations, islice

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.graph.knowledge import Constraints
from causalweave.graph.marks import ARROW, TAIL, Orientation
from causalweave.graph.orientation.meek import orient_pdag
from causalweave.graph.orientation.pag import MarkProposal, orient_circles
from causalweave.graph.paths import add_unless_cyclic
from causalweave.methods.problem import Problem
from causalweave.search.constraint.pc import SearchOutcome
from causalweave.stats.experiments.statistics import ExperimentStatistics
from causalweave.stats.independence.multiple_testing import run_queries
from causalweave.stats.protocols import IndependenceTest

_MOST_SETS = 500
_LEAST_CALM = 0.6
"""Where more than the rest of the variables differ between two conditions, one that does not is a coincidence."""
_CLEAR = 2.0
"""The experiment must move its target at the level alpha to this power, or a neighbour's calm would prove nothing."""


def with_interventions(problem: Problem, found: SearchOutcome, constraints: Constraints, pag: bool) -> SearchOutcome:
    """With the marks that the known interventions settle, and those that follow from them."""
    statistics, adjacent = problem.statistics, found.skeleton.adjacent
    if not isinstance(statistics, ExperimentStatistics) or not statistics.targets.any():
        return found
    causes, unmoved = np.zeros((2, *adjacent.shape), np.bool_)
    for x, y, passes in _verdicts(statistics, adjacent, float(np.log(problem.options.alpha))):
        (causes if passes else unmoved)[x, y] = True
    heads = causes | unmoved.T
    disputed = causes & heads.T
    heads &= ~(disputed | disputed.T)

    def oriented(start: Orientation, known: Constraints) -> Ints:
        if pag:
            pairs = np.argwhere(heads).tolist()
            marks: list[MarkProposal] = [
                [(a, b, ARROW), (b, a, TAIL)] if causes[a, b] else [(a, b, ARROW)] for a, b in pairs
            ]
            return orient_circles(start, found.triples, found.skeleton.separating_set, known.precedes, marks)
        forced = adjacent & ~known.allowed.T
        arrows = add_unless_cyclic(forced, np.argwhere(heads & ~heads.T & known.allowed), known.precedes)
        return orient_pdag(adjacent, found.triples, replace(known, allowed=known.allowed & ~arrows.T)).marks

    marks = oriented(found.orientation, constraints)
    unaided = (
        oriented(Orientation(found.unaided, found.orientation.conflicts), constraints.unconstrained())
        if constraints
        else marks
    )
    still_open = found.orientation.conflicts & (marks == found.orientation.marks) & (marks == found.orientation.marks).T
    return replace(found, orientation=Orientation(marks, still_open), unaided=unaided)


def _verdicts(statistics: ExperimentStatistics, adjacent: Bools, log_alpha: float) -> Iterator[tuple[int, int, bool]]:
    """For a target x and a neighbour y, whether an experiment on x passes through x to y, where that is clear."""
    experiment = len(adjacent)

    def separated(log_p: Floats) -> Bools:
        return (log_p > log_alpha) & (log_p <= 0)

    @cache
    def contrast(condition: int, control: int) -> tuple[IndependenceTest, float]:
        """With the share of the variables that neither set, and that some neighbours separate from the experiment."""
        test, calm = statistics.contrast_test(condition, control), []
        for other in np.flatnonzero(~statistics.targets[[condition, control]].any(axis=0)).tolist():
            queries = [[experiment, other, *given] for given in _subsets(adjacent[other])]
            calm.append(separated(run_queries(test.log_p, queries)).any())
        return test, float(np.mean(calm))

    for condition, x in np.argwhere(statistics.targets).tolist():
        untargeted = ~statistics.targets[condition]
        for y in np.flatnonzero(adjacent[x] & untargeted).tolist():
            if (control := statistics.control_for([x, y])) is None:
                continue
            test, calm = contrast(condition, control)
            if calm < _LEAST_CALM:
                continue
            sets = _subsets(adjacent[y] & (np.arange(len(adjacent)) != x))
            apart, through, moved = (
                run_queries(test.log_p, [[experiment, end, *given, *also] for given in sets])
                for end, also in ((y, ()), (y, (x,)), (x, ()))
            )
            if separated(through).any() and (apart <= log_alpha).all():
                yield x, y, True
            elif (separated(apart) & (moved < _CLEAR * log_alpha)).any() and not separated(through).any():
                yield x, y, False


def _subsets(members: Bools) -> list[tuple[int, ...]]:
    """The smallest first."""
    listed = np.flatnonzero(members).tolist()
    return list(islice((one for size in range(len(listed) + 1) for one in combinations(listed, size)), _MOST_SETS))
