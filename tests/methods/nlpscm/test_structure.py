import pytest

from causalweave import Knowledge
from causalweave.methods.nlpscm.structure import BackgroundKnowledge


def background(*promoted, **knowledge):
    made = BackgroundKnowledge(Knowledge(**knowledge).constraints(list("abc")))
    assert all(made.promote(*answer) for answer in promoted)
    return made


@pytest.mark.parametrize(
    ("a", "b", "kind", "accepted"),
    [
        (2, 0, "-->", False),
        (0, 2, "<--", False),
        (0, 2, "<->", False),
        (2, 0, "o->", False),
        (0, 2, "-->", True),
        (0, 2, "o->", True),
        (0, 2, "none", True),
    ],
)
def test_nothing_closes_a_directed_or_almost_directed_cycle(a, b, kind, accepted):
    assert background((0, 1, "-->"), (1, 2, "-->")).promote(a, b, kind) is accepted


def test_a_later_arrow_cannot_make_an_earlier_hidden_cause_almost_cyclic():
    assert not background((0, 2, "<->"), (0, 1, "-->")).promote(1, 2, "-->")


@pytest.mark.parametrize(
    ("knowledge", "kind"),
    [
        ({"tiers": [["b"], ["a"]]}, "-->"),
        ({"forbidden": [("a", "b")]}, "-->"),
        ({"forbidden": [("a", "b"), ("b", "a")]}, "o-o"),
        ({"required": [("a", "b")]}, "none"),
        ({"required": [("b", "c"), ("c", "a")]}, "-->"),
    ],
)
def test_nothing_contradicts_the_user(knowledge, kind):
    made = background(**knowledge)
    assert not made.promote(0, 1, kind)
    assert not (made.joined | made.non_adjacent).any()


def test_an_arrowhead_alone_rules_out_the_reverse_and_requires_nothing():
    constraints = background((0, 1, "o->")).constraints()
    assert (constraints.allowed[0, 1], constraints.allowed[1, 0], constraints.required.any()) == (True, False, False)
