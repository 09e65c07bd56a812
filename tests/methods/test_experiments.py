"""`--condition` and `--interventions`, from discovery to the queries."""

import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from causalweave import InputError, Result, check, discover, effect, what_if
from causalweave.cli.app import app

pytestmark = pytest.mark.usefixtures("short_chains")
CHAIN = {("a", "b"), ("b", "m"), ("m", "y")}
TARGETS = {0: [], 1: ["b"], 2: ["m"], 3: []}


def experiments(seed=1, rows=150, soft=False):
    """a → b → m → y. Run 1 sets b, run 2 holds m constant, and run 3 shifts a, y and the unrelated w."""
    rng, run = np.random.default_rng(seed), np.repeat(range(4), rows)
    a, b, m, y, w = rng.normal(size=(5, len(run)))
    a += 3 * (run == 3)
    b += np.where(run == 1, 2 + soft * a, a)
    m = np.where(run == 2, -2 + soft * (0.8 * b + m), 0.8 * b + m)
    return pd.DataFrame({"a": a, "b": b, "m": m, "y": m + y + 2 * (run == 3), "w": w + 2 * (run == 3), "run": run})


def arrows(result):
    return {(edge.a, edge.b) for edge in result.edges if edge.mark in ("-->", "o->")}


def links(result):
    return {frozenset((edge.a, edge.b)) for edge in result.edges}


@pytest.fixture(scope="module")
def found():
    return discover(experiments(), condition="run", interventions=TARGETS)


def test_interventions_orient_a_chain_and_are_credited_to_the_data(found):
    assert arrows(found) == CHAIN
    assert {edge.source for edge in found.edges} == {"data"}
    assert "b was set in condition 1" in found.explain("a", "b")
    assert found.data_weight == 1


def test_the_result_stores_and_shows_the_targets_and_shifts(found, tmp_path):
    assert found.shifting == ("a", "w", "y")
    assert [(x.label, x.targets, x.shifting) for x in found.conditions[2:]] == [
        ("2", ("m",), ()),
        ("3", (), found.shifting),
    ]
    assert Result.from_dict(found.to_dict()).to_dict() == found.to_dict()
    found.save_report(tmp_path / "report.html")
    for text in (str(found), (tmp_path / "report.html").read_text("utf-8")):
        assert "The interventions on b, m were used" in text
        assert "w (in condition 3)" in text


def test_the_command_reads_a_file_whose_numbers_are_spelt_otherwise(tmp_path):
    experiments().to_csv(data := tmp_path / "data.csv", index=False)
    (targets := tmp_path / "targets.json").write_text(json.dumps({"1.0": ["b"], "2": "m"}))
    ran = CliRunner().invoke(app, ["discover", str(data), "--condition", "run", "--interventions", str(targets)])
    assert ran.exit_code == 0
    assert "The interventions on b, m were used" in " ".join(ran.output.split())
    assert "do not list '0', '3'" in " ".join(ran.output.split())


def test_the_condition_alone_finds_the_targets_as_shifts():
    result = discover(experiments(), condition="run")
    assert arrows(result) == CHAIN
    assert [x.shifting for x in result.conditions] == [(), ("b",), ("m",), ("a", "w", "y")]
    assert "A shift supports" in result.explain("b", "m")


@pytest.mark.parametrize("categorical", [False, True])
def test_unrelated_columns_whose_means_and_spreads_shift_get_no_links(categorical):
    rng, site = np.random.default_rng(0), np.repeat(range(5), 80)
    columns = rng.normal(size=(5, 400)) * rng.uniform(0.5, 2, (5, 5))[:, site] + rng.normal(size=(5, 5))[:, site]
    table = pd.DataFrame((columns > 0 if categorical else columns).T, columns=list("abcde")).assign(site=site)
    assert np.abs(np.triu(table.drop(columns="site").corr(), 1)).max() > 0.2
    assert not discover(table, condition="site").edges
    assert not discover(table, condition="site", method="pc", alpha=0.01).edges


@pytest.mark.parametrize(
    "table",
    [
        experiments(soft=True),
        experiments().query("run > 0"),
        experiments().iloc[np.r_[:151, 300:303, 450:462]],
        experiments(rows=100).assign(a=lambda x: x.a.where(x.index % 7 > 0), y=lambda x: x.y.where(x.run != 1)),
    ],
    ids=["soft", "no control", "small conditions", "missing values"],
)
def test_imperfect_experiments_give_the_right_graph(table):
    targets = {run: TARGETS[run] for run in table.run.unique()}
    assert set(discover(table, condition="run", interventions=targets).dag) == CHAIN


@pytest.mark.parametrize("mixed", [False, True])
def test_an_intervention_orients_a_categorical_cause(mixed):
    rng, run = np.random.default_rng(0), np.repeat(["control", "forced"], 200)
    cause = (rng.random(400) < 0.4) | (run == "forced")
    outcome = 2 * cause + rng.normal(size=400)
    table = pd.DataFrame({"x": cause, "y": outcome if mixed else outcome > 1, "run": run})
    assert arrows(discover(table, condition="run", interventions={"forced": ["x"]})) == {("x", "y")}


def test_a_variable_set_in_every_condition_gets_no_causes_and_a_warning():
    table = experiments().query("run == 1")
    table = pd.concat([table, experiments(2).query("run == 1").assign(run=5)])
    result = discover(table, condition="run", interventions={1: ["b"], 5: ["b"]})
    assert set(result.dag) == CHAIN - {("a", "b")}
    assert any("Every condition set 'b'" in warning for warning in result.warnings)


