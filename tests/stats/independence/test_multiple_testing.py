import math

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency, norm
from truth import statistics_of

from causalweave.stats.independence.choice import conservative_test
from causalweave.stats.independence.multiple_testing import effect_size, holm, run_queries


def test_holm_steps_down_and_never_reorders():
    assert np.exp(holm(np.log([0.04, 0.01, 0.6, 0.03]))) == pytest.approx([0.09, 0.04, 0.6, 0.09])
    assert np.exp(holm(np.log([0.7, 0.8]))).tolist() == [1, 1]


@pytest.mark.parametrize(("correlation", "rows"), [(0.2, 100), (0.9, 1_000_000)])
def test_strength_undoes_fishers_z_even_where_the_p_value_underflows(correlation, rows):
    log_p = math.log(2) + norm.logsf(math.atanh(correlation) * math.sqrt(rows - 5))
    assert effect_size(log_p, rows, 2) == pytest.approx(correlation)


def test_queries_of_mixed_lengths_keep_their_order():
    assert run_queries(lambda queries: queries.sum(axis=1), [[1, 2], [1, 2, 4], [2, 3]]).tolist() == [3, 7, 5]


@pytest.mark.parametrize(("name", "others"), [("chi2", {}), ("auto", {"A": np.linspace(0, 1, 300)})])
def test_one_row_with_two_rare_categories_is_no_strong_evidence(name, others):
    frame = pd.DataFrame({**others, "x": ["rare"] * 2 + ["usual"] * 298, "y": ["odd"] + ["plain"] * 298 + ["odd"]})
    counts, at = pd.crosstab(frame.x, frame.y), len(others)
    pearson, g2 = (chi2_contingency(counts, correction=False, lambda_=power).pvalue for power in (1, 0))
    test = conservative_test(statistics_of(frame), name).test
    assert pearson < 1e-15
    assert np.exp(test.log_p(np.array([[at, at + 1]], np.int16))) == pytest.approx([g2])
