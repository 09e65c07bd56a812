import json
from collections import Counter

import pytest
from asking import session_at
from loopback import completion, sampled

from causalweave import ExpertError
from causalweave.expert.chat import endpoint
from causalweave.expert.questions import Subject
from causalweave.expert.questions.confounder import ConfounderQuestion
from causalweave.expert.questions.edge_type import EdgeQuestion
from causalweave.expert.questions.prior import LatentPrior, PriorQuestion
from causalweave.expert.questions.triplet import TripletQuestion

RAIN, MUD, CROP, SEASON = map(Subject, ["rain", "mud", "crop", "season"])
WORLD = {("rain", "mud")}, {("rain", "crop"): "season"}, {"season": (2.5, 1.1, {"rain": -0.5})}


def everything(session):
    edges = [EdgeQuestion(RAIN, MUD, 3), EdgeQuestion(MUD, RAIN), EdgeQuestion(RAIN, CROP), EdgeQuestion(MUD, CROP)]
    hidden = [ConfounderQuestion(RAIN, CROP), ConfounderQuestion(RAIN, CROP, 1, (), (Subject("luck"), SEASON))]
    return [
        session.ask(edges),
        session.ask([TripletQuestion((RAIN, MUD, CROP))]),
        session.ask([*hidden, ConfounderQuestion(MUD, CROP)]),
        session.ask([PriorQuestion(SEASON, (RAIN, CROP))]),
    ]


@pytest.mark.parametrize(
    ("logprobs", "way", "calls"), [("given", "logprobs", 9), ("ignored", "stated", 10), ("refused", "stated", 10)]
)
def test_every_kind_of_question_is_answered_and_a_rerun_sends_nothing(serve, logprobs, way, calls):
    server = serve(sampled(*WORLD, logprobs=logprobs))
    for sent in (calls, 0):
        session = session_at(server)
        assert everything(session) == [
            ["-->", "<--", "<->", "none"],
            [[("rain", "mud")]],
            ["season", "season", None],
            [LatentPrior(2.5, 1.1, (-0.5, None))],
        ]
        assert (session.way, session.usage.calls, session.notices, len(server.requests)) == (way, sent, [], calls)


def test_insisting_on_absent_log_probabilities_stops_with_the_remedy(serve):
    session = session_at(serve(sampled(*WORLD, logprobs="ignored")), probabilities="logprobs")
    with pytest.raises(ExpertError, match="--probabilities stated"):
        session.ask([EdgeQuestion(RAIN, MUD)])


def test_a_liking_for_the_first_option_cancels(serve):
    session = session_at(serve(lambda _: completion("A", {"A": 1.0})))
    assert session.ask([EdgeQuestion(MUD, RAIN, sample) for sample in range(4)]) == ["-->", "<--"] * 2


def test_types_are_drawn_from_the_probabilities_with_the_seed(serve):
    server = serve(lambda _: completion(json.dumps({"C": 0.75, "H": 0.25})))
    asked = [EdgeQuestion(RAIN, MUD, sample) for sample in range(24)]
    first, second = (session_at(server, seed=seed, probabilities="stated").ask(asked) for seed in (0, 1))
    assert first != second
    assert Counter(first + second) == pytest.approx({"<->": 36, "none": 12}, abs=6)
    assert len(server.requests) == 24


def test_a_retry_is_never_another_samples_reply(serve):
    said = iter(["It is hard to say.", "season", "luck", "soil"])
    session = session_at(serve(lambda _: completion(next(said))))
    assert [session.ask([ConfounderQuestion(RAIN, CROP, sample)]) for sample in (0, 2, 4, 0)] == [
        ["season"],
        ["luck"],
        ["soil"],
        ["season"],
    ]


def test_replies_that_stay_unreadable_are_counted_abstentions(serve):
    server = serve(lambda _: completion("It is hard to say."))
    session = session_at(server, probabilities="stated")
    assert everything(session) == [[None] * 4, [None], [None] * 3, [None]]
    assert len(server.requests) == 18
    counts = ["4 of 4 questions on edges", "1 of 1 questions on triplets", "3 of 3 questions on confounders"]
    assert [notice.partition(" got")[0] for notice in session.notices] == [*counts, "1 of 1 questions on priors"]


def test_a_name_cut_short_is_no_name(serve):
    session = session_at(serve(lambda _: completion("soil moist", finish="length")))
    assert session.ask([ConfounderQuestion(RAIN, CROP)]) == [None]


def test_single_questions_share_one_client_and_report_no_progress(serve, monkeypatch):
    connect, clients, reports = endpoint.Client, [], []
    monkeypatch.setattr(endpoint, "Client", lambda *given: clients.append(connect(*given)) or clients[-1])
    session = session_at(serve(sampled(*WORLD)), progress=lambda *report: reports.append(report))
    for sample in range(3):
        session.ask([EdgeQuestion(RAIN, MUD, sample)])
    assert (len(clients), reports) == (1, [])
    session.ask([EdgeQuestion(RAIN, CROP), EdgeQuestion(MUD, CROP)])
    assert reports[-1] == ("Asking the model", 2, 2)
