"""At these prices input is free and a token of output costs a dollar, so a request for log-probabilities holds $16."""

import threading

import pytest
from asking import EDGES, TRUTH, ask, verdicts
from loopback import billed, failure, knowing

from causalweave import ExpertError, InputError

STOPPED = r"stopped at --max-cost.*Raise --max-cost"


@pytest.fixture(autouse=True)
def _price(monkeypatch):
    monkeypatch.setenv("CAUSALWEAVE_PRICE", "0,1000000")


@pytest.mark.parametrize("concurrency", [1, 8])
@pytest.mark.parametrize(("cap", "requests"), [(0, 0), (15.9, 0), (16, 1), (79, 4)])
def test_the_cap_is_used_up_and_never_passed(serve, concurrency, cap, requests):
    server = serve(billed(knowing(EDGES), written=16))
    with pytest.raises(ExpertError, match=STOPPED):
        ask(server, max_cost=cap, concurrency=concurrency)
    assert len(server.requests) == requests


def test_requests_wait_for_room_and_short_replies_give_it_back(serve):
    knows, seats, pairs = billed(knowing(EDGES), written=1), threading.Semaphore(2), threading.Barrier(2, timeout=30)

    def reply(request):
        if not seats.acquire(blocking=False):
            return failure(402, "Three at once could pass the cap.")
        if 2 <= request.number <= 7:
            pairs.wait()
        seats.release()
        return knows(request)

    outcome = ask(serve(reply), max_cost=40)
    assert (verdicts(outcome), outcome.usage.cost) == (TRUTH, 8)


def test_a_stopped_run_resumes_and_cached_replies_are_free(serve):
    server = serve(billed(knowing(EDGES), written=16))
    with pytest.raises(ExpertError, match=r"spent up to \$80\.00"):
        ask(server, max_cost=80)
    assert ask(server, max_cost=48).usage.cost == 48
    assert (verdicts(ask(server, max_cost=0)), len(server.requests)) == (TRUTH, 8)


@pytest.mark.parametrize(
    "reply",
    [knowing(EDGES), lambda _: None, lambda _: failure(500, "Oops."), lambda _: failure(200, "Upstream.", code=429)],
    ids=["no usage", "hang-up", "500", "200"],
)
def test_what_may_have_been_billed_counts_at_its_most(serve, reply):
    server = serve(reply)
    with pytest.raises(ExpertError, match=STOPPED):
        ask(server, max_cost=50)
    assert len(server.requests) == 3


def test_a_request_that_was_turned_away_costs_nothing(serve):
    knows = billed(knowing(EDGES), written=16)
    server = serve(lambda request: failure(429, "Slow down.") if request.number <= 3 else knows(request))
    assert verdicts(ask(server, max_cost=8 * 16)) == TRUTH


def test_a_router_that_charges_over_the_list_price_has_more_set_aside(serve):
    server = serve(billed(knowing(EDGES), cost=40))
    with pytest.raises(ExpertError, match=STOPPED):
        ask(server, max_cost=110)
    assert len(server.requests) == 2


@pytest.mark.parametrize("price", ["0,1", "0,0"])
def test_a_charge_far_over_the_list_price_is_learnt_before_requests_go_together(serve, monkeypatch, price):
    monkeypatch.setenv("CAUSALWEAVE_PRICE", price)
    server = serve(billed(knowing(EDGES), cost=40))
    with pytest.raises(ExpertError, match=STOPPED):
        ask(server, max_cost=110, probabilities="stated")
    assert len(server.requests) == 2


def test_the_cap_counts_what_an_upstream_bills_to_the_users_own_key(serve):
    own_key = {"cost": 0.8, "is_byok": True, "cost_details": {"upstream_inference_cost": 16}}
    server = serve(billed(knowing(EDGES), written=16, **own_key))
    with pytest.raises(ExpertError, match=r"spent up to \$84\.00"):
        ask(server, model="openrouter:m", max_cost=100)
    assert len(server.requests) == 5


@pytest.mark.parametrize("cap", [17, 30, 100, 200])
def test_a_router_that_always_picks_the_dearest_upstream_allowed_cannot_pass_the_cap(serve, cap):
    charges = []

    def router(request):
        allowed = float(request.body["provider"]["max_price"]["completion"]) / 1e6
        price = max(offer for offer in (1, 1.5, 2.5, 10) if offer <= allowed) if request.number > 1 else 1
        charges.append(16 * price)
        return billed(knowing(EDGES), written=16, cost=16 * price)(request)

    with pytest.raises(ExpertError, match=STOPPED):
        ask(serve(router), model="openrouter:m", max_cost=cap)
    assert cap - 16 * 2.5 < sum(charges) <= cap


def test_a_router_with_no_upstream_at_the_price_names_the_cap(serve):
    server = serve(lambda _: failure(404, "No endpoints found that satisfy the max price for this request"))
    with pytest.raises(ExpertError, match=r"no upstream at a price.*Raise --max-cost"):
        ask(server, model="openrouter:m", max_cost=100)
    assert len(server.requests) == 1


def test_a_cap_on_an_unknown_price_is_refused_before_anything_is_sent(serve, monkeypatch):
    monkeypatch.delenv("CAUSALWEAVE_PRICE")
    server = serve(knowing(EDGES))
    with pytest.raises(InputError, match=r"--max-cost.*not known.*CAUSALWEAVE_PRICE"):
        ask(server, max_cost=5)
    assert not server.requests


@pytest.mark.parametrize("cap", [-1, float("nan"), "5", True])
def test_a_cap_must_be_an_amount(serve, cap):
    with pytest.raises(InputError, match="max_cost must be"):
        ask(serve(knowing(EDGES)), max_cost=cap)
