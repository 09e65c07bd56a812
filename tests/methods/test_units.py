"""`--group`, from discovery to the questions that are put to its result."""

import numpy as np
import pandas as pd
import pytest

from causalweave import InputError, Result, check, discover, effect, what_if
from causalweave.stats.moments import embed
from causalweave.stats.transforms import STANDARDISED
from causalweave.stats.units.moments import TwoLevelScatter
from causalweave.table.load import load_table
from causalweave.table.units import UnitIndex

pytestmark = pytest.mark.usefixtures("short_chains")
LINKS = {frozenset(pair) for pair in (("arm", "x"), ("x", "y"), ("w", "y"))}


def panel(units=150, seed=0):
    """arm → x → y ← w in units of 1 to 8 rows. One hidden level is in x, y, w and the unrelated u."""
    rng = np.random.default_rng(seed)
    unit = np.repeat(np.arange(units), rng.integers(1, 9, units))
    level, arm, noise = rng.normal(size=units)[unit], rng.integers(0, 2, units)[unit], rng.normal(size=(4, len(unit)))
    x, w = 2 * arm + level + noise[0], level + noise[1]
    columns = {"arm": np.where(arm, "yes", "no"), "x": x, "w": w, "y": 0.5 * x + w + 2 * level + noise[2]}
    return pd.DataFrame({"patient_id": unit, **columns, "u": level + noise[3]})


def links(result):
    return {frozenset((edge.a, edge.b)) for edge in result.edges}


@pytest.fixture(scope="module")
def grouped():
    return discover(panel(), group="patient_id", method="pc", alpha=0.01)


@pytest.mark.parametrize("options", [{}, {"hidden": True}, {"method": "pc"}, {"method": "fci"}])
def test_correlated_levels_make_no_links_and_a_unit_level_column_keeps_its_own(options):
    result = discover(panel(), group="patient_id", alpha=0.01, **options)
    assert links(result) == LINKS
    assert all(result.graph.endpoint(cause, at="y") == "arrow" for cause in "xw")
    assert all(check.held for check in result.assumptions)


@pytest.mark.parametrize("method", ["weave", "pc"])
def test_missing_values_categories_and_a_value_written_once_for_each_unit(method):
    frame, rng = panel(), np.random.default_rng(1)
    frame["u"] = pd.cut(frame.u, [-9, -1, 1, 9], labels=False).map({0: "red", 1: "green", 2: "blue"})
    frame["arm"] = frame.arm.mask(frame.patient_id.duplicated() | (frame.patient_id < 5))
    frame[["x", "y", "u"]] = frame[["x", "y", "u"]].mask(rng.random((len(frame), 3)) < 0.1)
    assert links(discover(frame, group="patient_id", method=method, alpha=0.01)) == LINKS


def test_the_order_of_the_rows_has_no_bearing(grouped):
    shuffled = discover(panel().sample(frac=1, random_state=0), group="patient_id", method="pc", alpha=0.01)
    assert shuffled.edges == grouped.edges


def test_the_result_records_the_units_and_says_what_was_done(grouped):
    assert (grouped.units.count, grouped.units.constant) == (150, ("arm",))
    assert Result.from_dict(grouped.to_dict()).units == grouped.units
    assert "within the 150 units of 'patient_id' (1 to 8 rows each)" in str(grouped)
    assert grouped.graph.edge("arm", "x").source == "prior"
    assert "Its direction is assumed" in grouped.explain("arm", "x")


def test_knowledge_makes_a_unit_level_column_an_outcome():
    frame = panel().drop(columns="arm")
    frame["died"] = frame.groupby("patient_id").u.transform("mean") > 0
    knowledge = {"tiers": [["x", "w", "y", "u"], ["died"]]}
    result = discover(frame, group="patient_id", knowledge=knowledge)
    assert ("u", "died") in result.dag
    assert "constant within each unit" in effect(result, frame, cause="u", outcome="died").reason


def test_a_target_holds_out_whole_units_and_predicts_from_a_value_written_once():
    frame = panel()
    result = discover(frame, group="patient_id", method="pc", target="x", holdout=0.2)
    assert result.units.count == 120
    once = frame.assign(arm=frame.arm.mask(frame.patient_id.duplicated()))
    pd.testing.assert_frame_equal(result.predict(once), result.predict(frame))


def test_an_effect_compares_each_unit_with_itself(grouped):
    frame = panel(seed=1)
    found = effect(grouped, frame, cause="x", outcome="y")
    dummies = np.column_stack([frame.x, frame.w, pd.get_dummies(frame.patient_id)]).astype(float)
    assert found.estimate == pytest.approx(np.linalg.lstsq(dummies, frame.y)[0][0])
    assert found.interval[0] < 0.5 < found.interval[1]
    assert what_if(grouped, frame, outcome="y", shift={"x": 1}).change == pytest.approx(found.estimate)


def test_an_effect_takes_a_group_on_any_result():
    frame = panel()
    result = discover(frame[["x", "y"]], method="pc", knowledge={"required": [["x", "y"]]})
    found = effect(result, frame, cause="x", outcome="y", group="patient_id")
    assert found.interval[0] < 0.5 < found.interval[1] < effect(result, frame, cause="x", outcome="y").interval[0]
    assert "found without --group" in found.warnings[0]


def test_a_unit_level_cause_gets_intervals_that_cover(grouped):
    answers = [effect(grouped, panel(40, seed), cause="arm", outcome="y") for seed in range(30)]
    assert sum(low < 1 < high for low, high in (answer.interval for answer in answers)) >= 27
    assert "between units (errors clustered by 40 units)" in answers[0].model


def test_check_tests_within_units(grouped):
    frame = panel(seed=2)
    assert check(grouped, frame).passed
    assert not check(grouped, frame.assign(u=frame.u + frame.w)).passed


def test_what_cannot_be_done_within_units_is_refused(grouped):
    frame = panel()
    with pytest.raises(InputError, match="too little to compare within units"):
        discover(frame.assign(patient_id=frame.index), group="patient_id")
    with pytest.raises(InputError, match="cannot work within units"):
        discover(frame.assign(x=frame.x > 0)[["patient_id", "arm", "x"]], group="patient_id", method="pc", test="g2")
    with pytest.raises(InputError, match="no column 'patient_id'"):
        effect(grouped, frame.drop(columns="patient_id"), cause="x", outcome="y")
    binary = frame.assign(y=frame.y > 0)
    result = discover(binary, group="patient_id", method="pc", knowledge={"required": [["x", "y"]]})
    with pytest.raises(InputError, match="cannot follow a row's category within units"):
        what_if(result, binary, outcome="y", shift={"x": 1})


def test_the_moments_are_those_left_by_an_indicator_for_each_unit():
    frame = panel(30)
    columns = STANDARDISED.apply(load_table(frame[["x", "y", "w"]]).columns)
    units, values = UnitIndex.of(frame.patient_id.to_numpy()), embed(columns)
    dummies = pd.get_dummies(frame.patient_id).to_numpy(float)
    left = values.T - dummies @ np.linalg.lstsq(dummies, values.T)[0]
    moments = TwoLevelScatter.of(columns, units).within_moments()
    assert moments.rows - 1 == len(frame) - 30
    np.testing.assert_allclose(moments.correlation, np.corrcoef(left.T), atol=1e-5)
    np.testing.assert_allclose(units.contrasts(values) @ units.contrasts(values).T, left.T @ left)
