"""`time=`: lagged and same-step edges, their summary, and the queries that replay them."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest

from causalweave import InputError, Result, SimulatedExpert, check, discover, effect, what_if

pytestmark = pytest.mark.usefixtures("short_chains")
SUMMARY = {("heat", "sales"), ("ads", "visits"), ("visits", "sales"), ("sales", "ads")}


def shop(steps=500, seed=0):
    """heat acts in the same step, visits after two, and sales feed back into ads."""
    heat, ads, visits, sales = values = np.random.default_rng(seed).normal(size=(4, steps))
    for t in range(2, steps):
        heat[t] += 0.7 * heat[t - 1]
        ads[t] += 0.3 * ads[t - 1] + 0.4 * sales[t - 1]
        visits[t] += 0.6 * ads[t - 1]
        sales[t] += 0.3 * sales[t - 1] + 0.6 * heat[t] + 0.5 * visits[t - 2]
    frame = pd.DataFrame(values.T, columns=["heat", "ads", "visits", "sales"])
    return frame.assign(date=pd.date_range("2021-01-01", periods=steps))


def unrelated(steps=400, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(steps, 4)), columns=list("abcd"))


SHOP = shop()


@pytest.fixture(scope="module")
def found():
    return discover(SHOP, time="date")


def test_edges_have_their_lags_and_the_summary_may_hold_a_loop(found):
    assert set(found.summary) == SUMMARY
    assert found.series.lags == 2
    assert set(found.graph.parents("sales")) == {"heat", "sales[t-1]", "visits[t-2]"}
    assert {edge.source for edge in found.edges} == {"data"}
    assert found.data_weight == 1
    assert "visits --> sales (lag 2)" in str(found)
    assert "the cause comes 2 days earlier" in found.explain("visits", "sales")


def test_a_result_without_time_has_no_summary():
    result = discover(unrelated(50), method="pc")
    assert result.summary is None
    assert not {"summary", "series"} & set(result.to_dict())


def test_the_result_is_stored_whole(found):
    stored = found.to_dict()
    assert set(map(tuple, stored["summary"])) == SUMMARY
    assert Result.from_dict(stored) == found == pickle.loads(pickle.dumps(found)) == copy.deepcopy(found)


def test_pc_finds_the_same_summary():
    result = discover(SHOP, time="date", method="pc", alpha=0.005)
    assert set(result.summary) == SUMMARY
    assert not result.warnings


@pytest.mark.parametrize(
    "times",
    [
        SHOP["date"].dt.strftime("%d/%m/%Y"),
        SHOP["date"].dt.strftime("%m/%d/%Y"),
        SHOP["date"].dt.strftime("%Y%m%d").astype(int),
        pd.date_range("2021-01-01", periods=500, tz="Europe/Paris"),
        pd.bdate_range("2021-01-01", periods=500),
        pd.date_range("1980-01-01", periods=500, freq="ME"),
        pd.period_range("1900Q1", periods=500, freq="Q").astype(str),
        1900 + np.arange(500) / 4,
    ],
)
def test_any_way_of_writing_the_times_and_any_order_of_the_rows_gives_one_graph(times):
    plain = discover(SHOP.assign(date=range(500)), time="date", method="pc", lags=2)
    result = discover(SHOP.assign(date=times).sample(frac=1, random_state=0), time="date", method="pc", lags=2)
    assert (result.rows, result.edges, result.warnings) == (498, plain.edges, ())


def test_no_row_is_paired_across_a_gap_or_across_units():
    assert discover(SHOP.drop(index=[100, 300]), time="date", method="pc", lags=2).rows == 500 - 2 - 2 * 3
    units = [shop(60, seed).assign(store=seed, sales=lambda x, seed=seed: x["sales"] + 5 * seed) for seed in range(10)]
    result = discover(pd.concat(units), time="date", group="store", lags=2)
    assert (result.rows, set(result.summary)) == (10 * 58, SUMMARY)


STEP = np.arange(400)[:, None]


@pytest.mark.parametrize(
    "frame",
    [
        unrelated().cumsum(),
        unrelated() + [3, -2, 4, 1] * (STEP / 200) ** 2,
        unrelated() + 2 * np.sin(2 * np.pi * STEP / 12 + np.arange(4)),
    ],
    ids=["walks", "trends", "seasons"],
)
def test_unrelated_series_get_no_link_and_nothing_causes_time(frame):
    result = discover(frame.assign(day=STEP[:, 0]), time="day")
    assert result.summary == ()
    assert all(edge.b in "abcd" for edge in result.edges)


def test_a_shock_that_all_units_share_makes_no_link():
    shock = np.random.default_rng(1).normal(size=(20, 1))
    units = [(unrelated(20, seed) + shock).assign(firm=seed, year=range(2000, 2020)) for seed in range(25)]
    assert discover(pd.concat(units), time="year", group="firm").summary == ()


def test_too_few_lags_fail_the_check_on_rows():
    frame = unrelated()
    for t in range(2, 400):
        frame.iloc[t] += 1.3 * frame.iloc[t - 1] - 0.7 * frame.iloc[t - 2]
    short, chosen = (discover(frame.assign(day=STEP[:, 0]), time="day", lags=lags) for lags in (1, None))
    assert any("A larger --lags" in x.finding for x in short.assumptions if x.held is False)
    assert (chosen.series.lags, chosen.data_weight) == (2, 1)


def test_the_expert_is_asked_once_about_each_pair_of_columns():
    expert = SimulatedExpert([("heat", "sales"), ("ads", "visits"), ("visits", "sales")], accuracy=1, false_arrows=0)
    result = discover(SHOP, time="date", model=expert)
    assert len({frozenset((x.a, x.b)) for x in result.expert.answers}) == len(result.expert.answers) == 6
    assert result.graph.edge("visits[t-2]", "sales").support == "both"
    assert result.graph.edge("sales[t-1]", "ads").support == "data"
    assert [(x.a, x.b, x.kind) for x in result.disagreements] == [("ads", "sales", "denied")]
    assert result.expert.arrows_linked == (3, 3)


def test_knowledge_holds_at_every_lag():
    knowledge = {"tiers": [["ads"], ["sales"]], "forbidden": [["visits", "sales"]], "required": [["heat[t-1]", "ads"]]}
    summary = set(discover(SHOP, time="date", knowledge=knowledge).summary)
    assert ("heat", "ads") in summary
    assert not summary & {("sales", "ads"), ("visits", "sales")}


@pytest.mark.parametrize(
    ("cause", "answered", "truth"),
    [("heat", "heat", 0.6), ("visits", "visits[t-2]", 0.5), ("ads", "ads[t-3]", 0.3), ("heat[t-1]", "heat[t-1]", 0.6)],
)
def test_an_effect_names_its_lag_and_follows_the_paths_through_time(found, cause, answered, truth):
    answer = effect(found, SHOP.sample(frac=1, random_state=0), cause=cause, outcome="sales")
    assert answer.cause == answered
    assert answer.estimate == pytest.approx(truth, abs=0.12)
    assert any("at one time" in warning for warning in answer.warnings) == ("[" not in cause)


def test_a_what_if_keeps_the_users_order_of_rows(found):
    rows = SHOP.sample(frac=1, random_state=0)
    answer = what_if(found, rows, outcome="sales", shift={"visits": 1})
    assert (answer.shift, answer.change) == ({"visits[t-2]": 1}, pytest.approx(0.5, abs=0.1))
    assert answer.by_row["observed"].tolist() == rows["sales"].tolist()
    assert set(answer.by_row.index[answer.by_row["counterfactual"].isna()]) == {0, 1}


def test_check_passes_new_rows_of_the_same_system_and_faults_a_missing_lag(found):
    assert check(found, shop(seed=5)).passed
    changed = shop(seed=5).assign(visits=lambda x: x["visits"] + 0.6 * x["heat"].shift(2).fillna(0))
    first = check(found, changed).violations[0]
    assert {first.a, first.b} == {"heat[t-2]", "visits"}


def test_the_latest_rows_are_held_out_and_predictions_use_the_earlier_ones():
    spoiled = SHOP.assign(sales=SHOP["sales"].where(SHOP.index < 401, SHOP["sales"] + 50))
    result, other = (discover(x, time="date", target="sales", lags=2, method="pc") for x in (SHOP, spoiled))
    assert result.prediction.predictor == other.prediction.predictor
    new = shop(200, seed=3).sample(frac=1, random_state=0)
    with pytest.warns(UserWarning, match="2 of the rows lack a row"):
        predicted = result.predict(new)["prediction"]
    assert (predicted - new["sales"]).std() == pytest.approx(1, abs=0.15)


def test_the_report_draws_one_box_for_each_column_and_the_lag_on_each_edge(found, tmp_path):
    found.save_figure(tmp_path / "graph.svg")
    found.save_report(tmp_path / "report.html")
    figure, page = ((tmp_path / name).read_text("utf-8") for name in ("graph.svg", "report.html"))
    assert (figure.count('rx="6"'), page.count('class="node"')) == (4, 4)
    assert [figure.count(f'font-size="10">{lag}<') for lag in (0, 2)] == [1, 1]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"time": "data"}, "Did you mean 'date'"),
        ({}, {"time": None, "lags": 2}, "--lags needs"),
        ({}, {"lags": 499}, "Lower --lags"),
        ({}, {"hidden": True}, "cannot allow for hidden causes"),
        ({}, {"method": "llm-cd", "target": "sales"}, "cannot use --time"),
        ({}, {"knowledge": {"required": [["ads", "heat[t-1]"]]}}, "lies in the past"),
        ({"date": np.arange(500) // 2}, {}, "name the units' column with --group"),
        ({"date": 7}, {}, "never changes"),
        ({"date": [None, *range(499)]}, {}, "row 1: the cell is empty"),
        ({"date": ["soon", *SHOP["date"].astype(str)[1:]]}, {}, "holds 'soon'"),
        ({"ads[t-1]": SHOP["heat"] ** 3}, {}, "Rename that column"),
    ],
)
def test_what_cannot_be_done_is_refused(change, options, message):
    with pytest.raises(InputError, match=message):
        discover(SHOP.assign(**change), **{"time": "date", **options})


@pytest.mark.parametrize(
    ("cause", "outcome", "message"),
    [("date", "sales", "time itself"), ("ads", "sales[t-1]", "lies in the past"), ("ads[t-99]", "sales", "too far")],
)
def test_a_question_against_time_is_refused(found, cause, outcome, message):
    with pytest.raises(InputError, match=message):
        effect(found, SHOP, cause=cause, outcome=outcome)


def trial(units=40, steps=15):
    """The arm moves x at every step, x moves y one step later, and y follows its own past."""
    unit, (x, y) = np.arange(units), np.random.default_rng(0).normal(size=(2, steps + 10, units))
    for t in range(1, steps + 10):
        x[t] += 2 * (unit % 2)
        y[t] += 0.5 * y[t - 1] + 0.8 * x[t - 1]
    keys = {"unit": np.tile(unit, steps), "step": np.arange(steps).repeat(units), "arm": np.tile(unit % 2, steps)}
    return pd.DataFrame({"x": x[10:].ravel(), "y": y[10:].ravel(), **keys})


def test_a_unit_level_cause_has_acted_at_every_step():
    frame = trial()
    result = discover(frame, time="step", group="unit")
    assert "deny none" in str(check(result, frame))
    assert effect(result, frame, cause="arm", outcome="y").estimate == pytest.approx(3.2, abs=0.4)
    assert "deny none" in str(check(discover(frame, time="step", group="unit", target="arm"), frame))


def test_a_panel_of_two_times_is_refused_for_its_length():
    with pytest.raises(InputError, match="too short for --time"):
        discover(trial(steps=2), time="step", group="unit")


def test_a_calendar_column_has_no_past_and_explains_its_own_cycle():
    dates = pd.date_range("2021-01-01", periods=400)
    frame = unrelated().assign(date=dates, weekday=dates.day_name(), month=dates.month)
    frame["a"] += 2 * (frame.weekday == "Saturday")
    result = discover(frame, time="date")
    assert [str(edge) for edge in result.edges] == ["weekday --> a"]
    assert not result.warnings
    assert "looks like calendar time" in result.explain("weekday", "a")
    found = effect(result, frame, cause="weekday", outcome="a", baseline="Monday", treatment="Saturday")
    assert found.estimate == pytest.approx(2, abs=0.5)


def test_a_calendar_column_that_a_trend_stands_in_for_has_no_effect_of_zero():
    dates = pd.date_range("2021-01-01", periods=400, freq="W")
    frame = unrelated().assign(date=dates, year=dates.year, a=lambda x: x.a + np.arange(400) / 40)
    with pytest.raises(InputError, match="follows from the time"):
        effect(discover(frame, time="date"), frame, cause="year", outcome="a")


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_formula_is_named_once_for_all_its_lags():
    frame = unrelated().assign(step=range(400), total=lambda x: x.a + x.b, c=lambda x: x.a**2 + x.c / 2)
    result = discover(frame, time="step")
    assert sum("weighted sum" in warning for warning in result.warnings) == 1
    assert "deny none" in str(check(result, frame))


def test_a_plain_curve_is_followed_within_few_units():
    frame = trial(units=10, steps=30).assign(y=lambda x: (x.x - 1) ** 2 + np.random.default_rng(1).normal(size=300))
    result = discover(frame.drop(columns=["step", "arm"]), group="unit", knowledge={"tiers": [["x"], ["y"]]})
    found = effect(result, frame, cause="x", outcome="y", baseline=1, treatment=3)
    assert found.estimate == pytest.approx(4, abs=0.7)


def test_check_takes_no_bias_of_a_short_panel_for_a_link():
    frame = unrelated(500).assign(unit=np.arange(500) // 5, step=np.arange(500) % 5)
    result = discover(frame, time="step", group="unit")
    assert not result.edges
    assert check(result, frame).passed
    assert not check(result, frame.assign(b=frame.b + frame.a.shift(fill_value=0))).passed


def test_a_trend_that_a_cause_does_not_pass_on_makes_no_link():
    frame = trial(units=20, steps=20).drop(columns="arm")
    frame = frame.assign(x=frame.x + frame.step / 5, w=frame.step / 6 + np.random.default_rng(1).normal(size=400))
    result = discover(frame, time="step", group="unit")
    assert ("step[each]", "y") in result.series.follows
    assert result.summary == (("x", "y"),)


def test_an_age_moves_with_time_and_has_no_past():
    frame = trial(units=8, steps=30).drop(columns="arm")
    frame = frame.assign(age=20 + 3 * frame.unit + frame.step, y=frame.y + frame.step / 5)
    result = discover(frame, time="step", group="unit")
    assert "age[t-1]" not in result.graph.nodes
    assert not result.graph.parents("age")
    with pytest.raises(InputError, match="follows from the time"):
        effect(result, frame, cause="age", outcome="y")


def test_the_terms_of_a_trend_are_not_named_as_formulas():
    frame = trial(steps=12).drop(columns="arm").assign(y=lambda x: x.y + x.step / 2)
    result = discover(frame.assign(age=frame.unit + frame.step), time="step", group="unit")
    assert result.series.trend > 1
    assert not any("threshold" in warning for warning in result.warnings)


def test_a_question_about_a_key_names_its_flag(found):
    with pytest.raises(InputError, match="given to --time"):
        found.explain("date", "sales")
