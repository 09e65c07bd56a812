import json
import logging
import socket
import threading
import traceback
from dataclasses import replace
from types import SimpleNamespace

import pytest
from asking import EDGES, QUESTIONS, TRUTH, ask, verdicts
from loopback import Response, billed, completion, failure, knowing

from causalweave import ExpertError, InputError
from causalweave.expert.chat import endpoint
from causalweave.expert.chat.endpoint import PROVEN_RETRIES, RETRIES
from causalweave.expert.chat.providers import PROVIDERS
from causalweave.expert.prompts import ROLE

KEY = "sk-made-up-for-this-test"
KEYED = ["openai", "anthropic", "gemini", "deepseek", "openrouter", "azure"]
NO_EFFORT = {"reasoning_effort": "none"}
NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False}}
WAIT = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "41s"}


def google_failure(status, *details):
    return Response([{"error": {"code": status, "message": "No.", "details": list(details)}}], status)


@pytest.fixture
def every_key(monkeypatch):
    for name in KEYED:
        monkeypatch.setenv(PROVIDERS[name].key_variable, f"secret-of-{name}")
    for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, "secret-of-openai")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: secret-of-openai\nauthorization: Bearer secret-of-openai")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "secret-of-anthropic")
    custom = "X-Api-Key: secret-of-anthropic\nauthorization: Bearer secret-of-anthropic"
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", custom)


def standing_in_for(name, server, monkeypatch):
    """Options under which the provider's own address is the loopback server's."""
    monkeypatch.setitem(PROVIDERS, name, replace(PROVIDERS[name], base_url=server.url))
    return {"model": f"{name}:m", "base_url": None}


@pytest.mark.usefixtures("every_key")
@pytest.mark.parametrize("name", KEYED)
def test_a_provider_gets_its_own_key_and_no_other(serve, monkeypatch, name):
    server = serve(knowing(EDGES))
    ask(server, QUESTIONS[:1], **standing_in_for(name, server, monkeypatch))
    request = server.requests[0]
    assert request.headers["authorization"] == f"Bearer secret-of-{name}"
    assert [other for other in KEYED if f"secret-of-{other}" in repr(request)] == [name]


@pytest.mark.usefixtures("every_key")
@pytest.mark.parametrize("name", PROVIDERS)
def test_no_providers_key_goes_to_a_base_url(serve, name):
    server = serve(knowing(EDGES))
    assert ask(server, QUESTIONS[:1], model=f"{name}:m").calls == 2
    assert "secret" not in repr(server.requests)


@pytest.mark.parametrize("model", ["server:m", "anthropic:m"])
def test_neither_a_key_nor_a_question_follows_a_redirect(serve, monkeypatch, model):
    monkeypatch.setenv("CAUSALWEAVE_API_KEY", KEY)
    other = serve(knowing(EDGES))
    server = serve(lambda _: Response("", 307, {"Location": f"{other.url}/chat/completions"}))
    with pytest.raises(ExpertError, match=r"redirect.*final address"):
        ask(server, model=model, concurrency=1)
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert (len(server.requests), other.requests) == (1, [])


@pytest.mark.parametrize("model", ["openai:m", "server:m"])
def test_a_user_with_only_openais_key_is_told_which_variable_a_base_url_reads(serve, monkeypatch, model):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with pytest.raises(ExpertError, match=r"No key was sent.*CAUSALWEAVE_API_KEY.*OPENAI_API_KEY"):
        ask(serve(lambda _: failure(401, "Incorrect API key.")), model=model)


@pytest.mark.parametrize("key", ["", "sk-caf\u00e9", "sk-1\nsk-2"])
def test_a_missing_or_mangled_key_is_named_before_anything_is_sent(serve, monkeypatch, key):
    monkeypatch.setenv("DEEPSEEK_API_KEY", key)
    server = serve(knowing(EDGES))
    with pytest.raises(InputError, match="DEEPSEEK_API_KEY"):
        ask(server, **standing_in_for("deepseek", server, monkeypatch))
    assert not server.requests


@pytest.mark.parametrize(("key", "model"), [(KEY, "server:m"), ("hunter2", "server:m"), (KEY, "anthropic:m")])
@pytest.mark.parametrize("status", [200, 400, 401, 500])
def test_a_key_that_the_server_repeats_is_kept_out_of_errors_and_logs(serve, monkeypatch, caplog, status, key, model):
    monkeypatch.setenv("CAUSALWEAVE_API_KEY", key)
    caplog.set_level(logging.DEBUG)
    with pytest.raises(ExpertError, match=r"Bearer \[key\]") as raised:
        ask(
            serve(lambda request: failure(status, f"Bad: {request.headers['authorization']}")),
            QUESTIONS[:1],
            model=model,
        )
    assert key not in "".join(traceback.format_exception(raised.value)) + caplog.text


