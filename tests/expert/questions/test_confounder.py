import pytest

from causalweave.expert.questions import Subject
from causalweave.expert.questions.confounder import ConfounderQuestion, read_name

PAIR = Subject("density"), Subject("quality")
CANDIDATES = (Subject("abv_pct", "alcohol content"), *map(Subject, ["C", "C++", "unknown", "it is warm, or not"]))


def free(text):
    return read_name(text, ConfounderQuestion(*PAIR))


@pytest.mark.parametrize(
    "text",
    [
        "alcohol content.",
        '"alcohol content"',
        "**alcohol  content**",
        "- alcohol content",
        "```text\nalcohol content\n```",
        '```json\n{"confounder": "alcohol content", "why": "It is light."}\n```',
        '{"name": "alcohol content", "reason": "It is light.", "because": "Yes."}',
        '["alcohol content"]',
        "It is light, and liked.\n**Answer:** alcohol content",
        'The common cause is "alcohol content".',
    ],
)
def test_a_name_is_read_through_its_wrapping(text):
    assert free(text) == "alcohol content"


@pytest.mark.parametrize("name", ["PM2.5", "type I diabetes", "St. John's wort", "IT spending", "Größe", "酒精度"])
def test_an_unusual_name_is_kept_as_written(name):
    assert free(name) == name


@pytest.mark.parametrize("text", ["None.", "unknown", "Answer: N/A", '{"name": null}', "I don't know.", "none of them"])
def test_declining_is_an_answer_that_names_nothing(text):
    assert free(text) == ""


@pytest.mark.parametrize(
    "text",
    [
        "",
        "42",
        "Alcohol affects both.",
        "I think alcohol",
        "Sorry, no",
        "alcohol, sugar",
        "alcohol\nsugar",
        '["alcohol", "sugar"]',
        "x" * 61,
        "one two three four five six seven",
        "Density",
        "X",
        "alcohol\x1b",
        "alcohol<|im_end|>",
        "[" * 5000,
    ],
    ids=lambda text: text[:20],
)
def test_sentences_lists_long_replies_and_the_pair_itself_are_unreadable(text):
    assert free(text) is None


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("ABV pct.", "abv_pct"),
        ("The alcohol content", "abv_pct"),
        ('Candidate: "abv_pct": "alcohol content"', "abv_pct"),
        ("C++", "C++"),
        ('"C"', "C"),
        ("unknown", "unknown"),
        ("it is warm, or not", "it is warm, or not"),
        ("none", ""),
        ("c", None),
        ("sugar", None),
    ],
)
def test_among_candidates_the_answer_is_one_of_their_names(text, name):
    assert read_name(text, ConfounderQuestion(*PAIR, candidates=CANDIDATES)) == name
