import numpy as np
import pandas as pd
import pytest
from chunking import saved, treat_as_large
from truth import categorical_table, linear_table

from causalweave import Result, Study, discover

pytestmark = pytest.mark.usefixtures("short_chains")


def failed(result):
    return {check.name: check for check in result.assumptions if check.held is False}


def curved(rows=600, seed=0):
    frame = linear_table("", rows, alone="abcd", seed=seed)
    frame["c"] = 3 * np.tanh(2 * frame["a"]) + 3 * np.tanh(2 * frame["b"]) + frame["c"] / 2
    return frame.assign(d=frame["c"] + frame["d"])


def walks(rows=400, seed=0):
    return linear_table("", rows, alone="abcdef", seed=seed).cumsum()


@pytest.mark.parametrize("table", [linear_table, categorical_table])
def test_a_table_that_passes_keeps_its_exact_posterior(table):
    frame = table("ac bc cd", 1000)
    result = discover(frame)
    assert (result.data_weight, {check.held for check in result.assumptions}) == (1, {True})
    assert result.graph == discover(frame, trust="data").graph == discover(frame.sort_values("c")).graph


def test_curves_are_named_and_leave_the_data_unsure_of_directions():
    result, trusting = discover(curved(), score="linear"), discover(curved(), score="linear", trust="data")
    assert failed(result)["linear relations"].columns == failed(trusting)["linear relations"].columns == ("c",)
    assert result.data_weight < 0.2 < trusting.data_weight == 1
    assert set(result.dag) == set(trusting.dag) == {("a", "c"), ("b", "c"), ("c", "d")}
    assert {(edge.mark, edge.source) for edge in trusting.edges} == {("-->", "data")}
    assert all(edge.mark == "---" and edge.direction <= 0.75 and 0.8 < edge.probability < 0.95 for edge in result.edges)
    assert Result.from_dict(result.to_dict()) == result


def test_the_order_of_independent_rows_and_of_columns_changes_nothing():
    frame = curved()
    assert discover(frame.sample(frac=1, random_state=0)[list("dbca")]).edges == discover(frame).edges


def test_one_bad_column_limits_the_data_less_and_spares_the_sound_columns():
    frame = linear_table("ab cd ef gh ij kl", 1000)
    frame["b"] += np.tanh(3 * frame["a"]) * 6
    result = discover(frame, score="linear")
    assert 0.2 < result.data_weight < 0.8
    assert result.graph.edge("a", "b").probability < 0.94 < result.graph.edge("c", "d").probability < 1


def test_a_u_shape_that_the_score_misses_fails_the_implied_independences():
    frame = linear_table("", 1000, alone="abc")
    result = discover(frame.assign(b=frame["b"] + np.abs(frame["a"]) * 2), score="linear")
    assert set(failed(result)["implied independences"].columns) == {"a", "b"}


def test_a_factor_behind_every_column_fails_the_check_on_hidden_causes_unless_they_are_allowed():
    frame = linear_table([("hidden", name) for name in "abcdefg"], 5000).drop(columns="hidden")
    result = discover(frame)
    assert set(failed(result)) == {"no hidden causes"}
    assert max(edge.probability for edge in (*result.edges, *result.doubtful)) < 0.7
    assert "no hidden causes" not in {check.name for check in discover(frame, hidden=True).assumptions}


@pytest.mark.parametrize("gaps", [False, True])
def test_unrelated_random_walks_get_no_edge_and_a_real_link_among_them_stays(gaps):
    frame = walks()
    frame["b"] += frame["a"]
    if gaps:
        frame.iloc[::80, 2] = np.nan
    result = discover(frame)
    assert "changes from each row" in failed(result)["independent rows"].action
    assert [{edge.a, edge.b} for edge in result.edges] == [{"a", "b"}]
    assert len(discover(frame, trust="data").edges) > 5


