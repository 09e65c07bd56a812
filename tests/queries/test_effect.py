import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from by_hand import result_of
from known_effects import EDGES, MODELS, by_effect, categorical, linear, measure
from truth import categorical_table, linear_table

from causalweave import Edge, Graph, InputError, Knowledge, Result, Study, discover, effect
from causalweave.graph.draws import Draws

TRIANGLE = "z-->x z-->y x-->y"


def x_on_y(edges, frame, pag=False, **options):
    result = edges if isinstance(edges, Result) else result_of(edges, frame, pag)
    return effect(result, frame, cause="x", outcome="y", **options)


def least_squares(frame, *given):
    return np.linalg.lstsq(frame[["x", *given]].assign(one=1), frame["y"])[0][0]


@pytest.mark.parametrize("model", MODELS)
def test_given_the_right_graph_effects_are_unbiased_and_intervals_cover(model):
    """Against the spread of the estimates, which shows a wrong width in fewer runs than the coverage does."""
    found = measure(model, by_effect, runs=(runs := 60))
    assert abs(found.bias) < 3 * found.error
    assert found.margin == pytest.approx(1.96 * found.error * runs**0.5, rel=0.2)
    assert found.coverage >= 0.9


def test_the_set_holds_causes_of_the_outcome_and_no_mediator_or_common_effect():
    frame = pd.DataFrame(linear(np.random.default_rng(0), 400))
    found = x_on_y(EDGES, frame)
    assert (found.status, found.adjusted_for, found.warnings) == ("identified", ("w", "z"), ())
    assert found.estimate == pytest.approx(least_squares(frame, "w", "z"))
    assert x_on_y(result_of(EDGES, frame), frame.drop(columns="w")).adjusted_for == ("z",)


def test_units_and_the_order_of_rows_and_columns_do_not_matter():
    frame = linear_table("zx zy xy", 200)
    other = frame.assign(x=frame.x * 1000 + 1e9, z=frame.z / 1e6).iloc[::-1, ::-1]
    assert np.array(x_on_y(TRIANGLE, other).interval) * 1000 == pytest.approx(x_on_y(TRIANGLE, frame).interval)


def test_a_curved_effect_is_the_difference_between_the_two_values_asked_for():
    frame = linear_table("zx zy", 3000).eval("y = y + x**2")
    found = x_on_y(TRIANGLE, frame, baseline=1, treatment=2)
    assert (found.estimate, found.model) == (pytest.approx(3, abs=0.15), "linear regression with squares and cubes")
    assert "extrapolation" in x_on_y(TRIANGLE, frame, baseline=1, treatment=50).warnings[0]


@pytest.mark.parametrize("labels", [("no", "yes"), ("low", "high"), ("9", "10"), ("control", "Drug")])
def test_the_default_contrast_runs_in_the_categories_natural_order(labels):
    frame = pd.DataFrame(
        {
            "x": np.repeat(labels[::-1], [30, 20]),
            "y": np.repeat([5.5, 3.5], [30, 20]) + np.r_[np.linspace(-1, 1, 30), np.linspace(-1, 1, 20)],
        }
    )
    found = x_on_y("x-->y", frame)
    assert (found.baseline, found.treatment, found.estimate) == (*labels, pytest.approx(2))


def test_further_levels_and_categories_are_compared_too():
    frame = categorical_table("xy", 600)
    found, shares = x_on_y("x-->y", frame), pd.crosstab(frame.x, frame.y, normalize="index")
    assert len(found.others) == 3
    for one in (found, *found.others):
        assert one.estimate == pytest.approx((shares.loc[one.treatment] - shares.loc["level 0"])[one.category])


def test_open_directions_without_a_posterior_give_a_range_and_no_estimate():
    frame = linear_table("zx zy xy", 500)
    found, slopes = x_on_y("z---x z---y x---y", frame), [0, least_squares(frame, "z"), least_squares(frame)]
    assert (found.status, found.estimate) == ("bounded", None)
    assert sorted(case.estimate for case in found.cases) == pytest.approx(slopes)
    assert found.range == pytest.approx((0, slopes[2]))
    assert found.interval[0] == 0 < slopes[2] < found.interval[1]


