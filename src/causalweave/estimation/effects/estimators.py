"""One contrast under one valid adjustment."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from causalweave.errors import listing
from causalweave.estimation.design import coded, complete, inverse, on_rows, strata
from causalweave.estimation.effects.estimand import CausalContrast, EffectEstimate, InestimableError
from causalweave.estimation.effects.outcome_regression import by_regression
from causalweave.estimation.effects.stratification import by_strata
from causalweave.estimation.glm import ROWS_PER_TERM
from causalweave.table.table import Column

_FEWEST_ROWS = 2
"""At each level compared, and beyond a regression's terms."""
_SPARSE_ROWS, _SPARSE_SHARE = 5, 0.01
"""Strata are sparse if over this share of all rows are in one that expects fewer rows than this at a level."""
_ROWS_KEPT = 0.9
"""The efficient set's empty cells must leave this share of the rows that the minimal set would."""


@dataclass(frozen=True)
class Adjusted:
    difference: EffectEstimate
    names: tuple[str, ...]
    rows: int


def affordable(
    cause: Column, outcome: Column, efficient: Sequence[Column], minimal: Sequence[Column], contrast: CausalContrast
) -> bool:
    """Whether the rows can bear the efficient set. The outcome's values have no say, so the choice adds no bias."""
    rows = complete([cause, outcome, *efficient])
    count, terms = int(rows.sum()), sum(max(1, len(column.variable.categories) - 1) for column in efficient)
    if count < max(ROWS_PER_TERM * (terms + 2), _ROWS_KEPT * complete([cause, outcome, *minimal]).sum()):
        return False
    if not (cause.categorical and contrast.levels and all(column.categorical for column in efficient)):
        return True
    rarer = min(float((cause.values[rows] == level).mean()) for level in contrast.levels)
    sizes = np.bincount(strata([column.values[rows] for column in efficient], count))
    return bool(sizes[sizes * rarer < _SPARSE_ROWS].sum() <= _SPARSE_SHARE * count)


def adjust(cause: Column, outcome: Column, given: Sequence[Column], contrast: CausalContrast) -> Adjusted:
    """From the rows that have all of these columns."""
    cause, outcome, *given = on_rows([cause, outcome, *given], complete([cause, outcome, *given]))
    _check_support(cause, given, contrast)
    stratify = cause.categorical and all(column.categorical for column in given)
    difference = (by_strata if stratify else by_regression)(cause, outcome, given, contrast)
    return Adjusted(difference, tuple(column.variable.name for column in given), len(cause.values))


def _check_support(cause: Column, given: Sequence[Column], contrast: CausalContrast) -> None:
    name, rows, others = cause.variable.name, len(cause.values), listing(column.variable.name for column in given)
    for level in contrast.levels if cause.categorical and contrast.levels else ():
        if (count := int((cause.values == level).sum())) < _FEWEST_ROWS:
            label = cause.variable.categories[int(level)]
            raise InestimableError(f"Too few complete rows ({count}) have {name!r} at {label!r}.")
    if rows <= _FEWEST_ROWS or rows < coded([*given, cause], rows).shape[1] + _FEWEST_ROWS:
        raise InestimableError(f"Too few rows ({rows}) have the cause, the outcome and all that must be adjusted for.")
    if not np.ptp(cause.values):
        raise InestimableError(f"{name!r} never varies in the complete rows.")
    if _determined(cause, given, contrast):
        raise InestimableError(
            f"There is no overlap: in these rows the change in {name!r} cannot be told apart from a change in "
            f"{others}, which must be adjusted for."
        )


def _determined(cause: Column, given: Sequence[Column], contrast: CausalContrast) -> bool:
    """Whether the cause is a linear function of the others. Rows at a third category are no bridge between the two."""
    columns = [*given, cause]
    if cause.categorical and contrast.levels:
        columns = on_rows(columns, np.isin(cause.values, contrast.levels))
    design = coded(columns, len(columns[-1].values))
    products = design.T @ design
    return not np.isclose(products[-1] @ inverse(products)[:, -1], 1, atol=1e-4)
