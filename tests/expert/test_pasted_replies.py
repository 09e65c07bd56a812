import json

import pytest

from causalweave import InputError
from causalweave.expert.assistant import assistant_prompt
from causalweave.expert.question import Subject
from causalweave.expert.recorded import RecordedExpert, read_opinions
from causalweave.expert.verdicts import pool
from causalweave.progress import silent

SUN = 'the "sun", {été}'
NAMES = ["rain", "wet_mud", SUN, "=heat"]
CAUSES = {"rain": {}, "wet_mud": {"rain": 0.9, "=heat": 0.3}, "=heat": {SUN: 0.45}, SUN: {}}
PROMPT = assistant_prompt([*map(Subject, NAMES)], "", 0, False, False)
REPLY = (
    f"Sure! Here's my view: rain -> =heat is doubtful.\n\n```json\n{json.dumps(CAUSES, indent=1)}\n```\nHope it helps."
)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "reply.txt"


@pytest.fixture
def read(file):
    def read(text, encoding="utf-8"):
        file.write_bytes(text.encode(encoding))
        answers = {pair: pool(opinions) for pair, opinions in read_opinions(str(file), NAMES).items()}
        return {pair: (x.verdict, round(x.probability, 2)) for pair, x in answers.items() if x.verdict != "b->a"}

    return read


def arrows(answers):
    return {pair: probability for pair, (verdict, probability) in answers.items() if verdict == "a->b"}


def test_lists_of_causes_answer_every_pair_and_the_prose_around_them_does_not_count(read):
    answers = read(REPLY)
    assert arrows(answers) == {("rain", "wet_mud"): 0.9, (SUN, "=heat"): 0.45}
    assert (answers["wet_mud", "=heat"], answers["rain", "=heat"]) == (("none", 0.7), ("none", 1))
    assert len(set(map(frozenset, answers))) == 6


def test_a_reply_that_is_cut_short_anywhere_says_nothing_that_the_whole_one_does_not(read, file):
    whole = read(REPLY)
    for length in range(REPLY.index("{}") + 2, REPLY.rindex("{}") + 2):
        assert read(REPLY[:length]).items() <= whole.items()
        assert "cut short" in RecordedExpert(str(file), NAMES).gaps(NAMES)[0]


def test_the_rest_may_be_added_and_a_later_list_replaces_a_draft(read, file):
    draft = '{"rain": {"wet_mud": 1}, "wet_mud": {"ra'
    assert read(f"{PROMPT}\n{draft}\n\nContinuing:\n{REPLY}") == read(REPLY)
    assert RecordedExpert(str(file), NAMES).gaps(NAMES) == []


@pytest.mark.parametrize(
    "text",
    [
        "{'Rain': {}, 'wet_mud': {'RAIN': 0.9,},}",
        "“rain”: {}, “wet_mud”: {“rain”: 90%}",
        '{"causes": {"rain": [], "wet\\_mud": {"rain": 90}}, "notes": {"rain": "is weather"}}',
        "So:\n| a | b | answer | probability |\n|---|---|:-:|---|\n| **rain** | `wet_mud` | A → B | 90% |\nOK?",
        "a\tb\tanswer\tconfidence\nwet\\_mud\train\tB causes A\t0.9\nrain, wet_mud, and so on.",
        'I "think:\n```csv\na,b,answer,probability\nrain,wet_mud,yes,0,9\n```\nrain, wet_mud, and the rest are linked.',
        "a,b,answer,probability\nrain,wet_mud,yes,0.9\nwet_mud,rain,no,0.8\n\nLet me know, if you like, more.",
        "| Cause | Effect | Confidence | Why |\n|-|-|-|-|\n| rain | wet_mud | 0.9 | water, of course |",
        '[{"a": "rain", "b": "wet_mud", "answer": "yes", "probability": 0.9}]',
        "My answers:\n1. **Rain** → wet_mud (0.9): it is not dry\nThat is all.",
    ],
)
def test_a_reply_in_another_form_is_read(read, text):
    assert read(text) == {("rain", "wet_mud"): ("a->b", 0.9)}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16"])
def test_a_sheet_is_read_as_excel_saves_it(read, encoding):
    text = 'sep=;\r\na;b;answer;probability;note\r\n"the ""sun"", {été}";\'=heat;TRUE;0,8;"two\nlines"\r\n;;;;\r\n'
    assert read(text, encoding) == {(SUN, "=heat"): ("a->b", 0.8)}


def test_a_column_that_the_assistant_cannot_place_is_not_denied(read, file):
    assert read('{"rain": null, "wet_mud": {}, "=heat": {}}').keys() == {("wet_mud", "=heat"), ("=heat", "wet_mud")}
    assert "could not tell what 'rain' means" in RecordedExpert(str(file), NAMES).answer([], None, silent).notices[0]


def test_a_sentence_that_is_not_understood_is_named_and_never_taken_for_its_arrow(read, file):
    answers = read("rain causes wet_mud - water\nrain -> =heat: not really\n=heat -> wet_mud (only indirectly)")
    assert arrows(answers) == {("rain", "wet_mud"): 1}
    assert "did not count: 2, 3" in RecordedExpert(str(file), NAMES).answer([], None, silent).notices[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PROMPT, "holds the prompt, and no reply"),
        ("I cannot help with that.", "no answers that can be read"),
        ("{\\rtf1 rain}", "not plain text"),
        ('Fine.\n{"wet_mud": {"rain": "high"}}', "line 2: the causes of 'wet_mud'"),
        ("Hello\na,b,answer\nrain,wet_mud,often\nrain,=heat,7", "line 3: 'often'.*line 4: '7'"),
        ('{"wet_mud": {"rian": 0.9}}', "Did you mean 'rain'"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(file, text, message):
    file.write_text(text, "utf-8")
    with pytest.raises(InputError, match=message):
        RecordedExpert(str(file), NAMES)