def test_an_open_direction_that_does_not_bear_on_the_effect_leaves_it_identified():
    assert x_on_y("a---x x-->y b-->y", linear_table("ax xy by", 100)).status == "identified"


def with_posterior(frame, forward):
    """x → y in that many of 100 draws, and y → x in the rest."""
    dags = np.array([[[0, 1], [0, 0]]] * forward + [[[0, 0], [1, 0]]] * (100 - forward), bool)
    graph = Graph(["x", "y"], [Edge("x", "y", "---", 1.0, forward / 100)])
    return result_of(graph, frame, method="weave", draws=Draws.of(dags, ["x", "y"]))


def test_the_estimate_allows_the_link_and_the_weighted_mean_counts_other_graphs_as_zero():
    frame = linear_table("xy", 300)
    found, sure = x_on_y(with_posterior(frame, 70), frame), x_on_y("x-->y", frame)
    assert (found.status, [case.probability for case in found.cases]) == ("averaged", [0.7, 0.3])
    assert (found.estimate, found.interval, found.link_probability) == (sure.estimate, sure.interval, 0.7)
    assert found.weighted_mean == pytest.approx(0.7 * sure.estimate)
    assert "if x comes before y" in repr(found)


def test_an_effect_that_most_graphs_rule_out_is_zero_with_the_interval_of_their_mixture():
    frame = linear_table("xy", 300)
    found, sure = x_on_y(with_posterior(frame, 10), frame), x_on_y("x-->y", frame)
    spread = (sure.interval[1] - sure.estimate) / 1.968
    drawn = np.r_[sure.estimate + spread * np.random.default_rng(0).standard_t(298, 10_000), np.zeros(90_000)]
    assert (found.status, found.estimate) == ("no path", 0)
    assert found.interval == pytest.approx(np.quantile(drawn, [0.025, 0.975]), abs=0.003)


def test_edges_that_were_edited_outrank_the_stored_posterior():
    frame = linear_table("xy", 300)
    found = x_on_y(replace(with_posterior(frame, 70), graph=result_of("x-->y").graph), frame)
    assert (found.status, found.estimate) == ("identified", pytest.approx(least_squares(frame)))
    assert "edges alone" in found.warnings[0]


@pytest.mark.parametrize("edges", ["xo-oy", "xo->y", "x-->y", "x<->y", "zo->x x-->m m-->y x<->y"])
def test_where_a_hidden_cause_may_confound_it_the_effect_is_not_identified(edges):
    found = x_on_y(edges, linear_table("zx xm my", 100), pag=True)
    assert (found.status, found.estimate, found.interval) == ("not identified", None, None)
    assert "hidden common cause" in found.reason
    assert "not identified" in str(found)


def test_no_causal_path_is_an_effect_of_zero():
    frame = linear_table("yx", 100)
    later = result_of("x<->y", frame, pag=True, knowledge=Knowledge(tiers=[["y"], ["x"]]))
    for found in (x_on_y("y-->x", frame), x_on_y("yo->x", frame, pag=True), x_on_y(later, frame)):
        assert (found.status, found.estimate) == ("no path", 0)


@pytest.mark.parametrize(
    "find",
    [
        lambda frame, _: discover(frame),
        lambda frame, _: discover(frame, hidden=True),
        lambda frame, _: discover(frame, method="pc", alpha=0.01),
        lambda frame, _: discover(frame, method="fci", alpha=0.01),
        lambda frame, _: discover(frame, method="llm-cd", target="y", alpha=0.01),
        lambda frame, folder: Study(folder).update(frame),
        lambda frame, folder: Study(folder, method="nlpscm", alpha=0.01).update(frame),
    ],
    ids=["weave", "hidden", "pc", "fci", "llm-cd", "study", "nlpscm"],
)
def test_every_method_s_stored_result_gives_the_effect(find, tmp_path, short_chains):
    frame = linear_table("ax bx zx zy xy", 3000)
    found = x_on_y(Result.from_dict(find(frame, tmp_path / "study").to_dict()), frame)
    assert (found.estimate, found.adjusted_for) == (pytest.approx(0.8, abs=0.05), ("z",))


