from dataclasses import replace

from truth import linear_table

from causalweave import Edge, Graph, discover


def test_a_direction_just_short_of_an_arrow_is_not_printed_as_one():
    result = discover(linear_table("ab", 50), method="pc")
    assert "0.99       0.79" in str(replace(result, graph=Graph(("a", "b"), (Edge("a", "b", "---", 0.999, 0.797),))))
