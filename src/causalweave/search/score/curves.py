"""Finds which links of a table are curved, on a sample of its rows, and whether the table calls for the curved score.

Quick searches on the Gram matrix give the pairs worth a look. A search among those, which judges each family by the
entropy of its residuals, then finds the curves. Only they get basis columns in the curved score.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.graph.knowledge import Constraints
from causalweave.search.score.boss import Mode, find_modes
from causalweave.search.score.families import FamilyStore
from causalweave.stats.additive import AdditiveFit, AdditiveModels
from causalweave.stats.diagnostics import autocorrelations, departures
from causalweave.stats.experiments.statistics import ExperimentStatistics
from causalweave.stats.independence.chi_square import log_chi_square_tail
from causalweave.stats.memory.curved_imputation import refill_along_curves
from causalweave.stats.memory.missing_values import fill_at_random
from causalweave.stats.moments import RIDGE, Moments, basis_depths
from causalweave.stats.protocols import LocalScore, Statistics
from causalweave.stats.scores.bge import BGe
from causalweave.stats.scores.curved import Curve, Curved
from causalweave.stats.splines import Basis
from causalweave.stats.transforms import (
    Transform,
    near_normal,
    normal_scores,
    standardised,
    with_fixed_scales,
    with_splines,
)
from causalweave.stats.units.moments import TwoLevelScatter
from causalweave.table.rows import reordered
from causalweave.table.table import Column
from causalweave.table.units import UnitIndex

FEWEST_ROWS, MOST_COLUMNS = 50, 60
"""`auto` looks for curves only in a table with at least this many rows, and at most this many columns."""
SUREST_DIRECTION = 0.9
"""No shape makes a direction more probable than this, since the noise may not be additive."""
_FALSE_ALARMS = 0.01
_CLEAR_GAIN, _CLEAR_SHARE = 12.0, 0.05
"""`auto` needs a curve that gains this much log likelihood, and explains this share of what a line leaves."""
_SCREENING_COLUMNS = (2, 5)
_ROUNDS, _NEW_PARENTS, _IMPUTATION_ROUNDS = 4, 2, 5
_EDGE_LOG_PRIOR = -2.0
_UNEVEN, _WIDESPREAD = (0.04, 0.2), 0.03
"""A column's uneven noise counts from 0 to 1 between these sizes. The table's is the mean square of that."""
_SUSPECT_SHARES, _LEAD_PER_ROW = (0.15, 0.35), (0.005, 0.15)
_UNSEEN = 10.0
"""A line misses a link if a curve gains this many times as much."""
_DEPENDENT = 0.2
"""Two series with this much autocorrelation trace curves by chance."""


def looks_for_curves(form: str, columns: Sequence[Column], rows: int) -> bool:
    """Whether this value of --score looks for curves in such a table at all."""
    if form == "linear" or len(columns) < 2 or all(column.categorical for column in columns):
        return False
    return form == "curved" or (rows >= FEWEST_ROWS and len(columns) <= MOST_COLUMNS)


def curved_score(statistics: Statistics, form: str, constraints: Constraints, seed: int) -> Curved | None:
    """The curved score for a table, or None for the linear one. `form` is the value of --score."""
    if not looks_for_curves(form, statistics.columns, statistics.rows):
        return None
    units = statistics.sample_units()
    # Ranks among all the rows are not those within a unit or a condition, and the sample may be one condition.
    scaled_on = statistics.columns if units or isinstance(statistics, ExperimentStatistics) else None
    return statistics.sample().run(_curves_for_table, statistics.rows, form, constraints, seed, units, scaled_on)


def _curves_for_table(
    sample: Sequence[Column],
    rows: int,
    form: str,
    constraints: Constraints,
    seed: int,
    units: UnitIndex | None,
    scaled_on: Sequence[Column] | None,
) -> Curved | None:
    transform = None
    if units:  # a column that is constant within each unit has no part in the relations within them
        sample = [replace(x, values=0 * x.values) if units.is_constant(x) else x for x in sample]
    if scaled_on:
        whole = [x for x, own in zip(scaled_on, sample, strict=True) if own.varies]
        transform = with_fixed_scales(with_splines(whole), whole)
    found = find_curves(sample, form, constraints, seed, transform, units)
    return found and found.for_more_rows(rows / len(sample[0].values))


def find_curves(
    sample: Sequence[Column],
    form: str,
    constraints: Constraints,
    seed: int,
    transform: Transform | None = None,
    units: UnitIndex | None = None,
) -> Curved | None:
    """As `curved_score`, from rows in the file's order that may have missing values. A given `transform` is kept."""
    used = [at for at, column in enumerate(sample) if column.varies]
    if not looks_for_curves(form, [sample[at] for at in used], len(sample[0].values)):
        return None
    among, rng = np.ix_(used, used), np.random.default_rng(seed)
    constraints = Constraints(constraints.allowed[among], constraints.required[among], constraints.precedes[among])
    order = np.lexsort([sample[at].values for at in used])  # so that the order of the rows cannot matter
    columns, units = reordered([sample[at] for at in used], order), units and units.on_rows(order)
    if form == "auto" and not _may_be_curved(columns, units, ~np.any(constraints.allowed, axis=0)):
        return None
    search_on = partial(_CurveSearch, columns, units, constraints, rng)
    search = search_on(transform or with_splines(columns))
    if form == "auto" and (not search.clear() or search.dependent_rows(np.argsort(order))):
        return None
    ranked = frozenset[str]()
    for _ in range(0 if transform else 2):  # a cause's scale may show only once its effects are ranked
        if more := search.better_ranked() - ranked:
            search = search_on(with_splines(columns, ranked := ranked | more))
        if form == "auto" and search.uneven_noise():
            break
    if form == "curved" or not search.uneven_noise():
        return search.score(search.links) if form == "curved" or search.clear() else None
    # Where the noise is not additive, curves make more false links than they remove. Only those are kept without
    # which a link would be missed, on the scale of the linear score.
    if transform is None and search.unseen():
        search = search_on(with_splines(columns, frozenset(near_normal(columns)[1])))
    return search.score(unseen) if (unseen := search.unseen()) else None


