import pytest
from by_hand import graph_of

from causalweave import Edge, Graph
from causalweave.methods.disagreements import disagreements, pag_disagreements
from causalweave.result.expert_report import PairAnswer


@pytest.mark.parametrize(("found", "said", "state"), [("bo->a", "a->b", "not a->b"), ("ao->b", "b->a", "not b->a")])
def test_an_arrowhead_that_the_model_contradicts_is_not_called_open(found, said, state):
    answer = PairAnswer("a", "b", said)
    (item,) = pag_disagreements([answer], graph_of(found), graph_of(found))
    assert (item.kind, item.data, item.overruled) == ("direction", state, True)


def kinds(find, said, before, after):
    answers = [PairAnswer("a", "b", said)]
    return [(x.kind, x.overruled) for x in find(answers, graph_of(before, "ab"), graph_of(after, "ab"))]


@pytest.mark.parametrize("said", ["a->b", "b->a"])
@pytest.mark.parametrize("before", ["a---b", "a-->b", ""])
def test_no_arrow_disagrees_with_an_edge_drawn_open_whichever_way_the_best_guess_runs(said, before):
    assert kinds(disagreements, said, before, "a---b") == kinds(disagreements, said, before, "b---a") == []
    assert kinds(pag_disagreements, said, before.replace("---", "o-o"), "ao-ob") == []


@pytest.mark.parametrize(
    ("said", "before", "after", "found"),
    [
        ("a->b", "a---b", "b-->a", [("direction", True)]),
        ("a->b", "b-->a", "a-->b", [("direction", False)]),
        ("a->b", "", "a-->b", [("unsupported", False)]),
        ("a->b", "c---a b---c", "c---a b---c", []),
        ("a->b", "c-->a c-->b", "c-->a c-->b", [("unsupported", True)]),
        ("none", "a---b", "a---b", [("denied", True)]),
        ("none", "a---b", "", [("denied", False)]),
    ],
)
def test_only_drawn_arrows_and_links_can_be_disputed(said, before, after, found):
    assert kinds(disagreements, said, before, after) == found


@pytest.mark.parametrize("find", [disagreements, pag_disagreements])
@pytest.mark.parametrize(("support", "found"), [("both", []), ("expert", ["unsupported"])])
def test_a_link_that_the_data_shows_too_weakly_for_its_own_graph_is_no_disagreement(find, support, found):
    final = Graph("ab", [Edge("a", "b", support=support)])
    assert [x.kind for x in find([PairAnswer("a", "b", "a->b")], Graph("ab"), final)] == found
