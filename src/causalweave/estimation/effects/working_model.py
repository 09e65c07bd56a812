"""The regressions behind an effect. Each starts plain, and gains only the terms that the rows call for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from scipy.stats import skew

from causalweave.arrays import Bools, Floats
from causalweave.estimation import learners
from causalweave.estimation.curves import CurveTerms, fine_spline
from causalweave.estimation.design import (
    Coding,
    continuous_features,
    design_matrix,
    feature_blocks,
    pairwise_products,
    squares_and_cubes,
)
from causalweave.estimation.effects.estimand import EffectData
from causalweave.estimation.glm import ROWS_PER_TERM, GlmFit, fit_glm, fit_log_linear, gram_inverse
from causalweave.estimation.steps import as_function, lacking_steps
from causalweave.table.rows import on_rows
from causalweave.table.table import Column

Terms: TypeAlias = Floats | Callable[[Floats], Floats]
"""[row, feature], or a function to that from the values that the cause is given."""
_SKEWED = 1.0
_NOISE_BINS = 10


@dataclass(frozen=True, eq=False)
class WorkingModel:
    """A regression that can be evaluated on every row, with the cause at any value."""

    terms: tuple[Terms, ...]
    fit: GlmFit
    values: Floats
    """The cause's own."""
    fitted: Bools
    """The rows that the fit was made on."""
    shapes: tuple[str, ...] = ()
    """The kinds of term that it has gained, in words."""
    sharp: frozenset[str] = frozenset()
    """The covariates in which it has a sharp curve."""

    @property
    def learned(self) -> bool:
        return not set(self.shapes).isdisjoint(learners.NAMES)

    def design(self, values: Floats) -> Floats:
        return np.hstack([_at(terms, values) for terms in self.terms])

    @property
    def predictions(self) -> Floats:
        return self.fit.mean(self.design(self.values))

    def lacks(self, terms: Terms) -> bool:
        return self.fit.lacks(_at(terms, self.values)[self.fitted])

    def gaining(self, shape: str, terms: Terms, fit: GlmFit | None = None) -> "WorkingModel":
        """`fit` is the one with these terms, if it has been made already."""
        fit = fit or self.fit.with_terms(_at(terms, self.values)[self.fitted])
        return replace(self, terms=(*self.terms, terms), fit=fit, shapes=tuple(dict.fromkeys([*self.shapes, shape])))

    def __str__(self) -> str:
        link = "logistic" if self.fit.logistic else "log-linear" if self.fit.log else "linear"
        return f"{link} regression{' with ' * bool(self.shapes)}{', '.join(self.shapes)}"


def _at(terms: Terms, values: Floats) -> Floats:
    return terms(values) if callable(terms) else terms


def cause_model(data: EffectData, response: Floats, logistic: bool, fitted: Bools | None = None) -> WorkingModel:
    """A regression on the covariates alone: of the cause, or of a row's having one of its levels."""
    return _with_fine_splines(_grown_on_covariates(data, response, logistic, fitted), data)


def _grown_on_covariates(data: EffectData, response: Floats, logistic: bool, fitted: Bools | None) -> WorkingModel:
    fitted, given = np.ones(data.rows, np.bool_) if fitted is None else fitted, data.covariates
    plain, units = design_matrix(given, data.rows), data.units and data.units.on_rows(fitted)
    model = WorkingModel((plain,), fit_glm(plain[fitted], response[fitted], logistic, units), response, fitted)
    powers = squares_and_cubes(continuous_features(given, data.rows))
    model = _with_shapes(model, data, pairwise_products(feature_blocks(given), data.rows), powers)
    return _with_learners(model, data, None)


def outcome_model(data: EffectData) -> WorkingModel:
    """Linear, or logistic for a categorical outcome, or log-linear if that fits a skewed one better.

    With a continuous cause it also has the terms that the cause's own regression needs. So a shape is adjusted for if
    either regression shows it (double selection: Belloni, Chernozhukov and Hansen, 2014).
    """
    response, fitted, plain = data.response[data.observed], data.observed, _plain_terms(data)
    design = np.hstack([_at(terms, data.cause.values) for terms in plain])[fitted]
    units, shared = data.units and data.units.on_rows(fitted), _shapes_of_the_cause(data)

    def started(fit: GlmFit) -> WorkingModel:
        model = WorkingModel(plain, fit, data.cause.values, fitted)
        if shared:
            terms = replace(shared, terms=shared.terms[1:]).design(shared.values)
            if len(design) >= ROWS_PER_TERM / 2 * (design.shape[1] + terms.shape[1]):
                return replace(model.gaining("", terms), shapes=shared.shapes, sharp=shared.sharp)
        return model

    start = started(fit_glm(design, response, data.outcome.categorical, units))
    model = _grown(start, data)
    if model is not start and model.fit.linear and response.mean() > 0 and skew(response) > _SKEWED:
        model = _better(model, _grown(started(fit_log_linear(design, response, units)), data))
    return _with_fine_splines(_with_learners(model, data, data.cause), data)


