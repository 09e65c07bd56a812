import pytest
from asking import EDGES, QUESTIONS, TRUTH, ask, verdicts
from loopback import billed, completion, failure, knowing

from causalweave import ExpertError

ENDPOINTS = ["given", "ignored", "refused"]


@pytest.mark.parametrize(
    ("logprobs", "way", "calls"), [("given", "logprobs", 8), ("ignored", "stated", 9), ("refused", "stated", 9)]
)
def test_the_way_suits_the_endpoint_and_costs_one_probe_at_most(serve, logprobs, way, calls):
    server = serve(knowing(EDGES, logprobs))
    outcome = ask(server)
    assert verdicts(outcome) == TRUTH
    assert [answer.probability for answer in outcome.answers] == pytest.approx([0.9] * 4)
    assert (outcome.way, outcome.calls, len(server.requests)) == (way, calls, calls)
    assert not outcome.notices


def test_each_pair_is_asked_in_both_orders(serve):
    server = serve(knowing(EDGES))
    ask(server, QUESTIONS[:1])
    assert [request.pair for request in server.requests] == [("rain", "mud"), ("mud", "rain")]


def test_a_model_that_always_picks_the_first_option_is_unsure(serve):
    assert verdicts(ask(serve(lambda _: completion("A", {"A": 0.99})))) == ["unsure"] * 4


@pytest.mark.parametrize("logprobs", ENDPOINTS)
@pytest.mark.parametrize("budget", [None, 1, 3, 7, 8])
def test_a_rerun_sends_nothing_and_answers_the_same(serve, logprobs, budget):
    server = serve(knowing(EDGES, logprobs))
    first = ask(server, budget=budget)
    second = ask(server, budget=budget)
    assert (second.answers, second.notices, second.calls) == (first.answers, first.notices, 0)
    assert len(server.requests) == first.calls <= (budget or 9)


@pytest.mark.parametrize("logprobs", ["ignored", "refused"])
def test_an_endpoint_is_probed_once_for_all_tables(serve, logprobs):
    server = serve(knowing(EDGES, logprobs))
    ask(server, QUESTIONS[:1])
    ask(server, QUESTIONS[1:])
    assert sum(request.wants_logprobs for request in server.requests) == 1


def test_a_pair_that_the_probe_crowds_out_is_not_half_asked(serve):
    server = serve(knowing(EDGES, "ignored"))
    outcome = ask(server, budget=8)
    assert verdicts(outcome) == [*TRUTH[:3], None]
    assert len(server.requests) == 7
    assert outcome.unasked == 1


def test_a_probe_refused_for_another_reason_is_not_remembered(serve):
    server = serve(lambda _: failure(400, "No model of that name is loaded."))
    with pytest.raises(ExpertError, match=r"No model of that name.*Check the model's name"):
        ask(server)
    assert len(server.requests) == 2
    server.reply = knowing(EDGES)
    assert ask(server).way == "logprobs"


def test_a_model_that_thinks_past_the_short_cap_states_its_probabilities(serve):
    knows = knowing(EDGES)
    server = serve(lambda r: completion("<think>", {"<think>": 1.0}, "length") if r.wants_logprobs else knows(r))
    outcome = ask(server)
    assert (outcome.way, verdicts(outcome)) == ("stated", TRUTH)


@pytest.mark.parametrize("logprobs", ["ignored", "refused"])
def test_insisting_on_absent_log_probabilities_stops_at_once_with_the_remedy(serve, logprobs):
    server = serve(knowing(EDGES, logprobs))
    with pytest.raises(ExpertError, match="--probabilities stated"):
        ask(server, probabilities="logprobs")
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "options", [{"probabilities": "stated"}, {"model": "anthropic:m"}, {"model": "gemini:m"}], ids=str
)
def test_no_probe_is_sent_where_the_way_is_stated_from_the_start(serve, options):
    server = serve(knowing(EDGES))
    assert verdicts(ask(server, budget=8, **options)) == TRUTH
    assert not any(request.wants_logprobs for request in server.requests)


