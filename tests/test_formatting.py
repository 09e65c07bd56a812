from dataclasses import replace

from truth import linear_table

from causalweave import Edge, Graph, discover
from causalweave.formatting import dollars, model_name, percent


def test_a_direction_just_short_of_an_arrow_is_not_printed_as_one():
    result = discover(linear_table("ab", 50), method="pc")
    assert "0.99       0.79" in str(replace(result, graph=Graph(("a", "b"), (Edge("a", "b", "---", 0.999, 0.797),))))


def test_names_figures_and_prices_are_not_rounded_into_something_else():
    specs = [r"local:C:\tuned\mine", "local:~/mine", "local:org/model", "openrouter:org/model", "local"]
    assert list(map(model_name, specs)) == ["local:mine", "local:mine", *specs[2:]]
    assert list(map(percent, (0.797, 0.29, 0.9999, 1))) == ["79%", "29%", "99%", "100%"]
    assert list(map(dollars, (0, 0.00002, 0.5, 1234.5))) == ["$0.00", "under $0.0001", "$0.5000", "$1,234.50"]
