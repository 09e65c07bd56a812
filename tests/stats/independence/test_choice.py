from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from truth import categorical_table, linear_table, statistics_of

from causalweave import InputError
from causalweave.stats.independence.chi_square import log_chi_square_tail
from causalweave.stats.independence.choice import choose_test
from causalweave.stats.protocols import SKIPPED, UNDECIDABLE

EDGES = "ab bc ad dc de ef"
QUERIES = ["ac", "af", "bda", "acbd", "cfade", "afbcde"]


def log_p(frame, name, *queries, variables=None, enough=0.0):
    """A query is the letters of x, y and what is given."""
    test, names = choose_test(statistics_of(frame, variables), name)[0], list(frame)
    return test.log_p(np.array([[names.index(letter) for letter in query] for query in queries], np.int16), enough)


def with_gaps(frame, share):
    return frame.mask(np.random.default_rng(1).random(frame.shape) < share)


def by_scipy(frame, query, statistic):
    frame, total, freedom = frame[list(query)].dropna(), 0, 0
    for _, stratum in frame.groupby(list(query[2:]) or np.zeros(len(frame))):
        counts = stats.contingency.crosstab(stratum[query[0]].tolist(), stratum[query[1]].tolist()).count
        found = stats.chi2_contingency(counts, correction=False, lambda_=statistic)
        total, freedom = total + found.statistic, freedom + found.dof
    return stats.chi2.sf(total, freedom)


def residuals(frame, query):
    blocks = [pd.get_dummies(frame[list(query)].dropna()[[name]], drop_first=True).to_numpy(float) for name in query]
    given = np.column_stack([np.ones(len(blocks[0])), *blocks[2:]])
    x, y = (block - given @ np.linalg.lstsq(given, block)[0] for block in blocks[:2])
    return x, y, len(x) - given.shape[1] + 1


def by_regression(frame, query):
    x, y, spare = residuals(frame, query)
    return 2 * stats.norm.sf(np.sqrt(spare - 3) * abs(np.arctanh(np.corrcoef(x.T, y.T)[0, 1])))


@pytest.mark.parametrize("freedom", [1, 2, 7, 100, 20_000])
def test_the_chi_square_tail_equals_scipys(freedom):
    for p_value in (1 - 1e-9, 0.9, 0.5, 0.05, 1e-12, 1e-250):
        found = log_chi_square_tail(stats.chi2.isf(p_value, freedom), freedom)
        assert found == pytest.approx(np.log(p_value), abs=1e-8)


def test_dependences_too_strong_for_a_p_value_keep_their_order():
    assert -np.inf < log_chi_square_tail(2e5, 1) < log_chi_square_tail(1e5, 1) < -1e4


@pytest.mark.parametrize(("name", "statistic"), [("g2", "log-likelihood"), ("chi2", "pearson")])
@pytest.mark.parametrize(("levels", "gaps"), [(2, 0), (3, 0), (3, 0.1), (4, 0.02)])
def test_counted_p_values_equal_scipys_on_the_rows_that_each_test_can_use(name, statistic, levels, gaps):
    frame = with_gaps(categorical_table(EDGES, 6000, noise=0.8, levels=levels), gaps)
    for query in QUERIES:
        assert np.exp(log_p(frame, name, query)[0]) == pytest.approx(by_scipy(frame, query, statistic), rel=1e-8)


@pytest.mark.parametrize("levels", [2, 3])
@pytest.mark.parametrize("size", [2, 3, 4])
def test_queries_that_share_one_table_get_the_p_values_that_they_get_alone(levels, size):
    frame = categorical_table(EDGES, 3000, noise=0.8, levels=levels, alone="ghi")
    frame = frame.assign(a=frame.a.mask(frame.index < 99), i=frame.i.mask(frame.index > 2800), e=frame.e + frame.g)
    queries = [pair + "".join(given) for pair in ("af", "fa") for given in combinations("bcdehi", size)]
    queries += np.random.default_rng(0).permutation(queries[:15]).tolist()
    assert log_p(frame, "g2", *queries) == pytest.approx([log_p(frame, "g2", one)[0] for one in queries], rel=1e-9)


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_fishers_z_equals_a_regression_on_the_rows_that_each_test_can_use(gaps):
    frame = with_gaps(linear_table(EDGES, 300, slope=0.4) * 1e6 + 1e7, gaps)
    for query in QUERIES:
        assert np.exp(log_p(frame, "fisher-z", query)[0]) == pytest.approx(by_regression(frame, query), rel=1e-8)


