"""Step 5: further rounds on the rows that the parents found so far fail to explain."""

from collections.abc import Callable, Iterator, Set
from dataclasses import replace

import numpy as np

from causalweave.arrays import Bools
from causalweave.effects.predictor import fit_predictor
from causalweave.graph.graph import Edge
from causalweave.methods.by_tests import Search
from causalweave.methods.llm_cd.draft import Draft
from causalweave.methods.problem import Problem
from causalweave.table.rows import take

FEWEST_ROWS = 30


def missed_rows(problem: Problem, target: str, parents: list[str]) -> Bools:
    """Eq. 8: the rows that a predictor on these parents gets wrong.

    A continuous target is missed where the error is above its root mean square.
    """
    outcome, columns = problem.table.column(target), [problem.table.column(name) for name in parents]
    predictor = fit_predictor(outcome, columns, problem.options.class_weights)
    linear = predictor.linear(columns, problem.table.rows)
    if outcome.categorical:
        return outcome.present & (predictor.decisions(linear) != outcome.values)
    squares = (outcome.values - linear[:, 0]) ** 2
    return squares > np.nanmean(squares)


def reason_to_stop(problem: Problem, target: str, missed: Bools) -> str | None:
    if missed.sum() < FEWEST_ROWS:
        return f"the predictor misses only {missed.sum()} training rows, and a round needs {FEWEST_ROWS}"
    if not take(problem.table.column(target), missed).varies:
        return "the rows that the predictor misses all have the same outcome"
    return None


def new_edges(search: Search, first: Search, settled: Set[frozenset[str]]) -> Iterator[Edge]:
    """A later round's edges on pairs that no earlier round has `settled` by joining them.

    PC on fewer rows loses neighbours, and so may never try the set that parted a pair in the first round. The edge is
    new only if these rows show dependence given that set too.
    """
    for edge in search.edges:
        if frozenset((edge.a, edge.b)) not in settled:
            earlier = first.tests.pairs.get((min(edge.a, edge.b), max(edge.a, edge.b)))
            if not earlier or earlier.outcome != "independent" or search.dependent(edge.a, edge.b, earlier.given):
                yield edge


def unite(union: Draft, found: Draft, number: int, weakness: Callable[[str, str], float]) -> list[str]:
    """Eq. 9: add a round's new edges, strongest first.

    Earlier rounds win, so an arrow that would complete a cycle is left out. Those are returned.
    """
    refused = []
    for edge in sorted(found, key=lambda edge: weakness(edge.a, edge.b)):
        if edge.mark == "-->" and union.leads(edge.b, edge.a):
            refused.append(f"{edge.a} -> {edge.b}")
        else:
            union.put(replace(edge, round=number))
    return refused
