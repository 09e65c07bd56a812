from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pytest
from chunking import saved, treat_as_large

from causalweave import InputError, Result, Study, check, discover, effect

CHAIN = {frozenset(pair) for pair in pairwise("abcdef")}
AGREEMENT = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
AGES = ["<18", "18-29", "30-64", "65-99", "100+"]
GRADES = ["tin", "bronze", "silver", "gold", "platinum"]


def ratings(rows=400, link=0.3, seed=1):
    values = np.random.default_rng(seed).normal(size=(rows, 6))
    for at in range(1, 6):
        values[:, at] = link * values[:, at - 1] + np.sqrt(1 - link**2) * values[:, at]
    return pd.DataFrame(np.digitize(values, [-1.2, -0.4, 0.4, 1.2]) + 1, columns=list("abcdef"))


def named(codes, labels):
    return np.array(labels)[codes - 1]


def links(result):
    return {frozenset((edge.a, edge.b)) for edge in result.edges}


def variable(result, name):
    return next(x for x in result.to_dict()["variables"] if x["name"] == name)


@pytest.mark.parametrize("method", ["weave", "pc", "fci"])
def test_ratings_keep_their_order_and_show_weak_links(method, short_chains):
    result = discover(ratings(), method=method, alpha=0.01)
    assert links(result) == CHAIN
    assert variable(result, "a") | {"scores": None} == {
        **{"name": "a", "type": "categorical", "description": "", "missing": 0},
        **{"categories": list("12345"), "ordered": True, "scores": None},
    }
    assert Result.from_dict(result.to_dict()).variables == result.variables


def test_ratings_with_a_floor_pass_the_checks_on_the_table(short_chains):
    assert discover(ratings(link=0.7).clip(lower=3)).data_weight == 1


@pytest.mark.parametrize(
    ("column", "declared", "order"),
    [
        (lambda x: named(x, AGREEMENT), None, AGREEMENT),
        (lambda x: pd.Categorical(named(x, GRADES), ["lead", *GRADES], ordered=True), None, GRADES),
        (lambda x: named(x, GRADES), {"type": "ordinal", "order": " | ".join(GRADES).title()}, GRADES),
        (lambda x: named(x, GRADES), {"order": GRADES}, GRADES),
        (lambda x: named(x, AGES), {"type": "ordinal"}, AGES),
    ],
)
def test_an_order_comes_from_words_from_the_frame_or_from_the_user(column, declared, order):
    table = ratings()
    result = discover(table.assign(c=column(table["c"])), method="pc", alpha=0.01, variables={"c": declared or ""})
    assert (variable(result, "c")["categories"], variable(result, "c")["ordered"]) == (order, True)
    assert links(result) == CHAIN


def test_a_polars_enum_keeps_its_order():
    table = ratings()
    frame = pl.DataFrame({name: table[name].to_numpy() for name in table})
    frame = frame.with_columns(pl.Series("c", named(table["c"], GRADES).tolist(), pl.Enum(GRADES)))
    assert variable(discover(frame, method="pc"), "c")["categories"] == GRADES


@pytest.mark.parametrize(("order", "fault"), [("", "cannot be told"), ("tin|bronze|silver|gold", "lacks 'platinum'")])
def test_an_ordinal_with_no_clear_order_is_refused_with_the_way_to_give_one(order, fault):
    table = ratings().assign(c=lambda x: named(x["c"], GRADES))
    with pytest.raises(InputError, match=f"column 'c' is ordinal.*{fault}.*under the header order"):
        discover(table, variables={"c": {"type": "ordinal", "order": order}})


def test_codes_with_no_order_get_the_result_of_declared_categories():
    table = ratings(link=0.7).apply(lambda x: named(x, [2, 5, 1, 4, 3]))
    result = discover(table, method="pc")
    assert result.edges == discover(table, method="pc", variables={x: {"type": "categorical"} for x in table}).edges
    assert "ordered" not in variable(result, "a")


def test_among_measurements_each_column_is_judged_on_its_own():
    table, rng = ratings(), np.random.default_rng(0)
    table["ward"] = rng.integers(4, size=len(table))
    table["stay"] = np.array([1, -1, -1, 1])[table["ward"]] + 0.5 * table["f"] + rng.normal(size=len(table))
    result = discover(table, method="pc", alpha=0.01)
    assert [x.name for x in result.variables if x.ordered] == list("abcdef")
    assert links(result) == CHAIN | {frozenset(("ward", "stay")), frozenset(("f", "stay"))}


def test_a_test_on_counts_still_takes_ratings_as_categories():
    assert discover(ratings(), method="pc", test="g2").tests.test == "g2"


def test_check_and_effect_read_the_order_from_the_result():
    table = ratings().assign(a=lambda x: pd.Categorical(named(x["a"], GRADES), GRADES, ordered=True))
    cut = discover(table, method="pc", knowledge={"forbidden": [["a", "b"], ["b", "a"]]}, alpha=0.01)
    as_text = table.astype({"a": str})
    assert [(x.a, x.b) for x in check(cut, as_text).violations] == [("a", "b")]
    assert check(cut, as_text).test == "fisher-z"
    result = discover(table, method="pc", knowledge={"tiers": [["a"], list("bcdef")]}, alpha=0.01)
    assert effect(result, as_text, cause="a", outcome="b").baseline == "tin"


def test_a_table_in_chunks_gets_the_same_order_and_graph(monkeypatch, tmp_path):
    file = saved(ratings().assign(c=lambda x: named(x["c"], AGREEMENT)), tmp_path / "ratings.csv")
    expected = discover(file, method="pc")
    treat_as_large(monkeypatch, 2**10)
    found = discover(file, method="pc")
    assert (found.variables, found.edges) == (expected.variables, expected.edges)


def test_a_later_batch_may_bring_new_levels(tmp_path, short_chains):
    first, second = (ratings(seed=seed).assign(c=lambda x: named(x["c"], AGREEMENT)) for seed in (1, 2))
    study = Study(tmp_path)
    study.update(first.assign(a=first["a"].clip(2)).query("c != 'Neutral'"))
    second.loc[:3, "c"] = "No opinion"
    result = study.update(second)
    assert (variable(result, "a")["categories"], variable(result, "c")["categories"]) == (list("12345"), AGREEMENT)
    assert variable(result, "c")["missing"] == 4
    assert any("no place for 'No opinion'" in warning for warning in result.warnings)
    assert links(result) == CHAIN
