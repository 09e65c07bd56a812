"""A changed byte in a request would lose every user's cached replies, so each kind of request is pinned here.

`samples/requests-1.json` holds what release 0.1.0 did in these runs. Never regenerate it.
"""

import hashlib
import json
import random
from itertools import pairwise
from pathlib import Path

import pytest
from loopback import completion, failure
from truth import linear_table

from causalweave import SimulatedExpert, Study, discover
from causalweave.bench.baselines.context import BaselineContext
from causalweave.bench.baselines.in_batches import BATCH_BASELINES
from causalweave.bench.baselines.one_table import run_baseline
from causalweave.expert.backend import Usage
from causalweave.expert.cache import ReplyCache
from causalweave.expert.local.model import LocalModel
from causalweave.options import Options

SAMPLES = Path(__file__).parents[1] / "samples"
TRIANGLE = linear_table("ab bc ac de fe", 300, seed=1)
BORDERLINE = {"table": linear_table("ac bc ad bd cd ce de ae", 300, seed=1), "skip": "screening"}
RING = ["ab", "bc", "ca"]
CONFOUNDED = linear_table("ab hb hc dc", 500, seed=1).drop(columns="h")
WORDS = {"context": 'farms "up" north', "variables": {"a": "rain <|end|>", "b": "d\u00e9bit of\nwater.", "c": "mud"}}
RING_IN_WORDS = [
    f"{cause} {verb} {effect}"
    for cause, effect in pairwise(["rain <|end|>", "d\u00e9bit of\nwater", "mud", "rain <|end|>"])
    for verb in ("directly causes", "causes", "drives")
]
LLM_CD = {"method": "llm-cd", "target": "e", "sigma": 0.0499, "omega": 1.0, "relevance": 1, "rounds": 1}
KINDS = {
    "pair": "E. Unsure.",
    "relevance": "How relevant",
    "independence": "Does knowing X",
    "amendment": "drew an arrow",
    "direction": "Which way?",
    "cycle": "has the cycle",
    "edge": "H. There is no",
    "confounder": "What is it?",
    "candidate": "Which candidate",
    "prior": "U causes each",
    "triplet": "Which of these three",
    "link": "is related to",
    "statement": "is a result of",
    "claim": "Is the claim true?",
}


def whimsical(request):
    """Replies by the text alone. One multiple-choice question in twelve is never readable, so it is asked again."""
    luck = random.Random(request.prompt)
    written = {"triplet": '{"arrows": [["X", "Y"]]}', "confounder": "season", "prior": '{"mean": 1, "sd": 2}'}
    if request.topic in written:
        return completion(written[request.topic])
    if request.number > 4 and luck.random() < 1 / 12:
        return completion("Hmm.")
    luck = random.Random(repr(sorted(request.pair)))
    weights = {label: random.Random(f"{luck.random()} {text}").random() for label, text in _by_text(request)}
    pair = "".join(request.pair)
    believed = "X directly" if pair in RING else "Y directly" if pair[::-1] in RING else "Remove V2"
    weights |= {label: 1.5 for label, text in request.options.items() if believed in text}
    opinion = {label: weight**4 / sum(x**4 for x in weights.values()) for label, weight in weights.items()}
    return (
        completion(max(opinion, key=opinion.get), opinion)
        if request.wants_logprobs
        else completion(json.dumps(opinion))
    )


def _by_text(request):
    return sorted(request.options.items(), key=lambda option: option[1])


def score_by_text(self, requests, deliver):
    for position, request in enumerate(requests):
        ((kind, texts),) = request.items()
        scores = [random.Random(text).uniform(-1, 0) + 9 * any(x in text for x in RING_IN_WORDS) for text in texts]
        evidence = [[max(x, 0), max(-x, 0)] for x in scores]
        self.usage += Usage(1, 1)
        deliver(
            position, {"tokens": 1} | ({"evidence": evidence} if kind == "prompts" else {"log_likelihoods": scores})
        )


def llm_cd(folder, table=TRIANGLE, **options):
    result = discover(table, **LLM_CD, **options)
    decisions = [(x.question, x.answer, x.accepted, x.uncertainty) for x in result.record.decisions]
    return [*map(str, result.edges)], decisions, result.expert.calls, result.expert.way


def nlpscm(folder, **options):
    result = Study(folder / "study", method="nlpscm", budget=8, confounder_budget=2, **options).update(CONFOUNDED)
    beliefs = [(x.a, x.b, x.counts) for x in result.beliefs.histograms], [x.names for x in result.beliefs.confounders]
    return [*map(str, result.edges)], beliefs, result.expert.calls, result.expert.way