def _shapes_of_the_cause(data: EffectData) -> WorkingModel | None:
    """A continuous cause's regression, if it has further terms and they leave something of it to compare."""
    if data.cause.categorical or not data.covariates:
        return None
    model = _grown_on_covariates(data, Coding.fitted(data.cause)(data.cause.values)[:, 0], logistic=False, fitted=None)
    return model if model.shapes and model.fit.residuals.var() >= 1e-10 else None


def _grown(model: WorkingModel, data: EffectData) -> WorkingModel:
    coding, given, start = Coding.fitted(data.cause), data.covariates, len(model.terms)
    products, continuous = pairwise_products(feature_blocks(given), data.rows), continuous_features(given, data.rows)
    if products.size and _determines(np.hstack([design_matrix(given, data.rows), products]), coding(model.values)):
        products = products[:, :0]  # their effect could not be told from that of the cause
    if data.cause.categorical:
        model = _with_shapes(model, data, products, squares_and_cubes(continuous), data.cause)
    else:
        model = _with_shapes(
            model,
            data,
            lambda values: np.hstack([products, coding(values) * continuous]),
            lambda values: squares_and_cubes(np.hstack([continuous, coding(values)])),
            data.cause,
        )
    if data.contrast.levels and not data.cause.categorical:  # a step has no slope, so a mean slope needs the spline
        for step, fit in lacking_steps(model.fit, model.values[:, None], model.fitted):
            model = model.gaining("steps", as_function(step, model.values), fit)
    if len(model.terms) == start and not data.cause.categorical:
        return model
    shapes = np.hstack([squares_and_cubes(continuous), *(x for x in model.terms[start:] if not callable(x))])
    for modifiers in (shapes[:, : 2 * continuous.shape[1]], shapes[:, 2 * continuous.shape[1] :]):
        if _rarest_count(data.cause) >= ROWS_PER_TERM * modifiers.shape[1] and model.lacks(
            x := _times(coding, modifiers)
        ):
            model = model.gaining("products", x)
    return model


def _times(cause: Coding, modifiers: Floats) -> Terms:
    """The products of the cause with these features, which let the effect vary with them."""
    return lambda values: (cause(values)[:, :, None] * modifiers[:, None, :]).reshape(len(values), -1)


def _with_shapes(
    model: WorkingModel, data: EffectData, products: Terms, powers: Terms, cause: Column | None = None
) -> WorkingModel:
    """Curves can hide a step by mimicking it, so steps are also tried first, and Schwarz's criterion chooses."""

    def grown(start: WorkingModel) -> WorkingModel:
        return _with_steps(_with_splines(_with_polynomials(start, products, powers), data.covariates, cause), data)

    smooth_first = grown(model)
    if smooth_first is model or not model.fit.linear or (stepped := _with_steps(model, data)) is model:
        return smooth_first
    return min(smooth_first, grown(stepped), key=lambda one: one.fit.cost(np.log(len(one.fit.response))))


def _with_polynomials(model: WorkingModel, products: Terms, powers: Terms) -> WorkingModel:
    """The first model that lacks neither products nor powers. Either can mimic the other, so each is tried alone."""
    if not (model.lacks(products) or model.lacks(powers)):
        return model
    if not (curved := model.gaining("squares and cubes", powers)).lacks(products):
        return curved
    mixed = model.gaining("products", products)
    return mixed.gaining("squares and cubes", powers) if mixed.lacks(powers) else mixed


def _with_splines(model: WorkingModel, given: Sequence[Column], cause: Column | None = None) -> WorkingModel:
    columns = [*given, cause] if cause else given
    curves, _ = CurveTerms.lacking(model.fit, on_rows(columns, model.fitted))
    own = {name: curve for name, curve in curves.curves.items() if cause and name == cause.variable.name}
    if others := {name: curve for name, curve in curves.curves.items() if name not in own}:
        model = model.gaining("splines", np.hstack(CurveTerms(others)({x.variable.name: x.values for x in given})))
        model = replace(model, sharp=model.sharp | CurveTerms(others).sharp)
    return model.gaining("splines", lambda values: CurveTerms(own)(dict.fromkeys(own, values))[0]) if own else model


