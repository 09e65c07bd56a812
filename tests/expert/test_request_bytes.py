"""Every kind of question is put to every kind of expert, and its requests and its answer are compared with a sample.

`samples/requests-2.json` holds digests of the bodies sent, the cache keys, a dry run's texts and the answers. A changed
byte would lose every user's cached replies, so never regenerate it. test_released_requests.py pins whole runs.
"""

import hashlib
import json
import random
from pathlib import Path

import pytest
from asking import Scorer, session_at, session_of
from loopback import completion

from causalweave import Edge, SimulatedExpert
from causalweave.expert.cache import ReplyCache
from causalweave.expert.local.session import LocalExpert
from causalweave.expert.questions import PairQuestion, Subject
from causalweave.expert.questions.confounder import ConfounderQuestion
from causalweave.expert.questions.cycle import CycleBreak, CycleQuestion
from causalweave.expert.questions.edge_type import EdgeQuestion
from causalweave.expert.questions.independence import IndependenceQuestion
from causalweave.expert.questions.neighbours import NeighboursQuestion, RootsQuestion
from causalweave.expert.questions.orientation import ArrowQuestion, DirectionQuestion
from causalweave.expert.questions.pair import FollowUpQuestion
from causalweave.expert.questions.prior import PriorQuestion
from causalweave.expert.questions.relevance import RelevanceQuestion
from causalweave.expert.questions.triplet import TripletQuestion
from causalweave.expert.recorded import RecordedExpert
from causalweave.expert.tuning.examples import corr2cause, from_pairs

SAMPLE = Path(__file__).parents[1] / "samples" / "requests-2.json"
A, B = Subject("rain", "rain <|end|>"), Subject("flow", 'd\u00e9bit of\n"water".')
C, D, SEASON = Subject("wet_mud"), Subject("V1"), Subject("season", "time of year")
GRAPH = (Edge("rain", "wet_mud"), Edge("V1", "flow", "o->"), Edge("flow", "rain", "o-o"))
CORRELATIONS = (("flow", 0.456), ("V1", float("nan")))
QUESTIONS = {
    "pair": [PairQuestion(A, B, "farms."), PairQuestion(C, A)],
    "follow-up": [FollowUpQuestion(A, B, (C, D)), FollowUpQuestion(C, A, ())],
    "causes": [NeighboursQuestion(A, (B, C, D), "causes", sample) for sample in range(3)],
    "effects": [NeighboursQuestion(A, (B, C, D), "effects", 1, (("rain", "flow"),), ("rain",), CORRELATIONS)],
    "roots": [RootsQuestion((A, B, C))],
    "triplet": [TripletQuestion((C, A, B))],
    "edge": [EdgeQuestion(A, B), EdgeQuestion(A, B, 1, GRAPH)],
    "confounder": [ConfounderQuestion(A, B), ConfounderQuestion(A, B, 1, GRAPH, (SEASON, D))],
    "prior": [PriorQuestion(SEASON, (A, C))],
    "relevance": [RelevanceQuestion(A, C, 3)],
    "independence": [IndependenceQuestion(A, B), IndependenceQuestion(A, C, (B, D))],
    "arrow": [ArrowQuestion(A, B)],
    "direction": [DirectionQuestion(C, A)],
    "cycle": [CycleQuestion((A, B, C), (CycleBreak("remove", C, A), CycleBreak("reverse", A, B)))],
}
SETTINGS = [{"repeats": 1}, {"context": 'farms "up" north.', "verb": "drives", "shots": 2, "repeats": 2, "seed": 5}]
ENDPOINTS = {
    "chat, logprobs": {"probabilities": "logprobs"},
    "chat, stated": {"probabilities": "stated"},
    "anthropic": {"model": "anthropic:m"},
}
EXPERTS = [*ENDPOINTS, "local", "tuned", "recorded", "simulated"]
WRITTEN = {
    "triplet": '{"arrows": [["X", "Y"]]}',
    "confounder": "season",
    "prior": '{"mean": 1, "sd": 2, "correlations": [0.5, -0.2]}',
}


def reply_by_text(request):
    luck = random.Random(request.question)
    if request.listing:
        named = {label: luck.random() for label in request.columns if label != "X"}
        return completion(json.dumps({request.listing: named}))
    if request.topic in WRITTEN:
        return completion(WRITTEN[request.topic])
    weights = {label: luck.random() ** 4 for label in request.options}
    opinion = {label: weight / sum(weights.values()) for label, weight in weights.items()}
    choice = max(opinion, key=opinion.get)
    return completion(choice, opinion) if request.wants_logprobs else completion(json.dumps(opinion))


def score_by_text(text):
    score = random.Random(text).uniform(-20, 20)
    return [max(score, 0), max(-score, 0)] if text.endswith("Answer:") else score


def recorded_answers(folder):
    pairs = ["rain,flow,a->b,0.7", "wet_mud,rain,b->a,", "flow,wet_mud,hidden,", "V1,rain,a->b,0.9", "V1,flow,none,"]
    (folder / "answers.csv").write_text("\n".join(["a,b,answer,probability", *pairs]))
    return folder / "answers.csv"


def open_session(expert, server, folder, settings):
    if expert in ENDPOINTS:
        return session_at(server, concurrency=1, **ENDPOINTS[expert], **settings)
    if expert == "recorded":
        return session_of(RecordedExpert(str(recorded_answers(folder)), [x.name for x in (A, B, C, D)]), **settings)
    if expert == "simulated":
        return session_of(SimulatedExpert([("rain", "flow"), ("flow", "wet_mud")], accuracy=0.8, seed=3), **settings)
    return session_of(LocalExpert("local", Scorer(score_by_text), ReplyCache(), expert == "tuned"), **settings)


def observe(expert, server, monkeypatch, folder):
    """For each kind of question, how many replies were cached, and a digest of all that is pinned."""
    keys, observed = [], {}
    monkeypatch.setattr(ReplyCache, "put", lambda cache, key, value: keys.append(str(key).replace(server.url, "URL")))
    sessions = [open_session(expert, server, folder, settings) for settings in SETTINGS]
    for kind, questions in QUESTIONS.items():
        del keys[:], server.requests[:]
        answers = [session.ask(questions) for session in sessions]
        shown = [x.preview(question) for x in sessions for question in questions if question not in x.unasked]
        sent = [(request.path, request.body) for request in server.requests]
        observed[kind] = f"{len(keys)} {digest([keys, sent, shown, answers])}"
    return observed


def training_questions(folder):
    """A fine-tuning is resumed only if the digest of its questions is unchanged."""
    labelled, _ = from_pairs(recorded_answers(folder), {"rain": "rainfall."}, "farms", seed=1)
    return {"generated": digest(corr2cause(24, seed=1)), "labelled": digest(labelled)}


def digest(value):
    """Numbers are rounded, since their last places may differ between processors."""
    rounded = json.loads(json.dumps(value, default=vars), parse_float=lambda text: round(float(text), 6))
    return hashlib.sha256(json.dumps(rounded).encode()).hexdigest()[:16]


@pytest.mark.parametrize("expert", EXPERTS)
def test_every_kind_of_question_keeps_its_requests_and_its_answer(serve, monkeypatch, tmp_path, expert):
    assert observe(expert, serve(reply_by_text), monkeypatch, tmp_path) == json.loads(SAMPLE.read_text())[expert]


def test_the_questions_for_fine_tuning_are_unchanged(tmp_path):
    assert training_questions(tmp_path) == json.loads(SAMPLE.read_text())["fine-tuning"]