def test_a_key_that_the_server_repeats_is_kept_out_of_the_cache(serve, monkeypatch, tmp_path):
    monkeypatch.setenv("CAUSALWEAVE_API_KEY", KEY)
    knows = knowing(EDGES)
    ask(serve(lambda request: knows(request) | {"echo": request.headers}), cache=tmp_path)
    stored = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    assert b"echo" in stored
    assert KEY.encode() not in stored


def test_a_placeholder_key_cannot_spoil_a_reply(serve, monkeypatch):
    monkeypatch.setenv("CAUSALWEAVE_API_KEY", "token")
    assert ask(serve(knowing(EDGES))).way == "logprobs"


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("server", {"max_tokens": 16, "logprobs": True, "top_logprobs": 5}),
        ("openai", {"max_completion_tokens": 16, "logprobs": True, "top_logprobs": 5, **NO_EFFORT}),
        ("deepseek", {"max_tokens": 16, "logprobs": True, "top_logprobs": 5, "thinking": {"type": "disabled"}}),
        ("azure", {"max_completion_tokens": 16, "logprobs": True, "top_logprobs": 5, **NO_EFFORT}),
        ("anthropic", {"max_tokens": 4096, "system": ROLE}),
        ("gemini", {"max_tokens": 4096, **NO_EFFORT}),
        (
            "openrouter",
            {"max_tokens": 16, "logprobs": True, "top_logprobs": 5, "provider": {"require_parameters": True}}
            | {"reasoning": {"effort": "none"}},
        ),
        ("ollama", {"max_tokens": 16, "logprobs": True, "top_logprobs": 5, **NO_EFFORT}),
        ("vllm", {"max_tokens": 16, "logprobs": True, "top_logprobs": 5, **NO_THINKING}),
        ("llama-server", {"max_tokens": 16, "logprobs": True, "top_logprobs": 5, **NO_THINKING}),
    ],
)
def test_a_request_holds_only_what_the_provider_accepts(serve, name, fields):
    server = serve(knowing(EDGES))
    ask(server, QUESTIONS[:1], model=f"{name}:family/m:7b")
    request = server.requests[0]
    assert request.body == {"model": "family/m:7b", "messages": request.body["messages"], **fields}


@pytest.mark.parametrize(
    ("ending", "query"),
    [
        ("/", ""),
        ("\n", ""),
        ("/chat/completions", ""),
        ("/responses", ""),
        ("/?api-version=1", "?api-version=1"),
        ("/chat/completions/?api-version=1", "?api-version=1"),
    ],
)
def test_an_address_works_as_people_paste_it(serve, ending, query):
    server = serve(knowing(EDGES))
    ask(server, QUESTIONS[:1], base_url=server.url + ending)
    assert server.requests[0].path == f"/v1/chat/completions{query}"


@pytest.mark.parametrize(
    ("given", "path"),
    [
        ("/openai/deployments/m/chat/completions?api-version=2025-01-01-preview", None),
        ("/openai/v1/chat/completions", None),
        ("/openai/responses?api-version=2025-04-01-preview", "/openai/v1/chat/completions"),
    ],
)
def test_azures_address_works_as_its_portal_shows_it(serve, monkeypatch, given, path):
    server = serve(knowing(EDGES))
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url.removesuffix("/v1") + given)
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY)
    ask(server, QUESTIONS[:1], model="azure:m", base_url=None)
    assert (server.requests[0].path, server.requests[0].headers["api-key"]) == (path or given, KEY)


@pytest.mark.parametrize(("given", "workers"), [({}, 1), ({"concurrency": 3}, 3), ({"model": "vllm:m"}, 8)])
def test_ollama_is_sent_one_request_at_a_time_unless_the_user_chooses(serve, monkeypatch, given, workers):
    sizes, pool = set(), endpoint.ThreadPoolExecutor
    monkeypatch.setattr(endpoint, "ThreadPoolExecutor", lambda size: sizes.add(size) or pool(size))
    ask(serve(knowing(EDGES)), **{"model": "ollama:m", **given})
    assert sizes == {workers}


def test_as_many_requests_as_the_concurrency_are_under_way_at_once(serve):
    knows, together, seats = knowing(EDGES), threading.Barrier(4, timeout=30), threading.Semaphore(4)

    def reply(request):
        if not seats.acquire(blocking=False):
            return failure(400, "Too many at once.")
        together.wait()
        seats.release()
        return knows(request)

    assert verdicts(ask(serve(reply), concurrency=4, probabilities="stated")) == TRUTH


