import json

import networkx as nx
import pytest
from truth import linear_table

from causalweave import InputError, Knowledge, Result, Study, check, discover
from causalweave.graph.knowledge_files import as_toml, load_knowledge
from causalweave.queries.series import unrolled

XY = {"confounded": [["x", "y"]]}
RUNS = [{}, {"hidden": True}, {"method": "pc"}, {"method": "fci"}, {"method": "llm-cd", "target": "y", "rounds": 1}]


def measured(edges, seed=0):
    return linear_table(f"ux uy {edges}", 1500, seed).drop(columns="u")


def drawn(result):
    return set(map(str, result.edges))


@pytest.mark.parametrize("run", RUNS)
def test_a_front_door_keeps_its_path_and_its_forbidden_edge_draws_no_complaint(run):
    frame, known = measured("xm my"), {"required": [["x", "m"], ["m", "y"]], "forbidden": [["x", "y"]], **XY}
    result = discover(frame, knowledge=known, **run)
    assert drawn(result) == {"x --> m", "m --> y", "x <-> y"}
    assert not [warning for warning in result.warnings if "knowledge" in warning]
    assert result.dag is None or set(result.dag) == {("x", "m"), ("m", "y")}
    assert Result.from_dict(result.to_dict()).knowledge.confounded == (("x", "y"),)


@pytest.mark.parametrize("run", [{}, {"method": "pc", "alpha": 0.01}])
@pytest.mark.parametrize("seed", [0, 1, 3])
def test_the_hidden_cause_leaves_no_false_edge_or_arrow_around_the_pair(run, seed):
    frame = measured("ax by yc", seed)
    result = discover(frame, knowledge=XY, **run)
    assert drawn(result) == {"a --> x", "b --> y", "y --> c", "x <-> y"}
    assert check(result, frame).passed
    assert not [warning for warning in result.warnings if "contradict" in warning]


@pytest.mark.parametrize("run", [{}, {"method": "pc"}])
def test_an_instrument_shows_the_arrow_beside_the_hidden_cause(run):
    frame, known = measured("zx xy"), {"tiers": [["z"], ["x"], ["y"]], **XY}
    assert "'z --> y'. The data cannot tell" in discover(frame, knowledge=known, **run).warnings[-1]
    result = discover(frame, knowledge={**known, "forbidden": [["z", "y"]]}, **run)
    assert (drawn(result), result.warnings) == ({"z --> x", "x --> y"}, ())
    assert check(result, frame).unsettled == (("y", "z"),)
    assert '"x" <-> "y"' in result.export("dagitty")
    assert result.to_networkx().edges["x", "y"]["confounded"]
    assert nx.parse_graphml(result.export("graphml")).edges["x", "y"]["confounded"]
    dag = result.to_dowhy()
    assert [set(dag[latent]) for latent in dag.graph["latents"]] == [{"x", "y"}]
    with pytest.warns(UserWarning, match="leaves out the hidden causes"):
        result.export("tetrad")


@pytest.mark.parametrize("method", ["weave", "nlpscm"])
def test_a_study_remembers_the_pair(tmp_path, method):
    frame = measured("ax")
    Study(tmp_path, method=method, knowledge=XY).update(frame[:800])
    result = Study(tmp_path).update(frame[800:])
    assert "x <-> y" in drawn(result)
    assert result.graph.edge("a", "y") is None


def test_in_a_series_the_hidden_cause_joins_all_lags():
    result = discover(measured("")[:200].assign(day=range(200)), time="day", lags=1, knowledge=XY)
    assert "x <-> y" in drawn(result)
    assert {"x[t-2]", "y"} in map(set, unrolled(result, 1).knowledge.confounded)


def test_pairs_are_read_from_files_and_checked(tmp_path):
    known = Knowledge(confounded=[["x", "y"], ["y", "x"]])
    assert len(known.confounded) == 1
    for text in (as_toml(known), json.dumps(known.to_dict())):
        (tmp_path / "known").write_text(text)
        assert load_knowledge(tmp_path / "known", ["x", "y"]) == known
    assert "confounded" not in Knowledge().to_dict()
    for pair, message in ((["x", "x"], "with itself"), (["x", "yy"], "Did you mean 'y'"), (["x"], "pairs of column")):
        with pytest.raises(InputError, match=message):
            load_knowledge({"confounded": [pair]}, ["x", "y"])
