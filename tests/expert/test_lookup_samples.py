from collections import Counter

import pytest
from asking import session_of

from causalweave import SimulatedExpert
from causalweave.expert import questions
from causalweave.expert.questions import Answer, PairQuestion, Subject
from causalweave.expert.questions.confounder import ConfounderQuestion
from causalweave.expert.questions.edge_type import EdgeQuestion, mirrored
from causalweave.expert.questions.prior import PriorQuestion
from causalweave.expert.questions.triplet import TripletQuestion
from causalweave.expert.recorded import RecordedExpert
from causalweave.progress import silent

A, B, C, D, E = map(Subject, "abcde")


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "answers.csv"
    path.write_text("a,b,answer,probability\nb,a,a->b,0.7\na,c,a->b,\nb,c,none,\na,d,hidden,\nb,d,unsure,0.4\n")
    return RecordedExpert(str(path), list("abcde"))


def samples(expert, a, b, numbers, seed=0):
    return session_of(expert, seed=seed).ask([EdgeQuestion(a, b, number) for number in numbers])


def test_each_verdict_has_its_edge_and_what_is_not_listed_is_an_abstention(table):
    session = session_of(table)
    asked = [EdgeQuestion(*pair) for pair in [(A, C), (C, A), (B, C), (A, D), (B, D), (A, E)]]
    assert session.ask(asked) == ["-->", "<--", "none", "<->", "o-o", None]
    assert session.ask([ConfounderQuestion(A, D, candidates=(E,))]) == [None]
    assert session.ask([PriorQuestion(E, (A, D))]) == [None]
    assert session.way == "recorded"


def test_a_verdict_is_drawn_with_its_probability(table):
    counts = Counter(samples(table, B, A, range(1000)))
    assert counts == pytest.approx({"-->": 700, "o-o": 300}, abs=45)


def test_a_draw_depends_only_on_the_seed_the_pair_and_the_sample(table):
    for expert in (table, SimulatedExpert([("b", "a")], accuracy=0.6)):
        drawn = samples(expert, A, B, range(40))
        assert list(map(mirrored, samples(expert, B, A, reversed(range(40))))) == drawn[::-1]
        assert samples(expert, A, B, range(40), seed=1) != drawn


def test_draws_are_the_same_in_every_process(table):
    assert "".join(kind[0] for kind in samples(table, A, B, range(16))) == "<<<<o<oo<<<<<o<<"


def test_a_pair_is_put_once_and_a_single_question_reports_no_progress():
    heard, reports = [], []

    class Person:
        questions_per_pair = 1

        def answer(self, asked, budget, progress):
            heard.extend(asked)
            progress("Asking", len(asked), len(asked))
            return questions.Answers([Answer("a->b")] * len(asked), len(asked), notices=["Tired."])

    session = session_of(Person(), lambda *report: reports.append(report), context="farms")
    session.ask([EdgeQuestion(B, A)])
    session.ask([EdgeQuestion(A, B, 1), EdgeQuestion(A, C), EdgeQuestion(C, A, 1)])
    assert heard == [PairQuestion(A, B, "farms"), PairQuestion(A, C, "farms")]
    assert (session.usage.calls, session.notices, reports) == (2, ["Tired."], [("Asking", 1, 1)])


def test_a_triplet_is_made_of_its_pairs(table):
    asked = [TripletQuestion(members) for members in [(D, C, A), (B, C, D), (C, D, E)]]
    assert session_of(table).ask(asked) == [[("a", "c")], [], None]


def test_a_simulated_sample_is_right_at_the_experts_accuracy_and_its_errors_partly_persist():
    pairs = [(Subject(f"x{number}"), Subject(f"y{number}")) for number in range(400)]
    expert = SimulatedExpert([(a.name, b.name) for a, b in pairs], accuracy=0.7)
    standing = expert.answer([PairQuestion(*pair) for pair in pairs], None, silent).answers
    right = {"a->b": [], "b->a": []}
    for pair, answer in zip(pairs, standing, strict=True):
        right[answer.verdict] += [kind == "-->" for kind in samples(expert, *pair, range(10))]
    assert sum(map(sum, right.values())) / 4000 == pytest.approx(0.7, abs=0.04)
    assert [sum(hits) / len(hits) for hits in right.values()] == pytest.approx([0.85, 0.35], abs=0.04)


def test_a_simulated_triplet_samples_a_pair_afresh_for_each_third_member():
    session = session_of(SimulatedExpert([("a", "b")], accuracy=0.5, false_arrows=0))
    thirds = [Subject(f"z{number}") for number in range(30)]
    arrows = session.ask([TripletQuestion((A, B, third)) for third in thirds])
    assert set(map(tuple, arrows)) == {(("a", "b"),), (("b", "a"),)}
    assert session.ask([TripletQuestion((B, third, A)) for third in thirds]) == arrows
