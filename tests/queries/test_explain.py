from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from by_hand import graph_of, result_of
from truth import linear_table

from causalweave import Edge, Graph, Knowledge, Result, Study, discover
from causalweave.result.expert_report import ExpertReport, PairAnswer
from causalweave.result.records import Association, Beliefs, Decision, Histogram, LlmCdRecord


def heard(edges, *answers, **fields):
    expert = ExpertReport("m", len(answers), 0, 0.8, (0.6, 0.9), 0, 0, False, "stated", answers)
    result = result_of(Graph("abcd", edges), method="weave", expert=expert, unjudged=(), **fields)
    return replace(result, data_only=Graph("abcd", [Edge(x.a, x.b, "---") for x in edges if x.support != "expert"]))


@pytest.mark.parametrize(
    ("own", "opening"),
    [([PairAnswer("b", "c", "b->a", 0.6, True)], "gave the reverse"), ([], "did not settle this pair itself")],
)
def test_an_arrow_that_the_model_did_not_give_names_the_answers_that_forced_it(own, opening):
    edges = Edge("a", "b", source="expert"), Edge("b", "c", source="expert", follows_from=(("a", "b"),))
    result = heard(edges, PairAnswer("b", "a", "b->a", 0.9, True), *own)
    account = f"The language model {opening}. The direction follows from its answer a --> b."
    assert account in result.explain("c", "b")
    assert f"b --> c: {account}" in str(result)
    assert "gave this direction" in result.explain("a", "b")


def test_an_arrow_is_not_credited_to_an_answer_that_did_not_count():
    told = heard([Edge("a", "b", source="expert")], PairAnswer("a", "b", "a->b", 0.6, False)).explain("a", "b")
    assert "follows from its answers on other pairs" in told
    assert told.endswith("answered: a --> b (60% sure). This answer did not count.")


@pytest.mark.parametrize(("top", "mark", "given"), [("<-o", "o->", True), ("o-o", "-->", False), ("<-o", "-->", False)])
def test_nlpscms_answer_with_a_circle_is_credited_with_no_more_than_it_said(top, mark, given):
    beliefs = Beliefs((Histogram("a", "b", {top: 3}, status="promoted"),))
    result = heard([Edge("b", "a", mark, source="expert")], PairAnswer("a", "b", "unsure", 1, True), beliefs=beliefs)
    assert ("gave this direction" in result.explain("a", "b")) is given


def test_the_datas_say_on_a_direction_does_not_make_the_models_link_a_finding():
    result = heard([Edge("a", "b", source="data", support="expert")], PairAnswer("a", "b", "a->b", 0.9, True))
    assert "not a finding in the data. If the link exists at all, this is the direction" in result.explain("a", "b")


def test_an_edge_left_open_by_a_conflict_says_so():
    result = heard([Edge("a", "b", "---")], PairAnswer("a", "b", "b->a", 0.9, True))
    assert "opposite ways" not in str(result)
    result = replace(result, data_only=graph_of("a-->b"))
    assert "opposite ways" in result.explain("a", "b")
    assert "opposite ways: a and b." in str(result)


@pytest.mark.parametrize(
    ("graph", "account"),
    [
        ("a-->c c-->d d-->b", "along a --> c --> d --> b."),
        ("c-->a c-->d d-->b", "along a <-- c --> d --> b (common cause: c)."),
        ("b-->c c-->a d-->a d-->b", "along a <-- c <-- b; a <-- d --> b (common cause: d)."),
        ("a---c c---b", "along a --- c --- b."),
        ("a-->c b-->c", "implies no association."),
        ("a-->c c---d b-->d", "implies no association."),
    ],
)
def test_an_absent_edge_has_its_probability_and_the_paths_that_can_carry_an_association(graph, account):
    told = result_of(graph, method="weave", unjudged=()).explain("a", "b")
    assert "The probability of a direct link is below 0.05." in told
    assert told.endswith(account)


def test_a_doubtful_edge_and_an_association_have_their_own_probabilities():
    result = heard([], doubtful=(Edge("a", "b", "---", 0.31),), associations=(Association("c", "d", 0.12),))
    assert "direct link is 0.31." in result.explain("b", "a")
    told = result.explain("d", "c")
    assert all(part in told for part in ("They are associated", "direct link is 0.12.", "points to a hidden cause"))


@pytest.mark.usefixtures("short_chains")
@pytest.mark.parametrize("as_study", [False, True])
def test_a_pair_that_the_table_could_not_judge_gets_no_probability(as_study, tmp_path):
    frame, early = linear_table("ab", 400, alone="cde"), np.arange(400) < 200
    frame = frame.assign(c=frame.c.where(early), d=frame.d.where(~early), copy=2 * frame.e, still=1.0)
    result = Result.from_dict((Study(tmp_path).update(frame) if as_study else discover(frame)).to_dict())
    for pair in (("c", "d"), ("a", "still")):
        assert "could not judge this pair" in result.explain(*pair)
    assert sum("could not judge this pair" in result.explain("a", x) for x in ("e", "copy")) == 1
    assert "The probability of a direct link is" in result.explain("a", "c")


def test_a_direction_that_the_data_alone_leaves_open_is_never_credited_to_the_data():
    result = heard([Edge("a", "b", source="data")], PairAnswer("a", "c", "none", 0.9, True))
    assert "The language model did not settle this pair itself" in result.explain("a", "b")
    assert "The data settled" in replace(result, data_only=result.graph).explain("a", "b")


def test_an_arrow_that_the_data_alone_has_is_the_models_only_if_it_confirmed_a_guess():
    def told(before, *answers):
        result = heard([Edge("a", "b", source="expert")], *answers)
        return replace(result, data_only=Graph("abcd", [Edge("a", "b", source=before)])).explain("a", "b")

    agreeing = PairAnswer("a", "b", "a->b", 0.9, True)
    assert "gave this direction. The data alone only leans this way." in told("prior", agreeing)
    assert "Its direction is only likely" in told("prior")
    assert "The data settled" in told("data", agreeing)


def test_llm_cds_arrow_with_no_answer_of_its_own_is_traced_to_the_question_on_a_cycle():
    same = {
        "confidence": 1,
        "uncertainty": 0,
        "stability": None,
        "accepted": True,
        "reason": None,
        "change": "reversed",
    }
    cycle = Decision(round=1, step="cycles", about=("b", "a", "c"), question="How?", answer="reverse", **same)
    record = LlmCdRecord(dropped=(), rounds=(), stopped=None, decisions=(cycle,), usage=())
    told = heard([Edge("a", "b", source="expert")], PairAnswer("a", "b"), record=record).explain("a", "b")
    assert "when asked how to break a cycle" in told


def test_an_unsure_answer_has_no_confidence():
    assert heard([], PairAnswer("a", "b", "unsure", 1.0)).explain("a", "b").endswith("answered: not sure.")


def test_a_pair_declared_as_confounded_is_given_no_probability_of_a_direct_link():
    noise = np.random.default_rng(0).normal(size=(3, 500))
    frame = pd.DataFrame({"a": noise[0] + noise[1], "b": noise[0] + noise[2]})
    text = discover(frame, knowledge=Knowledge(confounded=[("a", "b")])).explain("a", "b")
    assert "share an unmeasured cause" in text
    assert "probability of a direct link" not in text