def test_an_unreadable_reply_is_asked_again(serve):
    knows = knowing(EDGES)
    server = serve(lambda request: completion("Hmm.") if request.number == 3 else knows(request))
    outcome = ask(server)
    assert (verdicts(outcome), outcome.calls) == (TRUTH, 9)


def test_a_pair_unreadable_in_one_order_is_a_counted_abstention(serve):
    knows = knowing(EDGES)
    server = serve(lambda request: completion("Hmm.") if request.pair == ("sun", "heat") else knows(request))
    outcome = ask(server)
    assert verdicts(outcome) == ["a->b", None, "none", "none"]
    assert sum(request.pair == ("sun", "heat") for request in server.requests) == 2
    assert "1 of 4 questions on pairs got no readable reply" in outcome.notices[0]
    assert ask(server).calls == 0


@pytest.mark.parametrize("model", ["server:m", "anthropic:m"])
@pytest.mark.parametrize(
    ("bad", "flaw"),
    [
        (completion(None, finish="content_filter"), "refused"),
        (completion(""), "empty"),
        (completion('{"A": 0.9, "B": 0', finish="length"), "cut short"),
        (completion("Hmm."), "not understood"),
    ],
)
def test_bad_replies_are_abstentions_that_are_told_apart_and_paid_for(serve, model, bad, flaw):
    server = serve(billed(lambda _: bad))
    outcome = ask(server, QUESTIONS[:1], model=model, probabilities="stated")
    assert (verdicts(outcome), outcome.usage.output_tokens) == ([None], 40)
    assert f"The unread replies: 4 {flaw}." in outcome.notices[0]


def test_log_probabilities_that_go_missing_midway_do_not_switch_the_way(serve):
    server = serve(lambda request: knowing(EDGES, "ignored" if "sun" in request.pair else "given")(request))
    outcome = ask(server)
    assert (outcome.way, verdicts(outcome)) == ("logprobs", ["a->b", None, None, "none"])
    assert "8 without log-probabilities" in outcome.notices[0]


@pytest.mark.parametrize("budget", [0, 3, 5, 9, 12])
def test_the_budget_caps_probes_and_retries_too(serve, budget):
    server = serve(lambda _: completion("Hmm."))
    assert verdicts(ask(server, budget=budget)) == [None] * 4
    assert len(server.requests) == budget


def test_a_question_stopped_by_a_content_filter_costs_only_its_pair(serve):
    knows, filtered = knowing(EDGES), failure(400, "The prompt was filtered.", code="content_filter")
    server = serve(lambda request: filtered if set(request.pair) == {"heat", "sun"} else knows(request))
    assert verdicts(ask(server)) == ["a->b", None, "none", "none"]


@pytest.mark.parametrize("logprobs", ENDPOINTS)
def test_a_run_that_failed_resumes_without_asking_anything_twice(serve, logprobs):
    knows = knowing(EDGES, logprobs)
    server = serve(lambda request: failure(401, "Expired.") if request.number == 5 else knows(request))
    with pytest.raises(ExpertError):
        ask(server, concurrency=1)
    assert len(server.requests) == 5
    assert verdicts(ask(server)) == TRUTH
    prompts = [request.prompt for request in server.requests if request.number != 5]
    assert len(prompts) == len(set(prompts))


def test_an_interrupted_run_keeps_every_reply_that_was_on_its_way(serve):
    def interrupt(stage, done, total):
        if done == 2:
            raise KeyboardInterrupt

    server = serve(knowing(EDGES))
    with pytest.raises(KeyboardInterrupt):
        ask(server, concurrency=2, progress=interrupt)
    assert len(server.requests) < 8
    assert verdicts(ask(server)) == TRUTH
    assert len(server.requests) == 8


@pytest.mark.parametrize(("budget", "unasked"), [(None, 0), (1, 4), (5, 2)])
def test_pairs_beyond_the_budget_are_told_from_abstentions(serve, budget, unasked):
    outcome = ask(serve(lambda _: completion("Hmm.")), budget=budget, probabilities="stated")
    assert (verdicts(outcome), outcome.unasked) == ([None] * 4, unasked)
