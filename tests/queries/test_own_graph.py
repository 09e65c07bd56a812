import networkx as nx
import pytest
from by_hand import graph_of
from truth import linear_table

from causalweave import InputError, check, what_if
from causalweave.queries.own_graph import as_result

FRAME = linear_table("zx xy ux uy yw", 800).drop(columns="u").assign(note="unused")


def test_a_file_a_network_and_our_exports_give_the_same_result(tmp_path):
    (file := tmp_path / "mine.dagitty").write_text("dag { u [latent] Z -> x -> y -> w x <- u -> y }")
    result = as_result(file, FRAME)
    assert (result.traits.user_graph, result.graph.nodes) == (True, ("w", "x", "y", "z"))
    assert (set(result.dag), result.knowledge.confounded) == ({("z", "x"), ("x", "y"), ("y", "w")}, (("x", "y"),))
    assert {(edge.source, edge.support) for edge in result.edges} == {("knowledge", "knowledge")}
    file.write_text(result.export("dagitty"))
    for other in (as_result(given, FRAME) for given in (file, result.to_networkx(), result.to_dowhy())):
        assert (other.dag, other.knowledge) == (result.dag, result.knowledge)


def test_check_tests_the_user_s_graph_with_its_hidden_causes():
    assert [(x.a, x.b) for x in check(graph_of("z-->x x-->y y-->w"), FRAME).violations] == [("y", "z")]
    network = nx.DiGraph(["zx", "xy", "yw", "ux", "uy"], latents=["u"])
    found = check(network, FRAME)
    assert found.passed
    assert not [warning for warning in found.warnings if "learned from" in warning]


def test_in_the_user_s_graph_a_missing_edge_is_an_assertion():
    found = what_if(graph_of("z-->x y-->w"), FRAME, shift={"x": 1}, outcome="y")
    assert (found.change, found.identified) == (0, True)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (nx.DiGraph([("x", "yy")]), "'yy', which is not a column. Did you mean 'y'"),
        (nx.DiGraph(["xy", "yx"]), "has a cycle"),
        (nx.DiGraph(["xy", "Xz"]), "in two ways"),
        (FRAME, "The graph comes first"),
        ("no such file", "could not be opened"),
    ],
)
def test_a_graph_that_does_not_fit_the_table_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        as_result(given, FRAME)
