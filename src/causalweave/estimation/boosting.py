"""Gradient-boosted trees, cross-fitted, for the shapes that a regression's terms leave in its residuals."""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from causalweave.arrays import Bools, Floats, Ints

FOLDS = 5
FEWEST_ROWS = 200
_MOST_ROWS = 20_000
"""The trees of one fold learn from at most this many rows."""
_CLEAR = 2.5
"""Predictions are kept if, in rows that the trees did not see, they follow the residuals by so many standard errors."""
FEW_FEATURES = 4
"""With no more features than this, a row's nearest neighbours show whatever trees could find."""
_NEIGHBOURS, _SCREENED_ROWS = 10, 4000


def neighbours_agree(features: Floats, residuals: Floats, groups: Ints) -> bool:
    """A cheap screen: whether rows with like features have like residuals. Rows of one group are not compared."""
    step = 1 + len(features) // _SCREENED_ROWS
    features, residuals, groups = features[::step], residuals[::step], groups[::step]
    near = KDTree(features).query(features, k=_NEIGHBOURS + 1, eps=0.5)[1]
    products = residuals[:, None] * residuals[near] * (groups[:, None] != groups[near])
    return bool(products.sum() > _CLEAR * np.sqrt(2) * np.linalg.norm(products))


def boosted(features: Floats, fitted: Bools, residuals: Floats, folds: Ints) -> Callable[[Floats], Floats] | None:
    """From every row's features to its predicted residual, by trees that never saw its fold. None if they find nothing.

    `residuals` are those of the `fitted` rows.
    """
    from sklearn.ensemble import HistGradientBoostingRegressor
    from threadpoolctl import threadpool_limits

    if not (scale := residuals.std()):
        return None
    own, trees = features[fitted], {}
    with threadpool_limits(1, "openmp"):  # such small trees gain nothing from threads, and stall on a busy machine
        for fold in np.unique(folds).tolist():
            rows = np.flatnonzero(folds[fitted] != fold)
            rows = rows[:: 1 + len(rows) // _MOST_ROWS]
            learner = HistGradientBoostingRegressor(
                max_iter=50, learning_rate=0.15, max_leaf_nodes=12, early_stopping=False, random_state=0
            )
            trees[fold] = learner.fit(own[rows], residuals[rows] / scale)

    def predict(features: Floats) -> Floats:
        predictions = np.empty(len(features))
        with threadpool_limits(1, "openmp"):
            for fold, learner in trees.items():
                predictions[folds == fold] = learner.predict(features[folds == fold])
        return predictions

    products = predict(features)[fitted] * residuals
    return predict if products.sum() > _CLEAR * np.linalg.norm(products) else None