def test_rows_with_an_empty_cell_are_left_out_only_where_the_column_is_needed():
    frame = linear_table("zx zy xy yc", 200)
    frame.loc[:19, "z"] = frame.loc[100:, "c"] = np.nan
    found = x_on_y(f"{TRIANGLE} y-->c", frame)
    assert (found.rows, found.estimate) == (180, pytest.approx(least_squares(frame[20:], "z")))
    assert found.warnings[0].startswith("20 of 200 rows")


def test_a_stratum_seen_at_one_level_only_is_warned_of():
    frame = pd.DataFrame(categorical(np.random.default_rng(0), 900))
    found = x_on_y(TRIANGLE, frame.assign(x=frame.x | (frame.z == 2)))
    assert found.warnings[0].startswith(f"Overlap is poor for {(frame.z == 2).mean():.0%}")


@pytest.mark.parametrize(
    ("x", "z"),
    [("ac", "pq"), ("abbc", "ppqq"), (np.arange(20) / 7, np.arange(20) / 3)],
    ids=["categories", "with a third level in both strata", "numbers"],
)
def test_with_no_overlap_at_all_there_is_no_estimate(x, z):
    frame = pd.DataFrame({"x": np.resize(list(x), 60), "z": np.resize(list(z), 60), "y": np.sin(np.arange(60))})
    found = x_on_y(TRIANGLE, frame)
    assert found.estimate is None
    assert "no overlap" in found.reason


def test_what_the_search_noticed_is_passed_on(short_chains):
    frame = linear_table("ay", 200).eval("x = 2 * a")
    assert "rescaled copy of 'a'" in x_on_y(discover(frame), frame).warnings[0]
    frame = linear_table("xy yc", 100)
    shifting = [result_of("x-->y y-->c", frame, shifting=tuple(names)) for names in ("xy", "xc")]
    assert ["one batch at a time" in str(x_on_y(result, frame)) for result in shifting] == [True, False]


def test_names_and_categories_are_matched_across_spellings(tmp_path):
    frame = categorical_table("zx zy xy", 300)
    frame.assign(x=frame.x.str.upper()).rename(columns={"y": "Y"}).to_csv(tmp_path / "rows.csv", sep=";", index=False)
    assert x_on_y(result_of(TRIANGLE, frame), tmp_path / "rows.csv") == x_on_y(TRIANGLE, frame)


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [
        ({"cause": "X"}, {}, "Did you mean 'x'"),
        ({"cause": "y"}, {}, "both 'y'"),
        ({"treatment": "level 9"}, {}, "not a category of 'x'. Choose from 'level 0'"),
        ({"baseline": "level 1", "treatment": "level 1"}, {}, "the same value"),
        ({"category": "level 1"}, {}, "Leave out --category"),
        ({"cause": "y", "outcome": "x", "treatment": 1}, {}, "Give both"),
        ({"cause": "y", "outcome": "x", "baseline": "some", "treatment": 1}, {}, "not a finite number"),
        ({}, {"z": None}, "every cell is empty"),
        ({}, {"x": "level 1"}, "one category"),
        ({}, {"x": "other"}, "Recode"),
        ({}, {"y": "text"}, "column 'y'"),
    ],
)
def test_bad_input_is_refused_with_its_cause(options, change, message):
    frame = categorical_table("zx", 60).assign(y=np.sin(np.arange(60)))
    with pytest.raises(InputError, match=message):
        effect(result_of(TRIANGLE, frame), frame.assign(**change), **{"cause": "x", "outcome": "y"} | options)


def test_a_missing_confounder_a_row_of_totals_and_a_cycle_are_refused():
    frame = linear_table("zx zy xy", 50)
    result = result_of(TRIANGLE, frame)
    with pytest.raises(InputError, match="has no column 'z'"):
        x_on_y(result, frame.drop(columns="z"))
    with pytest.raises(InputError, match="looks like totals"):
        x_on_y(result, frame.set_axis([*map(str, range(49)), "Total"]).reset_index())
    with pytest.raises(InputError, match="cycle"):
        x_on_y("x-->y y-->z z-->x", frame)


def test_the_json_is_plain_even_where_nothing_varies():
    frame = linear_table("zx", 30).assign(y=1.5)
    printed = json.loads(json.dumps(x_on_y(TRIANGLE, frame).to_dict(), allow_nan=False))
    assert printed["estimate"] == pytest.approx(0, abs=1e-6)
