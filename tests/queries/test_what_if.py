import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest
from by_hand import result_of
from known_effects import EDGES, by_what_if, categorical_cause, linear, measure
from truth import categorical_table, linear_table

from causalweave import Edge, Graph, InputError, Study, effect, what_if
from causalweave.bench.sources.networks import load_network
from causalweave.estimation.scm.counterfactuals import StructuralModel
from causalweave.estimation.scm.mechanisms import maximal_coupling


def equations(noise, x=None, m=None):
    z = noise[0]
    x = 2 * z + noise[1] if x is None else x
    m = 3 - 0.5 * x + noise[2] if m is None else m
    return pd.DataFrame({"z": z, "x": x, "m": m, "y": 1 + 0.7 * x + 2 * m - z + noise[3]})


def test_linear_counterfactuals_are_exact():
    """The noises are uncorrelated in this very sample, so least squares finds the true coefficients."""
    drawn = np.random.default_rng(0).normal(size=(200, 4))
    noise = 14 * np.linalg.qr(drawn - drawn.mean(axis=0))[0].T
    frame = equations(noise)
    result = result_of("z-->x z-->y x-->m x-->y m-->y", frame)
    for action, world in [
        ({"set": {"x": 1.5}}, equations(noise, x=1.5)),
        ({"shift": {"x": -2}}, equations(noise, x=frame.x - 2)),
        ({"set": {"m": 0}, "shift": {"x": 1}}, equations(noise, x=frame.x + 1, m=0)),
    ]:
        found = what_if(result, frame, outcome="y", **action)
        np.testing.assert_allclose(found.by_row.counterfactual, world.y, atol=1e-9)
        assert (found.observed, found.counterfactual) == pytest.approx((frame.y.mean(), world.y.mean()))
        counts = np.histogram(world.y.clip(*np.take(found.distribution.edges, [0, -1])), found.distribution.edges)[0]
        assert found.distribution.counterfactual == pytest.approx(counts / 200)


@pytest.fixture(scope="module")
def asia():
    """Rows in the network's own proportions, as far as 100,000 allow, and pgmpy's copy of it."""
    with warnings.catch_warnings(action="ignore"):
        from pgmpy.factors.discrete import TabularCPD
        from pgmpy.inference import VariableElimination
        from pgmpy.models import DiscreteBayesianNetwork

    network = load_network("asia")
    theirs = DiscreteBayesianNetwork(network.edges)
    for name, node in network.nodes.items():
        states = {x: list(network.nodes[x].states) for x in (name, *node.parents)}
        shape = node.probabilities.shape[1:]
        theirs.add_cpds(TabularCPD(name, 2, node.probabilities.reshape(2, -1), list(node.parents), shape, states))
    joint = VariableElimination(theirs).query(list(network.nodes), show_progress=False)
    cells = pd.MultiIndex.from_product([joint.state_names[x] for x in joint.variables], names=joint.variables)
    frame = cells.repeat(np.rint(joint.values.ravel() * 100_000).astype(int)).to_frame(index=False).astype("category")

    def exact(action, outcome):
        cut = VariableElimination(theirs.do(list(action)))
        return cut.query([outcome], action, show_progress=False).get_value(**{outcome: "yes"})

    return result_of(Graph(list(network.nodes), [Edge(a, b, "-->") for a, b in network.edges]), frame), frame, exact


def test_asia_s_interventional_probabilities_match_exact_inference(asia, monkeypatch):
    monkeypatch.setattr(StructuralModel, "jackknife_margin", lambda *_: 0.0)  # the interval is slow, and is not checked
    result, frame, exact = asia
    for cause, outcome in [("smoke", "dysp"), ("lung", "dysp"), ("bronc", "dysp"), ("either", "dysp"), ("tub", "xray")]:
        expected = [exact({cause: level}, outcome) for level in ("no", "yes")]
        assert effect(result, frame, cause=cause, outcome=outcome).means == pytest.approx(expected, abs=0.002)
    for action in ({"lung": "yes"}, {"smoke": "no", "tub": "yes"}):
        found = what_if(result, frame, set=action, outcome="dysp")
        assert found.counterfactual == pytest.approx(exact(action, "dysp"), abs=0.002)


def change_by_least_squares(seed):
    """The mean change on setting x in a sample of `categorical_cause`, from the true form of y given x, z and w."""
    rows = categorical_cause(np.random.default_rng(seed), 500)
    x, z = rows["x"], rows["z"]
    slopes = np.linalg.lstsq(np.column_stack([x, x * z, z, rows["w"], np.ones(500)]), rows["y"])[0]
    return np.mean(~x * (slopes[0] + slopes[1] * z))


def test_the_mean_change_is_unbiased_and_its_interval_has_the_right_width_where_the_effect_varies():
    """Coverage over so few runs would pass almost any interval, so the width is compared with the sampling spread."""
    found = measure(categorical_cause, by_what_if, runs=20)
    assert abs(found.bias) < 3 * found.error
    assert found.margin == pytest.approx(1.96 * np.std(list(map(change_by_least_squares, range(400)))), rel=0.15)


def test_the_interval_for_a_shift_is_close_to_that_of_the_slope():
    frame = pd.DataFrame(linear(np.random.default_rng(0), 1000))
    result = result_of(EDGES, frame)
    shifted, slope = what_if(result, frame, shift={"x": 1}, outcome="y"), effect(result, frame, cause="x", outcome="y")
    assert np.ptp(shifted.interval) == pytest.approx(np.ptp(slope.interval), rel=0.25)


