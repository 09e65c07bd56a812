import pytest

from causalweave.expert.questions import Subject
from causalweave.expert.questions.triplet import read_arrows

MEMBERS = dict(zip("XYZ", map(Subject, ["mud", "rain", "slip"]), strict=True))


@pytest.mark.parametrize(
    "text",
    [
        '{"arrows": [["Y", "X"], ["X", "Z"]]}',
        '```json\n[["rain", "mud"], ["x", "z"], ["Y", "X"]]\n```',
        '{"arrows": ["Y -> X", {"cause": "X", "effect": "Z"}]}',
        "Answer: Y -> X -> Z.",
        "Y \u2192 X\nX \u2192 Z",
    ],
)
def test_arrows_are_read_in_their_usual_forms(text):
    assert read_arrows(text, MEMBERS) == [("rain", "mud"), ("mud", "slip")]


@pytest.mark.parametrize("text", ['{"arrows": []}', "[]", "None."])
def test_no_arrow_is_an_answer(text):
    assert read_arrows(text, MEMBERS) == []


@pytest.mark.parametrize(
    "text", ["", "X -> Y is false.", '[["X", "W"]]', '[["X", "X"]]', "X -> Y -> Z -> X", '[["X", "Y"], ["Y"', "{}"]
)
def test_prose_strangers_cycles_and_broken_lists_are_unreadable(text):
    assert read_arrows(text, MEMBERS) is None
