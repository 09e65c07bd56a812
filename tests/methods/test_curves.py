"""Curved relations: the score that `auto` chooses, its test of independence, and what queries make of them."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from by_hand import result_of
from chunking import saved, treat_as_large

from causalweave import InputError, Result, Study, check, discover, effect, what_if
from causalweave.search.score import curves

pytestmark = pytest.mark.usefixtures("short_chains")

DIAMOND = {("t", "p"), ("t", "q"), ("p", "s"), ("q", "s")}


def diamond(rows=400, seed=0, level=lambda: 0, shifted=""):
    """U-shaped and wavy links, two of which no line shows. `level` is added to every column's noise."""
    rng = np.random.default_rng(seed)

    def noisy(name, values):
        return rng.uniform(0, 3, rows) if name == shifted else values + 0.3 * rng.normal(size=rows) + level()

    t = rng.uniform(-2, 2, rows) + level()
    p, q = noisy("p", t**2), noisy("q", np.sin(2 * t))
    return pd.DataFrame({"t": t, "p": p, "q": q, "s": noisy("s", p + 2 * q**2)})


@cache
def found():
    return discover(diamond())


def links(result):
    return {frozenset((edge.a, edge.b)) for edge in result.edges}


def test_auto_finds_the_links_that_a_line_misses_and_trusts_the_table():
    result, straight = found(), discover(diamond(), score="linear")
    assert (result.score, set(result.dag), result.data_weight) == ("curved", DIAMOND, 1)
    assert "additive curves" in [x.name for x in result.assumptions]
    assert (straight.score, "score" in straight.to_dict()) == ("linear", False)
    assert links(straight) != links(result)


def test_an_arrow_from_a_curve_is_labelled_and_weaker_than_a_collider(tmp_path):
    result = found()
    curve, collider = result.graph.edge("t", "p"), result.graph.edge("p", "s")
    assert (curve.mark, curve.source, curve.rests_on, collider.rests_on) == ("-->", "data", "curve", None)
    assert curve.direction <= 0.9 < collider.direction
    assert "shape of a curve" in result.explain("t", "p")
    assert "curve" not in result.explain("p", "s")
    assert "t --> p" in str(result).split("--score linear")[1]
    result.save(tmp_path)
    assert Result.load(tmp_path) == result
    assert [x.get("rests_on") for x in json.loads((tmp_path / "result.json").read_text())["edges"]].count("curve") == 2
    assert "<td>the shape of a curve" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_knowledge_and_an_expert_can_overrule_a_curve(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=400)
    frame = pd.DataFrame({"x": x, "y": np.tanh(2 * x) + 0.3 * rng.normal(size=400)})
    assert discover(frame).graph.edge("x", "y").rests_on == "curve"
    (tmp_path / "answers.csv").write_text("a,b,answer,probability\nx,y,b->a,0.95\n")
    for given in (
        {"knowledge": {"tiers": [["y"], ["x"]]}},
        {"model": f"table:{tmp_path}/answers.csv", "trust": "model"},
    ):
        (edge,) = discover(frame, **given).edges
        assert (edge.a, edge.rests_on) == ("y", None)


@pytest.mark.parametrize("noise", ["normal", "uniform", "exponential"])
def test_a_straight_link_gets_no_direction_from_the_basis(noise):
    """With noise that is not normal, the regression of a cause on its effect is curved."""
    rng = np.random.default_rng(1)
    x, e = (z / z.std() for z in getattr(rng, noise)(size=(2, 600)))
    straight = pd.DataFrame({"x": x, "y": x + e})
    assert discover(straight).score == "linear"
    result = discover(pd.concat([straight, diamond(600)], axis="columns"))
    assert (result.score, result.graph.edge("x", "y").mark) == ("curved", "---")


def test_an_effect_on_a_bent_scale_is_not_taken_for_the_cause():
    x, e = np.random.default_rng(2).normal(size=(2, 600))
    (edge,) = discover(pd.DataFrame({"x": x, "y": np.exp(0.2 * (x + 0.7 * e))}), score="curved").edges
    assert edge.mark == "---"


def test_auto_stays_linear_where_curves_come_from_dependent_rows_or_uneven_noise():
    rng = np.random.default_rng(3)
    x, e, f = rng.normal(size=(3, 500))
    y = np.tanh(x) + 0.3 * e * np.exp(0.8 * np.abs(x))
    assert discover(pd.DataFrame({"x": x, "y": y, "z": y + f * (0.1 + np.abs(y))})).score == "linear"
    assert discover(pd.DataFrame(rng.normal(size=(300, 3)).cumsum(axis=0), columns=list("abc"))).score == "linear"


def test_slow_series_with_straight_links_start_no_search_for_curves(monkeypatch):
    searches = []
    monkeypatch.setattr(curves, "_CurveSearch", lambda *given: searches.append(given))
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 5)).cumsum(axis=0), columns=list("abcde"))
    assert discover(frame.assign(step=range(600)), time="step", method="pc").score == "linear"
    assert not searches


