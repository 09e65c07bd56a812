"""Effects where the outcome is not a plain sum of its causes."""

import numpy as np
import pandas as pd
import pytest
from by_hand import result_of
from known_effects import DESIGNS
from scipy.special import expit

from causalweave import effect

BOTH = "a-->x b-->x a-->y b-->y x-->y"


def estimated(edges, columns, **levels):
    frame = pd.DataFrame(columns)
    return effect(result_of(edges, frame), frame, cause="x", outcome="y", **levels)


def test_confounders_that_interact_are_adjusted_for():
    a, b, *noise = np.random.default_rng(0).normal(size=(4, 4000))
    x = a + b + a * b + noise[0]
    found = estimated(BOTH, {"a": a, "b": b, "x": x, "y": x + a + b + a * b + noise[1]})
    assert found.estimate == pytest.approx(1, abs=0.05)
    assert found.model == "linear regression with products"


def test_a_category_that_interacts_with_a_measurement_is_adjusted_for():
    a, b, *noise = np.random.default_rng(0).normal(size=(4, 4000))
    tilt = np.where(a > 0, b, -b)
    x = tilt + noise[0] > 0
    assert estimated(BOTH, {"a": a > 0, "b": b, "x": x, "y": x + tilt + noise[1]}).estimate == pytest.approx(1, abs=0.1)


def test_a_slope_may_vary_with_a_measurement():
    a, *noise = np.random.default_rng(0).normal(size=(3, 4000))
    x = a + 1 + noise[0]
    found = estimated("a-->x a-->y x-->y", {"a": a + 1, "x": x, "y": x * (a + 1) + noise[1]}, baseline=0, treatment=3)
    assert found.estimate == pytest.approx(3, abs=0.15)


def test_products_that_determine_the_cause_do_not_take_its_effect():
    a, b, c, noise = np.random.default_rng(0).normal(size=(4, 4000))
    columns = {"a": a, "b": b, "c": c, "x": a * b, "y": 2 * a * b + a * c + noise}
    assert estimated(f"{BOTH} c-->y", columns).estimate == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("seed", range(4))
def test_a_sharp_bend_in_a_strong_confounder_is_adjusted_for_as_if_its_shape_were_known(seed):
    rng = np.random.default_rng(seed)
    z = rng.uniform(-3, 3, 600)
    bend = expit(4 * z)
    x = 2 * bend + 0.2 * rng.normal(size=600)
    y = 0.4 * x - 3 * bend + 0.2 * rng.normal(size=600)
    known_shape = np.linalg.lstsq(np.column_stack([x, bend, np.ones(600)]), y, rcond=None)[0][0]
    found = estimated("z-->x z-->y x-->y", {"z": z, "x": x, "y": y})
    assert found.estimate == pytest.approx(known_shape, abs=0.03)


@pytest.mark.parametrize("rows", [200, 400, 600])
def test_curves_do_not_hide_a_step_in_two_confounders_of_a_short_table(rows):
    design, errors = DESIGNS["step in two columns"], []
    for run in range(8):
        z, w, x, y = design.draw(np.random.default_rng(run), rows).values()
        known_shape = np.linalg.lstsq(np.column_stack([x, (z > 0) & (w > -0.3), np.ones(rows)]), y, rcond=None)[0][0]
        errors.append(design.ask(np.random.default_rng(run), rows).estimate - known_shape)
    assert np.abs(errors).mean() < 0.05
