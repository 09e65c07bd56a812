import pytest
from asking import verdicts

from causalweave import InputError, SimulatedExpert
from causalweave.expert.questions import PairQuestion, Subject
from causalweave.progress import silent

PAIRS = [(f"x{number}", f"y{number}") for number in range(2000)]


def hear(pairs, edges, **options):
    questions = [PairQuestion(Subject(a), Subject(b)) for a, b in pairs]
    return verdicts(SimulatedExpert(edges, **options).answer(questions, None, silent))


@pytest.mark.parametrize("accuracy", [0, 0.5, 0.8, 1])
def test_directions_are_right_as_often_as_promised(accuracy):
    said = hear(PAIRS, PAIRS, accuracy=accuracy)
    assert set(said) <= {"a->b", "b->a"}
    assert said.count("a->b") / len(PAIRS) == pytest.approx(accuracy, abs=0.03)


def test_false_arrows_come_as_often_as_promised_and_point_either_way():
    said = hear(PAIRS, [], accuracy=1, false_arrows=0.4)
    shares = [said.count(verdict) / len(PAIRS) for verdict in ("a->b", "b->a", "none")]
    assert shares == pytest.approx([0.2, 0.2, 0.6], abs=0.03)


def test_an_answer_depends_on_the_seed_and_the_pair_alone():
    pairs, edges = PAIRS[:100], PAIRS[:50]
    said = hear(pairs, edges, accuracy=0.6, seed=1)
    mirrored = hear([(b, a) for a, b in reversed(pairs)], edges, accuracy=0.6, seed=1)
    assert [{"a->b": "b->a", "b->a": "a->b"}.get(verdict, verdict) for verdict in reversed(mirrored)] == said
    assert hear(pairs, edges, accuracy=0.6, seed=2) != said


@pytest.mark.parametrize("options", [{"accuracy": 80}, {"accuracy": float("nan")}, {"accuracy": 1, "false_arrows": -1}])
def test_a_rate_outside_0_to_1_is_refused(options):
    with pytest.raises(InputError, match="from 0 to 1"):
        SimulatedExpert([], **options)
