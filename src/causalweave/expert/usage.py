"""What a run's requests took: calls, tokens and money. Replies from the cache take none."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Usage:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    dollars: float = 0.0
    """Of the calls whose price is known."""
    unpriced: int = 0
    """The calls whose price is not."""

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: value + vars(other)[name] for name, value in vars(self).items()})

    def __sub__(self, other: "Usage") -> "Usage":
        return Usage(**{name: value - vars(other)[name] for name, value in vars(self).items()})

    @property
    def cost(self) -> float | None:
        """In US dollars. An unknown price is not zero."""
        return None if self.unpriced else round(self.dollars, 8)


def completion_usage(reply: dict[str, Any], model: str, price_list: str | None) -> Usage:
    """From a chat completion. `price_list` is the provider's name in genai-prices, whose table is read offline."""
    usage = reply.get("usage")
    read, written = _amount(usage, "prompt_tokens"), _amount(usage, "completion_tokens")
    if read is None or written is None:
        return Usage(1, unpriced=1)
    dollars = _amount(usage, "cost")  # OpenRouter states what it charged.
    if dollars is None and price_list:
        import genai_prices

        cached = min(_amount(usage, "prompt_tokens_details", "cached_tokens") or 0, read)
        tokens = genai_prices.Usage(input_tokens=int(read), output_tokens=int(written), cache_read_tokens=int(cached))
        try:
            dollars = float(genai_prices.calc_price(tokens, model, provider_id=price_list).total_price)
        except LookupError:
            dollars = None
    return Usage(1, int(read), int(written), dollars or 0.0, int(dollars is None))


def _amount(part: Any, *path: str) -> float | None:
    for name in path:
        part = part.get(name) if isinstance(part, dict) else None
    return part if isinstance(part, int | float) and 0 <= part < 1e15 else None
