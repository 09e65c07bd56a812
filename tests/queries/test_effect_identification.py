"""Instruments, the front door, the user's own sets, mediators, and links that the search missed."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from by_hand import graph_of, result_of
from known_effects import EDGES, linear
from scipy.special import expit

from causalweave import InputError, Knowledge, discover, effect

pytestmark = pytest.mark.usefixtures("short_chains")
TIERS = {"tiers": [["z"], ["x"], ["y"]]}


def x_on_y(result, frame, **asked):
    return effect(result, frame, cause="x", outcome="y", **asked)


def slope(frame, *given):
    return np.linalg.lstsq(frame[["x", *given]].assign(one=1), frame["y"])[0][0]


def with_an_instrument(strength=1.0):
    z, hidden, *noise = np.random.default_rng(0).normal(size=(4, 2000))
    x = strength * z + hidden + noise[0]
    return pd.DataFrame({"z": z, "x": x, "y": x + 2 * hidden + noise[1]})


def wald(frame):
    return frame.z.cov(frame.y) / frame.z.cov(frame.x)


def test_a_required_edge_is_no_evidence_against_confounding():
    frame, known = with_an_instrument(), {"required": [["z", "x"], ["x", "y"]], "forbidden": [["z", "y"], ["y", "z"]]}
    found = x_on_y(discover(frame, hidden=True, knowledge=known), frame)
    assert (found.identified_by, found.instruments) == ("instrument", ("z",))
    assert found.estimate == pytest.approx(wald(frame))


def test_a_named_instrument_gives_two_stage_least_squares_and_its_strength():
    frame = with_an_instrument()
    found = x_on_y(discover(frame, knowledge=TIERS), frame, instrument="z")
    assert found.estimate == pytest.approx(wald(frame))
    assert found.interval[0] < 1 < found.interval[1]
    share = frame.z.corr(frame.x) ** 2
    assert found.instrument_strength.partial_r2 == pytest.approx(share)
    assert found.instrument_strength.first_stage_f == pytest.approx(2000 * share / (1 - share), rel=0.1)


def test_a_weak_instrument_is_warned_of_and_an_idle_one_gives_no_estimate():
    weak, idle = (x_on_y(result_of("z-->x x-->y"), with_an_instrument(x), instrument="z") for x in (0.12, 0))
    assert "only weakly" in "".join(weak.warnings)
    assert weak.interval == weak.instrument_strength.anderson_rubin
    assert (idle.status, idle.estimate) == ("not identified", None)


def test_a_declared_hidden_cause_with_no_way_round_it_is_not_identified():
    frame = with_an_instrument()[["x", "y"]]
    found = x_on_y(discover(frame, knowledge={"required": [["x", "y"]], "confounded": [["x", "y"]]}), frame)
    assert found.status == "not identified"
    assert "--instrument" in found.reason


@pytest.mark.parametrize("hidden", [False, True])
def test_the_front_door_is_found_from_the_knowledge(hidden):
    u, *noise = np.random.default_rng(0).normal(size=(4, 2000))
    m = 0.8 * (x := u + noise[0]) + noise[1]
    frame = pd.DataFrame({"x": x, "m": m, "y": 0.5 * m + 2 * u + noise[2]})
    known = {"required": [["x", "m"], ["m", "y"]], "forbidden": [["x", "y"]], "confounded": [["x", "y"]]}
    found = x_on_y(discover(frame, hidden=hidden, knowledge=known), frame)
    steps = np.polyfit(x, m, 1)[0] * np.linalg.lstsq(frame[["m", "x"]].assign(one=1), frame.y)[0][0]
    assert (found.identified_by, found.mediators) == ("front door", ("m",))
    assert found.estimate == pytest.approx(steps, abs=1e-6)


@pytest.mark.parametrize(("given", "words"), [("z", None), ("", "leaves a path"), ("z,m", "'x' affects 'm'")])
def test_the_users_set_is_used_and_warned_of_if_the_graph_says_it_is_invalid(given, words):
    frame = pd.DataFrame(linear(np.random.default_rng(0), 400))
    found = x_on_y(result_of(EDGES, frame), frame, adjust=given)
    assert found.estimate == pytest.approx(slope(frame, *filter(None, given.split(","))))
    assert [words in x for x in found.warnings if "not valid" in x] == [True] * bool(words)


def test_the_direct_and_indirect_parts_add_up_to_the_effect():
    frame = pd.DataFrame(linear(np.random.default_rng(0), 2000))
    found = x_on_y(result_of(EDGES, frame), frame)
    assert found.direct.estimate + found.indirect.estimate == pytest.approx(found.estimate)
    assert found.direct.interval[0] < 0.7 < found.direct.interval[1]
    assert found.indirect.interval[0] < 0.5 < found.indirect.interval[1]


def test_a_weak_effect_and_a_weak_confounder_that_the_search_missed_still_count():
    z, *noise = np.random.default_rng(1).normal(size=(3, 300))
    frame = pd.DataFrame({"z": z, "x": (x := z + noise[0]), "y": 0.03 * x + 0.05 * z + noise[1]})
    found = x_on_y(discover(frame, knowledge=TIERS), frame)
    assert found.link_probability < 0.5
    assert found.estimate == pytest.approx(slope(frame, "z"))
    assert abs(found.weighted_mean) < abs(found.estimate)


def test_a_column_beside_the_cause_that_bears_on_the_outcome_is_adjusted_for_with_no_edge():
    frame = pd.DataFrame(linear(np.random.default_rng(0), 400))[["x", "z", "y"]]
    result = result_of(graph_of("x-->y", "z"), frame, knowledge=Knowledge(tiers=[["x", "z"], ["y"]]))
    assert x_on_y(result, frame).adjusted_for == ("z",)
    assert x_on_y(replace(result, knowledge=Knowledge()), frame).adjusted_for == ()


def test_a_placebo_outcome_fails_only_where_something_hidden_confounds_it():
    rng = np.random.default_rng(0)
    hidden, *noise = rng.normal(size=(4, 1000))
    x = rng.random(1000) < expit(hidden)
    frame = pd.DataFrame({"x": x, "y": x + hidden + noise[0], "b": hidden + noise[1], "c": noise[2]})
    failed, passed = (x_on_y(result_of(graph_of("x-->y", "bc"), frame), frame, placebo=name) for name in "bc")
    assert (failed.placebo.passed, passed.placebo.passed) == (False, True)
    assert "placebo failed" in "".join(failed.warnings)


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"adjust": "y"}, "one role"),
        ({"instrument": "q"}, "not a variable"),
        ({"instrument": "z", "front_door": "m"}, "cannot be used together"),
        ({"over": "treated"}, "is continuous"),
        ({"over": "most"}, "Choose from"),
        ({"baseline": 0, "treatment": 1e200}, "far outside"),
    ],
)
def test_a_question_that_makes_no_sense_is_refused(asked, words):
    frame = pd.DataFrame(linear(np.random.default_rng(0), 100))
    with pytest.raises(InputError, match=words):
        x_on_y(result_of(EDGES, frame), frame, **asked)


def hidden_by(*edges):
    return nx.DiGraph([*edges, ("u", "x"), ("u", "y")], latents=["u"])


def test_the_rare_levels_of_an_idle_instrument_do_not_make_it_strong():
    rng = np.random.default_rng(3)
    u, a, b = rng.normal(size=(3, 500))
    frame = pd.DataFrame({"z": rng.poisson(1.2, 500), "x": u + a, "y": 2 * u + b})
    for table in (frame, frame.assign(z=[f"site {'abcdefghij'[x]}" for x in frame.z])):
        assert x_on_y(hidden_by("zx", "xy"), table).status == "not identified"


def test_an_instrument_s_control_gets_a_curve_where_a_line_misleads():
    w, u, *noise = np.random.default_rng(0).normal(size=(5, 2000))
    x = (z := 1.0 * (w**2 + noise[0] > 1)) + u + noise[1]
    frame = pd.DataFrame({"w": w, "z": z, "x": x, "y": x + w**2 + u + noise[2]})
    low, high = x_on_y(hidden_by("wz", "wy", "zx", "xy"), frame).interval
    assert 0.5 < low < 1 < high < 1.5


def test_an_instrument_s_slope_is_not_stretched_over_a_curve_or_past_a_probability():
    frame = with_an_instrument()
    straight = x_on_y(hidden_by("zx", "xy"), frame, baseline=-2, treatment=0)
    assert straight.estimate == pytest.approx(2 * wald(frame))
    for y in (frame.y + frame.x**2, frame.y > 0):
        assert "average slope" in x_on_y(hidden_by("zx", "xy"), frame.assign(y=y), baseline=-5, treatment=5).reason


def test_an_instrument_s_control_that_the_cause_affects_is_warned_of():
    frame = with_an_instrument().assign(m=lambda rows: rows.x + np.random.default_rng(1).normal(size=len(rows)))
    found = x_on_y(hidden_by("zx", "xm", "my"), frame, instrument="z", adjust="m")
    assert "'x' affects 'm'" in "".join(found.warnings)


def test_the_front_door_gives_the_treated_their_own_effect():
    luck = (rng := np.random.default_rng(0)).random((3, 4000))
    m = luck[2] < 0.2 + 0.6 * (x := luck[1] < 0.1 + 0.8 * (u := luck[0] < 0.5))
    frame = pd.DataFrame({"x": x, "m": m, "y": 4 * m * u + rng.normal(size=4000)})
    for over, truth in (("all", 1.2), ("treated", 2.16)):
        assert x_on_y(hidden_by("xm", "my"), frame, over=over).estimate == pytest.approx(truth, rel=0.1)


def test_the_alphabet_does_not_choose_who_was_treated():
    frame = with_an_instrument().assign(x=lambda rows: np.where(rows.x > 0, "exposed", "unexposed"))
    with pytest.raises(InputError, match="Name it with --treatment"):
        x_on_y(nx.DiGraph(["xy"]), frame, over="treated")
    assert x_on_y(nx.DiGraph(["xy"]), frame, over="treated", treatment="exposed").baseline == "unexposed"


def test_a_column_that_the_users_graph_lacks_can_be_a_placebo():
    assert not x_on_y(nx.DiGraph(["xy"]), with_an_instrument(), placebo="z").placebo.passed


@pytest.mark.parametrize("confounded", [[], [["x", "y"]]])
def test_an_experiment_on_the_cause_wins_over_confounded_rows(confounded):
    (u, a, b), arm = np.random.default_rng(0).normal(size=(3, 800)), np.repeat(["watched", "set"], 400)
    frame = pd.DataFrame({"arm": arm, "x": (x := a + u * (arm == "watched")), "y": x + 2 * u + b})
    known = {"tiers": [["x"], ["y"]], "confounded": confounded}
    found = x_on_y(discover(frame, condition="arm", interventions={"set": ["x"]}, knowledge=known), frame)
    assert (found.estimate, found.rows) == (pytest.approx(slope(frame[400:])), 400)
    assert "only the rows of 'set'" in found.warnings[0]