def weave(folder, **options):
    """On so few columns the local model is asked about every pair."""
    return sorted((x.a, x.b, x.answer, x.probability) for x in discover(CONFOUNDED, **options).expert.answers)


def pairs(folder, **options):
    return [*map(str, run_baseline("pairwise", CONFOUNDED, **options)[0].edges)]


def triplets(folder, **options):
    (graph,) = BATCH_BASELINES["triplet-voting"](BaselineContext([CONFOUNDED], Options(**options)))
    return [*map(str, graph.edges)]


CANDIDATES = {"confounders": "{folder}/candidates.csv"}
LOCAL, TUNED = {"model": "local"}, {"model": f"local:{SAMPLES / 'finetune-1'}"}
RECORDED = {"model": "table:{folder}/answers.csv"}
SIMULATED = {"model": SimulatedExpert([*RING, "ce", "de"], accuracy=0.9, seed=3)}
RUNS = {
    "pairs, logprobs": (pairs, {}),
    "pairs, probed and stated": (pairs, {"refusing": "logprobs", "budget": 10}),
    "pairs, local": (weave, LOCAL),
    "llm-cd, logprobs": (llm_cd, {"repeats": 2}),
    "llm-cd, stated with examples": (llm_cd, {"probabilities": "stated", "shots": 2, "verb": "drives", "repeats": 1}),
    "llm-cd, probed within a budget": (llm_cd, {"refusing": "top_p", "budget": 24}),
    "llm-cd, local": (llm_cd, LOCAL | {"shots": 1, "verb": "drives", "skip": "screening,skeleton"}),
    "llm-cd, tuned": (llm_cd, TUNED | {"shots": 2, "skip": "screening,skeleton"}),
    "llm-cd, local screening": (llm_cd, LOCAL),
    "llm-cd's tests, logprobs": (llm_cd, BORDERLINE | {"repeats": 1}),
    "llm-cd's tests, stated with examples": (
        llm_cd,
        BORDERLINE | {"probabilities": "stated", "shots": 2, "repeats": 1},
    ),
    "llm-cd's tests, local": (llm_cd, BORDERLINE | LOCAL),
    "llm-cd's tests, tuned": (llm_cd, BORDERLINE | TUNED),
    "llm-cd, recorded": (llm_cd, RECORDED | {"budget": 12}),
    "llm-cd, simulated": (llm_cd, SIMULATED),
    "nlpscm, logprobs": (nlpscm, {}),
    "nlpscm, probed with candidates": (nlpscm, CANDIDATES | {"refusing": "logprobs"}),
    "nlpscm, local": (nlpscm, LOCAL | CANDIDATES),
    "nlpscm, recorded": (nlpscm, RECORDED),
    "nlpscm, simulated": (nlpscm, SIMULATED),
    "triplets, chat": (triplets, {}),
    "triplets, local": (triplets, LOCAL),
    "triplets, simulated": (triplets, SIMULATED),
}


def observe(name, serve, monkeypatch, folder):
    """What a run stores in the cache, less the model's address, and what it finds."""
    run, given = RUNS[name]
    options = {key: x.replace("{folder}", str(folder)) if isinstance(x, str) else x for key, x in given.items()}
    (folder / "candidates.csv").write_text("name,description\nseason,time of year\nsoil,\n")
    (folder / "answers.csv").write_text("a,b,answer,probability\na,b,a->b,0.7\nc,a,a->b,\nc,d,none,0.9\nb,c,hidden,\n")
    if "model" not in options:
        refused = options.pop("refusing", None)
        server = serve(lambda request: failure(400, "No.") if refused in request.body else whimsical(request))
        options |= {"model": "server:m", "base_url": server.url, "concurrency": 1}
    stored = []

    def put(cache, key, value):
        stored.append(json.dumps(json.loads(key)[1:] if isinstance(key, str) else [*key[1:], value]))

    monkeypatch.setattr(ReplyCache, "put", put)
    monkeypatch.setattr(LocalModel, "send", score_by_text)
    found = run(folder, **WORDS, **options)
    kinds = [kind for kind, words in KINDS.items() if any(words in key for key in stored)]
    return {"kinds": kinds, "entries": len(stored), "keys": _digest(sorted(stored)), "found": _digest(found)}


def _digest(value):
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:20]


def released():
    return json.loads((SAMPLES / "requests-1.json").read_text())


@pytest.mark.usefixtures("short_chains")
@pytest.mark.parametrize("name", RUNS)
def test_a_run_has_the_released_cache_keys_and_findings(serve, monkeypatch, tmp_path, name):
    assert observe(name, serve, monkeypatch, tmp_path) == released()[name]


def test_every_kind_of_request_is_pinned():
    assert {kind for run in released().values() for kind in run["kinds"]} == set(KINDS)