def test_a_row_keeps_its_category_as_often_as_the_new_chances_allow():
    before, after = np.random.default_rng(0).dirichlet(np.ones(4), 2)
    moves = maximal_coupling(np.arange(4), np.tile(before, (4, 1)), np.tile(after, (4, 1)))
    assert before @ moves == pytest.approx(after)
    assert before * moves.diagonal() == pytest.approx(np.minimum(before, after))


def test_a_categorical_outcome_is_a_probability_for_each_row_with_the_assumption_stated():
    frame = categorical_table("xm my", 300)
    found = what_if(result_of("x-->m m-->y", frame), frame, set={"x": "level 2"}, outcome="y")
    chances, unchanged = found.by_row.drop(columns="observed"), frame.x == "level 2"
    assert chances.min(axis=None) >= 0
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    np.testing.assert_allclose(chances[unchanged], pd.get_dummies(frame.y[unchanged]))
    assert found.distribution.counterfactual == pytest.approx(chances.mean().tolist())
    assert "No data can test that" in found.assumptions[0]


def test_too_many_branches_are_sampled_to_much_the_same_average(monkeypatch):
    frame = categorical_table("xm my", 2000)
    question = {"set": {"x": "level 2"}, "outcome": "y"}
    followed = what_if(result_of("x-->m m-->y", frame), frame, **question)
    monkeypatch.setattr("causalweave.queries.what_if.StructuralModel", partial(StructuralModel, most_branches=10))
    sampled = what_if(result_of("x-->m m-->y", frame), frame, **question)
    assert sampled.change == pytest.approx(followed.change, abs=0.02)
    assert "random draw" in sampled.warnings[0]


def test_nlpscm_s_latents_stay_in_each_row_and_can_be_changed(tmp_path):
    table = linear_table("ax ux uy by", 3000)
    frame = table.drop(columns="u")
    result = Study(tmp_path, method="nlpscm", alpha=0.01).update(frame)
    (latent,) = result.equations.latents
    name, loading = latent.prior.name, result.equations.loadings("y")[latent.prior.name].value
    slope = next(x for x in result.equations.equations if x.child == "y").terms[0].coefficient.value

    def moved(**action):
        found = what_if(result, frame, outcome="y", **action)
        return found, found.by_row.counterfactual - frame.y

    found, change = moved(shift={"b": 1})
    np.testing.assert_allclose(change, slope)
    assert f"{latent.prior} stays as it was in each row." in found.assumptions
    np.testing.assert_allclose(moved(shift={"x": 1})[1], 0)
    found, change = moved(shift={name: 2})
    np.testing.assert_allclose(change, 2 * loading)
    assert (found.identified, found.interval) == (False, None)
    # Two readings of u, each with a signal of 0.64 to a noise of 1, explain 1.28 / 2.28 of its variance.
    assert np.corrcoef(moved(set={name: 0})[1], table.u)[0, 1] == pytest.approx(-np.sqrt(1.28 / 2.28), abs=0.03)


@pytest.mark.parametrize(("edges", "pag"), [("x---y", False), ("xo->y", True)])
def test_an_answer_that_rests_on_an_open_arrow_names_it_and_has_no_interval(edges, pag):
    frame = linear_table("xy", 100)
    found = what_if(result_of(edges, frame, pag), frame, shift={"x": 1}, outcome="y")
    assert (found.identified, found.interval, found.assumed) == (False, None, (("x", "y"),))
    assert "Not identified" in str(found)


def test_a_change_downstream_leaves_the_outcome_as_it_was():
    frame = categorical_table("yx", 100)
    found = what_if(result_of("y-->x", frame), frame, set={"x": "level 0"}, outcome="y")
    assert (found.change, found.distribution.counterfactual) == (0, pytest.approx(found.distribution.observed))
    assert "does not reach 'y'" in found.warnings[0]


def test_a_row_with_an_empty_cell_gets_no_answer_and_the_frame_s_index_is_kept():
    frame = linear_table("xy", 50).set_axis(range(100, 150))
    frame.loc[107, "x"] = np.nan
    found = what_if(result_of("x-->y", frame), frame, set={"x": 0}, outcome="y")
    assert found.by_row.index[found.by_row.counterfactual.isna()].tolist() == [107]
    assert found.warnings[0].startswith("1 of 50 rows")


@pytest.mark.parametrize(
    ("columns", "value", "warning"),
    [
        ("z = 2 * x", 0, "collinear"),
        ("y = y", 40, "extrapolation"),
        ("z = z > 0\nx = z & (x > 0)", True, "never seen"),
        ("z = z > 0\nx = z & (x > 0)\ny = y > 0", True, "never seen"),
    ],
)
def test_an_equation_that_the_rows_do_not_bear_out_is_warned_of(columns, value, warning):
    frame = linear_table("xy zy", 400).eval(columns)
    said, *_ = what_if(result_of("x-->y z-->y", frame), frame, set={"x": value}, outcome="y").warnings
    assert warning in said


@pytest.mark.parametrize(
    ("action", "message"),
    [
        ({}, "Nothing is changed"),
        ({"set": "x=1"}, "take a dict"),
        ({"set": {"Z": 1}}, "Did you mean 'z'"),
        ({"set": {"y": 1}}, "both changed and the outcome"),
        ({"set": {"z": 1}, "shift": {"z": 1}}, "both set and shifted"),
        ({"shift": {"x": 1}}, "cannot be shifted"),
        ({"set": {"x": "maybe"}}, "not a category"),
        ({"shift": {"z": "inf"}}, "not a finite number"),
        ({"shift": {"z": 1}, "seed": -1}, "seed"),
    ],
)
def test_a_bad_intervention_is_refused_with_its_cause(action, message):
    frame = linear_table("xy zy", 40).eval("x = x > 0")
    with pytest.raises(InputError, match=message):
        what_if(result_of("x-->y z-->y", frame), frame, outcome="y", **action)
