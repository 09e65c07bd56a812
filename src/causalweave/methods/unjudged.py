"""The pairs on which a table could tell weave nothing, so that no edge there is not mistaken for a finding."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

from causalweave.arrays import Bools
from causalweave.methods.copies import bar_copies
from causalweave.methods.problem import Problem
from causalweave.methods.result import Result
from causalweave.methods.step import Step, Summaries
from causalweave.methods.weave.evidence import filled_together, gapped_prior


def unjudged_in_table(result: Result, problem: Problem) -> Result:
    if result.method != "weave" or result.unjudged is not None:
        return result
    barred = bar_copies(problem.columns).barred
    if any(column.variable.missing for column in problem.columns):
        barred |= gapped_prior(problem.table.rows, filled_together(problem.columns))[1]
    return _with_unjudged(result, problem.names, barred)


def unjudged_in_study(result: Result, step: Step, summaries: Summaries) -> Result:
    if result.method != "weave" or result.unjudged is not None:
        return result
    barred = ~summaries["compared"] | gapped_prior(int(summaries["rows"]), summaries["shared"])[1]
    return _with_unjudged(result, sorted(variable.name for variable in step.layout.variables), barred)


def _with_unjudged(result: Result, names: Sequence[str], barred: Bools) -> Result:
    """A variable that is not among the names took no part in the search."""
    at, rows = {name: place for place, name in enumerate(names)}, barred.tolist()
    pairs = combinations(sorted(result.graph.nodes), 2)
    return replace(result, unjudged=tuple((a, b) for a, b in pairs if a not in at or b not in at or rows[at[a]][at[b]]))
