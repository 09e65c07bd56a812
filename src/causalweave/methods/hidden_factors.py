"""Finds whether a few hidden factors, as behind a questionnaire's items, explain most of a table's correlation.

A graph can imitate such factors only with hundreds of false edges. A common cause that a column measures is no hidden
factor, and keeps its edges.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.errors import listing
from causalweave.formatting import counted, first_few
from causalweave.graph.knowledge import Constraints
from causalweave.methods.dependent_rows import HARMLESS
from causalweave.notices import HIDDEN_FACTORS, Notice
from causalweave.progress import Progress
from causalweave.search.score.boss import find_modes
from causalweave.search.score.effort import Effort
from causalweave.search.score.families import FamilyStore
from causalweave.stats.diagnostics import autocorrelations
from causalweave.stats.factors import Factors, graph_gain
from causalweave.stats.measured_factors import all_measured, at_their_means, measuring_columns
from causalweave.stats.moments import Moments
from causalweave.stats.protocols import Statistics
from causalweave.stats.scores.bge import BGe
from causalweave.table.sample import RowSample
from causalweave.table.table import Column

FEWEST_COLUMNS, _FEWEST_ROWS = 12, 30
_MOST_OF_IT, _LINKS_LEFT = 0.5, 0.5
"""The factors must account for the first share of the correlations, and leave at most the second of the links."""
_NEAR, _AS_GOOD = 0.8, 0.9
"""Of what the best graph gains, they must gain the first share alone, and the second with the links that they leave."""
_LOADED, _MEMBER = 0.05, 0.1
"""The factors stand behind a column if they explain the first share of its variance. One claims it from the second,
unless another explains twice as much."""
_FEWEST_MEMBERS = 4
"""Fewer columns that go together are as likely a chain of causes."""
_NEGLIGIBLE = 1.0
"""In standard errors, a correlation through the factors that is too small to hide a link."""
_NAMED_FACTORS, _NAMED_COLUMNS = 6, 3


@dataclass(frozen=True)
class HiddenFactors:
    names: Sequence[str]
    shares: Floats  # [variable, hidden factor] of the variance
    explained: float
    """The share of the squared correlations, beyond chance."""
    at_the_limit: bool
    """Whether the model could take no further factor."""
    confounded: Bools
    """The pairs whose correlation the factors explain, so that the rows cannot show whether they are linked too."""
    derived: Bools
    """The columns that are formulas of others, such as a scale's total. They took no part."""

    @property
    def loaded(self) -> Bools:
        return self.shares.sum(axis=1) >= _LOADED

    @property
    def finding(self) -> str:
        count = self.shares.shape[1]
        return (
            f"{'At least ' * self.at_the_limit}{counted(count, 'hidden factor')} explain{'s' * (count == 1)} "
            f"most of the correlation between the columns ({self.explained:.0%} of what is beyond chance)."
        )

    def notice(self, allowed_for: bool, ordered: bool = False) -> Notice:
        """`allowed_for` says that the `confounded` pairs got no edge, and `ordered` that some in tiers were let off."""
        strongest = np.argsort(-self.shares.round(6), axis=0, kind="stable")[:_NAMED_COLUMNS].T
        groups = first_few([listing(self.names[at] for at in columns) for columns in strongest], _NAMED_FACTORS, "; ")
        graph = "Most edges between such columns stand for the factors, and are not direct effects."
        if allowed_for:
            graph = (
                "Two columns that share a factor get an edge only if it leaves some of their link unexplained, so a "
                "missing edge between them is no finding. "
            )
            kept = "Edges across your tiers were kept, and some may stand for a factor."
            graph += kept if ordered else "If a column may cause a factor, put it in an earlier tier."
            graph += " The edges that remain may stand for further factors." * self.at_the_limit
        return Notice(
            f"{self.finding} The clearest columns of {'each' if len(strongest) > 1 else 'it'} are {groups}. {graph} "
            "If the columns are items of scales, combine each scale into one score and run again.",
            HIDDEN_FACTORS,
            np.array(self.names, object)[self.loaded],
        )


