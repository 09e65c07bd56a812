"""The estimators and their checks, on simulations that a plain regression gets wrong."""

import numpy as np
import pandas as pd
import pytest
from by_hand import result_of
from known_effects import DESIGNS
from scipy.signal import lfilter
from scipy.special import expit

from causalweave import discover, effect, what_if

TRIANGLE = "z-->x z-->y x-->y"


def x_on_y(frame, edges=TRIANGLE, **asked):
    return effect(result_of(edges, frame), frame, cause="x", outcome="y", **asked)


@pytest.mark.parametrize("name", [name for name in DESIGNS if "weak" not in name])
def test_the_interval_holds_the_truth_and_is_narrow(name):
    design, by_subject = DESIGNS[name], "by subject" in name
    found = design.ask(np.random.default_rng(0), 12_000 if by_subject or "instrument" in name else 2000)
    assert found.interval[0] < design.truth < found.interval[1]
    assert np.ptp(found.interval) < design.truth * (1 if by_subject else 0.6)


@pytest.mark.parametrize("name", ["cause given by subject", "cause given by subject, no flag"])
def test_intervals_are_as_wide_as_the_subjects_make_them(name):
    answers = [DESIGNS[name].ask(np.random.default_rng(run), 1000) for run in range(30)]
    margin = np.mean([np.ptp(x.interval) / 2 for x in answers])
    assert margin == pytest.approx(2 * np.std([x.estimate for x in answers]), rel=0.25)


@pytest.mark.usefixtures("short_chains")
def test_in_a_series_the_interval_allows_for_noise_that_lasts():
    x, noise = lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=(2, 2000)))
    frame = pd.DataFrame({"x": x, "y": 0.4 * x + noise})
    plain, found = x_on_y(frame.sample(frac=1, random_state=0), "x-->y"), x_on_y(frame, "x-->y")
    assert np.ptp(found.interval) > 2 * np.ptp(plain.interval)
    assert "--time" in "".join(found.warnings)
    frame["step"] = range(2000)
    found = effect(discover(frame, time="step", knowledge={"tiers": [["x"], ["y"]]}), frame, cause="x", outcome="y")
    assert found.interval[0] < 0.4 < found.interval[1]
    assert "serial dependence" in found.model


def test_a_few_units_own_slopes_are_not_taken_for_a_curve():
    rng, firm = np.random.default_rng(2), np.arange(220) // 20
    size, slopes = np.exp(rng.normal(size=11))[firm], rng.normal(0.4, 0.1, 11)[firm]
    x = size * (3 + rng.normal(size=220))
    frame = pd.DataFrame({"firm": firm, "x": x, "y": slopes * x + 0.1 * size * rng.normal(size=220)})
    found = effect(result_of("x-->y", frame, set_aside=("firm",)), frame, cause="x", outcome="y", group="firm")
    within = frame[["x", "y"]] - frame.groupby("firm").transform("mean")
    assert found.estimate == pytest.approx(within.x.cov(within.y) / within.x.var())


def test_one_row_with_a_wild_weight_does_not_take_over():
    rng = np.random.default_rng(0)
    z, noise = rng.normal(size=(2, 2000))
    x = rng.random(2000) < expit(3 * z)
    x[z.argmin()], noise[z.argmin()] = True, 3
    found = x_on_y(pd.DataFrame({"z": z, "x": x, "y": x + z + noise}))
    assert found.estimate == pytest.approx(1, abs=0.3)


def test_among_a_survey_s_many_controls_the_effect_on_the_treated_has_overlap_and_that_on_all_has_none():
    rng = np.random.default_rng(0)
    z, noise = rng.normal(size=(2, 4000))
    x = rng.random(4000) < 0.5 * expit(6 * (z - 1))
    frame = pd.DataFrame({"z": z, "x": x, "y": x + np.abs(z) + noise})
    everyone, treated = x_on_y(frame), x_on_y(frame, over="treated")
    assert "mostly by extrapolation" in repr(everyone)
    assert "--over treated" in "".join(everyone.warnings)
    assert treated.interval[0] < 1 < treated.interval[1]
    (balance,) = treated.balance
    assert (treated.overlap.poor, balance.before > 1, abs(balance.after) < 0.1) == (0, True, True)


def test_a_confounder_as_strong_as_the_robustness_value_erases_the_effect():
    z, hidden, *noise = np.random.default_rng(0).normal(size=(4, 5000))
    frame = pd.DataFrame({"z": z, "x": z + 0.5 * hidden + noise[0], "y": z + 0.5 * hidden + noise[1]})
    # It explains 0.2 of what z leaves of x. Given x it explains 0.167 of what is left of y.
    assert x_on_y(frame).sensitivity.robustness == pytest.approx(0.18, abs=0.025)


def test_dropout_that_follows_a_mediator_is_allowed_for():
    rng = np.random.default_rng(0)
    m = (x := rng.random(2000) < 0.5) + rng.normal(size=2000)
    y = np.where(rng.random(2000) < expit(2 * m - 1), np.nan, 2 * m + rng.normal(size=2000))
    found = x_on_y(pd.DataFrame({"x": x, "m": m, "y": y}), "x-->m m-->y")
    assert found.interval[0] < 2 < found.interval[1]
    assert found.direct.interval[0] < 0 < found.direct.interval[1]


def test_a_region_with_no_outcomes_is_warned_of():
    z, *noise = np.random.default_rng(0).normal(size=(3, 600))
    frame = pd.DataFrame({"z": z, "x": noise[0] > 0, "y": np.where(z > 0, np.nan, z + noise[1])})
    for found in (x_on_y(frame), what_if(result_of(TRIANGLE, frame), frame, set={"x": True}, outcome="y")):
        assert "hardly any others like them have a value of 'y'" in "".join(found.warnings)


def test_a_threshold_in_the_cause_is_a_step():
    z, *noise = np.random.default_rng(0).normal(size=(3, 800))
    frame = pd.DataFrame({"z": z, "x": (x := z + noise[0]), "y": 2 * (x > 0.5) + z + 0.3 * noise[1]})
    assert x_on_y(frame, baseline=0.3, treatment=0.7).estimate == pytest.approx(2, abs=0.15)
    found = what_if(result_of(TRIANGLE, frame), frame, set={"x": 0.7}, outcome="y")
    assert found.change == pytest.approx(2 * np.mean(x <= 0.5), abs=0.1)
