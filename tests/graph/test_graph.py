from dataclasses import FrozenInstanceError

import pytest

from causalweave import Edge, Graph, InputError


@pytest.mark.parametrize(
    ("mark", "at_a", "at_b"),
    [
        ("-->", "tail", "arrow"),
        ("---", "tail", "tail"),
        ("<->", "arrow", "arrow"),
        ("o->", "circle", "arrow"),
        ("o-o", "circle", "circle"),
    ],
)
def test_a_mark_reads_from_a_to_b_and_only_a_plain_arrow_makes_a_parent(mark, at_a, at_b):
    graph = Graph(("b", "a"), (Edge("a", "b", mark),))
    assert (graph.endpoint("b", at="a"), graph.endpoint("a", at="b")) == (at_a, at_b)
    assert (graph.parents("b"), graph.children("a")) == ((("a",), ("b",)) if mark == "-->" else ((), ()))
    assert graph.parents("a") == graph.children("b") == ()
    assert graph.neighbours("a") == ("b",)


def test_an_edge_is_found_from_either_end_and_an_isolated_node_has_none():
    graph = Graph(("a", "b", "alone"), (Edge("a", "b"),))
    assert str(graph.edge("b", "a")) == str(graph.edge("a", "b")) == "a --> b"
    assert graph.edge("a", "alone") is None
    assert graph.endpoint("a", at="alone") is None
    assert graph.neighbours("alone") == ()


def test_asking_about_a_misspelt_node_offers_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'smoke'"):
        Graph(("smoke", "lung")).parents("smok")


def test_a_graph_is_a_value_that_cannot_change():
    edges = [Edge("a", "b")]
    graph = Graph(["a", "b"], edges)
    edges.clear()
    assert {graph} == {Graph(("a", "b"), (Edge("a", "b"),))}
    with pytest.raises(FrozenInstanceError):
        graph.edges = ()


@pytest.mark.parametrize(
    ("nodes", "edges", "message"),
    [
        ("aa", [], "different names"),
        ("ab", [Edge("a", "a")], "two different nodes"),
        ("ab", [Edge("a", "c")], "two different nodes"),
        ("ab", [Edge("a", "b", "->")], "not a mark"),
        ("ab", [Edge("a", "b"), Edge("b", "a")], "at most one edge"),
    ],
)
def test_a_malformed_graph_is_refused(nodes, edges, message):
    with pytest.raises(InputError, match=message):
        Graph(tuple(nodes), edges)
