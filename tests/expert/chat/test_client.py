import sys
import threading
from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import pytest
from asking import EDGES, QUESTIONS, TRUTH, ask, verdicts
from loopback import Response, billed, knowing

from causalweave import ExpertError, InputError
from causalweave.expert.chat import client
from causalweave.expert.chat.client import MOST_REPLY_BYTES
from causalweave.expert.chat.providers import PROVIDERS, Provider

SDKS = pytest.mark.parametrize("model", ["server:m", "anthropic:m"])


def test_anthropic_is_asked_through_its_messages_api_and_its_thinking_is_no_answer(serve):
    server = serve(billed(knowing(EDGES)))
    outcome = ask(server, model="anthropic:m")
    assert (verdicts(outcome), outcome.usage.input_tokens, outcome.usage.output_tokens) == (TRUTH, 800, 80)
    request = server.requests[0]
    assert (request.path, [turn["role"] for turn in request.body["messages"]]) == ("/v1/messages", ["user"])
    assert "anthropic-version" in request.headers


def test_without_anthropics_package_the_remedy_is_named(serve, monkeypatch):
    monkeypatch.setitem(sys.modules, "anthropic", None)
    with pytest.raises(InputError, match="pip install anthropic"):
        ask(serve(knowing(EDGES)), model="anthropic:m")


@SDKS
def test_a_silent_server_is_asked_again_and_then_given_up_on(serve, monkeypatch, model):
    arrived, over = threading.Semaphore(0), threading.Event()

    def silent(_):
        arrived.release()
        over.wait(60)

    name = model.removesuffix(":m")
    monkeypatch.setitem(PROVIDERS, name, replace(PROVIDERS[name], timeout=0.01))
    try:
        with pytest.raises(ExpertError, match=r"did not reply in time.*--concurrency"):
            ask(serve(silent), model=model, concurrency=1)
    finally:
        over.set()
    assert arrived.acquire(timeout=30)
    assert arrived.acquire(timeout=30)


@SDKS
def test_a_reply_that_trickles_in_times_out_as_a_whole(serve, monkeypatch, model):
    monkeypatch.setattr(client, "time", SimpleNamespace(monotonic=count(step=Provider.timeout + 1).__next__))
    with pytest.raises(ExpertError, match="did not reply in time"):
        ask(serve(knowing(EDGES)), model=model, concurrency=1)


@SDKS
@pytest.mark.parametrize("status", [200, 500])
def test_a_reply_over_the_limit_stops_the_run_at_once(serve, model, status):
    server = serve(lambda _: Response("x" * (MOST_REPLY_BYTES + 1), status))
    with pytest.raises(ExpertError, match=r"too large.*1,000,000 bytes"):
        ask(server, model=model, concurrency=1)
    assert len(server.requests) == 1


def test_a_reply_just_under_the_limit_is_read(serve):
    server = serve(lambda request: knowing(EDGES)(request) | {"reasoning": "x" * (MOST_REPLY_BYTES - 1000)})
    assert verdicts(ask(server, QUESTIONS[:1])) == TRUTH[:1]
