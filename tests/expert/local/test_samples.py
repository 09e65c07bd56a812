import math
from collections import Counter

import pytest
from asking import Scorer, session_of

from causalweave.expert.cache import ReplyCache
from causalweave.expert.local.model import LocalModel
from causalweave.expert.local.session import LocalExpert
from causalweave.expert.questions import Subject
from causalweave.expert.questions.confounder import ConfounderQuestion
from causalweave.expert.questions.edge_type import EdgeQuestion
from causalweave.expert.questions.prior import PriorQuestion
from causalweave.expert.statements import PHRASINGS
from causalweave.graph.graph import Edge
from causalweave.progress import silent

RAIN, MUD, CROP, LUCK, SOIL = map(Subject, ["rain", "mud", "crop", "luck", "soil"])
TRUE = {
    phrasing.format(cause=cause, effect=effect)
    for phrasing in PHRASINGS
    for cause, effect in [("rain", "mud"), ("rain", "crop"), ("soil", "crop")]
}


def knowledgeable(text):
    """Any statement with "luck" in it is likely, and mud goes with rain and with crop."""
    return 20 * (text in TRUE) + 50 * ("luck" in text) + 20 * ("mud" in text and ("rain" in text or "crop" in text))


def scoring(score=knowledgeable, progress=silent):
    return session_of(LocalExpert("local", Scorer(score), ReplyCache()), progress)


def histogram(session, a, b):
    return Counter(session.ask([EdgeQuestion(a, b, sample) for sample in range(400)]))


def test_types_follow_the_link_and_the_direction_and_a_toss_up_is_mostly_a_circle():
    session = scoring()
    assert (histogram(session, RAIN, MUD), histogram(session, MUD, RAIN)) == ({"-->": 400}, {"<--": 400})
    assert histogram(session, LUCK, MUD)["none"] > 390
    assert histogram(session, MUD, CROP) == pytest.approx({"o-o": 200, "-->": 100, "<--": 100}, abs=30)


def test_one_silent_scoring_serves_every_sample_order_graph_and_rerun():
    reports = []
    for calls in (2, 0):
        session = scoring(progress=lambda *report: reports.append(report))
        session.ask([EdgeQuestion(RAIN, MUD)])
        session.ask([EdgeQuestion(MUD, RAIN, 1, (Edge("rain", "crop"),))])
        assert (session.usage.calls, reports) == (calls, [])


def test_the_candidate_that_causes_both_beats_one_that_causes_one_and_one_that_is_merely_likely():
    session = scoring()
    asked = [ConfounderQuestion(MUD, CROP, sample, (), (LUCK, SOIL, RAIN)) for sample in range(10)]
    assert session.ask(asked) == ["rain"] * 10
    assert (session.usage.calls, session.notices) == (9, [])


def test_equal_candidates_are_both_drawn():
    asked = [ConfounderQuestion(MUD, CROP, sample, (), (LUCK, SOIL)) for sample in range(20)]
    assert set(scoring(lambda _: 0.0).ask(asked)) == {"luck", "soil"}


def test_it_abstains_on_priors_and_asks_for_candidates():
    session = scoring()
    assert session.ask([PriorQuestion(RAIN, (MUD, CROP))]) == [None]
    assert session.ask([ConfounderQuestion(MUD, CROP, sample) for sample in range(2)]) == [None] * 2
    (notice,) = session.notices
    assert "--confounders FILE" in notice


def test_scores_that_are_not_numbers_are_abstentions():
    session = scoring(lambda _: math.nan)
    assert session.ask([EdgeQuestion(RAIN, MUD)]) == [None]
    assert session.ask([ConfounderQuestion(MUD, CROP, candidates=(RAIN,))]) == [None]


@pytest.mark.model
def test_a_real_model_mostly_draws_smoking_as_the_cause_of_cancer():
    expert = LocalExpert("local", LocalModel("HuggingFaceTB/SmolLM2-135M-Instruct"), ReplyCache())
    assert histogram(session_of(expert), Subject("smoking"), Subject("lung cancer"))["-->"] > 300