def _moments(columns: Sequence[Column], basis: Basis, units: UnitIndex | None) -> Moments:
    return TwoLevelScatter.of(columns, units, basis).within_moments() if units else Moments.of(columns, basis)


def _may_be_curved(columns: Sequence[Column], units: UnitIndex | None, uncaused: Bools) -> bool:
    """A cheap screen: whether a spline of one column explains another, or what the rest leave of it, beyond chance.

    The `uncaused` columns, such as a series' past, are allowed for first. Two slow series trace a curve by chance.
    """
    transform = with_splines(columns, "skewed")
    scaled, basis = transform.apply(columns), transform.basis
    filled = [replace(x, values=np.where(x.present, x.values, 0)) for x in scaled]
    moments, depth = _moments(filled, basis, units), basis_depths(columns, basis)
    owners = np.repeat(np.arange(len(columns)), np.diff(moments.offsets))
    straight = moments.correlation[depth < 0]
    precision = np.linalg.inv(straight[:, depth < 0] + RIDGE * np.eye(len(straight)))
    left = precision @ straight / np.sqrt(precision.diagonal())[:, None]
    if (past := uncaused[owners[depth < 0]]).any():
        own = straight[:, depth < 0]
        slopes = np.linalg.solve(own[np.ix_(past, past)] + RIDGE * np.eye(past.sum()), own[past]).T
        spread = np.sqrt((1 - (slopes * own[:, past]).sum(axis=1)).clip(RIDGE))
        straight = (straight - slopes @ straight[past]) / spread[:, None]
    tested = np.tile((owners[depth < 0][:, None] != owners) & ~past[:, None], (2, 1))
    squares = moments.rows * np.square(np.vstack([straight, left])) * tested
    log_alpha = np.log(_FALSE_ALARMS / (len(squares) * len(columns) * len(_SCREENING_COLUMNS)))
    largest = (
        np.add.reduceat(squares * ((depth >= 0) & (depth < x)), moments.offsets[:-1], 1).max()
        for x in _SCREENING_COLUMNS
    )
    return any(log_chi_square_tail(x, width) < log_alpha for x, width in zip(largest, _SCREENING_COLUMNS, strict=True))


