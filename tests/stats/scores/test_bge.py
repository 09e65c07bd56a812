import numpy as np
import pytest
from scipy.special import multigammaln
from truth import categorical_table, columns_of, linear_table

from causalweave.stats.moments import Moments
from causalweave.stats.scores.bge import PRIOR_FREEDOM, BGe


def slow_evidence(moments, members, strength):
    """The normal-Wishart marginal likelihood of some variables' columns, without the powers of π."""
    picked = [column for member in members for column in range(*moments.offsets[member : member + 2])]
    if not picked:
        return 0.0
    width, rows = len(picked), moments.rows
    freedom = PRIOR_FREEDOM + width
    scatter = rows * moments.correlation[np.ix_(picked, picked)] + strength * np.eye(width)
    return (
        multigammaln((rows + freedom) / 2, width)
        - multigammaln(freedom / 2, width)
        + freedom * width / 2 * np.log(strength)
        - (rows + freedom) / 2 * np.linalg.slogdet(scatter)[1]
    )


@pytest.mark.parametrize(("child", "parents"), [(0, []), (2, [0, 1]), (1, [4]), (4, [0, 5])])
def test_the_kernel_equals_its_slow_twin_on_a_mixed_table(child, parents):
    moments = Moments.of(columns_of(linear_table("ab bc ac cd", 200).join(categorical_table("ef", 200, levels=4))))
    (found,) = BGe(moments, 0.3).extend(np.array([child]), np.isin(np.arange(6), parents)[None])
    for added in set(range(6)) - set(parents):
        given = parents if added == child else [*parents, added]
        expected = slow_evidence(moments, [child, *given], 0.3) - slow_evidence(moments, given, 0.3)
        assert found[added] == pytest.approx(expected, abs=1e-7)
