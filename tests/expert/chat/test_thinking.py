"""Thinking is switched off where the model allows it, and that costs no user a cached reply."""

from dataclasses import replace

import pytest
from asking import EDGES, QUESTIONS, TRUTH, ask, verdicts
from loopback import billed, failure, knowing

from causalweave import ExpertError
from causalweave.expert.chat.providers import PROVIDERS
from causalweave.expert.questions import Subject
from causalweave.expert.questions.neighbours import NeighboursQuestion

LIST = NeighboursQuestion(Subject("mud"), (Subject("rain"), Subject("sun")), "causes", 0)


def switched_off(request):
    return "none" in (request.body.get("reasoning_effort"), request.body.get("reasoning", {}).get("effort"))


def reasoning_model(request):
    """Thinks unless told not to, and then gives no log-probabilities."""
    thinks = not switched_off(request)
    return billed(knowing(EDGES, "refused" if thinks else "given"), written=500 if thinks else 2)(request)


def refusing_the_switch(reply, refusal):
    return lambda request: refusal if switched_off(request) else reply(request)


@pytest.mark.parametrize("name", ["openai", "azure", "ollama", "openrouter"])
def test_a_reasoning_model_gives_log_probabilities_and_thinks_on_no_question(serve, name):
    server = serve(reasoning_model)
    outcome = ask(server, [*QUESTIONS, LIST], model=f"{name}:m")
    assert (outcome.way, outcome.usage.output_tokens, len(server.requests)) == ("logprobs", 18, 9)


@pytest.mark.parametrize(
    ("name", "refusal"),
    [
        ("openai", failure(400, "Unrecognized request argument supplied: reasoning_effort")),
        ("ollama", failure(400, 'invalid reasoning value: "none"')),
        ("openrouter", failure(404, "No endpoints found that can handle the requested parameters.")),
    ],
)
def test_a_model_without_the_switch_is_sent_it_once_and_at_no_cost_to_the_budget(serve, name, refusal):
    server = serve(refusing_the_switch(knowing(EDGES), refusal))
    outcome = ask(server, model=f"{name}:m", budget=8)
    assert (outcome.way, verdicts(outcome), outcome.calls, len(server.requests)) == ("logprobs", TRUTH, 8, 9)


def test_a_model_that_must_think_states_its_probabilities(serve):
    refusal = failure(400, "'reasoning_effort' does not support 'none' with this model.", code="unsupported_value")
    server = serve(refusing_the_switch(reasoning_model, refusal))
    outcome, sent = ask(server, model="openai:m"), len(server.requests)
    assert (outcome.way, verdicts(outcome)) == ("stated", TRUTH)
    assert (ask(server, model="openai:m").answers, len(server.requests)) == (outcome.answers, sent)


def test_a_refusal_for_another_reason_leaves_thinking_off_and_gives_that_reason(serve):
    server = serve(billed(knowing(EDGES, "refused")))
    assert ask(server, model="openai:m").way == "stated"
    assert all(switched_off(request) for request in server.requests if not request.wants_logprobs)
    server.reply = refusing_the_switch(lambda _: failure(400, "No such model."), failure(400, "No such switch."))
    with pytest.raises(ExpertError, match="No such model"):
        ask(server, model="openai:other")


@pytest.mark.parametrize("model", [reasoning_model, knowing(EDGES)], ids=["reasoning", "plain"])
@pytest.mark.parametrize("name", [name for name, provider in PROVIDERS.items() if provider.no_thinking])
def test_replies_that_were_cached_without_the_switch_are_still_used(serve, monkeypatch, name, model):
    server = serve(model)
    with monkeypatch.context() as patch:
        patch.setitem(PROVIDERS, name, replace(PROVIDERS[name], no_thinking={}))
        first = ask(server, model=f"{name}:m")
    server.requests.clear()
    assert (ask(server, model=f"{name}:m").answers, server.requests) == (first.answers, [])