def test_one_wild_value_hides_no_curve():
    frame = diamond()
    frame.loc[3, "p"] = 1e7
    assert links(discover(frame)) >= links(found())


def test_the_order_of_rows_and_columns_and_the_units_do_not_matter():
    other = diamond().sample(frac=1, random_state=0)[list("sqpt")] * [1e6, 1e-3, 5, 2] + 7
    assert discover(other).edges == found().edges


def test_missing_values_are_filled_along_the_curves_in_a_mixed_table():
    frame, rng = diamond(), np.random.default_rng(4)
    frame["far"] = np.where(frame["t"].abs() + 0.4 * rng.normal(size=400) > 1, "yes", "no")
    result = discover(frame.mask(rng.random(frame.shape) < 0.15))
    assert (set(result.dag), result.data_weight) == (DIAMOND | {("t", "far")}, 1)


def test_chunks_give_the_graph_of_the_whole_table(monkeypatch, tmp_path):
    treat_as_large(monkeypatch, cells=1000)
    path = saved(diamond(), tmp_path / "rows.csv")
    assert (discover(path).dag, links(discover(path, method="pc"))) == (found().dag, links(found()))


def test_curves_are_found_within_units_in_experiments_and_across_lags():
    rng, unit = np.random.default_rng(5), np.arange(100).repeat(6)
    panel = diamond(600, level=lambda: 0.3 * rng.normal(size=100)[unit]).assign(unit=unit)
    assert set(discover(panel, group="unit").dag) == DIAMOND
    arms = pd.concat([diamond(250, 6).assign(arm="none"), diamond(200, 7, shifted="q").assign(arm="q")])
    result = discover(arms, condition="arm", interventions={"q": ["q"]})
    assert (set(result.dag), result.shifting) == (DIAMOND, ())
    x, e = rng.normal(size=(2, 300))
    assert discover(pd.DataFrame({"day": range(300), "x": x, "y": np.roll(x, 1) ** 2 + e}), time="day").summary == (
        ("x", "y"),
    )


@pytest.mark.parametrize("options", [{"method": "pc"}, {"method": "fci"}, {"hidden": True}])
def test_tests_of_independence_see_curves(options):
    result = discover(diamond(), **options)
    assert (result.score, result.tests.test, links(result)) == ("curved", "curved", links(found()))


def test_check_faults_a_graph_that_misses_a_u_and_seldom_a_right_one():
    right, lacking = result_of("t-->p t-->q p-->s q-->s"), result_of("t-->q p-->s q-->s")
    assert {check(lacking, diamond()).violations[0].a, check(lacking, diamond()).violations[0].b} == {"p", "t"}
    assert sum(not check(right, diamond(seed=seed)).passed for seed in range(12)) <= 1


def test_effect_and_what_if_follow_the_curve():
    frame, truth = diamond(), np.sin(1.6) - np.sin(-0.4)
    low, high = effect(found(), frame, cause="t", outcome="q", baseline=-0.2, treatment=0.8).interval
    assert low < truth < high < low + 0.4
    assert any("mean slope" in x for x in effect(found(), frame, cause="t", outcome="p").warnings)
    answer = what_if(found(), frame, outcome="s", set={"t": 0.8})
    low, high = np.add(answer.interval, answer.observed)
    assert low < 0.8**2 + 2 * (np.sin(1.6) ** 2 + 0.09) < high < low + 0.8
    assert any("shape of a curve" in x for x in answer.warnings)


def test_a_study_adds_up_curves_over_batches_of_any_size(tmp_path):
    for seed, rows in enumerate([200, 200, 20]):
        result = Study(tmp_path).update(diamond(rows, seed))
    assert (result.score, set(result.dag), result.rows, result.shifting) == ("curved", DIAMOND, 420, ())


def test_a_study_without_basis_moments_switches_once_they_hold_half_its_rows(tmp_path):
    """A study of an earlier release has none, and nor has one that used --score linear."""
    Study(tmp_path, score="linear").update(diamond(300))
    waiting, switched = (Study(tmp_path, score="auto").update(diamond(200, seed)) for seed in (1, 2))
    assert (waiting.score, switched.score, set(switched.dag)) == ("linear", "curved", DIAMOND)
    assert any("last 200 of its 500 rows" in x for x in waiting.warnings)
    assert any("last 400 of its 700 rows" in x for x in switched.warnings)


@pytest.mark.parametrize("options", [{"method": "pc", "test": "rank"}, {"method": "llm-cd", "target": "s"}])
def test_the_curved_score_is_refused_where_only_linear_tests_can_run(options):
    with pytest.raises(InputError, match="--score curved"):
        discover(diamond(), score="curved", **options)