def test_the_rank_test_is_fishers_z_on_normal_scores_and_auto_takes_it_for_skewed_columns():
    frame = np.exp(linear_table(EDGES, 300, slope=0.4))
    scores = frame.rank().sub(0.5).div(300).apply(stats.norm.ppf)
    for name in ("rank", "auto"):
        assert np.exp(log_p(frame, name, "acbd")[0]) == pytest.approx(by_regression(scores, "acbd"), rel=1e-8)


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_the_mixed_test_is_wilks_lambda_and_g2_among_categories(gaps):
    frame = linear_table(EDGES, 400, slope=0.3)
    frame = with_gaps(frame.assign(**{name: pd.qcut(frame[name], 3, labels=list("xyz")) for name in "acd"}), gaps)
    for query in ["ab", "acb", "acbd", "cfade"]:
        x, y, spare = residuals(frame, query)
        left, p, q = y - x @ np.linalg.lstsq(x, y)[0], x.shape[1], y.shape[1]
        statistic = -(spare - 1 - (p + q + 1) / 2) * np.log(np.linalg.det(left.T @ left) / np.linalg.det(y.T @ y))
        assert np.exp(log_p(frame, "auto", query)[0]) == pytest.approx(stats.chi2.sf(statistic, p * q), rel=1e-8)
    assert np.exp(log_p(frame, "auto", "acd")[0]) == pytest.approx(by_scipy(frame, "acd", "log-likelihood"), rel=1e-8)


@pytest.mark.parametrize("name", ["g2", "chi2", "fisher-z", "rank", "mixed"])
def test_true_nulls_are_rejected_at_close_to_alpha(name):
    """Sixty effects of one cause are independent given it."""
    rng = np.random.default_rng(0)
    cause = rng.integers(2, size=1500) if name != "rank" else rng.normal(size=1500)
    frame = pd.DataFrame(cause[:, None] + rng.normal(size=(1500, 60))).add_prefix("v")
    if name == "rank":
        frame = np.exp(frame)
    elif name != "fisher-z":
        cut = frame.columns[:: 2 if name == "mixed" else 1]
        frame[cut] = np.digitize(frame[cut], [0, 1])
    queries = np.column_stack([*np.triu_indices(60, 1), np.full(1770, 60)]).astype(np.int16)
    p_values = np.exp(choose_test(statistics_of(frame.assign(cause=cause)), name)[0].log_p(queries))
    assert (p_values < 0.05).mean() == pytest.approx(0.05, abs=0.015)
    assert (p_values < 0.5).mean() == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize(
    ("levels", "given", "rows"), [(10, 0, 200), (20, 0, 1000), (3, 3, 500), (2, 6, 500), (5, 2, 1000)]
)
def test_auto_keeps_to_alpha_on_sparse_tables_where_plain_g2_does_not(levels, given, rows):
    frame = pd.DataFrame(np.random.default_rng(0).integers(levels, size=(rows, 50))).add_prefix("v").astype(str)
    queries = np.array([[x, y, *range(given)] for x, y in combinations(range(given, 50), 2)], np.int16)
    auto, plain = (choose_test(statistics_of(frame), name)[0].log_p(queries) for name in ("auto", "g2"))
    assert 0.015 < (auto < np.log(0.05)).mean() < 0.07
    assert (plain < np.log(0.05)).mean() > 0.2


def test_seven_given_columns_of_twenty_levels_are_undecidable_and_take_no_memory_to_speak_of():
    frame = categorical_table("ab", 3000, levels=20, alone="cdefghi")
    assert log_p(frame, "g2", "abcdefghi") == UNDECIDABLE


def test_strata_with_no_freedom_and_columns_with_no_shared_row_are_undecidable():
    frame = categorical_table("ab", 100).assign(c=lambda frame: frame.a)
    assert log_p(frame, "g2", "abc") == UNDECIDABLE
    numbers = linear_table("ab", 100).assign(c=lambda frame: 2 * frame.a)
    assert log_p(numbers, "fisher-z", "abc") == UNDECIDABLE
    for table in (frame, numbers):
        apart = table.assign(a=table.a.where(table.index < 50), b=table.b.where(table.index >= 50))
        assert log_p(apart, "auto", "ab") == UNDECIDABLE


def test_fewer_rows_than_fishers_z_needs_are_undecidable():
    assert log_p(linear_table(EDGES, 7), "fisher-z", "afbcde") == UNDECIDABLE


@pytest.mark.parametrize("table", [linear_table, categorical_table])
def test_a_pairs_later_tests_are_skipped_once_one_separates_it(table):
    found = log_p(table("ab bc", 500, alone="d"), "auto", "acd", "acb", "acd", "abd", enough=np.log(0.001))
    assert (found == SKIPPED).tolist() == [False, False, True, False]


def test_a_test_that_does_not_suit_a_column_names_it():
    frame = linear_table("ab", 90).assign(colour=["red", "green", "blue"] * 30)
    with pytest.raises(InputError, match="continuous columns 'a'"):
        log_p(frame, "g2", "ab")
    with pytest.raises(InputError, match="categorical columns 'colour'"):
        log_p(frame, "fisher-z", "ab")
