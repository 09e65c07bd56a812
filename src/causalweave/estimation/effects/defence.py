"""The checks behind an estimate: overlap, balance, sensitivity to a hidden confounder, and a placebo."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from causalweave.arrays import Floats
from causalweave.estimation.design import Coding, design_matrix, feature_blocks
from causalweave.estimation.effects import overlap
from causalweave.estimation.effects.estimand import EffectData, FrontDoor, Instrumental
from causalweave.estimation.effects.estimate import EffectEstimate, InestimableError
from causalweave.estimation.effects.estimators import estimate_effect
from causalweave.estimation.effects.working_model import cause_model
from causalweave.estimation.glm import fit_glm, gram_inverse
from causalweave.table.table import Column

BINS = 20
_PLACEBO_ROWS = 8000
_FAILING = 1.4
"""A placebo fails if it lies this many 95% margins from 0, which happens by chance less than once in a hundred."""


@dataclass(frozen=True)
class Overlap:
    """Whether rows with like covariates are seen at different values of the `column`."""

    column: str
    unexplained: float
    """The share of its variance that the covariates leave."""
    poor: float | None = None
    """The share of the rows that would hardly ever take one of the two levels. The fields from here need levels."""
    levels: tuple[str, ...] = ()
    rows: tuple[int, ...] = ()
    effective_rows: tuple[int, ...] = ()
    """What each level's rows are worth once they are weighted (Kish, 1965)."""
    histograms: tuple[tuple[int, ...], ...] = ()
    """Each level's rows by their propensity for the second level, in equal bins from 0 to 1."""


@dataclass(frozen=True)
class Balance:
    """A covariate's difference between the two levels, in standard deviations, or its correlation with the cause."""

    column: str
    category: str | None
    """Of a categorical covariate, the one that differs most."""
    before: float
    after: float | None
    """After weighting by the propensities."""


@dataclass(frozen=True)
class Sensitivity:
    """How strong a hidden confounder of the `column` and the outcome would have to be (Cinelli and Hazlett, 2020)."""

    column: str
    robustness: float
    """The share of the remaining variance of both that it must explain, to bring the estimate to 0."""
    interval_robustness: float
    """The same, to bring 0 into the interval."""
    strongest: str | None = None
    """The covariate that would confound the most, were it hidden."""
    strongest_as_robustness: float | None = None
    """Its strength on the same scale."""
    e_value: float | None = None
    """For a probability: the risk ratio that it would need with both (VanderWeele and Ding, 2017)."""


@dataclass(frozen=True)
class Placebo:
    """An estimate that ought to be 0."""

    outcome: str | None
    """The column that the cause cannot affect. None for a placebo cause, which each row takes from its nearest like."""
    estimate: float
    interval: tuple[float, float]
    passed: bool


def comparison(data: EffectData, estimate: EffectEstimate) -> tuple[EffectData, EffectEstimate]:
    """The comparison that must be as good as random: of the cause's values, or of an instrument's or a mediator's."""
    if isinstance(data.estimand, Instrumental):
        if len(data.estimand.instruments) > 1:
            raise InestimableError("Several instruments are checked by whether they agree.")
        first, given = data.columns[data.estimand.instruments[0]], data.covariates
    elif isinstance(data.estimand, FrontDoor):
        first, *others = (data.columns[name] for name in data.estimand.mediators)
        given = [*others, data.cause, *data.covariates]
    else:
        return data, estimate
    levels = None
    if first.categorical:
        low, high = sorted(np.argsort(-first.category_counts())[:2], key=lambda x: first.variable.categories[x])
        levels = float(low), float(high)
    data = replace(data.complete_cases().comparing(first, given, levels), with_learners=False)
    return data, estimate_effect(data)


def overlap_and_balance(data: EffectData, estimate: EffectEstimate) -> tuple[Overlap | None, tuple[Balance, ...]]:
    if not data.covariates or data.within_units:
        return None, ()
    data, name = replace(data.on_rows(data.usable), with_learners=False), data.cause.variable.name
    if not (codes := data.compared_categories):
        left = cause_model(data, data.cause.values, logistic=False).fit.residuals.var() / data.cause.values.var()
        centred = (data.cause.values - data.cause.values.mean()) / data.cause.values.std() / data.rows
        return Overlap(name, float(left)), tuple(_balance(data, centred, None))
    chances = overlap.propensities(data, codes) if estimate.propensities is None else estimate.propensities
    members, propensity = np.array([data.cause.values == code for code in codes]), chances[1] / chances.sum(axis=0)
    weights, sizes = overlap.balancing_weights(replace(data, outcome=data.cause), chances), members.sum(axis=1)
    compared = members.any(axis=0)
    found = Overlap(
        name,
        min(1.0, float(np.square(members[1] - propensity)[compared].mean() / members[1][compared].var())),
        estimate.poor_overlap,
        tuple(data.cause.variable.categories[int(code)] for code in codes),
        tuple(sizes.tolist()),
        tuple(round(1 / float(own @ own)) for own in weights),
        tuple(tuple(np.histogram(propensity[own], BINS, (0, 1))[0].tolist()) for own in members),
    )
    return found, tuple(_balance(data, members / sizes[:, None], weights))


