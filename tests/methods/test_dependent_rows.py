"""Rows that depend on each other, with no flag that says so."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2
from truth import categorical_table, linear_table

from causalweave import check, discover
from causalweave.stats.independence.discounted import _discounted

pytestmark = pytest.mark.usefixtures("short_chains")
ROWS = 600


def unrelated(kind, seed=0):
    rng, steps = np.random.default_rng(seed), np.arange(ROWS)[:, None]
    noise, unit = rng.normal(size=(ROWS, 5)), np.arange(ROWS) // 15
    values = {
        "walks": noise.cumsum(axis=0),
        "trends": noise + steps / ROWS * rng.uniform(2, 5, 5),
        "seasons": noise + 2 * np.sin(np.pi * steps / 2 + rng.uniform(0, 6, 5)),
        "units": 0.6 * noise + rng.normal(size=(ROWS, 5))[unit],
    }
    frame = pd.DataFrame(values[kind], columns=list("abcde"))
    if kind == "units":
        return frame.assign(subject_id=unit).sample(frac=1, random_state=0)
    return frame.assign(date=pd.date_range("2020-01-01", periods=ROWS))


def about_rows(found):
    return [warning for warning in found.warnings if "not independent" in warning]


@pytest.mark.parametrize("method", ["weave", "pc"])
@pytest.mark.parametrize("kind", ["walks", "trends", "seasons", "units"])
def test_unrelated_columns_get_no_edge_and_the_flag_is_named(kind, method):
    result = discover(unrelated(kind), method=method, **({"alpha": 0.001} if method == "pc" else {}))
    flag = "--group subject_id" if kind == "units" else "--time date"
    (warning,), (failed,) = about_rows(result), [x for x in result.assumptions if x.name == "independent rows"]
    assert not result.edges
    assert flag in warning
    assert flag in failed.action


def test_stacked_groups_without_an_id_get_no_edge():
    assert not discover(unrelated("units").sort_index().drop(columns="subject_id")).edges


@pytest.mark.parametrize("options", [{"method": "fci"}, {"method": "llm-cd", "target": "a"}])
def test_categories_are_discounted_by_the_other_methods_too(options):
    frame = unrelated("walks").drop(columns="date")
    result = discover(frame > frame.median(), alpha=0.01, **options)
    assert not result.edges
    assert about_rows(result)


def test_an_id_that_was_kept_as_a_number_is_named():
    frame = unrelated("units").rename(columns={"subject_id": "animal"})
    assert "--group animal" in about_rows(discover(frame, method="pc"))[0]


def test_a_few_large_sites_are_an_ordinary_variable():
    frame, site = linear_table("ab", ROWS, alone="c"), np.random.default_rng(0).integers(0, 6, ROWS)
    frame = frame.add(site % 3, axis=0).assign(site=np.array(list("uvwxyz"))[site])
    assert not discover(frame, method="pc").assumptions


def test_a_strong_link_survives_the_discount():
    frame = unrelated("units")
    assert discover(frame.assign(b=frame.a + 0.5 * frame.b), method="pc").graph.edge("a", "b")


@pytest.mark.parametrize("table", [linear_table, categorical_table])
def test_shuffled_duplicates_count_once(table):
    frame = table("ab cb", 300, alone="de")
    result = discover(pd.concat([frame] * 4).sample(frac=1, random_state=0), method="pc")
    assert (result.rows, result.edges) == (300, discover(frame, method="pc").edges)
    assert "900 rows are duplicates" in about_rows(result)[0]


def test_some_rows_duplicated_a_few_times_each_count_once():
    frame = linear_table("ab", 200, alone="c")
    assert discover(frame.loc[frame.index.repeat(1 + frame.index % 7 // 3)], method="pc").rows == 200


@pytest.mark.parametrize("keys", [["a"], ["a", "b"], ["c", "a", "d"]])
def test_sorted_rows_and_rows_that_repeat_by_chance_lose_nothing(keys):
    curved = linear_table("ab bc", 1500, alone="de").round(1).assign(f=lambda x: np.sin(3 * x.a) + x.e)
    for frame in (curved.assign(d=lambda x: np.cos(3 * x.a) + x.d), categorical_table("ab bc", 1500, alone="d")):
        result = discover(frame.sort_values(keys), method="pc", test="auto", score="linear")
        assert (result.rows, result.assumptions) == (1500, ())


@pytest.mark.parametrize("kind", ["walks", "units"])
def test_check_says_that_the_rows_are_dependent_and_finds_no_false_fault(kind):
    frame = unrelated(kind)
    found = check(discover(frame, method="pc", alpha=1e-9), frame)
    assert about_rows(found)
    assert found.passed is (None if kind == "walks" else True)


def test_the_discount_divides_the_chi_square_statistic():
    statistics, freedom = np.array([0.5, 30, 200, 900]), np.array([1, 1, 12, 40])
    found = _discounted(chi2.logsf(statistics, freedom), freedom, np.full(4, 0.1))
    np.testing.assert_allclose(found, chi2.logsf(statistics / 10, freedom), rtol=1e-6)
