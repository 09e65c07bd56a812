"""For rows from several conditions: finds the graph and the variables' shifts by turns, before the table is scored."""

from dataclasses import replace

import numpy as np

from causalweave.graph.knowledge import Constraints
from causalweave.methods.copies import bar_copies
from causalweave.methods.problem import Problem
from causalweave.methods.weave.scoring import edge_log_prior
from causalweave.progress import Progress
from causalweave.search.score.boss import find_modes
from causalweave.search.score.families import FamilyStore
from causalweave.stats.experiments.statistics import ExperimentStatistics
from causalweave.stats.memory.missing_values import fill_at_random
from causalweave.stats.scores.choice import best_variant, choose_score
from causalweave.stats.scores.curved import Curved
from causalweave.table.rows import reordered

_MOST_ROUNDS = 4


def with_proposed_shifts(
    problem: Problem, curved: Curved | None, rng: np.random.Generator, progress: Progress
) -> Problem:
    """If the rows have conditions, their score will weigh the shifts that suit the best graphs."""
    statistics = problem.statistics
    if not isinstance(statistics, ExperimentStatistics):
        return problem
    statistics = statistics.with_curves(curved)
    kind, count, modes = choose_score(statistics, curved), len(problem.columns), None
    constraints = Constraints.none(count).without(bar_copies(statistics).barred)
    log_prior, columns = np.full((count, count), edge_log_prior(count)), statistics.scaled(kind.transform)
    order = np.lexsort([*(column.values for column in columns), statistics.conditions])
    columns = reordered(columns, order)
    present, columns = [column.present for column in columns], fill_at_random(columns, rng)
    incomplete, arrows = not np.all(present), np.zeros((count, count), np.bool_)
    for done in range(_MOST_ROUNDS):
        progress("Finding what shifts between conditions", done, None)
        if incomplete:
            columns = statistics.imputed(columns, order).redraw(curved)(columns, present, arrows, rng)
        score = statistics.imputed(columns, order).score(kind)
        score = best_variant(score, arrows) if modes else score
        modes = find_modes(FamilyStore(score, constraints, log_prior), rng, start=modes, thorough=False)
        statistics = statistics.around([mode.arrows for mode in modes])
        before, arrows = arrows, modes[0].arrows
        if done and ((arrows | arrows.T) == (before | before.T)).all():
            break
    return replace(problem, statistics=statistics.judged(arrows))
