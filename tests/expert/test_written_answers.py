import pytest

from causalweave.expert.question import Subject
from causalweave.expert.written_answers import read_answer, read_probability

SMOKE, LUNG = Subject("smoke", "smoking"), Subject("lung (0.5)", "lung cancer")
WRITTEN = {
    "yes": [
        "yes",
        "Y",
        "TRUE",
        "1",
        "Yes.",
        "**yes**",
        "yes, because of tar",
        "definitely",
        "confirm",
        "Yes, directly",
    ],
    "no": ["no", "N", "FALSE", "0", "No!", "definitely not", "no, not directly"],
    "reverse": ["reverse", "Reversed", "the other way round", "no, it's the other way around", "caused by"],
    "a->b": [
        *("a->b", "A -> B", "A causes B", "B is caused by A", "b <- a", "->", "'=>", "→", "A ⟶ B", "A-->B", "A > B"),
        *("smoking causes cancer", "smoke → lung (0.5)", "Smoking directly leads to lung cancer", "A -&gt; B"),
        *("`a->b`", r"A $\rightarrow$ B", "yes, smoke affects lung", "cancer depends on smoking", "A \u2013> B"),
    ],
    "b->a": ["b->a", "B causes A", "A <- B", "←", "cancer causes smoking", "no, B causes A", "A is caused by B"],
    "not a->b": ["A does not cause B", "smoking doesn't cause cancer", "A -> B: no", "B is not caused by A"],
    "none": ["none", "no link", "No direct link", "unrelated", "neither", "yes, but only indirectly", "remove"],
    "hidden": ["hidden", "common cause", "a hidden common cause", "<->", "A ↔ B", "no, confounded"],
    "unsure": ["unsure", "?", "don't know", "I can't say", "not sure", "maybe", "both ways"],
}


@pytest.mark.parametrize("meaning", WRITTEN)
def test_a_persons_words_are_read(meaning):
    assert {text: read_answer(text, SMOKE, LUNG) for text in WRITTEN[meaning]} == dict.fromkeys(
        WRITTEN[meaning], (meaning, None)
    )


def test_an_answer_may_hedge_or_state_its_probability():
    written = ["yes (80%)", "B causes A, p = 0.6", "probably not", "unlikely", "A may cause B", "no, 90 % sure"]
    expected = [("yes", 0.8), ("b->a", 0.6), ("no", 0.7), ("no", 0.7), ("a->b", 0.7), ("no", 0.9)]
    assert [read_answer(text, SMOKE, LUNG) for text in written] == expected


def test_a_reason_that_holds_the_answer_is_read():
    written = ["no, because it is the other way round", "yes, because of a common cause", "no, since B causes A"]
    assert [read_answer(text, SMOKE, LUNG).meaning for text in written] == ["reverse", "hidden", "b->a"]
    assert read_answer("yes, because both come with age", SMOKE, LUNG) is None


def test_what_is_partly_unclear_is_not_guessed_at():
    written = [
        *("yes and no", "yes, no", "no, A causes B", "A causes A", "tar causes cancer", "A never causes B", "0.8"),
        *("A causes B, B causes A", "yes, in mice", "A -> C -> B", "#NAME?", "yes 150%", "not reversed", "x"),
        *("A -/-> B", "A =/=> B", "A ≠> B", "smoke -/-> lung (0.5)"),
    ]
    assert [text for text in written if read_answer(text, SMOKE, LUNG)] == []


def test_columns_that_are_called_b_and_a_are_not_mixed_up_with_the_sheets_letters():
    b, a, c = Subject("B"), Subject("A"), Subject("C")
    assert read_answer("A causes B", b, a) is None
    assert read_answer("a->b", b, a).meaning == "a->b"
    assert [read_answer(text, b, c).meaning for text in ("B causes C", "C causes B")] == ["a->b", "b->a"]


def test_a_probability_is_a_fraction_or_a_percentage():
    written = ["0.8", "0,8", ".8", "80%", "80 %", "80,0%", "80", "-1", "high"]
    assert list(map(read_probability, written)) == [*[0.8] * 6, None, None, None]
