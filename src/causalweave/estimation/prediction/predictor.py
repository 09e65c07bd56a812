"""Logistic or linear regression of a target on its parents, kept as plain numbers so that a stored result predicts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from causalweave.arrays import Floats, Ints
from causalweave.table.table import Column

RARE = 0.25
"""An outcome is rare if it has less than this share of the rows of the commonest."""
_FEWEST_CLASS_ROWS = 10


@dataclass(frozen=True)
class PredictorTerm:
    """One column of the regression: a parent's standardised value, or whether it is in one category."""

    parent: str
    category: str | None
    mean: float
    """The mean in the training rows. It is subtracted, so a missing value or a new category counts as the average."""
    scale: float
    slopes: tuple[float, ...]
    """For each of the target's classes, or one for a continuous target."""

    def values(self, column: Column) -> Floats:
        if self.category is None:
            return np.nan_to_num((column.values - self.mean) / self.scale)
        known = column.variable.categories
        inside = column.values == known.index(self.category) if self.category in known else 0
        return np.where(column.present, (inside - self.mean) / self.scale, 0.0)


@dataclass(frozen=True)
class Predictor:
    classes: tuple[str, ...]
    """The target's categories, commonest first. Empty for a continuous target."""
    weights: tuple[float, ...]
    """The weight of each class's rows in the fit."""
    intercepts: tuple[float, ...]
    terms: tuple[PredictorTerm, ...]

    @property
    def weighted(self) -> bool:
        return len(set(self.weights)) > 1

    def linear(self, parents: Sequence[Column], rows: int) -> Floats:
        """[row, class] log-odds, or [row, 1] the continuous target's expected value."""
        by_name = {column.variable.name: column for column in parents}
        total = np.tile(self.intercepts, (rows, 1))
        for term in self.terms:
            total += np.outer(term.values(by_name[term.parent]), term.slopes)
        return total

    def decisions(self, linear: Floats) -> Ints:
        """Each row's class. With weights, a rare class is chosen well below a probability of one half."""
        return linear.argmax(axis=1)

    def probabilities(self, linear: Floats) -> Floats:
        """[row, class] with the class weights undone, so that they hold for rows like the training rows."""
        from scipy.special import softmax

        return softmax(linear - np.log(self.weights), axis=1)


def fit_predictor(target: Column, parents: Sequence[Column], class_weights: str) -> Predictor:
    """Fit on the rows that have a value for the target. Every one of its categories must occur."""
    rows, classes = target.present, target.variable.categories
    outcome = target.values[rows]
    terms = [term for parent in parents for term in _terms(parent)]
    by_name = {column.variable.name: column for column in parents}
    features = np.empty((len(outcome), len(terms)))
    for position, term in enumerate(terms):
        features[:, position] = term.values(by_name[term.parent])[rows]
    weights = _weights(np.bincount(outcome), class_weights) if classes else np.empty(0)
    intercepts, slopes = _logistic(features, outcome, weights) if classes else _linear(features, outcome)
    fitted = (replace(term, slopes=tuple(own)) for term, own in zip(terms, slopes.T.tolist(), strict=True))
    return Predictor(classes, tuple(weights.tolist()), tuple(intercepts.tolist()), tuple(fitted))


def _terms(parent: Column) -> list[PredictorTerm]:
    name, seen = parent.variable.name, parent.values[parent.present]
    if not parent.varies:
        return []
    if not parent.categorical:
        largest = np.abs(seen).max()  # so that squares neither overflow nor vanish
        return [PredictorTerm(name, None, float(seen.mean()), float((seen / largest).std() * largest), ())]
    shares = np.bincount(seen) / len(seen)
    return [
        PredictorTerm(name, label, float(share), 1.0, ())
        for label, share in zip(parent.variable.categories, shares, strict=True)
    ]


def _weights(counts: Ints, rule: str) -> Floats:
    if rule == "auto":
        # A stray label must not count as much as a real outcome. The two commonest are always real.
        counts = np.where((counts < _FEWEST_CLASS_ROWS) & (np.arange(len(counts)) > 1), counts.max(), counts)
    balanced = rule == "balanced" or (rule == "auto" and counts.min() < RARE * counts.max())
    return counts.mean() / counts if balanced else np.ones(len(counts))


def _logistic(features: Floats, outcome: Any, weights: Floats) -> tuple[Floats, Floats]:
    from sklearn.linear_model import LogisticRegression

    if not features.shape[1]:
        # Rounded, so that under balanced weights the classes tie exactly and the commonest is chosen.
        return np.log(np.round(np.bincount(outcome) * weights, 6)), np.empty((len(weights), 0))
    model = LogisticRegression(class_weight=dict(enumerate(weights)), max_iter=1000, tol=1e-6).fit(features, outcome)
    if len(weights) > 2:
        return model.intercept_, model.coef_
    return np.append(0.0, model.intercept_), np.vstack([np.zeros_like(model.coef_), model.coef_])


def _linear(features: Floats, outcome: Floats) -> tuple[Floats, Floats]:
    """With the same light penalty as the logistic fit, which settles categories that add up to one."""
    from sklearn.linear_model import Ridge

    if not features.shape[1]:
        return np.array([outcome.mean()]), np.empty((1, 0))
    model = Ridge().fit(features, outcome)
    return np.array([model.intercept_]), model.coef_.reshape(1, -1)
