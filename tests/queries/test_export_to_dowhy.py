import pytest
from by_hand import graph_of, result_of
from truth import categorical_table, linear_table

from causalweave import discover, effect
from causalweave.graph.graph import Edge, Graph
from causalweave.queries.export import export, to_dowhy

pytestmark = [pytest.mark.dowhy, pytest.mark.filterwarnings("ignore")]


def identified(graph, frame, cause="x", outcome="y"):
    from dowhy import CausalModel

    model = CausalModel(frame, cause, outcome, graph=graph)
    return model, model.identify_effect()


def estimated(graph, frame, **names):
    model, estimand = identified(graph, frame, **names)
    return model.estimate_effect(estimand, method_name="backdoor.linear_regression").value


@pytest.mark.parametrize("form", ["object", "text", "file"])
def test_dowhys_estimate_is_ours(form, tmp_path):
    names = {"z": 'âge "x.dot"', "x": "dose (mg)", "m": "blood pressure", "y": "=y"}
    frame = linear_table("zx zy xm my", 2000).rename(columns=names)
    result = result_of(Graph(names.values(), [Edge(names[a], names[b]) for a, b in ("zx", "zy", "xm", "my")]), frame)
    file = tmp_path / "graph.gml"
    file.write_text(export(result, "dowhy"))
    graph = {"object": to_dowhy(result), "text": file.read_text(), "file": str(file)}[form]
    asked = {"cause": names["x"], "outcome": names["y"]}
    theirs = estimated(graph, frame, **asked)
    assert theirs == pytest.approx(effect(result, frame, **asked).estimate, abs=1e-6)
    assert theirs == pytest.approx(0.8 * 0.8, abs=0.1)


def test_dowhys_estimate_is_ours_for_yes_and_no():
    frame = categorical_table("zx zy xy", 4000, levels=2)
    frame = frame.apply(lambda column: (column == max(column)).astype(int))
    result = result_of("z-->x z-->y x-->y", frame)
    ours = effect(result, frame, cause="x", outcome="y").estimate
    assert estimated(to_dowhy(result), frame) == pytest.approx(ours, abs=0.01)
    assert frame.groupby("x").y.mean().diff().iloc[-1] > ours + 0.1


def test_dowhy_adjusts_around_a_latent_parent_and_never_for_it():
    frame = linear_table("ux uz zy xy wx", 2000).drop(columns="u")
    result = result_of(graph_of("x<->z z-->y x-->y wo->x"), frame, pag=True)
    _, estimand = identified(to_dowhy(result), frame)
    assert estimand.get_backdoor_variables() == ["z"]
    theirs = estimated(to_dowhy(result), frame)
    assert theirs == pytest.approx(0.8, abs=0.1)
    assert theirs == pytest.approx(effect(result, frame, cause="x", outcome="y").estimate, abs=0.03)


def test_dowhy_and_effect_agree_on_a_discovered_graph():
    frame = linear_table("wx zx zy xy", 2000)
    result = discover(frame, method="pc")
    assert not result.to_dowhy().graph["arbitrary"]
    ours = effect(result, frame, cause="x", outcome="y").estimate
    assert estimated(result.to_dowhy(), frame) == pytest.approx(ours, abs=0.02)
    assert ours == pytest.approx(0.8, abs=0.1)


def test_pgmpy_fits_the_graph():
    from pgmpy.models import DiscreteBayesianNetwork

    frame = categorical_table("ab bc", 200, alone="z")
    model = DiscreteBayesianNetwork(to_dowhy(result_of(graph_of("a---b b---c", alone="z"), frame))).fit(frame)
    assert model.check_model()
    assert {cpd.variable: cpd.variables[1:] for cpd in model.get_cpds()} == {"a": [], "b": ["a"], "c": ["b"], "z": []}