class _CurveSearch:
    """The best additive model of some rows, on one scale."""

    def __init__(
        self,
        columns: Sequence[Column],
        units: UnitIndex | None,
        constraints: Constraints,
        rng: np.random.Generator,
        transform: Transform,
    ) -> None:
        self.transform, self._constraints, self._rng, self._units = transform, constraints, rng, units
        self._names = [column.variable.name for column in columns]
        self._columns = self._imputed(transform.apply(columns))
        rescaled = [] if units else [at for at, x in enumerate(columns) if not x.categorical]
        others = {at: _other_scale(self._columns[at], columns[at], transform) for at in rescaled}
        self.models = AdditiveModels.of(self._columns, transform.basis, others, units)
        moments = _moments(self._columns, transform.basis, units)
        screens = [BGe(moments, widths=self._all_curved(x).widths(columns)) for x in (0, *_SCREENING_COLUMNS)]
        modes = [self._quick(screen, constraints)[0] for screen in (screens[0], screens[-1])]
        modes, pairs = modes * 2, modes[0].arrows | modes[1].arrows
        if (scaled := near_normal(self._columns))[1]:  # a few wild values can hide all of a column's links
            ranks = replace(self._all_curved(_SCREENING_COLUMNS[-1]), transform=with_splines(scaled[0]))
            among_ranks = BGe(_moments(scaled[0], ranks.transform.basis, units), widths=ranks.widths(columns))
            pairs = pairs | self._quick(among_ranks, constraints)[0].arrows
        for _ in range(_ROUNDS):
            pairs = pairs | pairs.T
            models = replace(self.models, candidates=pairs & constraints.allowed)
            modes = self._quick(models, constraints.without(~pairs), modes)
            wanted = np.any([_promising(x, modes[0].arrows, constraints.allowed & ~pairs) for x in screens], axis=0)
            if not wanted.any():
                break
            pairs = pairs | wanted
        self.best = modes[0]
        self._parents = [np.flatnonzero(x).tolist() for x in self.best.arrows.T]

    def _quick(self, score: LocalScore, constraints: Constraints, start: list[Mode] | None = None) -> list[Mode]:
        store = FamilyStore(score, constraints, np.full(constraints.allowed.shape, _EDGE_LOG_PRIOR))
        return find_modes(store, self._rng, start=start, thorough=False)

    def _all_curved(self, columns: int) -> Curved:
        """The score in which every link takes this many basis columns."""
        causes = (spline.variable for spline in self.transform.basis)
        curves = tuple(Curve(a, b, columns, 0.5) for a in causes for b in self._names if a != b)
        return Curved(self.transform, curves)

    def _imputed(self, columns: list[Column]) -> list[Column]:
        present = [column.present for column in columns]
        if all(seen.all() for seen in present):
            return columns
        kind, filled, modes = self._all_curved(_SCREENING_COLUMNS[-1]), fill_at_random(columns, self._rng), None
        for _ in range(_IMPUTATION_ROUNDS):
            score = BGe(_moments(filled, self.transform.basis, self._units), widths=kind.widths(columns))
            modes = self._quick(score, self._constraints, modes)
            filled = refill_along_curves(kind, filled, present, modes[0].arrows, self._rng, self._units)
        return filled

    @cached_property
    def links(self) -> dict[tuple[int, int], float]:
        """Each curved link of the best graph, with what it gains over a straight line."""
        fit, families = self.models.fit, list(enumerate(self._parents))
        gains = {(a, b): fit(b, x).score - fit(b, x, a).score for b, x in families for a in fit(b, x).curves}
        return {link: gain for link, gain in gains.items() if gain > 0}

    @property
    def _least_gain(self) -> float:
        return max(_CLEAR_GAIN, -0.5 * self.models.rows * float(np.log1p(-_CLEAR_SHARE)))

    def clear(self) -> bool:
        """Whether some curve is beyond chance, and large enough to matter, and no line in disguise."""
        return any(gain > self._least_gain and not self._straight_in_reverse(*x) for x, gain in self.links.items())

    def unseen(self) -> list[tuple[int, int]]:
        """The clear curves of links that a line would miss, with or without the other parents."""

        def by_line(a: int, b: int, others: set[int]) -> float:
            return self.models.fit(b, {*others, a}, a).score - self.models.fit(b, others - {a}).score

        return [
            (a, b)
            for (a, b), gain in self.links.items()
            if gain > max(2 * self._least_gain, *(_UNSEEN * by_line(a, b, x) for x in (set(), {*self._parents[b]})))
        ]

    def better_ranked(self) -> frozenset[str]:
        """The columns that their parents explain better as normal scores, or whose links those make straight."""
        effects = [at for at, parents in enumerate(self._parents) if self.models.fit(at, parents).rescaled]
        causes = [a for a, b in self.links if self._reversed(a, b)[0].rescaled and self._straight_in_reverse(a, b)]
        return frozenset(self._names[at] for at in effects + causes)

    @cached_property
    def _uneven(self) -> Floats:
        fits = (self.models.fit(child, parents).curves for child, parents in enumerate(self._parents))
        curves = (Curve(self._names[a], b, x[a], 0.5) for b, x in zip(self._names, fits, strict=True) for a in x)
        return departures(
            self._columns, self.best.arrows, None, self._units, Curved(self.transform, tuple(curves))
        ).uneven_noise

    def uneven_noise(self) -> bool:
        """Whether the size of the noise varies with the causes in much of the table, so that it is not additive."""
        return bool(np.square(np.interp(self._uneven, _UNEVEN, [0, 1])).mean() > _WIDESPREAD)

    def dependent_rows(self, file_order: Ints) -> bool:
        """Whether neighbouring rows are alike in a curve's effect, in a cause of it, and in what the causes leave."""
        units = self._units and self._units.on_rows(file_order)
        alike = autocorrelations(reordered(self._columns, file_order), units) > _DEPENDENT
        for child in {child for _, child in self.links}:
            parents = self._parents[child]
            left = self.models.residuals(child, parents, self.models.fit(child, parents).curves)[0, file_order]
            if alike[child] and alike[parents].any() and left[1:] @ left[:-1] > _DEPENDENT * left @ left:
                return True
        return False

    def score(self, links: Iterable[tuple[int, int]]) -> Curved:
        """The curved score with curves on these links."""
        curves = tuple(curve for link in links for curve in self._both_ways(*link))
        return Curved(replace(self.transform, order=tuple(self._names[at] for at in self.best.order)), curves)

    def _both_ways(self, a: int, b: int) -> Iterator[Curve]:
        """The curve a → b, and the one for b → a unless the curved score, seeing only variances, would prefer it."""
        backward, margin, normal_margin = self._reversed(a, b)
        direction = 0.5 + (SUREST_DIRECTION - 0.5) * float(np.tanh(max(margin, 0) / self._margin_needed(a, b)))
        yield Curve(self._names[a], self._names[b], self.models.fit(b, self._parents[b]).curves[a], direction)
        if normal_margin > 0 and b in backward.curves:
            yield Curve(self._names[b], self._names[a], backward.curves[b], 1 - direction)

    def _reversed(self, a: int, b: int) -> tuple[AdditiveFit, float, float]:
        """The fit of a if the link runs from b, and what the graph then loses of its `score` and its `normal_score`."""
        fit, of_a, others = self.models.fit, self._parents[a], [x for x in self._parents[b] if x != a]
        shared = [x for x in others if self._constraints.allowed[x, a]]
        backward = max((fit(a, {*of_a, *x, b}) for x in ((), shared)), key=lambda x: x.score)
        before, after = (fit(a, of_a), fit(b, self._parents[b])), (backward, fit(b, others))
        margin, normal_margin = np.sum([x[:2] for x in before], 0) - np.sum([x[:2] for x in after], 0)
        return backward, margin, normal_margin

    def _straight_in_reverse(self, a: int, b: int) -> bool:
        backward, margin, _ = self._reversed(a, b)
        return bool(self._constraints.allowed[b, a] and b not in backward.curves and margin < 2 * self.models.noise)

    def _margin_needed(self, a: int, b: int) -> float:
        """The lead over the reversed link that makes a direction likely.

        Uneven noise or a bent scale, at this link or at many others, shows that noise is not simply added. A lead can
        then come from that alone, and grows with the rows.
        """
        suspect = (self._uneven > 0) | [self.transform.names_as_ranked(name) for name in self._names]
        share = suspect.sum() / self.best.arrows.any(axis=0).sum()
        doubt = max(suspect[[a, b]].any(), np.interp(share, _SUSPECT_SHARES, [0, 1]))
        return float(2 * self.models.noise + self.models.rows * np.interp(doubt, [0, 1], _LEAD_PER_ROW))


def _other_scale(scaled: Column, given: Column, transform: Transform) -> Column:
    """A column's normal scores or, if it is `scaled` to those, its own units. Imputed values are interpolated."""
    known, own = np.sort(scaled.values[given.present]), standardised(np.sort(given.values[given.present]))
    return replace(
        scaled,
        values=np.interp(
            scaled.values, known, own if transform.names_as_ranked(given.variable.name) else normal_scores(own)
        ),
    )


def _promising(score: LocalScore, arrows: Bools, open_pairs: Bools) -> Bools:
    """For each child, the few further parents that would raise its score the most."""
    scores = score.extend(np.arange(len(arrows)), np.ascontiguousarray(arrows.T))
    gains = np.where(open_pairs.T, scores - scores.diagonal()[:, None] + _EDGE_LOG_PRIOR, 0)
    return ((gains > 0) & (gains >= np.sort(gains, axis=1)[:, -_NEW_PARENTS:][:, :1])).T
