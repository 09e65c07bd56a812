import json
import math
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st
from loopback import completion

from causalweave.expert.questions.pair import LETTERS, read_opinion
from causalweave.expert.replies import lacks_log_probabilities

from_text, from_log_probabilities = (partial(read_opinion, mode=mode) for mode in ("stated", "logprobs"))


@pytest.mark.parametrize(
    "text",
    [
        "B",
        " b\n",
        "B.",
        "2.",
        "(B)",
        "**B**",
        "Answer: B",
        "**Answer:** b",
        "The answer is B.",
        "The answer is option B",
        "Answer: B, because mud follows rain",
        "Answer: B, because it is so, i.e. 90 times in 100",
        "B. Y directly causes X.",
        "B - Y directly causes X.",
        "B\r\nIt is well known.",
        "Mud follows rain.\n\nB",
        "A. Unlikely.\nB. Likely.\nAnswer: B",
        '```json\n{"answer": "B"}\n```',
        "<think>Answer: A</think>B",
        "Answer: A. No, wait.</think>\nB",
        [{"type": "thinking", "thinking": "A"}, {"type": "text", "text": "B"}],
    ],
)
def test_one_choice_is_read_however_it_is_dressed(text):
    assert from_text(completion(text)) == {"b->a": 1.0}


@pytest.mark.parametrize(
    "text",
    [
        '{"A": 0.2, "B": 0.8}',
        'Here:\n```json\n{"a": "0.2", "b": "0.8"}\n```',
        '{"probabilities": {"A": 2e-1, "B": 0.8}}',
        '{"A": 20, "B": 80}',
        "A: 20%, B: 80%",
        "**A:** .2\n**B:** .8",
        "A. 0.2\nB. 0.8",
    ],
)
def test_stated_probabilities_are_read_however_they_are_dressed(text):
    assert from_text(completion(text)) == pytest.approx({"a->b": 0.2, "b->a": 0.8})


@pytest.mark.parametrize(
    "text", ['{"answer": "B", "probability": 0.6}', "Answer: B\nConfidence: 60", "B: 60%", '{"B": 0.6}']
)
def test_a_hesitant_choice_is_not_made_certain(text):
    assert from_text(completion(text)) == pytest.approx({"b->a": 0.6})


@pytest.mark.parametrize(
    "text",
    [
        None,
        "",
        "I cannot help with that.",
        "A direct link is unlikely.",
        "B cells make antibodies.",
        "E. coli causes it.",
        "A or B",
        "F",
        "0.5",
        ".5",
        "-1",
        "Answer: A. Answer: B.",
        "A. X directly causes Y.\nB. Y directly causes X.",
        "<think>Answer: A",
        '{"A": 0, "B": 0}',
        '{"A": -0.2, "B": 1.2}',
        '{"A": 1e999}',
        '{"A": NaN}',
        '{"A": false, "B": true}',
    ],
)
def test_what_cannot_be_read_is_never_a_guess(text):
    assert from_text(completion(text)) is None


@pytest.mark.parametrize("finish", ["length", "content_filter"])
def test_a_reply_cut_short_is_not_read_as_its_beginning(finish):
    assert from_text(completion('{"A": 0.1, "B": 0', finish=finish)) is None


def test_a_letters_spellings_are_summed():
    opinion = from_log_probabilities(completion("A", {"A": 0.5, " A": 0.2, "a": 0.1, "B": 0.2}))
    assert (opinion["a->b"], opinion["b->a"]) == pytest.approx((0.8, 0.2))


def test_an_unlisted_letter_is_bounded_and_not_zero():
    opinion = from_log_probabilities(completion("A", {"A": 0.6, "B": 0.1, "The": 0.01}))
    assert opinion["none"] / opinion["a->b"] == pytest.approx(0.01 / 0.6)


def test_log_probabilities_are_taken_at_the_token_that_gives_the_choice():
    reply = completion(" B", {" B": 0.7, " C": 0.3}, finish="length")
    choice = reply["choices"][0]
    choice["message"]["content"] = "Answer: B"
    choice["logprobs"]["content"][:0] = [
        {"token": "Answer", "logprob": -0.5, "top_logprobs": [{"token": "A", "logprob": -1.0}]},
        {"token": ":", "logprob": 0.0, "top_logprobs": []},
    ]
    assert from_log_probabilities(reply)["b->a"] == pytest.approx(0.7)


@pytest.mark.parametrize("placeholder", [-9999, None])
def test_a_placeholder_log_probability_is_zero(placeholder):
    reply = completion("A", {"A": 1.0, "B": 0.5})
    reply["choices"][0]["logprobs"]["content"][0]["top_logprobs"][1]["logprob"] = placeholder
    assert from_log_probabilities(reply)["a->b"] == 1.0


def test_a_refusal_does_not_show_that_log_probabilities_are_lacking():
    assert lacks_log_probabilities(completion("A"))
    assert not lacks_log_probabilities(completion(None))
    assert not lacks_log_probabilities(completion("A", {"A": 0.9}))


def is_opinion_or_none(opinion):
    return opinion is None or (
        set(opinion) <= set(LETTERS.values()) and min(opinion.values()) >= 0 and 0 < sum(opinion.values()) <= 1 + 1e-9
    )


PIECES = [*'ABCDEabe015.:,-%{}"\n ', "Answer", "confidence", "1e999", "<think>", "</think>", "```"]
ANY_JSON = st.recursive(
    st.none() | st.floats() | st.integers() | st.sampled_from(["A", " b", ""]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["content", "token", "logprob", "top_logprobs", "text"]), inner)
    ),
    max_leaves=8,
)


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_gives_probabilities_or_nothing(text):
    assert is_opinion_or_none(from_text(completion(text)))


@given(ANY_JSON, ANY_JSON, ANY_JSON)
def test_a_reply_of_any_shape_gives_probabilities_or_nothing(whole, log, top):
    tokens = {"content": [{"token": "A", "logprob": log, "top_logprobs": top}]}
    for choices in (
        whole,
        [{"message": {"content": whole}, "logprobs": whole}],
        [{"message": {"content": "A"}, "logprobs": tokens}],
    ):
        assert is_opinion_or_none(from_text({"choices": choices}))
        assert is_opinion_or_none(from_log_probabilities({"choices": choices}))


@given(st.lists(st.floats(1e-9, 1), min_size=5, max_size=5), st.sampled_from([None, 2]))
def test_a_distribution_comes_back_unchanged_by_either_way(weights, indent):
    opinion = {letter: weight / math.fsum(weights) for letter, weight in zip(LETTERS, weights, strict=True)}
    expected = pytest.approx({LETTERS[letter]: probability for letter, probability in opinion.items()})
    assert from_text(completion(json.dumps(opinion, indent=indent))) == expected
    assert from_log_probabilities(completion("C", opinion)) == expected