def test_a_column_that_marks_stacked_groups_keeps_its_link():
    frame = walks().assign(group=np.repeat(["x", "y"], 200), out=np.random.default_rng(1).normal(size=400))
    frame["out"] += 3 * (frame["group"] == "x")
    assert discover(frame).graph.edge("group", "out")


def test_a_trial_in_stacked_clusters_keeps_the_link_from_its_arm():
    frame = linear_table("zy", 600).assign(arm=np.repeat([0, 1], 300))
    frame += np.repeat(np.random.default_rng(1).normal(size=(60, 3)) * [1.5, 1.5, 0], 10, axis=0)
    result = discover(frame.assign(y=frame["y"] + 6 * frame["arm"]))
    assert "changes from each row" in failed(result)["independent rows"].action
    assert {frozenset(pair) for pair in result.dag} == {frozenset(("arm", "y")), frozenset("zy")}


@pytest.mark.parametrize("slip", ["an empty cell", "an appended row", "two halves"])
def test_a_table_that_is_nearly_sorted_loses_nothing(slip):
    frame = linear_table("ab bc cd", 500)
    parts = {
        "an empty cell": [frame],
        "an appended row": [frame[1:], frame[:1]],
        "two halves": [frame[:250], frame[250:]],
    }
    frame = pd.concat([part.sort_values("b") for part in parts[slip]], ignore_index=True)
    frame.loc[250, "b"] *= np.nan if slip == "an empty cell" else 1
    result = discover(frame)
    assert (result.data_weight, {"".join(sorted(pair)) for pair in result.dag}) == (1, {"ab", "bc", "cd"})


@pytest.mark.parametrize("seed", range(3))
def test_short_random_walks_do_not_pass_for_independent_rows(seed):
    assert "independent rows" in failed(discover(walks(30, seed)))


def test_categories_that_persist_get_no_edge():
    frame = (walks(600) > walks(600).median()).astype(str)
    assert len(discover(frame).edges) <= 1 < 6 < len(discover(frame, trust="data").edges)


def test_a_categorical_table_whose_rows_repeat_is_discounted_and_keeps_its_links():
    frame = categorical_table("ab bc", 400, alone="def")
    result = discover(frame.loc[frame.index.repeat(2 + frame.index % 5)])
    assert "The 1,600 rows were counted as" in failed(result)["independent rows"].action
    assert {"".join(sorted(pair)) for pair in result.dag} == {"ab", "bc"}


def test_too_few_rows_are_not_said_to_pass():
    held = {check.name: check.held for check in discover(linear_table("ab", 20)).assumptions}
    assert held["linear relations"] is held["independent rows"] is None


def test_a_study_remembers_that_an_earlier_batch_failed(tmp_path):
    study = Study(tmp_path, score="linear")
    first = study.update(curved(400))
    later = study.update(curved(25, seed=1), force=True)
    assert (later.data_weight, failed(later)["linear relations"].columns) == (first.data_weight, ("c",))
    assert Study(tmp_path, trust="data").update(curved(100, seed=2), force=True).data_weight == 1


def test_a_study_sees_the_order_in_which_a_batch_came(tmp_path):
    result = Study(tmp_path / "series").update(walks())
    assert "independent rows" in failed(result)
    assert len(result.edges) <= 1
    assert "independent rows" not in failed(Study(tmp_path / "mixed").update(walks().sample(frac=1, random_state=0)))


def test_one_varying_column_is_nothing_to_fail():
    assert discover(pd.DataFrame({"a": np.sin(np.arange(100) / 9), "b": 1})).data_weight == 1


def test_a_table_in_chunks_is_checked_as_in_memory(monkeypatch, tmp_path):
    path = saved(walks(3000).assign(g=curved(3000)["c"]), tmp_path / "large.csv")
    expected = discover(path)
    treat_as_large(monkeypatch, 2**12)
    found = discover(path)
    assert (failed(found).keys(), found.data_weight, found.dag) == (failed(expected).keys(), 0, expected.dag)
