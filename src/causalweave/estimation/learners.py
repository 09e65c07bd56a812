"""Boosted trees and a kernel regression, cross-fitted, for the shapes that a regression leaves in its residuals."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from causalweave.arrays import Bools, Floats, Ints

NAMES = _TREES, _KERNEL = "boosted trees", "a kernel"
FOLDS = 5
FEWEST_ROWS = 200
_MOST_ROWS = 20_000
"""The learner of one fold learns from at most this many rows."""
_CLEAR = 2.5
"""Predictions are kept if, in rows held out, they follow the residuals by so many standard errors."""
FEW_FEATURES = 4
"""With no more features than this, a row's nearest neighbours show whatever a learner could find."""
_LANDMARKS = 150
"""The kernel is approximated through this many rows (Williams and Seeger, 2001)."""
_NEIGHBOURS, _SCREENED_ROWS = 10, 4000


def neighbours_agree(features: Floats, residuals: Floats, groups: Ints) -> bool:
    """A cheap screen: whether rows with like features have like residuals. Rows of one group are not compared."""
    step = 1 + len(features) // _SCREENED_ROWS
    features, residuals, groups = features[::step], residuals[::step], groups[::step]
    near = KDTree(features).query(features, k=_NEIGHBOURS + 1, eps=0.5)[1]
    products = residuals[:, None] * residuals[near] * (groups[:, None] != groups[near])
    return bool(products.sum() > _CLEAR * np.sqrt(2) * np.linalg.norm(products))


def cross_fitted(
    features: Floats, fitted: Bools, residuals: Floats, folds: Ints, order: Ints
) -> Iterator[tuple[str, Callable[[Floats], Floats]]]:
    """Each learner that finds a shape, by name, as a function from every row's features to its predicted residual.

    A row is predicted by a fit that never saw its fold. `residuals` are those of the `fitted` rows, and `order` sorts
    those in a way that does not depend on the file.
    """
    from sklearn.base import clone
    from threadpoolctl import threadpool_limits

    if not (scale := residuals.std()):
        return
    own, training = features[fitted], {x: order[folds[fitted][order] != x] for x in np.unique(folds).tolist()}
    training = {fold: rows[:: 1 + len(rows) // _MOST_ROWS] for fold, rows in training.items()}
    for name, learner in _learners(features.shape[1], min(map(len, training.values()))).items():
        with threadpool_limits(1, "openmp"):  # such small trees gain nothing from threads, and stall on a busy machine
            fits = {fold: clone(learner).fit(own[rows], residuals[rows] / scale) for fold, rows in training.items()}

        def predict(features: Floats, fits: dict[int, Any] = fits) -> Floats:
            predictions = np.empty(len(features))
            with threadpool_limits(1, "openmp"):
                for fold, fit in fits.items():
                    predictions[folds == fold] = fit.predict(features[folds == fold])
            return predictions

        products = predict(features)[fitted] * residuals
        if products.sum() > _CLEAR * np.linalg.norm(products):
            yield name, predict


def _learners(features: int, rows: int) -> dict[str, Any]:
    """Trees find corners, and need many rows for a smooth surface. A kernel does the opposite."""
    from sklearn.ensemble import HistGradientBoostingRegressor
    from sklearn.kernel_approximation import Nystroem
    from sklearn.linear_model import Ridge
    from sklearn.pipeline import make_pipeline

    kernel = Nystroem(gamma=1 / features, n_components=min(_LANDMARKS, rows), random_state=0)
    return {
        _TREES: HistGradientBoostingRegressor(
            max_iter=50, learning_rate=0.15, max_leaf_nodes=12, early_stopping=False, random_state=0
        ),
        _KERNEL: make_pipeline(kernel, Ridge(alpha=0.3)),
    }
