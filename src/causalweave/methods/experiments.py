"""What `--condition` and `--interventions` add to every method: statistics within conditions, and a record of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from causalweave.errors import InputError, listing
from causalweave.graph.marks import marks_of, possible_arrows
from causalweave.methods.problem import Problem
from causalweave.notices import Notice
from causalweave.result.records import Condition
from causalweave.result.result import Result
from causalweave.stats.experiments.changes import CUT, USUAL
from causalweave.stats.experiments.statistics import ExperimentStatistics
from causalweave.table.interventions import read_interventions

_MOST_CONDITIONS = 100
_FEWEST_MEAN_ROWS = 4
_CONSTANT_WITHIN = (
    "Column {!r} has one value in each condition, so its effects cannot be told for sure from other differences "
    "between the conditions. If it is the only difference, as a trial's arm is, leave out --condition."
)


def in_conditions(problem: Problem) -> Problem:
    """The problem as it is, if its rows have no conditions."""
    key, source = problem.table.keys.condition, problem.options.interventions
    if key is None:
        return problem
    listed = {} if source is None else read_interventions(source, problem.table, key)
    seen, codes, sizes = np.unique(key.codes, return_inverse=True, return_counts=True)
    if len(seen) > _MOST_CONDITIONS or len(codes) < _FEWEST_MEAN_ROWS * len(seen):
        raise InputError(
            f"The column {key.name!r} has {len(seen):,} values in {len(codes):,} rows, which is too many for "
            f"--condition. It takes up to {_MOST_CONDITIONS} experiments, with {_FEWEST_MEAN_ROWS} rows or more on "
            "average. If the column names units, such as patients or sites, use --group."
        )
    labels = [key.labels[code] for code in seen]
    conditions = tuple(Condition(x, size, listed.get(x, ())) for x, size in zip(labels, sizes.tolist(), strict=True))
    targets = np.array([[name in x.targets for name in problem.names] for x in conditions], np.bool_)
    problem = problem.warned(*_warnings(key.name, labels, None if source is None else listed))
    statistics = ExperimentStatistics(problem.columns, codes, targets)
    precedes = problem.knowledge.constraints(problem.names).precedes
    for at, name in enumerate(problem.names):
        if statistics.constant_in(problem.columns[at]).all():
            problem = problem.warned(Notice(_CONSTANT_WITHIN.format(name), "constant within conditions", [name]))
            # What varies from row to row cannot set a value that a whole condition shares.
            if not precedes[:, at].any() and name != problem.options.target:
                problem = replace(problem, exogenous=problem.exogenous | {name})
    return replace(problem, statistics=statistics, recorded={**problem.recorded, "conditions": conditions})


def with_shifts(problem: Problem, result: Result) -> Result:
    """With the conditions in which each variable shifts, given its causes in the result, although it was not set."""
    statistics, names = problem.statistics, problem.names
    if not isinstance(statistics, ExperimentStatistics):
        return result
    if result.dag is None:
        every = [*names, *sorted(set(result.graph.nodes) - set(names))]
        arrows = possible_arrows(marks_of(result.graph, every))[: len(names), : len(names)]
    else:
        pairs = set(result.dag)
        arrows = np.array([[(a, b) in pairs for b in names] for a in names])
    changes = statistics.with_curves(problem.curved).changes_under(arrows)
    shifts = (changes != USUAL) & ~statistics.targets
    conditions = (
        replace(x, shifting=tuple(compress(names, y))) for x, y in zip(result.conditions, shifts, strict=True)
    )
    warnings = list(result.warnings)
    if always := list(compress(names, (statistics.targets & (changes == CUT)).all(axis=0))):
        warnings.append(f"Every condition set {listing(always)}, so the table cannot show any other cause there.")
    shifting = tuple(compress(names, shifts.any(axis=0)))
    return replace(result, conditions=tuple(conditions), shifting=shifting, warnings=tuple(warnings))


def _warnings(column: str, labels: Sequence[str], listed: Mapping[str, Sequence[str]] | None) -> Iterator[str]:
    if len(labels) == 1:
        yield f"Every row has {labels[0]!r} in {column!r}, so there are no conditions to compare."
    if listed is not None and (unlisted := [label for label in labels if label not in listed]):
        yield f"The interventions do not list {listing(unlisted)}, so nothing is taken to have been set there."
