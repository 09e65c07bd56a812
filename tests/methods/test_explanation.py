from dataclasses import replace

import pytest
from truth import linear_table

from causalweave import Edge, Graph, SimulatedExpert, discover


@pytest.mark.usefixtures("short_chains")
def test_an_arrow_that_the_model_settled_against_its_own_answer_says_so():
    result = discover(linear_table("ab", 200), model=SimulatedExpert(["ab"], accuracy=1))
    for cause, effect, against in (("a", "b", False), ("b", "a", True)):
        graph = Graph(("a", "b"), (Edge(cause, effect, "-->", source="expert"),))
        assert ("outweighed its answer" in replace(result, graph=graph).explain("a", "b")) is against
