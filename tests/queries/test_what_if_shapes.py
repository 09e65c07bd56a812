"""What-ifs where a straight line on the graph as found would be confidently wrong."""

import numpy as np
import pandas as pd
import pytest
from by_hand import result_of
from scipy.signal import lfilter
from scipy.special import expit
from truth import linear_table

from causalweave import Edge, Graph, InputError, Knowledge, discover, what_if

TRIANGLE = "z-->x z-->y x-->y"


def asked(edges, frame, known=None, **action):
    return what_if(result_of(edges, frame, knowledge=Knowledge(**known or {})), frame, outcome="y", **action)


def covers(found, truth, within):
    return found.interval[0] < truth < found.interval[1] and abs(found.change - truth) < within


@pytest.mark.parametrize("shape", [lambda z: np.tanh(4 * z), lambda z: 2.0 * (z > 0.3), np.exp])
@pytest.mark.parametrize("binary", [False, True])
def test_a_confounder_of_any_shape_is_adjusted_for(shape, binary):
    rng = np.random.default_rng(1)
    z, noise, luck = *rng.normal(size=(2, 3000)), rng.logistic(size=3000)
    x = shape(z) + noise
    before, after = (0.4 * (x + amount) - 2 * shape(z) + luck for amount in (0, 0.5))
    frame = pd.DataFrame({"z": z, "x": x, "y": before > 0 if binary else before})
    truth = np.mean(expit(after - luck) - expit(before - luck)) if binary else 0.2
    assert covers(asked(TRIANGLE, frame, shift={"x": 0.5}), truth, 0.3 * truth)


def test_an_outcome_that_grows_exponentially_stays_positive():
    z, noise, luck = np.random.default_rng(0).normal(size=(3, 2000))
    x = 0.5 * z + noise
    frame = pd.DataFrame({"z": z, "x": x, "y": np.exp(z + 0.3 * x + 0.3 * luck)})
    found = asked(TRIANGLE, frame, shift={"x": -1})
    np.testing.assert_allclose(found.by_row.counterfactual, frame.y * np.exp(-0.3), rtol=0.03)


def test_a_count_gets_its_mean_unless_a_category_is_asked_for():
    rng = np.random.default_rng(0)
    x = rng.random(2000) < 0.5
    frame = pd.DataFrame({"x": x, "y": rng.binomial(4, 0.2 + 0.3 * x)})
    found = asked("x-->y", frame, set={"x": True})
    assert (found.category, found.observed) == (None, pytest.approx(frame.y.mean()))
    assert found.by_row.counterfactual.mean() == pytest.approx(found.counterfactual) == frame.y[x].mean()
    assert asked("x-->y", frame, set={"x": True}, category=4).counterfactual == pytest.approx((frame.y[x] == 4).mean())


def test_rows_that_lack_only_the_outcome_still_count():
    rng = np.random.default_rng(0)
    z, noise, x = *rng.normal(size=(2, 2000)), rng.random(2000) < 0.5
    y = x * (1 + z) + noise
    frame = pd.DataFrame({"z": z, "x": x, "y": np.where(rng.random(2000) < expit(2 * z), np.nan, y)})
    found = asked("z-->y x-->y", frame, set={"x": False})
    assert (found.rows, found.observed) == (2000, pytest.approx(y.mean(), abs=0.1))
    assert covers(found, -0.5, 0.1)


def test_a_link_and_a_confounder_that_the_search_missed_are_allowed_for():
    frame, tiers = linear_table("zx zy xy", 1000), {"tiers": [["z"], ["x"], ["y"]]}
    found = asked(Graph("xyz"), frame, tiers, shift={"x": 1})
    assert found.identified
    assert covers(found, 0.8, 0.1)
    assert [said.rpartition(": ")[2] for said in found.assumptions[1:]] == ["x --> y.", "z."]
    assert not asked(Graph("xyz"), frame, shift={"x": 1}).identified
    assert asked(Graph("xyz"), frame, {**tiers, "forbidden": [["x", "y"]]}, shift={"x": 1}).change == 0


def test_a_missed_link_to_a_later_cause_of_the_outcome_is_allowed_for():
    graph, tiers = Graph("mxy", [Edge("m", "y")]), {"tiers": [["x"], ["m"], ["y"]]}
    assert covers(asked(graph, linear_table("xm my", 1000), tiers, shift={"x": 1}), 0.64, 0.1)


@pytest.mark.parametrize(("pair", "identified"), [("xy", False), ("my", False), ("xm", False), ("wy", True)])
def test_a_declared_hidden_cause_is_a_doubt_only_where_it_biases_an_equation(pair, identified):
    frame = linear_table("xm my wy", 200)
    found = asked("x-->m m-->y w-->y", frame, {"confounded": [list(pair)]}, shift={"x": 1})
    assert (found.identified, found.interval is not None) == (identified, identified)


@pytest.mark.parametrize(
    ("cause", "action"),
    [
        ("z + 0.1 * x > 0", {"set": {"x": True}}),
        ("z + 0.1 * x", {"set": {"x": 1}}),
        ("z + 0.1 * x", {"shift": {"x": 1}}),
    ],
)
def test_poor_overlap_is_warned_of(cause, action):
    frame = linear_table("xy zy", 400)
    assert "Overlap is poor" in "".join(asked(TRIANGLE, frame.eval(f"x = {cause}"), **action).warnings)


def test_a_rare_category_and_a_wild_outcome_are_warned_of():
    frame = linear_table("xy", 200)
    assert "Few rows (4)" in asked("x-->y", frame.assign(x=frame.index < 4), set={"x": True}).warnings[0]
    assert "so skewed" in asked("x-->y", frame.assign(y=frame.y + 99 * (frame.index < 2)), set={"x": 0}).warnings[0]


@pytest.mark.parametrize("action", ["set", "shift"])
def test_an_absurd_value_is_refused(action):
    with pytest.raises(InputError, match="far outside the range of 'x'"):
        asked("x-->y", linear_table("xy", 50), **{action: {"x": 1e200}})


def test_parents_of_many_levels_get_a_regression_in_place_of_cells_with_one_row():
    rng = np.random.default_rng(0)
    codes = rng.integers(12, size=(3, 1500))
    frame = pd.DataFrame({name: [f"level {code}" for code in own] for name, own in zip("xab", codes, strict=True)})
    frame["y"] = np.array(["p", "q", "r"])[np.where(rng.random(1500) < 0.6, codes[0], rng.integers(3, size=1500)) % 3]
    found = asked("x-->y a-->y b-->y", frame, set={"x": "level 2"})
    assert covers(found, 0.4, 0.08)
    assert not found.warnings


def test_in_a_series_the_interval_allows_for_noise_that_lasts():
    x, noise = lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=(2, 1000)))
    frame = pd.DataFrame({"day": range(1000), "x": x, "y": x + noise}).sample(frac=1, random_state=0)
    series = discover(frame, time="day", lags=1, method="pc").series
    result = result_of(
        Graph(["x", "y", *series.derived], [Edge("x", "y")]), frame, series=series, options={"time": "day"}
    )
    lasting, plain = what_if(result, frame, shift={"x": 1}, outcome="y"), asked("x-->y", frame, shift={"x": 1})
    assert np.ptp(lasting.interval) / np.ptp(plain.interval) == pytest.approx(np.sqrt(1.64 / 0.36), rel=0.35)
