"""Each method that asks a model, from table to graph, against an endpoint that fails or charges."""

import json
import random
from itertools import count, permutations

import pytest
from loopback import Response, billed, choosing, failure, knowing, sampled
from truth import linear_table

from causalweave import ExpertError, Result, Study, discover
from causalweave.methods.dry_run import dry_run
from causalweave.options import Options

pytestmark = pytest.mark.usefixtures("short_chains")
METHODS = pytest.mark.parametrize("method", ["weave", "llm-cd", "nlpscm"])
EDGES = "ab ce de ef"
"""The data directs all but the first."""
TABLE = linear_table(EDGES, 300, seed=1)
TROUBLES = [
    None,
    failure(429, "Slow down.", {"retry-after-ms": "0.1"}),
    failure(500, "Oops."),
    failure(200, "The upstream failed.", code=502),
    Response(""),
]


def knowing_the_graph(method):
    """Each reply takes 100 tokens in and 10 out."""
    if method != "llm-cd":
        return billed(sampled(EDGES.split()))
    return choosing(lambda request: "Keep" if "Keep" in request.question else "X " if request.pair[0] == "a" else "Y ")


@pytest.fixture
def run(tmp_path):
    """Runs a method at a server. Each study is a new one."""
    folders = (tmp_path / f"study-{number}" for number in count())

    def running(method, server, **options):
        options = {"model": "server:m", "base_url": server.url, **options}
        if method == "nlpscm":
            return Study(next(folders), method=method, min_count=1, threshold=0, **options).update(TABLE)
        own = {"target": "f", "skip": "screening,skeleton,rounds"} if method == "llm-cd" else {}
        return discover(TABLE, method=method, **own, **options)

    return running


def outcome(result):
    return result.edges, result.expert.answers, result.warnings


@METHODS
def test_a_third_of_requests_failing_at_random_leaves_the_graph_unchanged(serve, run, method):
    knows = knowing_the_graph(method)

    def flaky(request):
        luck = random.Random(request.number)
        return luck.choice(TROUBLES) if luck.random() < 1 / 3 else knows(request)

    server = serve(flaky)
    steady, shaken = run(method, serve(knows)), run(method, server)
    assert steady.graph.edge("a", "b").source == "expert"
    assert outcome(shaken) == outcome(steady)
    assert shaken.expert.calls == steady.expert.calls < len(server.requests)


@METHODS
def test_a_run_stops_when_the_service_goes_down_and_resumes_from_the_cache(serve, run, method):
    knows = knowing_the_graph(method)
    unbroken = run(method, serve(knows))
    server = serve(lambda request: knows(request) if request.number <= 3 else None)
    with pytest.raises(ExpertError, match=r"could not be reached.*running again goes on from here"):
        run(method, server, concurrency=1)
    server.reply = knows
    resumed = run(method, server)
    assert outcome(resumed) == outcome(unbroken)
    assert resumed.expert.calls == unbroken.expert.calls - 3


@METHODS
def test_the_cap_holds_over_a_whole_run_and_the_result_states_the_cost(serve, run, monkeypatch, method):
    monkeypatch.setenv("CAUSALWEAVE_PRICE", "0,1000000")
    server = serve(knowing_the_graph(method))
    cap = 34 + (4096 if method == "weave" else 16)
    with pytest.raises(ExpertError, match=f"stopped at --max-cost {cap}"):
        run(method, server, max_cost=cap)
    assert len(server.requests) == 4  # a fifth would hold its output cap on top of $40
    said, later = run(method, server, max_cost=10_000).to_dict()["expert"], len(server.requests) - 4
    assert later > 0
    assert [said[key] for key in ("input_tokens", "output_tokens", "cost")] == [100 * later, 10 * later, 10 * later]


@METHODS
def test_only_weave_says_that_it_weighed_the_answers(serve, run, tmp_path, method):
    result = run(method, serve(knowing_the_graph(method)))
    (tmp_path / "result.json").write_text(json.dumps(result.to_dict()))
    assert Result.load(tmp_path / "result.json").expert == result.expert
    assert ("weighed accordingly" in str(result.expert)) == (method == "weave")


def test_a_studys_cap_is_remembered_for_each_batch_and_can_be_lifted(serve, monkeypatch, tmp_path):
    monkeypatch.setenv("CAUSALWEAVE_PRICE", "0,1000000")
    server, folder = serve(knowing_the_graph("weave")), tmp_path / "study"
    Study(folder, model="server:m", base_url=server.url, budget=2, max_cost=4110).update(TABLE)
    batch = linear_table(EDGES, 200, seed=2)
    with pytest.raises(ExpertError, match="stopped at --max-cost 4110"):
        Study(folder, budget=4).update(batch)
    assert (len(Study(folder).history()), len(server.requests)) == (1, 4)
    assert Study(folder, budget=4, max_cost=float("inf")).update(batch).options["max_cost"] is None


@pytest.mark.parametrize("method", ["weave", "nlpscm"])
def test_model_none_makes_a_study_forget_its_model(serve, tmp_path, method):
    server, folder = serve(knowing_the_graph(method)), tmp_path / "study"
    Study(folder, method=method, model="server:m", base_url=server.url, budget=2).update(TABLE)
    sent = len(server.requests)
    for seed, given in enumerate([{"model": "none"}, {}], start=2):
        assert Study(folder, **given).update(linear_table(EDGES, 200, seed)).expert is None
    assert len(server.requests) == sent > 0


@pytest.mark.parametrize("method", ["weave", "llm-cd"])
def test_a_dry_run_estimates_the_cost_and_names_a_cap_that_is_enough(serve, monkeypatch, method):
    monkeypatch.setenv("CAUSALWEAVE_PRICE", "1000,4000")
    knows = knowing_the_graph(method)
    if method == "weave":  # Claiming both directions leaves every pair in doubt, so all the follow-ups are sent.
        knows = knowing(set(permutations(TABLE.columns, 2)))
    server = serve(lambda request: billed(knows, len(request.prompt) // 4, 60 if request.listing else 2)(request))
    options = {"method": method, "model": "server:m", "base_url": server.url, "probabilities": "logprobs"}
    options |= {"target": "f", "skip": "screening,skeleton,rounds"} if method == "llm-cd" else {}
    plan = dry_run(TABLE, Options(**options, max_cost=0.01))
    assert not server.requests
    assert "may stop at --max-cost 0.01" in plan["note"]
    estimate = plan["estimate"]
    cost = discover(TABLE, **options, max_cost=estimate["least_cap"]).expert.cost
    assert estimate["cost"] == pytest.approx(cost, rel=0.02)
    assert len(server.requests) == len(plan["questions"]) + plan["follow_ups"]
    assert cost < estimate["least_cap"] < estimate["most"]


def test_a_dry_run_does_not_call_an_unknown_price_zero(serve):
    plan = dry_run(TABLE, Options(model="server:m", base_url=serve(None).url))
    assert (plan["estimate"]["cost"], plan["estimate"]["input_tokens"] > 0) == (None, True)
    assert "CAUSALWEAVE_PRICE" in plan["note"]
