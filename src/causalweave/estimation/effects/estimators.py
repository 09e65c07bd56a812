"""The list of estimators, the choice among them, and the checks that the rows can support an estimate."""

from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module

import numpy as np

from causalweave.errors import listing
from causalweave.estimation.design import design_matrix, strata
from causalweave.estimation.effects.estimand import EffectData, NoPath
from causalweave.estimation.effects.estimate import EffectEstimate, Estimator, InestimableError
from causalweave.estimation.glm import ROWS_PER_TERM, gram_inverse
from causalweave.table.rows import on_rows

ESTIMATORS = (
    "two_stage",
    "mediation",
    "fixed_effects",
    "dropout",
    "stratification",
    "doubly_robust",
    "outcome_regression",
)
"""Files of this package that each define an `ESTIMATOR`. The first to serve the estimand and suit the data is used."""

_FEWEST_ROWS = 2
"""The rows needed at each category compared, and beyond the number of a regression's terms."""
_SPARSE_ROWS, _SPARSE_SHARE = 5, 0.01
"""Strata are too sparse if over this share of the rows are in one that expects fewer rows than this at a level."""
ROWS_KEPT = 0.9
"""Optional covariates are left out if their missing values would leave less than this share of the usable rows."""


def estimate_effect(data: EffectData) -> EffectEstimate:
    """Raises `InestimableError` if the rows cannot give the effect. Rows that are not used have an influence of 0."""
    if isinstance(data.estimand, NoPath):
        mean = float(data.response[data.observed].mean())
        return EffectEstimate(0.0, 0.0, 1.0, data.contrast.levels and (mean, mean), "")
    _check_support(data.complete_cases())
    for estimator in _estimators():
        own = data.on_rows(rows := data.usable & (data.observed | (not estimator.complete_cases)))
        if isinstance(data.estimand, estimator.estimand) and estimator.suits(own):
            found, influence = estimator.estimate(own), np.zeros(data.rows)
            influence[rows] = found.influence
            return replace(found, influence=influence)
    raise InestimableError("The graph identifies the effect, but no estimator can take these kinds of column.")


def supports_optional_covariates(efficient: EffectData, minimal: EffectData) -> bool:
    """Whether there are enough rows for the larger set. The outcome's values are not read, so this adds no bias."""
    data = efficient.complete_cases()
    terms = sum(max(1, len(column.variable.categories) - 1) for column in data.covariates)
    if data.rows < max(ROWS_PER_TERM * (terms + 2), ROWS_KEPT * minimal.complete_cases().rows):
        return False
    if data.unit_effects and not data.within_units:
        return False  # a covariate's slope between units is confounded by their levels
    if data.dependence or not data.all_categorical:
        return True
    rarer = min(float((data.cause.values == code).mean()) for code in data.compared_categories)
    sizes = np.bincount(strata([column.values for column in data.covariates], data.rows))
    return bool(sizes[sizes * rarer < _SPARSE_ROWS].sum() <= _SPARSE_SHARE * data.rows)


def _estimators() -> Iterator[Estimator]:
    """Each is imported only when its turn comes, so an estimator's libraries slow no other."""
    return (import_module(f"{__package__}.{name}").ESTIMATOR for name in ESTIMATORS)


def _check_support(data: EffectData) -> None:
    cause, name, rows = data.cause, data.cause.variable.name, data.rows
    for code in data.compared_categories:
        if (count := int((cause.values == code).sum())) < _FEWEST_ROWS:
            label = cause.variable.categories[int(code)]
            raise InestimableError(f"Too few complete rows ({count}) have {name!r} at {label!r}.")
    if rows <= _FEWEST_ROWS or rows < design_matrix([*data.covariates, cause], rows).shape[1] + _FEWEST_ROWS:
        raise InestimableError(f"Too few rows ({rows}) have the cause, the outcome and all that must be adjusted for.")
    if not np.ptp(cause.values):
        raise InestimableError(f"{name!r} never varies in the complete rows.")
    if cause_is_collinear(data):
        raise InestimableError(
            f"There is no overlap: in these rows the change in {name!r} cannot be told apart from a change in "
            f"{listing(data.estimand.covariates)}, which must be adjusted for."
        )


def cause_is_collinear(data: EffectData) -> bool:
    """Whether the cause is a linear function of the covariates, among the rows at the categories that are compared."""
    columns = [*data.covariates, data.cause]
    if data.compared_categories:
        columns = on_rows(columns, np.isin(data.cause.values, data.compared_categories))
    design = design_matrix(columns, len(columns[-1].values))
    gram = design.T @ design
    return not np.isclose(gram[-1] @ gram_inverse(gram)[:, -1], 1, atol=1e-4)
