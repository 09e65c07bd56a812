import os
import sys
import threading
import time
from dataclasses import replace
from email.utils import formatdate
from itertools import count
from types import SimpleNamespace

import pytest
from asking import EDGES, QUESTIONS, TRUTH, ask, verdicts
from hypothesis import given
from hypothesis import strategies as st
from loopback import Response, billed, knowing

from causalweave import ExpertError, InputError
from causalweave.expert.chat import client
from causalweave.expert.chat.client import MOST_REPLY_BYTES
from causalweave.expert.chat.failure import Failure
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


@pytest.mark.parametrize(("local", "cap"), [(True, 1024), (False, 4096)])
def test_a_model_on_this_machine_that_runs_out_of_time_is_asked_for_a_shorter_reply(serve, monkeypatch, local, cap):
    server = serve(knowing(EDGES))
    clock = count(step=Provider.timeout + 1)  # It runs only during the first reply.
    monkeypatch.setattr(client, "time", SimpleNamespace(monotonic=lambda: next(clock) * (len(server.requests) == 1)))
    monkeypatch.setattr(Provider, "on_this_machine", local)
    assert verdicts(ask(server, QUESTIONS[:1], probabilities="stated", concurrency=1)) == TRUTH[:1]
    assert [request.body["max_tokens"] for request in server.requests] == [4096, cap, 4096]


@pytest.fixture
def set_proxy(serve, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    return monkeypatch.setenv


@SDKS
@pytest.mark.parametrize("variable", ["HTTP_PROXY", "all_proxy"])
@pytest.mark.parametrize("local", [True, False])
def test_a_proxy_is_used_for_every_server_but_one_on_this_machine(
    serve, monkeypatch, set_proxy, model, variable, local
):
    server, proxy = serve(knowing(EDGES)), serve(knowing(EDGES))
    set_proxy(variable, proxy.url.removesuffix("/v1"))
    if not local:
        monkeypatch.setattr(Provider, "on_this_machine", False)
    ask(server, QUESTIONS[:1], model=model)
    assert (len(server.requests), len(proxy.requests)) == ((2, 0) if local else (0, 2))


@SDKS
def test_a_proxy_that_cannot_be_used_is_named_without_its_password(serve, monkeypatch, set_proxy, model):
    server = serve(knowing(EDGES))
    set_proxy("ALL_PROXY", server.url.replace("http://", "gopher://me:hunter2@"))
    assert ask(server, QUESTIONS[:1], model=model).calls == 2
    monkeypatch.setattr(Provider, "on_this_machine", False)
    with pytest.raises(InputError, match="ALL_PROXY") as raised:
        ask(server, model=model)
    assert "hunter2" not in str(raised.value)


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


@pytest.mark.parametrize(
    "body",
    [
        {"error": {"message": "No."}},
        [{"error": {"message": "No.", "code": 400}}],
        {"error": "No."},
        {"message": "No.", "code": 400},
        {"detail": "No."},
        "No.",
    ],
)
def test_the_reason_is_found_in_every_providers_wrapping(body):
    assert Failure.of(400, body, {}).message == "No."


@pytest.mark.parametrize(
    ("headers", "seconds"), [({"retry-after": "7"}, 7), ({"retry-after": "7", "retry-after-ms": "250"}, 0.25)]
)
def test_the_pause_is_the_one_that_the_server_names(headers, seconds):
    assert Failure.of(429, "", headers).pause(3, 0.5) == seconds


@pytest.mark.parametrize("hint", ["soon", "-1", "nan"])
def test_pauses_grow_where_the_server_names_none_that_can_be_used(hint):
    pauses = [Failure.of(503, "", {"retry-after": hint}).pause(repeats, 0.5) for repeats in range(4)]
    assert 0 < pauses[0] < pauses[1] < pauses[2] < pauses[3] < 10


def test_a_date_to_come_back_on_is_read(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1_000_000_000)
    assert Failure.of(429, "", {"retry-after": formatdate(1_000_000_030, usegmt=True)}).pause(0, 0.5) == 30


KEYS = st.sampled_from(
    [
        "error",
        "message",
        "detail",
        "code",
        "type",
        "details",
        "metadata",
        "error_code",
        "usage",
        "retryDelay",
        "violations",
    ]
)
BODIES = st.recursive(
    st.none() | st.floats() | st.integers(0, 700) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@given(st.sampled_from([200, 307, 400, 429, 500]), BODIES, st.text(max_size=8) | st.floats().map(str))
def test_any_failure_has_a_reason_and_a_bounded_pause(status, body, hint):
    failure = Failure.of(status, body, {"retry-after": hint})
    assert isinstance(failure.message, str)
    assert failure.pause(0, 0.5) is None or 0 < failure.pause(0, 0.5) <= 120
