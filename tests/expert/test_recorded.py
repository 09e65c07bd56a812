import csv

import pytest
from asking import QUESTIONS, verdicts
from hypothesis import given, settings
from hypothesis import strategies as st

from causalweave import InputError
from causalweave.expert.questions import Answer
from causalweave.expert.recorded import RecordedExpert, read_opinions
from causalweave.expert.verdicts import VERDICTS
from causalweave.progress import silent


@pytest.fixture
def hear(tmp_path):
    def hear(*lines):
        path = tmp_path / "answers.csv"
        path.write_text("\n".join(lines) + "\n")
        return RecordedExpert(str(path), ["rain", "mud", "sun", "heat"]).answer(QUESTIONS, None, silent)

    return hear


def test_a_row_answers_in_either_order_and_an_unlisted_or_blank_pair_abstains(hear):
    outcome = hear("a,b,answer", "rain,mud,a->b", "sun,heat, A -> B", "mud,sun,")
    assert (verdicts(outcome), outcome.calls) == (["a->b", "b->a", None, None], 0)


@pytest.mark.parametrize("answer", ["none", "None", "hidden", "unsure"])
def test_an_answer_without_a_direction_is_an_answer(hear, answer):
    assert hear("a,b,answer", f"mud,rain,{answer}").answers[0] == Answer(answer.lower(), 1.0)


def test_rows_on_one_pair_are_pooled(hear):
    rows = ["rain,mud,a->b,0.5", "mud,rain,b->a,", "heat,sun,a->b,1", "sun,heat,a->b,1"]
    first, second, *_ = hear("a,b,answer,probability", *rows).answers
    assert (first, second.verdict) == (Answer("a->b", 0.75), "unsure")


def test_rows_about_other_columns_are_noticed_and_passed_over(hear):
    outcome = hear("a,b,answer", "rain,mud,a->b", "rain,umbrellas,a->b")
    assert verdicts(outcome)[0] == "a->b"
    assert "'umbrellas'" in outcome.notices[0]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("rain,mud,often,", "row 1: 'often' is not an answer on 'rain' and 'mud'.*a->b"),
        ("rain,mud,yes,0.8,0.9", "row 1: it has more cells"),
        ("rain,mud,a->b,90", "row 1: the probability '90'"),
        ("rain,mud,a->b,nan", "row 1: the probability 'nan'"),
        ("rain,mud,a->b,high", "row 1: the probability 'high'"),
        ("rain,rain,a->b,", "row 1: .*two different columns"),
        ("rian,mud,a->b,", "Did you mean 'rain'"),
    ],
)
def test_a_bad_row_is_refused_by_name(hear, row, message):
    with pytest.raises(InputError, match=rf"answers\.csv.*{message}"):
        hear("a,b,answer,probability", row)


def test_a_wrong_header_is_shown_the_right_one(hear):
    with pytest.raises(InputError, match="'a', 'b', 'answer'"):
        hear("cause,effect", "rain,mud")


NAMES = ["rain", "mud, wet", 'the "sun"', "été; chaud"]
ROWS = st.tuples(st.permutations(NAMES), st.sampled_from(VERDICTS), st.integers(0, 100))
TURNED = {"a->b": "b->a", "b->a": "a->b"}


@settings(max_examples=20)
@given(
    st.lists(ROWS, min_size=1, max_size=4),
    st.sampled_from([(",", "."), (";", ","), ("\t", ",")]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([str, str.upper, " {} ".format]),
)
def test_any_answers_are_read_back_however_they_were_saved(tmp_path_factory, rows, marks, encoding, spelt):
    path, expected = tmp_path_factory.getbasetemp() / "saved.csv", {}
    lines = [["a", "b", "answer", "probability"]]
    for (a, b, *_), verdict, percent in rows:
        lines.append([a, b, verdict, str(percent / 100).replace(".", marks[1])])
        expected.setdefault((a, b), []).append({verdict: percent / 100})
        expected.setdefault((b, a), []).append({TURNED.get(verdict, verdict): percent / 100})
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=marks[0]).writerows(map(spelt, line) for line in lines)
    assert read_opinions(str(path), NAMES) == expected


@settings(max_examples=25)
@given(
    st.lists(st.sampled_from([*NAMES, *VERDICTS, *',;"\n\r\0', "", "0.5", "-1", "nan", "1e999"]), max_size=2), st.data()
)
def test_a_damaged_row_is_refused_by_name_or_gives_a_sound_opinion(tmp_path_factory, damage, data):
    path, cells = tmp_path_factory.getbasetemp() / "damaged.csv", ["rain", "mud", "a->b", "0.9"]
    cells[data.draw(st.integers(0, 3))] = "".join(damage)
    path.write_text("a,b,answer,probability\n" + ",".join(cells), "utf-8")
    try:
        opinions, refusal = read_opinions(str(path), NAMES), path.name
    except InputError as error:
        opinions, refusal = {}, str(error)
    assert path.name in refusal
    for (a, b), (opinion,) in opinions.items():
        assert a != b
        assert all(verdict in VERDICTS and 0 <= probability <= 1 for verdict, probability in opinion.items())
