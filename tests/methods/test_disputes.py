import pytest
from by_hand import graph_of

from causalweave.methods.disputes import pag_disagreements
from causalweave.methods.hearing import PairAnswer


@pytest.mark.parametrize(("found", "said", "state"), [("bo->a", "a->b", "not a->b"), ("ao->b", "b->a", "not b->a")])
def test_an_arrowhead_that_the_model_contradicts_is_not_called_open(found, said, state):
    answer = PairAnswer("a", "b", said)
    (item,) = pag_disagreements([answer], graph_of(found), graph_of(found))
    assert (item.kind, item.data, item.overruled) == ("direction", state, True)
