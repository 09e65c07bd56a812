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
    doubts = [": not really", " (only indirectly)", ": never", " - spurious", ": doubtful", " (0.9), wet_mud (0.6)"]
    lines = [f"rain -> =heat{doubt}" for doubt in doubts] + [f"rain {x} =heat" for x in ("-/->", "=/=>", "≠>")]
    assert read("\n".join(["rain causes wet_mud", *lines, "clouds -> rain"])) == {("rain", "wet_mud"): ("a->b", 1)}
    assert "10 lines that may" in RecordedExpert(str(file), NAMES).answer([], None, silent).notices[0]


@pytest.mark.parametrize("tail", [" (wrong, it is the other way round)", ": reversed"])
def test_an_arrow_that_its_line_turns_round_is_turned_round(read, tail):
    assert arrows(read(f"wet_mud -> rain{tail}")) == {("rain", "wet_mud"): 1}


def test_arrows_under_a_heading_that_rejects_them_do_not_count(read):
    text = "Links I considered and rejected:\n- rain -> =heat\n\n## Final links\n- rain -> wet_mud"
    assert read(text) == {("rain", "wet_mud"): ("a->b", 1)}


@pytest.mark.parametrize("text", ["rain -> wet_mud (0.1)", "cause,effect,probability\nrain,wet_mud,10%"])
def test_an_arrow_with_a_low_probability_is_denied(read, text):
    assert read(text)["rain", "wet_mud"] == ("none", 0.9)


def test_a_recorded_verdict_stands_with_a_low_probability(read):
    assert read("a,b,answer,probability\nrain,wet_mud,a->b,0.3") == {("rain", "wet_mud"): ("a->b", 0.3)}


@pytest.mark.parametrize("confidence", ["0.8", "High"])
def test_a_table_in_the_reasoning_does_not_displace_the_lists(read, confidence):
    table = f"| Cause | Effect | Confidence |\n|-|-|-|\n| wet_mud | rain | {confidence} |\n"
    assert read(table + REPLY) == read(f"Let me think.\n\n{table}{REPLY}") == read(REPLY)


def test_a_table_goes_on_after_a_code_block_that_was_cut_short(read):
    text = "```csv\na,b,answer\nrain,wet_mud,yes\n\nContinuing:\n```csv\n=heat,rain,yes\n```"
    assert arrows(read(text)) == {("rain", "wet_mud"): 1, ("=heat", "rain"): 1}


def test_a_list_with_a_cause_that_is_no_column_denies_nothing(read):
    answers = read('{"rain": {}, "wet_mud": {"precipitation": 0.9}, "=heat": {}}')
    assert ("rain", "wet_mud") not in answers
    assert answers["rain", "=heat"] == ("none", 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PROMPT, "holds the prompt, and no reply"),
        ("I cannot help with that.", "no answers that can be read"),
        ("{\\rtf1 rain}", "not plain text"),
        ('Fine.\n{"wet_mud": {"rain": "high"}}', "line 2: the causes of 'wet_mud'"),
        ("Hello\na,b,answer\nrain,wet_mud,often\nrain,=heat,7", "line 3: 'often'.*line 4: '7'"),
        ('{"wet_mud": {"rain": 0.\n```\nContinuing:\n```json\n9}}', "join its two parts"),
        ('{"wet_mud": {"rian": 0.9}}', "Did you mean 'rain'"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(file, text, message):
    file.write_text(text, "utf-8")
    with pytest.raises(InputError, match=message):
        RecordedExpert(str(file), NAMES)