@pytest.mark.parametrize(
    "trouble",
    [
        None,
        failure(429, "Slow down.", {"retry-after-ms": "1"}),
        failure(402, "Too much in flight.", {"Retry-After": "0"}),
        failure(529, "Overloaded."),
        failure(200, "The upstream failed.", code=502),
        failure(500, "Oops."),
        failure(408, "Timed out."),
        Response("\n\n"),
        completion("A", {"A": 0.9}, finish="insufficient_system_resource"),
    ],
    ids=["hang-up", "429", "402", "529", "200", "500", "408", "blank", "unfinished"],
)
def test_a_temporary_failure_is_repeated_and_is_not_a_question(serve, trouble):
    knows = knowing(EDGES)
    server = serve(lambda request: trouble if request.number <= 2 else knows(request))
    outcome = ask(server, budget=8)
    assert (verdicts(outcome), outcome.calls, len(server.requests)) == (TRUTH, 8, 10)


@pytest.mark.parametrize(
    ("trouble", "requests", "message"),
    [
        (failure(429, "No quota.", type="insufficient_quota"), 1, "No quota.*credit"),
        (failure(402, "No balance."), 1, "No balance.*credit"),
        (failure(429, "Daily limit.", {"Retry-After": "86400"}), 1, "Daily limit.*--concurrency"),
        (failure(429, "Slow down."), RETRIES + 1, "Slow down.*--concurrency"),
        (failure(503, "Loading."), RETRIES + 1, "Loading.*later"),
        (failure(200, "No balance.", code=402), 1, "No balance.*credit"),
        (failure(400, "Too long.", code="context_length_exceeded"), 1, "Too long.*larger context"),
        (failure(429, "Limit.", code="project_spend_limit_exceeded"), 1, "wants payment"),
        (failure(400, "This model's maximum context length is 64 tokens.", code=400), 1, "no room.*larger context"),
        (failure(400, "prompt is too long: 9 tokens > 8 maximum"), 1, "no room.*larger context"),
        (google_failure(429, {"violations": [{"quotaId": "RequestsPerDayPerProject"}]}, WAIT), 1, "day's quota"),
        (google_failure(400, {"reason": "API_KEY_INVALID"}), 1, "denied access"),
        (failure(403, "Not in your country."), 1, "denied access"),
        (failure(404, "No such model."), 1, "No such model.*name"),
        (Response("<html>Welcome</html>"), 1, "sent no completion.*/v1"),
        (Response({"choices": []}), 1, "sent no completion"),
        (Response(json.dumps(None)), 1, "sent no completion"),
    ],
)
def test_a_lasting_failure_stops_the_run_with_its_reason_and_remedy(serve, trouble, requests, message):
    server = serve(lambda _: trouble)
    with pytest.raises(ExpertError, match=message):
        ask(server)
    assert len(server.requests) == requests


@pytest.fixture
def pauses(monkeypatch):
    """The seconds that the endpoint would have waited."""
    noted = []

    class Impatient(threading.Event):
        def wait(self, timeout=None):
            noted.append(timeout)

    monkeypatch.setattr(endpoint, "Event", Impatient)
    return noted


@pytest.mark.parametrize("model", ["server:m", "anthropic:m"])
def test_a_rate_limit_is_waited_out_for_as_long_as_the_server_says(serve, pauses, model):
    knows, limits = knowing(EDGES), {1: {"Retry-After": "37"}, 2: {"Retry-After": "9", "retry-after-ms": "8500"}}
    server = serve(lambda r: failure(429, "Slow down.", limits[r.number]) if r.number in limits else knows(r))
    assert verdicts(ask(server, QUESTIONS[:1], model=model, concurrency=1)) == TRUTH[:1]
    assert pauses == [37, 8.5]


def test_gemini_is_given_the_wait_that_it_names_in_the_body(serve, pauses):
    knows, limit = knowing(EDGES), google_failure(429, {"violations": [{"quotaId": "RequestsPerMinute"}]}, WAIT)
    server = serve(lambda request: knows(request) if request.number <= 3 or sum(pauses) > 41.9 else limit)
    assert verdicts(ask(server, model="gemini:m", concurrency=1)) == TRUTH
    assert pauses == [42]


def test_an_endpoint_that_has_replied_is_given_longer_to_recover(serve, pauses):
    knows = knowing(EDGES)
    server = serve(lambda request: knows(request) if request.number == 1 else failure(503, "Restarting."))
    with pytest.raises(ExpertError, match="keeps failing"):
        ask(server, concurrency=1)
    assert len(pauses) == PROVEN_RETRIES > RETRIES


