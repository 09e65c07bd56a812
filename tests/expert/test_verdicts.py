import pytest

from causalweave.expert.verdicts import pool, reverse


def test_reversing_swaps_the_arrows_alone():
    assert reverse({"a->b": 0.5, "b->a": 0.2, "hidden": 0.3}) == {"b->a": 0.5, "a->b": 0.2, "hidden": 0.3}


def test_opinions_are_averaged_and_not_added():
    answer = pool([{"a->b": 0.9, "none": 0.1}, {"a->b": 0.5, "none": 0.5}])
    assert (answer.verdict, answer.probability) == ("a->b", pytest.approx(0.7))


def test_a_tie_is_unsure_and_silence_is_an_abstention():
    assert pool([{"a->b": 1.0}, {"b->a": 1.0}]).verdict == "unsure"
    assert pool([]) is None
