"""Finds whether a few hidden factors, as behind a questionnaire's items, explain most of a table's correlation.

A graph can imitate such factors only with hundreds of false edges. A common cause that a column measures is no hidden
factor, and keeps its edges.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from causalweave.arrays import Bools, Floats
from causalweave.errors import listing
from causalweave.formatting import counted, first_few
from causalweave.graph.knowledge import Constraints
from causalweave.methods.dependent_rows import HARMLESS
from causalweave.notices import Notice
from causalweave.progress import Progress
from causalweave.search.score.boss import find_modes
from causalweave.search.score.effort import Effort
from causalweave.search.score.families import FamilyStore
from causalweave.stats.diagnostics import autocorrelations
from causalweave.stats.factors import Factors, graph_gain
from causalweave.stats.moments import Moments
from causalweave.stats.scores.bge import BGe
from causalweave.stats.transforms import near_normal
from causalweave.table.sample import RowSample
from causalweave.table.table import Column

FEWEST_COLUMNS = 10
_MOST_OF_IT, _LINKS_LEFT = 0.5, 0.5
"""The factors must account for the first share of the correlations, and leave at most the second of the links."""
_NEAR, _AS_GOOD = 0.8, 0.9
"""Of what the best graph gains, they must gain the first share alone, and the second with the links that they leave."""
_LOADED = 0.05
"""The factors stand behind a column if they explain this share of its variance."""
_NAMED_FACTORS, _NAMED_COLUMNS = 6, 3


@dataclass(frozen=True)
class HiddenFactors:
    names: Sequence[str]
    shares: Floats  # [variable, factor] of the variance
    explained: float
    """The share of the squared correlations."""
    residuals: Moments

    @property
    def loaded(self) -> Bools:
        return self.shares.sum(axis=1) >= _LOADED

    @property
    def finding(self) -> str:
        count = self.shares.shape[1]
        return (
            f"{counted(count, 'hidden factor')} explain{'s' * (count == 1)} {self.explained:.0%} of the correlation "
            "between the columns."
        )

    def notice(self, allowed_for: bool) -> Notice:
        """`allowed_for` says whether the graph was found in what the factors leave."""
        strongest = np.argsort(-self.shares.round(6), axis=0, kind="stable")[:_NAMED_COLUMNS].T
        groups = [f"one in {listing(self.names[at] for at in columns)}" for columns in strongest]
        shown = first_few(groups, _NAMED_FACTORS, "; ") if len(groups) > 1 else groups[0].removeprefix("one ")
        graph = "Most edges between these columns stand for the factors, and are not direct effects."
        if allowed_for:
            graph = "The graph shows only the links that the factors leave unexplained."
        return Notice(
            f"{self.finding} {'They show' if len(groups) > 1 else 'It shows'} most clearly: {shown}. {graph} "
            "An effect of one such column on another is not adjusted for the factors. If the columns are items of "
            "scales, combine each scale into one score and run again.",
            "hidden_factors",
            np.array(self.names, object)[self.loaded],
        )


def find_hidden_factors(
    names: Sequence[str],
    moments: Moments,
    sample: RowSample,
    barred: Bools,
    known: Bools | None,
    effort: Effort,
    progress: Progress,
) -> HiddenFactors | None:
    """`known` is a good DAG, if one has been found. It spares most tables any search here."""
    if len(names) < FEWEST_COLUMNS or (factors := Factors.of(moments)).share < _MOST_OF_IT:
        return None
    rng = np.random.default_rng(0)

    def best_graph(among: Moments) -> Bools:
        log_prior = np.full(barred.shape, -np.log(len(names)))
        store = FamilyStore(BGe(among), Constraints.none(len(names)).without(barred), log_prior, effort)
        return find_modes(store, rng, progress=progress, thorough=False)[0].arrows

    plain = best_graph(moments) if known is None else known
    to_beat = graph_gain(moments, plain) - _cost_of_choosing(plain, factors.count)
    if factors.gain <= _NEAR * max(to_beat, 0):
        return None
    factors, spread = factors.unmeasured()
    if factors.share < _MOST_OF_IT:
        return None
    covariance = moments.correlation - factors.explained * np.outer(spread, spread)
    left = best_graph(residuals := Moments.whitened(moments.rows, moments.offsets, covariance, ridge=True))
    gain = factors.gain + graph_gain(residuals, left) - _cost_of_choosing(left, factors.count)
    if gain < _AS_GOOD * to_beat or left.sum() > _LINKS_LEFT * plain.sum() or sample.run(_drift_together):
        return None
    return HiddenFactors(names, factors.by_variable(), factors.share, residuals)


def _cost_of_choosing(dag: Bools, factors: int) -> float:
    """The log prior that a graph spends on picking its parents. It is 0 if as few causes as factors have every edge."""
    children = dag.sum(axis=1)[dag.any(axis=1)]
    return max(0.0, float(-children @ np.log(factors * children / children.sum())))


def moments_of_sample(sample: Sequence[Column]) -> Moments | None:
    """With each empty cell at its column's mean, or its commonest category. None if a column is constant there."""
    if not all(column.varies for column in sample):
        return None
    return Moments.of(_filled(sample))


def _filled(sample: Sequence[Column]) -> list[Column]:
    return [replace(x, values=np.where(x.present, x.values, 0)) for x in near_normal(sample)[0]]


def _drift_together(sample: Sequence[Column]) -> bool:
    """Unrelated series that drift slowly look as if they shared a few factors."""
    return bool(np.median(autocorrelations(_filled([x for x in sample if x.varies]))) > HARMLESS)