def _balance(data: EffectData, plain: Floats, weighted: Floats | None) -> Iterator[Balance]:
    """`plain` and `weighted` are [level, row], or for a continuous cause `plain` alone is [row]."""
    for column in data.covariates:
        codes = np.unique(column.values).tolist() if column.categorical else []
        features = (Coding(codes[len(codes) == 2 :]) if codes else Coding.fitted(column))(column.values)
        if weighted is None:
            before, after = plain @ features / features.std(axis=0).clip(1e-12), None
        else:
            spread = np.sqrt((plain @ features**2 - (plain @ features) ** 2).mean(axis=0).clip(1e-12))
            before, after = (np.diff(x @ features, axis=0)[0] / spread for x in (plain, weighted))
        worst = int(np.abs(before).argmax())
        category = column.variable.categories[codes[len(codes) == 2 :][worst]] if codes else None
        yield Balance(
            column.variable.name, category, float(before[worst]), None if after is None else float(after[worst])
        )


def sensitivity(data: EffectData, estimate: EffectEstimate, excludes_zero: bool) -> Sensitivity | None:
    """For any estimator, the scale of a bias is that of its rows' influence (Chernozhukov and others, 2022).

    `excludes_zero` is about the answer's interval, which may be that of several graphs.
    """
    data = data.complete_cases()
    if (scale := float(np.linalg.norm(estimate.influence) * np.sqrt(data.rows))) <= 1e-9 * np.ptp(data.response) / (
        np.ptp(data.cause.values)
    ) or not np.ptp(data.response):
        return None
    low, high = estimate.interval
    found = Sensitivity(
        data.cause.variable.name,
        _robustness(abs(estimate.value) / scale),
        _robustness(excludes_zero * max(low, -high, 0) / scale),
    )
    if data.outcome.categorical and estimate.means and min(estimate.means) > 0:
        ratio = max(estimate.means) / min(estimate.means)
        found = replace(found, e_value=float(ratio + np.sqrt(ratio * (ratio - 1))))
    if strengths := dict(_confounding_strengths(data)):
        name = max(strengths, key=strengths.__getitem__)
        found = replace(found, strongest=name, strongest_as_robustness=_robustness(strengths[name]))
    return found


def _robustness(bias_factor: float) -> float:
    return float(2 / (1 + np.sqrt(1 + 4 / bias_factor**2))) if bias_factor > 1e-100 else 0.0


def _confounding_strengths(data: EffectData) -> Iterator[tuple[str, float]]:
    """Each covariate's bias factor, from its partial R² with the cause and with the outcome."""
    blocks, codes = feature_blocks(data.covariates), data.compared_categories
    cause = (
        (data.cause.values == codes[1]).astype(float) if codes else Coding.fitted(data.cause)(data.cause.values)[:, 0]
    )
    columns = np.column_stack([*blocks, cause, data.response])
    columns = data.units.deviations(columns.T).T if data.units and data.within_units else columns - columns.mean(axis=0)
    fits, start = [fit_glm(columns[:, :end], columns[:, end], logistic=False) for end in (-2, -1)] if blocks else [], 0
    for column, block in zip(data.covariates, blocks, strict=True):
        own, start = slice(start, start + block.shape[1]), start + block.shape[1]
        with_cause, with_outcome = (
            fit.coefficients[own]
            @ gram_inverse(fit.bread[own, own])
            @ fit.coefficients[own]
            / max(float(fit.residuals @ fit.residuals), 1e-300)
            for fit in fits
        )
        yield column.variable.name, float(np.sqrt(with_cause * with_outcome / (1 + with_outcome)))


def placebo_cause(data: EffectData) -> Placebo | None:
    """Each row takes the cause of the row most like it in the covariates, and that is given the same estimator.

    It follows the covariates as the real cause does, and can have no effect. So it fails if the adjustment does.
    """
    if data.units or not data.covariates:
        return None
    data, rng = data.on_rows(data.usable), np.random.default_rng(0)
    data = data.on_rows(rng.permutation(data.rows)[data.ranks] < _PLACEBO_ROWS)
    points = design_matrix(data.covariates, data.rows)
    points[:, 0] = rng.random(data.rows)[data.ranks] * 1e-4  # so that ties are broken at random
    nearest = KDTree(points).query(points, k=[2], eps=0.5)[1][:, 0]
    placebo = Column(replace(data.cause.variable, name="the placebo"), data.cause.values[nearest])
    return _placebo(data.comparing(placebo, [data.cause, *data.covariates], data.contrast.levels), None)


def placebo_outcome(data: EffectData, outcome: Column, event: int | None) -> Placebo | None:
    """The same estimate for an outcome that the cause cannot affect. It fails if something hidden confounds the two."""
    name = outcome.variable.name
    estimand = replace(data.estimand, covariates=tuple(x for x in data.estimand.covariates if x != name))
    columns = {other: column for other, column in data.columns.items() if other != name}
    contrast = replace(data.contrast, event=event)
    return _placebo(replace(data, estimand=estimand, contrast=contrast, outcome=outcome, columns=columns), name)


def _placebo(data: EffectData, outcome: str | None) -> Placebo | None:
    try:
        found = estimate_effect(data)
    except InestimableError:
        return None
    low, high = found.interval
    slack = _FAILING * (found.value - low if found.value > 0 else high - found.value)
    return Placebo(
        outcome, found.value, (low, high), bool(abs(found.value) <= slack + 1e-9 * np.nanmax(abs(data.response)))
    )