def find_hidden_factors(
    statistics: Statistics,
    moments: Moments,
    sample: RowSample,
    known: Bools | None,
    effort: Effort,
    progress: Progress,
) -> HiddenFactors | None:
    """`known` is a good DAG, if one has been found. It spares most tables any search here."""
    names = [column.variable.name for column in statistics.columns]
    derived = np.isin(np.arange(len(names)), [*statistics.redundant, *(x.column for x in statistics.formulas)])
    used = np.flatnonzero(~derived)
    if len(used) < FEWEST_COLUMNS or moments.rows < _FEWEST_ROWS:
        return None
    found = _compared_with_a_graph(_among(moments, used), None if derived.any() else known, effort, progress)
    if found is None or sample.run(_drift_together):
        return None
    factors, left = found
    shares = np.zeros((len(names), factors.count))
    shares[used] = factors.by_variable()
    claimed = shares * (shares >= np.maximum(_MEMBER, shares.max(axis=1, keepdims=True) / 2))
    members = [np.argsort(-own, kind="stable")[: np.count_nonzero(own)] for own in claimed.T]
    wide = [at for at, own in enumerate(members) if len(own) >= _FEWEST_MEMBERS]
    measuring = dict(zip(wide, sample.run(measuring_columns, [members[at] for at in wide]), strict=True))
    hidden = [at for at in wide if measuring[at] is None]
    loaded = shares[:, hidden].sum(axis=1) >= _LOADED
    best_explained = np.argsort(-shares.sum(axis=1), kind="stable")[: len(used)]
    if loaded.sum() < FEWEST_COLUMNS or sample.run(all_measured, best_explained, factors.count):
        return None
    # Every pair of items is barred, not only the correlated ones: those would stand in for the barred links.
    shared = (factors.shared() > _NEGLIGIBLE / np.sqrt(moments.rows)) & (loaded[used] | loaded[used, None])
    confounded = np.zeros((len(names), len(names)), np.bool_)
    confounded[np.ix_(used, used)] = (shared | np.outer(loaded[used], loaded[used])) & ~(left | left.T)
    for at in set(range(factors.count)) - set(hidden):
        causes = members[at] if at not in wide else np.array([measuring[at]])
        confounded[np.ix_(causes, members[at])] = confounded[np.ix_(members[at], causes)] = False
    np.fill_diagonal(confounded, False)
    return HiddenFactors(names, shares[:, hidden], factors.share, factors.at_the_limit, confounded, derived)


def _compared_with_a_graph(
    moments: Moments, known: Bools | None, effort: Effort, progress: Progress
) -> tuple[Factors, Bools] | None:
    """The factors and the DAG of what they leave, if those fit nearly as well as a DAG with many more edges."""
    count, rng = len(moments.offsets) - 1, np.random.default_rng(0)
    if (factors := Factors.of(moments)).share < _MOST_OF_IT or not factors.few:
        return None

    def best_graph(among: Moments, odds: float) -> Bools:
        store = FamilyStore(BGe(among), Constraints.none(count), np.full((count, count), np.log(odds)), effort)
        return find_modes(store, rng, progress=progress, thorough=False)[0].arrows

    plain = best_graph(moments, 1 / count) if known is None else known
    to_beat = graph_gain(moments, plain) - _cost_of_choosing(plain, factors.count)
    if factors.gain <= _NEAR * max(to_beat, 0):
        return None
    # The odds are stricter here, since a link that is let through is then scored with the factors' share in it.
    left = best_graph(residuals := factors.residuals(), 1 / count**2)
    gain = factors.gain + graph_gain(residuals, left) - _cost_of_choosing(left, factors.count)
    return (factors, left) if gain >= _AS_GOOD * to_beat and left.sum() <= _LINKS_LEFT * plain.sum() else None


def _cost_of_choosing(dag: Bools, factors: int) -> float:
    """The log prior that a graph spends on picking its parents. It is 0 if as few causes as factors have every edge."""
    children = dag.sum(axis=1)[dag.any(axis=1)]
    return max(0.0, float(-children @ np.log(factors * children / children.sum())))


def _among(moments: Moments, variables: Ints) -> Moments:
    widths = np.diff(moments.offsets)
    features = np.repeat(np.isin(np.arange(len(widths)), variables), widths)
    correlation = moments.correlation if features.all() else moments.correlation[np.ix_(features, features)]
    return replace(moments, offsets=np.cumsum([0, *widths[variables]]), correlation=correlation)


def moments_of_sample(sample: Sequence[Column]) -> Moments | None:
    """None if a column is constant there."""
    return Moments.of(at_their_means(sample)) if all(column.varies for column in sample) else None


def _drift_together(sample: Sequence[Column]) -> bool:
    """Unrelated series that drift slowly look as if they shared a few factors. So may a sample too poor to tell."""
    if len(sample[0].values) < _FEWEST_ROWS or not all(column.varies for column in sample):
        return True
    return bool(np.median(autocorrelations(at_their_means(sample))) > HARMLESS)
