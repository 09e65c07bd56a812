from collections import Counter

import pytest

from causalweave import SimulatedExpert
from causalweave.expert import questions
from causalweave.expert.questions import Answer, PairQuestion, Subject
from causalweave.expert.recorded import RecordedExpert
from causalweave.expert.sampling.questions import (
    ConfounderQuestion,
    EdgeQuestion,
    PriorQuestion,
    TripletQuestion,
    mirrored,
)
from causalweave.expert.spec import open_sampler
from causalweave.progress import silent

A, B, C, D, E = map(Subject, "abcde")


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "answers.csv"
    path.write_text("a,b,answer,probability\nb,a,a->b,0.7\na,c,a->b,\nb,c,none,\na,d,hidden,\nb,d,unsure,0.4\n")
    return RecordedExpert(str(path), list("abcde"))


def samples(expert, a, b, numbers, seed=0):
    return open_sampler(expert, "", seed, silent).edge_types([EdgeQuestion(a, b, number) for number in numbers])


def test_each_verdict_has_its_edge_and_what_is_not_listed_is_an_abstention(table):
    sampler = open_sampler(table, "", 0, silent)
    asked = [EdgeQuestion(*pair) for pair in [(A, C), (C, A), (B, C), (A, D), (B, D), (A, E)]]
    assert sampler.edge_types(asked) == ["-->", "<--", "none", "<->", "o-o", None]
    assert sampler.confounders([ConfounderQuestion(A, D, candidates=(E,))]) == [None]
    assert sampler.priors([PriorQuestion(E, (A, D))]) == [None]
    assert sampler.way == "recorded"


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
        def answer(self, asked, budget, progress):
            heard.extend(asked)
            progress("Asking", len(asked), len(asked))
            return questions.Testimony([Answer("a->b")] * len(asked), len(asked), notices=["Tired."])

    sampler = open_sampler(Person(), "farms", 0, lambda *report: reports.append(report))
    sampler.edge_types([EdgeQuestion(B, A)])
    sampler.edge_types([EdgeQuestion(A, B, 1), EdgeQuestion(A, C), EdgeQuestion(C, A, 1)])
    assert heard == [PairQuestion(A, B, "farms"), PairQuestion(A, C, "farms")]
    assert (sampler.usage.calls, sampler.notices, reports) == (2, ["Tired."], [("Asking", 1, 1)])


def test_a_triplet_is_made_of_its_pairs(table):
    asked = [TripletQuestion(members) for members in [(D, C, A), (B, C, D), (C, D, E)]]
    assert open_sampler(table, "", 0, silent).triplets(asked) == [[("a", "c")], [], None]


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
    sampler = open_sampler(SimulatedExpert([("a", "b")], accuracy=0.5, false_arrows=0), "", 0, silent)
    thirds = [Subject(f"z{number}") for number in range(30)]
    arrows = sampler.triplets([TripletQuestion((A, B, third)) for third in thirds])
    assert set(map(tuple, arrows)) == {(("a", "b"),), (("b", "a"),)}
    assert sampler.triplets([TripletQuestion((B, third, A)) for third in thirds]) == arrows
