"""The cost of a chat model: of each reply, of a dry run's requests, and the most that a request can cost."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from causalweave.errors import InputError
from causalweave.expert.backend import Usage
from causalweave.expert.session import Preview

OWN_PRICE = "CAUSALWEAVE_PRICE"
"""The variable that gives dollars per million input and output tokens, for a model that the price list lacks."""
_TEMPLATE_TOKENS = 32
"""An upper bound on the tokens that a chat template adds to a message."""
_BYTES_PER_TOKEN = 4
_USUAL_REPLY_TOKENS = {"logprobs": 2, "stated": 60}


@dataclass(frozen=True)
class CostEstimate:
    """A dry run's estimate. Costs are in US dollars, and None if the price is unknown."""

    input_tokens: int
    cost: float | None
    """The cost if the replies are short and the model does not reason first."""
    most: float | None
    """The cost if every reply reaches the cap on output tokens."""
    least_cap: float | None
    """The lowest `--max-cost` that covers `cost` and what the last request reserves before it is sent."""


class Pricing:
    """A model's prices. `price_list` is the provider's name in genai-prices, whose table is read offline."""

    def __init__(self, model: str, price_list: str | None) -> None:
        self._model, self._price_list, self._own = model, price_list, _own_price()
        self._tier = "default"
        """The service tier of the latest reply. An OpenAI project can be set to a dearer one."""

    @property
    def known(self) -> bool:
        return self._price(1, 1) is not None

    def per_million(self, factor: float) -> tuple[float, float]:
        """A multiple of the dollars for a million tokens in and out, at the rate for short prompts."""
        return 1000 * factor * (self._price(1000, 0) or 0), 1000 * factor * (self._price(0, 1000) or 0)

    def usage(self, reply: dict[str, Any]) -> Usage:
        """The usage that a reply reports, in OpenAI's form or Anthropic's."""
        usage = reply.get("usage")
        if isinstance(tier := reply.get("service_tier"), str):
            self._tier = tier
        tokens = _openai_tokens(usage) or _anthropic_tokens(usage)
        cost = _charge(usage, self._price(*tokens) if tokens else None)
        return Usage(1, *(tokens[:2] if tokens else (0, 0)), cost or 0.0, int(cost is None))

    def most(self, texts: Sequence[str], output_cap: int) -> float | None:
        """The most that one request with these messages can cost. No token is shorter than a byte."""
        read = sum(_size(text) + _TEMPLATE_TOKENS for text in texts)
        plain, cache_writes = self._price(read, output_cap), self._price(read, output_cap, cache_writes=read)
        return None if plain is None or cache_writes is None else max(plain, cache_writes)

    def estimate(self, previews: Sequence[Preview]) -> CostEstimate:
        """The cost of a dry run's requests. The first line of each text is the system message."""
        tokens = [math.ceil(_size(x.text) / _BYTES_PER_TOKEN) for x in previews]
        if not self.known:
            return CostEstimate(sum(tokens), None, None, None)
        usual = sum(self._price(n, _USUAL_REPLY_TOKENS[x.mode]) or 0 for n, x in zip(tokens, previews, strict=True))
        most = [self.most(x.text.split("\n", 1), x.output_cap) or 0 for x in previews]
        return CostEstimate(sum(tokens), *(round(x, 8) for x in (usual, sum(most), usual + max(most, default=0))))

    def _price(self, read: int, written: int, cache_hits: int = 0, cache_writes: int = 0) -> float | None:
        """The price of a call. Of the input tokens, some may be read from or written to the provider's prompt cache."""
        if self._price_list:
            import genai_prices

            tokens = genai_prices.Usage(
                input_tokens=read, output_tokens=written, cache_read_tokens=cache_hits, cache_write_tokens=cache_writes
            )
            try:
                listed = genai_prices.calc_price(
                    tokens, self._model, provider_id=self._price_list, price_context={"service_tier": self._tier}
                )
                return float(listed.total_price)
            except LookupError:
                pass
        return None if self._own is None else (read * self._own[0] + written * self._own[1]) / 1e6


def dollars(amount: float) -> str:
    """The amount as text: to the cent, or to two significant figures if it is small."""
    places = 2 if not 0 < amount < 0.1 else 1 - math.floor(math.log10(amount))
    return f"${amount:,.{places}f}"


def _own_price() -> tuple[float, float] | None:
    if not (text := os.environ.get(OWN_PRICE, "").strip()):
        return None
    try:
        read, written = map(float, text.split(","))
    except ValueError:
        read = written = math.nan
    if not (0 <= read < math.inf and 0 <= written < math.inf):
        raise InputError(f"{OWN_PRICE} must be the dollars for a million tokens in and out, such as 2.5,10.")
    return read, written


def _charge(usage: Any, listed: float | None) -> float | None:
    """What OpenRouter says that a reply cost, or else its listed price.

    With the user's own key for an upstream, `cost` is OpenRouter's fee alone, and the upstream bills the rest. Without
    one, the upstream's cost may be given too, and is already part of `cost`.
    """
    if (stated := _amount(usage, "cost")) is None:
        return listed
    upstream = _amount(usage, "cost_details", "upstream_inference_cost")
    if not usage.get("is_byok", (upstream or 0) > stated):
        return stated
    return None if (rest := upstream or listed) is None else stated + rest


def _openai_tokens(usage: Any) -> tuple[int, int, int, int] | None:
    """The arguments of `Pricing._price`, from OpenAI's form of usage."""
    read, written = _amount(usage, "prompt_tokens"), _amount(usage, "completion_tokens")
    if read is None or written is None:
        return None
    # Thinking is paid for as output, even where only the total includes it.
    written = max(written, _count(usage, "total_tokens") - read)
    cache_hits = _count(usage, "prompt_tokens_details", "cached_tokens") or _count(usage, "prompt_cache_hit_tokens")
    cache_hits = min(cache_hits, int(read))
    cache_writes = min(_count(usage, "prompt_tokens_details", "cache_write_tokens"), int(read) - cache_hits)
    return int(read), int(written), cache_hits, cache_writes


def _anthropic_tokens(usage: Any) -> tuple[int, int, int, int] | None:
    """The same counts from Anthropic's form, whose input tokens exclude the prompt cache."""
    fresh, written = _amount(usage, "input_tokens"), _amount(usage, "output_tokens")
    if fresh is None or written is None:
        return None
    cache_hits, cache_writes = _count(usage, "cache_read_input_tokens"), _count(usage, "cache_creation_input_tokens")
    return int(fresh) + cache_hits + cache_writes, int(written), cache_hits, cache_writes


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _count(part: Any, *path: str) -> int:
    return int(_amount(part, *path) or 0)


def _amount(part: Any, *path: str) -> float | None:
    for name in path:
        part = part.get(name) if isinstance(part, dict) else None
    return part if isinstance(part, int | float) and not isinstance(part, bool) and 0 <= part < 1e15 else None
