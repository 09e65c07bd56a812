import pytest
from asking import session_of
from judging import KINDS, MUD, RAIN, SUN

from causalweave import SimulatedExpert
from causalweave.expert.model_spec import open_expert
from causalweave.expert.questions import Subject
from causalweave.expert.questions.relevance import RelevanceQuestion
from causalweave.options import Options


def answers(expert, questions=KINDS, **options):
    judgements = session_of(expert, **options).ask(questions)
    return [said and question.options[said.choice] for question, said in zip(questions, judgements, strict=True)]


def recorded(folder, row):
    (folder / "said.csv").write_text(f"a,b,answer,probability\n{row}\n")
    return open_expert(Options(model=f"table:{folder / 'said.csv'}"), ["rain", "mud", "sun"])


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("rain,mud,a->b", ["dependent", "reverse", "rain -> mud"]),
        ("rain,mud,b->a", ["dependent", "keep", "mud -> rain"]),
        ("mud,rain,none", ["independent", "remove", None]),
        ("mud,rain,hidden", ["dependent", "remove", None]),
        ("mud,rain,unsure", [None] * 3),
        ("mud,sun,a->b", [None] * 3),
    ],
)
def test_a_recorded_answer_serves_the_questions_about_its_pair_and_no_others(tmp_path, row, expected):
    assert answers(recorded(tmp_path, row)) == [None, *expected, None]


def test_a_recorded_probability_sets_the_uncertainty(tmp_path):
    (judgement,) = session_of(recorded(tmp_path, "rain,mud,a->b,0.4")).ask(KINDS[3:4])
    assert judgement.uncertainty == pytest.approx(0.6)


def test_the_budget_counts_only_what_can_be_asked(tmp_path):
    assert answers(recorded(tmp_path, "rain,mud,a->b"), budget=2) == [None, "dependent", "reverse", None, None]


def test_a_perfect_simulated_expert_answers_every_kind():
    expert = SimulatedExpert([("rain", "mud"), ("mud", "sun")], accuracy=1)
    assert answers(expert) == ["5", "dependent", "reverse", "rain -> mud", "remove sun -> rain"]
    assert answers(expert, [RelevanceQuestion(other, SUN, 3) for other in (MUD, RAIN, Subject("dice"))]) == [
        "5",
        "4",
        "0",
    ]


def test_a_simulated_expert_errs_on_relevance_as_often_as_it_is_told_to():
    expert = SimulatedExpert([("rain", "mud")], accuracy=0.7)
    scores = answers(expert, [RelevanceQuestion(Subject(f"v{number}"), MUD, 3) for number in range(2000)])
    assert scores.count("0") / 2000 == pytest.approx(0.7 + 0.3 / 6, abs=0.03)
