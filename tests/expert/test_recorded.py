import pytest
from asking import QUESTIONS, verdicts

from causalweave import InputError
from causalweave.expert.questions import Answer
from causalweave.expert.recorded import RecordedExpert
from causalweave.progress import silent


@pytest.fixture
def hear(tmp_path):
    def hear(*lines):
        path = tmp_path / "answers.csv"
        path.write_text("\n".join(lines) + "\n")
        return RecordedExpert(str(path), ["rain", "mud", "sun", "heat"]).answer(QUESTIONS, None, silent)

    return hear


def test_a_row_answers_in_either_order_and_an_unlisted_or_blank_pair_abstains(hear):
    testimony = hear("a,b,answer", "rain,mud,a->b", "sun,heat, A -> B", "mud,sun,")
    assert (verdicts(testimony), testimony.calls) == (["a->b", "b->a", None, None], 0)


@pytest.mark.parametrize("answer", ["none", "None", "hidden", "unsure"])
def test_an_answer_without_a_direction_is_an_answer(hear, answer):
    assert hear("a,b,answer", f"mud,rain,{answer}").answers[0] == Answer(answer.lower(), 1.0)


def test_rows_on_one_pair_are_pooled(hear):
    rows = ["rain,mud,a->b,0.5", "mud,rain,b->a,", "heat,sun,a->b,1", "sun,heat,a->b,1"]
    first, second, *_ = hear("a,b,answer,probability", *rows).answers
    assert (first, second.verdict) == (Answer("a->b", 0.75), "unsure")


def test_rows_about_other_columns_are_noticed_and_passed_over(hear):
    testimony = hear("a,b,answer", "rain,mud,a->b", "rain,umbrellas,a->b")
    assert verdicts(testimony)[0] == "a->b"
    assert "'umbrellas'" in testimony.notices[0]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("rain,mud,yes,", "row 1: 'yes' is not an answer.*a->b"),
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