def test_mechanisms_that_all_change_fail_a_check_and_orient_nothing():
    rng, site = np.random.default_rng(0), np.repeat(range(4), 100)
    columns = rng.normal(size=(6, 400))
    for at in range(1, 6):
        columns[at] = (columns[at] + rng.permutation([-2, -0.7, 0.7, 2])[site] * columns[at - 1]) / 2
    result = discover(pd.DataFrame(columns.T, columns=list("abcdef")).assign(site=site), condition="site")
    assert "stable mechanisms" in [x.name for x in result.assumptions if x.held is False]
    assert links(result) == set(map(frozenset, zip("abcde", "bcdef", strict=True)))
    assert not arrows(result)


def test_a_tested_arrow_is_drawn_even_where_another_check_fails():
    rng, run = np.random.default_rng(0), np.repeat([0, 1], 300)
    x, u = rng.normal(size=600) + 2 * run, rng.uniform(0, 2, 600)
    table = pd.DataFrame(
        {"x": x, "y": x + rng.normal(size=600), "u": u, "v": 2 * u + u * rng.normal(size=600), "run": run}
    )
    result = discover(table, condition="run", interventions={0: [], 1: ["x"]})
    assert result.data_weight < 0.5
    assert arrows(result) == {("x", "y")}
    assert result.graph.edge("x", "y").source == "data"


def test_the_order_of_rows_and_columns_does_not_matter(found):
    shuffled = experiments().sample(frac=1, random_state=0).iloc[:, ::-1]
    again = discover(shuffled, condition="run", interventions=TARGETS)
    assert (arrows(again), again.conditions) == (arrows(found), found.conditions)


@pytest.mark.parametrize("options", [{"method": "pc"}, {"method": "fci"}, {"hidden": True}])
def test_methods_by_tests_pool_the_conditions_and_use_the_targets(options):
    result = discover(experiments(), condition="run", interventions=TARGETS, **options)
    assert arrows(result) == CHAIN
    assert {edge.source for edge in result.edges} == {"data"}


def test_knowledge_outranks_an_intervention_in_pc():
    knowledge = {"tiers": [["y"], ["m"]]}
    result = discover(experiments(), condition="run", interventions=TARGETS, method="pc", knowledge=knowledge)
    assert result.graph.edge("y", "m").source == "knowledge"
    assert ("y", "m") in arrows(result)


def test_effects_and_what_ifs_allow_for_shifts_and_skip_rows_where_a_mediator_was_set(found):
    table = experiments(2, rows=500)
    total, change = effect(found, table, cause="a", outcome="y"), what_if(found, table, outcome="y", shift={"a": 1})
    assert total.estimate == pytest.approx(0.8, abs=0.1)
    assert change.change == pytest.approx(0.8, abs=0.1)
    assert total.rows == change.rows == 1000
    assert not any("empty cell" in warning for warning in (*total.warnings, *change.warnings))
    with pytest.raises(InputError, match="In every row an experiment set"):
        effect(found, table.query("run == 2"), cause="a", outcome="y")
    with pytest.raises(InputError, match="no column 'run'"):
        effect(found, table.drop(columns="run"), cause="a", outcome="y")


def test_check_tests_within_conditions(found):
    table = experiments(2)
    assert check(found, table).passed
    assert not check(found, table.assign(w=table.w + table.m)).passed


@pytest.mark.parametrize(("target", "parents"), [("y", ("m", "run")), ("m", ("b",))])
def test_the_predictor_allows_for_the_condition_and_skips_rows_where_the_target_was_set(target, parents):
    result = Result.from_dict(discover(experiments(), condition="run", interventions=TARGETS, target=target).to_dict())
    assert result.prediction.parents == parents
    table = experiments(2).query("run != 2")
    assert (result.predict(table).prediction - table[target]).std() < 1.1


@pytest.mark.parametrize(
    ("targets", "message"),
    [
        ({7: []}, "condition '7', which no row has"),
        ({1: ["bb"]}, "'bb', which is not a column. Did you mean 'b'"),
        ({1: ["run"]}, "not a variable"),
        ({1: [], "1.0": []}, "twice"),
        ({1: 2.5}, "must map each condition"),
        (["b"], "must map each condition"),
        ("absent.json", "could not be read"),
    ],
)
def test_mistaken_interventions_are_refused(targets, message):
    with pytest.raises(InputError, match=message):
        discover(experiments(rows=10), condition="run", interventions=targets)


def test_a_column_of_ids_is_refused_as_the_condition():
    with pytest.raises(InputError, match="use --group"):
        discover(experiments(rows=10).assign(run=range(40)), condition="run")


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("method", ["weave", "pc"])
def test_a_column_with_one_value_in_each_condition_has_no_cause_and_no_effect_of_zero(method):
    rng, run = np.random.default_rng(0), np.repeat(range(3), 120)
    x = rng.normal(size=360)
    frame = pd.DataFrame({"x": x, "y": x + 3 * (run % 2) + rng.normal(size=360), "arm": run % 2, "run": run})
    frame["dose"] = np.array([30.1, 44.7, 60.3])[run]
    result = discover(frame, condition="run", method=method, target="y")
    assert not {b for _, b in result.dag} & {"arm", "dose"}
    if method == "pc":
        with pytest.raises(InputError, match="leave out --condition"):
            effect(result, frame, cause="arm", outcome="y")