@pytest.mark.parametrize(
    "trouble",
    [
        failure(429, "Limit.", type="rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}),
        failure(402, "Limit.", type="billing_error"),
        failure(400, "You have reached your specified workspace API usage limits. Limit."),
        failure(400, "Your credit balance is too low to access the Anthropic API. Limit."),
    ],
)
def test_anthropics_billing_stops_are_not_repeated(serve, trouble):
    server = serve(lambda _: trouble)
    with pytest.raises(ExpertError, match=r"wants payment.*Limit"):
        ask(server, model="anthropic:m", concurrency=1)
    assert len(server.requests) == 1


def test_a_router_with_no_upstream_for_log_probabilities_has_them_stated(serve):
    knows = knowing(EDGES)
    server = serve(
        lambda request: failure(404, "No endpoints found.") if "provider" in request.body else knows(request)
    )
    outcome = ask(server, model="openrouter:m")
    assert (outcome.way, verdicts(outcome)) == ("stated", TRUTH)


def test_log_probabilities_refused_with_403_are_stated_and_the_key_is_not_blamed(serve):
    knows, refusal = knowing(EDGES), failure(403, "You are not allowed to request logprobs from this model")
    server = serve(lambda request: refusal if request.wants_logprobs else knows(request))
    with pytest.raises(ExpertError, match=r"this model\)\. Use --probabilities stated"):
        ask(server, model="openai:m", probabilities="logprobs")
    outcome = ask(server, model="openai:m")
    assert (outcome.way, verdicts(outcome)) == ("stated", TRUTH)


@pytest.mark.parametrize("code", ["invalid_prompt", "bio_policy", "content_policy_violation"])
@pytest.mark.parametrize("flagged", [0, 1])
def test_a_flagged_question_is_an_abstention_and_a_rerun_does_not_send_it(serve, code, flagged):
    knows, names = knowing(EDGES), {subject.name for subject in QUESTIONS[flagged].about}
    server = serve(lambda r: failure(400, "Invalid prompt.", code=code) if set(r.pair) == names else knows(r))
    outcome, sent = ask(server, model="openai:m"), len(server.requests)
    assert verdicts(outcome) == [None if at == flagged else verdict for at, verdict in enumerate(TRUTH)]
    assert "4 refused" in outcome.notices[0]
    assert (ask(server, model="openai:m").answers, len(server.requests)) == (outcome.answers, sent)


@pytest.mark.parametrize(
    "words",
    [
        "This model's maximum context length is 4096 tokens. However, you requested 4300 tokens.",
        "max_tokens=4096 cannot be greater than max_model_len=max_total_tokens=2048.",
    ],
)
def test_a_context_with_no_room_for_a_long_reply_is_asked_for_a_shorter_one(serve, words):
    knows, full = knowing(EDGES), failure(400, words, type="BadRequestError", code=400)
    server = serve(lambda request: full if request.body["max_tokens"] > 1800 else knows(request))
    assert verdicts(ask(server, model="vllm:m", probabilities="stated", budget=8)) == TRUTH
    assert ask(server, model="vllm:m", probabilities="stated").calls == 0


def test_a_failure_that_is_billed_is_part_of_the_cost(serve):
    reply = billed(lambda r: completion("", finish="error") if r.number == 1 else knowing(EDGES)(r), cost=0.25)
    used = ask(serve(reply), QUESTIONS[:1]).usage
    assert (used.calls, used.input_tokens, used.cost) == (2, 300, 0.75)


def test_a_lasting_failure_ends_the_waits_of_other_requests(serve):
    both = threading.Barrier(2, timeout=30)

    def reply(request):
        if request.number <= 2:
            both.wait()
        return failure(429, "Wait.", {"Retry-After": "20"}) if request.number == 1 else failure(402, "No balance.")

    server = serve(reply)
    with pytest.raises(ExpertError, match="No balance"):
        ask(server, concurrency=2, probabilities="stated")
    assert len(server.requests) == 2


@pytest.mark.usefixtures("serve")
def test_a_server_that_is_down_is_named_without_its_password():
    with socket.socket() as bound_but_deaf:
        bound_but_deaf.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{bound_but_deaf.getsockname()[1]}"
        with pytest.raises(ExpertError, match=f"m at {host} could not be reached") as raised:
            ask(SimpleNamespace(url=f"http://me:hunter2@{host}/v1"))
    assert "hunter2" not in str(raised.value)
