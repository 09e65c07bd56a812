import math
from collections import Counter

import pytest

from causalweave.expert.cache import ReplyCache
from causalweave.expert.judging.contrasts import PHRASINGS
from causalweave.expert.local import LocalModel
from causalweave.expert.questions import Subject
from causalweave.expert.sampling.questions import ConfounderQuestion, EdgeQuestion, PriorQuestion
from causalweave.expert.spec import open_sampler
from causalweave.expert.statements import StatementExpert
from causalweave.expert.usage import Usage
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


class Scorer:
    identity, wasted = "scorer", Usage()

    def __init__(self, score):
        self.score = score

    def usage(self, reply):
        return Usage(1)

    def send(self, requests, deliver):
        for position, request in enumerate(requests):
            deliver(position, {"log_likelihoods": list(map(self.score, request["statements"]))})


def sampler_of(score=knowledgeable, progress=silent):
    return open_sampler(StatementExpert("local", Scorer(score), ReplyCache()), "", 0, progress)


def histogram(sampler, a, b):
    return Counter(sampler.edge_types([EdgeQuestion(a, b, sample) for sample in range(400)]))


def test_types_follow_the_link_and_the_direction_and_a_toss_up_is_mostly_a_circle():
    sampler = sampler_of()
    assert (histogram(sampler, RAIN, MUD), histogram(sampler, MUD, RAIN)) == ({"-->": 400}, {"<--": 400})
    assert histogram(sampler, LUCK, MUD)["none"] > 390
    assert histogram(sampler, MUD, CROP) == pytest.approx({"o-o": 200, "-->": 100, "<--": 100}, abs=30)


def test_one_silent_scoring_serves_every_sample_order_graph_and_rerun():
    reports = []
    for calls in (2, 0):
        sampler = sampler_of(progress=lambda *report: reports.append(report))
        sampler.edge_types([EdgeQuestion(RAIN, MUD)])
        sampler.edge_types([EdgeQuestion(MUD, RAIN, 1, (Edge("rain", "crop"),), 0.5)])
        assert (sampler.usage.calls, reports) == (calls, [])


def test_the_candidate_that_causes_both_beats_one_that_causes_one_and_one_that_is_merely_likely():
    sampler = sampler_of()
    asked = [ConfounderQuestion(MUD, CROP, sample, (), (LUCK, SOIL, RAIN)) for sample in range(10)]
    assert sampler.confounders(asked) == ["rain"] * 10
    assert (sampler.usage.calls, sampler.notices) == (9, [])


def test_equal_candidates_are_both_drawn():
    asked = [ConfounderQuestion(MUD, CROP, sample, (), (LUCK, SOIL)) for sample in range(20)]
    assert set(sampler_of(lambda _: 0.0).confounders(asked)) == {"luck", "soil"}


def test_it_abstains_on_priors_and_asks_for_candidates():
    sampler = sampler_of()
    assert sampler.priors([PriorQuestion(RAIN, (MUD, CROP))]) == [None]
    assert sampler.confounders([ConfounderQuestion(MUD, CROP, sample) for sample in range(2)]) == [None] * 2
    (notice,) = sampler.notices
    assert "--confounders FILE" in notice


def test_scores_that_are_not_numbers_are_abstentions():
    sampler = sampler_of(lambda _: math.nan)
    assert sampler.edge_types([EdgeQuestion(RAIN, MUD)]) == [None]
    assert sampler.confounders([ConfounderQuestion(MUD, CROP, candidates=(RAIN,))]) == [None]


@pytest.mark.model
def test_a_real_model_mostly_draws_smoking_as_the_cause_of_cancer():
    expert = StatementExpert("local", LocalModel("HuggingFaceTB/SmolLM2-135M-Instruct"), ReplyCache())
    assert histogram(open_sampler(expert, "", 0, silent), Subject("smoking"), Subject("lung cancer"))["-->"] > 300
