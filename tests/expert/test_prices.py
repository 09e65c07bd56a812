import pytest

from causalweave.expert.prices import Tariff
from causalweave.expert.providers import PROVIDERS, locate
from causalweave.expert.usage import Usage

TOKENS = {"prompt_tokens": 1000, "completion_tokens": 100}


def test_a_known_model_is_priced_with_its_discount_for_cached_tokens():
    # This release of GPT-4o costs $2.50 a million tokens in, half that if they are cached, and $10 out.
    reply = {"usage": TOKENS | {"prompt_tokens_details": {"cached_tokens": 200}}}
    usage = Tariff("gpt-4o-2024-08-06", "openai").usage(reply)
    assert (usage.input_tokens, usage.output_tokens) == (1000, 100)
    assert usage.cost == pytest.approx((800 * 2.5 + 200 * 1.25 + 100 * 10) / 1e6)


def test_a_stated_charge_outranks_the_price_list():
    assert Tariff("openai/gpt-4o", "openrouter").usage({"usage": TOKENS | {"cost": 0.5}}).cost == 0.5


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
    assert (Tariff(model, prices).usage({"usage": usage}) + Usage(1, dollars=2.0)).cost is None


def test_every_price_list_exists_and_none_follows_a_provider_to_another_address():
    from genai_prices.data_snapshot import get_snapshot

    known = {provider.id for provider in get_snapshot().providers}
    assert {provider.price_list for provider in PROVIDERS.values()} - {None} <= known
    assert locate("openai", "http://127.0.0.1:1/v1").price_list is None