def _with_fine_splines(model: WorkingModel, data: EffectData) -> WorkingModel:
    for column in (x for x in data.covariates if x.variable.name in model.sharp):
        if spline := fine_spline(model.fit, column.values[model.fitted]):
            model = model.gaining("splines", spline(column.values))
    return model


def _with_steps(model: WorkingModel, data: EffectData) -> WorkingModel:
    for step, fit in lacking_steps(model.fit, continuous_features(data.covariates, data.rows), model.fitted):
        model = model.gaining("steps", step, fit)
    return model


def _with_learners(model: WorkingModel, data: EffectData, cause: Column | None) -> WorkingModel:
    """A further term for each learner's prediction of the residuals. They also see a categorical cause."""
    if not data.with_learners or len(data.covariates) < 2 or model.fitted.sum() < learners.FEWEST_ROWS:
        return model
    folds, given = data.folds, design_matrix(data.covariates, data.rows)[:, 1:]
    if not given.size or len(np.unique(folds[model.fitted])) < learners.FOLDS:
        return model
    order = np.argsort(data.ranks[model.fitted])
    groups = (data.units.codes if data.units else np.arange(data.rows))[model.fitted]
    hinted = bool(model.shapes) and given.shape[1] > learners.FEW_FEATURES
    if not (hinted or learners.neighbours_agree(given[model.fitted][order], model.fit.residuals[order], groups[order])):
        return model

    def features(values: Floats) -> Floats:
        return np.hstack([given, Coding.fitted(cause)(values)]) if cause and cause.categorical else given

    def moving(predict: Callable[[Floats], Floats]) -> Terms:
        return lambda values: predict(features(values))[:, None]

    found = learners.cross_fitted(features(model.values), model.fitted, model.fit.residuals, folds, order)
    for name, predict in list(found):
        model = model.gaining(name, moving(predict) if cause and cause.categorical else predict(given)[:, None])
    return model


def _better(linear: WorkingModel, log: WorkingModel) -> WorkingModel:
    """By Akaike's criterion, with noise that may grow with the mean."""
    squares = np.square([linear.fit.residuals, log.fit.residuals])
    bins = log.fit.mean(log.fit.design).argsort().argsort() * _NOISE_BINS // squares.shape[1]
    noise = np.array([np.bincount(bins, own) / np.bincount(bins) for own in squares])[:, bins]
    costs = np.log(noise.clip(1e-300)).sum(axis=1) + [2 * x.fit.design.shape[1] for x in (linear, log)]
    return log if costs[1] < costs[0] else linear


def _plain_terms(data: EffectData) -> tuple[Terms, ...]:
    """The effect may vary with a covariate if it or the cause is categorical, and no category is too rare."""
    fitted, coding = data.complete_cases(), Coding.fitted(data.cause)
    modifying = [
        column
        for column, seen in zip(data.covariates, fitted.covariates, strict=True)
        if data.cause.categorical or (column.categorical and _rarest_count(seen) >= ROWS_PER_TERM)
    ]
    modifiers, given = design_matrix(modifying, data.rows), design_matrix(data.covariates, data.rows)
    enough = _rarest_count(fitted.cause) >= ROWS_PER_TERM * modifiers.shape[1] and _varies_in_every_category(fitted)
    terms = given.shape[1] + coding(data.cause.values[:1]).shape[1] * modifiers.shape[1]
    if data.units and data.units.count < ROWS_PER_TERM * terms:
        enough = False  # further terms would fit the few units' own levels
    return (given, coding, _times(coding, modifiers[:, 1:])) if enough else (given, coding)


def _determines(design: Floats, features: Floats) -> bool:
    """Whether any of the features is a linear function of the design's columns."""
    residuals = features - design @ (gram_inverse(design.T @ design) @ (design.T @ features))
    return bool(residuals.var(axis=0).min() < 1e-10)


def _rarest_count(column: Column) -> int:
    """The rows in the rarest category that occurs, or all the rows of a continuous column."""
    if not column.categorical:
        return len(column.values)
    counts = np.bincount(column.values)
    return int(counts[counts > 0].min())


def _varies_in_every_category(data: EffectData) -> bool:
    """Whether the cause takes all its categories, or at least two values, within each category of each covariate."""
    values, categorical = data.cause.values, [x.values for x in data.covariates if x.categorical]
    groups = (values[codes == code] for codes in categorical for code in np.unique(codes))
    if data.cause.categorical:
        levels = len(np.unique(values))
        return all((np.bincount(group) > 1).sum() == levels for group in groups)
    return all(np.ptp(group) > 0 or len(group) < ROWS_PER_TERM for group in groups)
