import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from causalweave import InputError, Result, discover

RNG = np.random.default_rng(0)
X, GROUP = RNG.normal(50, 10, 6000), RNG.choice(["red", "green", "3"], 6000)
SIGNAL = (X - 50) / 10 + (GROUP == "red")
CHANCE = expit(SIGNAL - 4)
FRAME = pd.DataFrame({"x": X, "group": GROUP, "y": np.where(RNG.random(6000) < CHANCE, "ill", "well")})
KNOWN = {"method": "pc", "target": "y", "knowledge": {"required": [["x", "y"], ["group", "y"]]}}


def fitted(frame=FRAME, **options):
    return discover(frame, **KNOWN | options)


def test_the_scores_are_those_worked_out_by_hand():
    # A fifth of each class is held out. x = "on" marks ill rows only, so the scores follow from how many of those are.
    frame = pd.DataFrame({"x": ["on"] * 60 + ["off"] * 440, "y": ["ill"] * 100 + ["well"] * 400})
    result = discover(frame, method="pc", target="y", knowledge={"required": [["x", "y"]]})
    (on,) = (term for term in result.prediction.predictor.terms if term.category == "on")
    caught = 60 - round(on.mean * 400)
    expected = {
        "accuracy": (80 + caught) / 100,
        "recall": caught / 20,
        "precision": 1,
        "auc": 0.5 + caught / 40,
        "majority": 0.8,
    }
    assert result.prediction.scores == pytest.approx(expected)
    assert (result.prediction.positive, result.prediction.training_rows, result.prediction.test_rows) == (
        "ill",
        400,
        100,
    )


def test_class_weights_catch_a_rare_outcome_and_leave_the_probabilities_true():
    weighted, plain = fitted(), fitted(class_weights="none")
    assert weighted.prediction.scores["recall"] > 0.6 > 0.1 > plain.prediction.scores["recall"]
    assert weighted.prediction.scores["accuracy"] < weighted.prediction.scores["majority"]
    assert "weighted equally" in str(weighted)
    for result in (weighted, plain):
        assert np.abs(result.predict(FRAME)["P(ill)"] - CHANCE).mean() < 0.01


def test_a_common_outcome_is_weighted_only_on_request():
    frame = FRAME.assign(y=SIGNAL + np.random.default_rng(1).normal(size=6000) > 1)
    assert not fitted(frame).prediction.predictor.weighted
    assert fitted(frame, class_weights="balanced").prediction.predictor.weighted


def test_a_continuous_target_gets_a_regression_in_its_own_units():
    result = fitted(FRAME.assign(y=1000 + 100 * (SIGNAL + np.random.default_rng(1).normal(size=6000))))
    spread = (1 + SIGNAL.var()) ** 0.5
    expected = {"r2": 1 - 1 / spread**2, "rmse": 100, "mae": 100 * (2 / np.pi) ** 0.5, "baseline_rmse": 100 * spread}
    assert result.prediction.scores == pytest.approx(expected, rel=0.06)
    assert result.predict(pd.DataFrame({"x": [60], "group": ["red"]}))["prediction"][0] == pytest.approx(1200, abs=8)


def test_several_classes_are_scored_by_their_means():
    result = fitted(FRAME.assign(y=pd.cut(X, [0, 45, 55, 100], labels=["low", "mid", "high"])))
    assert result.prediction.positive is None
    assert min(result.prediction.scores[name] for name in ("accuracy", "recall", "precision", "auc")) > 0.98
    predicted = result.predict(pd.DataFrame({"x": [30, 50, 70], "group": "red"}))
    assert predicted["prediction"].tolist() == ["low", "mid", "high"]
    assert predicted.filter(like="P(").sum(axis=1).tolist() == pytest.approx([1] * 3)


def test_with_no_parents_the_prediction_is_the_majority():
    result = discover(FRAME, method="pc", target="y", knowledge={"tiers": [["y"], ["x", "group"]]})
    scores = result.prediction.scores
    assert (scores["accuracy"], scores["recall"], scores["precision"], scores["auc"]) == (
        scores["majority"],
        0,
        None,
        0.5,
    )
    assert result.predict(FRAME[:2])["P(ill)"].tolist() == pytest.approx([(FRAME["y"] == "ill").mean()] * 2, abs=0.001)


def test_new_rows_are_matched_by_name_and_label_from_a_stored_result(tmp_path):
    result = fitted()
    result.save(tmp_path)
    (tmp_path / "new.csv").write_text("note;group;x\na;RED;60,5\nb;3.0;40\n")
    clean = pd.DataFrame({"x": [60.5, 40], "group": ["red", "3"]}, index=["p", "q"])
    assert result.predict(clean).index.tolist() == ["p", "q"]
    assert Result.load(tmp_path).predict(tmp_path / "new.csv").equals(result.predict(clean).reset_index(drop=True))


def test_a_file_of_one_column_keeps_its_empty_rows(tmp_path):
    result = discover(FRAME[["x", "y"]], method="pc", target="y", knowledge={"required": [["x", "y"]]})
    (tmp_path / "new.csv").write_text("x\n20\n\n80\n")
    with pytest.warns(UserWarning, match="1 of 3 rows, from row 2, have no usable value"):
        assert result.predict(tmp_path / "new.csv").equals(result.predict(pd.DataFrame({"x": [20, None, 80]})))


def test_an_empty_cell_or_a_new_category_counts_as_the_average():
    result = fitted(FRAME.assign(y=SIGNAL))
    with pytest.warns(UserWarning, match="column 'group', row 3: .* not 'blue'"):
        predicted = result.predict(pd.DataFrame({"x": [None, 50, 50], "group": ["red", None, "blue"]}))
    assert predicted["prediction"].tolist() == pytest.approx([1, 1 / 3, 1 / 3], abs=0.03)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({"x": [1], "grup": ["red"]}, "no column 'group'; its first line holds 'x', 'grup'"),
        ({"x": [1, "tall"], "group": "red"}, "column 'x', row 2: 'tall' is not"),
        ({"x": 1, "group": ["rouge", "vert"]}, "no value .'rouge', 'vert'. is a category"),
        ({"x": [], "group": []}, "no rows"),
    ],
)
def test_bad_new_rows_are_refused(rows, message):
    with pytest.raises(InputError, match=message):
        fitted().predict(pd.DataFrame(rows))


def test_a_result_without_a_target_says_how_to_get_a_predictor():
    with pytest.raises(InputError, match="--target"):
        discover(FRAME, method="pc").predict(FRAME)


@pytest.mark.parametrize("labels", [(False, True), (0, 1), (-1, 2.5), ("01", "02"), ("1", "x")])
def test_predictions_compare_equal_with_the_targets_own_values(labels):
    frame = FRAME.assign(y=[labels[high] for high in (X > 50).tolist()])
    assert (fitted(frame).predict(frame)["prediction"] == frame["y"]).mean() > 0.98


def test_a_stray_label_does_not_weigh_as_much_as_a_real_outcome():
    stray = FRAME.assign(y=FRAME["y"].where(FRAME.index != 0, "unknown"))
    assert fitted(stray).prediction.scores["accuracy"] == pytest.approx(
        fitted().prediction.scores["accuracy"], abs=0.05
    )
