from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from causalweave import InputError, Knowledge

NAMES = list("abcde")


def pairs(matrix, names=NAMES):
    return {names[a] + names[b] for a, b in np.argwhere(matrix)}


def barred(knowledge, names=NAMES):
    return pairs(~knowledge.constraints(names).allowed, names) - {name * 2 for name in names}


def test_tiers_bar_every_backward_edge_and_no_other():
    assert barred(Knowledge(tiers=[["a"], [], ["b", "c"], ["d"]])) == {"ba", "ca", "da", "db", "dc"}


def test_tiers_hold_across_a_tier_whose_columns_take_no_part():
    assert barred(Knowledge(tiers=[["a"], ["b"], ["c"]]), ["c", "a"]) == {"ca"}


def test_a_forbidden_edge_bars_one_direction_and_orders_nothing():
    knowledge = Knowledge(forbidden=[("a", "b")])
    assert barred(knowledge) == {"ab"}
    assert not knowledge.constraints(NAMES).precedes.any()


def test_required_edges_and_tiers_order_the_variables_together():
    constraints = Knowledge(tiers=[["a"], ["b"]], required=[("b", "c")]).constraints(NAMES)
    assert pairs(constraints.required) == {"bc"}
    assert pairs(constraints.precedes) == {"ab", "bc", "ac"}


def test_forbidding_more_never_takes_away_a_required_edge():
    constraints = Knowledge(required=[("a", "b")]).constraints(NAMES)
    assert pairs(constraints.without(np.ones((5, 5), bool)).allowed) == {"ab"}


@given(st.permutations(NAMES), st.sets(st.sampled_from(list(permutations(range(5), 2)))), st.permutations(range(5)))
def test_any_order_can_be_rearranged_to_obey_the_knowledge(truth, links, order):
    required = [(truth[a], truth[b]) for a, b in sorted(links) if a < b]
    constraints = Knowledge(tiers=[truth[:1], truth[3:]], required=required).constraints(NAMES)
    names = [NAMES[position] for position in constraints.sort_order(np.array(order))]
    assert sorted(names) == NAMES
    assert all(names.index(a) < names.index(b) for a, b in [*required, (truth[0], truth[3]), (truth[0], truth[4])])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tiers": [["a"], ["a"]]}, "'a' in the tiers twice"),
        ({"required": [["a", "b"]], "forbidden": [("a", "b")]}, "both requires and forbids 'a' -> 'b'"),
        ({"required": [("a", "b"), ("b", "c"), ("c", "a")]}, "cycle: 'a' -> 'b' -> 'c' -> 'a'"),
        ({"required": [("a", "a")]}, "cycle: 'a' -> 'a'"),
        ({"tiers": [["a"], ["b"]], "required": [("b", "c"), ("c", "a")]}, "cycle: 'b' -> 'c' -> 'a' -> 'b'"),
        ({"tiers": ["a", "b"]}, "list of lists"),
        ({"tiers": "ab"}, "list of lists"),
        ({"required": ["ab"]}, "pairs"),
        ({"forbidden": [("a", "b", "c")]}, "pairs"),
        ({"forbidden": [("a", 1)]}, "pairs"),
    ],
)
def test_contradictory_or_malformed_knowledge_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        Knowledge(**settings)


def test_knowledge_survives_a_round_trip_and_is_false_when_empty():
    knowledge = Knowledge(tiers=[("a",), ("b",)], forbidden=[("c", "d")])
    assert Knowledge(**knowledge.to_dict()) == knowledge
    assert knowledge
    assert not Knowledge()
