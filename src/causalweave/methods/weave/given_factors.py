"""Where hidden factors explain the link between two columns, weave leaves the pair unjudged."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from causalweave.methods.hidden_factors import FEWEST_COLUMNS, HiddenFactors, find_hidden_factors, moments_of_sample
from causalweave.methods.problem import Problem
from causalweave.methods.weave.scoring import ScoredTable, with_quick_search
from causalweave.progress import Progress
from causalweave.stats.moments import Moments
from causalweave.stats.scores.bge import BGe

_CURVES_OF_A_CAUSE, _CURVED_SHARE = 5, 0.15
"""To straight lines, a cause with several curved effects looks like a hidden factor. So few links may be curved."""


class GivenFactors(NamedTuple):
    scored: ScoredTable
    factors: HiddenFactors | None = None


def given_factors(
    problem: Problem, scored: ScoredTable, in_study: bool, rng: np.random.Generator, progress: Progress
) -> GivenFactors:
    """Nothing is barred where --trust names a winner, or under --hidden, whose PAG has edges for hidden causes.

    Nor is a pair that the knowledge puts in order, since the earlier column may be a cause of the factor.
    """
    if (moments := _linear_moments(problem, scored, in_study)) is None:
        return GivenFactors(scored)
    known = scored.quick_modes[0].arrows
    factors = find_hidden_factors(problem.statistics, moments, scored.sample, known, scored.effort, progress)
    if factors is None:
        return GivenFactors(scored)
    precedes = problem.constraints.precedes
    ordered = factors.confounded & (precedes | precedes.T)
    if allowed_for := problem.options.trust == "auto" and not problem.options.hidden:
        barred = scored.barred | (factors.confounded & ~ordered) | np.outer(factors.derived, factors.loaded)
        scored = with_quick_search(replace(scored, barred=barred), rng, progress)
    notice = factors.notice(allowed_for, bool(ordered.any()))
    return GivenFactors(replace(scored, warnings=(notice, *scored.warnings)), factors)


def _linear_moments(problem: Problem, scored: ScoredTable, in_study: bool) -> Moments | None:
    """None where lines do not describe the table, or its rows are a series, units or experiments."""
    if len(problem.columns) < FEWEST_COLUMNS or problem.options.row_keys:
        return None
    curves = Counter(x.cause for x in scored.curved.curves) if scored.curved else Counter()
    if max(curves.values(), default=0) >= _CURVES_OF_A_CAUSE:
        return None
    if curves.total() > _CURVED_SHARE * scored.quick_modes[0].arrows.sum():
        return None
    if isinstance(scored.score, BGe) and not scored.curved:
        return scored.score.moments
    nominal = all(x.categorical for x in problem.columns) and any(
        len(x.variable.categories) > 2 for x in problem.columns
    )
    return None if in_study or nominal else scored.sample.run(moments_of_sample)
