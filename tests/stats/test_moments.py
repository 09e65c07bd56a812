import numpy as np
import pandas as pd
from scipy.stats import skew
from truth import columns_of, linear_table

from causalweave.stats.moments import Moments
from causalweave.stats.transforms import near_normal
from causalweave.table.load import load_table


def test_continuous_columns_are_summarised_by_their_correlations():
    frame = linear_table("ab bc", 100)
    np.testing.assert_allclose(Moments.of(columns_of(frame * [1e-200, 1, 1e200])).correlation, frame.corr(), atol=1e-12)


def test_only_a_skewed_column_is_replaced_by_normal_scores_in_the_same_order():
    values = np.random.default_rng(0).normal(size=500)
    table = load_table(pd.DataFrame({"normal": values, "skewed": np.exp(2 * values)}))
    (_, scores), ranked = near_normal(table.columns)
    assert ranked == ["skewed"]
    assert abs(skew(scores.values)) < 0.01
    np.testing.assert_array_equal(np.argsort(scores.values), np.argsort(values))
