import pytest

from causalweave import Edge, Graph
from causalweave.bench.metrics import compare


def graph(text):
    return Graph(tuple("abcd"), tuple(Edge(edge[0], edge[-1], edge[1:-1]) for edge in text.split()))


TRUE = graph("a-->b b-->c c-->d")


def test_a_reversed_edge_costs_twice_in_f1_and_once_in_shd():
    found = compare(graph("a-->b c-->b c-->d"), TRUE)
    assert (found["adjacency_f1"], found["shd"], found["nhd"]) == (1, 1, 2 / 16)
    assert (found["arrow_f1"], found["ratio"]) == pytest.approx((2 / 3, 1 / 3))


def test_precision_is_over_what_was_claimed_and_recall_over_what_is_true():
    found = compare(graph("a-->b a---d"), TRUE)
    assert (found["adjacency_precision"], found["adjacency_recall"], found["shd"]) == (1 / 2, 1 / 3, 3)
    assert (found["arrow_precision"], found["arrow_recall"]) == (1, 1 / 3)


def test_one_wrong_end_is_half_an_edge_and_a_circle_is_neither_right_nor_wrong():
    found = compare(graph("ao->b b<->c ao->d"), TRUE)
    assert (found["shd"], found["pag_shd"]) == (4, 3)
    assert (found["marks_right"], found["marks_wrong"]) == (2, 2)


def test_an_empty_graph_gives_no_nan():
    assert compare(graph(""), graph(""))["arrow_f1"] == 1
    assert compare(graph(""), TRUE)["ratio"] == 1
