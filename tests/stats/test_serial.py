import numpy as np
import pytest
from scipy.signal import lfilter
from truth import categorical_table, columns_of, linear_table

from causalweave.stats.diagnostics import autocorrelations, differenced, sort_keys


def test_an_autoregression_has_its_own_coefficient_and_white_noise_has_none():
    frame = linear_table("", 4000, alone="abc")
    frame["a"], frame["b"] = lfilter([1], [1, -0.8], frame["a"]), lfilter([1], [1, -0.3], frame["b"])
    found = autocorrelations(columns_of(frame))
    np.testing.assert_allclose(found, [0.8, 0.3, 0], atol=0.04)
    assert found[2] == 0


@pytest.mark.parametrize("table", [linear_table, categorical_table])
@pytest.mark.parametrize("keys", ["a", "c", "db", "abcd"])
@pytest.mark.parametrize("ascending", [True, False])
def test_sorted_rows_are_not_dependent(table, keys, ascending):
    columns = columns_of(table("ab bc cd ad", 1500).sort_values(list(keys), ascending=ascending))
    assert sort_keys(columns)[0] == "abcd".index(keys[0])
    assert autocorrelations(columns).max() < 0.1


def test_two_running_totals_are_dependent_rows_and_no_sort_keys():
    columns = columns_of(linear_table("", 300, alone="ab").clip(lower=0).cumsum())
    assert (sort_keys(columns), autocorrelations(columns).min() > 0.9) == ([], True)


def test_the_changes_keep_a_link_and_lose_a_shared_trend():
    frame = linear_table("ab", 2000, alone="c")
    linked = frame["a"].corr(frame["b"])
    frame = frame.add(np.arange(2000) / 50, axis="rows").assign(d=np.arange(2000) / 4)
    correlation = differenced(columns_of(frame)).correlation
    assert frame["a"].corr(frame["c"]) > 0.95
    np.testing.assert_allclose(correlation[0], [1, linked, 0, 0], atol=0.06)
