import numpy as np
import pandas as pd
import pytest
from truth import linear_table

from causalweave import InputError, discover
from causalweave.methods import problem
from causalweave.table.load import load_table
from causalweave.table.rows import hold_out, take_rows

FRAME = linear_table("ac bc cd", 1000, seed=3)
METHODS = [{}, {"hidden": True}, {"method": "pc"}, {"method": "fci"}, {"method": "llm-cd", "rounds": 1}]


@pytest.mark.parametrize("method", METHODS)
def test_every_method_predicts_from_the_parents_and_not_the_children(method):
    result = discover(FRAME, target="c", **method)
    assert (result.prediction.parents, result.rows, result.prediction.test_rows) == (("a", "b"), 800, 200)
    assert result.prediction.scores["r2"] == pytest.approx(1.28 / 2.28, abs=0.1)


@pytest.mark.parametrize("method", [*METHODS, {"method": "llm-cd"}])
def test_no_held_out_row_reaches_discovery_or_fitting(monkeypatch, method):
    held = np.arange(1000) % 5 == 0
    monkeypatch.setattr(problem, "hold_out", lambda *_: held)
    spoilt = FRAME.copy()
    spoilt.loc[held] = np.random.default_rng(1).exponential(50, (200, 1)) + FRAME[held].to_numpy()[:, ::-1]
    clean, other = (discover(frame, target="c", **method).to_dict() for frame in (FRAME, spoilt))
    assert clean["prediction"].pop("scores") != other["prediction"].pop("scores")
    assert clean == other


def test_the_split_keeps_each_class_s_share_and_follows_the_seed_and_not_the_row_order():
    frame = FRAME.assign(y=["rare"] * 10 + ["only"] + [None] * 89 + ["usual"] * 900)

    def held(rows, seed=0):
        table = load_table(rows)
        return rows[hold_out(table.columns, table.column("y"), 0.2, seed)].sort_index()

    assert held(frame)["y"].value_counts(dropna=False).to_dict() == {"usual": 180, "rare": 2}
    assert held(frame.sample(frac=1, random_state=0)).equals(held(frame))
    assert not held(frame, seed=1).equals(held(frame))


def test_a_subset_of_a_column_is_what_reading_those_rows_would_give():
    frame = pd.DataFrame({"kind": ["a"] * 30 + ["b"] * 20 + ["c"] * 9 + [None], "x": [np.nan, *np.arange(59) / 7]})
    rows = np.arange(60) >= 46
    for whole, alone in zip(load_table(frame).columns, load_table(frame[rows]).columns, strict=True):
        assert take_rows(whole, rows).variable == alone.variable
        np.testing.assert_array_equal(take_rows(whole, rows).values, alone.values)


def test_with_nothing_held_out_there_is_a_predictor_and_no_score():
    result = discover(FRAME, method="pc", target="c", holdout=0)
    assert (result.rows, result.prediction.scores, len(result.predict(FRAME))) == (1000, {}, 1000)
    assert result.edges == discover(FRAME, method="pc").edges
    assert "No rows were held out" in str(result)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("target", "other"), ["ac", "ca"])
def test_a_neighbour_whose_direction_is_open_is_used_and_named_whatever_it_is_called(method, target, other):
    result = discover(FRAME[["a", "c"]], target=target, **method)
    assert result.prediction.parents == (other,)
    assert any(f"uses {other!r}" in warning and "open direction" in warning for warning in result.warnings)


@pytest.mark.parametrize("others", [FRAME[["b"]], (FRAME[["b", "c", "d"]] > 0.3)])
def test_renaming_one_of_two_equally_common_categories_leaves_the_split_as_it_is(others):
    def held(treated):
        table = load_table(others.assign(arm=np.where(FRAME["a"] > FRAME["a"].median(), treated, "placebo")))
        return hold_out(table.columns, table.column("b"), 0.2, 0)

    assert (held("drug") == held("treated")).all()


def test_a_count_taken_for_classes_and_weights_on_a_measure_are_pointed_out():
    counted = discover(FRAME.assign(c=FRAME["c"].rank() // 200), method="pc", target="c")
    assert any("6 unordered classes" in warning for warning in counted.warnings)
    weighted = discover(FRAME, method="pc", target="c", class_weights="balanced")
    assert any("--class-weights changed nothing" in warning for warning in weighted.warnings)


def test_scores_on_a_handful_of_cases_are_called_rough():
    result = discover(FRAME.assign(y=FRAME["c"] > FRAME["c"].quantile(0.98)), method="pc", target="y")
    assert any("scores are rough" in warning for warning in result.warnings)


@pytest.mark.parametrize(
    ("frame", "target", "message"),
    [
        (FRAME.rename(columns={"c": "outcome"}), "Outcom", "Did you mean 'outcome'"),
        (FRAME.assign(id=range(1000)), "id", "was set aside"),
        (FRAME.assign(y="same"), "y", "never varies"),
        (FRAME.assign(y=np.nan), "y", "empty in every row"),
        (FRAME[:5], "c", "Lower --holdout"),
    ],
)
def test_a_target_that_cannot_be_predicted_is_refused(frame, target, message):
    with pytest.raises(InputError, match=message):
        discover(frame, target=target)
