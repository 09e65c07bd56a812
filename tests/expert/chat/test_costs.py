import pytest

from causalweave import InputError
from causalweave.expert.backend import Usage
from causalweave.expert.chat.costs import Pricing
from causalweave.expert.chat.providers import PROVIDERS, locate

TOKENS = {"prompt_tokens": 1000, "completion_tokens": 100}


def test_a_known_model_is_priced_with_its_discount_for_cached_tokens():
    # This release of GPT-4o costs $2.50 a million tokens in, half that if they are cached, and $10 out.
    reply = {"usage": TOKENS | {"prompt_tokens_details": {"cached_tokens": 200}}}
    usage = Pricing("gpt-4o-2024-08-06", "openai").usage(reply)
    assert (usage.input_tokens, usage.output_tokens) == (1000, 100)
    assert usage.cost == pytest.approx((800 * 2.5 + 200 * 1.25 + 100 * 10) / 1e6)


def test_a_stated_charge_outranks_the_price_list():
    assert Pricing("openai/gpt-4o", "openrouter").usage({"usage": TOKENS | {"cost": 0.5}}).cost == 0.5


@pytest.mark.parametrize(
    ("own_key", "upstream", "cost"),
    [(True, 2.0, 2.1), (None, 2.0, 2.1), (True, None, 0.1035), (False, 0.1, 0.1), (None, 0.1, 0.1), (None, None, 0.1)],
)
def test_with_the_users_own_upstream_key_the_routers_fee_is_only_part_of_the_cost(own_key, upstream, cost):
    usage = TOKENS | {"cost": 0.1, "cost_details": {"upstream_inference_cost": upstream}}
    usage |= {} if own_key is None else {"is_byok": own_key}
    assert Pricing("openai/gpt-4o", "openrouter").usage({"usage": usage}).cost == pytest.approx(cost)


def test_a_dearer_service_tier_is_paid_for_and_reserved_for():
    # $0.10 a million tokens in and $0.50 out, and twice that with priority.
    pricing = Pricing("gpt-6-luna", "openai")
    assert pricing.usage({"usage": TOKENS, "service_tier": "default"}).cost == pytest.approx(0.00015)
    most = pricing.most(["question"], 4096)
    assert pricing.usage({"usage": TOKENS, "service_tier": "priority"}).cost == pytest.approx(0.0003)
    assert pricing.most(["question"], 4096) == pytest.approx(2 * most)


@pytest.mark.parametrize(
    ("usage", "model", "prices"),
    [
        (TOKENS, "no-such", "openai"),
        (TOKENS, "gpt-4o", None),
        (None, "gpt-4o", "openai"),
        ({"prompt_tokens": "?"}, "gpt-4o", "openai"),
    ],
)
def test_an_unknown_cost_is_not_zero_and_makes_the_total_unknown(usage, model, prices):
    assert (Pricing(model, prices).usage({"usage": usage}) + Usage(1, dollars=2.0)).cost is None


def test_every_price_list_exists_and_none_follows_a_provider_to_another_address():
    from genai_prices.data_snapshot import get_snapshot

    known = {provider.id for provider in get_snapshot().providers}
    assert {provider.price_list for provider in PROVIDERS.values()} - {None} <= known
    assert locate("openai", "http://127.0.0.1:1/v1").price_list is None


def test_anthropics_prompt_cache_is_added_to_its_input():
    # $3 a million tokens in, $0.30 read from the cache, $3.75 written to it, and $15 out.
    usage = {
        "input_tokens": 100,
        "cache_read_input_tokens": 200,
        "cache_creation_input_tokens": 400,
        "output_tokens": 50,
    }
    used = Pricing("claude-sonnet-4-20250514", "anthropic").usage({"usage": usage})
    assert (used.input_tokens, used.output_tokens) == (700, 50)
    assert used.cost == pytest.approx((100 * 3 + 200 * 0.3 + 400 * 3.75 + 50 * 15) / 1e6)


def test_thinking_that_only_the_total_counts_is_output():
    assert Pricing("m", None).usage({"usage": TOKENS | {"total_tokens": 1500}}).output_tokens == 500


def test_a_users_price_serves_only_a_model_that_the_list_lacks(monkeypatch):
    monkeypatch.setenv("CAUSALWEAVE_PRICE", "1, 20")
    assert Pricing("no-such", "openai").usage({"usage": TOKENS}).cost == pytest.approx(0.003)
    assert Pricing("gpt-4o-2024-08-06", "openai").usage({"usage": TOKENS}).cost == pytest.approx(0.0035)


@pytest.mark.parametrize("price", ["3", "1,2,3", "-1,2", "nan,1", "$1,$2"])
def test_a_price_that_cannot_be_read_is_refused(monkeypatch, price):
    monkeypatch.setenv("CAUSALWEAVE_PRICE", price)
    with pytest.raises(InputError, match=r"CAUSALWEAVE_PRICE.*2\.5,10"):
        Pricing("m", None)


def test_the_most_that_a_request_can_cost_allows_a_token_for_each_byte_at_the_dearest_rate():
    most = Pricing("claude-sonnet-4-20250514", "anthropic").most(["\u80ba" * 1000], 100)
    assert (3000 * 3.75 + 100 * 15) / 1e6 <= most < (3100 * 3.75 + 100 * 15) / 1e6
